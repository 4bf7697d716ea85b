"""The verbs that look ahead."""

from __future__ import annotations

from typing import Any

import pandas as pd

from tslm.api.base import TableBase
from tslm.api.forecast import Forecast
from tslm.tables import forecasts
from tslm.workflows import forecast as workflow


class FutureVerbs(TableBase):
    """Forecasts, simulated paths and planning questions."""

    def forecast(
        self,
        h: int | str | None = None,
        new_data: Any = None,
        *,
        interval: str = "prediction",
        approx_normal: bool = False,
        bootstrap: bool = False,
        calibrate: bool = False,
        times: int | None = None,
        seed: int | None = None,
    ) -> Forecast:
        """Forecast every series from its own end, or at the rows of `new_data`.

        Args:
            h: Steps, or a duration such as "2 years". By default two seasonal periods, or 2.
            new_data: The future: a frame of times and predictors, a dict of assumptions,
                `scenarios(...)` or `scenario_grid(...)`.
            interval: "confidence" gives bands for the regression line, not for new outcomes.
            approx_normal: Whether to use normal in place of t distributions, as fable does.
            bootstrap: Whether to resample the residuals in place of normal errors.
            calibrate: Whether to size the intervals by the model's own rolling-origin errors.
            times: The number of draws, where a result is simulated; by default 5,000.
            seed: The seed of those draws. Without one, results still repeat.
        """
        if new_data is None and (hasattr(h, "columns") or isinstance(h, workflow.FUTURE_TYPES)):
            h, new_data = None, h
        options = workflow.read_options(interval, approx_normal, bootstrap, times, seed)
        return Forecast(workflow.forecast(self._fits, h, new_data, options, calibrate))

    def generate(
        self,
        h: int | str | None = None,
        times: int = 1,
        seed: int | None = None,
        *,
        new_data: Any = None,
        bootstrap: bool = False,
    ) -> pd.DataFrame:
        """Simulate future paths, as `.rep` and `.sim`. Each path draws its own coefficients.

        Args:
            h: Steps, or a duration.
            times: The number of paths for each series.
            seed: Makes the paths repeatable.
            new_data: The future, as in `forecast`. Scenarios share their shocks.
            bootstrap: Whether to resample the residuals in place of normal errors.
        """
        return forecasts.paths(*workflow.generate(self._fits, h, new_data, times, seed, bootstrap))
