"""Finds the row of a series at a step, where series have gaps."""

from __future__ import annotations

import numpy as np

from tslm.data.arrays import Ints


class RowFinder:
    """An index of flat steps that every view of them shares."""

    def __init__(self, steps: Ints) -> None:
        """Lay all series end to end on one line, with a slot for each step that they span."""
        self.steps = steps
        gaps = np.maximum(np.diff(steps, prepend=steps[:1]), 1)
        self.table = None
        if gaps.sum(dtype=np.float64) <= 8 * steps.size:
            self.slots = np.cumsum(gaps)
            self.table = np.full(self.slots[-1] + 1, -1, dtype=np.int64)
            self.table[self.slots] = np.arange(steps.size)

    def find(self, starts: Ints, stops: Ints, series: Ints, steps: Ints) -> Ints:
        """Return the row of each series at each step, or -1; right only inside the series' span."""
        first_rows = np.minimum(starts, self.steps.size - 1)
        if self.table is not None:
            origins = self.slots[first_rows] - self.steps[first_rows]
            return self.table.take(origins[series] + steps, mode="clip")
        # The span is too empty for a table, so bisect every series at once.
        low, high = first_rows[series], stops[series] - 1
        for _ in range(int((stops - starts).max()).bit_length()):
            middle = (low + high) >> 1
            is_before = self.steps.take(middle, mode="clip") < steps
            low, high = np.where(is_before, middle + 1, low), np.where(is_before, high, middle)
        return np.where(self.steps.take(low, mode="clip") == steps, low, -1)
