"""Priors as plain data, with fast log densities for the usual families."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tslm.errors import TslmError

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
