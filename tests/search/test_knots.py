"""Knots against brute force and against construction."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tslm
from tslm import TSLM, TslmError, find_knots


def brute_force(frame, n_knots, min_gap):
    t, root = frame["t"].to_numpy(), np.sqrt(frame["w"].to_numpy())
    fits = []
    for knots in combinations(t, n_knots):
        if np.diff([t[0], *knots, t[-1]]).min() >= min_gap:
            x = np.column_stack([t * 0 + 1, t, frame["x"], *(np.maximum(t - k, 0) for k in knots)])
            rss = np.linalg.lstsq(x * root[:, None], frame["y"].to_numpy() * root, rcond=None)[1]
            fits.append((rss[0], knots))
    return min(fits)


@pytest.mark.parametrize("min_gap", [1, 3])
def test_a_ragged_weighted_panel_equals_brute_force(min_gap):
    rng = np.random.default_rng(min_gap)
    frames = []
    for name, n in zip("abc", [14, 17, 16], strict=True):
        t = n + np.sort(rng.choice(n + 3, n, replace=False))
        values = {
            "x": rng.normal(size=n),
            "y": rng.normal(size=n).cumsum(),
            "w": rng.uniform(1, 3, n),
        }
        frames.append(pd.DataFrame({"id": name, "t": t, **values}))
    options = {"index": "t", "key": "id", "weights": "w", "min_gap": min_gap}
    found = find_knots(pd.concat(frames), "y ~ trend() + x", 4, **options)
    expected = [brute_force(frame, n_knots, min_gap) for frame in frames for n_knots in range(5)]
    assert_allclose(found["deviance"], [rss for rss, _ in expected], rtol=1e-9)
    assert found["knots"].tolist()[1::5] == [knots for _, knots in expected[1::5]]
    assert found["exact"].all()


@pytest.mark.parametrize(
    "index",
    [
        pd.period_range("1990", periods=40, freq="Y"),
        pd.period_range("1990", periods=40, freq="Q"),
        pd.date_range("2020-01-31", periods=40, freq="ME"),
        pd.date_range("2020-01-05", periods=40, freq="W"),
        pd.date_range("2020-01-06", periods=40, freq="B"),
        pd.date_range("2021-10-30 15:00", periods=40, freq="h", tz="Europe/Berlin"),
        pd.Index(range(-100, 100, 5), name="t"),
        None,
    ],
)
def test_each_formula_gives_its_row(index):
    t = np.arange(40)
    y = 50 + 3 * np.maximum(t - 12, 0) - 5 * np.maximum(t - 27, 0) + 0.1 * np.sin(t**2)
    data = pd.DataFrame({"y": y}, index=index)
    found = find_knots(data, "y ~ trend()")
    assert found["n_knots"][found["BIC"].idxmin()] == 2
    if index is not None:
        assert found["knots"][2] == (index[12], index[27])
    for row in found.itertuples():
        glance = TSLM(row.formula).fit(data).glance().iloc[0]
        assert_allclose([row.deviance, row.CV], [glance["deviance"], glance["CV"]], rtol=1e-8)
        assert_allclose(row.AIC, glance["AIC"] + 2 * row.n_knots)
        assert_allclose(row.BIC, glance["BIC"] + np.log(40) * row.n_knots)


def test_a_long_series_is_searched_locally():
    t, knots = np.arange(20_000), (3_141, 9_002, 9_777, 17_320)
    y = sum(slope * np.maximum(t - k, 0) for slope, k in zip([1, -3, 2.5, -1], knots, strict=True))
    data = pd.DataFrame({"t": t, "y": y + np.random.default_rng(0).normal(size=len(t))})
    found = find_knots(data, "y ~ trend()", 4, index="t")
    assert found["knots"][4] == knots
    assert found["exact"].tolist() == [True, True, False, False, False]


def test_a_short_series_has_fewer_rows():
    assert find_knots(pd.DataFrame({"y": [1.5, 4, 2, 8]}), "y")["n_knots"].tolist() == [0, 1]


def test_given_knots_are_refused():
    with pytest.raises(TslmError, match="plain trend"):
        find_knots(tslm.datasets.load("us_change"), "Income ~ trend(knots = 1990)")


@pytest.mark.parametrize("at", [11, 12])
def test_a_knot_in_a_repeated_hour_is_written_unambiguously(at):
    index = pd.date_range("2021-10-30 15:00", periods=30, freq="h", tz="Europe/Berlin")
    data = pd.DataFrame({"y": np.maximum(np.arange(30) - at, 0.0)}, index=index)
    formula = find_knots(data, "y ~ trend()", 1)["formula"][1]
    assert TSLM(formula).fit(data).glance()["sigma2"][0] == 0
