"""Solve many equations in one unknown at once, when each evaluation is costly."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

_PROBES, _REFINEMENTS = 80, 100


def nearest_root(
    f: Callable[[np.ndarray], np.ndarray], start: np.ndarray, step: np.ndarray
) -> np.ndarray:
    """Find for each element a root of f near its start, or NaN."""
    at_start = f(start)
    a, fa, b, fb = start.copy(), at_start.copy(), start.copy(), at_start.copy()
    is_open = np.isfinite(at_start) & (at_start != 0)
    # Walk outwards on both sides, faster and faster, but more slowly where f is undefined.
    sides = [[start, at_start, sign * step] for sign in (1, -1)]
    for probe in range(_PROBES):
        if not is_open.any():
            break
        x, fx, stride = sides[probe % 2]
        trial = x + stride
        value = f(np.where(is_open, trial, start))
        crossed = is_open & (value * fx <= 0) & np.isfinite(value)
        a[crossed], fa[crossed] = x[crossed], fx[crossed]
        b[crossed], fb[crossed] = trial[crossed], value[crossed]
        is_open &= ~crossed
        ok = np.isfinite(value)
        sides[probe % 2] = [
            np.where(ok, trial, x),
            np.where(ok, value, fx),
            stride * np.where(ok, 1.7, 0.25),
        ]
    is_found = ~is_open & np.isfinite(at_start)
    # The Illinois form of false position, with bisection for step functions such as counts.
    for attempt in range(_REFINEMENTS):
        is_busy = (
            is_found
            & (np.abs(b - a) > 1e-12 * (np.abs(b) + step))
            & (np.abs(fb) > 1e-14 * np.abs(at_start))
        )
        if not is_busy.any():
            break
        x = b - fb * (b - a) / (fb - fa) if attempt < 20 else (a + b) / 2
        x = np.where(is_busy, x, b)
        value = f(x)
        flips = is_busy & (value * fb < 0)
        a, fa = np.where(flips, b, a), np.where(flips, fb, fa / 2)
        b, fb = x, value
    return np.where(is_found, b, np.nan)
