"""The exact likelihood of a regression with autoregressive errors, and its maximum.

Given the process, the coefficients and the variance come from generalised least squares. What is
left, a function of the process's angles, is minimised by BFGS for all series at once.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from tslm.estimators.autoregressive.process import (
    Grid,
    Whitener,
    coefficients,
    filters,
    symmetric_power,
)
from tslm.linalg import Moments, solve_moments

_WIDEST_ANGLE = 8.0  # a partial autocorrelation within 3e-7 of 1
_NUDGE = 1e-5
_SMALLEST_GAIN = 1e-10
_MOST_EVALUATIONS = 300
_TINY = 1e-300


@dataclass
class Point:
    """The best regression for given angles. The search overwrites its series as it goes."""

    angles: np.ndarray  # (S, p)
    deviance: np.ndarray  # (S,): -2 log likelihood, less n (1 + log 2 pi)
    gradient: np.ndarray  # (S, p)
    coef: np.ndarray  # (S, k)
    root: np.ndarray  # (S, k, k), of the coefficients' covariance over the variance
    errors: np.ndarray  # (S, G), with the holes filled
    rss: np.ndarray  # (S,)

    def put(self, series: np.ndarray, other: Point, chosen: np.ndarray) -> None:
        """Replace some series by the chosen ones of another point, whose order may be lower."""
        for field in fields(self):
            values = getattr(other, field.name)[chosen]
            getattr(self, field.name)[(series, *map(slice, values.shape[1:]))] = values


@dataclass(frozen=True)
class Problem:
    """Well-conditioned columns and a response, (S, G, k + 1), that are 0 where not seen."""

    grid: Grid
    values: np.ndarray
    n: np.ndarray  # (S,)

    def take(self, series: np.ndarray) -> Problem:
        """Return the problem of some series, given by increasing index."""
        if len(series) == len(self.n):
            return self
        return Problem(self.grid.take(series), self.values[series], self.n[series])

    def at(self, angles: np.ndarray) -> Point:
        """Solve the regression for one process."""
        whitener = Whitener(self.grid, filters(angles))
        filled = whitener.complete(self.values)
        white = whitener.filter(filled)
        sums = np.ascontiguousarray((white.swapaxes(1, 2) @ white).transpose(1, 2, 0))
        centres = np.zeros((1, len(sums) - 1)), np.zeros(len(angles))
        solution, _ = solve_moments(
            Moments(sums[:-1, :-1], sums[-1, :-1], sums[-1, -1], *centres, intercept=False)
        )
        residual = np.append(-solution.coef, np.ones((len(angles), 1)), axis=1)[:, :, None]
        errors, innovations = (filled @ residual)[:, :, 0], (white @ residual)[:, :, 0]
        rss = np.maximum(np.einsum("sg,sg->s", innovations, innovations), _TINY)
        deviance = self.n * np.log(rss / self.n.clip(1)) + whitener.log_determinant()
        gradient = self._gradient(angles, errors, innovations * (2 * self.n / rss)[:, None])
        return Point(angles, deviance, gradient, solution.coef, solution.root.copy(), errors, rss)

    def _gradient(self, angles: np.ndarray, errors: np.ndarray, pull: np.ndarray) -> np.ndarray:
        """Differentiate with coefficients and holes held still, as both are at their best."""
        order, width = angles.shape[1], errors.shape[1]
        by_filter = np.zeros((len(angles), order + 1, order + 1))
        for lag in range(order + 1):
            by_filter[:, lag:order, lag] = pull[:, lag:order] * errors[:, : order - lag]
            earlier = errors[:, order - lag : width - lag]
            by_filter[:, order, lag] = np.einsum("sg,sg->s", pull[:, order:], earlier)
        gradient = np.empty(angles.shape)
        for j, nudge in _nudges(order):
            up, down = (Whitener(self.grid, filters(angles + sign * nudge)) for sign in (1, -1))
            change = np.einsum("sti,sti->s", by_filter, up.table - down.table)
            gradient[:, j] = (change + up.log_determinant() - down.log_determinant()) / (2 * _NUDGE)
        return gradient


def _nudges(order: int) -> Iterator[tuple[int, np.ndarray]]:
    return enumerate(_NUDGE * np.eye(order))


def _jacobian(angles: np.ndarray) -> np.ndarray:
    """Differentiate the autoregressive coefficients (axis 1) by the angles (axis 2)."""
    jacobian = np.empty((*angles.shape, angles.shape[1]))
    for j, nudge in _nudges(angles.shape[1]):
        jacobian[:, :, j] = coefficients(angles + nudge) - coefficients(angles - nudge)
    return jacobian / (2 * _NUDGE)


def first_guess(errors: np.ndarray, order: int) -> np.ndarray:
    """Estimate angles from errors (S, G) by Burg's method."""
    forward, backward = errors, errors
    partial = np.empty((len(errors), order))
    for j in range(order):
        forward, backward = forward[:, 1:], backward[:, :-1]
        size = (forward**2 + backward**2).sum(axis=1)
        share = (2 * (forward * backward).sum(axis=1) / (size + _TINY))[:, None]
        forward, backward = forward - share * backward, backward - share * forward
        partial[:, j] = share[:, 0]
    # Without neighbouring values, 0 is a saddle point that the search could not leave.
    partial[:, :1][partial[:, :1] == 0] = 0.3
    return np.arctanh(partial.clip(-0.99, 0.99))


def _rough_inverse_hessian(problem: Problem, point: Point) -> np.ndarray:
    """Use the curvature of the conditional sum of squares, plus that of the first values."""
    order = point.angles.shape[1]
    lagged = np.lib.stride_tricks.sliding_window_view(point.errors, order, axis=1)[:, :, ::-1]
    slopes = lagged @ _jacobian(point.angles)
    hessian = (2 * problem.n / point.rss)[:, None, None] * (slopes.swapaxes(1, 2) @ slopes)
    return np.linalg.inv(hessian + np.eye(order))


def maximise(problem: Problem, start: np.ndarray) -> tuple[Point, np.ndarray]:
    """Return the maximum of the likelihood, and the series for which the search did not end."""
    point = problem.at(start.copy())
    inverse = _rough_inverse_hessian(problem, point)
    active, stride = np.arange(len(start)), np.ones(len(start))
    for _ in range(_MOST_EVALUATIONS):
        angles, gradient = point.angles[active], point.gradient[active]
        free = (np.abs(angles) < _WIDEST_ANGLE) | (angles * gradient > 0)
        step = -np.einsum("sij,sj->si", inverse[active], gradient * free) * free
        step *= stride[active, None] / np.abs(step).max(axis=1, keepdims=True).clip(1.0)
        going = -(step * gradient).sum(axis=1) > _SMALLEST_GAIN
        active, angles, gradient, step = (v[going] for v in (active, angles, gradient, step))
        if not len(active):
            break
        trial = problem.take(active).at((angles + step).clip(-_WIDEST_ANGLE, _WIDEST_ANGLE))
        better = trial.deviance < point.deviance[active]
        moved, turned = trial.angles - angles, trial.gradient - gradient
        curved = (moved * turned).sum(axis=1) > 0
        update = better & curved
        inverse[active[update]] = _bfgs(inverse[active[update]], moved[update], turned[update])
        stride[active] = np.where(
            better, np.where(curved, 1.0, 2 * stride[active]), stride[active] / 4
        )
        point.put(active[better], trial, better)
    return point, active


def _bfgs(inverse: np.ndarray, moved: np.ndarray, turned: np.ndarray) -> np.ndarray:
    scaled = moved[:, :, None] / (moved * turned).sum(axis=1)[:, None, None]
    mix = np.eye(moved.shape[1]) - scaled * turned[:, None]
    return mix @ inverse @ mix.swapaxes(1, 2) + scaled * moved[:, None]


def process_root(problem: Problem, point: Point, order: np.ndarray) -> np.ndarray:
    """Return how the process's uncertainty moves the k + p coefficients, (S, k + p, p).

    With `point.root`, this makes a root of the inverse of the observed information.
    """
    n_series, width = point.angles.shape
    hessian = np.zeros((n_series, width, width))
    shifts = np.zeros((n_series, point.coef.shape[1], width))
    for j, nudge in _nudges(width):
        series = np.flatnonzero(order > j)
        if len(series):
            near = problem.take(series).at(point.angles[series] + nudge)
            hessian[series, j] = (near.gradient - point.gradient[series]) / _NUDGE
            shifts[series, :, j] = (near.coef - point.coef[series]) / _NUDGE
    hessian *= np.arange(width) < order[:, None, None]
    information = (hessian + hessian.swapaxes(1, 2)) / 4
    moves = np.concatenate([shifts, _jacobian(point.angles)], axis=1)
    return moves @ symmetric_power(information, -0.5)
