"""A stationary autoregression, and the filter that whitens it across gaps.

A process of order p is given by the inverse hyperbolic tangents of its partial autocorrelations,
its `angles`, so any real values are stationary. Trailing zeros lower the order.

Missing values are unknowns that the filtered sum of squares is minimised over. Their precision
matrix is banded, so one LAPACK call serves all the gaps of all series.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tslm import limits
from tslm.estimators.inputs import Sample

# Errors further apart than this are taken to be this far apart: as good as independent.
LONGEST_GAP = 10_000
# Keeps the Cholesky factor of a long gap defined at the edge of stationarity.
_JITTER = 1e-14


def filters(angles: np.ndarray) -> np.ndarray:
    """Return F, (S, p + 1, p + 1), by Durbin and Levinson's recursion.

    The sum over i of F[min(t, p), i] e[t - i] is white noise with the innovations' variance.
    """
    n_series, order = angles.shape
    table = np.zeros((n_series, order + 1, order + 1))
    table[:, :, 0] = 1.0
    partial = np.tanh(angles)
    for j in range(1, order + 1):
        table[:, j, 1 : j + 1] = table[:, j - 1, 1 : j + 1]
        table[:, j, 1 : j + 1] -= partial[:, j - 1, None] * table[:, j - 1, j - 1 :: -1]
    table[:, :order] /= np.cosh(angles)[:, ::-1].cumprod(axis=1)[:, ::-1, None]
    return table


def coefficients(angles: np.ndarray) -> np.ndarray:
    """Return the autoregressive coefficients, (S, p)."""
    return 0.0 - filters(angles)[:, -1, 1:]


@dataclass(frozen=True)
class Grid:
    """Consecutive steps, from each series' first used step to its last step."""

    seen: np.ndarray  # (S, G) bool
    length: np.ndarray  # (S,)

    @classmethod
    def of(cls, sample: Sample, order: int) -> tuple[Grid, np.ndarray]:
        """Lay out a sample. Also returns each slot's place on the grid, (S, T), or -1."""
        used = np.broadcast_to(sample.used, sample.y.shape)
        jumps = np.diff(sample.steps, axis=1, prepend=sample.steps[:, :1]).clip(None, LONGEST_GAP)
        places = np.broadcast_to(jumps.cumsum(axis=1), used.shape)
        places = places - np.take_along_axis(places, used.argmax(axis=1)[:, None], 1)
        inside = (places >= 0) & (sample.steps <= sample.last[:, None]) & (sample.n > 0)[:, None]
        places = np.where(inside, places, -1)
        length = places.max(axis=1) + 1
        width = int(length.max()) + order + 1
        limits.check(
            len(used) * width * (sample.design.shape[2] + order + 1),
            limits.SIMULATED_VALUES,
            "values to fit autoregressive errors across the gaps",
            "Use a coarser frequency or fewer terms.",
        )
        seen = np.zeros((len(used), width), dtype=bool)
        seen[np.nonzero(used)[0], places[used]] = True
        return cls(seen, length), places

    @cached_property
    def inside(self) -> np.ndarray:
        """Which places are within a series' span, (S, G)."""
        return np.arange(self.seen.shape[1]) < self.length[:, None]

    @cached_property
    def holes(self) -> tuple[np.ndarray, ...]:
        """The series and the place of each missing value, each (M,)."""
        return np.nonzero(self.inside & ~self.seen)

    def take(self, series: np.ndarray) -> Grid:
        """Return the grid of some of the series."""
        return Grid(self.seen[series], self.length[series])


@dataclass(frozen=True)
class Whitener:
    """The filter of each series' process on a grid."""

    grid: Grid
    table: np.ndarray  # from `filters`

    @property
    def order(self) -> int:
        """The highest lag."""
        return self.table.shape[1] - 1

    def filter(self, values: np.ndarray) -> np.ndarray:
        """Filter complete values (S, G, m)."""
        order = self.order
        white = values.copy()
        for lag in range(1, order + 1):
            white[:, lag:] += self.table[:, order, lag, None, None] * values[:, :-lag]
        for t in range(order):
            white[:, t] = np.einsum("si,sim->sm", self.table[:, t, : t + 1], values[:, t::-1])
        white[~self.grid.inside] = 0.0
        return white

    @cached_property
    def _reach(self) -> np.ndarray:
        """The weight of each missing value in its own filtered row and the next p, (M, p + 1)."""
        series, places = (index[:, None] for index in self.grid.holes)
        lags = np.arange(self.order + 1)
        weights = self.table[series, np.minimum(places + lags, self.order), lags]
        return weights * (places + lags < self.grid.length[series])

    @cached_property
    def _factor(self) -> np.ndarray:
        """The lower Cholesky factor of the missing values' precision, in banded form."""
        from scipy.linalg import cholesky_banded

        series, places = self.grid.holes
        order, reach = self.order, self._reach
        flat = series * self.grid.seen.shape[1] + places
        padded = np.pad(reach, ((0, 0), (0, order + 1)))
        band = np.zeros((min(order + 1, len(flat)), len(flat)))
        band[0] = (reach**2).sum(axis=1) * (1 + _JITTER)
        for below in range(1, len(band)):
            apart = np.minimum(flat[below:] - flat[:-below], order + 1)
            earlier = np.take_along_axis(padded[:-below], apart[:, None] + np.arange(order + 1), 1)
            band[below, :-below] = (earlier * reach[below:]).sum(axis=1)
        return cholesky_banded(band, lower=True, check_finite=False)

    def _solve(self, right: np.ndarray) -> np.ndarray:
        from scipy.linalg import cho_solve_banded

        return cho_solve_banded((self._factor, True), right, check_finite=False)

    def complete(self, values: np.ndarray) -> np.ndarray:
        """Fill the holes of values (S, G, m), which are 0 there, with their expectations."""
        series, places = self.grid.holes
        if not len(series):
            return values
        white, filled = self.filter(values), values.copy()
        pull = np.zeros((len(series), values.shape[2]))
        for lag in range(self.order + 1):
            pull -= self._reach[:, lag, None] * white[series, places + lag]
        filled[series, places] = self._solve(pull)
        return filled

    def log_determinant(self) -> np.ndarray:
        """Return that of the seen values' covariance, (S,), for innovations of variance 1."""
        total = -2 * np.log(self.table[:, :, 0]).sum(axis=1)
        series = self.grid.holes[0]
        if len(series):
            total += 2 * np.bincount(series, np.log(self._factor[0]), len(total))
        return total

    def final_root(self) -> np.ndarray:
        """Return a root, (S, p, p), of the covariance of the last p values, latest first."""
        series, places = self.grid.holes
        covariance = np.zeros((len(self.table), self.order, self.order))
        back = self.grid.length[series] - 1 - places
        recent = back < self.order
        if not recent.any():
            return covariance
        units = (back[:, None] == np.arange(self.order)).astype(np.float64)
        covariance[series[recent], back[recent]] = self._solve(units)[recent]
        return symmetric_power(covariance, 0.5)


def symmetric_power(matrices: np.ndarray, power: float) -> np.ndarray:
    """Raise symmetric matrices to a power, ignoring directions that are not positive."""
    values, vectors = np.linalg.eigh(matrices)
    positive = values > 1e-13 * values[:, -1:].clip(0)
    scales = np.where(positive, values, 1.0) ** power * positive
    return (vectors * scales[:, None]) @ vectors.swapaxes(1, 2)
