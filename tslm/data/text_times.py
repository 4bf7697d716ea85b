"""Reads a column of dates written as text, in one order of day, month and year throughout."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from tslm.data import spellings, zones
from tslm.data.arrays import Bools, Ints, as_ints, common_step, distinct
from tslm.data.civil import DAY, WEEKDAY_NAMES, first_day, month_of, time_text, weekday
from tslm.data.spellings import ANY, DAY_FIRST, MONTH_FIRST, NO_YEAR, YEAR_FIRST, Date
from tslm.data.stamps import PERIOD_TYPES, Stamps, TimeStyle
from tslm.errors import DataError

LAST_SHORT_YEAR = 2045
"""Two-digit years are placed so that the latest is no later than this."""


def read_text(texts: Sequence[str], name: str) -> list[Stamps]:
    """Return every way to read the texts as times: one, unless they are ambiguous.

    `name` is the column's, or empty for a time written in a formula or an argument.
    """
    (date_codes, dates), (clock_codes, clocks) = _split(texts)
    meanings = [spellings.read_date(date) for date in dates]
    times = [spellings.read_clock(clock) for clock in clocks]
    has_clock = np.array([bool(clock) for clock in clocks])[clock_codes]
    is_valid = np.array([bool(meaning) for meaning in meanings])[date_codes]
    is_valid &= np.array([bool(time) for time in times])[clock_codes]
    if not is_valid.all():
        _refuse(_first(texts, ~is_valid), name)

    def example(date: int) -> str:
        return repr(_first(texts, date_codes == date))

    readings = _readings(meanings, is_dotted=all(date.count(".") >= 2 for date in dates))
    if NO_YEAR in readings:
        raise DataError(
            f"{_holds(name, example(0))} may be a day without its year. "
            "Write years in full, as in 15 Mar 2020 or Mar 2020."
        )
    if not readings:
        one = min(range(len(meanings)), key=lambda i: (ANY in meanings[i], len(meanings[i])))
        other = _first_unlike(meanings, next(iter(meanings[one])))
        if other is None:
            _refuse(_first(texts, date_codes == one), name)
        raise DataError(
            f"{name!r} mixes ways of writing dates: {example(one)} is {next(iter(meanings[one]))} "
            f"and {example(other)} is {next(iter(meanings[other]))}. "
            "Write them all like 2020-03-15."
        )
    grains = [next(iter(meaning.values())).grain for meaning in meanings]
    other = next((i for i, grain in enumerate(grains) if grain != grains[0]), None)
    if other is not None:
        raise DataError(
            f"{name!r} mixes kinds of time: {example(0)} is a {grains[0]} and {example(other)} "
            f"is a {grains[other]}. Write them all one way."
        )
    if has_clock.any() and grains[0] != "day":
        _refuse(_first(texts, has_clock), name)
    if grains[0] == "month" and not any(map(str.isalpha, dates[0])):
        _refuse_if_not_months(month_of(next(iter(readings.values()))), _holds(name, example(0)))
    grain = "instant" if has_clock.any() else grains[0]
    clock = as_ints([time[0] for time in times if time])[clock_codes]
    offsets = _offsets([time[1] for time in times if time], clock_codes, texts, name)
    return [
        _stamps(days[date_codes] * DAY + clock, offsets, grain, order, name)
        for order, days in readings.items()
    ]


def refuse_ambiguous(readings: list[Stamps], texts: Sequence[str], name: str) -> NoReturn:
    """Raise the error for text that reads two ways, naming both."""
    one, other = readings[:2]
    at = int(np.argmax(one.local != other.local))
    raise DataError(
        f"{_holds(name, repr(texts[at]))} can be read two ways: {time_text(one.local[at])} "
        f"({one.style.reading}) or {time_text(other.local[at])} ({other.style.reading}). "
        "Write dates like 2020-03-15, or convert them with pd.to_datetime(..., format=...)."
    )


def _first(texts: Sequence[str], where: Bools) -> str:
    return texts[int(where.argmax())]


def _holds(name: str, value: str) -> str:
    return f"{name!r} holds {value}, which" if name else value


def _refuse(text: str, name: str) -> NoReturn:
    raise DataError(
        f"{_holds(name, repr(text[:60]))} is not a time. Write times like 2020-03-15, "
        "2020-03-15 08:30, 2020-03, Mar 2020, 2020 Q1 or 2020 W05."
    )


def _refuse_if_not_months(months: Ints, subject: str) -> None:
    """Refuse 2020-1 to 2021-4, which may be quarters, and 2001/02, 2002/03: fiscal years."""
    years, numbers = months // 12 + 1970, months % 12 + 1
    if years.min() == years.max():
        return
    if set(numbers.tolist()) == {1, 2, 3, 4}:
        other = "a quarter, like 2020 Q1"
    elif (numbers == (years + 1) % 100).all():
        other = "a fiscal year, like 2020"
    else:
        return
    raise DataError(
        f"{subject} can be read two ways. Write it as a month, like Jan 2020, or as {other}."
    )


def _first_unlike(meanings: list[dict[str, Date]], order: str) -> int | None:
    return next((i for i, found in enumerate(meanings) if not {ANY, order} & set(found)), None)


def _split(texts: Sequence[str]) -> tuple[tuple[Ints, list[str]], tuple[Ints, list[str]]]:
    """Code the dates and the times of day, which are few even where the texts are many."""
    date, clock = spellings.split_clock(texts[0])
    if clock and len(texts) > 100:
        # Machines write dates in a fixed width, and a cut is much faster than a search.
        cut = len(date) + 1
        date_codes, heads = _coded([text[:cut] for text in texts])
        pairs = [spellings.split_clock(head + "00:00") for head in heads]
        if all(tail == "00:00" for _, tail in pairs):
            clock_codes, tails = _coded([text[cut:] for text in texts])
            clocks = [tail.strip().lower() for tail in tails]
            if all(":" in clock[:3] for clock in clocks):
                return (date_codes, [date for date, _ in pairs]), (clock_codes, clocks)
    pairs = [spellings.split_clock(text) for text in texts]
    return _coded([date for date, _ in pairs]), _coded([clock for _, clock in pairs])


def _coded(texts: list[str]) -> tuple[Ints, list[str]]:
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    return np.fromiter(map(places.__getitem__, texts), np.int64, len(texts)), list(places)


def _readings(meanings: list[dict[str, Date]], is_dotted: bool) -> dict[str, Ints]:
    """Return the days that each order gives, for the orders that suit every date and differ."""
    readings: dict[str, Ints] = {}
    for order in sorted({order for meaning in meanings for order in meaning} - {ANY} or {ANY}):
        found = [meaning.get(order) or meaning.get(ANY) for meaning in meanings]
        days = _first_days([date for date in found if date]) if all(found) else None
        if days is not None:
            readings[order] = days
    # Few people write 20/03/15 or 03.15.2020, so those count only where they make a better series.
    rare = {YEAR_FIRST, NO_YEAR} | ({MONTH_FIRST} if is_dotted and DAY_FIRST in readings else set())
    usual = [days for order, days in readings.items() if order not in rare]
    if len(readings) > len(usual) > 0:
        bar = max(map(_regularity, usual))
        readings = {o: d for o, d in readings.items() if o not in rare or _regularity(d) > bar}
    unlike = {days.tobytes(): order for order, days in readings.items()}
    if len(unlike) == 1 and len(readings) > 1 and NO_YEAR not in readings:
        return {ANY: next(iter(readings.values()))}
    return {order: readings[order] for order in unlike.values()}


def _regularity(days: Ints) -> tuple[float, int]:
    """Score days by how full their own grid is, then by how close together they are."""
    days = distinct(days)
    months = month_of(days)
    is_monthly = np.ptp(days - first_day(months)) == 0 or (days + 1 == first_day(months + 1)).all()
    units = months if is_monthly else days
    return days.size / (np.ptp(units) // max(common_step(units), 1) + 1), -int(np.ptp(days))


def _first_days(dates: list[Date]) -> Ints | None:
    short = sorted({date.year for date in dates if not date.has_century})
    latest = 0
    if short:
        # The longest stretch of unused years is where the series is not.
        gaps = np.diff(short, append=short[0] + 100)
        last = short[-1 - int(np.argmax(gaps[::-1]))]
        latest = LAST_SHORT_YEAR - (LAST_SHORT_YEAR - last) % 100
    days = [
        date.first_day(date.year if date.has_century else latest - (latest - date.year) % 100)
        for date in dates
    ]
    return None if None in days else np.array(days, dtype=np.int64)


def _offsets(found: list[int | None], codes: Ints, texts: Sequence[str], name: str) -> Ints | None:
    absent = np.array([offset is None for offset in found])
    if absent.all():
        return None
    if absent.any():
        raise DataError(
            f"{name!r} mixes times with an offset from UTC ({_first(texts, ~absent[codes])!r}) "
            f"and without ({_first(texts, absent[codes])!r}). Write them all one way."
        )
    return np.array(found, dtype=np.int64)[codes]


def _period_type(days: Ints, grain: str, name: str) -> str:
    if grain != "week":
        return PERIOD_TYPES[grain]
    ends = weekday(days + 6)
    if (ends != ends[0]).any():
        raise DataError(f"The weeks in {name!r} start on different weekdays. Write them one way.")
    return f"period[W-{WEEKDAY_NAMES[ends[0]][:3].upper()}]"


def _stamps(local: Ints, offsets: Ints | None, grain: str, order: str, name: str) -> Stamps:
    reading = None if order == ANY else order
    if grain not in ("day", "instant"):
        style = TimeStyle("period", _period_type(local // DAY, grain, name), None, reading)
        return Stamps(local, None, style, grain, is_written=True)
    if offsets is None:
        return Stamps(local, None, TimeStyle(reading=reading), grain)
    zone = zones.zone_with_offsets(local - offsets, offsets)
    if zone is None:
        raise DataError(
            f"The offsets from UTC in {name!r} follow no common time zone. Name the zone, as in "
            "pd.to_datetime(..., utc=True).dt.tz_convert('Europe/Berlin')."
        )
    return Stamps(local, local - offsets, TimeStyle(zone=zone, reading=reading), grain)
