"""Link functions, which map an outcome's mean to the linear predictor `eta`.

A link is also a `Transform`, so a band for `eta` can be carried back to the mean.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from tslm.distributions.outcomes import LOG_RANGE


class Link(ABC):
    """A monotone map from the mean to `eta`."""

    is_affine = False

    @property
    def increasing(self) -> bool:
        return True

    @abstractmethod
    def forward(self, y: np.ndarray) -> np.ndarray:
        """Return `eta` for a mean."""

    @abstractmethod
    def inverse(self, u: np.ndarray) -> np.ndarray:
        """Return the mean for `eta`."""

    @abstractmethod
    def slope(self, eta: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Return the mean's derivative by `eta`."""

    @abstractmethod
    def bend(self, eta: np.ndarray, mean: np.ndarray) -> np.ndarray | float:
        """Return the mean's second derivative over its first."""

    def complement(self, eta: np.ndarray) -> np.ndarray:
        """Return 1 - mean, with its digits when the mean is near 1."""
        return self.inverse(-eta)

    def unit(self, eta: np.ndarray) -> np.ndarray:
        """Return the change in `eta` that counts as large."""
        return np.maximum(np.abs(eta), 1.0)

    def mean(self, loc: np.ndarray, var: np.ndarray) -> np.ndarray:
        """Return the fitted mean, which the error of `eta` does not move."""
        return self.inverse(loc)


class Log(Link):
    """eta = log(mean), so that effects multiply."""

    def forward(self, y: np.ndarray) -> np.ndarray:
        return np.log(y)

    def inverse(self, u: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(u, -LOG_RANGE, LOG_RANGE))

    def slope(self, eta: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return mean

    def bend(self, eta: np.ndarray, mean: np.ndarray) -> float:
        return 1.0


class Logit(Link):
    """eta is the log of the odds."""

    def forward(self, y: np.ndarray) -> np.ndarray:
        return np.log(y / (1 - y))

    def inverse(self, u: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-np.clip(u, -LOG_RANGE, LOG_RANGE)))

    def slope(self, eta: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return mean * self.complement(eta)

    def bend(self, eta: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return 1 - 2 * mean


class Probit(Link):
    """eta is the normal score of the probability."""

    _RANGE = (2 * LOG_RANGE) ** 0.5

    def forward(self, y: np.ndarray) -> np.ndarray:
        from scipy.special import ndtri

        return ndtri(y)

    def inverse(self, u: np.ndarray) -> np.ndarray:
        from scipy.special import ndtr

        return ndtr(np.clip(u, -self._RANGE, self._RANGE))

    def slope(self, eta: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return np.exp(-np.minimum(eta**2 / 2, LOG_RANGE)) / np.sqrt(2 * np.pi)

    def bend(self, eta: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return -np.clip(eta, -self._RANGE, self._RANGE)


class ComplementaryLogLog(Link):
    """eta = log(-log(1 - mean)), the log of a hazard."""

    @staticmethod
    def _hazard(eta: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(eta, -LOG_RANGE, np.log(LOG_RANGE)))

    def forward(self, y: np.ndarray) -> np.ndarray:
        return np.log(-np.log1p(-y))

    def inverse(self, u: np.ndarray) -> np.ndarray:
        return -np.expm1(-self._hazard(u))

    def complement(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(-self._hazard(eta))

    def slope(self, eta: np.ndarray, mean: np.ndarray) -> np.ndarray:
        hazard = self._hazard(eta)
        return hazard * np.exp(-hazard)

    def bend(self, eta: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return 1 - self._hazard(eta)


@dataclass(frozen=True)
class Power(Link):
    """eta = mean ** power. For a positive mean, an `eta` under 0 gives the limit at 0."""

    power: float
    is_positive: bool = True

    @property
    def increasing(self) -> bool:
        return self.power > 0

    def forward(self, y: np.ndarray) -> np.ndarray:
        return y**self.power

    def inverse(self, u: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return (np.where(u <= 0, 0.0, u) if self.is_positive else u) ** (1 / self.power)

    def slope(self, eta: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return eta ** (1 / self.power - 1) / self.power

    def bend(self, eta: np.ndarray, mean: np.ndarray) -> np.ndarray | float:
        return 0.0 if self.power == 1 else (1 / self.power - 1) / eta

    def unit(self, eta: np.ndarray) -> np.ndarray:
        return np.abs(eta)
