"""Backtests and rolling fits."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd
from statsmodels.regression.rolling import RollingOLS

import tslm
from benchmarks.harness import Bench

_FABLE_SETUP = """
suppressMessages({library(fable); library(tsibble); library(dplyr)})
retail <- tsibbledata::aus_retail |> select(State, Industry, Month, Turnover)
few <- retail |> filter(State == "Victoria", Industry %in% c("Food retailing", "Liquor retailing"))
"""
_FABLE = """
forecasts <- few |> filter(Month < max(Month)) |> stretch_tsibble(.init = 120) |>
  model(TSLM(log(Turnover) ~ trend() + season())) |> forecast(h = 12)
suppressWarnings(accuracy(forecasts, few))
"""
_FABLE_ORIGINS = 2 * (441 - 120)


def run(bench: Bench) -> None:
    _backtest(bench)
    _rolling(bench)


def _backtest(bench: Bench) -> None:
    retail = tslm.datasets.load("aus_retail")
    spec = tslm.TSLM("log(Turnover) ~ trend() + season()")

    def ours() -> pd.DataFrame:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Left out 2 series")
            return tslm.backtest(retail, spec, h=12, init=120).accuracy()

    origins = int((retail.groupby(["State", "Industry"], observed=True).size() - 120).clip(0).sum())
    seconds = bench.r(_FABLE, setup=_FABLE_SETUP, repeats=1)
    bench.compare(
        f"aus_retail, init=120, h=12, all {origins:,} origins, with accuracy",
        ours,
        {"fable": seconds and seconds * origins / _FABLE_ORIGINS},
        at_least=1000,
    )
    bench.note("fable is scaled from two series, and computes only the point measures.")


def _rolling(bench: Bench) -> None:
    rng, names = np.random.default_rng(0), [f"x{number}" for number in range(1, 6)]
    data = pd.DataFrame(rng.normal(size=(200_000, 5)), columns=names).rename_axis("t")
    data["y"] = data.sum(axis=1) + rng.normal(size=len(data))
    spec = tslm.TSLM("y ~ " + " + ".join(names))
    try:
        import polars as pl
        import polars_ds as pds
    except ImportError:
        peer = None
    else:
        table = pl.from_pandas(data)
        fit = pds.rolling_lin_reg(*names, target="y", window_size=250, add_bias=True)

        def peer() -> object:
            return table.select(fit)

    bench.compare(
        "rolling, 200,000 rows, 5 predictors, window 250, estimates alone",
        lambda: tslm.rolling(data, spec, window=250, inference=False),
        {"polars-ds": peer},
        at_least=2,
    )

    part = data.head(len(data) // 20)

    def statsmodels() -> object:
        result = RollingOLS(part["y"], part[names].assign(constant=1.0), window=250).fit()
        return result.params, result.bse, result.pvalues

    bench.compare(
        "the same, with standard errors and tests",
        lambda: tslm.rolling(data, spec, window=250),
        {"statsmodels": 20 * bench.time(statsmodels, repeats=1)},
    )
    bench.note("statsmodels is scaled from a twentieth of the rows.")
