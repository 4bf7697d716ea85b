"""All that a fit of the automatic model keeps, and its coefficients in the response's units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.estimators.auto.history import History
from tslm.estimators.auto.prediction import Predictor
from tslm.estimators.auto.priors import Prior
from tslm.estimators.auto.regression import Regression
from tslm.estimators.auto.scales import POWERS, Units, from_scales
from tslm.estimators.auto.weighing import Weights, Window
from tslm.estimators.inputs import Sample


@dataclass(frozen=True)
class Structure:
    """Coefficients, weights, and the recent window that forecasts start from."""

    prior: Prior
    units: Units
    regression: Regression
    weights: Weights
    outliers: np.ndarray  # (S, q) steps, padded with NO_STEP
    window: Window
    origin: np.ndarray  # (S,): the step of the last value
    has_intercept: bool

    def history(self, sample: Sample) -> History:
        """Read a sample, without the outliers."""
        return History.of(sample, self.units).without(self.outliers)

    def predictor(self, first_step: np.ndarray, n_steps: int) -> Predictor:
        """Return what forecasts consecutive steps from `first_step` (1|S,)."""
        return Predictor(self.prior, self.window, self.weights, first_step - self.origin, n_steps)

    def with_intercept(self, values: np.ndarray, first: np.ndarray | float) -> np.ndarray:
        """Put a column before the predictors', (..., k), if the formula has an intercept."""
        column = np.broadcast_to(first, (*values.shape[:-1], 1))
        return np.concatenate([column, values], axis=-1) if self.has_intercept else values

    @property
    def usual_x(self) -> np.ndarray:
        """The predictors' averages over the window, (S, k)."""
        return self.window.average(self.window.x)

    @property
    def usual_effect(self) -> np.ndarray:
        """The effect of `usual_x` on each scale, (S, R, 1)."""
        return self.regression.coef @ self.usual_x[..., None]

    @property
    def gains(self) -> np.ndarray:
        """The change in y, (S, R), for a unit on each scale, on average over the window."""
        slopes = np.abs(self.window.u)[..., None] ** (1 - POWERS)
        return self.window.average(slopes) * self.units.unit

    def effects(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the average change in y for a unit of each predictor, and its standard error."""
        shares, regression = self.weights.scales * self.gains, self.regression
        sigma = (shares * regression.sigma).sum(axis=1, keepdims=True)
        errors = sigma * np.linalg.norm(regression.root, axis=2)
        return np.einsum("sr,srk->sk", shares, regression.coef), errors

    def level_and_slope(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the trend at the next step and its change into that step, each (S, 1)."""
        predictor = self.predictor(self.origin + 1, 1)
        z = predictor.moments()[0] - predictor.part("season") + self.usual_effect
        z = np.concatenate([z, z - predictor.part("slope")], axis=2)
        u = from_scales(np.arange(len(POWERS))[:, None], z)
        y = self.units.absolute(np.einsum("sr,srh->sh", self.weights.scales, u))
        return y[:, :1], y[:, :1] - y[:, 1:]

    def coef(self, level: np.ndarray) -> np.ndarray:
        """Return the coefficients of the line that gives `level` (S, 1) at the usual predictors."""
        effects = self.effects()[0]
        usual = (effects * self.usual_x).sum(axis=1, keepdims=True)
        return self.with_intercept(effects, level - usual)
