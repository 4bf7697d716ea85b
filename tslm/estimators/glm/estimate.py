"""A fitted generalised linear model: its tables, and its forecasts of the outcome."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from tslm.distributions import Distribution, Linear, Shocks, Student, Transformed
from tslm.distributions.compound import Compound
from tslm.errors import DataError, warn
from tslm.estimators.base import Coefficients, Estimate, Inference, Sampler, Summary
from tslm.estimators.common import (
    correlate,
    noise_scale,
)
from tslm.estimators.glm.families import FAMILIES, Family, Point
from tslm.estimators.glm.links import Link
from tslm.estimators.glm.newton import null_deviance
from tslm.estimators.glm.problem import Problem
from tslm.estimators.inference import wald_columns
from tslm.estimators.inputs import Future, Horizon, Sample
from tslm.estimators.least_squares import LeastSquaresFit
from tslm.linalg import Solution

# Counts whose Pearson dispersion is this large, and this significant, are over-dispersed.
_OVER_DISPERSION, _OVER_DISPERSION_P = 1.2, 0.01
_ROUNDING = 1e-13


P = ParamSpec("P")
R = TypeVar("R")


def _quietly(method: Callable[P, R]) -> Callable[P, R]:
    """Let impossible means give NaN silently. NumPy 1's own decorator is not safe in threads."""

    @wraps(method)
    def quiet(*args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(all="ignore"):
            return method(*args, **kwargs)

    return quiet


@dataclass(frozen=True)
class GeneralisedFit(Estimate):
    """Coefficients of each series, with the factor of their information."""

    family_name: str
    link_name: str
    solution: Solution  # of the last weighted solve; its `rss` is Pearson's statistic
    theta: np.ndarray  # (S,), infinite unless the family is the negative binomial
    n: np.ndarray  # (S,)
    level: np.ndarray  # (S,): the average fitted mean, at estimation
    # The dispersion and degrees of freedom at estimation, once the coefficients are applied to
    # other data. They still serve theta, and a series with too few new rows for a dispersion.
    original: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def of(cls, problem: Problem, solution: Solution, point: Point) -> GeneralisedFit:
        """Keep a solution's coefficients, and measure the scatter of a problem's data."""
        precision = problem.precision(point)
        rss = np.einsum("st,st->s", precision, problem.family.residual(problem.y, point) ** 2)
        rss = np.where(
            rss > _ROUNDING**2 * np.einsum("st,st->s", precision, problem.y**2), rss, 0.0
        )
        solution, n = replace(solution, rss=rss), np.count_nonzero(problem.weights, axis=1)
        level = (point.mean * (problem.weights > 0)).sum(axis=1) / np.maximum(n, 1)
        return cls(problem.family_name, problem.link_name, solution, problem.theta[:, 0], n, level)

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    @property
    def link(self) -> Link:
        return self.family.links[self.link_name]

    @property
    def is_discrete(self) -> bool:
        return self.family.is_discrete

    @property
    def kept(self) -> np.ndarray:
        return self.solution.kept

    @property
    def _regression(self) -> LeastSquaresFit:
        """The last weighted solve, which least squares knows how to describe."""
        return LeastSquaresFit(self.solution, self.n, self.original)

    @property
    def df(self) -> np.ndarray | None:
        """Degrees of freedom of the dispersion, (S,), if it is estimated."""
        return None if self.is_discrete else self._regression.df

    @property
    def dispersion(self) -> np.ndarray:
        """The factor, (S,), on the family's variance."""
        return np.ones(len(self.n)) if self.is_discrete else self._regression.sigma2

    @property
    def _future_theta(self) -> np.ndarray:
        """Theta, lowered for its bias and its error as a normal variance is raised for theirs."""
        rank = self.solution.rank
        n = self.n if self.original is None else self.original[1] + rank
        return self.theta * np.maximum(n - rank - 2, 1) / n

    @property
    def _future_dispersion(self) -> np.ndarray:
        """The factor, (S,), on the coefficients' covariance in forecasts of the outcome."""
        if self.family_name != "negative_binomial":
            return self.dispersion
        return (1 + self.level / self._future_theta) / (1 + self.level / self.theta)

    def _history(self, sample: Sample) -> tuple[Problem, Point]:
        problem = Problem.of(self.family_name, self.link_name, sample, self.theta)
        return problem, problem.at(problem.eta(self.solution.coef))

    def linear_coef(self) -> np.ndarray:
        return self.solution.coef

    def linear_name(self, left_side: str) -> str:
        mean = f"E[{left_side}]"
        forms = {"identity": mean, "inverse": f"1 / {mean}"}
        return forms.get(self.link_name, f"{self.link_name}({mean})")

    def in_statsmodels(self, y: Any, x: Any, sample: Sample) -> Any:
        from tslm.estimators.glm.export import in_statsmodels

        return in_statsmodels(self, y, x, sample)

    def inverse_link(self, linear: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            mean = self.link.inverse(linear)
        return np.where(self.family.allows(mean), mean, np.nan)

    def fitted(self, sample: Sample) -> np.ndarray:
        eta = sample.design.dot(self.solution.coef)
        return self.inverse_link(eta if sample.offset is None else eta + sample.offset)

    @_quietly
    def innovations(self, sample: Sample) -> np.ndarray:
        problem, point = self._history(sample)
        pearson = self.family.residual(problem.y, point) * np.sqrt(problem.precision(point))
        return np.where(problem.weights > 0, pearson * (self.solution.rss > 0)[:, None], np.nan)

    def covariance(self, sample: Sample, inference: Inference) -> np.ndarray:
        if inference.vcov is None:
            root = self.solution.covariance_root()
            return self.dispersion[:, None, None] * (root @ root.swapaxes(1, 2))
        problem, point = self._history(sample)
        residuals, weights = problem.working(point)
        working = replace(sample, y=point.eta - problem.offset + residuals, weights=weights)
        return self._regression.covariance(working, inference)

    def coefficients(self, sample: Sample, inference: Inference) -> Coefficients:
        variance = np.einsum("sjj->sj", self.covariance(sample, inference))
        estimate = np.where(self.kept, self.solution.coef, np.nan)
        std_error = np.sqrt(np.where(self.kept, variance, np.nan))
        columns = wald_columns(estimate, std_error, self.df, inference.conf_level)
        return Coefficients(sample.names, columns)

    @_quietly
    def summary(self, sample: Sample) -> Summary:
        problem, point = self._history(sample)
        deviance = np.where(self.solution.rss > 0, problem.deviance(point), 0.0)
        null, rank = null_deviance(problem), self.solution.rank
        columns = {
            "deviance": deviance,
            "null_deviance": null,
            "pseudo_r_squared": np.where(
                null > 1e-12 * self.dispersion, 1 - deviance / null, np.nan
            ),
            "dispersion": self.dispersion,
            "df": rank,
            "df_residual": self.n - rank,
            "rank": rank,
        }
        has_theta = self.family_name == "negative_binomial"
        if has_theta:
            columns["theta"] = self.theta
        n_parameters = rank + (has_theta or not self.is_discrete)
        kind = "probability" if self.is_discrete else "density"
        return Summary(columns, problem.log_lik(deviance), n_parameters, kind)

    def notes(self, sample: Sample) -> list[str]:
        from scipy.special import chdtrc

        notes = [f"Coefficients are on the {self.link_name} scale of the {self.family_name} mean."]
        ratio, df = self._regression.sigma2[0], self._regression.df[0]
        has_trials = self.family_name == "binomial" and (sample.precision > 1).any()
        if self.family_name == "negative_binomial" and np.isinf(self.theta[0]):
            notes.append(
                "The counts are not over-dispersed: theta is infinite, as in a Poisson fit."
            )
        elif (
            (has_trials or self.family_name == "poisson")
            and ratio > _OVER_DISPERSION
            and chdtrc(df, ratio * df) < _OVER_DISPERSION_P
        ):
            advice = 'tidy(vcov="HC0")' if has_trials else 'family="negative_binomial"'
            notes.append(
                f"The outcomes are over-dispersed: their variance is {ratio:.3g} times the "
                f"model's, so standard errors and intervals are too small. Try {advice}."
            )
        return notes

    def _eta(self, future: Future) -> np.ndarray:
        eta = future.dot(self.solution.coef)
        return eta if future.offset is None else eta + future.offset

    def _mean(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return future means and their slopes; NaN, with a warning, where none is possible."""
        mean = self.inverse_link(eta)
        is_lost = np.isnan(mean)
        if is_lost.any():
            eta = np.where(is_lost, np.nan, eta)
            warn(
                f"Some forecasts are NaN: under the {self.link_name} link, their predictors give "
                f"no possible {self.family_name} mean. Fit with link='log'."
            )
        return mean, self.link.slope(eta, mean)

    def _error(self, future: Future) -> np.ndarray:
        """Return the standard error of the linear predictor, (..., S, H)."""
        white = self.solution.whiten(future.x)
        return np.sqrt(self._future_dispersion[:, None] * np.einsum("...k,...k->...", white, white))

    def _size(self, future: Future) -> np.ndarray:
        """Return the outcome's trials, theta or shape."""
        weights = np.ones((1, 1)) if future.weights is None else future.weights
        if self.family_name == "binomial":
            return np.maximum(np.rint(weights), 1.0)
        if self.is_discrete:
            return self._future_theta[:, None]
        with np.errstate(divide="ignore"):
            return weights / self.dispersion[:, None]

    def _line(self, future: Future) -> Linear:
        loading, sigma = self.solution.whiten(future.x), np.sqrt(self.dispersion)
        return Linear(self._eta(future), sigma, loading, np.zeros((1, 1, 1)), df=self.df)

    @property
    def _is_linear(self) -> bool:
        return self.family_name == "gaussian" and self.link_name == "identity"

    def predict_line(self, future: Future) -> Distribution:
        line = self._line(future)
        if self._is_linear:
            return line
        mean, slope = self._mean(line.loc)
        if self.family.outcome is None and self.link_name == "inverse":
            # The mean may have either sign, so the link is not monotone and cannot carry a band.
            return _linearised(line, mean, slope)
        return Transformed(replace(line, loc=line.loc + 0 * mean), self.link)

    def predict(self, future: Future) -> Distribution:
        outcome, eta = self.family.outcome, self._eta(future)
        mean, slope = self._mean(eta)
        if outcome is None:
            line = replace(self._line(future), spread=noise_scale(future))
            if self._is_linear:
                return line
            return _linearised(line, mean, slope)
        error, size = self._error(future), self._size(future)
        if self.family_name == "binomial":
            # One trial says nothing of its probability's error, beyond the probability itself.
            error = error * (size > 1)
        loc, gain = outcome.working(mean, slope, lambda: error)
        mean = np.broadcast_to(mean, np.broadcast_shapes(loc.shape, size.shape))
        return Compound(outcome, mean, loc, np.abs(gain) * error, size, self.df)

    def sampler(self, horizon: Horizon, shocks: Shocks) -> Sampler:
        outcome, stretch = self.family.outcome, shocks.scale(self.df)
        sigma = np.sqrt(self._future_dispersion)[:, None] * stretch
        errors = shocks.normal("coefficients", self.solution.coef.shape[1])
        errors = sigma * correlate(self.solution.covariance_root(), errors)

        @cache
        def stream(name: str) -> np.ndarray:
            return stretch * shocks.normal(name, horizon.steps.shape[1])

        def sample_paths(future: Future) -> np.ndarray:
            mean, slope = self._mean(self._eta(future))
            shift, size = future.dot(errors), self._size(future)
            if outcome is None:
                return mean + slope * shift + stream("innovations")[..., future.slots] / size**0.5
            loc, gain = outcome.working(mean, slope, lambda: self._error(future))
            means = outcome.mean_at(loc + gain * shift)
            draws = outcome.draw(means, size, lambda name: stream(name)[..., future.slots])
            return np.where(np.isnan(mean), np.nan, draws) if np.isnan(mean).any() else draws

        return sample_paths

    @_quietly
    def applied_to(self, sample: Sample) -> GeneralisedFit:
        problem, point = self._history(sample)
        if (sample.used & (problem.weights == 0)).any():
            raise DataError(f"A {self.family_name} response must be {self.family.needs}.")
        original = self.original or (self._regression.sigma2, self._regression.df)
        applied = GeneralisedFit.of(problem, self.solution, point)
        return replace(applied, level=self.level, original=original)

    def unpredictable(self, future: Future) -> np.ndarray | None:
        return self.solution.unpredictable(future.x)


def _linearised(line: Linear, mean: np.ndarray, slope: np.ndarray) -> Student:
    """Carry the linear predictor's error to the mean, by the delta method."""
    return replace(line, loc=mean, loading=line.loading * slope[..., None]).marginal
