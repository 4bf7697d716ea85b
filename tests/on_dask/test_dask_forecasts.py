"""Forecasts, scenarios and backtests on Dask are those of the same data in pandas."""

import numpy as np
import pandas as pd
import pytest
from dask_helpers import assert_same, assert_same_error, by_series, heard, scattered, shops
from scipy import stats

import tslm
from tslm import NAIVE, TSLM, TslmError, backtest, model, scenario_grid, scenarios

DATA, KEY = shops(4), ["id", "region"]
MODELS = {"a": TSLM("log(y) ~ trend() + x"), "b": TSLM("y ~ season() + x")}
FUTURE = tslm.new_data(DATA, 3, key=KEY).assign(x=np.linspace(-1, 1, 12))


@pytest.fixture(scope="module")
def pair():
    return [model(data, key=KEY, **MODELS) for data in (by_series(DATA), DATA)]


@pytest.fixture(scope="module")
def forecasts(pair):
    future = scenarios(up={"x": 0.5}, base={"x": [0, 0.1, 0.2]})
    return [fit.forecast(new_data=future) for fit in pair]


@pytest.mark.parametrize(
    "verb",
    [
        lambda fc: fc.to_frame(level=90),
        tslm.hilo,
        lambda fc: fc.quantile([0.1, 0.7]),
        lambda fc: fc.probability(above=60),
        lambda fc: fc.components(),
        lambda fc: fc.total("year", actuals=True).to_frame(),
        lambda fc: fc.difference("up", "base").total().to_frame(),
        lambda fc: fc.select("b", "up", id=["s1", "s2"]).to_frame(),
    ],
)
def test_forecast_tables(forecasts, verb):
    assert_same(verb, *forecasts)


SOME = FUTURE[FUTURE.id != "s0"]
FUTURES = {
    "frame": lambda give: give(FUTURE),
    "absent series": lambda give: give(SOME),
    "far values": lambda give: give(FUTURE.assign(x=FUTURE.x * 50)),
    "one key": lambda give: give(pd.DataFrame({"region": ["N", "S"], "x": [0.0, 1.0]})),
    "no key": lambda give: give(pd.DataFrame({"date": DATA.date.max(), "x": [0.3]})),
    "mixed": lambda give: scenarios(a=give(SOME), b={"x": 0}, c=FUTURE.iloc[:1]),
    "table": lambda give: scenarios(
        give(pd.concat([SOME.assign(s="z"), FUTURE.assign(s="a")]).astype({"s": "category"})),
        names_to="s",
    ),
    "grid": lambda _: scenario_grid(x=[-0.5, 0, 0.5]),
    "random": lambda _: scenarios(a={"x": stats.norm(0, 0.1)}, b={"x": tslm.resample()}),
    "ex ante": lambda _: {"x": TSLM("x ~ trend(knots='2018-06')"), "offer": "none"},
}


@pytest.mark.parametrize("name", FUTURES)
def test_futures(pair, name):
    def work(fit):
        future = FUTURES[name](scattered if fit is pair[0] else pd.DataFrame.copy)
        table = fit.forecast(new_data=future, times=100).to_frame()
        return table.rename(columns={"s": ".scenario"})

    assert len(assert_same(work, *pair)) >= (name in ("absent series", "far values", "mixed"))


def test_new_data_of_a_dask_frame_is_a_future(pair):
    def work(data):
        future = tslm.new_data(data, 3, key=KEY).assign(x=0.1)
        return pair[data is DATA].forecast(future, bootstrap=True, times=100).to_frame()

    assert_same(work, scattered(DATA), DATA)


def test_planning_and_calibration(pair):
    assert_same(lambda fit: fit.sensitivity({"x": 0}, h=2), *pair)
    assert_same(lambda fit: fit.select("b").solve("x", target=60), *pair)
    assert_same(lambda fit: fit.forecast(3, {"x": 0}, calibrate=True).to_frame(), *pair)


def test_partitions_draw_paths_of_their_own():
    twins = pd.concat([DATA[DATA.id == "s0"].assign(id=name) for name in "ab"])
    lazy = model(by_series(twins), TSLM("y ~ trend()"), key="id").generate(1, times=500)
    paths = lazy.compute().pivot(index=".rep", columns="id", values=".sim")
    assert abs(paths.corr().iloc[0, 1]) < 0.25
    assert lazy[".sim"].sum().compute() == pytest.approx(paths.sum().sum())


def test_errors(pair, forecasts):
    assert_same_error(lambda fit: fit.forecast(2), *pair)
    assert_same_error(
        lambda fit: fit.forecast(
            new_data=FUTURE.assign(id=FUTURE.id.cat.rename_categories({"s1": "s9"}))
        ),
        *pair,
    )
    assert_same_error(lambda fc: fc.difference("up", "down"), *forecasts)
    assert_same_error(lambda fc: fc.accuracy(DATA), *forecasts)
    with pytest.raises(TslmError, match="single numbers"):
        forecasts[0].probability(above=np.zeros(len(forecasts[0])))
    with pytest.raises(TslmError, match=r"Choose one series with \.select"):
        forecasts[0].plot()


def test_a_season_that_one_series_never_saw_only_warns():
    data = DATA[(DATA.id != "s1") | (DATA.date.dt.month != 7)]
    spec = TSLM("y ~ season()")
    warned = assert_same(
        lambda d: model(d, spec, key="id").forecast(12).to_frame(), by_series(data), data
    )
    assert any("came out NaN" in text for text in warned)


def test_one_file(forecasts, tmp_path):
    for forecast, name in zip(forecasts, ("ours.csv", "local.csv"), strict=True):
        forecast.select(id="s2").to_csv(tmp_path / name)
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / n) for n in ("ours.csv", "local.csv")))


@pytest.mark.parametrize("by", [None, ".model", ["region", "date"]])
def test_accuracy_against_later_data(by):
    early, actual = DATA[DATA.date < "2017-10"], DATA[DATA.id != "s2"]

    def work(data):
        forecast = model(data, TSLM("y ~ trend()"), key=KEY).forecast(6)
        return forecast.accuracy(actual if data is early else scattered(actual), by=by)

    [warned] = assert_same(work, by_series(early), early)
    assert warned.startswith("6 of 24 forecasts")


def test_backtests():
    data = DATA.assign(y=DATA.y.mask(DATA.id == "s2", -DATA.y))
    options = {"h": 3, "init": 40, "key": KEY} | MODELS
    (lazy, said), (local, warned) = (
        heard(lambda d=d: backtest(d, **options)) for d in (by_series(data), data)
    )
    assert said == warned and len(warned) == 2
    assert len(lazy) == len(local)
    assert_same(lambda result: result.to_frame(), lazy, local)
    for by in (None, ".h", ".model", ["region", ".origin"]):
        assert_same(lambda result, by=by: result.accuracy(by=by), lazy, local)
    assert_same_error(lambda d: backtest(d, **options | {"init": 99}), by_series(data), data)
    options |= {"predictors": {"x": NAIVE("x")}, "window": 30, "times": 50, "init": 38}
    assert_same(lambda d: backtest(d, **options).accuracy(by=".h"), scattered(DATA), DATA)
