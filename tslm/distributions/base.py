"""What a forecast distribution is.

A distribution covers a rectangle of C cases (scenarios), S series and H time slots at once. Its
arrays are (C, S, H), or anything that broadcasts to that.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tslm.distributions.shocks import Shocks


@dataclass(frozen=True)
class Combination:
    """A difference between two cases, a sum over time slots, or both."""

    cases: tuple[int, int] | None = None  # the first less the second
    # (1|C, 1|S, H): the sum that each slot joins, or -1. Apart from -1, it never decreases.
    buckets: np.ndarray | None = None
    n_buckets: int = 0

    def contrast(self, values: np.ndarray) -> np.ndarray:
        """Take the difference of values (..., 1|C, S, H)."""
        if self.cases is None:
            return values
        first, second = self.cases if values.shape[-3] > 1 else (0, 0)
        a, b = values[..., first : first + 1, :, :], values[..., second : second + 1, :, :]
        # Draws past a transformation's range are infinite in both cases, and have no known gap.
        return np.subtract(a, b, out=np.zeros(a.shape), where=a != b)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sum values (..., C, S, H) into (..., C, S, buckets)."""
        if self.buckets is None:
            return values
        buckets = self.buckets
        if (buckets < 0).any():
            values = np.where(buckets < 0, 0.0, values)
        shape = np.broadcast_shapes(values.shape, buckets.shape)
        n_rows, n_buckets = int(np.prod(shape[:-1])), self.n_buckets
        if n_buckets == 1:
            return np.broadcast_to(values, shape).sum(axis=-1, keepdims=True)
        bins = np.arange(n_rows).reshape(*shape[:-1], 1) * n_buckets + np.maximum(buckets, 0)
        sums = np.bincount(bins.ravel(), np.broadcast_to(values, shape).ravel(), n_rows * n_buckets)
        return sums.reshape(*shape[:-1], n_buckets)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Take the difference, then the sums."""
        return self.total(self.contrast(values))


class Distribution(ABC):
    """The distributions of a rectangle of outcomes."""

    @abstractmethod
    def mean(self) -> np.ndarray:
        """Return the means, (C, S, H)."""

    @abstractmethod
    def quantile(self, p: np.ndarray) -> np.ndarray:
        """Return the quantiles, (P, C, S, H), at probabilities (P,)."""

    @abstractmethod
    def cdf(self, x: np.ndarray, strict: bool = False) -> np.ndarray:
        """Return P(Y <= x), or with `strict` P(Y < x), for x that broadcasts to (C, S, H)."""

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Return a location and squared scale, from which a back-transformed mean is found."""
        from scipy.special import ndtri

        p = (np.arange(199) + 0.5) / 199
        return self.mean(), self.quantile(p).var(axis=0) / ndtri(p).var()

    def combine(self, combination: Combination) -> Distribution | None:
        """Return the exact distribution of a combination, or None if it must be simulated."""
        return None

    def sample(self, shocks: Shocks) -> np.ndarray | None:
        """Return joint draws, (D, C, S, H), or None if the model's sampler must give them."""
        return None

    def affine(self, shift: np.ndarray, gain: np.ndarray) -> Distribution | None:
        """Return shift + gain Y in a form that can still be combined exactly, if there is one."""
        return None


class Transform(Protocol):
    """An elementwise, monotone map from the response's scale to the model's."""

    @property
    def is_affine(self) -> bool: ...
    @property
    def increasing(self) -> bool | np.ndarray: ...
    def forward(self, y: np.ndarray) -> np.ndarray: ...
    def inverse(self, u: np.ndarray) -> np.ndarray: ...
    def mean(self, loc: np.ndarray, var: np.ndarray) -> np.ndarray: ...
