"""The plots of a forecast. Each loads matplotlib only when it is called."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tslm.api.base import ForecastBase
from tslm.errors import one_of, whole_number
from tslm.tables.forecasts import Levels, read_levels


class ForecastPlots(ForecastBase):
    """Plots. Each takes `ax=`, and returns the Axes or an array of them, as pandas does."""

    def plot(
        self,
        data: Any = None,
        *,
        level: Levels = (80, 95),
        hdi: bool = False,
        history: int | bool | None = None,
        point: str = "mean",
        ax: Any = None,
    ) -> Any:
        """Draw the forecasts after the history, with a panel for each of the first 16 series.

        Scenarios and models differ by colour. Past eight scenarios, each is a line without
        intervals. Totals and single steps are dots on bars. A backtest shows origins whose
        forecasts do not overlap.

        Args:
            data: A frame with later values of the response, to draw what actually happened.
            level: The intervals' coverage in percent: one, several or None.
            hdi: Whether they are the shortest intervals, in place of those with equal tails.
            history: How many steps of the past to show; True for all, False for none. By default
                20 for each step ahead, and at least 250.
            point: The line: "mean" or "median".
            ax: Axes to draw on, one for each panel.
        """
        from tslm.plots import backtests, fans, forecasts

        one_of(point, ["mean", "median"], "point")
        if history is not None and not isinstance(history, bool):
            history = whole_number(history, "history", 0)
        asked = fans.Request(np.sort(read_levels(level))[::-1], hdi, point, history, data)
        draw = forecasts.forecast if self._result.folds is None else backtests.origins
        return draw(self._result, asked, ax)

    def plot_components(self, scale: str | None = None, ax: Any = None) -> Any:
        """Draw each term's contribution: piled up at each time, or as a waterfall for one value.

        On a difference, this shows what drives the gap between two scenarios.

        Args:
            scale: "model" or "response", as in `components`.
            ax: Axes to draw on, one for each scenario, series and model.
        """
        from tslm.plots import drivers

        return drivers.components(self._result, scale, ax)

    def plot_accuracy(
        self,
        measures: str | Sequence[str] = ("RMSE", "coverage_95"),
        data: Any = None,
        point: str = "mean",
        ax: Any = None,
    ) -> Any:
        """Draw accuracy by the number of steps ahead, over all series, with a line for each model.

        Args:
            measures: Columns of `accuracy()`, a panel for each. For series of different sizes,
                use "MASE" or "RMSSE".
            data: A frame with the actual values. A backtest needs none.
            point: The point forecast: "mean" or "median".
            ax: Axes to draw on, one for each measure.
        """
        from tslm.plots import backtests
        from tslm.tables import accuracy

        table = accuracy.of_forecast(self._result, data, ".h", point)
        return backtests.accuracy(table, measures, ax)
