"""The automatic model's past: fitted values, their parts and their errors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.estimators.auto.one_step import one_step
from tslm.estimators.auto.scales import from_scales
from tslm.estimators.auto.structure import Structure
from tslm.estimators.inputs import Sample


@dataclass(frozen=True)
class Hindsight:
    """One-step predictions on each series' best scale. Arrays are (S, T)."""

    trend: np.ndarray  # at the usual predictors
    with_season: np.ndarray
    fitted: np.ndarray
    # Errors on the best scale, in the response's units at its recent level; NaN where not used.
    innovations: np.ndarray
    is_outlier: np.ndarray

    @classmethod
    def of(cls, fit: Structure, sample: Sample) -> Hindsight:
        """Run a fit along a sample."""
        history, scale = fit.history(sample), fit.weights.best_scale
        slots = np.broadcast_to(np.arange(history.u.shape[1]), history.u.shape)
        best = np.arange(len(slots)), scale
        explained = fit.regression.explained(fit.prior, history, slots)
        z, effects, cycles = (part[best] for part in (history.z, *explained))
        weights, usual = fit.weights.members[best], fit.usual_effect[best]
        rest, season = one_step(
            fit.prior, weights, z - effects - cycles, history.used, history.steps
        )
        parts = np.stack([rest - season + usual, rest + cycles + usual, rest + cycles + effects])
        trend, with_season, fitted = fit.units.absolute(from_scales(scale[:, None], parts))
        errors = z - parts[2]
        errors = np.where(np.abs(errors) > 1e-12, errors, 0.0) * fit.gains[best][:, None]
        innovations = np.where(sample.used, errors, np.nan)
        return cls(trend, with_season, fitted, innovations, sample.used & ~history.used)

    @property
    def sigma2(self) -> np.ndarray:
        """The innovations' mean square, (S,)."""
        return np.nanmean(self.innovations**2, axis=1)
