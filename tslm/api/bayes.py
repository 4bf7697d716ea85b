"""Bayesian regression."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tslm.api.specification import Specification
from tslm.errors import FormulaError, TslmError, one_of, whole_number
from tslm.estimators.base import Estimator
from tslm.estimators.bayes.estimator import Bayes
from tslm.estimators.bayes.priors import Prior
from tslm.estimators.bayes.sampling import Settings
from tslm.formula import parse


@dataclass(frozen=True, repr=False, eq=False)
class BayesLM(Specification):
    """Bayesian regression by the No-U-Turn sampler. Fitting needs the `bayes` extra.

    `tidy` gives posterior means, highest-density intervals, R-hat and effective sample sizes.
    Forecasts are posterior predictive.

    Args:
        formula: The model in R's notation. `(x | g)` terms make it hierarchical.
        family: The errors: "gaussian", or "student" to withstand outliers.
        sigma: A one-sided formula, such as `"~ Month"`, for the log of a changing spread.
        priors: Frozen SciPy distributions, by the name of a term, a coefficient, "sigma", "nu",
            "sigma[Month]" or "sd[x | g]". The others are wide, on the scale of the data.
        draws: The draws kept from each chain.
        seed: The same seed gives the same draws.
        chains: The number of chains.
        tune: The draws that each chain spends on tuning; by default 150 to 300.
        target_accept: Nearer to 1, the sampler takes shorter steps. By default it does so by
            itself, in a second run, if the first diverges or mixes poorly.
        weights: A column of precisions. They are 1 in the future, unless given there.
        env: Constants and vectorised functions that the formulas may use.
    """

    family: str = "gaussian"
    sigma: str | None = None
    priors: Mapping[str, Any] | None = None
    draws: int = 1000
    seed: int | None = 0
    chains: int = 4
    tune: int | None = None
    target_accept: float | None = None
    weights: str | None = None

    def _estimator(self) -> Estimator:
        one_of(self.family, ["gaussian", "student"], "family")
        if self.weights is not None and not isinstance(self.weights, str):
            raise TslmError('weights names a column of the data, as in weights="w".')
        priors = {} if self.priors is None else self.priors
        if not isinstance(priors, Mapping) or not all(isinstance(name, str) for name in priors):
            raise TslmError('priors must be a dict such as {"x": scipy.stats.norm(0, 10)}.')
        accept = self.target_accept
        if accept is not None and not (isinstance(accept, float) and 0 < accept < 1):
            raise TslmError(f"target_accept must be between 0 and 1; got {accept!r}.")
        settings = Settings(
            draws=whole_number(self.draws, "draws", 10),
            tune=None if self.tune is None else whole_number(self.tune, "tune", 20),
            chains=whole_number(self.chains, "chains"),
            seed=0 if self.seed is None else whole_number(self.seed, "seed", 0) % 2**64,
            target_accept=accept,
        )
        stored = {name: Prior.of(prior, name) for name, prior in priors.items()}
        return Bayes(self.family == "student", stored, settings)

    def _plan_options(self) -> dict[str, Any]:
        if self.sigma is None:
            return {"weights": self.weights}
        if not isinstance(self.sigma, str) or not self.sigma.lstrip().startswith("~"):
            raise FormulaError(
                f'sigma must be a one-sided formula, as in sigma="~ Month"; got {self.sigma!r}. A '
                'prior for it goes in priors={"sigma": ...}.'
            )
        spread = parse(self.sigma, one_sided=True)
        if spread.expansion(()).groupings:
            raise FormulaError('sigma takes no (x | g) term. For a spread by group, use "~ g".')
        return {"weights": self.weights, "spread": spread}
