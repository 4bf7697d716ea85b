"""What each command does."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import pandas as pd

import tslm
from tslm.cli.inputs import read_data, read_scenarios
from tslm.cli.options import MODEL_OPTIONS, MODELS
from tslm.cli.output import show_plot, show_table, show_text
from tslm.errors import TslmError


def report(options: Namespace) -> None:
    """Print the report, or write it or its coefficients."""
    data, roles = read_data(options)
    fit = tslm.model(data, _specification(options), **roles)
    show_plot(fit.plot_residuals, options.plot)
    if options.out is None or options.out.lower().endswith(".txt"):
        show_text(fit.report_text(), options.out)
    else:
        show_table(fit.tidy(), options.out, "Coefficients")


def forecast(options: Namespace) -> None:
    """Give the forecast's table."""
    data, roles = read_data(options)
    future = None if options.scenarios is None else read_scenarios(options, data, roles)
    fit = tslm.model(data, _specification(options), **roles)
    result = fit.forecast(h=options.h, new_data=future, calibrate=options.calibrate)
    level = _levels(options)
    if options.total is not None:
        result = result.total(by=None if options.total == "all" else options.total)
    table = result.to_frame(level=level)
    show_plot(lambda: result.plot(level=level), options.plot)
    show_table(table, options.out, "Forecast")


def backtest(options: Namespace) -> None:
    """Give the accuracy by horizon, or every forecast."""
    if options.level and not options.forecasts:
        raise TslmError("--level applies to the table of --forecasts; add that, or leave it out.")
    data, roles = read_data(options)
    lengths = _series_lengths(data, roles)
    h, init = options.h, options.init
    if h is None:
        h = len(tslm.new_data(data, None, **roles)) // len(lengths)
    if init is None:
        init = options.window or max(int(lengths.median()) // 2, 1)
    spec = _specification(options)
    result = tslm.backtest(
        data, spec, h=h, init=init, step=options.step, window=options.window, **roles
    )
    table = result.to_frame(_levels(options)) if options.forecasts else result.accuracy(by=".h")
    show_plot(result.plot_accuracy, options.plot)
    show_table(table, options.out, "Backtest")


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "report": report,
    "forecast": forecast,
    "backtest": backtest,
}


def _specification(options: Namespace) -> Any:
    name, accepted = MODELS[options.model]
    given = {key: getattr(options, key) for key in MODEL_OPTIONS if getattr(options, key)}
    if unsuited := [key for key in given if key not in accepted]:
        raise TslmError(f"--{unsuited[0]} does not apply to --model {options.model}.")
    if options.model == "glm" and "family" not in given:
        raise TslmError("--model glm needs --family, such as --family poisson.")
    return getattr(tslm, name)(options.formula, **given)


def _levels(options: Namespace) -> tuple[float, ...]:
    return tuple(level for part in options.level or [[80, 95]] for level in part)


def _series_lengths(data: pd.DataFrame, roles: dict[str, Any]) -> pd.Series:
    if not roles["key"]:
        return pd.Series([len(data)])
    return data.groupby(roles["key"], observed=True, dropna=False).size()
