"""A distribution carried back from the model's scale to the response's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.distributions.base import Distribution, Transform
from tslm.distributions.shocks import Shocks


def back_transform(inner: Distribution, transform: Transform | None) -> Distribution:
    """Return the distribution of y, given that of its transformation."""
    if transform is None:
        return inner
    if transform.is_affine:
        shift = transform.inverse(np.zeros((1, 1, 1)))
        # A long lever keeps the gain's digits when the shift is large.
        lever = 2.0**60
        moved = inner.affine(shift, (transform.inverse(np.full((1, 1, 1), lever)) - shift) / lever)
        if moved is not None:
            return moved
    return Transformed(inner, transform)


@dataclass(frozen=True)
class Transformed(Distribution):
    """Quantiles and probabilities are exact; the mean is the transformation's own adjustment."""

    inner: Distribution
    transform: Transform

    def mean(self) -> np.ndarray:
        return self.transform.mean(*self.inner.moments())

    def sample(self, shocks: Shocks) -> np.ndarray | None:
        draws = self.inner.sample(shocks)
        return None if draws is None else self.transform.inverse(draws)

    def quantile(self, p: np.ndarray) -> np.ndarray:
        increasing = self.transform.increasing
        if np.all(increasing):
            return self.transform.inverse(self.inner.quantile(p))
        inner = np.where(increasing, self.inner.quantile(p), self.inner.quantile(1 - p))
        return self.transform.inverse(inner)

    def cdf(self, x: np.ndarray, strict: bool = False) -> np.ndarray:
        increasing = self.transform.increasing
        with np.errstate(all="ignore"):
            u = self.transform.forward(x)
            ends = self.transform.inverse(np.array([-np.inf, np.inf])[:, None, None, None])
        probability = self.inner.cdf(u, strict)
        if not np.all(increasing):
            probability = np.where(increasing, probability, 1 - self.inner.cdf(u, not strict))
        low, high = ends.min(axis=0), ends.max(axis=0)
        probability = np.where(x <= low if strict else x < low, 0.0, probability)
        probability = np.where(x > high if strict else x >= high, 1.0, probability)
        return np.where(np.isnan(self.inner.mean()), np.nan, probability)
