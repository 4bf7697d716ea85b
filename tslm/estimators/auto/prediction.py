"""Carry a window forward: the mixture's location and spread on each scale."""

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
        memory = self.prior.variance_memory
        say, count = self.window.fading(memory), self.window.count(memory)
        for series, which, slab, gains, chunks in self._passes(PARTS):
            distances = self.first[series[0]] + np.arange(self.n_steps)[slab]
            whole = 2 * members_of(self.prior).variogram(which, distances)
            left = whole[:, None] - np.cumsum(gains**2, axis=1)
            for chunk in chunks:
                at, n = series[chunk.series], chunk.inside.shape[1]
                weights = self.weights.members[at][..., which]
                means = _forecasts(chunk, gains)
                centre = (weights[:, :, None] @ means)[:, :, 0]
                between = (weights[:, :, None] @ (means - centre[:, :, None]) ** 2)[:, :, 0]
                squares = np.square(chunk.errors, out=chunk.errors).reshape(-1, n) @ say[:n]
                sizes = squares.reshape(chunk.errors.shape[:3]).transpose(1, 2, 0)
                unit = left[:, (chunk.inside.sum(axis=1) - 1).clip(0)]
                unit += ((chunk.basis @ gains[:, None, :n]) ** 2).sum(axis=2)
                within = (weights * sizes) @ unit.swapaxes(0, 1).clip(0) / count[at, None, None]
                mean[at, :, slab] = centre
                variance[at, :, slab] = within + _DISAGREEMENT * between
        return mean + self.window.rest[..., :1], variance

    def part(self, name: str) -> np.ndarray:
        """Return the season's value, or the slope's sum since the last value; (S, R, H)."""
        values = np.empty((*self.window.rest.shape[:2], self.n_steps))
        for series, which, slab, gains, chunks in self._passes((name,)):
            for chunk in chunks:
                at = series[chunk.series]
                weights = self.weights.members[at][..., which]
                values[at, :, slab] = (weights[:, :, None] @ _forecasts(chunk, gains))[:, :, 0]
        return values

    def echo(self) -> np.ndarray:
        """Return the forecast, (S, H, k), that the best member would make of each predictor.

        An error in a coefficient leaves its predictor's pattern in the window, so it matters only
        in so far as the future departs from this.
        """
        x, member = self.window.x.swapaxes(1, 2), self.weights.best_member
        values = np.zeros((*x.shape[:2], self.n_steps))
        for series in groups_of(member + self.first * (member.max() + 1)) if x.size else []:
            which = member[series[:1]]
            whitener = window_whiteners(self.prior)[which[0], None]
            for slab, gains in self._gains(whitener, which, self.first[series[0]], PARTS):
                for chunk in whiten(whitener, x[series], self.window.observed[series]):
                    values[series[chunk.series], :, slab] = _forecasts(chunk, gains)[:, :, 0]
        return (values + x[..., :1]).swapaxes(1, 2)

    def _passes(
        self, parts: tuple[str, ...]
    ) -> Iterator[tuple[np.ndarray, np.ndarray, slice, np.ndarray, Iterator[Whitened]]]:
        """Yield series that start alike, the members they need, and each slab of the horizon."""
        everyone = window_whiteners(self.prior)
        for series in groups_of(self.first):
            which = np.flatnonzero(self.weights.members[series].any(axis=(0, 1)))
            # Copying the matrices pays only if it leaves out many.
            if len(which) > len(everyone) / 2:
                which = np.arange(len(everyone))
            whiteners = everyone if len(which) == len(everyone) else everyone[which]
            rest, observed = self.window.rest[series], self.window.observed[series]
            for slab, gains in self._gains(whiteners, which, self.first[series[0]], parts):
                yield series, which, slab, gains, whiten(whiteners, rest, observed)

    def _gains(
        self, whiteners: np.ndarray, which: np.ndarray, first: int, parts: tuple[str, ...]
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield the covariance, (G, N - 1, h), of the window's errors with slabs of the future."""
        width = self.window.observed.shape[1]
        lags, members = self.prior.lags[:width, None], members_of(self.prior)
        # A season has a value of its own; the other parts are measured from the last step.
        start = members.variogram(which, lags, () if parts == ("season",) else parts)
        length = max(1, _SLAB_VALUES // (len(which) * width))
        for at in range(0, self.n_steps, length):
            distances = first + np.arange(at, min(at + length, self.n_steps))
            covariance = start - members.variogram(which, lags + distances, parts)
            yield slice(at, at + length), whiteners[:, : width - 1, :width] @ covariance


def _forecasts(chunk: Whitened, gains: np.ndarray) -> np.ndarray:
    """Return every member's forecast, (s, R, G, h)."""
    *shape, n = chunk.errors.shape
    forecasts = chunk.errors.reshape(shape[0], -1, n) @ gains[:, :n]
    return forecasts.reshape(*shape, -1).transpose(1, 2, 0, 3)
