"""What is to be forecast: the cases, their times, and what they say of the predictors."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tslm import limits
from tslm.data import Factor, Panel
from tslm.distributions import Shocks
from tslm.forecasting.settings import Setting, Situation

_NEVER = np.iinfo(np.int64).max
Levels = dict[str, tuple[object, ...]]


@dataclass(frozen=True)
class Assumed:
    """Cases that continue each series from its end, with settings for the predictors."""

    horizon: np.ndarray  # (all series,) steps
    settings: dict[str, Setting] = field(default_factory=dict)
    n_cases: int = 1

    def candidate_steps(self, panel: Panel, series: np.ndarray) -> np.ndarray:
        """Return the steps wanted, (1|S, n), with `_NEVER` as padding."""
        last, horizon = panel.last[series, None], self.horizon[series, None]
        if (last == last[0]).all() and (horizon == horizon[0]).all():
            last, horizon = last[:1], horizon[:1]
        ahead = np.arange(1, horizon.max() + 1)
        return np.where(ahead <= horizon, last + ahead, _NEVER)

    def fill(self, situation: Situation, names: list[str]) -> tuple[np.ndarray, dict]:
        """Return which cells are wanted, and the values of the predictors that are set."""
        ahead = situation.ahead
        wanted = (ahead >= 1) & (ahead <= self.horizon[situation.series, None])
        values = {n: self.settings[n].expected(n, situation) for n in names if n in self.settings}
        return wanted[None], values


@dataclass(frozen=True)
class Given:
    """Cases that list their rows."""

    rows: Panel  # its factors' codes follow `Futures.levels`
    index: np.ndarray  # (c, all series): the series of `rows` that continues each, or -1
    # If true, the steps of `rows` count from 1 after each series' end.
    is_relative: bool = False

    @property
    def n_cases(self) -> int:
        """The number of cases."""
        return len(self.index)

    def candidate_steps(self, panel: Panel, series: np.ndarray) -> np.ndarray:
        """Return the steps wanted, (S, n), with `_NEVER` as padding."""
        index = self.index[:, series].T[:, :, None]
        lengths = np.where(index < 0, 0, self.rows.lengths[index])
        slots = np.arange(max(lengths.max(), 1))
        steps = self.rows.steps.take(self.rows.starts[index] + slots, mode="clip")
        if self.is_relative:
            steps = steps + panel.last[series, None, None]
        return np.where(slots < lengths, steps, _NEVER).reshape(len(series), -1)

    def fill(self, situation: Situation, names: list[str]) -> tuple[np.ndarray, dict]:
        """Return which cells are wanted, and the values of the predictors that are given."""
        index = self.index[:, situation.series, None]
        steps = situation.ahead if self.is_relative else situation.steps
        rows = self.rows.locate(np.maximum(index, 0), steps[None])
        wanted = (rows >= 0) & (index >= 0)
        values = {}
        for name in names:
            column = self.rows.columns.get(name)
            if isinstance(column, Factor):
                codes = column.codes[rows]
                values[name] = np.where(wanted & (codes >= 0), codes, np.nan)
            elif column is not None:
                values[name] = np.where(wanted, column[rows], np.nan)
        return wanted, values


@dataclass(frozen=True)
class Futures:
    """The cases of one forecast, in groups."""

    groups: tuple[Assumed | Given, ...]
    # Columns that name the cases, each (C,). Empty for a forecast without scenarios.
    labels: dict[str, np.ndarray] = field(default_factory=dict)
    # The levels of factors: those of the history, then any that only the future has.
    levels: Levels = field(default_factory=dict)
    is_scenario: bool = False  # whether the values are assumptions, rather than later data
    source: str = "new_data"  # where the user gives the values, for messages

    @property
    def n_cases(self) -> int:
        """C, the number of cases."""
        return sum(group.n_cases for group in self.groups)

    @cached_property
    def longest(self) -> int:
        """The most rows that any case has for one series."""
        lengths = [g.horizon if isinstance(g, Assumed) else g.rows.lengths for g in self.groups]
        return max(int(length.max(initial=1)) for length in lengths)

    def describe(self, case: int) -> str:
        """Name a case for a message, or return "" without scenarios."""
        name = next(iter(self.labels.values()), None)
        return "" if name is None else f"scenario {name[case : case + 1].tolist()[0]!r}"

    def slots(self, panel: Panel, series: np.ndarray, consecutive: bool) -> np.ndarray:
        """Return the steps, (1|S, H), that hold every case's rows. Padding comes after them."""
        parts = [group.candidate_steps(panel, series) for group in self.groups]
        height = max(len(part) for part in parts)
        steps = np.hstack([np.broadcast_to(part, (height, part.shape[1])) for part in parts])
        if len(parts) > 1 or isinstance(self.groups[0], Given):
            steps.sort(axis=1)
            steps[:, 1:][steps[:, 1:] == steps[:, :-1]] = _NEVER
            steps.sort(axis=1)
        is_real = steps < _NEVER
        width = max(int(is_real.sum(axis=1).max()), 1)
        steps, is_real = steps[:, :width], is_real[:, :width]
        if consecutive or not is_real.all():
            last = panel.last[series, None]
            end = np.where(is_real, steps, -_NEVER).max(axis=1, keepdims=True)
            end = np.where(is_real[:, :1], end, last + 1)
            if consecutive:
                start = np.minimum(steps[:, :1], last + 1)
                length = int((end - start).max()) + 1
                limits.check(length, limits.HORIZON, "steps", "Check the times in new_data.")
                steps = start + np.arange(length)
            else:
                steps = np.where(is_real, steps, end + 1 + np.arange(width))
        return steps[:1] if (steps == steps[0]).all() else steps

    def cells(self, situation: Situation, names: list[str]) -> Cells:
        """Lay out the predictors of every case on a situation's slots."""
        filled = [group.fill(situation, names) for group in self.groups]
        sizes = [group.n_cases for group in self.groups]
        shape = (self.n_cases, len(situation.series), situation.steps.shape[1])

        def stack(parts: list[np.ndarray]) -> np.ndarray:
            if len(parts) == 1:
                return np.broadcast_to(parts[0], (*parts[0].shape[:2], shape[2]))
            height = max(part.shape[1] for part in parts)
            pairs = zip(parts, sizes, strict=True)
            return np.concatenate([np.broadcast_to(p, (n, height, shape[2])) for p, n in pairs])

        absent = np.full((1, 1, 1), np.nan)
        values = {
            name: stack([given.get(name, absent) for _, given in filled])
            for name in names
            if any(name in given for _, given in filled)
        }
        group = np.repeat(np.arange(len(sizes)), sizes)
        wanted = np.broadcast_to(stack([wanted for wanted, _ in filled]), shape)
        return Cells(self, situation, np.arange(shape[0]), group, wanted, values)


@dataclass(frozen=True)
class Cells:
    """A rectangle of C cases, S series and H slots, with the predictors' values."""

    futures: Futures
    situation: Situation
    cases: np.ndarray  # (C,) indices in `futures`
    group: np.ndarray  # (C,) the group of each
    wanted: np.ndarray  # (C, S, H) bool
    values: dict[str, np.ndarray]  # (1|C, 1|S, H); centres where they are uncertain

    def _uncertain_settings(self) -> list[tuple[int, str, Setting]]:
        return [
            (at, name, setting)
            for at, group in enumerate(self.futures.groups)
            if isinstance(group, Assumed)
            for name, setting in group.settings.items()
            if setting.is_uncertain and name in self.values
        ]

    @property
    def uncertain(self) -> np.ndarray:
        """Which cases have an uncertain predictor, (C,)."""
        marks = np.zeros(len(self.futures.groups), dtype=bool)
        marks[[at for at, _, _ in self._uncertain_settings()]] = True
        return marks[self.group]

    def draw(self, shocks: Shocks) -> dict[str, np.ndarray]:
        """Return the values with a leading axis of draws, (1|D, 1|C, 1|S, H)."""
        values = {name: centre[None] for name, centre in self.values.items()}
        copied = set()
        for at, name, setting in self._uncertain_settings():
            here = np.flatnonzero(self.group == at)
            if not len(here):
                continue
            if name not in copied:
                shape = (shocks.times, *self.wanted.shape)
                values[name] = np.broadcast_to(values[name], shape).copy()
                copied.add(name)
            draws = setting.draw(name, self.situation, shocks)
            first = sum(group.n_cases for group in self.futures.groups[:at])
            values[name][:, here] = draws[
                :, self.cases[here] - first if draws.shape[1] > 1 else [0]
            ]
        return values

    def take(self, cases: np.ndarray, positions: np.ndarray) -> Cells:
        """Return a smaller rectangle, given by positions in this one."""

        def part(array: np.ndarray) -> np.ndarray:
            array = array if array.shape[1] == 1 else array[:, positions]
            return array if len(array) == 1 else array[cases]

        old = self.situation
        steps = old.steps if len(old.steps) == 1 else old.steps[positions]
        return replace(
            self,
            situation=Situation(old.panel, old.series[positions], steps),
            cases=self.cases[cases],
            group=self.group[cases],
            wanted=self.wanted[cases[:, None], positions],
            values={name: part(values) for name, values in self.values.items()},
        )
