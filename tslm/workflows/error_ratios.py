"""What past errors, each over the spread claimed for it, say of a model's intervals.

The root mean square of the ratios, by steps ahead, says how much to stretch the forecast; their
correlation across steps makes totals right. Errors from nearby origins overlap, so the intervals
are Student t on the number of independent errors that they are worth.

Ratios are (S series, R steps ahead, origins), with NaN where there is none.
"""

from __future__ import annotations

import numpy as np

FEWEST_ERRORS = 5
_LEAST_DF = 2.5


def summarise_ratios(ratios: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the stretch, shape and df of `PastErrors`, and the count of steps measured, (S,)."""
    from scipy.special import stdtrit

    is_known = ~np.isnan(ratios)
    ratios, counts = np.where(is_known, ratios, 0.0), is_known.sum(axis=2)
    size = np.sqrt((ratios**2).sum(axis=2) / counts.clip(1))
    df = np.maximum(counts / _overlap(ratios), _LEAST_DF)
    # A step with too few errors takes those of the nearest earlier one, or else of the first.
    is_measured = counts >= FEWEST_ERRORS
    nearest = np.maximum.accumulate(np.where(is_measured, np.arange(ratios.shape[1]), 0), axis=1)
    nearest = np.maximum(nearest, is_measured.argmax(axis=1)[:, None])
    picked = np.arange(len(ratios))[:, None], nearest
    # One t serves a series, so each step's own degrees of freedom enter through its 95% point.
    reach = stdtrit(df[picked], 0.975)
    stretch = np.where(is_measured[picked], size[picked] * reach / reach[:, :1], np.nan)
    known = np.where(is_measured.any(axis=1), nearest[:, -1] + 1, 0)
    # Late origins lack the far steps, which would weaken their correlation with the near ones.
    last = is_known[np.arange(len(ratios)), nearest[:, -1]]
    is_whole = np.logical_or.accumulate(last[:, ::-1], axis=1)[:, ::-1]
    return stretch, _correlation_root(ratios[picked] * is_whole[:, None]), df[picked][:, 0], known


def _overlap(ratios: np.ndarray) -> np.ndarray:
    """Return how many consecutive origins tell as much of the variance as one independent error."""
    n_origins = ratios.shape[2]
    power = np.abs(np.fft.rfft(ratios, 2 * n_origins)) ** 2
    sums = np.fft.irfft(power)[:, :, :n_origins]
    squares = np.where(sums[:, :, :1] > 0, sums[:, :, :1], 1.0)
    # Theory doubles this sum. But the claimed spreads come from the same errors, which steadies
    # the ratios, and chance adds to every square; undoubled, simulated coverage is nearest 95%.
    return 1 + ((sums[:, :, 1:] / squares) ** 2).sum(axis=2)


def _correlation_root(ratios: np.ndarray) -> np.ndarray:
    """Return a root, (S, R, R), with rows of length 1, of the steps' correlation about 0."""
    root = np.zeros((*ratios.shape[:2], ratios.shape[1]))
    upper = np.asarray(np.linalg.qr(ratios.swapaxes(1, 2), mode="r"))
    root[:, :, : upper.shape[1]] = upper.swapaxes(1, 2)
    root[:, :, 0] += ~root.any(axis=2)
    return root / np.linalg.norm(root, axis=2, keepdims=True)
