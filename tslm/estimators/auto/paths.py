"""Errors that move together across the horizon, for totals and sample paths."""

from __future__ import annotations

import numpy as np

from tslm.estimators.auto.prediction import Predictor
from tslm.estimators.auto.whitening import correlation_root

_SLAB_STEPS = 384
# A later slab follows this many of the latest steps, and as many spread over the earlier ones.
_REMEMBERED = 168


def correlated(predictor: Predictor, shocks: np.ndarray) -> np.ndarray:
    """Turn independent unit shocks, (D, 1|S, H), into correlated unit errors, (D, S, H)."""
    count, n_steps = len(predictor.first), predictor.n_steps
    shocks = np.broadcast_to(shocks.transpose(1, 2, 0), (count, n_steps, len(shocks)))
    errors = np.empty(shocks.shape)
    for start in range(0, n_steps, _SLAB_STEPS):
        slab = np.arange(start, min(start + _SLAB_STEPS, n_steps))
        older = np.arange(0, start, start // _REMEMBERED + 1)
        known = np.union1d(older, np.arange(max(start - _REMEMBERED, 0), start))
        for series, covariance in predictor.covariances(np.concatenate([known, slab])):
            root, n, rows = correlation_root(covariance)[1], len(known), series[:, None]
            drawn = root[:, n:, n:] @ shocks[rows, slab]
            if n:
                drawn += root[:, n:, :n] @ np.linalg.inv(root[:, :n, :n]) @ errors[rows, known]
            errors[rows, slab] = drawn
    return errors.transpose(2, 0, 1)
