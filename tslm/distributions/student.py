"""Student t and normal distributions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.distributions.base import Distribution


def standard_quantile(p: np.ndarray, df: np.ndarray | None) -> np.ndarray:
    """Return quantiles, (P, 1, 1|S, 1), of t with `df` (1|S,), or of the normal for None."""
    from scipy.special import ndtri, stdtrit

    if df is None:
        return ndtri(p)[:, None, None, None]
    distinct, inverse = np.unique(df, return_inverse=True)
    table = np.where(p[:, None] == 0.5, 0.0, stdtrit(distinct, p[:, None]))
    return (table if len(distinct) == 1 else table[:, inverse])[:, None, :, None]


@dataclass(frozen=True)
class Student(Distribution):
    """loc + scale t, where t has `df` degrees of freedom, or is normal if that is None."""

    loc: np.ndarray  # (C, S, H)
    scale: np.ndarray  # broadcasts to loc; may be 0
    df: np.ndarray | None = None  # (1|S,)

    def mean(self) -> np.ndarray:
        return self.loc

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        return self.loc, self.scale**2

    def quantile(self, p: np.ndarray) -> np.ndarray:
        return self.loc + self.scale * standard_quantile(p, self.df)

    def cdf(self, x: np.ndarray, strict: bool = False) -> np.ndarray:
        from scipy.special import ndtr, stdtr

        gap = x - self.loc
        with np.errstate(divide="ignore", invalid="ignore"):
            z = gap / self.scale
        # A point mass sits at its location only up to rounding.
        at_mass = (self.scale == 0) & (np.abs(gap) <= 1e-12 * np.abs(self.loc))
        z = np.where(at_mass, -np.inf if strict else np.inf, z)
        return ndtr(z) if self.df is None else stdtr(self.df[:, None], z)
