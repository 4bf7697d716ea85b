"""The fitted automatic model, as the framework sees it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tslm.distributions import Shocks
from tslm.estimators.auto import wording
from tslm.estimators.auto.cycles import cycle_values
from tslm.estimators.auto.history import History, floor_of
from tslm.estimators.auto.mixture import Mixture, stretch
from tslm.estimators.auto.one_step import one_step
from tslm.estimators.auto.paths import correlated
from tslm.estimators.auto.prediction import Predictor
from tslm.estimators.auto.priors import Prior
from tslm.estimators.auto.regression import Regression
from tslm.estimators.auto.scales import NAMES, POWERS, Units, from_scales, inverse
from tslm.estimators.auto.weighing import Weights, Window
from tslm.estimators.base import Coefficients, Estimate, Inference, NotApplicable, Sampler, Summary
from tslm.estimators.inference import wald_columns
from tslm.estimators.inputs import Future, Horizon, Sample

TREND, SEASON, OTHER = "trend()", "season()", ".other"
# Heavy tails widen a bell of unit spread; this gives part of that back.
_WIDTH = 0.9


@dataclass(frozen=True)
class AutomaticFit(Estimate):
    """Coefficients, weights, and the recent window that forecasts start from."""

    prior: Prior
    units: Units
    regression: Regression
    weights: Weights
    outliers: np.ndarray  # (S, q) steps, padded with NO_STEP
    window: Window
    origin: np.ndarray  # (S,): the step of the last value
    has_intercept: bool

    @property
    def kept(self) -> np.ndarray:
        return self._with_intercept(self.regression.kept, True)

    def applied_to(self, sample: Sample) -> AutomaticFit:
        units = replace(self.units, floor=floor_of(sample))
        history = History.of(sample, units).without(self.outliers)
        window = Window.of(self.prior, history, self.regression)
        weights = self.weights.restricted(history.is_positive)
        return replace(self, units=units, weights=weights, window=window, origin=history.origin)

    # Forecasts

    def _predictor(self, horizon: Horizon) -> Predictor:
        first = horizon.steps[:, 0] - self.origin
        return Predictor(self.prior, self.window, self.weights, first, horizon.steps.shape[1])

    def _cycles(self, horizon: Horizon) -> np.ndarray:
        steps = np.broadcast_to(horizon.steps, (len(self.origin), horizon.steps.shape[1]))
        return cycle_values(self.prior, horizon.calendar, steps, self.regression.wave_coef)

    def _state(self, horizon: Horizon) -> tuple[np.ndarray, np.ndarray]:
        """Return the location and spread, each (S, R, H), of all but the predictors' part."""
        mean, variance = self._predictor(horizon).moments()
        spare = (1 - self.regression.spent.sum(axis=1)).clip(0.05)
        count = (self.window.count(self.prior.variance_memory) * spare).clip(1)
        # Few errors, or errors that coefficients were fitted to, understate the spread.
        widening = np.exp(0.8 / count + 1 / count**2) * np.sqrt(
            (1 + self.regression.spent[:, 1]) / spare
        )
        # One value says nothing of the spread; only `refit` can lead to that.
        widening = np.where(self.window.observed[:, 1:].any(axis=1), widening, np.nan)
        return mean + self._cycles(horizon), _WIDTH * np.sqrt(variance) * widening[:, None, None]

    def _mixture(self, loc: np.ndarray, spread: np.ndarray) -> Mixture:
        """Mix arrays (C, S, R, H)."""
        loc, spread = (np.moveaxis(values, 2, 0) for values in np.broadcast_arrays(loc, spread))
        return Mixture(self.weights.scales.T[:, None, :, None], loc, spread, self.units)

    def predict(self, future: Future) -> Mixture:
        loc, spread = self._state(future.horizon)
        x = future.x[..., int(self.has_intercept) :]
        if not x.shape[-1]:
            return self._mixture(loc[None], spread)
        loading = (x - self._predictor(future.horizon).echo()) @ self.regression.root
        doubt = self.regression.sigma[..., None] * np.linalg.norm(loading, axis=-1)[:, :, None]
        return self._mixture(loc + self.regression.coef @ x.swapaxes(2, 3), np.hypot(spread, doubt))

    def sampler(self, horizon: Horizon, shocks: Shocks) -> Sampler:
        predictor, regression = self._predictor(horizon), self.regression
        series, ends = np.arange(len(self.origin)), self.weights.scales.cumsum(axis=1)
        uniform = shocks.uniform("scales", 1, mirrored=False)[:, 0]
        scale = (uniform * ends[:, -1:] > ends[:, :-1]).sum(axis=2)  # (D, S)
        loc, spread = (values[series, scale] for values in self._state(horizon))
        errors = correlated(predictor, shocks.innovations(predictor.n_steps)[:, 0])
        # Resampled residuals bring their own tails.
        state = loc + spread * (stretch(errors) if shocks.pool is None else errors / _WIDTH)
        coef = regression.coef[series, scale]
        if coef.size:
            scores = stretch(shocks.normal("coefficients", coef.shape[2])[:, 0, ..., None])
            slips = regression.sigma[series, scale, None] * (regression.root @ scores)[..., 0]
            state -= np.einsum("shk,dsk->dsh", predictor.echo(), slips)
            coef = coef + slips

        def sample_paths(future: Future) -> np.ndarray:
            effects = future.dot(self._with_intercept(coef, 0.0)[:, None])
            z = state[:, None, :, future.slots] + effects
            return self.units.absolute(from_scales(scale[:, None, :, None], z))

        return sample_paths

    def future_components(self, future: Future) -> dict[str, np.ndarray]:
        horizon = future.horizon
        loc, spread = self._state(horizon)
        loc = loc + self._usual_effect()[..., None]
        season = self._predictor(horizon).part("season") + self._cycles(horizon)
        trend, both = self._mixture(np.stack([loc - season, loc]), spread).mean()
        return self._named(trend, both)

    # Fitted values

    def _one_step(self, sample: Sample) -> np.ndarray:
        """Return predictions on the best scale: trend, with season, with predictors; (3, S, T)."""
        history = History.of(sample, self.units).without(self.outliers)
        slots = np.broadcast_to(np.arange(history.u.shape[1]), history.u.shape)
        best = np.arange(len(slots)), self.weights.best_scale
        effects, cycles = (
            part[best] for part in self.regression.explained(self.prior, history, slots)
        )
        rest = history.z[best] - effects - cycles
        whole, season = one_step(
            self.prior, self.weights.best_member, rest, history.used, history.steps
        )
        usual = self._usual_effect()[best][:, None]
        return np.stack([whole - season + usual, whole + cycles + usual, whole + cycles + effects])

    def _to_model(self, z: np.ndarray) -> np.ndarray:
        return self.units.absolute(from_scales(self.weights.best_scale[:, None], z))

    def fitted(self, sample: Sample) -> np.ndarray:
        return self._to_model(self._one_step(sample)[2])

    def innovations(self, sample: Sample) -> np.ndarray:
        """Return errors on the best scale, in the response's units at its recent level."""
        best = np.arange(len(self.origin)), self.weights.best_scale
        errors = History.of(sample, self.units).z[best] - self._one_step(sample)[2]
        errors = np.where(np.abs(errors) > 1e-12, errors, 0.0) * self._gains()[best][:, None]
        return np.where(sample.used, errors, np.nan)

    def bootstrap_pool(self, sample: Sample) -> np.ndarray:
        errors = self.innovations(sample)
        size = np.sqrt(np.nansum(errors**2, axis=1) / sample.n)
        return errors / np.where(size > 0, size, 1.0)[:, None]

    def other_components(self, sample: Sample, horizon: Horizon | None) -> dict[str, np.ndarray]:
        if horizon is not None:
            return {}
        trend, both, fitted = self._to_model(self._one_step(sample))
        parts = self._named(trend, both)
        if self.regression.coef.size:
            parts[OTHER] = fitted - sum(parts.values()) - sample.design.dot(self.linear_coef())
        return parts

    def _named(self, trend: np.ndarray, both: np.ndarray) -> dict[str, np.ndarray]:
        """Split values at the usual predictors into parts that add to the terms' own."""
        usual = self._with_intercept(self.window.average(self.window.x), 1.0)
        parts = {TREND: trend - (self.linear_coef() * usual).sum(axis=1, keepdims=True)}
        return parts | {SEASON: both - trend} if self.prior.seasons else parts

    # Coefficients, in the response's units

    def _with_intercept(self, values: np.ndarray, first: np.ndarray | float) -> np.ndarray:
        column = np.broadcast_to(first, (*values.shape[:-1], 1))
        return np.concatenate([column, values], axis=-1) if self.has_intercept else values

    def _usual_effect(self) -> np.ndarray:
        """Return the effect, (S, R), of the predictors at their recent averages."""
        return np.einsum("srk,sk->sr", self.regression.coef, self.window.average(self.window.x))

    def _gains(self) -> np.ndarray:
        """Return the change in y, (S, R), for a unit on each scale, on average over the window."""
        return (
            self.window.average(np.abs(self.window.u)[..., None] ** (1 - POWERS)) * self.units.unit
        )

    def _effects(self) -> np.ndarray:
        return np.einsum("sr,srk->sk", self.weights.scales * self._gains(), self.regression.coef)

    def level_and_slope(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the trend at the next step and its change into that step, each (S, 1)."""
        predictor = Predictor(self.prior, self.window, self.weights, np.ones_like(self.origin), 1)
        z = predictor.moments()[0] - predictor.part("season") + self._usual_effect()[..., None]
        z = np.concatenate([z, z - predictor.part("slope")], axis=2)
        u = sum(self.weights.scales[:, [r]] * inverse(r, z[:, r]) for r in range(len(NAMES)))
        y = self.units.absolute(np.asarray(u))
        return y[:, :1], y[:, :1] - y[:, 1:]

    def _coef(self, level: np.ndarray) -> np.ndarray:
        effects = self._effects()
        usual = (effects * self.window.average(self.window.x)).sum(axis=1, keepdims=True)
        return self._with_intercept(effects, level - usual)

    def linear_coef(self) -> np.ndarray:
        return self._coef(self.level_and_slope()[0])

    def coefficients(self, sample: Sample, inference: Inference) -> Coefficients:
        if inference.vcov is not None:
            raise NotApplicable
        level, slope = self.level_and_slope()
        sigma = (self.weights.scales * self._gains() * self.regression.sigma).sum(axis=1)
        errors = sigma[:, None] * np.linalg.norm(self.regression.root, axis=2)
        estimate = np.where(self.kept, self._coef(level), np.nan)
        errors = np.where(self.kept, self._with_intercept(errors, np.nan), np.nan)
        names = sample.names
        if TREND not in names:
            at = int(self.has_intercept)
            names = (*names[:at], TREND, *names[at:])
            estimate, errors = np.insert(estimate, [at], slope, 1), np.insert(errors, at, np.nan, 1)
        df = self.regression.df.clip(1)
        return Coefficients(names, wald_columns(estimate, errors, df, inference.conf_level))

    def summary(self, sample: Sample) -> Summary:
        y = np.where(sample.used, sample.y, np.nan)
        total = np.nansum((y - np.nanmean(y, axis=1, keepdims=True)) ** 2, axis=1)
        left = np.nansum((y - self.fitted(sample)) ** 2, axis=1)
        columns = {
            "r_squared": 1 - left / np.where(total > 0, total, np.nan),
            "sigma2": np.nanmean(self.innovations(sample) ** 2, axis=1),
            **{f"weight_{name}": self.weights.scales[:, r] for r, name in enumerate(NAMES)},
            "n_outliers": self._is_outlier(sample).sum(axis=1),
        }
        return Summary(columns)

    def _is_outlier(self, sample: Sample) -> np.ndarray:
        return sample.used & ~History.of(sample, self.units).without(self.outliers).used

    def notes(self, sample: Sample) -> list[str]:
        level, slope = (float(values[0, 0]) for values in self.level_and_slope())
        trend, both, _ = self._to_model(self._one_step(sample))[:, 0]
        steps, used = sample.steps[0], sample.used[0]
        return [
            *wording.on_scale(self.weights, self.units, sample.is_transformed),
            *wording.on_trend(self.prior, self.weights, level, slope),
            *wording.on_season(
                self.prior,
                self.weights,
                (both - trend)[used],
                steps[used],
                self._spread(sample),
                sample.calendar,
            ),
            *wording.on_predictors(self.weights, self.regression),
            *wording.on_history(
                self.prior, steps[used], steps[self._is_outlier(sample)[0]], sample.calendar
            ),
        ]

    def _spread(self, sample: Sample) -> float:
        return float(np.sqrt(np.nanmean(self.innovations(sample) ** 2)))
