"""Priors as plain data, and single parameters mapped onto the whole real line."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tslm.errors import FitError, TslmError

# Log densities up to a constant, with their slopes, at a standardised value and SciPy's shapes.
# SciPy's own `logpdf` serves any other family, at fifty times the cost.
_KERNELS: dict[str, Callable[..., tuple[float, float]]] = {
    "norm": lambda z: (-z * z / 2, -z),
    "expon": lambda z: (-z, -1.0),
    "uniform": lambda z: (0.0, 0.0),
    "laplace": lambda z: (-abs(z), -math.copysign(1.0, z)),
    "logistic": lambda z: (-abs(z) - 2 * math.log1p(math.exp(-abs(z))), -math.tanh(z / 2)),
    "cauchy": lambda z: (-math.log1p(z * z), -2 * z / (1 + z * z)),
    "t": lambda z, df: (-(df + 1) / 2 * math.log1p(z * z / df), -(df + 1) * z / (df + z * z)),
    "gamma": lambda z, a: ((a - 1) * math.log(z) - z, (a - 1) / z - 1),
    "invgamma": lambda z, a: (-(a + 1) * math.log(z) - 1 / z, (1 / z - a - 1) / z),
    "lognorm": lambda z, s: (
        -math.log(z) - (math.log(z) / s) ** 2 / 2,
        -(1 + math.log(z) / s**2) / z,
    ),
    "beta": lambda z, a, b: (
        (a - 1) * math.log(z) + (b - 1) * math.log1p(-z),
        (a - 1) / z - (b - 1) / (1 - z),
    ),
}
_KERNELS |= {"halfnorm": _KERNELS["norm"], "halfcauchy": _KERNELS["cauchy"]}
_KERNELS["truncnorm"] = lambda z, a, b: _KERNELS["norm"](z)


@dataclass(frozen=True, repr=False)
class Prior:
    """A continuous distribution of `scipy.stats`, by name and parameters."""

    family: str
    shapes: tuple[float, ...]
    loc: float
    scale: float
    low: float  # the ends of its support
    high: float

    @classmethod
    def of(cls, frozen: Any, parameter: str) -> Prior:
        """Read the frozen SciPy distribution given for a parameter."""
        if isinstance(frozen, Prior):
            return frozen
        from scipy import stats

        family = getattr(frozen, "dist", None)
        name = getattr(family, "name", "")
        if not isinstance(family, stats.rv_continuous) or not isinstance(
            getattr(stats, str(name), None), type(family)
        ):
            raise TslmError(
                f"The prior for {parameter!r} must be one of SciPy's continuous distributions, "
                f"with its parameters, such as scipy.stats.norm(0, 10); got {frozen!r}."
            )
        names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
        given = {"loc": 0, "scale": 1} | dict(zip(names, frozen.args, strict=False)) | frozen.kwds
        values = [given[key] for key in names]
        with np.errstate(invalid="ignore"):
            is_valid = not any(np.ndim(v) for v in values) and not np.isnan(frozen.support()).any()
        if not is_valid or not np.isfinite(values[-2:]).all():
            raise TslmError(
                f"The prior for {parameter!r} has parameters that {name} does not allow. Each "
                "must be one number, and the scale must be positive."
            )
        *shapes, loc, scale = map(float, values)
        return cls(name, tuple(shapes), loc, scale, *map(float, frozen.support()))

    def frozen(self) -> Any:
        """Return the SciPy distribution."""
        from scipy import stats

        family = getattr(stats, self.family, None)
        if not isinstance(family, stats.rv_continuous):
            raise TslmError(f"SciPy has no distribution named {self.family!r}.")
        return family(*self.shapes, loc=self.loc, scale=self.scale)

    def kernel(self) -> Callable[..., tuple[float, float]]:
        """Return the log density and its slope, of a standardised value and the shapes."""
        if self.family in _KERNELS:
            return _KERNELS[self.family]
        family = self.frozen().dist
        low, high = family.support(*self.shapes)

        def by_differences(z: float, *shapes: float) -> tuple[float, float]:
            step = 1e-5 * min(1 + abs(z), z - low, high - z)
            before, at, after = family.logpdf([z - step, z, z + step], *shapes).tolist()
            return at, (after - before) / (2 * step)

        return by_differences

    def __repr__(self) -> str:
        parts = [*(f"{s:g}" for s in self.shapes), f"loc={self.loc:g}", f"scale={self.scale:g}"]
        return f"{self.family}({', '.join(parts)})"


def half_normal(scale: float) -> Prior:
    """Return the default prior of a standard deviation."""
    return Prior("halfnorm", (), 0.0, scale, 0.0, math.inf)


# Degrees of freedom over 1, so that a mean exists; a third of the weight is on 13 or fewer.
DEGREES_OF_FREEDOM = Prior("gamma", (2.0,), 1.0, 10.0, 1.0, math.inf)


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
