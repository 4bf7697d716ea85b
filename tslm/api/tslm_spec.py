"""The textbook model."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from tslm.api.specification import Specification
from tslm.errors import TslmError
from tslm.estimators.base import Estimator
from tslm.estimators.least_squares import LeastSquares


@dataclass(frozen=True, repr=False, eq=False)
class TSLM(Specification):
    """A time series linear model, fitted by least squares.

    Args:
        formula: The model in R's notation, such as `"log(y) ~ trend() + season() + price"`.
        weights: A column of precisions. They are 1 in the future, unless given there.
        errors: `"ar(2)"` fits autoregressive errors of that order by maximum likelihood, and
            `"ar"` chooses the order by AICc.
        env: Constants and vectorised functions that the formula may use.
    """

    weights: str | None = None
    errors: str | None = None

    def _estimator(self) -> Estimator:
        if self.weights is not None and not isinstance(self.weights, str):
            raise TslmError('weights names a column of the data, as in weights="w".')
        if self.errors is None:
            return LeastSquares()
        found = re.fullmatch(r"ar(?:\((\d{1,3})\))?", str(self.errors).lower().replace(" ", ""))
        if found is None:
            raise TslmError(f'errors must be "ar" or like "ar(2)"; got {self.errors!r}.')
        from tslm.estimators.autoregressive import AutoregressiveErrors

        order = None if found[1] is None else int(found[1])
        return LeastSquares() if order == 0 else AutoregressiveErrors(order)

    def _plan_options(self) -> dict[str, Any]:
        return {"weights": self.weights}
