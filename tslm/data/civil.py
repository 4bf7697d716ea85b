"""Gregorian arithmetic on counts since 1970-01-01: microseconds ("ticks"), days and months."""

from __future__ import annotations

import numpy as np

from tslm.data.arrays import Bools, Ints, as_ints

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
MEAN_MONTH = 36525 * DAY // 1200

FULL_MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
MONTH_NAMES = tuple(name[:3] for name in FULL_MONTH_NAMES)
WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}


def month_of(days: Ints) -> Ints:
    """Return the month that holds each day."""
    return as_ints(days).view("M8[D]").astype("M8[M]").view(np.int64)


def year_of(days: Ints) -> Ints:
    """Return each day's calendar year."""
    return month_of(days) // 12 + 1970


def first_day(months: Ints) -> Ints:
    """Return each month's first day."""
    return as_ints(months).view("M8[M]").astype("M8[D]").view(np.int64)


def weekday(days: Ints) -> Ints:
    """Return 0 for Monday to 6 for Sunday."""
    return (days + 3) % 7


def iso_week(days: Ints) -> tuple[Ints, Ints]:
    """Return each day's ISO year and week number."""
    thursday = days - weekday(days) + 3
    years = month_of(thursday) // 12
    return years + 1970, (thursday - first_day(years * 12)) // 7 + 1


def business_day_of(days: Ints) -> Ints:
    """Count weekdays since 1970-01-01; a weekend has the number of the Monday after it."""
    weeks, day = np.divmod(days + 3, 7)
    return as_ints(weeks * 5 + np.minimum(day, 5) - 3)


def day_of_business(numbers: Ints) -> Ints:
    """Invert `business_day_of`."""
    weeks, day = np.divmod(numbers + 3, 5)
    return as_ints(weeks * 7 + day - 3)


def add_months(days: Ints, count: int) -> tuple[Ints, Bools]:
    """Move days by whole months, stopping at a month's end; also tell which days exist there."""
    months = month_of(days)
    moved = first_day(months + count) + days - first_day(months)
    last = first_day(months + count + 1) - 1
    return np.minimum(moved, last), moved <= last


def bucket_days(days: Ints, by: str) -> tuple[Ints, Ints]:
    """Return the first day of the year, quarter, month, week or day, and that of the next."""
    if by == "day":
        return days, days + 1
    if by == "week":
        monday = days - weekday(days)
        return monday, monday + 7
    months = month_of(days) // MONTHS_IN[by] * MONTHS_IN[by]
    return first_day(months), first_day(months + MONTHS_IN[by])


def date_text(day: int) -> str:
    """Return a day as 2020-03-15."""
    return str(np.datetime64(int(day), "D"))


def clock_text(ticks: int) -> str:
    """Return a time of day as 08:30, with seconds and their fraction only if it has them."""
    seconds, fraction = divmod(int(ticks) % DAY, SECOND)
    text = f"{seconds // 3600:02}:{seconds // 60 % 60:02}"
    if seconds % 60 or fraction:
        text += f":{seconds % 60:02}"
    return text + (f".{fraction:06}".rstrip("0") if fraction else "")


def time_text(ticks: int) -> str:
    """Return a local time as a date, with the time of day unless it is midnight."""
    return date_text(ticks // DAY) + (f" {clock_text(ticks)}" if ticks % DAY else "")
