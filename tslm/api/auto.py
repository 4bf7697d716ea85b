"""The automatic model."""

from __future__ import annotations

from dataclasses import dataclass

from tslm.api.specification import Specification
from tslm.estimators.auto import Automatic
from tslm.estimators.base import Estimator
from tslm.formula import parse


@dataclass(frozen=True, repr=False, eq=False)
class AutoTSLM(Specification):
    """A regression that supplies its own transformation, trend and seasons, and lets them drift.

    The forecast is a mixture of many structural models on the raw, square-root and log scales,
    weighted by how well each explains the series. A series that was never negative is never
    forecast to be. `report()` says in plain words what was chosen.

    Args:
        formula: The response alone, `"y"`, or with predictors, `"y ~ price + holiday('US')"`.
            A transformation on the left is used as written, in place of the automatic one.
        env: Constants and vectorised functions that the formula may use.
    """

    def _estimator(self) -> Estimator:
        formula = parse(self.formula)
        response = formula.response_column(dict(self.env or {}))
        nodes = formula.right.walk() if formula.right else ()
        # Under a log, the response's own lags would feed back exponentially.
        return Automatic(any(node.kind == "name" and node.value == response for node in nodes))
