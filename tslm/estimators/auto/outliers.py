"""Find single values so far from their neighbours that they would mislead the whole fit."""

from __future__ import annotations

import numpy as np

from tslm.estimators.auto.members import window_whiteners
from tslm.estimators.auto.priors import Prior
from tslm.estimators.auto.weighing import Weights, Window
from tslm.estimators.auto.whitening import groups_of, whiten

_LEAST_SCORE = 5.0
_LEAST_ROWS = 12
# An outlier also raises its neighbours' scores, but to less than this share of its own.
_ECHO = 0.8
# Spikes more common than this are the series' nature, as in intermittent demand.
_MOST_SHARE = 0.03


def find_outliers(prior: Prior, window: Window, weights: Weights) -> np.ndarray:
    """Mark, (S, N), the worst outliers of each series, as its best member and scale see them.

    A value is marked only if a spike explains it better than a shift of level would. The last
    value never is, as the two cannot be told apart there.
    """
    observed, member = window.observed, weights.best_member
    rest = window.rest[np.arange(len(member)), weights.best_scale, None]
    spike, shift = np.zeros((2, *observed.shape))
    for group in groups_of(member):
        whitener = window_whiteners(prior)[member[group[0]], None]
        for chunk in whiten(whitener, rest[group], observed[group]):
            n, series = chunk.inside.shape[1], group[chunk.series]
            columns = whitener[0, :n, : n + 1]
            for scores, effects in ((spike, columns), (shift, columns.cumsum(axis=1))):
                whole = chunk.inside @ effects**2
                size = whole - ((chunk.basis[0] @ effects) ** 2).sum(axis=1)
                size = np.where(size > 1e-9 * whole + 1e-18, size, np.inf)
                scores[series, : n + 1] = np.abs(chunk.errors[0, :, 0] @ effects) / np.sqrt(size)
    n = observed.sum(axis=1, keepdims=True)
    ordered = np.sort(np.where(observed, spike, np.inf), axis=1)
    # The 80th percentile is robust, yet not zero for counts that are often alike.
    spread = np.take_along_axis(ordered, (n - 1) * 4 // 5, axis=1) / 1.2816
    is_far = observed & (spike > np.maximum(_LEAST_SCORE * spread, 1e-6))
    is_worst = is_far & (
        spike > _ECHO * np.max(spike, axis=1, keepdims=True, where=is_far, initial=0)
    )
    either_side = np.maximum(shift, np.roll(shift, 1, axis=1))
    at_floor = (
        window.u <= np.min(window.u, 1, keepdims=True, where=observed, initial=np.inf)
    ) & observed
    is_sparse = at_floor.sum(axis=1, keepdims=True) > n / 4
    is_rare = is_worst.sum(axis=1, keepdims=True) <= 1 + _MOST_SHARE * n
    marked = is_worst & (spike > 1.01 * either_side) & is_rare & ~is_sparse & (n >= _LEAST_ROWS)
    marked[:, 0] = False
    return marked
