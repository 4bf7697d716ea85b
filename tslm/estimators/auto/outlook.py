"""The automatic model's future: distributions, paths and components."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tslm.distributions import Shocks
from tslm.estimators.auto.cycles import cycle_values
from tslm.estimators.auto.mixture import Mixture, stretch
from tslm.estimators.auto.paths import correlated
from tslm.estimators.auto.prediction import Predictor
from tslm.estimators.auto.scales import LOG, from_scales
from tslm.estimators.auto.structure import Structure
from tslm.estimators.base import Sampler
from tslm.estimators.inputs import Future, Horizon

# The most spread on the log scale, over the standard deviation of the recent logs.
_WIDEST_LOG = 1.5


@dataclass(frozen=True)
class Outlook:
    """A fit facing a horizon."""

    fit: Structure
    horizon: Horizon

    @property
    def _predictor(self) -> Predictor:
        return self.fit.predictor(self.horizon.steps[:, 0], self.horizon.steps.shape[1])

    @cached_property
    def _cycles(self) -> np.ndarray:
        fit, steps = self.fit, self.horizon.steps
        steps = np.broadcast_to(steps, (len(fit.origin), steps.shape[1]))
        return cycle_values(fit.prior, self.horizon.calendar, steps, fit.regression.wave_coef)

    @cached_property
    def _state(self) -> tuple[np.ndarray, np.ndarray]:
        """The location and spread, each (S, R, H), of all but the predictors' part."""
        prior, window, spent = self.fit.prior, self.fit.window, self.fit.regression.spent
        mean, variance = self._predictor.moments()
        # Few errors, or errors that coefficients were fitted to, understate the spread.
        spare = (1 - spent.sum(axis=1)).clip(0.05)
        count = (window.count(prior.variance_memory) * spare).clip(1)
        width = np.exp(0.8 / count + 1 / count**2) * np.sqrt((1 + spent[:, 1]) / spare)
        # One value says nothing of the spread; only `refit` can lead to that.
        width = np.where(window.observed[:, 1:].any(axis=1), width * prior.width, np.nan)
        spread = np.sqrt(variance) * width[:, None, None]
        # A short series leaves the spread of its log in such doubt that the mean would explode.
        logs = np.ma.log(np.ma.array(window.u, mask=~window.observed))
        widest = np.maximum(_WIDEST_LOG * logs.std(axis=1).filled(0.0), 1.0)
        spread[:, LOG] = np.minimum(spread[:, LOG], widest[:, None])
        return mean + self._cycles, spread

    def _mixture(self, loc: np.ndarray, spread: np.ndarray) -> Mixture:
        """Mix arrays (C, S, R, H)."""
        loc, spread = (np.moveaxis(values, 2, 0) for values in np.broadcast_arrays(loc, spread))
        return Mixture(self.fit.weights.scales.T[:, None, :, None], loc, spread, self.fit.units)

    def distribution(self, future: Future) -> Mixture:
        """Return the forecast of each step, which includes the coefficients' uncertainty."""
        (loc, spread), regression = self._state, self.fit.regression
        x = future.x[..., int(self.fit.has_intercept) :]
        if not x.shape[-1]:
            return self._mixture(loc[None], spread)
        loading = (x - self._predictor.echo()) @ regression.root
        doubt = regression.sigma[..., None] * np.linalg.norm(loading, axis=-1)[:, :, None]
        return self._mixture(loc + regression.coef @ x.swapaxes(2, 3), np.hypot(spread, doubt))

    def trend_and_season(self) -> np.ndarray:
        """Return the mean at the usual predictors, without and with the season; (2, S, H)."""
        loc, spread = self._state
        loc, season = loc + self.fit.usual_effect, self._predictor.part("season") + self._cycles
        return self._mixture(np.stack([loc - season, loc]), spread).mean()

    def sampler(self, shocks: Shocks) -> Sampler:
        """Draw each path's scale, errors and coefficients."""
        fit, regression = self.fit, self.fit.regression
        series, ends = np.arange(len(fit.origin)), fit.weights.scales.cumsum(axis=1)
        uniform = shocks.uniform("scales", 1, mirrored=False)[:, 0]
        scale = (uniform * ends[:, -1:] > ends[:, :-1]).sum(axis=2)  # (D, S)
        loc, spread = (values[series, scale] for values in self._state)
        errors = correlated(self._predictor, shocks.innovations(loc.shape[2])[:, 0])
        # Resampled residuals bring their own tails.
        errors = stretch(errors) if shocks.pool is None else errors / fit.prior.width
        state, coef = loc + spread * errors, regression.coef[series, scale]
        if coef.size:
            scores = stretch(shocks.normal("coefficients", coef.shape[2])[:, 0, ..., None])
            slips = regression.sigma[series, scale, None] * (regression.root @ scores)[..., 0]
            state -= np.einsum("shk,dsk->dsh", self._predictor.echo(), slips, optimize=True)
            coef = coef + slips
        coef = fit.with_intercept(coef, 0.0)[:, None]

        def sample_paths(future: Future) -> np.ndarray:
            z = state[:, None, :, future.slots] + future.dot(coef)
            return fit.units.absolute(from_scales(scale[:, None, :, None], z))

        return sample_paths
