"""Reads a column of dates written as text, in one order of day, month and year throughout."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from tslm.data import spellings, zones
from tslm.data.arrays import Ints, as_ints, common_step, distinct
from tslm.data.civil import DAY, first_day, month_of, time_text
from tslm.data.spellings import ANY, DAY_FIRST, MONTH_FIRST, YEAR_FIRST, Date
from tslm.data.stamps import PERIOD_TYPES, Stamps, TimeStyle
from tslm.errors import DataError

LAST_SHORT_YEAR = 2045
"""Two-digit years are placed so that the latest is no later than this."""


def read_text(texts: Sequence[str], name: str) -> list[Stamps]:
    """Return every way to read the texts as times: one, unless they are ambiguous."""
    dates, date_codes, clocks, clock_codes = _split(texts)
    meanings = [spellings.read_date(date) for date in dates]
    times = [spellings.read_clock(clock) for clock in clocks]
    for parts, codes in ((meanings, date_codes), (times, clock_codes)):
        if not all(parts):
            _refuse(texts[np.argmax(codes == [bool(part) for part in parts].index(False))], name)

    def example(date: int) -> str:
        return repr(texts[np.argmax(date_codes == date)])

    grains = [next(iter(meaning.values())).grain for meaning in meanings]
    grain = grains[0]
    if len(set(grains)) > 1:
        other = next(i for i, found in enumerate(grains) if found != grain)
        raise DataError(
            f"{name!r} mixes kinds of time: {example(0)} is a {grain} and {example(other)} is a "
            f"{grains[other]}. Write them all one way."
        )
    if any(clocks) and grain != "day":
        _refuse(texts[np.argmax(np.array([bool(clock) for clock in clocks])[clock_codes])], name)

    readings = _readings(meanings, is_dotted=all(date.count(".") >= 2 for date in dates))
    if not readings:
        first = min(range(len(meanings)), key=lambda i: (ANY in meanings[i], len(meanings[i])))
        order = next(iter(meanings[first]))
        other = next((i for i, m in enumerate(meanings) if ANY not in m and order not in m), None)
        if other is None:
            _refuse(texts[np.argmax(date_codes == first)], name)
        raise DataError(
            f"{name!r} mixes orders of day and month: {example(first)} is {order} and "
            f"{example(other)} is {next(iter(meanings[other]))}. Write them all like 2020-03-15."
        )
    clock = as_ints([time[0] for time in times if time])[clock_codes]
    offsets = _offsets([time[1] for time in times if time], clock_codes, texts, name)
    grain = "instant" if any(clocks) else grain
    return [
        _stamps(days[date_codes] * DAY + clock, offsets, grain, order, name)
        for order, days in readings.items()
    ]


def refuse_ambiguous(readings: list[Stamps], texts: Sequence[str], name: str) -> NoReturn:
    """Raise the error for text that reads two ways, naming both."""
    one, other = readings[:2]
    at = int(np.argmax(one.local != other.local))
    raise DataError(
        f"{name!r} can be read two ways: {texts[at]!r} is {time_text(one.local[at])} "
        f"({one.style.reading}) or {time_text(other.local[at])} ({other.style.reading}). "
        "Write the dates like 2020-03-15, or convert them with pd.to_datetime(..., format=...)."
    )


def _refuse(text: str, name: str) -> NoReturn:
    raise DataError(
        f"{name!r} holds {text[:60]!r}, which is not a time. Write times like 2020-03-15, "
        "2020-03-15 08:30, 2020-03, Mar 2020, 2020 Q1 or 2020 W05."
    )


def _split(texts: Sequence[str]) -> tuple[list[str], Ints, list[str], Ints]:
    """Return the distinct dates and times of day, which are few even where the texts are many."""
    dates: dict[str, int] = {}
    clocks: dict[str, int] = {}
    date_codes, clock_codes = [], []
    for text in texts:
        date, clock = spellings.split_clock(text)
        date_codes.append(dates.setdefault(date, len(dates)))
        clock_codes.append(clocks.setdefault(clock, len(clocks)))
    return list(dates), as_ints(date_codes), list(clocks), as_ints(clock_codes)


def _readings(meanings: list[dict[str, Date]], is_dotted: bool) -> dict[str, Ints]:
    """Return the days that each order gives, for the orders that suit every date and differ."""
    readings: dict[str, Ints] = {}
    orders = {order for meaning in meanings for order in meaning} - {ANY} or {ANY}
    for order in sorted(orders):
        found = [meaning.get(order) or meaning.get(ANY) for meaning in meanings]
        days = _first_days([date for date in found if date]) if all(found) else None
        if days is not None and not any((days == other).all() for other in readings.values()):
            readings[order] = days
    # Few people write 20/03/15 or 03.15.2020, so those count only where they make a better series.
    rare = {YEAR_FIRST, MONTH_FIRST} if is_dotted else {YEAR_FIRST}
    usual = [days for order, days in readings.items() if order in {DAY_FIRST, MONTH_FIRST} - rare]
    if len(readings) > 1 and usual:
        bar = max(map(_regularity, usual))
        return {o: days for o, days in readings.items() if o not in rare or _regularity(days) > bar}
    return readings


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
            f"{name!r} mixes times with an offset from UTC ({texts[np.argmin(absent[codes])]!r}) "
            f"and without ({texts[np.argmax(absent[codes])]!r}). Write them all one way."
        )
    return np.array(found, dtype=np.int64)[codes]


def _stamps(local: Ints, offsets: Ints | None, grain: str, order: str, name: str) -> Stamps:
    reading = None if order == ANY else order
    if grain not in ("day", "instant"):
        style = TimeStyle("period", PERIOD_TYPES[grain], None, reading)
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
