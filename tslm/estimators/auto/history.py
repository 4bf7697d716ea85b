"""A block's history as the automatic model reads it: on three scales, counted back from its end."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tslm.data import Calendar
from tslm.estimators.auto.scales import Units, on_scales
from tslm.estimators.inputs import Sample


@dataclass(frozen=True)
class History:
    """Arrays over a sample's slots."""

    u: np.ndarray  # (S, T) in relative terms; 1 where not used
    used: np.ndarray  # (S, T) bool; every series has a used slot
    steps: np.ndarray  # (S, T)
    x: np.ndarray  # (S, T, k), without the intercept
    origin: np.ndarray  # (S,): the last used step
    is_positive: np.ndarray  # (S,): whether the root and the log may be taken
    calendar: Calendar

    @classmethod
    def of(cls, sample: Sample, units: Units) -> History:
        """Read a sample. A series without rows, which has failed, is given one."""
        shape = sample.y.shape
        u = np.where(sample.used, units.relative(values_of(sample)), 1.0)
        used = np.broadcast_to(sample.used, shape).copy()
        used[sample.n == 0, 0] = True
        steps = np.broadcast_to(sample.steps, shape)
        x = sample.design.dense()[..., int(sample.design.intercept) :]
        origin = np.max(steps, axis=1, where=used, initial=np.iinfo(np.int64).min)
        is_positive = (u.min(axis=1) > 0) & units.may_bend
        x = np.broadcast_to(x, (*shape, x.shape[2]))
        return cls(u, used, steps, x, origin, is_positive, sample.calendar)

    def take(self, series: np.ndarray) -> History:
        """Return the history of some series."""
        names = ("u", "used", "steps", "x", "origin", "is_positive")
        return replace(self, **{name: getattr(self, name)[series] for name in names})

    def without(self, steps: np.ndarray) -> History:
        """Leave out some steps, (S, q), though never a series' last value."""
        used = self.used.copy()
        for column in steps.T:
            used &= self.steps != np.where(column < self.origin, column, self.origin + 1)[:, None]
        return replace(self, used=used)

    @property
    def z(self) -> np.ndarray:
        """The values on every scale, (S, R, T)."""
        return on_scales(self.u, self.is_positive)

    @property
    def ages(self) -> np.ndarray:
        """The steps from each slot to its series' last value, (S, T)."""
        return self.origin[:, None] - self.steps

    @property
    def span(self) -> np.ndarray:
        """The number of steps from the first value to the last, inclusive, (S,)."""
        return np.max(self.ages, axis=1, where=self.used, initial=0) + 1

    def slots_at(self, lags: np.ndarray) -> np.ndarray:
        """Return the used slot at each lag, or -1; (S, n), cut after the oldest that any has."""
        ages = self.ages
        series, slot = np.nonzero(self.used & (ages <= lags[-1]))
        age = ages[series, slot]
        place = np.searchsorted(lags, age)
        is_hit = lags[place] == age
        slots = np.full((len(ages), max(2, place[is_hit].max() + 1)), -1)
        slots[series[is_hit], place[is_hit]] = slot[is_hit]
        return slots


def values_of(sample: Sample) -> np.ndarray:
    """Return the response, (S, T), with 0 where it is not used."""
    return np.where(sample.used, sample.y, 0.0)


def floor_of(sample: Sample) -> np.ndarray:
    """Return the model's value, (S, 1), for a response of 0, unless a series went below that."""
    zero = np.zeros((len(sample.y), 1))
    if sample.is_transformed:
        if sample.to_model is None:
            return zero - np.inf
        with np.errstate(all="ignore"):
            zeros = np.broadcast_to(sample.to_model(zero), sample.y.shape)
        # The image of 0 is no floor if it varies with another column.
        zero = np.min(zeros, axis=1, keepdims=True, where=sample.used, initial=np.inf)
        is_fixed = ((zeros == zero) | ~sample.used).all(axis=1, keepdims=True)
        zero = np.where(is_fixed & np.isfinite(zero), zero, np.nan)
    is_above = ((sample.y >= zero) | ~sample.used).all(axis=1, keepdims=True)
    # The margin keeps rounding in the back-transformation from crossing 0.
    return np.where(is_above & ~np.isnan(zero), zero + 1e-14 * np.abs(zero), -np.inf)
