"""Poisson and gamma quantiles at normal scores. SciPy's inverses are too slow for simulation."""

from __future__ import annotations

import numpy as np

_LARGEST_SCORE = 8.0
_SCORE_STEP = 0.5
# From this mean on, an expansion gives Poisson probabilities to four decimals.
_LARGE_MEAN = 10.0


def poisson_at_score(score: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return Poisson quantiles at normal scores, closely enough for simulation."""
    from scipy.special import ndtr

    score = np.clip(score, -_LARGEST_SCORE, _LARGEST_SCORE)
    square, root = score * score, np.sqrt(np.maximum(mean, _LARGE_MEAN))
    # The normal expansion of the gamma function's inverse, in powers of 1 / root.
    last = (-8 / 405 + square * (7 / 810 + square / 270)) / root - score * (2 + square) / 72
    counts = np.floor(root * (root + score) + (2 + square) / 6 + last / root).clip(0.0)
    is_small = np.broadcast_to(mean < _LARGE_MEAN, counts.shape)
    if is_small.any():
        p, mean = (np.broadcast_to(a, counts.shape)[is_small] for a in (ndtr(score), mean))
        counts[is_small] = _count_up(np.minimum(p, 1 - 1e-12), mean)
    return counts


def _count_up(p: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Add Poisson probabilities until they reach p."""
    result, at = np.zeros(len(p)), np.arange(len(p))
    mass = np.exp(-mean)
    left, count = p - mass, 0
    while len(at):
        passed = np.zeros(len(at), dtype=np.int8)
        for _ in range(6):
            count += 1
            passed += left > 0
            mass *= mean
            mass *= 1 / count
            left -= mass
        result[at] += passed
        rest = np.flatnonzero(left > 0)
        at, left, mass, mean = at[rest], left[rest], mass[rest], mean[rest]
    return result


def gamma_at_score(score: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Return quantiles of gammas with mean 1 at normal scores, closely enough for simulation.

    Each distinct shape gets a short table of log quantiles, which is interpolated by cubics.
    """
    from scipy.special import gammainccinv, gammaincinv, gammaln, log_ndtr, ndtr

    distinct, which = np.unique(np.minimum(shape, 1e30), return_inverse=True)
    size = distinct[:, None]
    grid = np.arange(-_LARGEST_SCORE - _SCORE_STEP, _LARGEST_SCORE + 2.5 * _SCORE_STEP, _SCORE_STEP)
    lower, upper = grid[grid < 0], grid[grid >= 0]
    table = np.hstack([gammaincinv(size, ndtr(lower)), gammainccinv(size, ndtr(-upper))])
    near_zero = (log_ndtr(grid) + gammaln(size + 1)) / size - np.log(size)
    table = np.where(table > 1e-100, np.log(np.maximum(table, 1e-100) / size), near_zero)
    before, start, end, after = (table[:, i : len(grid) - 3 + i].ravel() for i in range(4))
    cubic = (after - before) / 6 + (start - end) / 2
    quadratic = (before + end) / 2 - start
    linear = end - start - quadratic - cubic

    position = (np.clip(score, -_LARGEST_SCORE, _LARGEST_SCORE) + _LARGEST_SCORE) / _SCORE_STEP
    cell = np.nan_to_num(position).astype(np.intp)
    t, at = position - cell, which.reshape(shape.shape) * (len(grid) - 3) + cell
    logs = start[at] + t * (linear[at] + t * (quadratic[at] + t * cubic[at]))
    return np.exp(np.maximum(logs, -600.0))
