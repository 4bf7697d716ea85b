"""The linear mixed model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tslm.api.specification import Specification
from tslm.errors import FormulaError, TslmError, one_of
from tslm.estimators.base import Estimator
from tslm.estimators.mixed.estimator import Mixed
from tslm.formula import parse


@dataclass(frozen=True, repr=False, eq=False)
class MixedLM(Specification):
    """A linear model whose intercept or slopes vary by group, as in lme4.

    Where the group is a key of the data, one model pools those series, and the key is absent from
    `tidy` and `glance`. A group that the fit has not seen is forecast from the population.

    Args:
        formula: The model, with one or more `(x | g)` terms: `"Weight ~ Time + (Time | Pig)"`.
        reml: False fits by maximum likelihood, so that criteria compare across fixed terms.
        weights: A column of precisions. They are 1 in the future, unless given there.
        env: Constants and vectorised functions that the formula may use.
    """

    reml: bool = True
    weights: str | None = None

    def _estimator(self) -> Estimator:
        one_of(self.reml, [True, False], "reml")
        if self.weights is not None and not isinstance(self.weights, str):
            raise TslmError('weights names a column of the data, as in weights="w".')
        if not parse(self.formula).expansion(()).groupings:
            raise FormulaError(
                "MixedLM needs a term that varies by group, such as (1 | g) or (x | g). Without "
                "one, use TSLM."
            )
        return Mixed(self.reml)

    def _plan_options(self) -> dict[str, Any]:
        return {"weights": self.weights}
