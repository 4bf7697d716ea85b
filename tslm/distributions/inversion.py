"""Invert many distribution functions at once, by searching from a guess."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

# Gives P(Y <= y) for the distributions at some flat positions: (y, positions).
Cdf = Callable[[np.ndarray, np.ndarray], np.ndarray]


def least_whole(cdf: Cdf, p: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Return the least whole y >= 0 with cdf(y) >= p; NaN where the guess is. Arrays are flat.

    The search strides away from the guess until it has a bracket, and then halves that.
    """
    result = np.full(len(guess), np.nan)
    at = np.flatnonzero(~np.isnan(guess))
    y = np.rint(np.clip(guess[at], 0.0, 1e300))
    low, high = np.full(len(at), -1.0), np.full(len(at), np.inf)
    stride = np.ceil(1e-3 * y + 1e-9)
    while len(at):
        is_enough = ~(cdf(y, at) < p[at]) | (y > 1e300)
        low, high = np.where(is_enough, low, y), np.where(is_enough, y, high)
        result[at] = high
        is_open = high - low > np.maximum(1.0, 1e-15 * low)
        at, low, high, stride = (values[is_open] for values in (at, low, high, stride))
        middle = np.floor((low + high) / 2)
        y = np.where(np.isinf(high), low + stride, np.maximum(high - stride, middle))
        stride = np.minimum(stride * 2, 1e300)
    return result


def positive_root(cdf: Cdf, score: np.ndarray, guess: np.ndarray, width: np.ndarray) -> np.ndarray:
    """Return the y > 0 at which a continuous cdf has that normal score. Arrays are flat.

    The score is nearly linear in log y, with a slope near 1 / `width`, so secants converge fast.
    """
    from scipy.special import ndtri

    def miss(log_y: np.ndarray, at: np.ndarray) -> np.ndarray:
        return ndtri(np.clip(cdf(np.exp(log_y), at), 1e-300, 1 - 1e-16)) - score[at]

    result = np.log(guess)
    at = np.flatnonzero(np.isfinite(result))
    gap, run = miss(result[at], at), width[at]
    for _ in range(50):
        is_open = np.abs(gap) > 1e-7
        step = -np.clip(gap, -2.0, 2.0) * run
        result[at] += step
        at, gap, step, run = (values[is_open] for values in (at, gap, step, run))
        if not len(at):
            break
        before, gap = gap, miss(result[at], at)
        run = np.where((gap - before) * step > 0, step / (gap - before), run)
        run = np.minimum(run, 10 * width[at])
    return np.exp(result)
