"""How counts, shares and positive amounts scatter about a known mean.

Each kind has a working scale on which every real value is a possible mean, and a `size` that
sets its scatter. Shocks are normal scores, and an outcome never falls as its shock or its mean
rises, so scenarios that share shocks can be compared path by path.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from tslm.distributions.at_score import gamma_at_score, poisson_at_score
from tslm.distributions.inversion import least_whole

# Gives the normal scores of a named stream.
Scores = Callable[[str], np.ndarray]
# Means stay within exp(-300) and exp(300), so that their squares are still numbers.
LOG_RANGE = 300.0


class Outcome(ABC):
    """A kind of outcome. Unless it says otherwise, its working scale is the log of the mean."""

    is_discrete: ClassVar[bool] = True

    def working(
        self, mean: np.ndarray, slope: np.ndarray, error: Callable[[], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Carry a mean to the working scale, given its slope and its linear predictor's error.

        Returns the centre there, and the change for each unit of the linear predictor.
        """
        return np.log(mean), slope / mean

    def mean_at(self, value: np.ndarray) -> np.ndarray:
        """Return the mean for a value on the working scale."""
        return np.exp(np.clip(value, -LOG_RANGE, LOG_RANGE))

    def units(self, size: np.ndarray) -> np.ndarray | float:
        """Return what a response is multiplied by to give the `y` of the methods below."""
        return 1.0

    @abstractmethod
    def cdf(self, y: np.ndarray, mean: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Return P(Y <= y), for y >= 0."""

    @abstractmethod
    def threshold(self, y: np.ndarray, p: float, size: np.ndarray) -> np.ndarray:
        """Return the working value at which P(Y <= y) is p."""

    @abstractmethod
    def width(self, y: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Return roughly the standard deviation of `threshold`, over a uniform p."""

    @abstractmethod
    def guess(
        self, score: np.ndarray, mean: np.ndarray, scale: np.ndarray, size: np.ndarray
    ) -> np.ndarray:
        """Return roughly the quantile at a normal score, if the working value has that scale."""

    @abstractmethod
    def draw(self, mean: np.ndarray, size: np.ndarray, scores: Scores) -> np.ndarray:
        """Return responses for those shocks."""


class Counts(Outcome):
    """Negative binomial counts of a given size; Poisson where it is infinite."""

    def cdf(self, y: np.ndarray, mean: np.ndarray, size: np.ndarray) -> np.ndarray:
        from scipy.special import betainc, gammaincc

        result, plain = np.empty(y.shape), np.isinf(size)
        result[plain] = gammaincc(y[plain] + 1, mean[plain])
        y, mean, size = y[~plain], mean[~plain], size[~plain]
        result[~plain] = betainc(size, y + 1, size / (size + mean))
        return result

    def threshold(self, y: np.ndarray, p: float, size: np.ndarray) -> np.ndarray:
        from scipy.special import betaincinv, gammainccinv

        mean, plain = np.empty(y.shape), np.isinf(size)
        mean[plain] = gammainccinv(y[plain] + 1, p)
        y, size = y[~plain], size[~plain]
        mean[~plain] = size * (1 / betaincinv(size, y + 1, p) - 1)
        return np.log(mean)

    def width(self, y: np.ndarray, size: np.ndarray) -> np.ndarray:
        return np.sqrt(1 / (y + 1) + (1 + 1 / size) / size)

    def guess(
        self, score: np.ndarray, mean: np.ndarray, scale: np.ndarray, size: np.ndarray
    ) -> np.ndarray:
        extra = mean * (scale**2 + 1 / size)
        skew = (1 + 2 * extra) * (score**2 - 1) / 6 + mean * scale**2 / 2 * score**2
        return mean + np.sqrt(mean * (1 + extra)) * score + skew

    def draw(self, mean: np.ndarray, size: np.ndarray, scores: Scores) -> np.ndarray:
        if np.isfinite(size).any():
            mean = mean * gamma_at_score(scores("rates"), size)
        return poisson_at_score(scores("innovations"), mean)


class Shares(Outcome):
    """The share of successes in `size` trials, with the probit of its mean as the working scale.

    The centre is placed so that the probability of a success stays the fitted one.
    """

    def working(
        self, mean: np.ndarray, slope: np.ndarray, error: Callable[[], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        from scipy.special import ndtri

        probit = ndtri(np.minimum(mean, 1 - 1e-16))
        gain = slope * np.sqrt(2 * np.pi) * np.exp(probit**2 / 2)
        return probit * np.sqrt(1 + (gain * error()) ** 2), gain

    def mean_at(self, value: np.ndarray) -> np.ndarray:
        from scipy.special import ndtr

        return ndtr(value)

    def units(self, size: np.ndarray) -> np.ndarray:
        return size

    def cdf(self, y: np.ndarray, mean: np.ndarray, size: np.ndarray) -> np.ndarray:
        from scipy.special import betainc

        return np.where(y < size, betainc(np.maximum(size - y, 1.0), y + 1, 1 - mean), 1.0)

    def threshold(self, y: np.ndarray, p: float, size: np.ndarray) -> np.ndarray:
        from scipy.special import betaincinv, ndtri

        return np.where(y < size, -ndtri(betaincinv(np.maximum(size - y, 1.0), y + 1, p)), np.inf)

    def width(self, y: np.ndarray, size: np.ndarray) -> np.ndarray:
        return np.sqrt(np.pi / 2 / (size + 0.5))

    def guess(
        self, score: np.ndarray, mean: np.ndarray, scale: np.ndarray, size: np.ndarray
    ) -> np.ndarray:
        variance = size * mean * (1 - mean) * (1 + (size - 1) * scale**2 / (np.pi / 2 + scale**2))
        return np.minimum(size * mean + np.sqrt(variance) * score, size)

    def draw(self, mean: np.ndarray, size: np.ndarray, scores: Scores) -> np.ndarray:
        from scipy.special import ndtr

        score = scores("innovations")
        if (size == 1).all():
            return (ndtr(-score) < mean).astype(np.float64)
        shape = np.broadcast_shapes(mean.shape, size.shape, score.shape)
        mean, size, score = (np.broadcast_to(a, shape).ravel() for a in (mean, size, score))
        successes = least_whole(
            lambda y, at: self.cdf(y, mean[at], size[at]),
            ndtr(score),
            self.guess(score, mean, np.zeros(1), size),
        )
        return (successes / size).reshape(shape)


class Amounts(Outcome):
    """Gamma amounts, whose shape is `size`."""

    is_discrete = False

    def cdf(self, y: np.ndarray, mean: np.ndarray, size: np.ndarray) -> np.ndarray:
        from scipy.special import gammainc

        return gammainc(size, y / mean * size)

    def threshold(self, y: np.ndarray, p: float, size: np.ndarray) -> np.ndarray:
        from scipy.special import gammaincinv

        return np.log(y * size / gammaincinv(size, p))

    def width(self, y: np.ndarray, size: np.ndarray) -> np.ndarray:
        return np.sqrt((1 + 1 / size) / size)

    def guess(
        self, score: np.ndarray, mean: np.ndarray, scale: np.ndarray, size: np.ndarray
    ) -> np.ndarray:
        middle, there = (np.log(gamma_at_score(z, size)) for z in (np.zeros(1), score))
        return mean * self.mean_at(
            middle + np.sign(score) * np.hypot(there - middle, scale * score)
        )

    def draw(self, mean: np.ndarray, size: np.ndarray, scores: Scores) -> np.ndarray:
        return mean * gamma_at_score(scores("innovations"), size)
