"""`backtest`: forecasts from many past origins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tslm.api.forecast import Forecast
from tslm.api.specification import Specification, is_dask, named_plans
from tslm.errors import TslmError, whole_number
from tslm.fitting import Program, read_panel
from tslm.workflows.backtest import forecast_folds, origins
from tslm.workflows.forecast import read_options


def backtest(
    data: Any,
    /,
    *specs: Specification,
    h: int | str,
    init: int,
    step: int = 1,
    window: int | None = None,
    predictors: Mapping[str, Any] | None = None,
    times: int | None = None,
    seed: int | None = None,
    index: str | bool | None = None,
    key: str | Sequence[str] | None = None,
    freq: str | None = None,
    week_label: str | None = None,
    **named_specs: Specification,
) -> Forecast:
    """Fit each model at many past origins, and forecast the rows that follow each.

    Nothing after an origin reaches its fit, its transformation or its MASE scale.

    Args:
        data: A frame, as for `model`.
        *specs: Models, named by their text.
        h: How far ahead to forecast: steps, or a duration such as "1 year".
        init: The number of rows in each series' first fit.
        step: The number of rows between origins.
        window: Fit only this many of the latest rows; by default, all up to the origin.
        predictors: How to forecast predictors from each origin, as in a scenario:
            `{"x": NAIVE("x")}` or `{"x": last()}`. Any other takes its true later values, and the
            backtest is then labelled ex-post.
        times: The number of paths, for forecasts that must be simulated.
        seed: Their seed.
        index: The column or index level that holds the time; False for row order.
        key: The column or columns that tell series apart.
        freq: The frequency, if it should not be inferred.
        week_label: Whether a weekly date is its week's "start" or "end".
        **named_specs: Models, named by their keyword.

    Returns:
        A forecast whose tables have `.origin` and `.h`, and whose `accuracy()` needs no data.
    """
    plans, options = named_plans(specs, named_specs), read_options(times=times, seed=seed)
    init, step = whole_number(init, "init"), whole_number(step, "step")
    window = None if window is None else whole_number(window, "window")
    if window is not None and window > init:
        raise TslmError(
            f"window={window} is longer than the first fit, init={init}. Use init={window} or more."
        )
    if predictors is not None and not isinstance(predictors, Mapping):
        raise TslmError(
            'predictors is a dict such as {"x": NAIVE("x")} or {"x": tslm.last()}; '
            f"got a {type(predictors).__name__}."
        )
    layout: dict[str, Any] = {"index": index, "key": key, "freq": freq, "week_label": week_label}
    if is_dask(data):
        from tslm.api.on_dask import entries

        return entries.backtest(data, plans, layout, (init, step, window), h, options, predictors)
    panel = read_panel(data, list(plans.values()), needs_time=True, **layout)
    programs = {name: Program.bind(plan, panel) for name, plan in plans.items()}
    windows = origins(panel, init, step, window)
    return Forecast(forecast_folds(programs, panel, windows, h, options, predictors))
