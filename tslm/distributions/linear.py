"""Forecasts that are linear in their sources of error, so sums and differences are exact."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tslm import limits
from tslm.distributions.base import Combination, Distribution
from tslm.distributions.shocks import Shocks
from tslm.distributions.student import Student


def convolve(values: np.ndarray, impulse: np.ndarray) -> np.ndarray:
    """Return the sums over j of impulse[j] values[t - j], along the last axis of both."""
    n_slots = values.shape[-1]
    if n_slots <= 64:
        sums = np.zeros(np.broadcast_shapes(values.shape, impulse.shape))
        for lag in np.flatnonzero(impulse.reshape(-1, n_slots).any(axis=0)):
            sums[..., lag:] += impulse[..., lag, None] * values[..., : n_slots - lag]
        return sums
    size = 1 << (2 * n_slots - 1).bit_length()
    spectrum = np.fft.rfft(values, size) * np.fft.rfft(impulse, size)
    return np.fft.irfft(spectrum, size)[..., :n_slots]


def recurse(values: np.ndarray, feedback: dict[int, np.ndarray]) -> np.ndarray:
    """Return u, where u[t] = values[t] + the sum of feedback[lag] u[t - lag], along the last axis.

    Each feedback coefficient broadcasts against `values`, with length 1 on the last axis.
    """
    shape = np.broadcast_shapes(values.shape, *(coef.shape for coef in feedback.values()))
    result = np.broadcast_to(values, shape).astype(np.float64)
    stride = min(feedback, default=shape[-1])
    for start in range(stride, shape[-1], stride):
        stop = min(start + stride, shape[-1])
        for lag, coef in feedback.items():
            if lag < stop:
                first = max(start, lag)
                result[..., first:stop] += coef * result[..., first - lag : stop - lag]
    return result


@dataclass(frozen=True)
class Linear(Distribution):
    """loc + sigma (loading . a + noise), with one chi-square scale if `df` is given.

    `a` holds standard normal errors common to all slots, as of coefficients or a state. The noise
    is `spread` times independent standard normal shocks, convolved with `impulse` if there is
    one; the slots must then be consecutive steps. All cases share `a` and the shocks.
    """

    loc: np.ndarray  # (C, S, H)
    sigma: np.ndarray  # (1|S,)
    loading: np.ndarray  # (1|C, 1|S, H, m)
    spread: np.ndarray  # (1|C, 1|S, 1|H); 0 for a confidence band
    impulse: np.ndarray | None = None  # (1|S, H)
    df: np.ndarray | None = None  # (1|S,)

    @cached_property
    def marginal(self) -> Student:
        """Each slot's own distribution."""
        noise = self.spread**2
        if self.impulse is not None:
            squares = self.impulse**2
            is_steady = noise.shape[-1] == 1
            noise = noise * squares.cumsum(axis=-1) if is_steady else convolve(noise, squares)
        return self._student(self.loc, self.loading, noise)

    def _student(self, loc: np.ndarray, loading: np.ndarray, noise: np.ndarray) -> Student:
        variance = np.einsum("...m,...m->...", loading, loading) + np.maximum(noise, 0.0)
        return Student(loc, self.sigma[:, None] * np.sqrt(variance), self.df)

    def mean(self) -> np.ndarray:
        return self.loc

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        return self.marginal.moments()

    def quantile(self, p: np.ndarray) -> np.ndarray:
        return self.marginal.quantile(p)

    def cdf(self, x: np.ndarray, strict: bool = False) -> np.ndarray:
        return self.marginal.cdf(x, strict)

    def combine(self, combination: Combination) -> Student:
        loading = np.moveaxis(combination.apply(np.moveaxis(self.loading, -1, 0)), 0, -1)
        n_slots = self.loc.shape[-1]
        spread = np.broadcast_to(self.spread, (*self.spread.shape[:2], n_slots))
        spread = combination.contrast(spread)
        if self.impulse is None or not spread.any():
            noise = combination.total(spread**2)
        elif combination.buckets is None:
            noise = convolve(spread**2, self.impulse**2)
        else:
            size = self.loc[:, :1].size * combination.n_buckets
            limits.check(size, limits.SIMULATED_VALUES, "sums of shocks", "Use longer periods.")
            inside = combination.buckets == np.arange(combination.n_buckets)[:, None, None, None]
            # A shock's weight in a sum is its impulse over the later slots of that sum.
            reach = convolve(inside[..., ::-1], self.impulse)[..., ::-1]
            noise = np.moveaxis(((reach * spread) ** 2).sum(axis=-1), 0, -1)
        return self._student(combination.apply(self.loc), loading, noise)

    def sample(self, shocks: Shocks) -> np.ndarray:
        noise = self.spread * shocks.innovations(self.loc.shape[-1])
        if self.impulse is not None:
            noise = convolve(noise, self.impulse)
        common = shocks.normal("coefficients", self.loading.shape[-1])[:, 0].transpose(1, 2, 0)
        errors = np.moveaxis(self.loading @ common, -1, 0) + noise
        return self.loc + (self.sigma[:, None] * shocks.scale(self.df)) * errors

    def affine(self, shift: np.ndarray, gain: np.ndarray) -> Linear | None:
        gain = gain.reshape((1,) * (3 - gain.ndim) + gain.shape)
        if self.impulse is not None and gain.shape[-1] > 1:
            return None
        loading, spread = self.loading * gain[..., None], self.spread * gain
        return replace(self, loc=shift + gain * self.loc, loading=loading, spread=spread)

    def with_feedback(self, feedback: dict[int, np.ndarray]) -> Linear:
        """Let each slot's error pass to later ones, by coefficients (1|S,) at each lag."""
        by_series = {lag: coef[:, None] for lag, coef in feedback.items()}
        impulse = np.eye(1, self.loc.shape[-1]) if self.impulse is None else self.impulse
        loading = np.moveaxis(recurse(np.moveaxis(self.loading, -1, 0), by_series), 0, -1)
        return replace(self, loading=loading, impulse=recurse(impulse, by_series))
