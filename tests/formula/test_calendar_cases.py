"""Calendars on which other forecasting tools go wrong. The data are noise-free."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tslm
from tslm import TSLM, TslmError, TslmWarning


def series(times, y):
    values = y(times) if callable(y) else y
    return pd.DataFrame({"time": times, "y": np.asarray(values, dtype=float)})


def estimates(fit):
    return fit.tidy().set_index("term").estimate


def check_future(fit, times, y):
    future = fit.forecast(h=len(times)).to_frame()
    assert list(future.time) == list(times)
    assert_allclose(future[".mean"], np.asarray(y(times), dtype=float), atol=1e-8)


@pytest.mark.parametrize(
    ("freq", "zone", "dummies", "y"),
    [
        ("MS", None, 11, lambda t: t.month**2),
        ("ME", None, 11, lambda t: t.month**2),
        ("QE-NOV", None, 3, lambda t: t.month**2),
        ("W-MON", None, 51, lambda t: 50 * (t.isocalendar().week == 20)),
        ("B", None, 4, lambda t: t.day_of_week**2),
        ("D", "Europe/Berlin", 6, lambda t: t.day_of_week**2),
        ("D", "America/New_York", 6, lambda t: t.day_of_week**2),
        ("30min", None, 47, lambda t: t.hour * t.minute),
    ],
)
def test_frequency_seasons_and_future(freq, zone, dummies, y):
    times = pd.date_range("2001-02-01", periods=310, freq=freq, tz=zone)
    data = series(times[:300], y).drop(index=[17, 60, 61])
    fit = TSLM("y ~ season()").fit(data)
    assert len(fit.tidy()) == dummies + 1
    check_future(fit, times[300:], y)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Melbourne"])
def test_hours_follow_the_local_clock(zone):
    times = pd.date_range("2021-03-01", "2022-04-10", freq="h", tz=zone)
    split, y = times.searchsorted(times[0] + pd.Timedelta(days=270)), lambda t: 100 * (t.hour == 8)
    fit = TSLM("y ~ trend() + season()").fit(series(times[:split], y))
    assert estimates(fit)["season[08:00]"] == pytest.approx(100)
    assert fit.glance().n[0] == split
    check_future(fit, times[split:], y)


def test_three_hourly_local_times_across_a_clock_change():
    times = pd.date_range("2021-03-20", "2021-11-05", freq="3h").tz_localize("Europe/Berlin")
    fit = TSLM("y ~ season()").fit(series(times[:200], lambda t: t.hour))
    assert len(fit.tidy()) == 8
    check_future(fit, times[200:], lambda t: t.hour)


def test_iso_weeks_do_not_drift():
    times = pd.date_range("2008-01-07", periods=14 * 52, freq="W-MON")

    def y(t):
        return 50 * (t.isocalendar().week == 51)

    check_future(TSLM("y ~ season()").fit(series(times[:626], y)), times[626:], y)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1), "shuffled"])
def test_trend_counts_absent_rows_in_any_row_order(order):
    data = series(pd.date_range("2020", periods=36, freq="MS"), 2 * np.arange(1, 37))
    data = data.drop(index=range(10, 16))
    data = data.sample(frac=1, random_state=0) if order == "shuffled" else data.iloc[order]
    fit = TSLM("y ~ trend() + season()").fit(data)
    assert estimates(fit)["trend()"] == pytest.approx(2, abs=1e-12)
    assert list(fit.forecast(h=1).to_frame()[".mean"]) == pytest.approx([74])


def test_a_shared_harmonic_appears_once():
    times = pd.date_range("2021", periods=700, freq="h")
    data = series(times, np.random.default_rng(0).normal(size=700))
    found = estimates(TSLM("y ~ fourier('day', K=3) + fourier('week', K=8)").fit(data))
    assert len(found) == 1 + 6 + 14 and found.notna().all()


QUARTERS = series(
    pd.period_range("1992Q1", periods=60, freq="Q"), np.arange(60) + 3 * np.arange(-32, 28).clip(0)
)


@pytest.mark.parametrize("knot", ["2000", "'2000Q1'", "'2000-01-01'"])
def test_a_knot_is_a_time(knot):
    found = estimates(TSLM(f"y ~ trend(knots=[{knot}])").fit(QUARTERS))
    assert_allclose(found, [-1, 1, 3])


@pytest.mark.parametrize("knots", ["[27, 57]", "[2030]"])
def test_knots_outside_the_data_are_refused(knots):
    with pytest.raises(TslmError, match="from 1992 ?Q1 to 2006 ?Q4"):
        TSLM(f"y ~ trend(knots={knots})").fit(QUARTERS)


@pytest.mark.parametrize("right", ["trend(knots=[2000])", "0 + season() + trend(knots=[2000])"])
@pytest.mark.filterwarnings(r"ignore:.*trend\[2000")
def test_a_knot_outside_one_series_is_inactive_there(right):
    parts = {"all": QUARTERS, "early": QUARTERS[:30], "late": QUARTERS[40:]}
    data = pd.concat(parts, names=["id"]).reset_index(level=0)
    future = TSLM(f"y ~ {right}").fit(data, key="id").forecast(h=8).to_frame()
    assert_allclose(future[".mean"][7::8], [67 + 3 * 35, 37, 67 + 3 * 35])


def test_a_knot_after_a_fold_is_inactive_there():
    folds = tslm.backtest(QUARTERS, TSLM("y ~ trend(knots=[2000])"), h=4, init=31, step=20)
    assert_allclose(folds.to_frame()[".mean"][3::4], [34, 54 + 3 * 22])


@pytest.mark.parametrize(("freq", "days"), [("W-MON", (0, 6)), ("W-SUN", (-6, 0))])
def test_christmas_week(freq, days):
    times = pd.date_range("2008-01-10", "2020-01-10", freq=freq)
    first, last = (times + pd.Timedelta(days=day) for day in days)
    christmas = pd.to_datetime([f"{year}-12-25" for year in first.year])
    y = 100 + 40 * ((first <= christmas) & (christmas <= last))
    fit = TSLM("y ~ holiday('US', each=True)").fit(series(times[:-10], y[:-10]))
    assert estimates(fit)["holiday[Christmas Day]"] == pytest.approx(40)
    check_future(fit, times[-10:], lambda _: y[-10:])
    assert "week" in fit.report_text()


def test_a_holiday_covers_the_local_day():
    import holidays

    times = pd.date_range("2021-10-01", "2023-02-01", freq="h", tz="Australia/Melbourne")
    closed = holidays.country_holidays("AU", subdiv="VIC", years=range(2021, 2024))

    def y(t):
        return 7 * np.array([day in closed for day in t.date])

    check_future(TSLM("y ~ holiday('AU-VIC')").fit(series(times[:2000], y)), times[2000:], y)


def test_two_holidays_on_one_date_each_count(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "de")
    # Ascension Day fell on Labor Day in 2008.
    times = pd.date_range("2007", "2009-12-31")
    ascension = times.isin(pd.to_datetime(["2007-05-17", "2008-05-01", "2009-05-21"]))
    data = series(times, 5 * ascension + 3 * (times.strftime("%m-%d") == "05-01"))
    found = estimates(TSLM("y ~ holiday('DE', each=True)").fit(data))
    assert_allclose(found[["holiday[Ascension Day]", "holiday[Labor Day]"]], [5, 3])


def test_a_holiday_first_met_in_the_future_adds_nothing():
    fit = TSLM("y ~ holiday('US', each=True)").fit(series(pd.date_range("2019", "2020-12-31"), 1))
    with pytest.warns(TslmWarning, match="Juneteenth") as caught:
        future = fit.forecast(h=200).to_frame()
    assert len(caught) == 1
    assert_allclose(future[".mean"], 1)


def test_a_lag_in_days_is_forecast_across_a_skipped_hour():
    times = pd.date_range("2020-03-01", "2020-03-27 23:00", freq="h", tz="Europe/Berlin")
    data = series(times, lambda t: 100.0 * (t.hour == 8) + (t.hour > 12))
    table = TSLM('y ~ lag(y, "1D")').fit(data).forecast("1 week").to_frame()
    hours = table.time.dt.hour
    assert_allclose(table[".mean"], 100.0 * (hours == 8) + (hours > 12), atol=1e-8)


def test_a_step_or_an_event_may_fall_on_a_weekend():
    days = pd.bdate_range("2020-01-01", "2020-06-30")
    y = 5.0 * (days >= "2020-03-02") + 3 * days.isin(pd.to_datetime(["2020-05-07", "2020-05-08"]))
    fit = TSLM('y ~ step("2020-03-01") + event("2020-05-09", before=2)').fit(series(days, y))
    assert_allclose(estimates(fit), [0, 5, 3], atol=1e-8)


def test_years_with_only_some_holidays_are_refused():
    data = series(pd.date_range("2035", periods=365), np.arange(365) % 7)
    with pytest.raises(TslmError, match="only from 2001 to 2035"):
        TSLM('y ~ holiday("IN")').fit(data).forecast(1)


def test_unnamed_years_with_gaps_are_not_taken_as_row_order():
    data = pd.Series([0.0, 1, 3, 4], [2000, 2001, 2003, 2004], name="y")
    with pytest.raises(TslmError, match="index='index'"):
        TSLM("y ~ trend()").fit(data)
    assert_allclose(estimates(TSLM("y ~ trend()").fit(data, index="index"))["trend()"], 1)


def test_a_knot_at_the_end_of_a_lone_series_is_named():
    data = series(pd.period_range("2000", "2010", freq="Y"), np.arange(11))
    with pytest.warns(TslmWarning, match=r"Dropped trend\[2010\]"):
        TSLM("y ~ trend(knots = 2010)").fit(data)
