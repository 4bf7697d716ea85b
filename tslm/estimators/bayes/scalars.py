"""Single parameters with their priors, mapped onto the whole real line."""

from __future__ import annotations

import math

import numpy as np

from tslm.errors import FitError
from tslm.estimators.bayes.priors import Prior


class Scalar:
    """One parameter with a prior, as a function of a real number that is 0 at a first guess."""

    def __init__(
        self, name: str, prior: Prior, guess: float, step: float = 1.0, least: float = -math.inf
    ) -> None:
        """`step` is the unit of a parameter without bounds; the prior is cut off at `least`."""
        self.prior, self.kernel, self.step = prior, prior.kernel(), step
        self.low, self.high = low, high = max(prior.low, least), prior.high
        if low >= high:
            raise FitError(f"{name} must be positive, which its prior {prior!r} rules out")
        if not low < guess < high:
            frozen = prior.frozen()
            guess = float(frozen.isf(frozen.sf(low) / 2))
        if not low < guess < high:
            raise FitError(f"{name} must be positive, which its prior {prior!r} all but rules out")
        self.guess = guess

    def __call__(self, x: float) -> tuple[float, float, float, float]:
        """Return the value, its slope by x, the log density of x, and the slope of that."""
        low, high, guess, prior = self.low, self.high, self.guess, self.prior
        if low > -math.inf and high < math.inf:
            odds = (guess - low) / (high - guess) * math.exp(x)
            share = odds / (1 + odds)
            value, slope = low + (high - low) * share, (high - low) * share / (1 + odds)
            stretch, stretch_slope = math.log(slope), 1 - 2 * share
        elif low > -math.inf or high < math.inf:
            end = low if low > -math.inf else high
            slope = (guess - end) * math.exp(x)
            value, stretch, stretch_slope = end + slope, x, 1.0
        else:
            value, slope, stretch, stretch_slope = guess + self.step * x, self.step, 0.0, 0.0
        density, pull = self.kernel((value - prior.loc) / prior.scale, *prior.shapes)
        return value, slope, density + stretch, pull * slope / prior.scale + stretch_slope

    def draws(self, positions: np.ndarray) -> np.ndarray:
        """Return the values at many positions."""
        return np.array([self(x)[0] for x in positions.tolist()])


class Signed:
    """A standard deviation among groups that may be near 0, as `knee` sinh(x), with either sign.

    The sign makes no difference to the model. Its log would have a long tail toward 0 beside a
    steep wall, and no one step size suits both.
    """

    def __init__(self, prior: Prior, knee: float) -> None:
        self.prior, self.kernel, self.knee = prior, prior.kernel(), knee

    @staticmethod
    def suits(prior: Prior) -> bool:
        """Say whether a prior is smooth or all but smooth when mirrored at 0."""
        families = ("halfnorm", "halfcauchy", "expon", "norm", "cauchy", "t")
        return prior.loc == 0 and prior.family in families

    def __call__(self, x: float) -> tuple[float, float, float, float]:
        """Return the value, its slope by x, the log density of x, and the slope of that."""
        prior, along, stretch = self.prior, math.sinh(x + 1), math.cosh(x + 1)
        value, slope = self.knee * along, self.knee * stretch
        density, pull = self.kernel(abs(value) / prior.scale, *prior.shapes)
        pull *= math.copysign(slope, value) / prior.scale
        return value, slope, density + math.log(stretch), pull + along / stretch
