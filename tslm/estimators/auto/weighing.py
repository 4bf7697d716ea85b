"""Weigh members and scales by how well they explain the window.

The likelihood counts recent values more, and is tempered: no member is the truth, and forecasts
are better when several keep a say.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.estimators.auto.history import History
from tslm.estimators.auto.members import window_whiteners
from tslm.estimators.auto.priors import Prior
from tslm.estimators.auto.regression import Regression
from tslm.estimators.auto.scales import POWERS, RAW
from tslm.estimators.auto.whitening import whiten

_LEAST_MEMBER, _LEAST_SCALE = 2e-4, 5e-3
# Relative errors with a variance under this are rounding.
_EXACT = 1e-26


@dataclass(frozen=True)
class Window:
    """The recent history, from the last value back."""

    observed: np.ndarray  # (S, N) bool
    rest: np.ndarray  # (S, R, N): what predictors and waves leave; 0 where not observed
    x: np.ndarray  # (S, N, k)
    u: np.ndarray  # (S, N); 1 where not observed

    @classmethod
    def of(cls, prior: Prior, history: History, regression: Regression) -> Window:
        """Cut the window from a history."""
        slots = history.slots_at(prior.lags)
        observed, series = slots >= 0, np.arange(len(slots))[:, None]
        predictors, cycles = regression.explained(prior, history, slots)
        rest = history.z[series, :, slots].swapaxes(1, 2) - predictors - cycles
        x, u = history.x[series, slots] * observed[..., None], history.u[series, slots]
        return cls(observed, rest * observed[:, None], x, np.where(observed, u, 1.0))

    def fading(self, memory: float) -> np.ndarray:
        """Return the say of each error, (N - 1,)."""
        return np.exp(-np.arange(1, self.observed.shape[1]) / memory)

    def count(self, memory: float) -> np.ndarray:
        """Return the effective number of errors, (S,)."""
        return (self.observed[:, 1:] @ self.fading(memory)).clip(1e-3)

    def average(self, values: np.ndarray) -> np.ndarray:
        """Average values (S, N, q) over the observed lags."""
        return np.einsum("snq,sn->sq", values, self.observed / self.observed.sum(1, keepdims=True))


@dataclass(frozen=True)
class Weights:
    """The mixture's weights, which are exactly zero where they would be negligible."""

    scales: np.ndarray  # (S, R)
    members: np.ndarray  # (S, R, G), summing to 1 on each scale

    @property
    def best_scale(self) -> np.ndarray:
        """The scale with the most weight, (S,)."""
        return self.scales.argmax(axis=1)

    @property
    def best_member(self) -> np.ndarray:
        """The member with the most weight on the best scale, (S,)."""
        members = self.members[np.arange(len(self.scales)), self.best_scale]
        # Rounding keeps a tie from being settled by the last digit.
        return members.round(7).argmax(axis=1)

    def restricted(self, is_positive: np.ndarray) -> Weights:
        """Move all weight to the raw scale for series that are not positive."""
        raw = np.arange(self.scales.shape[1]) == RAW
        return Weights(np.where(is_positive[:, None], self.scales, raw), self.members)


def weigh(prior: Prior, window: Window, is_positive: np.ndarray) -> Weights:
    """Return the weights of every series' members and scales."""
    whiteners = window_whiteners(prior)
    log_variances = -2 * np.log(np.einsum("gjj->gj", whiteners[..., 1:]))
    say, count = window.fading(prior.memory), window.count(prior.memory)
    log_lik = np.empty((len(count), len(POWERS), len(whiteners)))
    for chunk in whiten(whiteners, window.rest, window.observed):
        n, some = chunk.inside.shape[1], count[chunk.series, None]
        log_det = log_variances[:, :n] @ (chunk.inside * say[:n]).T
        log_det += (chunk.gap_log_det * say[chunk.gaps - 1 + (chunk.gaps < 0)]).sum(axis=2)
        misfit = some * np.log(chunk.squares(say) / some + _EXACT) + log_det[..., None]
        log_lik[chunk.series] = -misfit.transpose(1, 2, 0) / 2
    log_u = np.log(np.where(is_positive[:, None], window.u[:, 1:], 1.0)) @ say
    log_lik += (log_u[:, None] * (POWERS - 1))[..., None]
    power = np.minimum(prior.sharpness * np.sqrt(20 / count), 1.5)
    members, evidence = _normalised(log_lik * power[:, None, None], _LEAST_MEMBER)
    scales, _ = _normalised(prior.scale_sharpness * evidence + prior.scale_preference, _LEAST_SCALE)
    return Weights(scales, members).restricted(is_positive)


def _normalised(logs: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Return weights along the last axis, each lowered by `least`, and the log of their sum."""
    top = logs.max(axis=-1, keepdims=True)
    weights = np.exp(logs - top)
    total = weights.sum(axis=-1, keepdims=True)
    weights = np.maximum(weights / total - least, 0.0)
    return weights / weights.sum(axis=-1, keepdims=True), (top + np.log(total))[..., 0]
