import numpy as np
import pandas as pd
import pytest
from backtest_helpers import BANDS, as_panel, beer, reference
from numpy.testing import assert_allclose

import tslm
from tslm import DRIFT, MEAN, NAIVE, SNAIVE

FABLE = reference("accuracy")
Z = 1.959963984540054
SPECS = {
    "mean": MEAN("Beer"),
    "naive": NAIVE("Beer"),
    "snaive": SNAIVE("Beer"),
    "drift": DRIFT("Beer"),
    "log_snaive": SNAIVE("log(Beer)"),
    "log_drift": DRIFT("log(Beer)"),
}


def quarters(values):
    index = pd.period_range("2000Q1", periods=len(values), freq="Q", name="time")
    return pd.DataFrame({"y": np.array(values, dtype=float)}, index=index)


def spread(table):
    return ((table[".upper_95"] - table[".median"]) / Z).to_numpy()


@pytest.mark.parametrize("name", SPECS)
def test_forecasts_equal_fable(name):
    fit = SPECS[name].fit(beer().loc[:"2007Q4"])
    ours, theirs = fit.forecast(h=10).to_frame(), pd.DataFrame(FABLE["forecasts"])
    columns = [".median", ".lower_95", ".upper_80"] + [".mean"] * ("log" not in name)
    assert_allclose(ours[columns], theirs.loc[theirs[".model"] == name, columns], rtol=1e-9)
    sigma2 = pd.DataFrame(FABLE["glance"]).set_index(".model")["sigma2"][name]
    assert_allclose(fit.glance()["sigma2"], sigma2, rtol=1e-8)


def test_coefficients_equal_fable():
    table = tslm.model(beer().loc[:"2007Q4"], **SPECS).tidy().iloc[:2]
    assert list(table["term"]) == ["mean", "b"]
    for name in ["estimate", "std_error", "statistic", "p_value"]:
        assert_allclose(table[name], FABLE["tidy"][name.replace("_", ".")], rtol=1e-8)


def test_drift_follows_time_across_gaps():
    data = quarters(2.0 * np.arange(20)).drop(index=pd.period_range("2001Q1", "2002Q2", freq="Q"))
    table = DRIFT("y").fit(data).forecast(h=2).to_frame()
    assert_allclose(table[BANDS], np.repeat([[40.0], [42.0]], 6, axis=1))


def test_a_change_across_a_gap_has_the_variance_of_its_steps():
    fit = NAIVE("y").fit(quarters([0, 1, np.nan, np.nan, np.nan, 3, 2, np.nan, np.nan]))
    forecast = fit.forecast(h=2)
    assert_allclose(forecast.to_frame()[".mean"], 2)
    assert_allclose(spread(forecast.to_frame()) ** 2, [3, 4])
    assert_allclose(spread(forecast.total().to_frame()) ** 2, 3 * 2**2 + 1)


def test_seasonal_naive_takes_the_last_value_of_each_season():
    data = quarters([1, 2, 3, 4, 2, 3, 4, 5, 3, np.nan, 5, 6])
    for frame in (data, data.dropna()):
        table = SNAIVE("y").fit(frame).forecast(h=6).to_frame()
        assert_allclose(table[".mean"], [3, 3, 5, 6, 3, 3])
        assert_allclose(spread(table) ** 2, [1, 2, 1, 1, 2, 3])


def test_seasonal_naive_follows_the_local_clock():
    times = pd.date_range("2021-03-20", "2021-03-27 23:00", freq="h", tz="Europe/Berlin")
    data = pd.DataFrame({"y": 100.0 * (times.hour == 8)}, index=times.rename("time"))
    table = SNAIVE("y").fit(data).forecast(h=72).to_frame()
    assert_allclose(table[".mean"], 100.0 * (table["time"].dt.hour == 8))
    whole = pd.concat([data, table.set_index("time")[[".mean"]].set_axis(["y"], axis=1)])
    assert SNAIVE("y").fit(whole).glance()["sigma2"].item() == 0


def test_a_period_can_be_given():
    data = pd.DataFrame({"y": [1.0, 5, 9] * 4}, index=pd.RangeIndex(1, 13, name="t"))
    assert_allclose(SNAIVE("y", period=3).fit(data).forecast(h=4).to_frame()[".mean"], [1, 5, 9, 1])
    with pytest.raises(tslm.TslmError, match="period"):
        SNAIVE("y").fit(data)


@pytest.mark.parametrize("method", [MEAN, NAIVE, SNAIVE, DRIFT])
def test_totals_match_simulated_paths(method):
    y = np.random.default_rng(1).normal(size=22).cumsum()
    y[[5, 20, 21]] = np.nan
    fit = method("y").fit(quarters(y))
    total = fit.forecast(h=7).total().to_frame()
    sums = fit.generate(h=7, times=4000, seed=1).groupby(".rep")[".sim"].sum()
    assert_allclose(sums.std(), spread(total), rtol=0.05)
    assert_allclose(sums.mean(), total[".mean"], atol=0.07 * sums.std())


@pytest.mark.parametrize("method", [MEAN, NAIVE, SNAIVE, DRIFT])
def test_a_ragged_panel_equals_its_series_alone(method):
    rng = np.random.default_rng(2)
    data = as_panel(rng.normal(size=(3, 90)).cumsum(axis=1)).sample(frac=0.85, random_state=0)
    table = method("y").fit(data).forecast(h=14).to_frame()
    for key in range(3):
        alone = method("y").fit(data.loc[key]).forecast(h=14).to_frame()
        assert_allclose(table.loc[table["id"] == key, BANDS], alone[BANDS], rtol=1e-10)


def test_bad_use_is_named():
    with pytest.raises(tslm.TslmError, match="TSLM"):
        NAIVE("y ~ trend()")
    with pytest.raises(tslm.TslmError, match="4 steps apart"):
        SNAIVE("y").fit(quarters([1, 2, 3, 4]))
    with pytest.warns(tslm.TslmWarning, match="no value in the history"):
        SNAIVE("y").fit(quarters([1, np.nan, 3, 4, 2, np.nan, 4, 6]))


def test_refit_keeps_the_estimates_and_continues_from_the_new_data():
    old, new = quarters([1, 3, 4, 7]), quarters([10, 11, 15, 16, 20])
    fit = tslm.model(old, mean=MEAN("y"), drift=DRIFT("y")).refit(new)
    table = fit.forecast(h=1).to_frame()
    assert_allclose(table[".mean"], [3.75, 22])
    assert_allclose(spread(table)[1] ** 2, (1 + 4 + 1 + 4) / 3 * (1 + 1 / 3))
