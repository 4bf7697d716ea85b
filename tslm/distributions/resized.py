"""A forecast whose two sides are scaled copies of one symmetric error."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.distributions.base import Distribution
from tslm.distributions.linear import Linear
from tslm.distributions.shocks import Shocks


@dataclass(frozen=True)
class Resized(Distribution):
    """`median` plus an error times `below` or `above`, kept within bounds. Arrays are (C, S, H)."""

    error: Linear  # about 0
    median: np.ndarray
    below: np.ndarray
    above: np.ndarray
    known_mean: np.ndarray
    bounds: tuple[np.ndarray, np.ndarray]  # each (S, 1)
    is_discrete: bool

    def _outcome(self, error: np.ndarray) -> np.ndarray:
        values = self.median + error * np.where(error < 0, self.below, self.above)
        return np.clip(np.ceil(values - 0.5) + 0.0 if self.is_discrete else values, *self.bounds)

    def mean(self) -> np.ndarray:
        return self.known_mean

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        return self.known_mean, self.error.moments()[1] * (self.below**2 + self.above**2) / 2

    def quantile(self, p: np.ndarray) -> np.ndarray:
        return self._outcome(self.error.quantile(p))

    def sample(self, shocks: Shocks) -> np.ndarray:
        return self._outcome(self.error.sample(shocks))

    def cdf(self, x: np.ndarray, strict: bool = False) -> np.ndarray:
        edge = x
        if self.is_discrete:
            edge = np.ceil(x) - 0.5 if strict else np.floor(x) + 0.5
        gap = edge - self.median
        with np.errstate(divide="ignore", invalid="ignore"):
            error = gap / np.where(gap < 0, self.below, self.above)
        at_mass = (gap == 0) & (self.above == 0)
        share = self.error.cdf(np.where(at_mass, -np.inf if strict else np.inf, error))
        low, high = self.bounds
        share = np.where(x <= low if strict else x < low, 0.0, share)
        share = np.where(x > high if strict else x >= high, 1.0, share)
        return np.where(np.isnan(gap), np.nan, share)
