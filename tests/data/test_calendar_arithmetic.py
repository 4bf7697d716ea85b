"""Seasons, phases, spans, lags, horizons and buckets, against pandas' own date arithmetic."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from tslm.data import NO_STEP, to_panel
from tslm.errors import DataError, LimitError, TslmError


def read(times, **options):
    panel = to_panel(pd.DataFrame({"t": times}), index="t", **options)
    return panel.calendar, panel.steps


def dates(freq, start="2019-01-01", periods=800, **options):
    return pd.date_range(start, periods=periods, freq=freq, **options)


def day_numbers(times):
    return times.to_numpy().astype("M8[D]").astype(int)


BERLIN = dates("h", "2020-01-01", 24 * 366, tz="Europe/Berlin")


@pytest.mark.parametrize(
    ("times", "period", "by", "code", "count"),
    [
        (dates("ME", periods=40), None, None, "%b", 12),
        (dates("MS", periods=40), 12, None, "%b", 12),
        (dates("D"), None, None, "%a", 7),
        (dates("D"), 7, None, "%a", 7),
        (dates("D"), "year", "month", "%b", 12),
        (dates("B"), None, "month", "%b", 12),
        (dates("D", periods=365), "year", None, "%b %d", 365),
        (dates("30min"), None, None, "%H:%M", 48),
        (dates("30min"), "day", "hour", "%H:00", 24),
        (dates("h", "2019-01-01 00:45"), None, None, "%H:%M", 24),
        (dates("6h"), "week", None, "%a %H:%M", 28),
        (BERLIN, None, None, "%H:%M", 24),
        (BERLIN, 24, None, "%H:%M", 24),
        (BERLIN, "week", "day", "%a", 7),
        (dates("h", tz="UTC").tz_convert("Asia/Kolkata"), None, None, "%H:%M", 24),
        (pd.period_range("2019Q1", periods=9, freq="Q-MAR"), None, None, "Q%q", 4),
    ],
)
def test_seasons_follow_the_local_calendar(times, period, by, code, count):
    calendar, steps = read(times)
    labels = np.array(calendar.season_labels(period, by))
    assert len(labels) == count
    assert labels[calendar.season_codes(steps, period, by)].tolist() == list(times.strftime(code))


@pytest.mark.parametrize("freq", ["W-MON", "W-SAT", "W-SUN"])
def test_weekly_seasons_are_iso_weeks(freq):
    times = dates(freq, "2009-01-01", 630)
    calendar, steps = read(times)
    np.testing.assert_array_equal(
        calendar.season_codes(steps) + 1, np.minimum(times.isocalendar().week.to_numpy(int), 52)
    )


def test_numbered_seasons_start_with_the_first_step():
    calendar, steps = read(np.arange(1, 9))
    assert calendar.season_labels(3) == ("1", "2", "3")
    assert calendar.season_codes(steps, 3).tolist() == [0, 1, 2, 0, 1, 2, 0, 1]


@pytest.mark.parametrize(
    ("times", "period", "by", "message"),
    [
        (dates("YS", periods=9), None, None, "no seasonal period"),
        (np.arange(9), "year", None, "needs dates"),
        (dates("MS", periods=9), "week", None, "longer than one step"),
        (dates("MS", periods=9), "year", "day", "shorter than one step"),
        (dates("MS", periods=9), [12], None, "longer than one step"),
        (dates("D"), 365.25, None, "fourier"),
        (dates("30min"), "month", None, "fourier"),
        (dates("7min"), None, None, "fourier"),
        (dates("s"), None, None, "limit"),
    ],
)
def test_impossible_seasons_are_refused(times, period, by, message):
    with pytest.raises(TslmError, match=message):
        read(times)[0].season_labels(period, by)


@pytest.mark.parametrize(
    ("freq", "period", "steps", "lag"),
    [
        ("QS", None, 4, 4),
        ("W", None, 365.25 / 7, 52),
        ("D", "year", 365.25, 7),
        ("B", "week", 5, 5),
        ("30min", "week", 336, 48),
        ("YS", "4 years", 4, 1),
    ],
)
def test_period_lengths(freq, period, steps, lag):
    calendar, _ = read(dates(freq, periods=20))
    assert calendar.period_steps(period) == pytest.approx(steps, rel=1e-15)
    assert calendar.seasonal_lag == lag


@pytest.mark.parametrize(
    ("freq", "start"),
    [("QE", "1970-03-31"), ("W-MON", "1969-12-29"), ("W-SUN", "1970-01-04"), ("B", "1970-01-01")],
)
def test_phase_is_zero_in_the_period_that_holds_1970(freq, start):
    calendar, steps = read(dates(freq, start, 9))
    np.testing.assert_array_equal(calendar.phase(steps), np.arange(9))


def test_phase_follows_the_local_clock():
    calendar, steps = read(BERLIN)
    hours = (BERLIN.tz_localize(None) - pd.Timestamp("1970-01-01")) / pd.Timedelta(hours=1)
    np.testing.assert_array_equal(calendar.phase(steps), hours)


@pytest.mark.parametrize(
    ("freq", "label", "before", "after"),
    [
        ("W-MON", None, 0, 6),
        ("W-THU", None, 0, 6),
        ("W-FRI", None, 6, 0),
        ("W-SUN", None, 6, 0),
        ("W-SUN", "start", 0, 6),
        ("W-MON", "end", 6, 0),
    ],
)
def test_a_weekly_date_starts_or_ends_its_week(freq, label, before, after):
    times = dates(freq, periods=9)
    calendar, steps = read(times, week_label=label)
    first, last = calendar.days(steps)
    np.testing.assert_array_equal(first, day_numbers(times) - before)
    np.testing.assert_array_equal(last, day_numbers(times) + after)
    assert ("ends" if before else "starts") in calendar.week_reading


@pytest.mark.parametrize("freq", ["Y-JUN", "Q", "Q-JAN", "M", "W-WED", "D"])
def test_periods_and_their_end_dates_cover_the_same_days(freq):
    periods = pd.period_range("2019-01-01", periods=9, freq=freq)
    for times in (periods, periods.end_time.normalize()):
        calendar, steps = read(times, week_label="end")
        first, last = calendar.days(steps)
        np.testing.assert_array_equal(first, day_numbers(periods.start_time))
        np.testing.assert_array_equal(last, day_numbers(periods.end_time))


def test_quarters_named_by_their_last_month_cover_that_quarter():
    calendar, steps = read(["Mar 2020", "Jun 2020", "Sep 2020"])
    assert calendar.days(steps)[0][0] == day_numbers(pd.to_datetime(["2020-01-01"]))[0]


def test_hours_belong_to_their_local_day():
    calendar, steps = read(BERLIN)
    np.testing.assert_array_equal(calendar.days(steps)[0], day_numbers(BERLIN.tz_localize(None)))


@pytest.mark.parametrize(
    ("times", "written", "first", "last"),
    [
        (dates("QS", "1992", 70), 2000, "2000-01-01", "2000-10-01"),
        (dates("QE", "1992", 70), "2008Q3", "2008-09-30", "2008-09-30"),
        (dates("QS-DEC", "1992", 70), "2008Q3", "2008-09-01", "2008-09-01"),
        (dates("QS", "1992", 70), 2000.5, "2000-07-01", "2000-07-01"),
        (dates("YS-JUL", "1940", 70), 1950, "1950-07-01", "1950-07-01"),
        (dates("ME", periods=30), "2020-03-15", "2020-03-31", "2020-03-31"),
        (dates("W-SUN", periods=90), dt.date(2019, 12, 25), "2019-12-29", "2019-12-29"),
        (dates("W-SAT", periods=90), "2020 W05", "2020-02-01", "2020-02-01"),
        (dates("B"), "Feb 2020", "2020-02-03", "2020-02-28"),
        (BERLIN, "2020-10-25", "2020-10-25 00:00", "2020-10-25 23:00"),
        (BERLIN, "2020-07-01T06:00Z", "2020-07-01 08:00", "2020-07-01 08:00"),
        (BERLIN, pd.Timestamp("2020-07-01 08:20"), "2020-07-01 08:00", "2020-07-01 08:00"),
        (pd.period_range("2019Q1", periods=9, freq="Q-MAR"), "2020Q2", "2020Q2", "2020Q2"),
        (np.arange(1900, 2000, 4), 1950, "1948", "1948"),
    ],
)
def test_a_written_time_covers_its_steps(times, written, first, last):
    calendar, _ = read(times)
    span = calendar.span(written)
    assert [calendar.label(step) for step in span] == [first, last]
    assert int(calendar.position(written)) == span[0]


def test_a_weekend_covers_no_business_day():
    calendar, _ = read(dates("B"))
    first, last = calendar.span("2020-03-15")
    assert (calendar.label(first), first - last) == ("2020-03-16", 1)


def test_a_number_between_integer_steps_is_fractional():
    calendar, steps = read(np.arange(1900, 2000, 4))
    assert calendar.position(1950) - steps[0] == 12.5
    np.testing.assert_array_equal(calendar.numbers(steps), np.arange(1900, 2000, 4))


@pytest.mark.parametrize(
    "written", ["soon", "01/02/2020", None, True, np.nan, -5, 1e300, pd.NaT, [1]]
)
def test_what_is_not_one_time_is_refused(written):
    with pytest.raises(DataError):
        read(dates("D"))[0].position(written)


def test_a_day_earlier_is_the_same_local_time():
    calendar, steps = read(BERLIN)
    earlier = calendar.shift(steps, "1D")
    wall = BERLIN.tz_localize(None) - pd.Timedelta(days=1)
    expected = wall.tz_localize(BERLIN.tz, ambiguous=np.ones(len(wall), bool), nonexistent="NaT")
    assert calendar.times(earlier).equals(expected)
    assert (earlier == NO_STEP).sum() == 1
    assert (calendar.fixed_steps("1D"), calendar.fixed_steps("24h")) == (None, 24)


def test_lags_to_days_that_do_not_exist_match_nothing():
    calendar, steps = read(pd.to_datetime(["2021-03-28", "2021-03-29"]))
    assert calendar.shift(steps, "1 month").tolist() == [steps[0] - 28, NO_STEP]
    calendar, steps = read(dates("B", "2021-03-01", 9))
    with pytest.raises(TslmError, match="not a whole number of steps"):
        calendar.shift(steps, "1D")
    assert calendar.fixed_steps("1 week") == 5


@pytest.mark.parametrize("times", [BERLIN[:200], dates("MS", periods=9), dates("B")])
def test_no_step_stays_harmless(times):
    calendar, steps = read(times)
    mixed = np.array([NO_STEP, steps[3]])
    for by in (2, "1 month"):
        assert calendar.shift(mixed, by).tolist() == [NO_STEP, calendar.shift(steps, by)[3]]
    assert calendar.season_codes(mixed)[1] == calendar.season_codes(steps)[3]
    assert calendar.days(mixed)[0][1] == calendar.days(steps)[0][3]
    assert calendar.times(mixed).isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("freq", "by"), [("W", "1 year"), ("MS", "30 days"), ("D", "12h"), ("QS", "1M")]
)
def test_a_lag_off_the_grid_is_refused(freq, by):
    calendar, steps = read(dates(freq, periods=9))
    with pytest.raises(DataError, match="whole number of steps"):
        calendar.shift(steps, by)


@pytest.mark.parametrize(
    ("times", "h", "count"),
    [
        (dates("QS", periods=9), None, 8),
        (dates("YS", periods=9), None, 2),
        (dates("ME", periods=9), "2 years", 24),
        (dates("ME", periods=9), "1 year 6 months", 18),
        (dates("ME", periods=9), pd.DateOffset(years=1), 12),
        (dates("W", periods=9), "1 year", 52),
        (dates("D", periods=59), "1 month", 31),
        (dates("D", periods=9), dt.timedelta(weeks=2), 14),
        (dates("D", periods=9), np.timedelta64(3, "D"), 3),
        (pd.bdate_range("2020-01-01", "2020-02-28"), "1 month", 22),
        (dates("B", periods=9), "2 weeks", 10),
        (dates("30min", periods=9), "1.5h", 3),
        (BERLIN[BERLIN < "2020-03-29"], "1 day", 23),
        (np.arange(1990, 2000), "10 years", 10),
        (np.arange(9), np.int32(3), 3),
    ],
)
def test_horizons(times, h, count):
    calendar, steps = read(times)
    assert calendar.horizon(h, steps[-1:]).tolist() == [count]


@pytest.mark.parametrize(
    "h", [0, -1, 1.5, True, "", "soon", "30m", "-2 days", "1 day", [3], np.nan]
)
def test_bad_horizons_are_refused(h):
    calendar, steps = read(dates("MS", periods=9))
    with pytest.raises(TslmError, match="h "):
        calendar.horizon(h, steps[-1:])


@pytest.mark.parametrize("h", [10**30, "9000 years", "99999999999999 years"])
def test_huge_horizons_are_refused(h):
    calendar, steps = read(dates("D"))
    with pytest.raises(LimitError):
        calendar.horizon(h, steps[-1:])


@pytest.mark.parametrize(
    ("times", "by"),
    [
        (dates("ME", periods=36), "quarter"),
        (dates("QS", periods=12), "year"),
        (dates("W-SUN", periods=104), "year"),
        (pd.bdate_range("2020-01-01", "2020-12-31"), "month"),
        (dates("D", "2020-01-06", 70), "week"),
        (BERLIN, "day"),
    ],
)
def test_buckets_group_steps_as_pandas_does(times, by):
    calendar, steps = read(times)
    periods = times.tz_localize(None).to_period(by[0].upper())
    groups = pd.Series(steps).groupby(periods)
    first, last = calendar.buckets(steps, by)
    np.testing.assert_array_equal(first, groups.transform("min"))
    np.testing.assert_array_equal(last, groups.transform("max"))
    assert calendar.bucket_times(first, by).equals(periods)


def test_fiscal_quarters_total_to_fiscal_years():
    periods = pd.period_range("2020Q1", periods=8, freq="Q-MAR")
    calendar, steps = read(periods)
    first, _ = calendar.buckets(steps, "year")
    np.testing.assert_array_equal(first, np.repeat(steps[::4], 4))
    assert calendar.bucket_times(first, "year").equals(periods.asfreq("Y-MAR"))
