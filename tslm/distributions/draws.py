"""A distribution known through simulated values."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tslm.distributions.base import Combination, Distribution
from tslm.distributions.shocks import Shocks


@dataclass(frozen=True)
class Draws(Distribution):
    """D equally likely paths."""

    values: np.ndarray  # (D, C, S, H)
    known_mean: np.ndarray | None = None  # for draws whose average means nothing
    is_discrete: bool = False  # quantiles are then values that were drawn

    @cached_property
    def _sorted(self) -> np.ndarray:
        ordered = np.moveaxis(self.values, 0, -1).copy()
        ordered.sort(axis=-1)
        return np.moveaxis(ordered, -1, 0)

    def mean(self) -> np.ndarray:
        return self.values.mean(axis=0) if self.known_mean is None else self.known_mean

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        return self.values.mean(axis=0), self.values.var(axis=0)

    def combine(self, combination: Combination) -> Draws:
        mean = combination.apply(self.mean())
        return Draws(combination.apply(self.values), mean, self.is_discrete)

    def sample(self, shocks: Shocks) -> np.ndarray:
        if len(self.values) == shocks.times:
            return self.values
        return self.values[np.arange(shocks.times) * len(self.values) // shocks.times]

    def quantile(self, p: np.ndarray) -> np.ndarray:
        ordered, last = self._sorted, len(self.values) - 1
        if self.is_discrete:
            quantiles = ordered[np.clip(np.ceil(p * len(ordered)) - 1, 0, last).astype(np.intp)]
        else:
            position = np.clip(p * len(ordered) - 0.5, 0, last)
            low, high = (ordered[end(position).astype(np.intp)] for end in (np.floor, np.ceil))
            with np.errstate(invalid="ignore"):
                between = low + (position % 1)[:, None, None, None] * (high - low)
            quantiles = np.where(low == high, low, between)
        return np.where(np.isnan(ordered[-1]), np.nan, quantiles)

    def cdf(self, x: np.ndarray, strict: bool = False) -> np.ndarray:
        share = (self.values < x if strict else self.values <= x).mean(axis=0)
        return np.where(np.isnan(self.values[0]), np.nan, share)
