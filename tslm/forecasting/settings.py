"""Ways to say what a predictor will be. Shapes: c cases, S series, H slots, D draws."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tslm.data import Factor, Grid, Panel, lay_out
from tslm.distributions import Shocks
from tslm.errors import DataError


@dataclass(frozen=True)
class Situation:
    """The series and future slots for which predictors are wanted. A factor's values are codes."""

    panel: Panel
    series: np.ndarray  # (S,)
    steps: np.ndarray  # (1|S, H)

    @cached_property
    def ahead(self) -> np.ndarray:
        """Steps after each series' end, (1|S, H)."""
        last = self.panel.last[self.series, None]
        return self.steps - (last[:1] if (last == last[0]).all() else last)

    @cached_property
    def _grid(self) -> Grid:
        return lay_out(self.panel, self.series)

    @property
    def history_steps(self) -> np.ndarray:
        """The steps, (1|S, T), of the values that `history` returns."""
        return self._grid.steps

    def history(self, name: str) -> np.ndarray:
        """Return a column's past values, (S, T), with NaN where there is none."""
        column = self.panel.column(name)
        if isinstance(column, Factor):
            codes = self._grid.gather(column.codes, -1)
            return np.where(codes < 0, np.nan, codes)
        return self._grid.gather(column, np.nan)

    def latest(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Return a column's last observed value and its step, each (S, 1); NaN if none."""
        self.panel.calendar.require_order(f"The last value of {name!r}")
        values = self.history(name)
        slot = values.shape[1] - 1 - np.isfinite(values[:, ::-1]).argmax(axis=1, keepdims=True)
        steps = np.broadcast_to(self._grid.steps, values.shape)
        return np.take_along_axis(values, slot, 1), np.take_along_axis(steps, slot, 1)


class Setting(ABC):
    """The future of one predictor."""

    is_uncertain = False
    takes_factors = True

    @abstractmethod
    def expected(self, name: str, situation: Situation) -> np.ndarray:
        """Return the values, or their centre if they are uncertain: (1|c, 1|S, 1|H)."""

    def draw(self, name: str, situation: Situation, shocks: Shocks) -> np.ndarray:
        """Return possible values, (D, 1|c, 1|S, H)."""
        return self.expected(name, situation)[None]


@dataclass(frozen=True)
class Values(Setting):
    """Given numbers, (1|c, 1|all series, 1|h); the last axis counts steps after a series' end."""

    values: np.ndarray

    def expected(self, name: str, situation: Situation) -> np.ndarray:
        values = self.values if self.values.shape[1] == 1 else self.values[:, situation.series]
        if values.shape[2] == 1:
            return values
        slot = (situation.ahead - 1).clip(0, values.shape[2] - 1)[None]
        return np.take_along_axis(values, slot, axis=2)


@dataclass(frozen=True)
class Timed(Setting):
    """Values at stated steps, (n,) each and in order. At any other step the value is missing."""

    steps: np.ndarray
    values: np.ndarray

    def expected(self, name: str, situation: Situation) -> np.ndarray:
        at = np.searchsorted(self.steps, situation.steps).clip(max=len(self.steps) - 1)
        return np.where(self.steps[at] == situation.steps, self.values[at], np.nan)[None]


@dataclass(frozen=True)
class Last(Setting):
    """Each series' last observed value."""

    def __repr__(self) -> str:
        return "last()"

    def expected(self, name: str, situation: Situation) -> np.ndarray:
        return situation.latest(name)[0][None]


@dataclass(frozen=True)
class Grow(Setting):
    """Compound growth from each series' last observed value."""

    rate: float
    per: str = "step"
    takes_factors = False

    def __repr__(self) -> str:
        return f"grow({self.rate!r}, per={self.per!r})"

    def expected(self, name: str, situation: Situation) -> np.ndarray:
        value, step = situation.latest(name)
        calendar = situation.panel.calendar
        if self.per != "step" and not calendar.is_dated:
            raise DataError(
                f"{self!r} needs dates, but the data are {calendar.name}. Leave per= out, and "
                "give the rate for one step."
            )
        length = 1.0 if self.per == "step" else calendar.steps_in(self.per)
        with np.errstate(over="ignore"):
            return (value * (1 + self.rate) ** ((situation.steps - step) / length))[None]


@dataclass(frozen=True)
class Resample(Setting):
    """Rows of the history, drawn afresh at each step; all predictors of `together` share a row."""

    together: tuple[str, ...] = ()
    is_uncertain = True

    def __repr__(self) -> str:
        return "resample()"

    def _pool(self, name: str, situation: Situation) -> tuple[np.ndarray, np.ndarray]:
        """Return the values of complete rows first, (S, T), and their number, (S, 1)."""
        whole = np.all([np.isfinite(situation.history(n)) for n in {name, *self.together}], axis=0)
        order = np.argsort(~whole, axis=1, kind="stable")
        values = np.take_along_axis(np.where(whole, situation.history(name), np.nan), order, 1)
        return values, whole.sum(axis=1, keepdims=True)

    def expected(self, name: str, situation: Situation) -> np.ndarray:
        values, count = self._pool(name, situation)
        if isinstance(situation.panel.column(name), Factor):
            return values[None, :, :1]
        return (np.nansum(values, axis=1, keepdims=True) / np.where(count, count, np.nan))[None]

    def draw(self, name: str, situation: Situation, shocks: Shocks) -> np.ndarray:
        values, count = self._pool(name, situation)
        rows = (shocks.uniform("resample", situation.steps.shape[1]) * count).astype(np.intp)
        return values[np.arange(len(values))[:, None], rows]


@dataclass(frozen=True)
class Random(Setting):
    """A SciPy distribution, drawn afresh at each step."""

    distribution: Any
    is_uncertain = True
    takes_factors = False

    def _quantile(self, name: str, p: np.ndarray) -> np.ndarray:
        invert = getattr(self.distribution, "ppf", None) or self.distribution.icdf
        try:
            return np.asarray(invert(p), dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise DataError(
                f"The distribution of {name!r} needs its parameters, each one number or one for "
                f"each step, as in scipy.stats.norm(1, 0.5). SciPy said: {error}"
            ) from error

    def expected(self, name: str, situation: Situation) -> np.ndarray:
        median = self._quantile(name, np.full((1, 1, situation.steps.shape[1]), 0.5))
        mean = self.distribution.mean()
        return np.where(np.isfinite(mean), mean, median)

    def draw(self, name: str, situation: Situation, shocks: Shocks) -> np.ndarray:
        return self._quantile(name, shocks.uniform(f"predictor {name}", situation.steps.shape[1]))


@dataclass(frozen=True)
class Shifted(Setting):
    """Another setting, moved by an amount (1|c, 1|all series, 1)."""

    base: Setting
    amount: Values

    @property
    def is_uncertain(self) -> bool:  # type: ignore[override]
        return self.base.is_uncertain

    def expected(self, name: str, situation: Situation) -> np.ndarray:
        return self.base.expected(name, situation) + self.amount.expected(name, situation)

    def draw(self, name: str, situation: Situation, shocks: Shocks) -> np.ndarray:
        return self.base.draw(name, situation, shocks) + self.amount.expected(name, situation)
