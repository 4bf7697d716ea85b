"""A fitted linear mixed model.

Shapes: k fixed columns, G groups, q effects, and m sources of error common to all groups.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tslm.distributions import Distribution, Linear, Shocks, Student, standard_quantile
from tslm.estimators.base import Coefficients, Inference, Sampler, Summary
from tslm.estimators.common import (
    noise_scale,
    refuse_vcov,
    used_rows,
)
from tslm.estimators.inference import wald_columns
from tslm.estimators.inputs import Future, Horizon, Sample
from tslm.estimators.mixed.effects import (
    GroupedEstimate,
    GroupEffects,
    common_normals,
    common_shocks,
    drawn_effects,
    group_normals,
    look_up,
)
from tslm.estimators.mixed.groups import Labels, codes_and_columns
from tslm.estimators.mixed.rows import GroupFactor
from tslm.linalg import Solution

# Past this many loadings on single groups, a forecast keeps only each row's own distribution.
_GROUP_LOADINGS = 20_000_000


@dataclass(frozen=True)
class Predicted:
    """The predicted effects of one factor. Their errors load on standard normals."""

    labels: Labels
    mean: np.ndarray  # (1, G, q)
    shared: np.ndarray  # (1, G, q, m)
    own: np.ndarray  # (1, G, q, q)
    population: np.ndarray  # (1, q, q): `own` for a new group

    @classmethod
    def of(cls, factor: GroupFactor, *arrays: np.ndarray) -> Predicted:
        """Label a factor's arrays, given without the axis of series."""
        return cls(factor.labels, *(array[None] for array in arrays))

    def own_errors(self, positions: np.ndarray) -> np.ndarray:
        """Return `own`, (..., q, q), for known and new groups."""
        return np.concatenate([self.own[0], self.population])[positions]

    def loadings(self, codes: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows' loadings on the common errors (..., m) and on their group's (..., q)."""
        positions, rows = self.labels.locate(codes), z[..., None, :]
        shared, own = look_up(self.shared[0], positions), self.own_errors(positions)
        return (rows @ shared)[..., 0, :], (rows @ own)[..., 0, :]


class _Pooled(Linear):
    """Exact for each series. Paths of several series share errors, which only the sampler knows."""

    def sample(self, shocks: Shocks) -> Any:
        return super().sample(shocks) if (shocks.n_independent or 1) == 1 else None


@dataclass(frozen=True)
class MixedFit(GroupedEstimate):
    """Fixed coefficients, variances and predicted effects. Variances are taken as known."""

    pooled: Solution
    error_root: np.ndarray  # (1, k, m)
    df: np.ndarray  # (1, k)
    sigma2: np.ndarray  # (1,)
    effects: tuple[Predicted, ...]
    log_lik: np.ndarray  # (1,)
    n: np.ndarray  # (1,)
    reml: bool
    is_singular: bool = False
    mean_square: float = 0.0  # of the weighted residuals

    @property
    def df_residual(self) -> np.ndarray:
        """Rows less fixed coefficients, (1,)."""
        return np.maximum(self.n - self.pooled.rank, 1).astype(np.float64)

    def effect_means(self) -> list[tuple[Labels, np.ndarray]]:
        return [(e.labels, e.mean[0]) for e in self.effects]

    def covariance(self, sample: Sample, inference: Inference) -> np.ndarray:
        refuse_vcov(inference, "MixedLM", "whose errors follow its groups")
        return self.error_root @ self.error_root.swapaxes(1, 2)

    def coefficients(self, sample: Sample, inference: Inference) -> Coefficients:
        variance = np.einsum("sjj->sj", self.covariance(sample, inference))
        estimate, std_error, df = (
            np.where(self.kept, values, np.nan)
            for values in (self.pooled.coef, np.sqrt(variance), self.df)
        )
        # Each coefficient has its own degrees of freedom, so each is passed as a series.
        columns = wald_columns(estimate.T, std_error.T, df[0], inference.conf_level)
        return Coefficients(sample.names, {k: v.T for k, v in columns.items()} | {"df": df})

    def summary(self, sample: Sample) -> Summary:
        n_variances = sum(
            size * (size + 1) // 2 for e in self.effects for size in np.bincount(e.labels.term_of)
        )
        columns = {
            **self._r_squared(sample),
            "sigma2": self.sigma2,
            "df_residual": self.n - self.pooled.rank,
            "rank": self.pooled.rank,
        }
        # A restricted likelihood is that of what the fixed terms leave, so it changes with them.
        kind = f"restricted likelihood given {', '.join(sample.names)}" if self.reml else "density"
        # A selection of a pool's series has no likelihood of its own.
        log_lik = np.where(sample.n.sum() == self.n, self.log_lik, np.nan)
        return Summary(columns, log_lik, self.pooled.rank + n_variances + 1, kind)

    def _r_squared(self, sample: Sample) -> dict[str, np.ndarray]:
        """Return the shares of variance due to the fixed terms, and to those and the groups."""
        if not sample.n.any():
            return dict.fromkeys(["r_squared_fixed", "r_squared"], np.full(1, np.nan))
        fixed, by_group = used_rows(sample, self.fixed_part(sample)).var(), 0.0
        for effects, (_, z) in zip(self.effects, codes_and_columns(sample.groupings), strict=True):
            by_group += ((used_rows(sample, z) @ effects.population[0]) ** 2).sum(axis=1).mean()
        weights = used_rows(sample, sample.precision)
        total = fixed + by_group + self.sigma2 * (1 / weights).mean()
        total = np.where(total > 0, total, np.nan)
        return {"r_squared_fixed": fixed / total, "r_squared": (fixed + by_group) / total}

    def innovations(self, sample: Sample) -> np.ndarray:
        return super().innovations(sample) * (self.sigma2[0] > 0)

    def bootstrap_pool(self, sample: Sample) -> np.ndarray:
        scaled = self.innovations(sample) * np.sqrt(sample.precision)
        # Predicted effects take up some of the noise, so the residuals are rescaled.
        return scaled / (np.sqrt(np.nansum(scaled**2) / max(sample.n.sum(), 1)) or 1.0)

    def measure_residuals(self, sample: Sample) -> float:
        """Return the weighted mean squared residual of the rows whose groups are known."""
        squares = self.innovations(sample) ** 2 * sample.precision
        for e, (codes, _) in zip(self.effects, codes_and_columns(sample.groupings), strict=True):
            squares = np.where(e.labels.locate(codes) < len(e.labels.levels), squares, np.nan)
        squares = squares[np.isfinite(squares)]
        return float(squares.mean()) if len(squares) else self.mean_square

    def applied_to(self, sample: Sample) -> MixedFit:
        mean_square, n = self.measure_residuals(sample), sample.n.sum(keepdims=True)
        growth = mean_square / self.mean_square if self.mean_square else 1.0
        if n == self.n and abs(growth - 1) < 1e-12:
            return self
        # The likelihood was maximised on other rows, and says nothing of these.
        unknown = np.full(1, np.nan)
        return replace(
            self, sigma2=self.sigma2 * growth, mean_square=mean_square, log_lik=unknown, n=n
        )

    def predict(self, future: Future) -> Distribution:
        return self._distribution(future, np.sqrt(self.sigma2[0]) * noise_scale(future))

    def predict_line(self, future: Future) -> Distribution:
        return self._distribution(future, np.zeros((1, 1, 1)))

    def _distribution(self, future: Future, noise: np.ndarray) -> Distribution:
        loc = self.future_mean(future)
        common, apart = future.x @ self.error_root[0], []
        for effects, (codes, z) in zip(
            self.effects, codes_and_columns(future.groupings), strict=True
        ):
            shared, own = effects.loadings(codes, z)
            common = common + shared
            apart.append((_rank_within_series(codes), own))
        width = sum((int(ranks.max(initial=0)) + 1) * own.shape[-1] for ranks, own in apart)
        if width * loc.size > _GROUP_LOADINGS and any(ranks.any() for ranks, _ in apart):
            variance = sum((part**2).sum(axis=-1) for part in [common, *(o for _, o in apart)])
            return Student(loc, np.sqrt(variance + noise**2), self.df_residual)
        parts = [common, *(_own_columns(ranks, own) for ranks, own in apart)]
        loading = np.concatenate([np.broadcast_to(p, loc.shape + p.shape[-1:]) for p in parts], -1)
        return _Pooled(loc, np.ones(1), loading, noise, df=self.df_residual)

    def sampler(self, horizon: Horizon, shocks: Shocks) -> Sampler:
        scale = np.reshape(common_shocks(shocks).scale(self.df_residual), (-1, 1, 1))
        common = scale[:, 0] * common_normals(shocks, "coefficients", self.error_root.shape[2])
        coef = (self.pooled.coef + common @ self.error_root[0].T)[:, None, None]
        noise = np.sqrt(self.sigma2) * scale[..., None] * shocks.innovations(horizon.steps.shape[1])

        def draw(e: Predicted, positions: np.ndarray, codes: np.ndarray) -> np.ndarray:
            shared = np.tensordot(common, look_up(e.shared[0], positions), (1, 2))
            normals = scale * group_normals(shocks, e.labels, codes)
            own = np.einsum("gab,dgb->dga", e.own_errors(positions), normals)
            return look_up(e.mean[0], positions) + shared + own

        def sample_paths(future: Future) -> np.ndarray:
            paths = future.dot(coef) + noise_scale(future) * noise[..., future.slots]
            for e, (codes, z) in zip(
                self.effects, codes_and_columns(future.groupings), strict=True
            ):
                paths = paths + drawn_effects(e.labels, codes, z, partial(draw, e))
            return paths

        return sample_paths

    def group_effects(self, conf_level: float | None) -> list[GroupEffects]:
        """Return the predicted effects, with errors that include the coefficients'."""
        found = []
        for e in self.effects:
            std_error = np.sqrt((e.shared[0] ** 2).sum(axis=2) + (e.own[0] ** 2).sum(axis=2))
            columns = {"estimate": e.mean[0], "std_error": std_error}
            if conf_level is not None:
                multiple = standard_quantile(np.array([(1 + conf_level) / 2]), self.df_residual)
                reach = std_error * multiple.item()
                columns |= {"conf_low": e.mean[0] - reach, "conf_high": e.mean[0] + reach}
            covariance = e.population[0] @ e.population[0].T
            found.append(GroupEffects(e.labels, columns, covariance))
        return found

    def residual_variance(self) -> float:
        """Return the variance of a row of weight 1 about its group's line."""
        return float(self.sigma2[0])

    def notes(self, sample: Sample) -> list[str]:
        method = "REML" if self.reml else "maximum likelihood"
        notes = [f"Fitted by {method}. The t tests use Satterthwaite's degrees of freedom."]
        if self.is_singular:
            notes.append(
                "The fit is singular: a variance is 0, or effects are perfectly correlated. The "
                "data support fewer effects by group than the formula has."
            )
        notes.extend(
            f"{e.labels.name} has only {len(e.labels.levels)} groups, so the variance between "
            "them is poorly known, and intervals for a new group may be too narrow. BayesLM "
            "allows for that."
            for e in self.effects
            if len(e.labels.levels) < 10
        )
        return notes


def _rank_within_series(codes: np.ndarray) -> np.ndarray:
    """Number the groups that each series meets in codes (C, S, H), from 0."""
    flat = codes.swapaxes(0, 1).reshape(codes.shape[1], -1)
    order = flat.argsort(axis=1)
    ordered = np.take_along_axis(flat, order, axis=1)
    ranks = np.empty_like(order)
    counts = (np.diff(ordered, axis=1, prepend=ordered[:, :1]) != 0).cumsum(axis=1)
    np.put_along_axis(ranks, order, counts, axis=1)
    return ranks.reshape(codes.shape[1], codes.shape[0], codes.shape[2]).swapaxes(0, 1)


def _own_columns(ranks: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Give each group of a series its own columns, so that only its rows share its error."""
    is_member = ranks[..., None] == np.arange(ranks.max(initial=0) + 1)
    columns = is_member[..., None] * own[..., None, :]
    return columns.reshape(*columns.shape[:-2], -1)
