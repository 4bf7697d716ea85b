"""`model`, `backtest` and `new_data`, given a Dask frame and checked arguments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tslm.api.on_dask import steps
from tslm.api.on_dask.binding import Bound, Plans, bind
from tslm.api.on_dask.forecast import DaskForecast
from tslm.api.on_dask.frames import dask_frame
from tslm.api.on_dask.futures import with_bound_models
from tslm.api.on_dask.reading import Whole, read_history
from tslm.api.on_dask.table import DaskModelTable
from tslm.api.on_dask.tasks import Lazy, Parts, each, finish, kept
from tslm.data import Panel, future_frame
from tslm.forecasting import Options, Result
from tslm.workflows.backtest import forecast_folds, origins

Spacing = tuple[int, int, int | None]  # init, step and window


def _read(data: Any, plans: Plans, layout: dict[str, Any]) -> tuple[Parts, Whole, Lazy]:
    panels, whole = read_history(data, list(plans.values()), layout)
    panels = kept(panels)
    finish(panels, bool)
    return panels, whole, bind(panels, whole.directory, plans)


def model(data: Any, plans: Plans, layout: dict[str, Any], on_error: str) -> DaskModelTable:
    """Fit every partition, and leave the fits on the workers."""
    panels, whole, bound = _read(data, plans, layout)
    parts = kept(each(steps.fit, panels, bound, on_error=on_error))
    # Each fit holds its panel, which a worker would otherwise count, and spill, a second time.
    del panels
    return DaskModelTable(parts, whole, plans)


def _backtest(panel: Panel, bound: Bound, spacing: Spacing, **options: Any) -> Result | None:
    panel = bound.adopt(panel)
    windows = origins(panel, *spacing)
    if not windows.count.any():
        return None
    return forecast_folds(bound.programs, panel, windows, **options)


def backtest(
    data: Any,
    plans: Plans,
    layout: dict[str, Any],
    spacing: Spacing,
    h: object,
    options: Options,
    predictors: Mapping[str, Any] | None,
) -> DaskForecast:
    """Backtest every partition, and leave the results on the workers."""
    panels, whole, bound = _read(data, plans, layout)
    asked = {"h": h, "options": options, "predictors": with_bound_models(predictors, panels, whole)}
    parts = kept(each(_backtest, panels, bound, spacing=spacing, **asked))
    del panels
    return DaskForecast(parts, whole, plans)


def new_data(data: Any, h: object, layout: dict[str, Any]) -> Any:
    """Return the next times of each series as a Dask frame."""
    panels, whole = read_history(data, [], layout)
    panels = kept(panels)
    finish(panels, bool)
    return dask_frame(each(future_frame, panels, h=h), whole.directory)
