"""Resize a forecast by what its model's errors from past origins were like."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.distributions import Distribution, Linear
from tslm.distributions.resized import Resized, knot_scores
from tslm.forecasting.settings import Situation


@dataclass(frozen=True)
class PastErrors:
    """What a model's errors from past origins say, for every series and R steps ahead."""

    stretch: np.ndarray  # (all series, R); NaN for a series with too few errors
    shape: np.ndarray  # (all series, R, R): a root of the errors' correlation
    df: np.ndarray  # (all series,)
    bounds: np.ndarray  # (all series, 2): what an outcome cannot pass, on the model's scale
    is_whole: bool

    def apply(self, inner: Distribution, situation: Situation) -> Distribution:
        """Resize a forecast of consecutive steps."""
        series = situation.series
        ahead = np.minimum(np.arange(situation.steps.shape[1]), self.stretch.shape[1] - 1)
        stretch = self.stretch[series[:, None], ahead, None]
        shape, df, no_spread = (
            self.shape[series[:, None], ahead],
            self.df[series],
            np.zeros((1, 1, 1)),
        )
        if isinstance(inner, Linear):
            # The coefficients' part stays apart from the noise, as scenarios differ only in it.
            bare = Linear(
                inner.loc, np.ones(1), inner.loading[..., :0], inner.spread, inner.impulse
            )
            parts = inner.loading * stretch, bare.marginal.scale[..., None] * (stretch * shape)
            leading = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
            loading = np.concatenate(
                [np.broadcast_to(p, (*leading, p.shape[-1])) for p in parts], -1
            )
            return Linear(inner.loc, inner.sigma, loading, no_spread, df=df)
        zeros = np.zeros((1, *stretch.shape[:2]))
        error = Linear(zeros, np.ones(1), (stretch * shape)[None], no_spread, df=df)
        bounds = self.bounds[series, :1], self.bounds[series, 1:]
        from scipy.special import ndtr

        curve = inner.quantile(ndtr(knot_scores(self.is_whole)))
        return Resized(error, curve, inner.mean(), bounds, self.is_whole)
