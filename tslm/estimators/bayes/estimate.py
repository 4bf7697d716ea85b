"""A Bayesian fit of one fitting unit."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tslm.distributions import Shocks
from tslm.errors import counted, listed
from tslm.estimators.base import Coefficients, Inference, Sampler, Summary
from tslm.estimators.bayes import adapter
from tslm.estimators.bayes.posterior import Posterior, summarise
from tslm.estimators.bayes.predictive import Predictive
from tslm.estimators.bayes.priors import Prior
from tslm.estimators.common import (
    refuse_vcov,
    used_rows,
)
from tslm.estimators.inputs import Future, Horizon, Sample
from tslm.estimators.mixed.effects import GroupedEstimate, GroupEffects
from tslm.estimators.mixed.groups import Labels
from tslm.linalg import Solution

DEFAULT_LEVEL = 0.95
# The usual thresholds for trusting rank-normalised diagnostics from four chains.
_MOST_R_HAT, _LEAST_ESS = 1.01, 400
_DIAGNOSTICS = ("r_hat", "ess_bulk", "ess_tail")


@dataclass(frozen=True)
class BayesFit(GroupedEstimate):
    """Posterior draws. They are diagnosed at the fit, so tables need neither nutpie nor ArviZ."""

    posterior: Posterior
    pooled: Solution  # least squares, which decides rank; with the posterior means
    diagnostics: np.ndarray  # (1, 3, parameters)
    priors: dict[str, Prior]  # the user's

    @classmethod
    def of(cls, posterior: Posterior, pooled: Solution, priors: dict[str, Prior]) -> BayesFit:
        """Diagnose some draws."""
        draws = np.column_stack(list(posterior.parameters().values()))
        pooled = replace(pooled, coef=summarise(posterior.coef[0], None)["estimate"][None])
        return cls(posterior, pooled, adapter.diagnose(posterior.by_chain(draws))[None], priors)

    def parameters(self) -> dict[str, np.ndarray]:
        """Return each parameter's draws, (D,), without dropped columns."""
        dropped = {
            n for n, keep in zip(self.posterior.names, self.kept[0], strict=True) if not keep
        }
        return {n: draws for n, draws in self.posterior.parameters().items() if n not in dropped}

    def effect_means(self) -> list[tuple[Labels, np.ndarray]]:
        return [(e.labels, e.values[0].mean(axis=0)) for e in self.posterior.effects]

    def covariance(self, sample: Sample, inference: Inference) -> np.ndarray:
        _refuse_robust(inference)
        centred = self.posterior.coef - self.pooled.coef[:, None]
        return centred.swapaxes(1, 2) @ centred / (self.posterior.n_draws - 1)

    def coefficients(self, sample: Sample, inference: Inference) -> Coefficients:
        _refuse_robust(inference)
        named = self.posterior.parameters()
        draws = np.column_stack(list(named.values()))
        draws[:, np.flatnonzero(~self.kept[0])] = np.nan
        columns = summarise(draws, inference.conf_level or DEFAULT_LEVEL)
        columns |= dict(zip(_DIAGNOSTICS, self.diagnostics[0], strict=True))
        return Coefficients(tuple(named), {name: part[None] for name, part in columns.items()})

    def summary(self, sample: Sample) -> Summary:
        y, weights = used_rows(sample, sample.y), used_rows(sample, sample.precision) * 1.0
        total = weights @ (y - weights @ y / (weights.sum() or 1.0)) ** 2
        left = weights @ used_rows(sample, self.innovations(sample)) ** 2
        r_hat, bulk, tail = self.diagnostics[0]
        columns = {
            "r_squared": 1 - left / total if total > 0 else np.nan,
            "sigma2": self.residual_variance(),
            "rank": int(self.kept.sum()),
            "draws": self.posterior.n_draws,
            "divergences": int(self.posterior.diverging.sum()),
            "max_r_hat": np.fmax.reduce(r_hat),
            "min_ess": np.fmin.reduce([*bulk, *tail]),
        }
        return Summary({name: np.array([value]) for name, value in columns.items()})

    def innovations(self, sample: Sample) -> np.ndarray:
        residuals = super().innovations(sample)
        is_rounding = np.abs(residuals) <= 1e-9 * np.abs(sample.y).max(where=sample.used, initial=0)
        return residuals if self.posterior.sigma.any() else np.where(is_rounding, 0.0, residuals)

    def predict(self, future: Future) -> Predictive:
        return replace(self.predict_line(future), with_errors=True)

    def predict_line(self, future: Future) -> Predictive:
        loc = self.future_mean(future)
        shapes = [loc.shape, () if future.weights is None else future.weights.shape]
        shapes.append(() if future.spread is None else future.spread.shape[:-1])
        loc = np.broadcast_to(loc, np.broadcast_shapes(*shapes))
        return Predictive(self.posterior, future, loc, with_errors=False)

    def sampler(self, horizon: Horizon, shocks: Shocks) -> Sampler:
        posterior, picks = self.posterior, self.posterior.pick(shocks)
        errors = posterior.errors(shocks.uniform("innovations", horizon.steps.shape[1]), picks)

        def sample_paths(future: Future) -> np.ndarray:
            noise = posterior.scale(future, picks) * errors[..., future.slots]
            return posterior.line(future, picks, shocks) + noise

        return sample_paths

    def group_effects(self, conf_level: float | None) -> list[GroupEffects]:
        """Return each effect's posterior mean, standard deviation and highest-density interval."""
        return [
            GroupEffects(e.labels, summarise(e.values[0], conf_level), e.covariance.mean(axis=0))
            for e in self.posterior.effects
        ]

    def residual_variance(self) -> float:
        """Return the posterior mean of sigma squared; NaN if the spread changes."""
        posterior = self.posterior
        return float((posterior.sigma**2).mean()) if posterior.has_constant_spread else np.nan

    def doubts(self, with_figures: bool) -> list[str]:
        """Say why the draws may not be trusted. Without figures, all series' doubts read alike."""
        names, (r_hat, bulk, tail) = list(self.posterior.parameters()), self.diagnostics[0]
        ess, n_divergent = np.fmin(bulk, tail), int(self.posterior.diverging.sum())
        doubts = []
        if n_divergent:
            count = counted(n_divergent, "divergence") if with_figures else "divergences"
            where = "" if with_figures else "; glance() counts them"
            doubts.append(
                f"The sampler had {count}, so the posterior may be biased{where}. Try "
                "target_accept=0.99, narrower priors or a simpler model."
            )
        # Draws that never vary have no diagnostics: unless the fit is exact, the chains stuck.
        is_stuck = (
            np.isnan(ess) & np.isin(names, list(self.parameters())) & self.posterior.sigma.any()
        )
        poor = np.flatnonzero((r_hat > _MOST_R_HAT) | (ess < _LEAST_ESS) | is_stuck)
        if len(poor):
            what = f" for {listed(names[j] for j in poor)}" if with_figures else ""
            where = "" if with_figures else "; see tidy()"
            doubts.append(
                f"The chains mixed poorly{what}: R-hat is over {_MOST_R_HAT}, or the effective "
                f"sample size is under {_LEAST_ESS}{where}. Raise draws=."
            )
        return doubts

    def notes(self, sample: Sample) -> list[str]:
        posterior = self.posterior
        if not posterior.sigma.any():
            return ["The terms fit exactly, so the posterior is a single point."]
        errors = "Normal errors" if posterior.nu is None else "Student t errors"
        if not posterior.has_constant_spread:
            errors += "; the sigma[...] rows are coefficients of log sigma"
        chains, each = counted(posterior.chains, "chain"), posterior.n_draws // posterior.chains
        given = listed((f"{name} ~ {prior!r}" for name, prior in self.priors.items()), 8)
        priors = f"Priors: {given}; any others" if given else "The priors"
        return [
            f"{errors}. {chains} of {each:,} draws. {priors} are wide, on the scale of the data.",
            *(self.doubts(with_figures=True) or ["No divergences, and the chains mixed well."]),
        ]


def _refuse_robust(inference: Inference) -> None:
    advice = 'Try family="student" or sigma=.'
    refuse_vcov(inference, "BayesLM", "whose errors come from the posterior", advice)
