"""Maximise the likelihoods of a block of series by reweighted least squares."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from tslm.estimators.glm.families import Point
from tslm.estimators.glm.problem import Problem
from tslm.linalg import Design, solve

MAX_STEPS = 100
_MAX_HALVINGS = 30
# Sizes of a step, as the largest relative change in a row's linear predictor. Under a canonical
# link the error left is the square of the last step.
_CONVERGED, _CONVERGED_CANONICAL = 1e-8, 1e-5
# A step this small changes the deviance by less than its rounding may, so it is not checked.
_SAFE = 1e-4
_SEPARATION_FROM_STEP, _SEPARATION_SLACK = 6, 1e-8


class Status(IntEnum):
    """How the search for a series' maximum ended."""

    CONVERGED = 0
    UNFINISHED = 1
    SEPARATED = 2


@dataclass(frozen=True)
class Maximum:
    """Where the search ended."""

    coef: np.ndarray  # (S, k); for a separated series, the direction in which it runs away
    status: np.ndarray  # (S,)


def first_guess(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Return starting coefficients (S, k), and the mask (1|S, k) of independent columns.

    They come from a regression on the linked responses, or are the constant alone if that is
    better, as it is when the regression gives some row an impossible mean.
    """
    weights, link = problem.weights, problem.link
    total = weights.sum(axis=1).clip(1e-300)
    guess = problem.family.start(problem.y, weights)
    level = link.forward(np.einsum("st,st->s", weights, guess) / total)
    level = np.where(np.isfinite(level), level, 1.0)
    eta = link.forward(guess)
    eta = np.where(np.isfinite(eta), eta, level[:, None])
    residuals, working_weights = problem.working(problem.at(eta))
    solution = solve(problem.design, eta - problem.offset + residuals, working_weights)
    if not problem.design.intercept or problem.is_linear:
        return solution.coef, solution.kept
    constant = np.zeros(solution.coef.shape)
    constant[:, 0] = level - np.einsum("st,st->s", weights, problem.offset) / total
    flat, fitted = (problem.deviance(problem.at(problem.eta(b))) for b in (constant, solution.coef))
    return np.where((flat < fitted)[:, None], constant, solution.coef), solution.kept


def null_deviance(problem: Problem) -> np.ndarray:
    """Return the deviances, (S,), with only the offset and, if the model has one, the constant."""
    (n_series, n_slots, k), intercept = problem.design.shape, problem.design.intercept
    if not intercept:
        return problem.deviance(problem.at(problem.eta(np.zeros((n_series, k)))))
    null = replace(problem, design=Design.from_dense(np.ones((1, n_slots, 1)), n_series, True))
    if problem.offset.any():
        found = maximise(null, first_guess(null)[0])
        coef = np.where(found.status[:, None] == Status.CONVERGED, found.coef, np.nan)
    else:
        mean = np.einsum("st,st->s", null.weights, null.y) / null.weights.sum(axis=1)
        coef = null.link.forward(mean)[:, None]
    return np.where(np.isnan(coef[:, 0]), np.nan, null.deviance(null.at(null.eta(coef))))


def maximise(problem: Problem, start: np.ndarray) -> Maximum:
    """Take Newton steps from coefficients (S, k), until each series converges or cannot."""
    coef, status = start.copy(), np.full(len(start), Status.UNFINISHED)
    if problem.is_linear:
        return Maximum(coef, np.full(len(start), Status.CONVERGED))
    tolerance = _CONVERGED_CANONICAL if problem.is_canonical else _CONVERGED
    active = np.arange(len(start))
    point = problem.at(problem.eta(coef))
    deviance = problem.deviance(point)
    for count in range(MAX_STEPS):
        step = solve(problem.design, *problem.working(point, observed=count > 0)).coef
        move = problem.design.dot(step) * (problem.weights > 0)
        size = (np.abs(move) / problem.link.unit(point.eta)).max(axis=1, initial=0.0)
        is_stuck = ~np.isfinite(deviance + size)
        is_done = (size <= tolerance) & ~is_stuck
        coef[active[is_done]] += step[is_done]
        status[active[is_done]] = Status.CONVERGED
        is_over = is_done | is_stuck
        if count >= _SEPARATION_FROM_STEP:
            runs_away = ~is_over & _separates(problem, move)
            coef[active[runs_away]], status[active[runs_away]] = step[runs_away], Status.SEPARATED
            is_over |= runs_away
        if is_over.all():
            break
        eta = point.eta
        if is_over.any():
            rest = np.flatnonzero(~is_over)
            problem = problem.take(rest)
            active, eta, deviance, step, move, size = (
                values[rest] for values in (active, eta, deviance, step, move, size)
            )
        share, point, deviance = _descend(problem, eta, move, size, deviance)
        coef[active] += share[:, None] * step
    return Maximum(coef, status)


def _descend(
    problem: Problem, eta: np.ndarray, move: np.ndarray, size: np.ndarray, deviance: np.ndarray
) -> tuple[np.ndarray, Point, np.ndarray]:
    """Halve each move until the deviance falls. Returns the share taken, and where it leads."""
    share = np.ones(len(eta))
    point = problem.at(eta + move)
    reached = problem.deviance(point)
    for _ in range(_MAX_HALVINGS):
        is_worse = (reached > deviance * (1 + 1e-12)) & ((share * size > _SAFE) | np.isinf(reached))
        worse = np.flatnonzero(is_worse)
        if not len(worse):
            break
        share[worse] /= 2
        part = problem.take(worse)
        reached[worse] = part.deviance(part.at(eta[worse] + share[worse, None] * move[worse]))
    if (share < 1).any():
        point = problem.at(eta + share[:, None] * move)
    return share, point, reached


def _separates(problem: Problem, move: np.ndarray) -> np.ndarray:
    """Mark the series whose move proves that no maximum exists.

    The likelihood rises for ever along a direction that pushes rows only towards the edge of the
    range at which their outcome lies, and leaves all other rows alone.
    """
    if problem.link_name in ("identity", "sqrt"):
        return np.zeros(len(move), dtype=bool)
    edge = problem.family.edge(problem.y)
    against = np.where(edge == 0, np.abs(move), -edge * move).max(axis=1)
    return against < _SEPARATION_SLACK * np.abs(move).max(axis=1)
