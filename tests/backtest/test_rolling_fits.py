import numpy as np
import pandas as pd
import pytest
from backtest_helpers import as_panel, sales
from numpy.testing import assert_allclose

import tslm
from tslm import TSLM, rolling

COLUMNS = ["estimate", "std_error", "statistic", "p_value"]


def numbered(**columns):
    return pd.DataFrame(columns).rename_axis("t")


def wide(table, column="estimate"):
    return table[column].to_numpy().reshape(-1, table["term"].nunique())


def test_agrees_with_statsmodels():
    from statsmodels.regression.recursive_ls import RecursiveLS
    from statsmodels.regression.rolling import RollingOLS

    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    data = numbered(y=x @ [1, -2] + rng.normal(size=200), a=x[:, 0], b=x[:, 1])
    table = rolling(data, TSLM("y ~ 0 + a + b"), window=25)
    assert list(table.columns) == [".model", "t", "term", *COLUMNS]
    assert list(table["t"][::2]) == list(range(24, 200))
    theirs = RollingOLS(data["y"].to_numpy(), x, window=25).fit(use_t=True)
    for column, name in zip(COLUMNS, ["params", "bse", "tvalues", "pvalues"], strict=True):
        assert_allclose(wide(table, column), getattr(theirs, name)[24:], rtol=1e-8)
    table = rolling(data, TSLM("y ~ 0 + a + b"), inference=False)
    assert list(table.columns) == [".model", "t", "term", "estimate"]
    theirs = RecursiveLS(data["y"].to_numpy(), x).fit().recursive_coefficients.filtered
    assert_allclose(wide(table), theirs.T[1:], rtol=1e-8)


@pytest.mark.filterwarnings("ignore::tslm.TslmWarning")
@pytest.mark.parametrize("window", [None, 20])
@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize(
    "spec",
    [
        TSLM("log(y) ~ trend(origin='2000Q1') + season() + x"),
        TSLM("y ~ x + kind", weights="w"),
        TSLM("diff(y) ~ lag(x, 0:2)"),
        TSLM("y ~ x + I(t == 25) + I(t > 36)"),
        TSLM("y ~ poly(x, 2)"),
    ],
    ids=str,
)
def test_each_window_equals_a_fresh_fit(spec, has_gaps, window):
    data = sales().assign(t=np.arange(48))
    data.iloc[[7, 30], 0] = np.nan
    data = data.drop(index=data.index[[12, 33]]) if has_gaps else data
    table, lean = (rolling(data, spec, window, inference=flag) for flag in (True, False))
    assert_allclose(lean["estimate"], table["estimate"], rtol=1e-8, atol=1e-11)
    for stop in (20, 27, 38, len(data)):
        rows = data.iloc[stop - (window or stop) : stop]
        ours = table[table["time"] == rows.index[-1]]
        assert_allclose(ours[COLUMNS], spec.fit(rows).tidy()[COLUMNS], rtol=1e-8)


@pytest.mark.parametrize("inference", [True, False])
@pytest.mark.parametrize("window", [None, 250])
def test_no_drift_on_long_trending_data(window, inference):
    rng, step = np.random.default_rng(1), np.arange(25_000)
    a, b = step + rng.normal(size=len(step)), 1e6 + 3 * step + rng.normal(size=len(step))
    data = numbered(y=2e5 + 2 * a - b + rng.normal(size=len(step)), a=a, b=b)
    if window:
        data.loc[24_700, ["y", "a"]] = 1e15
    table = rolling(data, TSLM("y ~ a + b"), window, inference)
    fresh = TSLM("y ~ a + b").fit(data.tail(window or len(data))).tidy()
    columns = COLUMNS[: 1 + inference]
    assert_allclose(table[columns].tail(3), fresh[columns], rtol=1e-8)


def test_exact_fits_have_no_error():
    table = rolling(numbered(y=3.0 + 2 * np.arange(60)), TSLM("y ~ trend()"), window=10)
    assert_allclose(wide(table), np.tile([1, 2], (51, 1)), rtol=1e-10)
    assert (table["std_error"] == 0).all()


@pytest.mark.parametrize("window", [None, 9])
def test_a_ragged_panel_equals_its_series_alone(window):
    rng = np.random.default_rng(2)
    y, x = rng.normal(size=(2, 3, 50)) * [[1e9], [1], [1e-6]]
    data = as_panel(y, x=x).iloc[11:-4].sample(frac=0.9, random_state=0)
    table = rolling(data, TSLM("y ~ trend() + x"), window)
    for key in range(3):
        alone = rolling(data.loc[key], TSLM("y ~ trend() + x"), window)
        assert list(table.loc[table["id"] == key, "time"]) == list(alone["time"])
        assert_allclose(table.loc[table["id"] == key, COLUMNS], alone[COLUMNS], rtol=1e-8)


def test_other_models_roll_too():
    spec = TSLM("y ~ x", errors="ar(1)")
    table = rolling(sales(), spec, window=40)
    assert_allclose(table[COLUMNS].tail(3), spec.fit(sales().tail(40)).tidy()[COLUMNS], rtol=1e-4)


def test_a_window_without_enough_rows_is_nan():
    data = sales()
    data.iloc[10:19, 0] = np.nan
    for inference in (True, False):
        with pytest.warns(tslm.TslmWarning, match="2 of 39 windows"):
            table = rolling(data, TSLM("y ~ x"), window=10, inference=inference)
        assert list(np.flatnonzero(np.isnan(wide(table)).all(axis=1))) == [9, 10]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"window": 100}, "48 rows"),
        ({"window": 1}, "2 coefficients"),
        ({"window": 2.5}, "whole number"),
        ({"spec": "y ~ x"}, "TSLM"),
        ({"spec": TSLM("log(x) ~ y")}, "undefined"),
    ],
)
def test_bad_use_is_named(arguments, message):
    with pytest.raises(tslm.TslmError, match=message):
        rolling(sales(), **{"spec": TSLM("y ~ x"), "window": 10} | arguments)
