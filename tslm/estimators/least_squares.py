"""Ordinary and weighted least squares: the textbook model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm.distributions import Linear, Shocks
from tslm.estimators.base import (
    Coefficients,
    Estimate,
    Estimator,
    Fitted,
    Inference,
    Sampler,
    Summary,
)
from tslm.estimators.common import correlate, no_spare_rows, noise_scale, sigma_or_one
from tslm.estimators.inference import normal_log_lik, wald_columns
from tslm.estimators.inputs import Future, Horizon, Sample
from tslm.linalg import Solution, solve

# A row with leverage this near to 1 fits itself, and says nothing about the error.
FULL_LEVERAGE = 1 - 1e-9


@dataclass(frozen=True)
class LeastSquares(Estimator):
    """Least squares with independent errors."""

    def fit(self, sample: Sample) -> Fitted:
        return LeastSquaresFit.of(solve(sample.design, sample.y, sample.precision), sample.n)


@dataclass(frozen=True)
class LeastSquaresFit(Estimate):
    """Coefficients and residual variance of each series."""

    solution: Solution
    n: np.ndarray  # (S,)
    # The original sigma2 and df, once the coefficients are applied to other data. They still
    # serve a series that has too few new rows to estimate a variance from.
    original: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def of(cls, solution: Solution, n: np.ndarray) -> Fitted:
        """Wrap a solution, failing the series that leave nothing to estimate the error from."""
        return Fitted(cls(solution, np.array(n)), no_spare_rows(n, solution.kept))

    @property
    def kept(self) -> np.ndarray:
        return self.solution.kept

    @property
    def is_own_data(self) -> bool:
        """Whether the coefficients came from the rows that they now describe."""
        return self.original is None

    @property
    def df(self) -> np.ndarray:
        """Residual degrees of freedom, (S,)."""
        spare = self.n - self.solution.rank
        return np.where(spare > 0, spare, np.nan if self.original is None else self.original[1])

    @property
    def sigma2(self) -> np.ndarray:
        """Residual variance, (S,)."""
        own = self.solution.rss / self.df
        is_known = self.n > self.solution.rank
        return own if self.original is None else np.where(is_known, own, self.original[0])

    def linear_coef(self) -> np.ndarray:
        return self.solution.coef

    def fitted(self, sample: Sample) -> np.ndarray:
        return sample.design.dot(self.solution.coef)

    def innovations(self, sample: Sample) -> np.ndarray:
        residuals = super().innovations(sample)
        residuals[self.solution.rss == 0] *= 0.0
        return residuals

    def leverage(self, sample: Sample) -> np.ndarray:
        """Return each row's leverage, (1|S, T); NaN for a row that fits itself."""
        if not self.is_own_data:
            return np.zeros(sample.used.shape)
        leverage = self.solution.leverage(sample.design, sample.precision)
        return np.where(leverage < FULL_LEVERAGE, leverage, np.nan)

    def leave_one_out(self, sample: Sample) -> np.ndarray:
        return sample.y - self.innovations(sample) / (1 - self.leverage(sample))

    def bootstrap_pool(self, sample: Sample) -> np.ndarray:
        scaled = self.innovations(sample) * np.sqrt(sample.precision / (1 - self.leverage(sample)))
        return scaled / sigma_or_one(self.sigma2)[:, None]

    def covariance(self, sample: Sample, inference: Inference) -> np.ndarray:
        root = self.solution.covariance_root()
        if inference.vcov is None:
            return self.sigma2[:, None, None] * (root @ root.swapaxes(1, 2))
        from tslm.estimators.robust import robust_meat

        return root @ robust_meat(self, sample, inference) @ root.swapaxes(1, 2)

    def coefficients(self, sample: Sample, inference: Inference) -> Coefficients:
        if inference.vcov is None:
            root = self.solution.covariance_root()
            variance = self.sigma2[:, None] * np.einsum("sjk,sjk->sj", root, root)
        else:
            variance = np.einsum("sjj->sj", self.covariance(sample, inference))
        estimate = np.where(self.kept, self.solution.coef, np.nan)
        std_error = np.sqrt(np.where(self.kept, variance, np.nan))
        return Coefficients(
            sample.names, wald_columns(estimate, std_error, self.df, inference.conf_level)
        )

    def summary(self, sample: Sample) -> Summary:
        solution = self.solution
        log_lik = normal_log_lik(solution.rss, self.n)
        if sample.weights is not None:
            log_lik = log_lik + np.log(np.where(sample.used, sample.weights, 1.0)).sum(axis=1) / 2
        columns = fit_statistics(
            solution.rss, solution.tss, self.n, solution.rank, sample.design.intercept
        )
        if self.original is not None:
            is_short = self.n <= solution.rank
            for name in ("adj_r_squared", "statistic", "p_value"):
                columns[name] = np.where(is_short, np.nan, columns[name])
            columns |= {"sigma2": self.sigma2, "df_residual": self.df.astype(np.int64)}
        return Summary(columns, log_lik, solution.rank + 1)

    def predict_line(self, future: Future) -> Linear:
        loc, loading = future.dot(self.solution.coef), self.solution.whiten(future.x)
        return Linear(loc, np.sqrt(self.sigma2), loading, np.zeros((1, 1, 1)), df=self.df)

    def predict(self, future: Future) -> Linear:
        return replace(self.predict_line(future), spread=noise_scale(future))

    def sampler(self, horizon: Horizon, shocks: Shocks) -> Sampler:
        sigma = np.sqrt(self.sigma2)[:, None] * shocks.scale(self.df)
        errors = shocks.normal("coefficients", self.solution.coef.shape[1])
        coef = self.solution.coef + sigma * correlate(self.solution.covariance_root(), errors)
        noise = sigma * shocks.innovations(horizon.steps.shape[1])

        def sample_paths(future: Future) -> np.ndarray:
            return future.dot(coef) + noise_scale(future) * noise[..., future.slots]

        return sample_paths

    def applied_to(self, sample: Sample) -> LeastSquaresFit:
        y, weights = np.where(sample.used, sample.y, 0.0), sample.precision
        rss = (weights * (y - self.fitted(sample)) ** 2).sum(axis=1)
        if sample.design.intercept:
            y = y - ((weights * y).sum(axis=1) / weights.sum(axis=1).clip(1e-300))[:, None]
        tss = (weights * y**2).sum(axis=1)
        solution = replace(self.solution, rss=np.where(rss > 1e-20 * tss, rss, 0.0), tss=tss)
        return LeastSquaresFit(solution, np.array(sample.n), (self.sigma2, self.df))

    def in_statsmodels(self, y: Any, x: Any, sample: Sample) -> Any:
        from statsmodels.regression.linear_model import OLS, WLS

        if sample.weights is None:
            return OLS(y, x).fit()
        return WLS(y, x, weights=sample.weights[sample.used]).fit()

    def unpredictable(self, future: Future) -> np.ndarray | None:
        return self.solution.unpredictable(future.x)


def fit_statistics(
    rss: np.ndarray, tss: np.ndarray, n: np.ndarray, rank: np.ndarray, intercept: bool
) -> dict[str, np.ndarray]:
    """Return the columns of `glance()` that follow from the sums of squares."""
    from scipy.special import fdtrc

    spare, slopes = n - rank, rank - intercept
    with np.errstate(divide="ignore", invalid="ignore"):
        r_squared = np.where(slopes > 0, 1 - rss / tss, 0.0)
        sigma2 = rss / spare
        statistic = np.where((slopes > 0) & (rss > 0), (tss - rss) / slopes / sigma2, np.nan)
        adjusted = 1 - (1 - r_squared) * (n - intercept) / spare
    return {
        "r_squared": r_squared,
        "adj_r_squared": adjusted,
        "sigma2": sigma2,
        "statistic": statistic,
        "p_value": fdtrc(slopes, spare, np.maximum(statistic, 0.0)),
        "df": rank,
        "deviance": rss,
        "df_residual": spare,
        "rank": rank,
    }
