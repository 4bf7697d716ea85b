"""Covariances of least-squares coefficients that allow for changing variance or autocorrelation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tslm.errors import TslmError
from tslm.estimators.base import Inference
from tslm.estimators.inputs import Sample

if TYPE_CHECKING:
    from tslm.estimators.least_squares import LeastSquaresFit


def robust_meat(fit: LeastSquaresFit, sample: Sample, inference: Inference) -> np.ndarray:
    """Return the middle of the sandwich, (S, k, k), in the coordinates of `Solution.whiten`."""
    if not fit.is_own_data:
        raise TslmError(
            "Robust errors need the rows that the coefficients came from. "
            "Use the original fit, or refit(data, reestimate=True)."
        )
    if inference.vcov == "HAC":
        sample.calendar.require_order('vcov="HAC"')
    residuals = fit.innovations(sample) * sample.precision
    if inference.vcov == "HC1":
        residuals *= np.sqrt(fit.n / fit.df)[:, None]
    elif inference.vcov in ("HC2", "HC3"):
        residuals /= (1 - fit.leverage(sample)) ** (0.5 if inference.vcov == "HC2" else 1.0)
    residuals[np.isnan(residuals)] = 0.0

    lags = _newey_west_lags(inference, fit.n)
    reach = int(lags.max(initial=0))
    n_series, _, k = sample.design.shape
    meat, recent = np.zeros((n_series, k, k)), np.zeros((n_series, 0, k))
    for slots, slab in sample.design.slabs():
        scores = fit.solution.whiten(slab.dense()) * residuals[:, slots, None]
        if not reach:
            meat += scores.swapaxes(1, 2) @ scores
            continue
        recent = np.concatenate([recent[:, -reach:], scores], axis=1)
        steps = sample.steps[:, slots.stop - recent.shape[1] : slots.stop]
        half = scores.swapaxes(1, 2) @ _tapered(recent, steps, lags, scores.shape[1])
        meat += half + half.swapaxes(1, 2)
    return meat


def _newey_west_lags(inference: Inference, n: np.ndarray) -> np.ndarray:
    """Return the longest lag that counts, (1|S,)."""
    if inference.vcov != "HAC":
        return np.zeros(1, dtype=int)
    if inference.lags is not None:
        return np.array([min(inference.lags, 2**62)])
    lags = np.floor(4 * (n / 100) ** (2 / 9)).astype(int)
    return lags[:1] if (lags == lags[:1]).all() else lags


def _tapered(scores: np.ndarray, steps: np.ndarray, lags: np.ndarray, count: int) -> np.ndarray:
    """For the last `count` slots, add earlier scores, by Bartlett's weights, to half their own."""
    n_slots, reach = scores.shape[1], int(lags.max())
    length = 16 if len(scores) > 16 else 128
    parts = []
    for start in range(n_slots - count, n_slots, length):
        rows, earlier = slice(start, start + length), slice(max(start - reach, 0), start + length)
        lag = steps[:, rows, None] - steps[:, None, earlier]
        weights = np.maximum(1 - lag / (lags[:, None, None] + 1), 0.0) * (lag > 0)
        weights += 0.5 * np.eye(lag.shape[1], lag.shape[2], k=start - earlier.start)
        parts.append(weights @ scores[:, earlier])
    return np.concatenate(parts, axis=1)
