"""The accuracy of forecasts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd

from tslm.api.base import ForecastBase


class ForecastAccuracy(ForecastBase):
    """How near the forecasts came to what happened."""

    def accuracy(
        self, data: Any = None, by: str | Sequence[str] | None = None, point: str = "mean"
    ) -> pd.DataFrame:
        """Score the forecasts against actual values.

        Args:
            data: A frame that holds the response at the times forecast. A backtest needs none.
            by: What to group by in place of the series: keys, the time, ".h" or ".origin".
                Scenarios and models are always kept apart, so ".model" pools all series.
            point: The point forecast: "mean" or "median".

        Returns:
            `ME RMSE MAE MPE MAPE MASE RMSSE ACF1 CRPS winkler_95 coverage_80 coverage_95 n` for
            each group; for a backtest also `.type`, "ex-post" if true predictors were used.
        """
        from tslm.tables import accuracy

        return accuracy.of_forecast(self._result, data, by, point)
