"""Estimate the negative binomial's size, `theta`, together with the coefficients."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tslm.estimators.glm.newton import MAX_STEPS, Maximum, Status, maximise
from tslm.estimators.glm.problem import Problem

_CONVERGED = 1e-8  # a change in log theta
_LONGEST_STEP = 1.5
# Multiples of the largest count. Past the first, the likelihood is monotone unless the counts are
# over-dispersed; past the second, the variance is the Poisson's to seven digits.
_NEARLY_POISSON, _POISSON = 30.0, 1e7


def maximise_with_theta(problem: Problem, poisson: Maximum) -> tuple[Maximum, np.ndarray]:
    """Go on from a Poisson fit, improving theta and the coefficients in turn.

    Theta, (S,), is infinite for a series that the Poisson fits at least as well.
    """
    coef, status = poisson.coef.copy(), poisson.status.copy()
    point = problem.at(problem.eta(coef))
    poisson_log_lik = problem.log_lik(problem.deviance(point))
    scatter = (problem.weights * (problem.y / point.mean - 1) ** 2).sum(axis=1)
    theta = np.clip(np.nan_to_num(problem.weights.sum(axis=1) / scatter), 1e-2, 1e12)
    active = np.flatnonzero(status == Status.CONVERGED)
    for _ in range(MAX_STEPS):
        if not len(active):
            break
        part, before = problem.take(active), theta[active]
        theta[active] = _best_theta(part, part.at(part.eta(coef[active])).mean, before)
        found = maximise(replace(part, theta=theta[active, None]), coef[active])
        coef[active], status[active] = found.coef, found.status
        change = np.abs(np.log(theta[active] / before))
        is_moving = (change > 10 * _CONVERGED) & np.isfinite(change)
        active = active[is_moving & (found.status == Status.CONVERGED)]
    status[active] = Status.UNFINISHED
    final = replace(problem, theta=theta[:, None])
    is_poisson = final.log_lik(final.deviance(final.at(final.eta(coef)))) <= poisson_log_lik
    is_poisson &= status == Status.CONVERGED
    coef[is_poisson], theta[is_poisson] = poisson.coef[is_poisson], np.inf
    return Maximum(coef, status), theta


def _best_theta(problem: Problem, mean: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Maximise over log theta for fixed means, by Newton steps kept inside a bracket."""
    y, weights = problem.y, problem.weights
    is_over_dispersed = (weights * ((y - mean) ** 2 - y)).sum(axis=1) > 0
    ceiling = np.log(np.where(is_over_dispersed, _POISSON, _NEARLY_POISSON) * y.max(axis=1))
    log_theta = np.minimum(np.log(start), ceiling)
    low, high = np.full(len(y), -np.inf), np.full(len(y), np.inf)
    active = np.arange(len(y))
    for _ in range(MAX_STEPS):
        here = log_theta[active]
        score, curvature = _derivatives(y[active], mean[active], weights[active], np.exp(here))
        low[active[score > 0]], high[active[score < 0]] = here[score > 0], here[score < 0]
        step = np.where(curvature < 0, -score / curvature, np.sign(score) * _LONGEST_STEP)
        there = here + np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
        is_outside = (there < low[active]) | (there > high[active])
        there = np.where(is_outside, (low[active] + high[active]) / 2, there)
        log_theta[active] = np.where(there > ceiling[active], np.inf, there)
        active = active[(np.abs(there - here) > _CONVERGED**0.5) & (there <= ceiling[active])]
        if not len(active):
            break
    return np.exp(log_theta)


def _derivatives(
    y: np.ndarray, mean: np.ndarray, weights: np.ndarray, theta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first two derivatives of the log likelihood by log theta, each (S,)."""
    size = theta[:, None]
    excess = (y - mean) / (size + mean)
    first = _digamma_gap(y + size) - _digamma_gap(size) + np.log1p(excess) - excess
    second = _trigamma_gap(y + size) - _trigamma_gap(size) + excess**2 / (y + size)
    score = theta * np.einsum("st,st->s", weights, first)
    return score, score + theta**2 * np.einsum("st,st->s", weights, second)


def _digamma_gap(x: np.ndarray) -> np.ndarray:
    """Return digamma(x) - log(x), without cancellation for a large x."""
    from scipy.special import digamma

    square = 1 / (x * x)
    gap = -0.5 / x - square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))
    small = x[x < 20]
    gap[x < 20] = digamma(small) - np.log(small)
    return gap


def _trigamma_gap(x: np.ndarray) -> np.ndarray:
    """Return trigamma(x) - 1 / x to four digits, all that a Newton step needs; SciPy's is slow."""
    a, b, c = 1 / x, 1 / (x + 1), 1 / (x + 2)
    return a * (a - 2 * c) + b * b + c * c * (0.5 + c * (1 / 6 - c * c / 30))
