import json
from pathlib import Path

import numpy as np
import pandas as pd

R = json.loads((Path(__file__).parents[1] / "reference" / "scenarios.json").read_text())
BOUNDS = [".mean", ".lower_95", ".upper_95"]


def monthly(n, start="2015-01", **columns):
    return pd.DataFrame(columns, index=pd.period_range(start, periods=n, freq="M", name="month"))


def panel(**columns):
    """A long frame of monthly series from arrays of series by time."""
    n_series, n = next(iter(columns.values())).shape
    months = pd.period_range("2015-01", periods=n, freq="M")
    index = pd.MultiIndex.from_product([range(n_series), months], names=["id", "month"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index=index)


def ragged_shops(seed=0):
    """Three shops that differ in start, end and gaps, with a positive response."""
    rng = np.random.default_rng(seed)
    frames = []
    for shop, start, n in [("a", "2015-01", 60), ("b", "2015-06", 50), ("c", "2014-03", 66)]:
        x = rng.normal(10, 2, n)
        y = 50 + 0.3 * np.arange(n) + 2 * x + 5 * np.sin(np.arange(n) * np.pi / 6)
        frame = monthly(n, start, shop=shop, x=x, y=y + rng.normal(size=n)).reset_index()
        frames.append(frame.drop(index=[17, 18] if shop == "b" else []))
    return pd.concat(frames, ignore_index=True)


def covers(table, truth):
    return ((table[".lower_95"] <= truth) & (truth <= table[".upper_95"])).mean()
