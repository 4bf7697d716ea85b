"""The table of a rolling fit: `tidy()` for each window, by the window's last time."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from tslm.data import Factor, Panel
from tslm.errors import FitError, TslmError, counted, warn
from tslm.estimators.base import Inference
from tslm.fitting import Program
from tslm.tables.assemble import MODEL, beside, categorical, time_column
from tslm.tables.fits import tidy
from tslm.workflows.backtest_fits import describe_failure, fit_folds
from tslm.workflows.rolling import every_window, roll
from tslm.workflows.windows import Windows, can_run

_INFERENCE = ("std_error", "statistic", "p_value")


def rolling_table(
    name: str, program: Program, panel: Panel, window: int | None, inference: bool
) -> pd.DataFrame:
    """Fit every window, by running sums if they apply to all series."""
    windows = every_window(program, panel, window)
    if not can_run(program, panel, windows)[windows.count > 0].all():
        table = _from_rows(name, program, panel, windows)
        return table if inference else table.drop(columns=list(_INFERENCE), errors="ignore")
    columns, terms = roll(name, program, panel, windows, inference), program.recipe.names
    n_windows, k = columns["estimate"].shape
    leading = panel.key_columns(np.repeat(np.arange(panel.n_series), windows.count * k))
    leading[MODEL] = categorical(np.zeros(n_windows * k, dtype=np.int8), [name])
    times = time_column(panel, panel.steps[windows.stops(panel) - 1])
    leading |= {label: values.repeat(k) for label, values in times.items()}
    codes = np.arange(k, dtype=np.min_scalar_type(-k))
    results = {"term": categorical(np.tile(codes, n_windows), terms)}
    return beside(leading, results | {label: values.ravel() for label, values in columns.items()})


def _from_rows(name: str, program: Program, panel: Panel, windows: Windows) -> pd.DataFrame:
    views = windows.views(panel)
    fit = fit_folds(program, panel, windows, views)
    # A window that is too short for any fit is expected at the start of a recursive one.
    is_early = np.zeros(views.n_series, dtype=bool)
    if windows.length is None:
        is_fitted = np.ones(views.n_series, dtype=bool)
        is_fitted[fit.failed] = False
        tally = is_fitted.cumsum()
        is_early = tally == np.append(0, tally)[windows.offsets][windows.sources]
        is_early &= np.bincount(windows.sources, is_fitted)[windows.sources] > 0
    fit = fit.covering(~is_early)
    if len(fit.failed):
        reason = describe_failure(name, fit, 0 if fit.blocks else -1)
        if not fit.blocks:
            raise FitError(reason)
        warn(f"{len(fit.failed):,} of {counted(views.n_series, 'window')} are NaN. {reason}")
    for message in fit.warnings:
        warn(message)
    # As a key, each window's last step comes through to its rows.
    ends, codes = np.unique(views.last, return_inverse=True)
    keys = views.keys | {".end": Factor(codes.astype(np.int32), tuple(range(len(ends))))}
    table = tidy({name: replace(fit, panel=replace(views, keys=keys))}, Inference())
    if table.empty:
        raise TslmError(f"rolling() does not apply to {program.plan.text}: it has no coefficients.")
    steps = ends[table.pop(".end").to_numpy(dtype=np.intp)]
    [(label, times)] = time_column(panel, steps).items()
    table.insert(list(table.columns).index(MODEL) + 1, label, times)
    return table.assign(term=pd.Categorical(table["term"], table["term"].dropna().unique()))
