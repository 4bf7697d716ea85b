"""A fitted regression with autoregressive errors: its tables, residuals and forecasts."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tslm.distributions import Linear, Shocks, recurse
from tslm.estimators.autoregressive.prediction import one_step
from tslm.estimators.autoregressive.process import Grid, Whitener, coefficients, filters
from tslm.estimators.base import Coefficients, Estimate, Inference, Sampler, Summary
from tslm.estimators.common import (
    correlate,
    noise_scale,
    refuse_vcov,
    sigma_or_one,
)
from tslm.estimators.inference import normal_log_lik, wald_columns
from tslm.estimators.inputs import Future, Horizon, Sample
from tslm.linalg import Solution


def on_grid(
    sample: Sample, grid: Grid, places: np.ndarray, plain: Solution, coef: np.ndarray
) -> np.ndarray:
    """Return the orthonormal columns and the errors of `coef`, weighted, (S, G, k + 1)."""
    used = np.broadcast_to(sample.used, places.shape)
    columns = np.broadcast_to(plain.whiten(sample.design.dense()), sample.design.shape)
    rows = np.column_stack([columns[used], sample.y[used] - sample.design.dot(coef)[used]])
    values = np.zeros((*grid.seen.shape, rows.shape[1]))
    values[grid.seen] = rows if sample.weights is None else rows * sample.weights[used, None] ** 0.5
    return values


@dataclass(frozen=True)
class State:
    """What the history leaves to the forecast and to the likelihood."""

    recent: np.ndarray  # (S, p, k + 1): the last p rows of `on_grid`, latest first, holes filled
    recent_root: np.ndarray  # (S, p, p): the uncertainty of those holes, over sigma
    rss: np.ndarray  # (S,), of the innovations
    log_determinant: np.ndarray  # (S,)
    n: np.ndarray  # (S,)

    @classmethod
    def of(cls, sample: Sample, plain: Solution, coef: np.ndarray, angles: np.ndarray) -> State:
        """Run a fitted model over a sample."""
        grid, places = Grid.of(sample, angles.shape[1])
        whitener = Whitener(grid, filters(angles))
        filled = whitener.complete(on_grid(sample, grid, places, plain, coef))
        rss = (whitener.filter(filled[:, :, -1:]) ** 2).sum(axis=(1, 2))
        size = (sample.precision * np.where(sample.used, sample.y, 0.0) ** 2).sum(axis=1)
        rss[(plain.rss == 0) & (rss <= 1e-20 * size)] = 0.0
        # Places before a short series' start wrap round to the grid's empty end.
        latest = grid.length[:, None] - 1 - np.arange(angles.shape[1])
        recent = filled[np.arange(len(filled))[:, None], latest]
        log_determinant = whitener.log_determinant()
        if sample.weights is not None:
            log_determinant -= np.log(np.where(sample.used, sample.weights, 1.0)).sum(axis=1)
        return cls(recent, whitener.final_root(), rss, log_determinant, np.array(sample.n))


@dataclass(frozen=True)
class AutoregressiveFit(Estimate):
    """Tables hold the maximum-likelihood results. Forecasts correct for degrees of freedom."""

    plain: Solution  # least squares, whose orthonormal columns the roots refer to
    coef: np.ndarray  # (S, k)
    angles: np.ndarray  # (S, p), 0 past a series' order
    order: np.ndarray  # (S,)
    is_searched: bool
    line_root: np.ndarray  # (S, k, k), over sigma, for a known process
    process_root: np.ndarray  # (S, k + p, p)
    state: State
    # The rss and n at estimation, once the coefficients are applied to other data. They still
    # serve a series that has too few new rows to estimate a variance from.
    original: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def kept(self) -> np.ndarray:
        return self.plain.kept

    @property
    def _scatter(self) -> tuple[np.ndarray, np.ndarray]:
        """The sum of squares and the count of rows that the variance comes from, each (S,)."""
        rss, n = self.state.rss, self.state.n
        if self.original is None:
            return rss, n
        is_known = n > self.plain.rank + self.order
        return np.where(is_known, rss, self.original[0]), np.where(is_known, n, self.original[1])

    @property
    def df(self) -> np.ndarray:
        """Residual degrees of freedom, (S,)."""
        spare = self._scatter[1] - self.plain.rank - self.order
        return np.where(spare > 0, spare, np.nan)

    @property
    def sigma2(self) -> np.ndarray:
        """The innovations' variance by maximum likelihood, (S,)."""
        rss, n = self._scatter
        return rss / n.clip(1)

    @property
    def _future_sigma(self) -> np.ndarray:
        """The innovations' standard deviation, (S,), corrected for degrees of freedom."""
        return np.sqrt(self._scatter[0] / self.df)

    def linear_coef(self) -> np.ndarray:
        return self.coef

    def n_autoregressive(self) -> np.ndarray:
        return self.order

    def applied_to(self, sample: Sample) -> AutoregressiveFit:
        state = State.of(sample, self.plain, self.coef, self.angles)
        return replace(self, state=state, original=self.original or (self.state.rss, self.state.n))

    def unpredictable(self, future: Future) -> np.ndarray | None:
        return self.plain.unpredictable(future.x)

    def notes(self, sample: Sample) -> list[str]:
        if not self.is_searched:
            return []
        if not self.order[0]:
            return ["By AICc, independent errors fit best."]
        return [f"By AICc, the errors are autoregressive of order {self.order[0]}."]

    def _root(self) -> np.ndarray:
        """A root of the covariance of all k + p coefficients over sigma squared."""
        (n_series, k), width = self.coef.shape, self.angles.shape[1]
        root = np.zeros((n_series, k + width, k + width))
        root[:, :k, :k] = self.line_root
        root[:, :, k:] = self.process_root / sigma_or_one(self.sigma2)[:, None, None]
        return root

    def _coef_root(self) -> np.ndarray:
        """A root, (S, k, k + p), of the covariance of `coef` over sigma squared."""
        return self.plain.covariance_root() @ self._root()[:, : self.coef.shape[1]]

    def covariance(self, sample: Sample, inference: Inference) -> np.ndarray:
        reason = "whose standard errors already allow for them"
        refuse_vcov(
            inference, "a model with autoregressive errors", reason, "Leave out vcov= or errors=."
        )
        root = self._coef_root()
        return self.sigma2[:, None, None] * (root @ root.swapaxes(1, 2))

    def coefficients(self, sample: Sample, inference: Inference) -> Coefficients:
        k, lags = self.coef.shape[1], np.arange(1, self.angles.shape[1] + 1)
        variance = np.einsum("sjj->sj", self.covariance(sample, inference))
        variance = np.hstack([variance, (self.process_root[:, k:] ** 2).sum(axis=2)])
        estimate = np.hstack([np.where(self.kept, self.coef, np.nan), coefficients(self.angles)])
        std_error = np.where(np.isnan(estimate), np.nan, np.sqrt(variance))
        return Coefficients(
            (*sample.names, *(f"ar{lag}" for lag in lags)),
            wald_columns(estimate, std_error, self.df, inference.conf_level),
            shown=np.arange(k + len(lags)) < k + self.order[:, None],
        )

    def summary(self, sample: Sample) -> Summary:
        state, rank = self.state, self.plain.rank
        columns = {
            "sigma2": self.sigma2,
            "df": rank + self.order,
            "deviance": state.rss,
            "df_residual": state.n - rank - self.order,
            "rank": rank,
            "ar_order": self.order,
        }
        log_lik = normal_log_lik(state.rss, state.n) - state.log_determinant / 2
        return Summary(columns, log_lik, rank + self.order + 1)

    def _one_step(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Return each slot's expected error, given earlier ones, and the innovations."""
        grid, places = Grid.of(sample, self.angles.shape[1])
        used = np.broadcast_to(sample.used, places.shape)
        gain = 1.0 if sample.weights is None else np.where(used, sample.weights, 1.0) ** 0.5
        errors = np.where(used, sample.y, np.nan) - sample.design.dot(self.coef)
        errors[self.state.rss == 0] *= 0.0
        laid_out = np.zeros(grid.seen.shape)
        laid_out[grid.seen] = (errors * gain)[used]
        expected, variance = (
            np.take_along_axis(values, places, 1)
            for values in one_step(Whitener(grid, filters(self.angles)), laid_out)
        )
        expected = np.where(places < 0, 0.0, expected) / gain
        return expected, (errors - expected) / np.sqrt(variance)

    def fitted(self, sample: Sample) -> np.ndarray:
        return sample.design.dot(self.coef) + self._one_step(sample)[0]

    def innovations(self, sample: Sample) -> np.ndarray:
        return self._one_step(sample)[1]

    def bootstrap_pool(self, sample: Sample) -> np.ndarray:
        scaled = self.innovations(sample) * np.sqrt(sample.precision)
        scaled -= (np.nansum(scaled, axis=1) / sample.n.clip(1))[:, None]
        return scaled / sigma_or_one(self.sigma2)[:, None]

    def other_components(self, sample: Sample, horizon: Horizon | None) -> dict[str, np.ndarray]:
        if horizon is None:
            return {"ar_errors": self._one_step(sample)[0]}
        return {"ar_errors": self._errors_ahead(horizon.steps.shape[1]).loc[0]}

    def _feedback(self) -> dict[int, np.ndarray]:
        phi = coefficients(self.angles)
        return {lag: phi[:, lag - 1 : lag] for lag in range(1, int(self.order.max()) + 1)}

    def _errors_ahead(self, n_slots: int) -> Linear:
        """Forecast the errors, to first order in the coefficients.

        The sources of error are the k + p coefficients, then the holes among the last p rows.
        """
        phi, feedback, state = coefficients(self.angles), self._feedback(), self.state
        (n_series, width), k = phi.shape, self.coef.shape[1]
        direct = np.zeros((width, n_series, n_slots))
        for back in range(width):
            direct[back, :, : width - back] = phi[:, back : back + n_slots]
        carried = recurse(direct, feedback).transpose(1, 2, 0)
        moved = carried @ state.recent
        path = np.hstack([state.recent[:, ::-1, k], moved[:, :, k]])
        for lag in range(1, width + 1):
            direct[lag - 1] = path[:, width - lag : width - lag + n_slots]
        slopes = np.concatenate([-moved[:, :, :k], recurse(direct, feedback).transpose(1, 2, 0)], 2)
        loading = np.concatenate([slopes @ self._root(), carried @ state.recent_root], axis=2)
        sigma, impulse = self._future_sigma, recurse(np.eye(1, n_slots), feedback)
        return Linear(
            moved[None, :, :, k], sigma, loading[None], np.ones((1, 1, 1)), impulse, self.df
        )

    def predict_line(self, future: Future) -> Linear:
        loading = self.plain.whiten(future.x) @ self._root()[:, : self.coef.shape[1]]
        sigma = self._future_sigma
        return Linear(future.dot(self.coef), sigma, loading, np.zeros((1, 1, 1)), df=self.df)

    def predict(self, future: Future) -> Linear | None:
        spread = noise_scale(future)
        if (spread != spread[..., :1]).any():
            return None
        line, spread = self.predict_line(future), spread[..., :1]
        errors = self._errors_ahead(future.horizon.steps.shape[1])
        padding = ((0, 0), (0, 0), (0, 0), (0, self.angles.shape[1]))
        loading = np.pad(line.loading, padding) + spread[..., None] * errors.loading
        return replace(errors, loc=line.loc + spread * errors.loc, loading=loading, spread=spread)

    def sampler(self, horizon: Horizon, shocks: Shocks) -> Sampler:
        n_slots = horizon.steps.shape[1]
        ahead = self._errors_ahead(n_slots)
        sigma = ahead.sigma[:, None] * shocks.scale(self.df)
        common = shocks.normal("coefficients", ahead.loading.shape[-1])
        root = self._coef_root()
        coef = self.coef + sigma * correlate(root, common[..., : root.shape[-1]])
        noise = recurse(shocks.innovations(n_slots), self._feedback())
        errors = ahead.loc + sigma * (correlate(ahead.loading[0], common) + noise)

        def sample_paths(future: Future) -> np.ndarray:
            return future.dot(coef) + noise_scale(future) * errors[..., future.slots]

        return sample_paths
