"""Fit a linear mixed model to one fitting unit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from tslm.errors import FitError
from tslm.estimators.base import Estimator, Fitted, too_few_rows
from tslm.estimators.inputs import Sample
from tslm.estimators.mixed.estimate import MixedFit, Predicted
from tslm.estimators.mixed.likelihood import Deviance
from tslm.estimators.mixed.optimum import minimise
from tslm.estimators.mixed.rows import (
    GroupFactor,
    UnitRows,
    check_factor,
    no_solution,
    standardiser,
)
from tslm.linalg import Solution


@dataclass(frozen=True)
class Mixed(Estimator):
    """Normal effects by group and normal errors."""

    takes_groupings: ClassVar[bool] = True

    reml: bool = True

    def fit(self, sample: Sample) -> Fitted:
        rows = UnitRows.of(sample)
        n, k = rows.x.shape
        try:
            if n <= k:
                raise FitError(too_few_rows(np.array([n]), k)[0])
            pooled = rows.least_squares()
            for factor in rows.factors:
                check_factor(factor)
                _check_replicated(factor)
            if pooled.rss[0] == 0:
                return Fitted(self._without_noise(rows, pooled))
            fit = self._estimate(rows, pooled)
            return Fitted(replace(fit, mean_square=fit.measure_residuals(sample)))
        except FitError as error:
            failed = self._without_noise(rows, no_solution(k))
            return Fitted(failed, dict.fromkeys(range(len(sample.y)), str(error)))

    def _estimate(self, rows: UnitRows, pooled: Solution) -> MixedFit:
        """Fit to orthonormal columns and least-squares residuals, then undo both."""
        kept, root_weights = pooled.kept[0], np.sqrt(rows.weights / rows.weights.mean())
        order = sorted(range(len(rows.factors)), key=lambda j: -rows.factors[j].size)
        factors = [rows.factors[j] for j in order]
        bases = [standardiser(factor, whiten=True) for factor in factors]
        deviance = Deviance(
            factors,
            [f.z @ basis * root_weights[:, None] for f, basis in zip(factors, bases, strict=True)],
            pooled.whiten(rows.x[None])[0][:, kept] * root_weights[:, None],
            (rows.y - rows.x @ pooled.coef[0]) * root_weights,
            self.reml,
        )
        to_coefficients = np.hstack(
            [np.zeros((len(kept), deviance.n_penalised)), pooled.covariance_root()[0][:, kept]]
        )
        best = minimise(deviance, to_coefficients)
        at, sigma = best.at, np.sqrt(best.at.sigma2)

        effects = {}
        for j, basis, root, (mean, shared, own) in zip(
            order, bases, at.roots, deviance.effects(at), strict=True
        ):
            errors = [sigma * basis @ part for part in (shared, own, root)]
            effects[j] = Predicted.of(rows.factors[j], mean @ basis.T, *errors)
        log_lik = np.log(root_weights).sum() - at.deviance / 2
        if self.reml:
            log_lik += np.log(np.abs(np.diag(pooled.root[0])[kept])).sum()
        return MixedFit(
            pooled=replace(pooled, coef=pooled.coef + to_coefficients @ at.coef),
            error_root=(sigma * to_coefficients @ at.error_root)[None],
            df=best.df[None],
            sigma2=np.array([at.sigma2 * rows.weights.mean()]),
            effects=tuple(effects[j] for j in sorted(effects)),
            log_lik=np.array([log_lik]),
            n=np.array([len(rows.y)]),
            reml=self.reml,
            is_singular=best.is_singular,
        )

    def _without_noise(self, rows: UnitRows, pooled: Solution) -> MixedFit:
        """The fit when the fixed terms leave nothing to explain."""
        effects = []
        for factor in rows.factors:
            shape = (len(factor.labels.levels), factor.z.shape[1])
            mean, own = np.zeros(shape), np.zeros((*shape, shape[1]))
            population = np.zeros((shape[1], shape[1]))
            effects.append(Predicted.of(factor, mean, np.zeros((*shape, 1)), own, population))
        n, k = rows.x.shape
        return MixedFit(
            pooled=pooled,
            error_root=np.zeros((1, k, 1)),
            df=np.full((1, k), float(max(n - pooled.rank[0], 1))),
            sigma2=np.zeros(1),
            effects=tuple(effects),
            log_lik=np.array([np.inf]),
            n=np.array([n]),
            reml=self.reml,
        )


def _check_replicated(factor: GroupFactor) -> None:
    n, n_groups = len(factor.codes), len(factor.labels.levels)
    n_effects = n_groups * max(term.stop - term.start for term in factor.terms)
    if n <= n_effects:
        raise FitError(
            f"it has {n:,} usable rows for {n_effects:,} effects by {factor.labels.name}, so "
            "they cannot be told from noise; let fewer terms vary by group, or use larger groups"
        )
