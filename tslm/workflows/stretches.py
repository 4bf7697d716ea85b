"""A program's rows, laid end to end for running least-squares fits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tslm.data import Panel, plan_blocks
from tslm.fitting import Prepared, Program
from tslm.linalg.running_sums import Rows, Runs
from tslm.workflows.windows import Windows, lead_in

_BLOCK_VALUES = 2_000_000


@dataclass(frozen=True)
class Stretch:
    """A block of series, end to end, with the windows of those that have no bad value."""

    laid: Prepared
    rows: Rows
    runs: Runs  # one for each such series
    rejected: dict[int, str]  # what is wrong with the others, by index in the panel

    def n_used(self, runs: Runs) -> np.ndarray:
        """Count the rows used in each of the sums of some runs."""
        stops = runs.end + 1 + np.minimum(runs.places, runs.count - 1) * runs.step
        starts = runs.start if runs.length is None else stops - runs.length
        return (self._tally[stops] - self._tally[starts]).ravel()

    @cached_property
    def _tally(self) -> np.ndarray:
        return np.append(0, np.cumsum(self.rows.weights > 0))


def stretches(
    program: Program, panel: Panel, windows: Windows, series: np.ndarray
) -> Iterator[Stretch]:
    """Evaluate a program on some series that have windows, block by block."""
    k, offsets = len(program.recipe.names), windows.offsets
    if not len(series):
        return
    length = windows.length and windows.length - int(lead_in(program, windows))
    for positions in plan_blocks(panel.take(series), _BLOCK_VALUES // (k + 1)):
        block = series[positions]
        laid = Prepared.of(program, panel, block)
        sample, grid = laid.sample, laid.grid
        columns: np.ndarray = np.empty((k + 1, *grid.shape))
        for slots, slab in sample.design.slabs():
            columns[:k, :, slots] = slab.dense().transpose(2, 0, 1)
        columns[k] = np.where(sample.used, sample.y, 0.0)
        columns = columns.reshape(k + 1, -1)
        if not grid.is_full:
            columns = columns.compress(grid.present.ravel(), axis=1)
        rows = Rows(columns, grid.flatten(sample.precision), sample.design.intercept)
        start = panel.lengths[block].cumsum() - panel.lengths[block]
        ends = start + windows.first[block] - 1
        runs = Runs(start, ends, windows.count[block], offsets[block], windows.step, length)
        failures = laid.sheet.failures
        good = np.delete(np.arange(len(block)), list(failures))
        yield Stretch(
            laid, rows, runs.take(good), {int(block[at]): failures[at] for at in failures}
        )
