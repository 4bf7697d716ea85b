"""Lays blocks of series out as rectangles, for batched arithmetic."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tslm.data.arrays import Array, Bools, Ints, as_ints, ranges
from tslm.data.panel import Panel

MOST_CELLS_PER_ROW = 3
"""A shared grid emptier than this costs more than it saves."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A rectangle of S series by T slots.

    Attributes:
        series: (S,) the series' indices in the panel.
        steps: (1, T) where the series share their slots' times. Otherwise (S, T), packed: each
            series' rows come first, then padding at later steps. Steps rise along each row.
        present: (S, T) which cells hold a row; (1, T) if all do.
        rows: The flat rows of the present cells, in order.
    """

    series: Ints
    steps: Ints
    present: Bools
    rows: Ints | slice

    @property
    def shape(self) -> tuple[int, int]:
        """(S, T)."""
        return len(self.series), self.steps.shape[1]

    @property
    def is_full(self) -> bool:
        """Whether every cell holds a row."""
        is_slice = isinstance(self.rows, slice)
        count = self.rows.stop - self.rows.start if is_slice else len(self.rows)  # type: ignore[union-attr,arg-type]
        return bool(count == self.shape[0] * self.shape[1])

    def gather(self, flat: Array, fill: Any = np.nan) -> Array:
        """Return a flat column as (S, T). It may be a view, so it must not be written to."""
        if self.is_full:
            return flat[self.rows].reshape(self.shape)
        is_widened = flat.dtype.kind != "f" and isinstance(fill, float)
        rectangle = np.full(self.shape, fill, dtype=np.float64 if is_widened else flat.dtype)
        rectangle[self.present] = flat[self.rows]
        return rectangle

    def flatten(self, rectangle: Array) -> Array:
        """Return the values of the present cells, in order of series and time."""
        full = np.broadcast_to(rectangle, self.shape + rectangle.shape[2:])
        full = rectangle if full.shape == rectangle.shape else full
        return full.reshape(-1, *rectangle.shape[2:]) if self.is_full else full[self.present]


def lay_out(panel: Panel, series: ArrayLike | None = None, packed: bool = False) -> Grid:
    """Lay series out on shared steps; or packed, if asked or if those would be mostly empty."""
    chosen = np.arange(panel.n_series) if series is None else as_ints(series)
    starts, stops, lengths = panel.starts[chosen], panel.stops[chosen], panel.lengths[chosen]
    rows: Ints | slice
    if chosen.size and (starts[1:] == stops[:-1]).all():
        rows = slice(int(starts[0]), int(stops[-1]))
    else:
        rows = ranges(starts, lengths)
    width = int(lengths.max(initial=0))
    if chosen.size == 1 or width == 0:
        return Grid(chosen, panel.steps[rows][None, :], np.ones((1, width), bool), rows)
    first, last = panel.first[chosen], panel.last[chosen]
    is_gapless = panel.is_gapless or bool((last - first + 1 == lengths).all())
    if not packed:
        shared = _shared(panel, chosen, rows, is_gapless)
        if shared is not None:
            return Grid(chosen, shared[0][None, :], shared[1], rows)
    slots = np.arange(width)
    present = slots < lengths[:, None]
    steps = (last - lengths + 1)[:, None] + slots
    if not is_gapless:
        steps[present] = panel.steps[rows]
    return Grid(chosen, steps, present[:1] if lengths.min() == width else present, rows)


def _shared(
    panel: Panel, series: Ints, rows: Ints | slice, is_gapless: bool
) -> tuple[Ints, Bools] | None:
    """Return the series' distinct steps and who has which, unless that is mostly empty."""
    first, last, lengths = panel.first[series], panel.last[series], panel.lengths[series]
    budget = MOST_CELLS_PER_ROW * int(lengths.sum()) // series.size
    low, high = int(first[lengths > 0].min()), int(last[lengths > 0].max())
    is_compact = high - low < budget
    steps = np.arange(low, high + 1) if is_compact else panel.take(series).distinct_steps()
    if steps.size > budget:
        return None
    if lengths.min() == steps.size:
        return steps, np.ones((1, steps.size), bool)
    if is_gapless:
        return steps, (steps >= first[:, None]) & (steps <= last[:, None])
    cells = np.repeat(np.arange(series.size) * steps.size - (low if is_compact else 0), lengths)
    cells += panel.steps[rows] if is_compact else np.searchsorted(steps, panel.steps[rows])
    present = np.zeros((series.size, steps.size), dtype=bool)
    present.ravel()[cells] = True
    used = present.any(axis=0)
    if lengths.min() == np.count_nonzero(used):
        return steps[used], np.ones((1, int(lengths[0])), bool)
    return (steps, present) if used.all() else (steps[used], np.ascontiguousarray(present[:, used]))


def plan_blocks(panel: Panel, cells: int = 250_000) -> list[Ints]:
    """Split the series into blocks of about `cells` cells, alike in length and span."""
    count, lengths = panel.n_series, panel.lengths
    if count <= 1:
        return [np.arange(count)] if count else []
    span = int(panel.last.max()) - int(panel.first.min()) + 1
    if span * count <= MOST_CELLS_PER_ROW * int(lengths.sum()) * 0.8:
        return _split(np.arange(count), span, cells)
    if int(lengths.max()) * count <= cells // 16:
        return [np.arange(count)]
    # Within a factor of two in length, neighbours in time are the likeliest to share a grid.
    classes = np.frexp(np.maximum(lengths, 8) - 1)[1]
    order = np.lexsort((panel.first, classes))
    groups = np.split(order, np.flatnonzero(np.diff(classes[order])) + 1)
    return [
        np.sort(block)
        for group in groups
        for block in _split(group, int(lengths[group].max()), cells)
    ]


def _split(series: Ints, width: int, cells: int) -> list[Ints]:
    each = max(1, cells // max(width, 1))
    return np.array_split(series, -(-series.size // each))
