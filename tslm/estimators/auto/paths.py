"""Errors that move together across the horizon, for totals and sample paths."""

from __future__ import annotations

import numpy as np

from tslm.estimators.auto.members import members_of, window_whiteners
from tslm.estimators.auto.prediction import Predictor
from tslm.estimators.auto.whitening import groups_of

_SLAB_STEPS = 512
_CHUNK_VALUES = 2_000_000
# A later slab follows this many of the latest steps, and as many spread over the earlier ones.
_REMEMBERED = 192


def correlated(predictor: Predictor, shocks: np.ndarray) -> np.ndarray:
    """Turn independent unit shocks, (D, 1|S, H), into correlated unit errors, (D, S, H)."""
    count, n_steps = len(predictor.first), predictor.n_steps
    shocks = np.broadcast_to(shocks.transpose(1, 2, 0), (count, n_steps, len(shocks)))
    errors = np.empty(shocks.shape)
    points = predictor.window.observed.shape[1] + min(n_steps, _SLAB_STEPS + 2 * _REMEMBERED)
    size = max(1, _CHUNK_VALUES // points**2)
    for group in groups_of(predictor.first):
        for series in np.array_split(group, -(-len(group) // size)):
            for start in range(0, n_steps, _SLAB_STEPS):
                slab = np.arange(start, min(start + _SLAB_STEPS, n_steps))
                older = np.arange(0, start, start // _REMEMBERED + 1)
                known = np.union1d(older, np.arange(max(start - _REMEMBERED, 0), start))
                root = _correlation_root(predictor, series, np.concatenate([known, slab]))
                n, rows = len(known), series[:, None]
                drawn = root[:, n:, n:] @ shocks[rows, slab]
                if n:
                    drawn += root[:, n:, :n] @ np.linalg.inv(root[:, :n, :n]) @ errors[rows, known]
                errors[rows, slab] = drawn
    return errors.transpose(2, 0, 1)


def _correlation_root(predictor: Predictor, series: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Factor the correlation of some slots given the window, under the members' mean variogram."""
    observed, weights = predictor.window.observed[series, 1:], predictor.weights
    shares = np.einsum("sr,srg->sg", weights.scales[series], weights.members[series])
    which, members = np.flatnonzero(shares.any(axis=0)), members_of(predictor.prior)
    past = -predictor.prior.lags[: observed.shape[1] + 1]
    times = np.concatenate([past, predictor.first[series[0]] + slots])
    distinct, pairs = np.unique(np.abs(times[:, None] - times), return_inverse=True)
    # Members are put on one footing by the variance of their one-step errors.
    footing = window_whiteners(predictor.prior)[which, -1, -1] ** -2
    table = (shares[:, which] / footing) @ members.variogram(which, distinct)
    variogram = table[:, pairs.reshape(len(times), -1)]
    covariance = variogram[:, 1:, :1] + variogram[:, :1, 1:] - variogram[:, 1:, 1:]
    counts = np.concatenate([observed, np.ones((len(series), len(slots)), dtype=bool)], axis=1)
    covariance *= counts[:, None] & counts[..., None]
    diagonal = np.einsum("sjj->sj", covariance)
    diagonal[...] = np.where(counts, diagonal * (1 + 1e-12), 1.0)
    root = np.linalg.cholesky(covariance)[:, -len(slots) :, -len(slots) :]
    return root / np.linalg.norm(root, axis=2, keepdims=True)
