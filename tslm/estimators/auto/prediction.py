"""Carry a window forward: the mixture's location, variance and covariance on each scale."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.estimators.auto.members import PARTS, members_of, window_whiteners
from tslm.estimators.auto.priors import Prior
from tslm.estimators.auto.weighing import Weights, Window
from tslm.estimators.auto.whitening import Whitened, groups_of, whiten

_SLAB_VALUES = 2_000_000
# Disagreement between members counts a little more than it would if one of them were true.
_DISAGREEMENT = 1.3


@dataclass(frozen=True)
class Predictor:
    """Forecasts `n_steps` consecutive steps that begin `first` (S,) after each last value."""

    prior: Prior
    window: Window
    weights: Weights
    first: np.ndarray
    n_steps: int

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and variance, each (S, R, H), of what predictors and waves leave."""
        mean, variance = np.empty((2, *self.window.rest.shape[:2], self.n_steps))
        for series, which, whiteners in self._groups():
            for slots in self._slabs(len(which)):
                distances = self.first[series[0]] + slots
                gains = self._gains(whiteners, which, distances)
                whole = 2 * members_of(self.prior).variogram(which, distances)
                left = whole[:, None] - np.cumsum(gains**2, axis=1)
                for at, weights, chunk in self._chunks(series, which, whiteners):
                    means = _forecasts(chunk, gains)
                    centre = _weighted(weights, means)
                    between = _weighted(weights, (means - centre[:, :, None]) ** 2)
                    unit = left[:, (chunk.inside.sum(axis=1) - 1).clip(0)]
                    unit += (_unseen(chunk, gains) ** 2).sum(axis=2)
                    within = (weights * self._sizes(at, chunk)) @ unit.swapaxes(0, 1).clip(0)
                    mean[at, :, slots[0] : slots[-1] + 1] = centre
                    variance[at, :, slots[0] : slots[-1] + 1] = within + _DISAGREEMENT * between
        return mean + self.window.rest[..., :1], variance

    def covariances(self, slots: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield some series, and the covariance (s, h, h) of some slots on their best scales."""
        members, best = members_of(self.prior), self.weights.best_scale
        for series, which, whiteners in self._groups():
            distances = self.first[series[0]] + slots
            gains = self._gains(whiteners, which, distances)
            times = np.concatenate([[0], distances])
            lags, pairs = np.unique(np.abs(times[:, None] - times), return_inverse=True)
            variograms = members.variogram(which, lags)
            for at, weights, chunk in self._chunks(series, which, whiteners):
                pick, n = (np.arange(len(at)), best[at]), chunk.inside.shape[1]
                shares, means = weights[pick], _forecasts(chunk, gains)[pick]
                sizes = shares * self._sizes(at, chunk)[pick]
                gamma = (sizes @ variograms)[:, pairs.reshape(len(times), -1)]
                covariance = gamma[:, 1:, :1] + gamma[:, :1, 1:] - gamma[:, 1:, 1:]
                # Room for the rounding of the subtraction below.
                np.einsum("sjj->sj", covariance)[...] *= 1 + 1e-13 * len(slots)
                unseen = _unseen(chunk, gains)
                for member in np.flatnonzero(sizes.any(axis=0)):
                    some = np.flatnonzero(sizes[:, member])
                    seen = gains[member, :n] * chunk.inside[some, :, None]
                    learnt = _products(seen) - _products(unseen[member, some])
                    covariance[some] -= sizes[some, member, None, None] * learnt
                spread = (means - shares[:, None] @ means) * np.sqrt(shares)[..., None]
                yield at, covariance + _DISAGREEMENT * _products(spread)

    def part(self, name: str) -> np.ndarray:
        """Return the season's value, or the slope's sum since the last value; (S, R, H)."""
        values = np.empty((*self.window.rest.shape[:2], self.n_steps))
        for series, which, whiteners in self._groups():
            for slots in self._slabs(len(which)):
                gains = self._gains(whiteners, which, self.first[series[0]] + slots, (name,))
                for at, weights, chunk in self._chunks(series, which, whiteners):
                    forecasts = _forecasts(chunk, gains)
                    values[at, :, slots[0] : slots[-1] + 1] = _weighted(weights, forecasts)
        return values

    def echo(self) -> np.ndarray:
        """Return the forecast, (S, H, k), that the best member would make of each predictor.

        An error in a coefficient leaves its predictor's pattern in the window, so it matters only
        in so far as the future departs from this.
        """
        x, member = self.window.x.swapaxes(1, 2), self.weights.best_member
        values = np.zeros((*x.shape[:2], self.n_steps))
        for series in groups_of(member + self.first * (member.max() + 1)):
            which = member[series[:1]]
            whitener = window_whiteners(self.prior)[which[0], None]
            for slots in self._slabs(1):
                gains = self._gains(whitener, which, self.first[series[0]] + slots)
                for chunk in whiten(whitener, x[series], self.window.observed[series]):
                    forecasts = _forecasts(chunk, gains)[:, :, 0]
                    values[series[chunk.series], :, slots[0] : slots[-1] + 1] = forecasts
        return (values + x[..., :1]).swapaxes(1, 2)

    def _groups(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield series that start alike, the members that they need, and those ones' whiteners."""
        everyone = window_whiteners(self.prior)
        for series in groups_of(self.first):
            which = np.flatnonzero(self.weights.members[series].any(axis=(0, 1)))
            # Copying the matrices pays only if it leaves out many.
            if len(which) > len(everyone) / 2:
                yield series, np.arange(len(everyone)), everyone
            else:
                yield series, which, everyone[which]

    def _slabs(self, n_members: int) -> list[np.ndarray]:
        length = max(1, _SLAB_VALUES // (n_members * self.window.observed.shape[1]))
        return np.array_split(np.arange(self.n_steps), -(-self.n_steps // length))

    def _chunks(
        self, series: np.ndarray, which: np.ndarray, whiteners: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Whitened]]:
        """Yield some of the series, their members' weights (s, R, G), and their errors."""
        for chunk in whiten(whiteners, self.window.rest[series], self.window.observed[series]):
            at = series[chunk.series]
            yield at, self.weights.members[at][..., which], chunk

    def _gains(
        self,
        whiteners: np.ndarray,
        which: np.ndarray,
        distances: np.ndarray,
        parts: tuple[str, ...] = PARTS,
    ) -> np.ndarray:
        """Return the covariance, (G, N - 1, h), of the window's errors with some future steps."""
        width = self.window.observed.shape[1]
        lags, members = self.prior.lags[:width, None], members_of(self.prior)
        # A season has a value of its own; the other parts are measured from the last step.
        start = members.variogram(which, lags, () if parts == ("season",) else parts)
        covariance = start - members.variogram(which, lags + distances, parts)
        return whiteners[:, : width - 1, :width] @ covariance

    def _sizes(self, at: np.ndarray, chunk: Whitened) -> np.ndarray:
        """Return each member's error variance, (s, R, G), in which recent errors count more."""
        say = self.window.fading(self.prior.variance_memory)
        count = (self.window.observed[at, 1:] @ say).clip(1e-3)
        return chunk.squares(say).transpose(1, 2, 0) / count[:, None, None]


def _forecasts(chunk: Whitened, gains: np.ndarray) -> np.ndarray:
    """Return every member's forecast, (s, R, G, h)."""
    *shape, n = chunk.errors.shape
    forecasts = chunk.errors.reshape(shape[0], -1, n) @ gains[:, :n]
    return forecasts.reshape(*shape, -1).transpose(1, 2, 0, 3)


def _unseen(chunk: Whitened, gains: np.ndarray) -> np.ndarray:
    """Return the gains, (G, s, q, h), that are lost to the gaps."""
    return chunk.basis @ gains[:, None, : chunk.inside.shape[1]]


def _weighted(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (weights[:, :, None] @ values)[:, :, 0]


def _products(rows: np.ndarray) -> np.ndarray:
    return rows.swapaxes(-1, -2) @ rows
