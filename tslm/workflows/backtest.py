"""Forecast from many past origins, each time from the data up to that origin alone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tslm import limits
from tslm.data import Factor, Panel
from tslm.errors import FitError, conclude, counted, listed, warn
from tslm.fitting import Fits, ModelFit, Program
from tslm.forecasting import Assumed, Folds, Futures, Options, Result, Situation
from tslm.forecasting.forecast import forecast_models
from tslm.formula.recursion import lags_read
from tslm.workflows.assumptions import read_assumptions
from tslm.workflows.backtest_fits import describe_failure, fit_folds
from tslm.workflows.windows import Windows, check_lengths


@dataclass(frozen=True)
class Observed(Assumed):
    """The rows that follow each fold. A predictor without a setting takes its true values."""

    # Each fold's whole series.
    whole: Panel = field(kw_only=True)

    def fill(self, situation: Situation, names: list[str]) -> tuple[np.ndarray, dict]:
        """Want only the cells at which the data have a row."""
        wanted, values = super().fill(situation, names)
        rows = self.whole.locate(situation.series[:, None], situation.steps)[None]
        unset = [name for name in names if name not in values and name in self.whole.columns]
        return wanted & (rows >= 0), values | {n: _at(self.whole, n, rows) for n in unset}


def observed(panel: Panel, name: str, series: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return a column's values, (1, S, H), at steps (1|S, H); NaN where there is none."""
    return _at(panel, name, panel.locate(series[:, None], steps)[None])


def by_row(panel: Panel, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the series and a column's value for every row, in order."""
    series, rows = panel.rows()
    return series, _at(panel, name, rows)


def _at(panel: Panel, name: str, rows: np.ndarray) -> np.ndarray:
    column = panel.column(name)
    if isinstance(column, Factor):
        codes = column.codes[rows]
        return np.where((rows >= 0) & (codes >= 0), codes, np.nan)
    return np.where(rows >= 0, column[rows], np.nan)


def origins(panel: Panel, init: int, step: int, window: int | None) -> Windows:
    """Place the origins: after `init` rows, then every `step` rows while a later row is left."""
    windows = Windows.between(init, panel.lengths - 1, step, window)
    check_lengths(panel, windows, f"a backtest needs more than init={init:,}", "Lower init=.")
    return windows


def forecast_folds(
    programs: dict[str, Program],
    panel: Panel,
    windows: Windows,
    h: object,
    options: Options,
    predictors: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> Result:
    """Fit every model at every origin, and forecast the rows that follow."""
    advice = "Raise step= or init=, or lower h=."
    limits.check(int(windows.count.sum()), limits.FORECAST_ROWS, "folds", advice)
    folds, sources = windows.views(panel), windows.sources
    horizon = panel.calendar.horizon(h, folds.last)
    reach = int((panel.last[sources] - folds.last).max())
    n_rows = int(np.minimum(horizon, reach).sum()) * len(programs)
    limits.check(n_rows, limits.FORECAST_ROWS, "forecasts", advice)
    fits = {name: fit_folds(program, panel, windows, folds) for name, program in programs.items()}
    if not quiet:
        _report(fits, sources)
    levels = {name: x.levels for name, x in panel.columns.items() if isinstance(x, Factor)}
    [settings] = read_assumptions([predictors or {}], fits, horizon, levels)
    future = Observed(np.minimum(horizon, reach), settings, whole=panel.take(sources))
    lenient = replace(options, is_lenient=True)
    result = forecast_models(
        fits, Futures((future,), levels=levels, source="the data"), lenient, quiet=quiet
    )
    is_ex_post = any(true_predictors(fit, future) for fit in fits.values())
    return replace(result, folds=Folds(panel, sources, is_ex_post))


def true_predictors(fit: ModelFit, future: Assumed) -> list[str]:
    """Name the columns whose true future values a model's backtest uses."""
    names = [*fit.program.predictors, fit.program.plan.weights]
    unset = [name for name in names if name in fit.panel.columns and name not in future.settings]
    return [name for name in unset if _shortest_lag(fit.program, name) < future.horizon.max()]


def _shortest_lag(program: Program, name: str) -> int:
    """Return 0 for a column that is read as it stands, and for a lag of varying length."""
    variables = [program.response.variable, *(x for one in program.recipes for x in one.variables)]
    lags = {lag for variable in variables for lag in lags_read(variable, name, lambda _: 0)}
    is_direct = name == program.plan.weights or name in dict(program.recipe.groupings)
    return 0 if is_direct else min(lags, default=0)


def _report(fits: Fits, sources: np.ndarray) -> None:
    """Raise if a model failed at every origin; warn once of other failures and idle columns."""
    failures = {
        name: (len(fit.failed), describe_failure(name, fit, 0), describe_failure(name, fit, -1))
        for name, fit in fits.items()
        if len(fit.failed)
    }
    conclude(_judge_failures, (len(sources), failures), tuple(fits))
    idle = {
        n: (fit.program.recipe.names, _never_estimated(fit, sources)) for n, fit in fits.items()
    }
    conclude(_judge_idle, idle)
    for message in dict.fromkeys(note for fit in fits.values() for note in fit.warnings):
        warn(message)


def _judge_failures(parts: list[tuple[int, dict[str, tuple]]], models: tuple[str, ...]) -> None:
    n_folds = sum(size for size, _ in parts)
    by_model = [[found[name] for _, found in parts if name in found] for name in models]
    for own in by_model:
        if sum(count for count, _, _ in own) == n_folds:
            raise FitError(f"No origin could be fitted. {own[-1][2]}")
    if failures := [failure for own in by_model for failure in own]:
        count = sum(count for count, _, _ in failures)
        warn(
            f"{count:,} of {counted(n_folds * len(models), 'fit')} failed, so their forecasts "
            f"are NaN and are not scored. {failures[0][1]}"
        )


def _judge_idle(parts: list[dict[str, tuple]]) -> None:
    texts = [
        f"{listed((column for column in columns if column in idle), 12)} from {name}"
        for name, (columns, _) in parts[0].items()
        if (idle := {column for part in parts for column in part[name][1]})
    ]
    if texts:
        warn(
            f"Dropped {'; '.join(texts)} at every origin of a series: a column that is constant "
            "or follows from earlier ones has no coefficient of its own."
        )


def _never_estimated(fit: ModelFit, sources: np.ndarray) -> list[str]:
    names = fit.program.recipe.names
    if not fit.dropped_columns()[1]:
        return []
    estimated = np.zeros((sources[-1] + 1, len(names)), dtype=bool)
    was_fitted = np.zeros(len(estimated), dtype=bool)
    for block in fit.blocks:
        kept = True if block.estimate.kept is None else block.estimate.kept
        folds, columns = np.nonzero(np.broadcast_to(kept, (len(block.series), len(names))))
        estimated[sources[block.series[folds]], columns] = True
        was_fitted[sources[block.series]] = True
    return [names[j] for j in np.flatnonzero(~estimated[was_fitted].all(axis=0))]
