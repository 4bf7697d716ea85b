"""The sheet of a block of series' own rows."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from tslm.data import NO_STEP, Factor, Grid, Panel, lay_out, plan_blocks
from tslm.data.columns import as_numbers
from tslm.formula.sheet import Reason, Sheet


class HistorySheet(Sheet):
    """The rows of some series of a panel, as laid out by a grid.

    Attributes:
        failures: The first problem of each series that has one, by its position in the block.
        notes: The warnings asked for, without repeats.
        surveys: Work that a recipe's `learn` has done and its `design` can reuse.
    """

    is_history = True

    def __init__(self, panel: Panel, grid: Grid, pooled: bool = False) -> None:
        self.panel = panel
        self.grid = grid
        self.pooled = pooled
        self.calendar = panel.calendar
        self.steps = grid.steps
        self.present = grid.present
        origins = panel.origins[grid.series, None]
        self.origins = (
            origins[:1] if len(origins) == 1 or (origins == origins[0]).all() else origins
        )
        self.failures: dict[int, str] = {}
        self.notes: list[str] = []
        self.surveys: dict[int, Any] = {}
        # Sheets made by `at` and `part` share these, and the collections above.
        self._gathered: dict[str, np.ndarray] = {}
        self._by_step: dict[Hashable, np.ndarray] = {}
        self._slots: slice | None = slice(None)  # of the grid; None when looking elsewhere
        self._rows: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """(S, T)."""
        return len(self.grid.series), self.steps.shape[1]

    def at(self, steps: np.ndarray) -> HistorySheet:
        """Return the same cells, looking at other steps."""
        sheet = copy.copy(self)
        sheet.steps, sheet._slots, sheet._rows = steps, None, None
        return sheet

    def part(self, slots: slice) -> HistorySheet:
        """Return some of the grid's slots. Lags still reach the others."""
        sheet = copy.copy(self)
        sheet.steps, sheet._slots = self.steps[:, slots], slots
        if self.present.ndim and self.present.shape[-1] > 1:
            sheet.present = self.present[..., slots]
        return sheet

    def by_step(self, key: Hashable, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return a function of the steps, computed once for the whole grid."""
        if self._slots is None:
            return super().by_step(key, function)
        if key not in self._by_step:
            whole = self if self.steps is self.grid.steps else self.at(self.grid.steps)
            self._by_step[key] = Sheet.by_step(whole, key, function)
        return self._by_step[key][:, self._slots]

    def _stored(self, name: str) -> np.ndarray | Factor:
        """Return a column by flat row, a key by series, or the time by slot."""
        panel = self.panel
        if name in panel.keys:
            key = panel.keys[name].take(self.grid.series)
            is_label = key.dtype in ("category", "ordered") or key.is_boolean
            return key if is_label or isinstance(key.levels[0], str) else as_numbers(key)
        if name == panel.layout.time_name:
            return self.calendar.numbers(self.grid.steps)
        return panel.column(name)

    def _gather(self, name: str) -> np.ndarray:
        values, fill = _with_fill(self._stored(name))
        if name in self.panel.columns:
            return self.grid.gather(values, fill)
        return np.where(self.grid.present, values if values.ndim == 2 else values[:, None], fill)

    def levels(self, name: str) -> tuple[Any, ...] | None:
        """Return the panel's levels, which in a refit may differ from those of the training."""
        column = self._stored(name)
        return column.levels if isinstance(column, Factor) else None

    def column(self, name: str) -> np.ndarray:
        """Return a column at the sheet's steps. Do not write to it."""
        if self._slots is None and (len(self.steps) > 1 or len(self.grid.steps) > 1):
            flat, fill = _with_fill(self.panel.column(name))
            if self._rows is None:
                self._rows = self.panel.locate(self.grid.series[:, None], self.steps)
            return np.where(self._rows < 0, fill, flat[self._rows])
        if name not in self._gathered:
            self._gathered[name] = self._gather(name)
        values = self._gathered[name]
        return self._looked_up(values) if self._slots is None else values[:, self._slots]

    def _looked_up(self, values: np.ndarray) -> np.ndarray:
        """Read a shared grid at other steps, which is the same move for every series."""
        held, wanted = self.grid.steps[0], self.steps[0]
        if not len(wanted):
            return values[:, :0]
        fill = np.nan if values.dtype.kind == "f" else -1
        if held[-1] - held[0] == len(held) - 1:
            slots = np.clip(wanted, held[0], held[-1]) - held[0]
        else:
            slots = np.searchsorted(held, wanted).clip(max=len(held) - 1)
        is_held = held[slots] == wanted
        start = int(is_held.argmax())
        if is_held[start:].all() and (np.diff(slots[start:]) == 1).all():
            moved = np.empty((len(values), len(wanted)), dtype=values.dtype)
            moved[:, :start], moved[:, start:] = fill, values[:, slots[start] : slots[-1] + 1]
            return moved
        moved = values.take(slots, axis=1)
        moved[:, ~is_held] = fill
        return moved

    def reject(self, mask: np.ndarray, reason: Reason, kind: str = "value") -> None:
        """Record the first bad cell of each series that has not failed yet."""
        is_bad = np.broadcast_to(mask & self.present, self.shape)
        failing = np.flatnonzero(is_bad.any(axis=1))
        if not len(failing):
            return
        is_whole_series = mask.shape[-1:] == (1,) and self.shape[1] > 1
        for series, slot in zip(
            failing.tolist(), is_bad[failing].argmax(axis=1).tolist(), strict=True
        ):
            if series in self.failures:
                continue
            index = zip((series, slot)[2 - mask.ndim :], mask.shape, strict=True)
            cell = tuple(i if length > 1 else 0 for i, length in index)
            clause = reason if isinstance(reason, str) else reason(cell)
            step = self.steps[series if len(self.steps) > 1 else 0, slot]
            is_timeless = is_whole_series or step == NO_STEP
            self.failures[series] = clause if is_timeless else f"at {self._place(step)}, {clause}"

    def _place(self, step: int) -> str:
        label, name = self.calendar.label(int(step)), self.panel.layout.time_name
        return (
            label if self.calendar.is_dated or self.calendar.is_row_order else f"{name} = {label}"
        )

    def note(self, message: str) -> None:
        """Keep a warning for the framework to give."""
        if message not in self.notes:
            self.notes.append(message)


def _with_fill(column: np.ndarray | Factor) -> tuple[np.ndarray, float]:
    return (column.codes, -1) if isinstance(column, Factor) else (column, np.nan)


def sheets_of(panel: Panel) -> Iterator[HistorySheet]:
    """Yield all of a panel's series that have rows, block by block."""
    for block in plan_blocks(panel):
        if len(series := block[panel.lengths[block] > 0]):
            yield HistorySheet(panel, lay_out(panel, series))
