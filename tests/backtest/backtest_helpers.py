import json
from pathlib import Path

import numpy as np
import pandas as pd

import tslm

BANDS = [".mean", ".median", ".lower_80", ".upper_80", ".lower_95", ".upper_95"]


def reference(topic):
    return json.loads((Path(__file__).parents[1] / "reference" / f"{topic}.json").read_text())


def beer():
    return tslm.datasets.load("aus_production").loc["1992Q1":, ["Beer"]]


def ar_noise(rng, shape, phi):
    from scipy.signal import lfilter

    shocks = rng.normal(size=(shape[0], shape[1] + 100))
    return lfilter([1], [1, *(-np.atleast_1d(phi))], shocks)[:, 100:]


def as_panel(y, **columns):
    """A monthly panel of the rows of `y`, keyed by `id`."""
    times = pd.period_range("2000-01", periods=y.shape[1], freq="M")
    index = pd.MultiIndex.from_product([range(len(y)), times], names=["id", "time"])
    return pd.DataFrame({n: x.ravel() for n, x in {"y": y, **columns}.items()}, index=index)


def sales(seed=0, n=48):
    """One positive quarterly series with a number, a factor and weights."""
    rng = np.random.default_rng(seed)
    x, step = rng.normal(size=n), np.arange(n)
    return pd.DataFrame(
        {
            "y": 50 + 0.3 * step + 3 * (step % 4) + 2 * x + ar_noise(rng, (1, n), 0.5)[0],
            "x": x,
            "kind": np.array(["a", "b", "c"])[step % 3],
            "w": rng.uniform(0.5, 2, n),
        },
        index=pd.period_range("2000Q1", periods=n, freq="Q", name="time"),
    )
