"""The random numbers behind a simulation."""

from __future__ import annotations

import zlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Shocks:
    """Named, repeatable streams of random numbers, each (D, 1, 1|S, n). All cases share them.

    For a forecast, all series get the same numbers, stratified and in mirrored pairs: no series
    then depends on its neighbours, and Monte Carlo error is small. Generated paths are independent.
    Asking a stream for more numbers never changes the first ones.
    """

    seed: tuple[int, ...]
    times: int  # D
    n_independent: int | None = None  # S, when each series has numbers of its own
    # For the bootstrap: sorted residuals of unit scale, (S, T) with NaN last.
    pool: np.ndarray | None = None
    is_scale_known: bool = False  # makes t errors normal

    def generator(self, name: str) -> np.random.Generator:
        """Return the generator of one stream."""
        return np.random.default_rng([*self.seed, zlib.crc32(name.encode())])

    def uniform(self, name: str, n: int, mirrored: bool = True) -> np.ndarray:
        """Draw from the open interval (0, 1). Unless `mirrored`, a pair of draws is equal."""
        generator = self.generator(name)
        if self.n_independent is None:
            half = (self.times + 1) // 2
            strata = np.broadcast_to((np.arange(half) + 0.25) / half, (n, 1, half))
            values = generator.permuted(strata, axis=2)
            pairs = [values, 1 - values if mirrored else values]
            values = np.concatenate(pairs, axis=2)[..., : self.times]
        else:
            values = generator.random((n, self.n_independent, self.times)).clip(1e-16, None)
        return np.ascontiguousarray(values.T)[:, None]

    def normal(self, name: str, n: int) -> np.ndarray:
        """Draw standard normal values."""
        from scipy.special import ndtri

        return ndtri(self.uniform(name, n))

    def innovations(self, n: int) -> np.ndarray:
        """Draw the shocks of n time slots: standard normal, or resampled for the bootstrap."""
        if self.pool is None:
            return self.normal("innovations", n)
        sizes = np.isfinite(self.pool).sum(axis=1, keepdims=True)
        picks = (self.uniform("innovations", n) * sizes).astype(np.intp)
        return self.pool[np.arange(len(self.pool))[:, None], picks]

    def scale(self, df: np.ndarray | None) -> np.ndarray | float:
        """Draw the factor, (D, 1, 1|S, 1), that makes normal values t with `df` (1|S,)."""
        from scipy.special import gammaincinv

        if df is None or self.is_scale_known:
            return 1.0
        uniform, half = self.uniform("scale", 1, mirrored=False), df[:, None] / 2
        if self.n_independent is not None:
            return np.sqrt(half / gammaincinv(half, uniform))
        distinct, inverse = np.unique(df / 2, return_inverse=True)
        factors = np.sqrt(distinct[:, None] / gammaincinv(distinct[:, None], uniform))
        return factors[:, :, inverse]
