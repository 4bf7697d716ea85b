"""Guerrero's choice of the Box-Cox power, for many series at once."""

from __future__ import annotations

import numpy as np

_LOWEST, _HIGHEST = -0.9, 2.0
_LOWEST_WITH_ZEROS = 0.1  # a power of 0 or less is undefined at zero
_GRID_POINTS, _GOLDEN_STEPS = 12, 30
_GOLDEN = (np.sqrt(5) - 1) / 2


def guerrero_lambda(values: np.ndarray, steps: np.ndarray, period: int, pooled: bool) -> np.ndarray:
    """Return the power that makes spread / mean^(1 - power) vary least over a series' cycles.

    Args:
        values: (S, T), with NaN where missing.
        steps: Their times, (1|S, T), increasing.
        period: The steps in a cycle. Cycles are counted back from a series' last value.
        pooled: Whether to choose one power for all the series.

    Returns:
        The powers, (S,) or (1,). A series with under two usable cycles gets 1.
    """
    means, spreads = _cycle_moments(values, steps, period)
    has_zero = (values == 0).any(axis=1)
    if pooled:
        means, spreads, has_zero = means.reshape(1, -1), spreads.reshape(1, -1), has_zero.any()
    with np.errstate(all="ignore"):
        is_usable = (means > 0) & (spreads >= 0)
        count = is_usable.sum(axis=1)
        log_means = np.log(np.where(is_usable, means, 1.0))
        log_means -= (log_means.sum(axis=1) / count.clip(1))[:, None]
        log_means[~is_usable] = 0.0
        spreads = np.where(is_usable, spreads, 0.0)
        spreads /= spreads.max(axis=1, keepdims=True)

        def variation(power: np.ndarray) -> np.ndarray:
            ratios = spreads * np.exp(log_means * (power[:, None] - 1))
            ratios *= (count / ratios.sum(axis=1))[:, None]
            return np.asarray(((ratios - is_usable) ** 2).sum(axis=1))

        grid = np.linspace(_LOWEST, _HIGHEST, _GRID_POINTS)
        scores = np.array([variation(np.full(len(count), power)) for power in grid])
        best = np.nan_to_num(scores, nan=np.inf).argmin(axis=0)
        low, high = grid[(best - 1).clip(0)], grid[(best + 1).clip(max=_GRID_POINTS - 1)]
        # Golden sections: `inner` is the best point so far, and `low` the end farther from it.
        inner = low + _GOLDEN * (high - low)
        score = variation(inner)
        for _ in range(_GOLDEN_STEPS):
            trial = high + _GOLDEN * (low - high)
            trial_score = variation(trial)
            is_better = trial_score < score
            low, high = np.where(is_better, low, high), np.where(is_better, inner, trial)
            inner, score = np.where(is_better, trial, inner), np.minimum(trial_score, score)
        is_decided = (count > 1) & (np.ptp(scores, axis=0) > 1e-12)
    power = np.where(is_decided, inner, 1.0)
    return np.where(has_zero, np.maximum(power, _LOWEST_WITH_ZEROS), power)


def _cycle_moments(
    values: np.ndarray, steps: np.ndarray, period: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and standard deviation of each whole cycle, (S, cycles), or NaN."""
    is_known = ~np.isnan(values)
    steps = np.broadcast_to(steps, values.shape)
    series = np.arange(len(values))[:, None]
    first = steps[series, is_known.argmax(axis=1)[:, None]]
    last = steps[series, -1 - is_known[:, ::-1].argmax(axis=1)[:, None]]
    back = (last - steps) // period
    is_known &= back < (last - first + 1) // period
    # Numbering only the cycles that occur keeps a long gap from taking memory.
    cycle = np.cumsum(np.diff(back, axis=1, prepend=back[:, :1]) != 0, axis=1)
    width = int(cycle.max()) + 1
    group, known = (series * width + cycle)[is_known], values[is_known]
    size = len(values) * width
    count = np.bincount(group, minlength=size)
    with np.errstate(all="ignore"):
        means = np.bincount(group, known, size) / count
        squares = np.bincount(group, (known - means[group]) ** 2, size)
        spreads = np.sqrt(squares / (count - 1))
    return means.reshape(-1, width), spreads.reshape(-1, width)
