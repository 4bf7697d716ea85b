"""The verbs that look ahead."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tslm.api.base import TableBase
from tslm.api.forecast import Forecast
from tslm.tables import forecasts
from tslm.tables import planning as planning_tables
from tslm.workflows import forecast as workflow
from tslm.workflows import planning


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

    def sensitivity(
        self,
        given: Mapping[str, Any] | None = None,
        h: int | str = 1,
        changes: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """Move one predictor at a time, and see how far the forecast's total moves.

        Args:
            given: The baseline, as in a scenario. A predictor left out stays at its last value.
            h: The horizon that is totalled.
            changes: How far to move some predictors: an amount each way, or a pair such as
                `(-1, 2)`. By default one standard deviation of the history. A factor goes to
                its lowest and highest levels.

        Returns:
            A row for each `predictor`, the widest first: its `low` and `high` values, the
            expected totals `.base`, `.at_low` and `.at_high`, and the `.swing` between those two.
        """
        found = planning.sensitivity(self._fits, given, h, changes)
        return planning_tables.sensitivity(self._fits, found)

    def solve(
        self,
        predictor: str,
        target: float,
        prob: float = 0.5,
        given: Mapping[str, Any] | None = None,
        h: int | str = 1,
        total: bool = False,
    ) -> pd.DataFrame:
        """Find the value of a predictor at which the response reaches a target.

        The value is held from the first step on. Of several, the one nearest to the
        predictor's past average is taken.

        Args:
            predictor: What to solve for; also the name of the result's column.
            target: The response's value.
            prob: The probability of reaching at least the target.
            given: The other predictors, as in a scenario.
            h: The horizon; there is a row for each step.
            total: Whether the target is for the sum over the horizon, with one row.
        """
        rows, values = planning.solve(self._fits, predictor, target, prob, given, h, total)
        return planning_tables.solution(rows, predictor, values)
