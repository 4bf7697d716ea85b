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

    Forecast quantiles never cross. The five default quantiles are always fitted, so the median
    and the 80% and 95% limits are regression quantiles; other levels are interpolated.

    Args:
        formula: The model in R's notation.
        quantiles: One probability or several, for `tidy()` to show. With one, `.fitted` is its
            line; with several, the median's.
        widen: Whether forecast intervals also allow for the lines' own error. By default a
            forecast quantile is the fitted line itself.
        env: Constants and vectorised functions that the formula may use.
    """

    quantiles: float | Sequence[float] = TABLE_QUANTILES
    widen: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "quantiles", _probabilities(self.quantiles))
        super().__post_init__()

    def _estimator(self) -> Estimator:
        one_of(self.widen, [False, True], "widen")
        return QuantileRegression(_probabilities(self.quantiles), self.widen)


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
