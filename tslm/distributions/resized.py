"""A forecast that keeps its shape, while the normal score behind it is given another spread."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tslm.distributions.base import Distribution
from tslm.distributions.linear import Linear
from tslm.distributions.shocks import Shocks


def knot_scores(is_whole: bool) -> np.ndarray:
    """Return the normal scores at which a shape is traced; rare counts need many, and far out."""
    return np.linspace(-3.2, 3.2, 161) if is_whole else np.linspace(-2.0, 2.0, 17)


def tail_slopes(ends: np.ndarray, is_whole: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the change for one score below and above, from the outer and middle quantiles."""
    (low, median, high), half, reach = ends, 0.5 * is_whole, knot_scores(is_whole)[-1]
    return (median - low + half) / reach, (high - median + half) / reach


@dataclass(frozen=True)
class Resized(Distribution):
    """The outcome at a score of `error`, on a curve that runs straight past its ends."""

    error: Linear  # about 0
    curve: np.ndarray  # (K, C, S, H): the model's quantiles at `knot_scores`
    known_mean: np.ndarray
    bounds: tuple[np.ndarray, np.ndarray]  # each (S, 1)
    is_whole: bool

    @cached_property
    def _slopes(self) -> tuple[np.ndarray, np.ndarray]:
        return tail_slopes(self.curve[[0, len(self.curve) // 2, -1]], self.is_whole)

    def _segment(self, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the curve at some knots, (n, C, S, H), and its rise to the next."""
        left, right = (np.take_along_axis(self.curve, at, 0) for at in (start, start + 1))
        return left, right - left

    def _outcome(self, error: np.ndarray) -> np.ndarray:
        scores, (below, above) = knot_scores(self.is_whole), self._slopes
        inside = error.clip(scores[0], scores[-1])
        place = (inside - scores[0]) / (scores[-1] - scores[0]) * (len(scores) - 1)
        start = np.nan_to_num(place).astype(np.intp).clip(max=len(scores) - 2)
        left, rise = self._segment(start)
        values = left + (place - start) * rise
        values += (error - inside) * np.where(error < 0, below, above)
        return np.clip(np.ceil(values - 0.5) + 0.0 if self.is_whole else values, *self.bounds)

    def _score(self, value: np.ndarray, strict: bool) -> np.ndarray:
        """Return the score up to which the curve is at most a value, or with `strict` below it."""
        scores, (below, above) = knot_scores(self.is_whole), self._slopes
        passed = (self.curve < value if strict else self.curve <= value).sum(axis=0)
        start = (passed - 1).clip(0, len(scores) - 2)
        left, rise = (part[0] for part in self._segment(start[None]))
        with np.errstate(divide="ignore", invalid="ignore"):
            inside = scores[start] + (value - left) / rise * (scores[1] - scores[0])
            under = np.where(below > 0, scores[0] + (value - self.curve[0]) / below, -np.inf)
            over = np.where(above > 0, scores[-1] + (value - self.curve[-1]) / above, np.inf)
        return np.where(passed == 0, under, np.where(passed == len(scores), over, inside))

    def mean(self) -> np.ndarray:
        return self.known_mean

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        below, above = self._slopes
        return self.known_mean, self.error.moments()[1] * (below**2 + above**2) / 2

    def quantile(self, p: np.ndarray) -> np.ndarray:
        return self._outcome(self.error.quantile(p))

    def sample(self, shocks: Shocks) -> np.ndarray:
        return self._outcome(self.error.sample(shocks))

    def cdf(self, x: np.ndarray, strict: bool = False) -> np.ndarray:
        edge = x
        if self.is_whole:
            edge = np.ceil(x) - 0.5 if strict else np.floor(x) + 0.5
        share = self.error.cdf(self._score(edge, strict))
        low, high = self.bounds
        share = np.where(x <= low if strict else x < low, 0.0, share)
        share = np.where(x > high if strict else x >= high, 1.0, share)
        return np.where(np.isnan(x + self.curve[0]), np.nan, share)
