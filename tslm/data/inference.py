"""Finds the calendar of some times: the coarsest that holds them all, or the one `freq=` names."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tslm.data import civil, zones
from tslm.data.arrays import Ints, common_step
from tslm.data.calendar import Calendar, is_number
from tslm.data.civil import DAY, HOUR, MONTHS_IN, SECOND
from tslm.data.clocks import ClockCalendar, ElapsedCalendar
from tslm.data.counting import IntegerCalendar
from tslm.data.dated import GRAIN_LENGTHS, DatedCalendar
from tslm.data.days import BusinessCalendar, DayCalendar
from tslm.data.durations import Duration, parse_duration
from tslm.data.months import (
    FIRST_BUSINESS_DAY,
    LAST_BUSINESS_DAY,
    LAST_DAY,
    MonthCalendar,
    anchor_days,
)
from tslm.data.stamps import Stamps, TimeStyle
from tslm.data.time_values import TimeValues
from tslm.errors import DataError, one_of, whole_number

_FRIDAY = 4


def infer_calendar(
    times: TimeValues, freq: object, week_label: str | None
) -> tuple[Calendar, Ints]:
    """Return the calendar of some times, in any order, and their steps."""
    if week_label is not None:
        one_of(week_label, ("start", "end"), "week_label")
    if isinstance(freq, str) and freq.strip().isdecimal() and len(freq) < 19:
        freq = int(freq)
    if times.numbers is not None and (
        is_number(freq) or (freq is None and not _are_packed_dates(times, times.numbers))
    ):
        integers = _integer_calendar(times, times.numbers, freq)
        return integers, integers.steps_of(times)
    times = times.as_dates()
    if freq is None:
        stamps = times.only(list(times.readings))
        calendar = _coarsest(stamps, week_label)
        if isinstance(calendar, ElapsedCalendar):
            return calendar, calendar.holding(stamps.local, stamps.utc)
        return calendar, calendar.holding(stamps.local)
    length = parse_duration(freq, "freq")
    # Of two readings of text, only one may give each time a period of its own.
    options = [(_of_length(stamps, length, week_label), stamps) for stamps in times.readings]
    if len(options) > 1:
        options = [pair for pair in options if _tells_apart(*pair)]
    stamps = times.only([stamps for _, stamps in options])
    return options[0][0], options[0][0].steps_of(replace(times, readings=(stamps,)))


def _tells_apart(calendar: DatedCalendar, stamps: Stamps) -> bool:
    steps, is_on_grid = calendar.place(stamps)
    return bool(is_on_grid.all()) and np.unique(steps).size == np.unique(stamps.local).size


def _integer_calendar(times: TimeValues, numbers: Ints, freq: object) -> IntegerCalendar:
    size = max(common_step(numbers), 1) if freq is None else whole_number(freq, "freq")
    if size >= 2**62:
        raise DataError(f"freq = {freq!r} is larger than any step between times.")
    are_years = bool(numbers.min() >= 1500 and numbers.max() < 2200)
    return IntegerCalendar(size, int(numbers[0]) % size, str(times.values.dtype), are_years)


def _are_packed_dates(times: TimeValues, numbers: Ints) -> bool:
    """Tell whether integers are dates like 20200315, or months like 202003 in several years."""
    low, high = int(numbers.min()), int(numbers.max())
    are_months = low >= 1800_00 and high < 2200_00 and low // 100 < high // 100
    if not are_months and not (low >= 1800_00_00 and high < 2200_00_00):
        return False
    try:
        times.as_dates()
    except DataError:
        return False
    return True


def _coarsest(stamps: Stamps, week_label: str | None) -> DatedCalendar:
    local = _unskipped(stamps)
    step = common_step(local)
    if stamps.utc is not None and zones.has_clock_changes(stamps.style.zone):
        elapsed = common_step(stamps.utc)
        is_daily = step % DAY == 0 and (step > 0 or elapsed == 0)
        if elapsed > step or (elapsed == step and not is_daily) or _repeats_an_hour(stamps):
            return _by_clock(stamps, elapsed, is_elapsed=True)
    if step % DAY:
        return _by_clock(replace(stamps, local=local), step, is_elapsed=False)
    days, clock = local // DAY, int(local[0] % DAY)
    if stamps.grain != "week" and (step == 0 or step > DAY or _are_far_apart(days)):
        months = civil.month_of(days)
        day = _anchor(days, months)
        if day is not None and (step or stamps.grain in MONTHS_IN or day in (1, LAST_DAY)):
            size = common_step(months) or MONTHS_IN.get(stamps.grain, 1)
            return _by_month(stamps.style, int(months[0]), size, day, clock)
    size = step // DAY or (7 if stamps.grain == "week" else 1)
    if size % 7 and (civil.weekday(days) < 5).all():
        business = civil.business_day_of(days)
        count = max(common_step(business), 1)
        if np.ptp(business) // count < np.ptp(days) // size:
            offset = int(business[0]) % count
            return BusinessCalendar(style=stamps.style, size=count, offset=offset, clock=clock)
    return _by_day(stamps.style, int(days[0]), size, clock, week_label)


def _are_far_apart(days: Ints) -> bool:
    """Rule out months cheaply for daily data."""
    gaps = np.abs(days[1:64] - days[0])
    return not ((gaps > 0) & (gaps < 25)).any()


def _unskipped(stamps: Stamps) -> Ints:
    """Return local times, moving back those that a skipped hour pushed off a coarser grid."""
    if stamps.utc is None or not zones.has_clock_changes(stamps.style.zone):
        return stamps.local
    step = common_step(stamps.local)
    if step > HOUR or step == common_step(stamps.utc[:64]) < HOUR:
        return stamps.local
    before = stamps.utc + zones.utc_offsets(stamps.utc - HOUR, stamps.style.zone or "UTC")
    moved = np.minimum(before, stamps.local)
    return moved if common_step(moved) > step else stamps.local


def _repeats_an_hour(stamps: Stamps) -> bool:
    """Tell whether two instants show the same local time."""
    return stamps.utc is not None and np.unique(stamps.local).size < np.unique(stamps.utc).size


def _anchor(days: Ints, months: Ints) -> int | None:
    """Return the rule that gives every date from its month, if one does."""
    latest = int((days - civil.first_day(months)).max()) + 1
    for day in (1, LAST_DAY, latest, FIRST_BUSINESS_DAY, LAST_BUSINESS_DAY):
        if (anchor_days(months, day) == days).all():
            return day
    return None


def _by_month(style: TimeStyle, month: int, size: int, day: int, clock: int) -> MonthCalendar:
    if style.grain == "month" and size == 3 and month % 3 == 2:
        # Quarters named "Mar 2020" and "Jun 2020" go by their last month.
        label_month = 2
    elif day in (1, FIRST_BUSINESS_DAY):
        label_month = 0
    elif day in (LAST_DAY, LAST_BUSINESS_DAY):
        label_month = min(size, 12) - 1
    else:
        label_month = month % size if 12 % size == 0 else month % 12 * (size % 12 == 0)
    offset = (month - label_month) % size
    return MonthCalendar(
        style=style, months=size, offset=offset, label_month=label_month, day=day, clock=clock
    )


def _by_day(
    style: TimeStyle, day: int, size: int, clock: int, week_label: str | None
) -> DayCalendar:
    ends = week_label == "end" or (week_label is None and (day + 3) % 7 >= _FRIDAY)
    label_day = size - 1 if ends and size % 7 == 0 and style.grain != "week" else 0
    offset = (day - label_day) % size
    return DayCalendar(style=style, size=size, offset=offset, label_day=label_day, clock=clock)


def _by_clock(stamps: Stamps, size: int, is_elapsed: bool) -> ClockCalendar:
    style = stamps.style
    if style.grain != "instant":
        style = TimeStyle(reading=style.reading)
    elif style.kind != "period" and size % {"s": SECOND, "ms": 1000}.get(style.unit, 1):
        style = replace(style, unit="us")
    first = int((stamps.local if stamps.utc is None else stamps.utc).argmin())
    offset = int(stamps.local[first]) % size
    if is_elapsed and stamps.utc is not None:
        utc_offset = int(stamps.utc[first]) % size
        return ElapsedCalendar(style=style, size=size, offset=offset, utc_offset=utc_offset)
    return ClockCalendar(style=style, size=size, offset=offset)


def _of_length(stamps: Stamps, length: Duration, week_label: str | None) -> DatedCalendar:
    """Return a calendar of the given step, anchored where most of the times are."""
    if length.unit == "tick" and length.count % DAY == 0 and common_step(stamps.local) % DAY == 0:
        length = Duration(length.count // DAY, "day")
    if GRAIN_LENGTHS[stamps.grain].mean_ticks > max(length.mean_ticks, DAY):
        raise DataError(f"freq= asks for steps shorter than the {stamps.grain}s in the data.")
    size, style = length.count, stamps.style
    if length.unit == "tick":
        is_elapsed = stamps.utc is not None and zones.has_clock_changes(style.zone)
        if is_elapsed and stamps.utc is not None and common_step(stamps.utc) % size:
            is_elapsed = common_step(_unskipped(stamps)) % size != 0
        local = stamps.local if is_elapsed else _unskipped(stamps)
        return _by_clock(replace(stamps, local=local), size, is_elapsed)
    days, clock = stamps.local // DAY, _commonest(stamps.local % DAY)
    calendar: DatedCalendar
    if length.unit == "month":
        calendar = _nearest_months(style, days, size, clock)
    elif length.unit == "business":
        offset = _commonest(civil.business_day_of(days) % size)
        calendar = BusinessCalendar(style=style, size=size, offset=offset, clock=clock)
    else:
        calendar = _by_day(style, _commonest(days % size), size, clock, week_label)
    return replace(calendar, is_loose=not calendar.place(stamps)[1].all())


def _nearest_months(style: TimeStyle, days: Ints, size: int, clock: int) -> MonthCalendar:
    months = civil.month_of(days)
    usual = _commonest(days - civil.first_day(months)) + 1
    options = (1, LAST_DAY, usual, FIRST_BUSINESS_DAY, LAST_BUSINESS_DAY)
    day = _anchor(days, months)
    if day is None:
        day = max(options, key=lambda option: int((anchor_days(months, option) == days).sum()))
    if common_step(months) % size == 0:
        return _by_month(style, int(months[0]), size, day, clock)
    label_month = _commonest(months % size)
    return MonthCalendar(style=style, months=size, label_month=label_month, day=day, clock=clock)


def _commonest(values: Ints) -> int:
    found, counts = np.unique(values, return_counts=True)
    return int(found[counts.argmax()])
