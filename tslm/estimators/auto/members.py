"""The members of the mixture: an even sample from a prior, and a few plain special cases.

A member is known by its variogram, half the variance of the change over each lag. That fixes the
covariance of any differences of a series, leaves the level free, and reads the same backwards. So
the window is whitened from the last value back, and one matrix serves series of every length.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tslm.estimators.auto.priors import Belief, Prior
from tslm.threads import one_blas_thread

# Generators of rank-1 lattices, by their number of points, chosen so that coordinates
# are nearly uncorrelated.
_LATTICES = {
    127: (1, 33, 27, 12, 57, 45, 52, 30, 59, 55, 56, 49, 53, 58, 40, 16),
    61: (1, 11, 8, 27, 25, 30, 7, 16, 2, 22, 4, 17, 26, 21, 6, 5, 23, 24),
}
_MOST_HARMONICS = 84
# The special cases: variances of noise, walk, swing, season, and growth over the window.
_PLAIN = np.array(
    [
        [1.0, 0.0, 0.0, 0.01, 0.0],  # noise
        [1.0, 0.0, 0.0, 10.0, 0.0],  # noise and a fixed season
        [0.0, 0.0, 1.0, 0.3, 0.0],  # AR(1)
        [0.0, 1.0, 0.0, 0.0, 0.0],  # a random walk
        [1.0, 0.0, 0.0, 10.0, 100.0],  # a fixed trend and season
        [1.0, 0.0, 0.0, 30.0, 1e4],  # the same, steeper
        [1.0, 0.0, 0.0, 1e6, 1e9],  # the same, nearly free of noise
        [0.1, 1.0, 0.0, 100.0, 3e5],  # a walk with strong growth
    ]
)
PARTS = ("noise", "level", "slope", "season")
CENTRAL = 0  # the member at the prior's centre


@dataclass(frozen=True)
class Members:
    """Variances and persistences, each (G, 1)."""

    noise: np.ndarray
    walk: np.ndarray
    swings: tuple[tuple[np.ndarray, np.ndarray, bool], ...]  # variance, persistence, whether smooth
    slope: np.ndarray
    slope_persistence: np.ndarray
    growth: np.ndarray
    # Period, each harmonic's share (G, J), lasting variance, passing variance and its persistence.
    seasons: tuple[tuple[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray], ...]

    def variogram(
        self, which: np.ndarray, lags: np.ndarray, parts: tuple[str, ...] = PARTS
    ) -> np.ndarray:
        """Return the variogram of some members' parts, (len(which), *lags.shape)."""
        distinct, inverse = np.unique(np.abs(lags), return_inverse=True)
        k = distinct.astype(np.float64)
        total = np.zeros((len(which), len(k)))
        if "noise" in parts:
            total += self.noise[which] * (k > 0)
        if "level" in parts:
            total += self.walk[which] * k / 2
            for variance, persistence, is_smooth in self.swings:
                decay = -np.log(persistence[which]) * k
                total += variance[which] * (1 - (1 + is_smooth * decay) * np.exp(-decay))
        if "slope" in parts:
            phi = self.slope_persistence[which]
            summed = k * (1 + phi) / (1 - phi) - 2 * phi * (1 - phi**k) / (1 - phi) ** 2
            total += (self.slope[which] * summed + self.growth[which] * k**2) / 2
        if "season" in parts:
            for period, shares, lasting, passing, persistence in self.seasons:
                angles = np.outer(np.arange(1, shares.shape[1] + 1), k % period / period)
                alike = shares[which] @ np.cos(2 * np.pi * angles)
                total += lasting[which] * (1 - alike)
                total += passing[which] * (1 - alike * persistence[which] ** k)
        return total.take(inverse.reshape(lags.shape), axis=1)


@lru_cache(maxsize=16)
def members_of(prior: Prior) -> Members:
    """Spread members over a prior by a lattice, so that every fit has the same ones."""
    from scipy.special import expit, ndtri

    count = prior.n_members
    points = (np.outer(_LATTICES[count], np.arange(count)) + count // 2) % count
    scores = iter(ndtri((points + 0.5) / count))

    def draw(belief: Belief) -> np.ndarray:
        return belief[0] + (belief[1] * next(scores) if belief[1] else np.zeros(count))

    def joined(drawn: np.ndarray, plain: np.ndarray | float = 0.0) -> np.ndarray:
        return np.concatenate([drawn, np.broadcast_to(plain, len(_PLAIN))])[:, None]

    noise, walk, swing, season_size, growth = _PLAIN.T
    share, irregular = expit(draw(prior.walk)), np.exp(draw(prior.irregular))
    slope = joined(np.exp(draw(prior.slope)))
    lasting_slope = joined(np.exp(draw(prior.growth)), growth / (prior.lags[-1] + 1) ** 2)
    swings = [
        (
            joined(np.exp(draw(prior.swing)), swing),
            joined(expit(draw(prior.swing_persistence)), 0.7),
            prior.is_smooth,
        )
    ]
    slope_persistence = joined(expit(draw(prior.slope_persistence)), 0.5)
    seasons = []
    for season in prior.seasons:
        size = draw(season.size)
        passing = joined(np.exp(draw(season.drift) + size / 2))
        harmonics = np.arange(1.0, min(season.period // 2, _MOST_HARMONICS) + 1)
        # The wave at half the period has no sine.
        shares = harmonics ** -joined(draw(season.smoothness)) / (
            1 + (2 * harmonics == season.period)
        )
        shares /= shares.sum(axis=1, keepdims=True)
        persistence = joined(expit(draw(season.persistence)), 0.5)
        # Fixed waves take most of a season, which leaves little of it to the special cases.
        has_waves = any(cycle.name == season.name for cycle in prior.cycles)
        lasting = joined(np.exp(size), season_size / 1000 if has_waves else season_size)
        seasons.append((season.period, shares, lasting, passing, persistence))
    swings.append(
        (
            joined(np.exp(draw(prior.long_swing))),
            joined(expit(draw(prior.long_persistence)), 0.5),
            False,
        )
    )
    return Members(
        joined(irregular * (1 - share), noise),
        joined(irregular * share, walk),
        tuple(swings),
        slope,
        slope_persistence,
        lasting_slope,
        tuple(seasons),
    )


def _whiteners(prior: Prior, which: np.ndarray, lags: np.ndarray) -> np.ndarray:
    from scipy.linalg.lapack import dpotrf, dtrtri

    distinct, pairs = np.unique(np.abs(lags[:, None] - lags), return_inverse=True)
    matrices = np.empty((len(which), len(lags) - 1, len(lags)))
    for matrix, table in zip(matrices, members_of(prior).variogram(which, distinct), strict=True):
        variogram = table[pairs.reshape(len(lags), -1)]
        covariance = variogram[1:, :1] + variogram[:1, 1:] - variogram[1:, 1:]
        matrix[:, 1:] = dtrtri(dpotrf(covariance, lower=True)[0], lower=True)[0]
        matrix[:, 0] = -matrix[:, 1:].sum(axis=1)
    matrices.flags.writeable = False
    return matrices


@lru_cache(maxsize=3)
def window_whiteners(prior: Prior) -> np.ndarray:
    """Return the matrices, (G, N - 1, N), that turn a window into independent unit errors.

    Row j gives the error in predicting the value at lag j + 1 from the later ones.
    """
    # Threads change the rounding, and results must not depend on which call filled the cache.
    with one_blas_thread():
        return _whiteners(prior, np.arange(prior.n_members + len(_PLAIN)), prior.lags)


def run_whitener(prior: Prior, member: int, length: int, stride: int = 1) -> np.ndarray:
    """Return one member's matrix, (1, length - 1, length), for evenly spaced steps."""
    if stride == 1 and length <= prior.dense:
        return window_whiteners(prior)[member, None, : length - 1, :length]
    return _whiteners(prior, np.array([member]), stride * np.arange(length))
