"""Scenario grids and the command line."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

import tslm

FORMULA = "Consumption ~ Income + Savings + Unemployment"
STEPS = 12
VALUES = {
    "Income": np.linspace(-1, 1, 25).tolist(),
    "Savings": np.linspace(-5, 5, 20).tolist(),
    "Unemployment": np.linspace(-0.5, 0.5, 20).tolist(),
}
COUNT = 25 * 20 * 20
SAMPLE = 200


def run(bench):
    grid(bench)
    file = Path(__file__).parent.parent / "datasets" / "csv" / "us_change.csv"
    pandas = {"`import pandas`": bench.time(bench.python("-c", "import pandas"))}
    for command, formula in {"report": FORMULA, "forecast": "Consumption ~ trend()"}.items():
        ours = bench.python("-m", "tslm", command, str(file), formula)
        bench.compare(f"`tslm {command}` on us_change", ours, pandas, at_most=3)


def grid(bench):
    import statsmodels.formula.api as smf

    frame = tslm.datasets.load("us_change")
    fit, peer = tslm.TSLM(FORMULA).fit(frame), smf.ols(FORMULA, frame).fit()

    def ours():
        return fit.forecast(h=STEPS, new_data=tslm.scenario_grid(**VALUES)).to_frame(level=95)

    def loop():
        for values in itertools.islice(itertools.product(*VALUES.values()), SAMPLE):
            future = pd.DataFrame(dict(zip(VALUES, values, strict=True)), index=range(STEPS))
            peer.get_prediction(future).summary_frame()

    def stacked():
        rows = pd.MultiIndex.from_product([*VALUES.values(), range(STEPS)], names=[*VALUES, "h"])
        return peer.get_prediction(rows.to_frame(index=False)).summary_frame()

    np.testing.assert_allclose(ours()[".upper_95"], stacked()["obs_ci_upper"], atol=1e-9)
    work = f"{COUNT:,} scenarios x {STEPS} steps, grid to intervals"
    peers = {"a statsmodels loop": bench.time(loop, repeats=3) * COUNT / SAMPLE}
    seconds = bench.compare(work, ours, peers, at_least=100)
    bench.compare("the same", seconds, {"one hand-stacked statsmodels call": stacked}, at_most=2)
    bench.note(f"The loop's time is scaled from {SAMPLE} scenarios.")
