"""The specification of a generalised linear model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tslm.api.specification import Specification
from tslm.errors import TslmError, one_of
from tslm.estimators.base import Estimator
from tslm.estimators.glm import FAMILIES, Generalised


@dataclass(frozen=True, repr=False, eq=False)
class GLM(Specification):
    """A generalised linear model, for counts, yes/no outcomes and positive amounts.

    Forecasts are distributions of the outcome, with the coefficients' uncertainty. `.mean` and
    `.fitted` are the mean at the estimates: for a yes/no outcome, its probability.

    Args:
        formula: The model in R's notation. `offset(log(exposure))` adds a term with coefficient 1.
        family: "binomial", "poisson", "negative_binomial", "gamma" or "gaussian".
        link: "logit", "probit" or "cloglog" for the binomial; "log", "identity" or "sqrt" for
            counts; "inverse", "log" or "identity" for the gamma; "identity", "log" or "inverse"
            for the Gaussian. The first of each is the default, as in R.
        weights: A column of R's prior weights. For the binomial these are the trials, and the
            response is the share of successes. They are 1 in the future, unless given there.
        env: Constants and vectorised functions that the formula may use.
    """

    family: str
    link: str | None = None
    weights: str | None = None

    def _estimator(self) -> Estimator:
        one_of(self.family, FAMILIES, "family")
        links = FAMILIES[self.family].links
        link = next(iter(links)) if self.link is None else self.link
        one_of(link, links, f"For the {self.family} family, link")
        if self.weights is not None and not isinstance(self.weights, str):
            raise TslmError('weights names a column of the data, as in weights="trials".')
        return Generalised(self.family, link)

    def _plan_options(self) -> dict[str, Any]:
        return {"weights": self.weights}
