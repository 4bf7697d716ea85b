"""A fitted quantile regression: its tables, and the distribution that its lines trace."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tslm.distributions import Linear, Shocks
from tslm.distributions.quantile_curve import QuantileCurve
from tslm.errors import listed
from tslm.estimators.base import (
    Coefficients,
    Estimate,
    Inference,
    Sampler,
    Summary,
)
from tslm.estimators.common import (
    correlate,
    refuse_vcov,
)
from tslm.estimators.inference import wald_columns
from tslm.estimators.inputs import Future, Horizon, Sample
from tslm.estimators.quantile.covariance import covariance_root
from tslm.estimators.quantile.solver import check_loss, masked_quantile
from tslm.linalg import Solution

# How much larger the variance of a fitted median is than that of a mean, for normal errors.
_MEDIAN_VARIANCE = np.pi / 2


@dataclass(frozen=True)
class QuantileFit(Estimate):
    """The lines of each series."""

    quantiles: tuple[float, ...]  # as asked for
    levels: tuple[float, ...]  # the Q that were fitted
    central: float  # the level whose line gives fitted values
    coef: np.ndarray  # (S, Q, k)
    margins: np.ndarray | None  # (S, Q), added to the lines in forecasts
    plain: Solution  # least squares on the same rows, for leverage and rank
    root: np.ndarray  # (S, k, k): a factor of the central coefficients' covariance
    df: np.ndarray  # (S,)
    is_own_data: bool = True

    @property
    def kept(self) -> np.ndarray:
        return self.plain.kept

    def _coef(self, level: float) -> np.ndarray:
        return self.coef[:, self.levels.index(level)]

    def linear_coef(self) -> np.ndarray:
        return self._coef(self.central)

    def linear_name(self, left_side: str) -> str:
        return f"quantile({left_side}, {self.central:g})"

    def _uncrossed(self, lines: np.ndarray) -> np.ndarray:
        """Sort values (Q, ...) of the lines. Those that were not asked for give way."""
        if (lines[1:] >= lines[:-1]).all():
            return lines
        is_asked = np.isin(self.levels, self.quantiles)
        asked, result = np.sort(lines[is_asked], axis=0), np.empty(lines.shape)
        result[is_asked], result[~is_asked] = asked, np.sort(lines[~is_asked], axis=0)
        for at in np.flatnonzero(~is_asked):
            before = int(is_asked[:at].sum())
            low = asked[before - 1] if before else None
            result[at] = result[at].clip(low, asked[before] if before < len(asked) else None)
        return result

    def fitted(self, sample: Sample) -> np.ndarray:
        lines = np.stack([sample.design.dot(self._coef(level)) for level in self.levels])
        return self._uncrossed(lines)[self.levels.index(self.central)]

    def innovations(self, sample: Sample) -> np.ndarray:
        residuals = super().innovations(sample)
        return np.where(np.abs(residuals) <= 1e-13 * np.abs(sample.y), 0.0, residuals)

    def _root(self, sample: Sample, inference: Inference, level: float) -> np.ndarray:
        reason = "whose standard errors already allow for a changing spread"
        refuse_vcov(inference, "QuantileLM", reason)
        if level == self.central:
            return self.root
        if not self.is_own_data:
            return np.full(self.root.shape, np.nan)
        return covariance_root(sample, self.plain, self._coef(level), level)

    def covariance(self, sample: Sample, inference: Inference) -> np.ndarray:
        root = self._root(sample, inference, self.central)
        return root @ root.swapaxes(1, 2)

    def coefficients(self, sample: Sample, inference: Inference) -> Coefficients:
        errors = [np.linalg.norm(self._root(sample, inference, p), axis=2) for p in self.quantiles]
        estimate, std_error = (
            np.where(np.tile(self.kept, len(self.quantiles)), np.hstack(parts), np.nan)
            for parts in ([self._coef(p) for p in self.quantiles], errors)
        )
        return Coefficients(
            sample.names * len(self.quantiles),
            wald_columns(estimate, std_error, self.df, inference.conf_level),
            {"quantile": tuple(p for p in self.quantiles for _ in sample.names)},
        )

    def summary(self, sample: Sample) -> Summary:
        level, n, rank = self.central, sample.n, self.plain.rank

        def loss_about(values: np.ndarray | float, p: float) -> np.ndarray:
            return check_loss(np.where(sample.used, sample.y - values, 0.0), p)

        losses = {
            p: loss_about(sample.design.dot(self._coef(p)), p) for p in {level, *self.quantiles}
        }
        # The order statistic that is the best constant.
        best = (np.ceil(level * n) - 1) / np.maximum(n - 1, 1)
        constant = masked_quantile(sample.y, sample.used, best[:, None])
        null = loss_about(constant if sample.design.intercept else 0.0, level)
        loss = np.where(losses[level] > 1e-13 * null, losses[level], 0.0) * (null > 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            columns = {
                "pseudo_r_squared": 1 - loss / null,
                "pinball_loss": np.mean([losses[p] for p in self.quantiles], axis=0) / n,
                "df": rank,
                "df_residual": n - rank,
                "rank": rank,
            }
            log_lik = n * (np.log(level * (1 - level)) - 1 - np.log(loss / n))
        return Summary(columns, log_lik, rank, f"check loss at {level:g}")

    def notes(self, sample: Sample) -> list[str]:
        notes = [
            f"Fitted values and criteria are those of quantile {self.central:g}.",
            "Standard errors are Powell's kernel sandwich.",
        ]
        if self.margins is not None:
            return [*notes, "Forecasts move the lines outwards by their cross-validated error."]
        n, rank = sample.n[0], self.plain.rank[0]
        thin = [f"{p:g}" for p in self.levels if n * min(p, 1 - p) < rank]
        if thin:
            notes.append(
                f"With {n:,} rows and {rank} coefficients, too few rows lie beyond quantile "
                f"{listed(thin)} to place it well, so intervals that end there are too narrow. "
                "Try widen=True, or fewer terms."
            )
        return notes

    def _spread(self, future: Future) -> np.ndarray:
        """Return the spread of an outcome about the fitted lines, over that about the true ones."""
        white = self.plain.whiten(future.x)
        return np.sqrt(1 + _MEDIAN_VARIANCE * np.einsum("...k,...k->...", white, white))

    def predict(self, future: Future) -> QuantileCurve:
        lines = self._uncrossed(np.stack([future.dot(self._coef(level)) for level in self.levels]))
        if self.margins is None:
            return QuantileCurve(self.levels, lines)
        lines = np.sort(
            [line + m[:, None] for line, m in zip(lines, self.margins.T, strict=True)], 0
        )
        # The margins suit a row of average leverage; one farther out needs more.
        average = np.sqrt(1 + _MEDIAN_VARIANCE * self.plain.rank / (self.plain.rank + self.df))
        stretch = np.maximum(self._spread(future) / average[:, None], 1.0)
        return QuantileCurve(self.levels, lines, stretch)

    def predict_line(self, future: Future) -> Linear:
        loc, loading = future.dot(self.linear_coef()), future.x @ self.root
        return Linear(loc, np.ones(1), loading, np.zeros((1, 1, 1)), df=self.df)

    def sampler(self, horizon: Horizon, shocks: Shocks) -> Sampler:
        # The coefficients' error shifts the normal scores of all steps together.
        errors = np.sqrt(_MEDIAN_VARIANCE) * shocks.normal("coefficients", self.coef.shape[2])
        errors = correlate(self.plain.covariance_root(), errors)
        noise = shocks.normal("innovations", horizon.steps.shape[1])

        def sample_paths(future: Future) -> np.ndarray:
            curve, scores = self.predict(future), future.dot(errors) + noise[..., future.slots]
            return curve.at_score(scores * (curve.stretch / self._spread(future)))

        return sample_paths

    def applied_to(self, sample: Sample) -> QuantileFit:
        return replace(self, is_own_data=False)

    def unpredictable(self, future: Future) -> np.ndarray | None:
        return self.plain.unpredictable(future.x)
