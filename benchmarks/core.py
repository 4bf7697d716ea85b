"""Fitting and forecasting."""

import numpy as np
import pandas as pd

import tslm
from benchmarks.panels import frame_bytes, monthly_panel, polars_fit

SEASONAL = "y ~ trend() + season()"
PANELS = {
    "trend and season": {},
    "with two predictors": {"predictors": 2},
    "ragged, with gaps": {"ragged": True},
}


def run(bench):
    for shuffled in (False, True):
        for name, shape in PANELS.items():
            panel(bench, name, shuffled, shape)
    retail(bench)
    beer(bench)
    pandas = {"`import pandas`": bench.python("-c", "import pandas")}
    bench.compare("`import tslm`", bench.python("-c", "import tslm"), pandas, at_most=1.6)
    bench.note(
        "The panels are long pandas frames with text keys. polars-ds is given a polars frame, "
        "builds its trend and season columns, and returns coefficients only."
    )


def panel(bench, name, shuffled, shape):
    frame = monthly_panel(shuffled=shuffled, **shape)
    predictors = [column for column in frame if column.startswith("x")]
    spec = tslm.TSLM(" + ".join([SEASONAL, *predictors]))

    def fit():
        return tslm.model(frame, spec, index="date", key="id")

    def forecast():
        return fit().forecast(h=12).to_frame()

    peer = polars_fit(frame, predictors)
    peers = {"polars-ds": peer and bench.time(peer, repeats=3)}
    work = f"`model`, 20,000 series x 120, {name}{', rows shuffled' if shuffled else ''}"
    size = ("input frame", frame_bytes(frame))
    bench.compare(work, fit, peers, at_least=2 if shuffled else 5)
    bench.memory("the same", fit, size, at_most=3)
    if not shape and not shuffled:
        bench.compare("the same, `forecast(h=12)` and `to_frame`", forecast, peers, at_least=3)
        bench.memory("the same", forecast, size, at_most=3)


def retail(bench):
    frame = tslm.datasets.load("aus_retail")
    formula = "log(Turnover) ~ trend() + season()"
    fable = bench.r(
        f"aus_retail |> model(TSLM({formula})) |> forecast(h = 24) |> hilo(c(80, 95))",
        setup="suppressMessages(library(fpp3))",
        repeats=2,
    )
    bench.compare(
        "aus_retail, 152 series, fit to intervals at h=24",
        lambda: tslm.model(frame, tslm.TSLM(formula)).forecast(h=24).to_frame(),
        {"fable": fable},
        at_least=200,
    )


def beer(bench):
    import statsmodels.formula.api as smf

    frame = tslm.datasets.load("aus_production").loc["1992":]

    def statsmodels():
        steps = np.arange(1, len(frame) + 9)
        columns = pd.DataFrame({"t": steps, "quarter": (steps - 1) % 4})
        history = columns[: len(frame)].assign(Beer=frame["Beer"].to_numpy())
        prediction = smf.ols("Beer ~ t + C(quarter)", history).fit().get_prediction(columns[-8:])
        return prediction.summary_frame()

    def ours():
        return tslm.TSLM("Beer ~ trend() + season()").fit(frame).forecast(h=8).to_frame()

    np.testing.assert_allclose(ours()[".upper_95"], statsmodels()["obs_ci_upper"])
    peers = {"statsmodels' formula API": statsmodels}
    bench.compare("beer, one series, fit to intervals", ours, peers, at_least=2)
