"""Frequencies are found from times alone, and continued as pandas continues them."""

import datetime as dt
import tracemalloc
import zoneinfo

import numpy as np
import pandas as pd
import pytest
from dateutil import tz

from tslm.data import conform, future_frame, to_panel
from tslm.errors import DataError, TslmWarning


def frame(times):
    return pd.DataFrame({"t": times, "y": np.arange(len(times), dtype=float)})


def panel_of(times, **options):
    return to_panel(frame(times), index="t", **options)


def assert_continues(times, name, held_out=4):
    panel = panel_of(times[:-held_out])
    assert panel.calendar.name == name
    assert (np.diff(panel.steps) == 1).all()
    expected = frame(times)["t"]
    both = pd.concat([panel.to_frame()["t"], future_frame(panel, held_out)["t"]], ignore_index=True)
    pd.testing.assert_series_equal(both, expected)
    assert conform(frame(times[-held_out:]), panel).first[0] == panel.last[0] + 1


FREQUENCIES = {
    "yearly": "YS YE YE-JUN YS-APR BYE",
    "every 2 years": "2YS",
    "half-yearly": "6MS",
    "quarterly": "QS QE QS-DEC QE-JAN BQE BQS",
    "every 2 months": "2ME",
    "monthly": "MS ME BMS BME",
    "every 2 weeks": "2W-TUE",
    "weekly": "W-MON W-THU W-FRI W-SUN",
    "every 3 days": "3D",
    "every 2 business days": "2B",
    "business-daily": "B",
    "daily": "D",
    "hourly": "h",
    "half-hourly": "30min",
    "every 7 minutes": "7min",
    "every second": "s",
    "every 250 milliseconds": "250ms",
}


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize(
    ("name", "freq"),
    [(name, freq) for name, codes in FREQUENCIES.items() for freq in codes.split()],
)
def test_dates_continue_on_their_anchor(name, freq, zone):
    assert_continues(pd.date_range("1968-03-01", periods=40, freq=freq).tz_localize(zone), name)


@pytest.mark.parametrize(
    ("freq", "name"),
    [
        ("Y", "yearly"),
        ("Y-JUN", "yearly"),
        ("Q", "quarterly"),
        ("Q-MAR", "quarterly"),
        ("M", "monthly"),
        ("2M", "every 2 months"),
        ("W", "weekly"),
        ("W-WED", "weekly"),
        ("D", "daily"),
        ("h", "hourly"),
        ("15min", "every 15 minutes"),
    ],
)
def test_periods_stay_periods(freq, name):
    assert_continues(pd.period_range("1969-11-03", periods=30, freq=freq), name)


@pytest.mark.parametrize("day", [15, 29, 30])
def test_a_fixed_day_stops_at_the_end_of_february(day):
    start = pd.Timestamp(2019, 1, day, 9, 30)
    assert_continues(
        pd.DatetimeIndex([start + pd.DateOffset(months=i) for i in range(28)]), "monthly"
    )


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_resolution_is_kept(unit):
    assert_continues(pd.date_range("2020-01-01", periods=30, freq="h").as_unit(unit), "hourly")


@pytest.mark.parametrize(
    "zone",
    [
        "UTC",
        dt.timezone(dt.timedelta(hours=5, minutes=30)),
        zoneinfo.ZoneInfo("Europe/Berlin"),
        tz.tzoffset(None, -3600),
        "Australia/Lord_Howe",
    ],
)
def test_every_kind_of_zone_is_kept(zone):
    times = pd.date_range("2020-03-20", periods=600, freq="h", tz=zone)
    future = future_frame(panel_of(times[:100]), 500)["t"]
    assert [str(time) for time in future] == [str(time) for time in times[100:]]


def test_the_last_nanosecond_of_each_month_is_monthly():
    starts = pd.date_range("2020-01-01", periods=20, freq="MS", unit="ns")
    assert_continues(starts - pd.Timedelta(1, "ns"), "monthly")


def test_python_dates_and_arrow_types_are_kept():
    days = pd.date_range("2020-01-01", periods=20, freq="MS")
    assert_continues(pd.Index(days.date), "monthly")
    assert_continues(pd.Index(days.date).astype("date32[pyarrow]"), "monthly")
    assert_continues(days.tz_localize("UTC").astype("timestamp[ms, tz=UTC][pyarrow]"), "monthly")


@pytest.mark.parametrize("dtype", ["int64", "int16", "Int64", "float64"])
def test_integers_keep_their_step_and_type(dtype):
    years = pd.Index(np.arange(1897, 2020, 4)).astype(dtype)
    assert_continues(years, "indexed by whole numbers in steps of 4")


def test_a_narrow_integer_widens_when_it_must():
    future = future_frame(panel_of(np.arange(120, 128, dtype=np.int8)), 2)
    assert future["t"].tolist() == [128, 129]


@pytest.mark.parametrize(
    ("freq", "code", "name"), [("D", "%Y%m%d", "daily"), ("MS", "%Y%m", "monthly")]
)
def test_integers_that_spell_dates_are_dates(freq, code, name):
    times = pd.date_range("2020-01-01", periods=33, freq=freq).strftime(code).astype("int64")
    assert_continues(times, name)


def test_weekdays_with_holidays_absent_are_business_daily():
    days = pd.bdate_range("2021-01-04", "2021-03-26").delete([10, 30, 31])
    panel = panel_of(days)
    assert panel.calendar.season_labels() == ("Mon", "Tue", "Wed", "Thu", "Fri")
    assert future_frame(panel, 1)["t"][0] == pd.Timestamp("2021-03-29")


def test_part_of_one_week_is_daily_unless_its_index_says_otherwise():
    days = pd.bdate_range("2021-01-04", periods=5)
    assert panel_of(days).calendar.name == "daily"
    assert to_panel(pd.DataFrame({"y": 1.0}, index=days)).calendar.name == "business-daily"


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Sao_Paulo", "Australia/Melbourne"])
def test_clock_changes_are_neither_gaps_nor_duplicates(zone):
    assert_continues(pd.date_range("2017-01-01", "2018-01-01", freq="h", tz=zone), "hourly")


@pytest.mark.parametrize(
    ("freq", "name"), [("D", "daily"), ("3h", "every 3 hours"), ("2h", "every 2 hours")]
)
@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Sao_Paulo"])
def test_local_clock_steps_survive_clock_changes(freq, name, zone):
    wall = pd.date_range("2016-01-01", "2018-12-31", freq=freq)
    times = wall.tz_localize(zone, ambiguous=np.ones(len(wall), bool), nonexistent="shift_forward")
    assert_continues(times, name, held_out=len(times) // 2)


def test_elapsed_steps_survive_clock_changes():
    times = pd.date_range("2020-01-01", "2021-12-31", freq="3h", tz="UTC").tz_convert(
        "Europe/Berlin"
    )
    assert_continues(times, "every 3 hours", held_out=3000)


def test_absent_rows_leave_gaps_in_the_steps():
    kept = np.r_[0:10, 16:36]
    panel = panel_of(pd.date_range("2020-01-31", periods=36, freq="ME")[kept])
    np.testing.assert_array_equal(panel.steps - panel.steps[0], kept)


def test_a_sparse_grid_warns_and_freq_settles_it():
    times = pd.to_datetime(["2020-01-31", "2020-02-28", "2020-03-30", "2020-04-30", "2020-05-31"])
    with pytest.warns(TslmWarning, match="freq="):
        panel_of(times)
    for freq in ("M", "ME", "monthly", pd.offsets.MonthEnd()):
        panel = panel_of(times, freq=freq)
        assert np.diff(panel.steps).tolist() == [1, 1, 1, 1]
        assert future_frame(panel, 1)["t"][0] == pd.Timestamp("2020-06-30")


def test_freq_can_be_finer_than_the_times():
    assert np.diff(panel_of(pd.bdate_range("2021-01-07", periods=4), freq="D").steps).tolist() == [
        1,
        3,
        1,
    ]
    assert np.diff(panel_of([10, 20, 30], freq=5).steps).tolist() == [2, 2]
    assert future_frame(panel_of([2018, 2019], freq="Y"), "2 years")["t"].tolist() == [2020, 2021]


@pytest.mark.parametrize(
    ("times", "freq", "message"),
    [
        (pd.date_range("2020-01-01", periods=60), "M", "aggregate"),
        (pd.date_range("2020-01-01", periods=9), "B", "2020-01-04"),
        (pd.date_range("2020-01-01", periods=9, freq="30min"), "h", "00:30"),
        (pd.period_range("2020", periods=9, freq="Q"), "M", "shorter"),
        ([1, 2, 3], 2, "falls between"),
        (pd.date_range("2020-01-01", periods=9), "often", "not a length of time"),
    ],
)
def test_a_freq_that_does_not_suit_is_refused(times, freq, message):
    with pytest.raises(DataError, match=message):
        panel_of(times, freq=freq)


def test_a_mistyped_year_does_not_allocate_the_span():
    times = pd.date_range("2020-01-01", periods=2000, freq="min", unit="s").to_numpy().copy()
    times[700] = np.datetime64("9020-01-01T11:40")
    data = frame(np.tile(times, 2)).assign(k=np.repeat([1, 2], 2000)).sample(frac=1, random_state=0)
    tracemalloc.start()
    with pytest.warns(TslmWarning, match="9020-01-01 11:40"):
        panel = to_panel(data, key="k")
    steps = panel.distinct_steps()
    rows = panel.locate(1, steps)
    panel.calendar.times(panel.steps)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6
    np.testing.assert_array_equal(rows, np.arange(2000, 4000))


def test_times_past_the_resolution_are_refused():
    panel = panel_of(pd.date_range("2200-01-01", periods=5, freq="YS", unit="ns"))
    with pytest.raises(DataError, match="2262"):
        future_frame(panel, 100)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (pd.to_datetime(["2020-01-01", None]), "missing in 1 row, first in row 2"),
        (["2020-01-01", None], "missing in 1 row"),
        ([1.0, 1.5], "1.5"),
        ([1.0, np.inf], "inf"),
        ([True, False], "cannot be the time"),
        (pd.to_timedelta([1, 2], unit="D"), "starting date"),
        (pd.to_datetime([1, 2], unit="ns"), "microsecond"),
    ],
)
def test_values_that_cannot_be_times_are_refused(times, message):
    with pytest.raises(DataError, match=message):
        panel_of(times)
