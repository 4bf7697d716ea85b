import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tslm


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


@pytest.fixture(scope="session")
def dietox():
    return tslm.datasets.load("dietox")


@pytest.fixture(scope="session")
def pigs(dietox):
    return tslm.MixedLM("Weight ~ Time + (Time | Pig)").fit(dietox)


@pytest.fixture(scope="session")
def pymc():
    return json.loads((Path(__file__).parents[1] / "reference" / "bayes_pymc.json").read_text())


@pytest.fixture(scope="session")
def stores():
    """Six monthly series in two regions, each with its own level and response to price."""
    rng = np.random.default_rng(3)
    store = np.repeat(np.arange(6), 24)
    price = rng.normal(5, 1, len(store))
    sales = rng.normal(50, 4, 6)[store] + rng.normal(-2, 0.8, 6)[store] * price
    return pd.DataFrame(
        {
            "region": np.where(store < 3, "north", "south"),
            "store": [f"s{number}" for number in store],
            "month": np.tile(pd.date_range("2020-01-01", periods=24, freq="MS"), 6),
            "price": price,
            "sales": sales + 0.2 * np.tile(np.arange(24), 6) + rng.normal(size=len(store)),
        }
    )
