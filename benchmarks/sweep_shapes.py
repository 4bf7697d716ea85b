"""Sweep: shapes of data."""

from functools import partial

from benchmarks import sweep_data as data
from benchmarks.sweep_data import Shape, Subject
from benchmarks.sweep_plain import Plain
from benchmarks.sweep_timing import HOW_TO_READ, Case, sweep

SIZES = (1, 500, 5_000)
SHAPES = {
    "one series": Shape(data.one_series, (100, 20_000, 200_000), "hours", season="hour"),
    "500 predictors": Shape(data.wide, (750, 1_000, 10_000), "rows", "y ~ .", "", "hour"),
    "short series": Shape(
        partial(data.panel, steps=12),
        (1, 10_000, 100_000),
        "series x 12",
        "y ~ trend() + x",
        "y ~ t + x",
        init=9,
    ),
    "all starting on different days": Shape(data.staggered, SIZES, season="dayofweek"),
    "gaps": Shape(data.gappy, SIZES),
    "two keys": Shape(data.two_keys, SIZES),
    "integer keys": Shape(data.integer_keys, SIZES),
    "object keys": Shape(data.object_keys, SIZES),
    "periods": Shape(data.periods, SIZES),
    "zoned hours": Shape(data.zoned, (1, 200, 2_000), "series x 144", season="hour", init=132),
    "shuffled rows": Shape(data.shuffled, SIZES),
}


def tables(subject):
    fit = subject.fit
    return fit.glance(), fit.tidy(), fit.augment(), fit.ljung_box()


def cases():
    found = []
    for name, shape in SHAPES.items():
        found += [
            Case(f"{name}: `model`", shape, Subject.model, Plain.model),
            Case(
                f"{name}: `forecast`",
                shape,
                lambda s: s.forecast().to_frame(),
                Plain.forecast,
                True,
            ),
            Case(f"{name}: four tables", shape, tables, Plain.tables, True),
            Case(f"{name}: `backtest`", shape, lambda s: s.backtest().accuracy(), Plain.backtest),
        ]
    return found


def run(bench):
    sweep(bench, cases())
    bench.note(
        f"The model is `{data.FORMULA}`, and series have 60 steps unless stated. "
        "The four tables are `glance`, `tidy`, `augment` and `ljung_box`. Forecasts are 12 steps, "
        "to intervals; backtests are 3 steps from up to 12 origins, with `accuracy`."
    )
    bench.note(
        "With 500 predictors, tables alone are slower than from a finished statsmodels fit, which "
        "keeps its design and pseudo-inverse, each as large as the data. tslm keeps neither, and "
        "pays for the leverages in `glance` and not in the fit. With the fit counted it is faster."
    )
    bench.note(HOW_TO_READ)
