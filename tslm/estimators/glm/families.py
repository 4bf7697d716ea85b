"""Outcome families: which values they take, how variance follows the mean, and their likelihood.

`theta`, (S, 1), is the negative binomial's size. The other families ignore it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tslm.distributions.outcomes import Amounts, Counts, Outcome, Shares
from tslm.estimators.glm.links import ComplementaryLogLog, Link, Log, Logit, Power, Probit
from tslm.estimators.inference import normal_log_lik

_TINY = 1e-300


@dataclass(frozen=True)
class Point:
    """A model's values at one linear predictor, each (S, T)."""

    eta: np.ndarray
    mean: np.ndarray
    rest: np.ndarray | None  # 1 - mean, for a probability


class Family(ABC):
    """An exponential family of outcomes."""

    links: ClassVar[dict[str, Link]]  # the first is the default
    outcome: ClassVar[Outcome | None]  # None for normal outcomes
    needs: ClassVar[str] = ""  # what a response must be, and what to try otherwise
    is_discrete: ClassVar[bool] = False  # if not, a dispersion is estimated
    is_positive: ClassVar[bool] = True
    # The link under which the observed information is the expected one.
    canonical: ClassVar[str | None]

    def at(self, link: Link, eta: np.ndarray) -> Point:
        """Evaluate the mean."""
        return Point(eta, link.inverse(eta), None)

    def allows(self, mean: np.ndarray) -> np.ndarray:
        """Mark the means that an outcome of this family can have."""
        return np.isfinite(mean) & (mean > 0) if self.is_positive else np.isfinite(mean)

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return a first guess at each row's mean."""
        return y

    def residual(self, y: np.ndarray, point: Point) -> np.ndarray:
        """Return y - mean."""
        return y - point.mean

    def edge(self, y: np.ndarray) -> np.ndarray:
        """Return -1 or 1 where y is the least or greatest possible outcome, and 0 elsewhere."""
        return np.zeros(y.shape)

    @abstractmethod
    def suits(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Mark the responses that are possible."""

    @abstractmethod
    def variance(self, point: Point, theta: np.ndarray) -> np.ndarray:
        """Return the variance, for a dispersion and a weight of 1."""

    @abstractmethod
    def variance_slope(self, point: Point, theta: np.ndarray) -> np.ndarray | float:
        """Return the variance's derivative by the mean."""

    @abstractmethod
    def deviance(self, y: np.ndarray, point: Point, theta: np.ndarray) -> np.ndarray:
        """Return each row's deviance, for a weight of 1."""

    @abstractmethod
    def log_lik(
        self, y: np.ndarray, weights: np.ndarray, deviance: np.ndarray, theta: np.ndarray
    ) -> np.ndarray:
        """Return the log likelihood, (S,), of a fit with that deviance, as R's `logLik` does."""


def _is_whole(values: np.ndarray) -> np.ndarray:
    return np.abs(values - np.rint(values)) <= 1e-7


def _y_log_ratio(y: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return y log(y / mean), which is 0 where y is."""
    return y * np.log(np.maximum(y / mean, _TINY))


def _stirling_gap(x: np.ndarray) -> np.ndarray:
    """Return log gamma(x) - (x log x - x), without cancellation for a large x."""
    from scipy.special import gammaln

    small, large = np.minimum(x, 1e3), np.maximum(x, 1e3)
    direct = gammaln(small) - small * (np.log(small) - 1)
    return np.where(x < 1e3, direct, np.log(2 * np.pi / large) / 2 + 1 / (12 * large))


def _factorial_gap(count: np.ndarray) -> np.ndarray:
    """Return log(count!) - (count log count - count)."""
    count = np.maximum(count, _TINY)
    return _stirling_gap(count) + np.log(count)


class Binomial(Family):
    """Yes or no; or, with weights, the share of successes in that many trials."""

    links: ClassVar = {"logit": Logit(), "probit": Probit(), "cloglog": ComplementaryLogLog()}
    outcome, canonical, is_discrete = Shares(), "logit", True
    needs = (
        "0 or 1 (False or True); for successes out of several trials, give their share as the "
        "response and name the whole number of trials in weights="
    )

    def at(self, link: Link, eta: np.ndarray) -> Point:
        return Point(eta, link.inverse(eta), link.complement(eta))

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (weights * y + 0.5) / (weights + 1)

    def residual(self, y: np.ndarray, point: Point) -> np.ndarray:
        return y * point.rest - (1 - y) * point.mean

    def edge(self, y: np.ndarray) -> np.ndarray:
        return (y == 1).astype(np.float64) - (y == 0)

    def suits(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        # Shares are often stored rounded, so the successes need only be nearly whole.
        successes = y * weights
        is_whole = np.abs(successes - np.rint(successes)) <= 1e-3 * (weights - 1)
        return (y >= 0) & (y <= 1) & _is_whole(weights) & is_whole

    def variance(self, point: Point, theta: np.ndarray) -> np.ndarray:
        return point.mean * point.rest

    def variance_slope(self, point: Point, theta: np.ndarray) -> np.ndarray:
        return 1 - 2 * point.mean

    def deviance(self, y: np.ndarray, point: Point, theta: np.ndarray) -> np.ndarray:
        assert point.rest is not None
        return 2 * (_y_log_ratio(y, point.mean) + _y_log_ratio(1 - y, point.rest))

    def log_lik(
        self, y: np.ndarray, weights: np.ndarray, deviance: np.ndarray, theta: np.ndarray
    ) -> np.ndarray:
        if (weights <= 1).all():
            return -deviance / 2
        parts = _factorial_gap(weights * y) + _factorial_gap(weights * (1 - y))
        return (_factorial_gap(weights) - parts).sum(axis=1) - deviance / 2


class Poisson(Family):
    """Counts whose variance is their mean."""

    links: ClassVar = {"log": Log(), "identity": Power(1), "sqrt": Power(0.5)}
    outcome, is_discrete = Counts(), True
    canonical: ClassVar[str | None] = "log"
    needs = (
        "a whole number of 0 or more; for a rate, model the count with offset(log(exposure)), "
        "and for an amount, use family='gamma'"
    )

    def start(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return y + 0.5

    def edge(self, y: np.ndarray) -> np.ndarray:
        return -(y == 0).astype(np.float64)

    def suits(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (y >= 0) & _is_whole(y)

    def variance(self, point: Point, theta: np.ndarray) -> np.ndarray:
        return point.mean

    def variance_slope(self, point: Point, theta: np.ndarray) -> np.ndarray | float:
        return 1.0

    def deviance(self, y: np.ndarray, point: Point, theta: np.ndarray) -> np.ndarray:
        return 2 * (_y_log_ratio(y, point.mean) - (y - point.mean))

    def log_lik(
        self, y: np.ndarray, weights: np.ndarray, deviance: np.ndarray, theta: np.ndarray
    ) -> np.ndarray:
        return -(weights * _factorial_gap(y)).sum(axis=1) - deviance / 2


class NegativeBinomial(Poisson):
    """Counts with variance mean + mean^2 / theta. An infinite theta gives the Poisson."""

    canonical = None
    _POISSON_THETA = 1e100

    def variance(self, point: Point, theta: np.ndarray) -> np.ndarray:
        return point.mean * (1 + point.mean / theta)

    def variance_slope(self, point: Point, theta: np.ndarray) -> np.ndarray:
        return 1 + 2 * point.mean / theta

    def deviance(self, y: np.ndarray, point: Point, theta: np.ndarray) -> np.ndarray:
        theta, mean = np.minimum(theta, self._POISSON_THETA), point.mean
        return 2 * (_y_log_ratio(y, mean) - (y + theta) * np.log1p((y - mean) / (mean + theta)))

    def log_lik(
        self, y: np.ndarray, weights: np.ndarray, deviance: np.ndarray, theta: np.ndarray
    ) -> np.ndarray:
        theta = np.minimum(theta, self._POISSON_THETA)
        extra = weights * (_stirling_gap(y + theta) - _stirling_gap(theta))
        return super().log_lik(y, weights, deviance, theta) + extra.sum(axis=1)


class Gamma(Family):
    """Positive amounts whose standard deviation is a fixed share of their mean."""

    links: ClassVar = {"inverse": Power(-1), "log": Log(), "identity": Power(1)}
    outcome, canonical = Amounts(), "inverse"
    needs = "above 0; for counts use family='poisson' or 'negative_binomial', or else TSLM"

    def suits(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return y > 0

    def variance(self, point: Point, theta: np.ndarray) -> np.ndarray:
        return point.mean**2

    def variance_slope(self, point: Point, theta: np.ndarray) -> np.ndarray:
        return 2 * point.mean

    def deviance(self, y: np.ndarray, point: Point, theta: np.ndarray) -> np.ndarray:
        ratio = y / point.mean
        return 2 * (ratio - 1 - np.log(ratio))

    def log_lik(
        self, y: np.ndarray, weights: np.ndarray, deviance: np.ndarray, theta: np.ndarray
    ) -> np.ndarray:
        total = weights.sum(axis=1)
        gap = _stirling_gap(total / deviance)
        return -total * (gap + 0.5) - (weights * np.log(y)).sum(axis=1)


class Gaussian(Family):
    """Normal outcomes of constant variance."""

    links: ClassVar = {"identity": Power(1, False), "log": Log(), "inverse": Power(-1, False)}
    outcome, canonical, is_positive = None, "identity", False

    def suits(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.isfinite(y)

    def variance(self, point: Point, theta: np.ndarray) -> np.ndarray:
        return np.ones(point.mean.shape)

    def variance_slope(self, point: Point, theta: np.ndarray) -> float:
        return 0.0

    def deviance(self, y: np.ndarray, point: Point, theta: np.ndarray) -> np.ndarray:
        return (y - point.mean) ** 2

    def log_lik(
        self, y: np.ndarray, weights: np.ndarray, deviance: np.ndarray, theta: np.ndarray
    ) -> np.ndarray:
        precisions = np.log(np.where(weights > 0, weights, 1.0)).sum(axis=1)
        return normal_log_lik(deviance, np.count_nonzero(weights, axis=1)) + precisions / 2


FAMILIES: dict[str, Family] = {
    "binomial": Binomial(),
    "poisson": Poisson(),
    "negative_binomial": NegativeBinomial(),
    "gamma": Gamma(),
    "gaussian": Gaussian(),
}
