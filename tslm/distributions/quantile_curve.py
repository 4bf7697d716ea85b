"""A distribution known through a few of its quantiles."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tslm.distributions.base import Distribution


@dataclass(frozen=True)
class QuantileCurve(Distribution):
    """Quantiles joined by straight lines against the normal score, and continued so in the tails.

    A normal distribution is thus reproduced exactly, and skew and spread follow the quantiles.
    """

    levels: tuple[float, ...]  # Q increasing probabilities: 0.5, and some on each side of it
    values: np.ndarray  # (Q, ..., S, H), never decreasing along axis 0
    stretch: np.ndarray | float = 1.0  # multiplies the normal score, to widen the distribution

    @cached_property
    def _knots(self) -> np.ndarray:
        from scipy.special import ndtri

        return ndtri(np.array(self.levels))

    @cached_property
    def _slopes(self) -> np.ndarray:
        """The slope before each knot and after the last, (Q + 1, ..., S, H)."""
        knots, values = self._knots.reshape(-1, *(1,) * (self.values.ndim - 1)), self.values
        inner = np.diff(values, axis=0) / np.diff(knots, axis=0)
        # Outer quantiles often coincide in a small sample, which must not cut off the tail.
        from_median = (values[[0, -1]] - values[self.levels.index(0.5)]) / knots[[0, -1]]
        tails = np.maximum(inner[[0, -1]], from_median)
        return np.concatenate([tails[:1], inner, tails[1:]])

    def at_score(self, score: np.ndarray) -> np.ndarray:
        """Return the outcomes at normal scores, which broadcast against (..., S, H)."""
        piece = np.searchsorted(self._knots, score, side="right")
        start = np.maximum(piece - 1, 0)
        cells = np.arange(self.values[0].size).reshape(self.values.shape[1:])
        slope = self._slopes.ravel()[piece * cells.size + cells]
        return self.values.ravel()[start * cells.size + cells] + slope * (
            score - self._knots[start]
        )

    def mean(self) -> np.ndarray:
        from scipy.special import ndtr

        # The curve is a line through the median, plus a hinge at each knot that faces outwards.
        middle, slopes = self.levels.index(0.5), self._slopes
        mean = self.values[middle]
        for knot, bend in zip(np.abs(self._knots), np.diff(slopes, axis=0), strict=True):
            z = knot / self.stretch
            excess = np.exp(-z * z / 2) / np.sqrt(2 * np.pi) - z * ndtr(-z)
            mean = mean + bend * self.stretch * excess
        return mean

    def quantile(self, p: np.ndarray) -> np.ndarray:
        from scipy.special import ndtri

        return self.at_score(ndtri(p)[:, None, None, None] * self.stretch)

    def cdf(self, x: np.ndarray, strict: bool = False) -> np.ndarray:
        from scipy.special import ndtr

        # Equal quantiles are a point mass, which sits at its value only up to rounding.
        slack = 1e-12 * np.abs(self.values).max(axis=0)
        x = x - slack if strict else x + slack
        piece = (self.values < x if strict else self.values <= x).sum(axis=0, keepdims=True)
        start = np.maximum(piece - 1, 0)
        gap = x - np.take_along_axis(self.values, start, axis=0)[0]
        slope = np.take_along_axis(self._slopes, piece, axis=0)[0]
        with np.errstate(divide="ignore", invalid="ignore"):
            run = np.where(slope == 0, np.where(piece[0] > 0, np.inf, -np.inf), gap / slope)
        return ndtr((self._knots[start[0]] + run) / self.stretch)
