"""Dates written as text: read rightly, or refused."""

import random

import numpy as np
import pandas as pd
import pytest

from tslm.data import conform, looks_like_time, to_panel
from tslm.errors import DataError, TslmError


def read(texts, **options):
    panel = to_panel(pd.DataFrame({"t": texts, "row": range(len(texts))}), index="t", **options)
    return panel.calendar.times(panel.steps[np.argsort(panel.columns["row"])])


DAY_CODES = """%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%Y%m%d|%d/%m/%Y|%m/%d/%Y|%d.%m.%Y|%d-%m-%Y|%d/%m/%y
%m/%d/%y|%d.%m.%y|%d-%b-%y|%d %B %Y|%b %d, %Y|%A, %B %d, %Y|%d%b%Y|  %Y-%m-%d |%Y-%b-%d"""


@pytest.mark.parametrize("case", [str, str.upper])
@pytest.mark.parametrize("code", DAY_CODES.replace("\n", "|").split("|"))
def test_days(code, case):
    days = pd.date_range("2019-12-20", periods=90)
    assert read([case(text) for text in days.strftime(code)]).tolist() == days.tolist()


@pytest.mark.parametrize("count", [60, 300])
@pytest.mark.parametrize(
    "code",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%S.%f",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M %p",
        "%Y%m%dT%H%M",
    ],
)
def test_times_of_day(code, count):
    times = pd.date_range("2020-01-12 20:00", periods=count, freq="30min")
    assert read(list(times.strftime(code))).tolist() == times.tolist()


def test_unpadded_dates_and_hours():
    times = pd.date_range("2020-01-09", periods=200, freq="h")
    texts = [f"{t.month}/{t.day}/{t.year} {t.hour}:00" for t in times]
    assert read(texts).tolist() == times.tolist()
    assert read(list(times.strftime("%Y-%m-%d %H"))).tolist() == times.tolist()
    assert read(["1st March 2020", "2nd of March 2020"]).day.tolist() == [1, 2]


PERIOD_CODES = {
    "Y": ["%Y"],
    "Q": ["%Y Q%q", "%YQ%q", "Q%q %Y", "%Y-q%q", "%qQ%Y", "Q%q-%y", "%qQ%y"],
    "M": ["%Y-%m", "%b %Y", "%B %Y", "%Y %b", "%b-%y", "%YM%m", "%m/%Y", "%Y%m", "%Y.%m"],
}


@pytest.mark.parametrize(
    ("freq", "code"), [(freq, code) for freq, codes in PERIOD_CODES.items() for code in codes]
)
def test_periods(freq, code):
    periods = pd.period_range("1995-01", periods=30, freq=freq)
    assert read(list(periods.strftime(code))).equals(periods)


@pytest.mark.parametrize("code", ["%G W%V", "%G-W%V", "%Gw%V", "Week %V %G"])
def test_iso_weeks(code):
    mondays = pd.date_range("2020-11-02", periods=20, freq="W-MON")
    assert read(list(mondays.strftime(code))).equals(mondays.to_period("W"))


@pytest.mark.parametrize("freq", ["W", "W-WED"])
def test_weeks_as_pandas_prints_them(freq):
    weeks = pd.period_range("2020-11-02", periods=20, freq=freq)
    assert read([str(week) for week in weeks]).equals(weeks)


@pytest.mark.parametrize("start", ["1949-01", "1960-01", "1990-01", "2015-01"])
def test_two_digit_years_keep_a_series_together(start):
    months = pd.period_range(start, periods=240, freq="M")
    assert read(list(months.strftime("%b-%y"))).equals(months)


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata", "Europe/Paris", "Australia/Melbourne"])
def test_offsets_keep_the_local_clock(zone):
    times = pd.date_range("2020-03-20", periods=500, freq="h", tz=zone)
    texts = [str(time) for time in times]
    assert [str(time) for time in read(texts)] == texts


def test_whole_numbers_as_text_are_integers():
    assert read(["9", "10", "11"]).tolist() == [9, 10, 11]


def test_two_readings_are_refused_naming_both():
    texts = [f"01/{month:02}/2020" for month in range(1, 13)]
    with pytest.raises(DataError, match=r"2020-02-01 \(day first\) or 2020-01-02 \(month first\)"):
        read(texts)
    assert read(texts, freq="M").month.tolist() == list(range(1, 13))


def test_dotted_dates_are_day_first_unless_the_other_order_makes_a_better_series():
    months = pd.date_range("2020-01-01", periods=24, freq="MS")
    assert read(list(months.strftime("%d.%m.%Y"))).tolist() == months.tolist()
    with pytest.raises(DataError, match="two ways"):
        read(list(months.strftime("%m.%d.%Y")))


def test_later_text_is_read_by_the_fitted_calendar_and_order():
    monthly = to_panel(pd.DataFrame({"t": pd.date_range("2020", periods=13, freq="MS")}))
    assert conform(pd.DataFrame({"t": ["01/02/2021"]}), monthly).first[0] == monthly.last[0] + 1
    daily = to_panel(pd.DataFrame({"t": ["30/01/2021", "31/01/2021"]}), index="t")
    assert conform(pd.DataFrame({"t": ["01/02/2021"]}), daily).first[0] == daily.last[0] + 1
    iso = to_panel(pd.DataFrame({"t": ["2021-01-30", "2021-01-31"]}), index="t")
    with pytest.raises(DataError, match="two ways"):
        conform(pd.DataFrame({"t": ["01/02/2021"]}), iso)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["2020-01-01", "Total"], "'Total', which is not a time"),
        (["2021-02-28", "2021-02-29"], "'2021-02-29'"),
        (["2020 Q4", "2020 Q5"], "'2020 Q5'"),
        (["2021 W52", "2021 W53"], "'2021 W53'"),
        (["2020-01-01 10:00", "2020-01-01 25:00"], "25:00"),
        (["13/01/2020", "01/14/2020"], "day first and '01/14/2020' is month first"),
        (["2020-01", "2020-02-01"], "mixes kinds"),
        (["2020-01-01 10:00Z", "2020-01-01 11:00"], "offset"),
        (["2020-3", "2020-4", "2021-1", "2021-2"], "or as a quarter"),
        (["2001/02", "2002/03"], "or as a fiscal year"),
        (["Mar 15", "Mar 16", "Mar 17"], "without its year"),
        (["30-Mar", "31-Mar", "1-Apr"], "without its year"),
        (["20/03/15", "20/03/16", "20/03/17"], "two ways"),
    ],
)
def test_bad_text_is_refused_by_name(texts, message):
    with pytest.raises(DataError, match=message):
        read(texts)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["2020 Q1", "2020 Q2"], True),
        ([None, "01/02/2020"], True),
        (pd.date_range("2020", periods=2), True),
        (["North", "South"], False),
        (["Jan", "Feb"], False),
        (["1,200", "3.5", "12"], False),
        (np.array([2020, 2021]), False),
        ([], False),
    ],
)
def test_looks_like_time(values, expected):
    assert looks_like_time(values) is expected


@pytest.mark.filterwarnings("ignore::tslm.errors.TslmWarning")
def test_any_text_gives_a_result_or_a_tslm_error():
    rng = random.Random(0)
    seeds = ["2020-03-15", "15/03/20", "Mar 2020", "2020 W05", "0001Q1", "20200315"]
    seeds += ["9999-12-31 23:59:59.5+14:00", "3/4/2020 1:05 pm"]
    pieces = [
        *"0123456789-/.:, TZQWM+",
        "00",
        "99",
        "feb",
        "am",
        "\x00",
        "\u0663",
        "\u00b2",
        "\ud800",
        "9" * 30,
    ]

    def mutated(text):
        for _ in range(rng.randrange(3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(pieces) * rng.randrange(2) + text[at + rng.randrange(2) :]
        return text

    outcomes = set()
    for _ in range(1500):
        seed = rng.choice(seeds)
        texts = pd.Series([mutated(seed) for _ in range(rng.randint(1, 3))], dtype=object)
        try:
            outcomes.add(len(read(texts)) == len(texts))
        except TslmError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
