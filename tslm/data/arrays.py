"""Array types and integer-array routines that the data layer shares."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Array = NDArray[Any]

NO_STEP = -(2**62)
"""Stands for a time that does not exist. It matches no row."""


def as_ints(values: ArrayLike) -> Ints:
    """Return values as an int64 array, without a copy where they are one."""
    return np.asarray(values, dtype=np.int64)


def is_no_step(steps: Ints) -> Bools:
    """Mark `NO_STEP`, even after steps have been added to it."""
    return steps < NO_STEP // 2


def real_steps(steps: ArrayLike) -> Ints:
    """Replace `NO_STEP` by a real step, so that calendar arithmetic cannot overflow."""
    values = as_ints(steps)
    if values.size == 0 or values.min() >= NO_STEP // 2:
        return values
    absent = is_no_step(values)
    return np.where(absent, 0 if absent.all() else values.max(), values)


def tabulated(function: Callable[[Ints], Array], steps: Ints) -> Array:
    """Apply an elementwise function, computing each step once where steps repeat."""
    if steps.size > 512:
        low, high = int(steps.min()), int(steps.max())
        if high - low < steps.size // 2:
            return function(np.arange(low, high + 1)).take(steps - low)
    return function(steps)


def distinct(values: Ints) -> Ints:
    """Return the sorted distinct values, in memory that follows their count."""
    if values.size == 0:
        return values
    low, high = int(values.min()), int(values.max())
    if high - low > 8 * values.size:
        ordered = np.sort(values, axis=None)
        return ordered[np.append(True, ordered[1:] != ordered[:-1])]
    seen = np.zeros(high - low + 1, dtype=bool)
    seen[values - low] = True
    return np.flatnonzero(seen) + low


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Concatenate `arange(start, start + length)` for each pair."""
    result = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    result += np.arange(result.size)
    return result


def common_step(values: Ints) -> int:
    """Return the greatest common divisor of the gaps between values, or 0 if all are equal."""
    gaps = values[1:] - values[:-1]
    step = int(np.gcd.reduce(gaps[:256]))
    if gaps.size > 256:
        others = gaps[gaps != step]
        step = int(np.gcd.reduce(others[others % step != 0] if step else others, initial=step))
    return step
