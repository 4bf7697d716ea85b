"""Long series, and the cost of terms."""

import numpy as np
import pandas as pd

import tslm
from benchmarks.panels import POLARS_FASTEST, monthly_panel

ROWS = 1_000_000
# Periods in hours, with their harmonics; the weekly set stops short of the daily one's first.
SEASONS = {"day": (24, 10), "week": (168, 6), "year": (8766, 9)}
FORMULA = "y ~ trend() + x + I(x^2) + " + " + ".join(
    f"fourier('{name}', K={harmonics})" for name, (_, harmonics) in SEASONS.items()
)
FREQUENCIES = [
    2 * np.pi * k / period
    for period, harmonics in SEASONS.values()
    for k in range(1, harmonics + 1)
]
COLUMNS = 4 + 2 * len(FREQUENCIES)


def run(bench):
    long_series(bench)
    term_costs(bench)


def long_series(bench):
    rng = np.random.default_rng(0)
    t, x = np.arange(ROWS, dtype=float), rng.normal(15, 5, ROWS)
    y = 1e-5 * t + 0.1 * x**2 + np.sin(FREQUENCIES[0] * t) + rng.normal(size=ROWS)
    frame = pd.DataFrame({"time": pd.date_range("1900", periods=ROWS, freq="h"), "x": x, "y": y})

    def ours():
        return tslm.TSLM(FORMULA).fit(frame)

    def statsmodels():
        from statsmodels.api import OLS

        waves = [wave(angle * t) for angle in FREQUENCIES for wave in (np.sin, np.cos)]
        return OLS(y, np.array([np.ones(ROWS), t, x, x**2, *waves]).T).fit().params

    def polars():
        import polars as pl
        import polars_ds as pds

        angles = [pl.col("t") * angle for angle in FREQUENCIES]
        waves = [wave for angle in angles for wave in (angle.sin(), angle.cos())]
        columns = {f"c{at}": column for at, column in enumerate([pl.col("x") ** 2, *waves])}
        fit = pds.lin_reg("t", "x", *columns, target="y", **POLARS_FASTEST)
        return pl.LazyFrame({"t": t, "x": x, "y": y}).with_columns(**columns).select(fit).collect()

    assert len(ours().tidy()) == COLUMNS
    work = f"one series of {ROWS:,} rows and {COLUMNS} columns"
    peers = {"statsmodels": statsmodels, "polars-ds": polars}
    bench.compare(work, ours, peers, at_least={"statsmodels": 10, "polars-ds": 2}, repeats=3)
    bench.memory("the same", ours, ("design matrix", 8 * ROWS * COLUMNS), at_most=1)
    bench.note("On the long series, every time includes building the columns.")


def term_costs(bench):
    frame = monthly_panel(predictors=4)

    def fit(terms):
        spec = tslm.TSLM(f"y ~ trend() + season() + {terms}")
        return lambda: spec.fit(frame, index="date", key="id")

    for term, plain in {
        "lag(x1)": "x1",
        "lag(x1, 1:3)": "x1 + x2 + x3",
        "holiday('AU-VIC')": "x1",
        "spline(x1, df=4)": "x1 + x2 + x3 + x4",
    }.items():
        work = f"20,000 series x 120, trend, season and `{term}`"
        bench.compare(work, fit(term), {f"with `{plain}` instead": fit(plain)}, at_most=2)
