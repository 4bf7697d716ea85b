import re

import numpy as np
import pandas as pd
import pytest
from backtest_helpers import BANDS, as_panel, sales
from numpy.testing import assert_allclose, assert_array_equal

import tslm
from tslm import DRIFT, NAIVE, SNAIVE, TSLM, backtest

SPECS = [
    TSLM("log(y) ~ trend() + season() + x"),
    TSLM("y ~ x + kind", weights="w"),
    TSLM("y ~ lag(y) + lag(x, 0:1)"),
    TSLM("diff(y, 4) ~ x"),
    TSLM("box_cox(y) ~ trend() + spline(x, df=2)"),
    TSLM("y ~ f(x)", env={"f": np.tanh}),
    TSLM("y ~ trend() + x", errors="ar(1)"),
    SNAIVE("y"),
    DRIFT("log(y)"),
]


def refit(spec, data, origin, h, window=None, future=None):
    history = data.loc[:origin].tail(window or len(data))
    fit = spec.fit(history)
    if future is not None:
        return fit.forecast(h=h, new_data=future).to_frame()
    return fit.forecast(new_data=data.loc[origin + 1 : origin + h]).to_frame()


@pytest.mark.filterwarnings("ignore:The forecast extrapolates")
@pytest.mark.parametrize("window", [None, 20])
@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_equals_explicit_refits(spec, window):
    data = sales()
    data.iloc[10, 0] = np.nan
    table = backtest(data, spec, h=3, init=22, step=8, window=window).to_frame()
    assert list(table[".origin"].unique()) == list(data.index[[21, 29, 37, 45]])
    assert list(table[".h"]) == [1, 2, 3] * 3 + [1, 2]
    for origin, rows in table.groupby(".origin"):
        expected = refit(spec, data, origin, 3, window)
        assert list(rows["time"]) == list(expected["time"])
        assert_allclose(rows[BANDS], expected[BANDS], rtol=1e-8)


@pytest.mark.parametrize("spec", SPECS, ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_nothing_after_an_origin_reaches_its_forecasts(spec, seed):
    rng, data = np.random.default_rng(seed), sales(seed)
    cut, window = int(rng.integers(26, 44)), [None, 24][seed]
    changed = data.copy()
    changed.iloc[cut:, 0] *= rng.uniform(0.1, 1000, len(data) - cut)
    changed.iloc[cut:, 1] = rng.normal(5, 10, len(data) - cut)
    changed.iloc[cut:, 2] = rng.choice(["a", "b", "c"], len(data) - cut)
    changed.iloc[cut:, 3] = 9.0
    assumed = {"x": NAIVE("x"), "kind": tslm.last(), "w": 1}
    assumed = {name: how for name, how in assumed.items() if re.search(rf"\b{name}\b", str(spec))}
    before, after = (
        backtest(frame, spec, h=2, init=24, step=2, window=window, predictors=assumed, times=50)
        for frame in (data, changed)
    )
    before, after = before.to_frame(), after.to_frame()
    is_early = before[".origin"] < data.index[cut]
    assert_allclose(after.loc[is_early, BANDS], before.loc[is_early, BANDS], rtol=1e-9)
    assert not np.allclose(after.loc[~is_early, ".median"], before.loc[~is_early, ".median"])


def test_a_ragged_panel_equals_its_series_alone():
    rng = np.random.default_rng(0)
    y, x = rng.normal(size=(2, 3, 70)) * [[1e9], [1], [1e-6]]
    data = as_panel(y, x=x).iloc[11:-4].sample(frac=0.9, random_state=0)
    specs = {"lm": TSLM("y ~ trend() + fourier(K=1) + x"), "naive": NAIVE("y")}
    result = backtest(data, h=4, init=30, **specs)
    table, scores = result.to_frame(), result.accuracy()
    for key in range(3):
        alone = backtest(data.loc[key], h=4, init=30, **specs)
        assert_allclose(table.loc[table["id"] == key, BANDS], alone.to_frame()[BANDS], rtol=1e-8)
        ours = scores.loc[scores["id"] == key, "ME":"n"]
        assert_allclose(ours, alone.accuracy().loc[:, "ME":"n"], rtol=1e-8)


@pytest.mark.parametrize("spec", [SNAIVE("y"), DRIFT("y")], ids=str)
def test_walks_far_apart_in_time_and_with_gaps_equal_refits(spec):
    parts = {key: sales(key).shift(400 * key, freq="Q") for key in range(5)}
    data = pd.concat(parts, names=["id"]).sample(frac=0.85, random_state=0).sort_index()
    table = backtest(data, spec, h=5, init=25, step=6).to_frame()
    for (key, origin), rows in table.groupby(["id", ".origin"]):
        assert_allclose(rows[BANDS], refit(spec, data.loc[key], origin, 5)[BANDS], rtol=1e-9)


def test_a_pool_is_all_its_series_cut_at_the_origin():
    y = np.random.default_rng(0).normal(size=(8, 20)) + np.arange(8)[:, None]
    data = pd.concat([as_panel(y).loc[:3], as_panel(y).loc[4:].groupby("id").tail(14)])
    spec, times = tslm.MixedLM("y ~ (1 | id)"), data.index.get_level_values("time")
    table = backtest(data, spec, h=1, init=10, step=50).to_frame()
    assert table[".origin"].nunique() == 2
    for origin, rows in table.groupby(".origin"):
        expected = spec.fit(data[times <= origin]).forecast(h=1).to_frame()
        assert_allclose(rows[BANDS], expected.loc[rows["id"], BANDS], rtol=1e-6)


def test_row_order_is_not_assumed_beside_dates():
    data = sales().iloc[::-1].reset_index().astype({"time": str})
    with pytest.raises(tslm.TslmError, match="index="):
        backtest(data, TSLM("y ~ x"), h=1, init=20)


def test_many_series_over_the_same_times():
    data = as_panel(np.random.default_rng(1).normal(size=(520, 14)))
    many, few = (backtest(d, TSLM("y ~ trend()"), h=2, init=10) for d in (data, data.loc[:2]))
    assert_allclose(many.to_frame()[BANDS][:21], few.to_frame()[BANDS], rtol=1e-9)


def test_true_predictors_are_labelled_and_can_be_replaced():
    data, spec = sales(), TSLM("y ~ x")
    result = backtest(data, lm=spec, naive=NAIVE("y"), h=2, init=40)
    assert "ex-post" in repr(result)
    assert list(result.accuracy()[".type"]) == ["ex-post", "ex-ante"]
    for how in (tslm.last(), NAIVE("x")):
        result = backtest(data, spec, h=2, init=40, step=20, predictors={"x": how})
        assert "ex-post" not in repr(result)
        assert list(result.accuracy()[".type"]) == ["ex-ante"]
        expected = refit(spec, data, data.index[39], 2, future={"x": how})
        assert_allclose(result.to_frame()[BANDS], expected[BANDS], rtol=1e-8)


def test_a_later_knot_is_inactive_in_earlier_folds():
    data = sales()
    table = backtest(data, TSLM("y ~ trend(knots=[2008])"), h=1, init=20).to_frame()
    plain = backtest(data, TSLM("y ~ trend()"), h=1, init=20).to_frame()
    assert_allclose(table[BANDS][:14], plain[BANDS][:14], rtol=1e-9)
    assert abs(table[".mean"].iloc[-1] - plain[".mean"].iloc[-1]) > 1e-3


def test_a_level_first_met_after_the_origin_is_not_forecast():
    data = sales().assign(kind=["a", "b"] * 20 + ["c"] * 8)
    with pytest.warns(tslm.TslmWarning, match="never saw"):
        result = backtest(data, TSLM("y ~ kind"), h=1, init=38)
    assert_array_equal(result.to_frame()[".mean"].isna(), np.arange(38, 48) == 40)
    assert result.accuracy()["n"].item() == 9


def test_a_bad_value_fails_only_the_folds_that_hold_it():
    data = sales()
    data.iloc[44, 0] = -1
    with pytest.warns(tslm.TslmWarning, match="3 of 8 fits failed.*2011Q1"):
        table = backtest(data, TSLM("log(y) ~ trend()"), h=1, init=40).to_frame()
    assert list(table[".mean"].isna()) == [False] * 5 + [True] * 3


def test_short_series_are_named():
    data = pd.concat({"long": sales(), "short": sales(n=10)}, names=["id"])
    with pytest.warns(tslm.TslmWarning, match="1 series.*'short'"):
        assert set(backtest(data, NAIVE("y"), h="1 year", init=20).to_frame()["id"]) == {"long"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"init": 48}, "Lower init"),
        ({"init": 0}, "whole number"),
        ({"step": 0}, "whole number"),
        ({"window": 30}, "window"),
        ({"h": 0}, "whole number"),
        ({"init": 2, "window": 2}, "No origin"),
        ({"predictors": {"z": 1}}, "'z'"),
    ],
)
def test_bad_use_is_named(arguments, message):
    with pytest.raises(tslm.TslmError, match=message):
        backtest(sales(), TSLM("y ~ x"), **{"h": 2, "init": 20} | arguments)


@pytest.mark.parametrize(("h", "kind"), [(2, "ex-ante"), (3, "ex-post")])
def test_predictors_lagged_past_the_horizon_are_known(h, kind):
    tests = tslm.backtest(sales(), tslm.TSLM("y ~ lag(x, 2)"), h=h, init=30)
    assert tests.accuracy()[".type"].item() == kind


def test_huge_counts_of_rows():
    with pytest.raises(tslm.TslmError, match="Lower init"):
        tslm.backtest(sales(), tslm.NAIVE("y"), h=2, init=10**30)
    assert len(tslm.backtest(sales(), tslm.NAIVE("y"), h=2, init=30, step=10**30)) == 2


def test_an_infinite_actual_value_is_named():
    data = sales()
    forecast = tslm.TSLM("y ~ trend()").fit(data[:-2]).forecast(h=2)
    with pytest.raises(tslm.TslmError, match=f"'y' is infinite at {data.index[-2]}"):
        forecast.accuracy(data.assign(y=np.inf))
