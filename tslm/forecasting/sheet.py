"""The future as a sheet for the formula's evaluator, reaching back into the history for lags."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tslm.data import NO_STEP, Factor
from tslm.errors import DataError
from tslm.forecasting.futures import Cells
from tslm.formula import Sheet
from tslm.formula.sheet import Reason, value_at


@dataclass
class Troubles:
    """What went wrong while a future was evaluated."""

    # Kinds of problem that give NaN and a warning. Any other is an error.
    tolerated: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)
    first_lost: str | None = None


@dataclass
class FutureSheet(Sheet):
    """Some slots of a rectangle of cells. Values have leading axes (C,) or (D, C)."""

    cells: Cells
    # (..., 1|S, H) for all slots. The response's are those forecast so far.
    values: dict[str, np.ndarray]
    response: str
    slots: slice
    present: np.ndarray  # (C, S, slots)
    troubles: Troubles
    lost: np.ndarray  # like `present`: cells that cannot be forecast
    looked_up: list[tuple[str, np.ndarray, np.ndarray]] = field(default_factory=list)
    elsewhere: np.ndarray | None = None  # the steps looked at, if not the slots' own

    def __post_init__(self) -> None:
        situation = self.cells.situation
        self.calendar = situation.panel.calendar
        self.steps = situation.steps[:, self.slots] if self.elsewhere is None else self.elsewhere
        panel = situation.panel
        origins = panel.origins[situation.series, None]
        if not panel.lengths[situation.series].all():
            # A new group has no start of its own, so it takes any that all the others share.
            known = np.unique(panel.origins[panel.lengths > 0])
            origins = known[None] if len(known) == 1 else origins
        self.origins = origins[:1] if (origins == origins[0]).all() else origins

    def at(self, steps: np.ndarray) -> FutureSheet:
        return replace(self, elsewhere=steps)

    def levels(self, name: str) -> tuple[Any, ...] | None:
        panel = self.cells.situation.panel
        if name in panel.layout.key_names:
            column = panel.column(name)
            return panel.key_codes(name).levels if isinstance(column, Factor) else None
        return self.cells.futures.levels.get(name)

    def column(self, name: str) -> np.ndarray:
        panel, series = self.cells.situation.panel, self.cells.situation.series
        if name == panel.layout.time_name:
            return self.calendar.numbers(self.steps)
        stored = panel.column(name)
        if name in panel.layout.key_names:
            key = panel.key_codes(name)
            codes = np.broadcast_to(key.codes[series, None], (len(series), self.steps.shape[1]))
            return codes if isinstance(stored, Factor) else np.array(key.levels, float)[codes]
        values = self._own(name) if self.elsewhere is None else self._elsewhere(name, stored)
        self.looked_up.append((name, self.steps, values))
        if isinstance(stored, Factor) and name != self.response:
            return np.where(np.isnan(values), -1, values).astype(np.intp)
        return values

    def _own(self, name: str) -> np.ndarray:
        if name not in self.values:
            return np.full((1, self.steps.shape[1]), np.nan)
        return self.values[name][..., self.slots]

    def _elsewhere(self, name: str, stored: np.ndarray | Factor) -> np.ndarray:
        """Look up other steps: in the future's own rows if it has them, else in the history."""
        situation = self.cells.situation
        rows = situation.panel.locate(situation.series[:, None], self.steps)
        past = (stored.codes if isinstance(stored, Factor) else stored)[rows]
        is_known = (rows >= 0) & (past >= 0) if isinstance(stored, Factor) else rows >= 0
        past = np.where(is_known, past, np.nan)
        slot = _find(situation.steps, self.steps)
        if name not in self.values or (slot < 0).all():
            return past
        table = self.values[name]
        height = np.arange(table.shape[-2])[:, None]
        is_future = slot >= 0
        if name != self.response:
            is_future = is_future & self.cells.wanted[:, np.arange(len(past))[:, None], slot]
        return np.where(is_future, table[..., height, slot], past)

    def note(self, message: str) -> None:
        self.troubles.notes.append(message)

    def reject(self, mask: np.ndarray, reason: Reason, kind: str = "value") -> None:
        bad = mask & self.present & ~self.lost
        if not bad.any():
            return
        cell = tuple(int(i) for i in np.unravel_index(bad.argmax(), bad.shape))
        own = tuple(i if n > 1 else 0 for i, n in zip(cell[-mask.ndim :], mask.shape, strict=True))
        clause = reason if isinstance(reason, str) else reason(own)
        if mask.ndim == 4 and len(mask) > 1:
            clause = f"in a simulated path, {clause}"
        self._lose(bad, cell, clause, kind)

    def require(self, finite: np.ndarray) -> None:
        """Refuse the cells where `finite` (..., S, slots) is false, naming the absent value."""
        bad = ~finite & self.present & ~self.lost
        if not bad.any():
            return
        cell = tuple(int(i) for i in np.unravel_index(bad.argmax(), bad.shape))
        clause = "a term is not a finite number there"
        for name, steps, values in self.looked_up:
            if np.isnan(value_at(values, cell)):
                clause = self._absent(name, int(value_at(steps, cell)), cell)
                break
        self._lose(bad, cell, clause, "missing")

    def _absent(self, name: str, step: int, cell: tuple[int, ...]) -> str:
        situation = self.cells.situation
        if step == NO_STEP:
            return f"it needs {name!r} at a time that is not on the calendar"
        needed = f"it needs {name!r} at {self.calendar.label(step)}"
        if step <= situation.panel.last[situation.series[cell[-2]]]:
            return f"{needed}, which is missing from the data; fill that value in"
        source = self.cells.futures.source
        if name in self.values:
            return f"{needed}, which is missing from {source}"
        return f"{needed}, and has no future values of it; give them in {source}"

    def _lose(self, bad: np.ndarray, cell: tuple[int, ...], clause: str, kind: str) -> None:
        situation = self.cells.situation
        step = int(value_at(situation.steps[:, self.slots], cell))
        places = [
            situation.panel.describe(int(situation.series[cell[-2]])),
            self.cells.futures.describe(int(self.cells.cases[cell[-3]])),
        ]
        where = " in ".join(place for place in places if place)
        message = f"{self.calendar.label(step)}{f' for {where}' if where else ''}: {clause}."
        if kind not in self.troubles.tolerated:
            raise DataError(f"Cannot forecast {message}")
        self.troubles.first_lost = self.troubles.first_lost or message
        self.lost |= bad.reshape(-1, *self.lost.shape).any(axis=0)


def _find(slots: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return the position of steps (1|S, n) in the increasing rows of slots (1|S, H), or -1."""
    width = slots.shape[1]
    relative = np.clip(steps, slots[:, :1] - 1, slots[:, -1:] + 1) - slots[:, :1]
    if (slots[:, -1] - slots[:, 0] == width - 1).all():
        return np.where(relative < width, relative, -1)
    ranks = np.unique(slots)
    row = np.arange(len(slots))[:, None]
    keys = (row * len(ranks) + np.searchsorted(ranks, slots)).ravel()
    found = np.searchsorted(keys, row * len(ranks) + np.searchsorted(ranks, steps)) - row * width
    found = found.clip(0, width - 1)
    return np.where(slots[row, found] == steps, found, -1)
