"""What a worker does with one partition. Each step calls the code that local data run."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.api.on_dask.binding import Bound, Plans
from tslm.api.on_dask.futures import own_future
from tslm.api.on_dask.panels import joined_fits, recoded, some_rows
from tslm.api.on_dask.routing import Directory
from tslm.api.on_dask.selection import matching
from tslm.api.table import ModelTable
from tslm.data import Factor, Panel, conform
from tslm.fitting import Fits, fit_model, panel_of, report_problems
from tslm.forecasting import Options, Result
from tslm.workflows import best as choosing
from tslm.workflows import forecast as forecasting
from tslm.workflows import refit


def chooses_terms(plans: Plans) -> bool:
    """Tell whether some model's components depend on the series, and not just on the formula."""
    return any(plan.kind == "AutoTSLM" for plan in plans.values())


def fit(panel: Panel, bound: Bound, on_error: str) -> Fits:
    """Fit every model."""
    panel = bound.adopt(panel)
    fits = {name: fit_model(one.plan, panel, one) for name, one in bound.programs.items()}
    report_problems(fits, on_error)
    return fits


def table(fits: Fits, verb: str, arguments: tuple, options: dict[str, Any]) -> pd.DataFrame:
    """Call a verb of the local table."""
    return getattr(ModelTable(fits), verb)(*arguments, **options)


def failures(fits: Fits) -> pd.DataFrame:
    """List the failures."""
    return ModelTable(fits).failures


def selected(fits: Fits, models: Collection[str], keys: Mapping[str, tuple]) -> Fits:
    """Keep some models and series. A model without a series here stays, as others may have one."""
    series = matching(panel_of(fits), keys)
    return {name: fits[name].take(series) if keys else fits[name] for name in models}


def best(fits: Fits, criterion: str) -> Fits:
    """Keep each series only in its best model."""
    winners, nobody = choosing.best(fits, criterion), np.zeros(panel_of(fits).n_series, dtype=bool)
    return {name: winners.get(name) or one.covering(nobody) for name, one in fits.items()}


def trimmed(fits: Fits) -> Fits:
    """Let go of the rows of series that were not selected, before the fits travel."""
    panel = some_rows(panel_of(fits), slice(None))
    return {name: replace(one, panel=panel) for name, one in fits.items()}


def merged(parts: list[Fits], directory: Directory) -> Fits:
    """Join the fits of several partitions."""
    return joined_fits(parts, directory.keys)


def later_rows(fits: Fits, frame: pd.DataFrame | None, digest: pd.DataFrame) -> Panel | None:
    """Read this partition's part of other data, with the levels of all of those data."""
    if frame is None:
        return None
    old = panel_of(fits)
    names = [name for one in fits.values() for name in one.program.columns if name in old.columns]
    example = conform(digest, old, names, optional=False)
    like = recoded(old, {n: x for n, x in example.columns.items() if isinstance(x, Factor)})
    return conform(frame, like, names, optional=False)


def new_history(fits: Fits, rows: Panel | None, appends: bool) -> Panel:
    """Return the data to estimate from again."""
    if rows is None:
        return panel_of(fits)
    return refit.longer_data(fits, rows) if appends else refit.other_data(fits, rows)


def estimated(fits: Fits, panel: Panel, bound: Bound, on_error: str) -> Fits:
    """Estimate the models again."""
    return refit.estimated(fits, bound.adopt(panel), on_error, bound.programs)


def applied(fits: Fits, rows: Panel, on_error: str) -> Fits:
    """Apply the old coefficients to other data."""
    return refit.refit(fits, rows, False, on_error)


def forecast(
    fits: Fits, frames: list[list], outline: Any, h: object, options: Options, calibrate: bool
) -> Result:
    """Forecast every model."""
    return forecasting.forecast(fits, h, own_future(outline, frames, fits), options, calibrate)


def paths(fits: Fits, frames: list[list], seed: int, outline: Any, **options: Any) -> pd.DataFrame:
    """Simulate paths."""
    future = own_future(outline, frames, fits)
    return ModelTable(fits).generate(new_data=future, seed=seed, **options)
