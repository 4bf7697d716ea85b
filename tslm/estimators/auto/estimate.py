"""The fitted automatic model, as the framework sees it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tslm.distributions import Distribution, Shocks
from tslm.estimators.auto.hindsight import Hindsight
from tslm.estimators.auto.history import floor_of
from tslm.estimators.auto.outlook import Outlook
from tslm.estimators.auto.scales import NAMES
from tslm.estimators.auto.structure import Structure
from tslm.estimators.auto.weighing import Window
from tslm.estimators.auto.wording import describe
from tslm.estimators.base import Coefficients, Estimate, Inference, Sampler, Summary
from tslm.estimators.common import (
    refuse_vcov,
    sigma_or_one,
)
from tslm.estimators.inference import wald_columns
from tslm.estimators.inputs import Future, Horizon, Sample

TREND, SEASON, OTHER = "trend()", "season()", ".other"


@dataclass(frozen=True)
class AutomaticFit(Estimate):
    """Coefficients and components are in the response's units, whichever scales are mixed."""

    structure: Structure

    @property
    def kept(self) -> np.ndarray:
        return self.structure.with_intercept(self.structure.regression.kept, True)

    def applied_to(self, sample: Sample) -> AutomaticFit:
        fit = replace(self.structure, units=replace(self.structure.units, floor=floor_of(sample)))
        history = fit.history(sample)
        window = Window.of(fit.prior, history, fit.regression)
        weights = fit.weights.restricted(history.is_positive)
        return AutomaticFit(replace(fit, weights=weights, window=window, origin=history.origin))

    def predict(self, future: Future) -> Distribution:
        return Outlook(self.structure, future.horizon).distribution(future)

    def sampler(self, horizon: Horizon, shocks: Shocks) -> Sampler:
        return Outlook(self.structure, horizon).sampler(shocks)

    def fitted(self, sample: Sample) -> np.ndarray:
        return Hindsight.of(self.structure, sample).fitted

    def innovations(self, sample: Sample) -> np.ndarray:
        return Hindsight.of(self.structure, sample).innovations

    def bootstrap_pool(self, sample: Sample) -> np.ndarray:
        past = Hindsight.of(self.structure, sample)
        past = replace(past, innovations=np.where(past.is_outlier, np.nan, past.innovations))
        return past.innovations / sigma_or_one(past.sigma2)[:, None]

    def linear_coef(self) -> np.ndarray:
        return self.structure.coef(self.structure.level_and_slope()[0])

    def other_components(self, sample: Sample, horizon: Horizon | None) -> dict[str, np.ndarray]:
        if horizon is not None:
            return {}
        past, coef = Hindsight.of(self.structure, sample), self.linear_coef()
        return self._parts(
            past.trend, past.with_season, past.fitted - sample.design.dot(coef), coef
        )

    def future_components(self, future: Future) -> dict[str, np.ndarray]:
        outlook, coef = Outlook(self.structure, future.horizon), self.linear_coef()
        trend, with_season = outlook.trend_and_season()
        beyond_terms = outlook.distribution(future).mean() - future.dot(coef)
        return self._parts(trend, with_season, beyond_terms, coef)

    def _parts(
        self, trend: np.ndarray, with_season: np.ndarray, beyond_terms: np.ndarray, coef: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Split what the terms leave into trend, season, and the terms' interplay with those."""
        fit = self.structure
        usual = (coef * fit.with_intercept(fit.usual_x, 1.0)).sum(axis=1, keepdims=True)
        parts = {TREND: trend - usual}
        if fit.prior.seasons:
            parts[SEASON] = with_season - trend
        if fit.regression.coef.size:
            parts[OTHER] = beyond_terms - (with_season - usual)
        return parts

    def coefficients(self, sample: Sample, inference: Inference) -> Coefficients:
        refuse_vcov(
            inference, "AutoTSLM", "whose standard errors already allow for autocorrelation"
        )
        fit, names = self.structure, sample.names
        level, slope = fit.level_and_slope()
        estimate = np.where(self.kept, fit.coef(level), np.nan)
        errors = np.where(self.kept, fit.with_intercept(fit.effects()[1], np.nan), np.nan)
        if TREND not in names:
            at = int(fit.has_intercept)
            names = (*names[:at], TREND, *names[at:])
            estimate, errors = np.insert(estimate, [at], slope, 1), np.insert(errors, at, np.nan, 1)
        df = fit.regression.df.clip(1)
        return Coefficients(names, wald_columns(estimate, errors, df, inference.conf_level))

    def summary(self, sample: Sample) -> Summary:
        past, y = Hindsight.of(self.structure, sample), np.where(sample.used, sample.y, np.nan)
        total = np.nansum((y - np.nanmean(y, axis=1, keepdims=True)) ** 2, axis=1)
        left = np.nansum((y - past.fitted) ** 2, axis=1)
        varies = np.nanmax(y, axis=1) > np.nanmin(y, axis=1)
        shares = self.structure.weights.scales.T
        return Summary(
            {
                "r_squared": 1 - left / np.where(varies, total, np.nan),
                "sigma2": past.sigma2,
                **{f"weight_{name}": share for name, share in zip(NAMES, shares, strict=True)},
                "n_outliers": past.is_outlier.sum(axis=1),
            }
        )

    def notes(self, sample: Sample) -> list[str]:
        return describe(self.structure, sample)
