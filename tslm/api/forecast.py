"""The result of a forecast."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from tslm.api.base import chosen_models
from tslm.api.forecast_accuracy import ForecastAccuracy
from tslm.api.forecast_plots import ForecastPlots
from tslm.errors import one_of
from tslm.forecasting import combine
from tslm.tables import display, forecasts
from tslm.tables.forecasts import Levels


class Forecast(ForecastAccuracy, ForecastPlots):
    """A distribution for each scenario, series, model and time. Made by `ModelTable.forecast`."""

    def __len__(self) -> int:
        return self._result.n_rows

    def __repr__(self) -> str:
        return display.of_forecast(self._result).text()

    def _repr_html_(self) -> str:
        return display.of_forecast(self._result).html()

    def select(
        self, model: str | Sequence[str] | None = None, scenario: Any = None, **keys: Any
    ) -> Forecast:
        """Return part of the forecast.

        Args:
            model: The name of a model to keep, or several.
            scenario: A scenario to keep, named as in `difference`, or a list of them.
            **keys: The value, or list of values, that each key must have.
        """
        result, cases = self._result, None
        if scenario is not None:
            names = scenario if isinstance(scenario, list | tuple) else [scenario]
            cases = np.array([combine.find_case(result, name) for name in names])
        series = result.panel.where(**keys) if keys else None
        return Forecast(combine.subset(result, chosen_models(model, result.fits), cases, series))

    def to_frame(self, level: Levels = (80, 95), hdi: bool = False) -> pd.DataFrame:
        """Return `.mean`, `.median` and intervals such as `.lower_95` and `.upper_95`.

        Args:
            level: The intervals' coverage in percent: one, several or None.
            hdi: Whether to give the shortest intervals in place of those with equal tails.
        """
        return forecasts.summary(self._result, level, hdi)

    hilo = to_frame

    def quantile(self, p: float | Iterable[float]) -> pd.DataFrame:
        """Return `.p` and `.quantile`, a row for each forecast and probability."""
        return forecasts.quantiles(self._result, p)

    def probability(self, above: Any = None, below: Any = None) -> pd.DataFrame:
        """Return the `.probability` that the outcome is above a limit, below one, or between two.

        Args:
            above: A number, or one for each row. The limit itself does not count.
            below: Likewise.
        """
        return forecasts.probability(self._result, above, below)

    def components(self, scale: str | None = None) -> pd.DataFrame:
        """Return a column for each term, with its contribution to the forecast.

        Args:
            scale: On the "model" scale, the default for plain steps, the columns add up to the
                forecast of the formula's left side. On the "response" scale, the default for
                totals and differences, they add up to `.mean`; `.other` then holds any part
                that no term owns, such as the bias adjustment of a logarithm.
        """
        return forecasts.components(self._result, scale)

    def total(self, by: str | None = None, actuals: bool = False) -> Forecast:
        """Return the forecast of a sum, allowing for the covariance between steps.

        Its tables gain `.steps`, the number of steps summed, and `.complete`.

        Args:
            by: "year", "quarter", "month", "week" or "day"; by default the whole horizon.
            actuals: Whether to add what was already observed of the first period.
        """
        if by is not None:
            one_of(by, combine.PERIODS, "by")
        return Forecast(combine.total(self._result, by, actuals))

    def difference(
        self, first: str | int | Mapping[str, Any], second: str | int | Mapping[str, Any]
    ) -> Forecast:
        """Return the forecast of one scenario less another, under the same shocks.

        Args:
            first: A scenario's name; in a grid, its number or a dict of its values.
            second: The scenario to subtract.
        """
        return Forecast(combine.difference(self._result, first, second))

    def to_csv(self, path: str | PathLike[str], level: Levels = (80, 95)) -> None:
        """Write `to_frame(level)` as CSV. A name in `.tsv` gives tabs, and one in `.gz` gzip."""
        from tslm.files.writing import write_csv

        write_csv(self.to_frame(level), path)

    def to_excel(self, path: str | PathLike[str], level: Levels = (80, 95)) -> None:
        """Write `to_frame(level)` as an Excel sheet, with real dates and numbers."""
        from tslm.files.writing import write_excel

        write_excel(self.to_frame(level), path, title="Forecast")
