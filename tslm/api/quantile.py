"""The specification of a quantile regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tslm import limits
from tslm.api.specification import Specification
from tslm.errors import TslmError, one_of
from tslm.estimators.base import Estimator
from tslm.estimators.quantile import TABLE_QUANTILES, QuantileRegression

MOST_QUANTILES = 1_000


@dataclass(frozen=True, repr=False, eq=False)
class QuantileLM(Specification):
    """Quantile regression: a line for each quantile of the response, at the exact optimum.

    Forecast quantiles never cross. Quantiles 0.025, 0.1, 0.5, 0.9 and 0.975 are always fitted, so
    the median and the 80% and 95% limits each rest on a line; other levels are interpolated.

    Args:
        formula: The model in R's notation.
        quantiles: One probability or several, for `tidy()` to show; by default those five. With
            one, `.fitted` is its line; with several, the median's.
        widen: Whether forecasts move the lines outwards for their own error, as measured by
            cross-validation. By default they do, unless `quantiles` is given: a forecast quantile
            is then the fitted line itself, as R's `predict` gives it.
        env: Constants and vectorised functions that the formula may use.
    """

    quantiles: float | Sequence[float] | None = None
    widen: bool | None = None

    def __post_init__(self) -> None:
        if self.quantiles is not None:
            object.__setattr__(self, "quantiles", _probabilities(self.quantiles))
        super().__post_init__()

    def _estimator(self) -> Estimator:
        one_of(self.widen, [None, False, True], "widen")
        widen = self.quantiles is None if self.widen is None else self.widen
        quantiles = TABLE_QUANTILES if self.quantiles is None else _probabilities(self.quantiles)
        return QuantileRegression(quantiles, widen)


def _probabilities(quantiles: object) -> tuple[float, ...]:
    """Return distinct, increasing probabilities, rounded so that 0.1 + 0.2 is 0.3."""
    refusal = TslmError(
        f"quantiles must be between 0 and 1, as in [0.1, 0.5, 0.9]; got {quantiles!r:.200}."
    )
    try:
        values = np.unique(np.array(quantiles, dtype=np.float64).round(12))
    except (TypeError, ValueError):
        raise refusal from None
    if np.ndim(quantiles) > 1 or not len(values) or not ((values > 0) & (values < 1)).all():  # type: ignore[arg-type]
        raise refusal
    limits.check(len(values), MOST_QUANTILES, "quantiles", "Others are interpolated.")
    return tuple(values.tolist())
