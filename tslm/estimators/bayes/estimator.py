"""Sample the posterior of each fitting unit in a block."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from tslm import limits
from tslm.errors import FitError
from tslm.estimators.base import Estimator, Fitted, too_few_rows
from tslm.estimators.bayes import adapter, sampling
from tslm.estimators.bayes.collapsed import Collapsed
from tslm.estimators.bayes.estimate import BayesFit
from tslm.estimators.bayes.model import Model, dependent_spread, match_priors, sigma_names
from tslm.estimators.bayes.posterior import EffectDraws, Posterior
from tslm.estimators.bayes.priors import Prior
from tslm.estimators.bayes.rowwise import Rowwise
from tslm.estimators.bayes.scalars import Scalar
from tslm.estimators.inputs import Sample
from tslm.estimators.mixed.rows import UnitRows, check_factor, no_solution
from tslm.linalg import Solution

_ENOUGH_DRAWS = 2_000


@dataclass(frozen=True)
class Bayes(Estimator):
    """Regression with normal or Student errors, by the No-U-Turn sampler."""

    takes_groupings: ClassVar[bool] = True
    # Series share no work, so each is a block.
    is_batched: ClassVar[bool] = False

    student: bool = False
    priors: dict[str, Prior] = field(default_factory=dict)
    settings: sampling.Settings = field(default_factory=sampling.Settings)

    def fit(self, sample: Sample) -> Fitted:
        adapter.require()
        priors = match_priors(self.priors, sample, self.student)
        rows = UnitRows.of(sample)
        n, k = rows.x.shape
        try:
            pooled = rows.least_squares() if n else no_solution(k)
            if n <= pooled.rank[0] * ("sigma" not in priors):
                raise FitError(too_few_rows(np.array([n]), k)[0])
            for factor in rows.factors:
                check_factor(factor)
            if repeated := dependent_spread(rows, sample, priors):
                raise FitError(f"{repeated} follows from the other terms of sigma; leave it out")
            # A prior of its own settles a coefficient that the data alone cannot.
            kept = pooled.kept | [name in priors for name in sample.names]
            null = None if pooled.null is None else pooled.null * ~kept[:, None]
            pooled = replace(pooled, kept=kept, null=null)
            if pooled.rss[0] == 0 and not priors:
                estimate = BayesFit.of(self._certain(rows, sample, pooled), pooled, priors)
            else:
                estimate = self._sample(rows, sample, pooled, priors)
        except FitError as error:
            pooled = no_solution(k)
            failed = BayesFit.of(self._certain(rows, sample, pooled), pooled, {})
            return Fitted(failed, dict.fromkeys(range(len(sample.y)), str(error)))
        return Fitted(estimate, warnings=tuple(estimate.doubts(with_figures=False)))

    def _sample(
        self, rows: UnitRows, sample: Sample, pooled: Solution, priors: dict[str, Prior]
    ) -> BayesFit:
        kept, n_draws = pooled.kept[0], self.settings.draws * self.settings.chains
        n_steps = n_draws + (self.settings.tune or 0) * self.settings.chains
        size = n_steps * (len(kept) + sum(factor.size for factor in rows.factors))
        limits.check(size, limits.SIMULATED_VALUES, "posterior values", "Lower draws= or tune=.")
        names = [name for name, keep in zip(sample.names, kept, strict=True) if keep]
        model = Model.of(replace(rows, x=rows.x[:, kept]), sample, names, priors, self.student)
        density: Collapsed | Rowwise
        if isinstance(model.sigma, Scalar) and not self.student and len(rows.factors) < 2:
            density = Collapsed(model, model.sigma)
        else:
            density = Rowwise(model)
        for chains in sampling.runs(density, self.settings):
            estimate = BayesFit.of(self._unpack(density, chains, sample, kept), pooled, priors)
            # From few draws the checks of mixing fail however good the sampler is.
            is_doubtful = n_draws >= _ENOUGH_DRAWS and estimate.doubts(with_figures=False)
            if not (is_doubtful or chains.diverging.any()):
                break
        return estimate

    def _unpack(
        self, density: Collapsed | Rowwise, chains: adapter.Chains, sample: Sample, kept: np.ndarray
    ) -> Posterior:
        """Turn the sampler's positions into the model's parameters."""
        model = density.model
        _, spread, tails, *others = (chains.positions[:, place] for place in model.places())
        roots = [c.draws(part) for c, part in zip(model.covariances, others, strict=True)]
        vectors = density.vectors(chains.positions, roots)
        coef = np.zeros((len(vectors), len(kept)))
        coef[:, kept] = vectors @ model.mean.to_coef.T
        if isinstance(model.sigma, Scalar):
            sigma = model.sigma.draws(spread[:, 0])[:, None]
        else:
            sigma = model.sigma.draws(spread) @ model.sigma.to_coef.T
        found = density.effects(chains.positions, vectors, roots, self.settings.seed)
        effects = [
            EffectDraws(factor.labels, (values @ c.basis.T)[None], (c.basis @ root)[None])
            for factor, c, values, root in zip(
                model.rows.factors, model.covariances, found, roots, strict=True
            )
        ]
        return Posterior(
            names=sample.names,
            coef=coef[None],
            sigma_names=sigma_names(sample),
            sigma=sigma[None],
            nu=None if model.nu is None else model.nu.draws(tails[:, 0])[None],
            effects=tuple(effects),
            chains=self.settings.chains,
            diverging=chains.diverging[None],
            energy=chains.energy[None],
        )

    def _certain(self, rows: UnitRows, sample: Sample, pooled: Solution) -> Posterior:
        """The posterior when the terms fit exactly: all its weight is at sigma = 0."""
        shape = (1, self.settings.draws * self.settings.chains)
        effects = []
        for factor in rows.factors:
            n_groups, q = len(factor.labels.levels), factor.z.shape[1]
            zeros = np.zeros((*shape, n_groups, q)), np.zeros((*shape, q, q))
            effects.append(EffectDraws(factor.labels, *zeros))
        return Posterior(
            names=sample.names,
            coef=np.repeat(pooled.coef[:, None], shape[1], axis=1),
            sigma_names=("sigma",),
            sigma=np.zeros((*shape, 1)),
            nu=None,
            effects=tuple(effects),
            chains=self.settings.chains,
            diverging=np.zeros(shape, dtype=bool),
            energy=np.zeros(shape),
        )
