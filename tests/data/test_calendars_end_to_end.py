"""Noise-free series on awkward calendars, from a frame to its forecast."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tslm
from tslm import TSLM


def forecast(data, formula, h, **options):
    return tslm.model(data, TSLM(formula), **options).forecast(h=h).to_frame()


def assert_forecasts(times, y, formula, h):
    data = pd.DataFrame({"t": times, "y": np.asarray(y, dtype=float)})
    table = forecast(data[:-h].sample(frac=1, random_state=0), formula, h, index="t")
    pd.testing.assert_series_equal(table["t"], data["t"][-h:].reset_index(drop=True))
    np.testing.assert_allclose(table[".mean"], data["y"][-h:], atol=1e-8)


@pytest.mark.parametrize("h", [1, 14])
@pytest.mark.parametrize("freq", ["MS", "ME", "BME", "QE-JAN"])
def test_months_keep_their_anchor_and_season(freq, h):
    times = pd.date_range("2015-03-01", periods=50, freq=freq)
    assert_forecasts(times, 2 * np.arange(50) + times.month**2, "y ~ trend() + season()", h)


def test_friday_is_followed_by_monday():
    times = pd.bdate_range("2021-01-04", "2021-04-02").delete([10, 30])
    assert_forecasts(times, times.day_of_week**2, "y ~ season()", 5)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Melbourne"])
def test_eight_o_clock_stays_at_eight_across_clock_changes(zone):
    times = pd.date_range("2020-03-01", "2020-11-01", freq="h", tz=zone)
    assert_forecasts(times, 100 * (times.hour == 8), "y ~ season()", 24 * 40)


@pytest.mark.parametrize("freq", ["D", "3h"])
def test_local_times_stay_on_the_local_clock(freq):
    times = pd.date_range("2020-03-01", "2020-11-01", freq=freq).tz_localize("Europe/Berlin")
    y = np.arange(len(times)) + times.hour**2
    assert_forecasts(times, y, "y ~ trend() + season()", len(times) // 3)


@pytest.mark.parametrize("freq", ["W-MON", "W-SUN"])
def test_week_51_does_not_drift(freq):
    times = pd.date_range("2008-01-01", "2021-12-31", freq=freq)
    assert_forecasts(
        times, 50 * (times.isocalendar().week.to_numpy(int) == 51), "y ~ season()", 104
    )


def test_absent_months_do_not_bend_the_trend():
    kept = np.r_[0:10, 16:40]
    assert_forecasts(
        pd.period_range("2020", periods=40, freq="M")[kept], 2 * kept, "y ~ trend()", 3
    )


def test_text_times_and_a_duration_in_a_polars_panel():
    data = pl.DataFrame(
        {
            "k": ["a"] * 3 + ["b"] * 3,
            "t": ["2020 Q1", "2020 Q2", "2020 Q4", "2021 Q3", "2021 Q2", "2021 Q1"],
            "y": [1, 2, 4, 30, 20, 10],
        }
    )
    table = forecast(data, "y ~ trend()", "6 months", index="t", key="k")
    assert table["t"].astype(str).tolist() == ["2021Q1", "2021Q2", "2021Q4", "2022Q1"]
    np.testing.assert_allclose(table[".mean"], [5, 6, 40, 50])


def test_editing_the_frame_after_the_fit_changes_nothing():
    data = pd.DataFrame({"t": [1, 2, 3], "y": [2.0, 4.0, 6.0]})
    fit = tslm.model(data, TSLM("y ~ trend()"), index="t")
    data.loc[:, "y"], data.loc[:, "t"] = 0.0, 9
    table = fit.augment()
    assert (table["t"].tolist(), table["y"].tolist()) == ([1, 2, 3], [2, 4, 6])


def test_a_time_term_does_not_take_dates_as_text_for_row_order():
    data = pd.DataFrame({"when": ["2020-01", "2020-02", "2020-05"], "y": [1, 2, 5]})
    with pytest.raises(tslm.TslmError, match="index='when'"):
        tslm.model(data, TSLM("y ~ trend()"))
