"""Named seasons: the months of a year, the days of a week, the hours of a day and so on."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tslm import limits
from tslm.data import civil
from tslm.data.arrays import Ints, as_ints
from tslm.data.civil import DAY, MONTH_NAMES, WEEK, WEEKDAY_NAMES
from tslm.data.durations import Duration, parse_duration
from tslm.errors import DataError

if TYPE_CHECKING:
    from tslm.data.dated import DatedCalendar

_CYCLES = {
    Duration(12, "month"): "year",
    Duration(1, "month"): "month",
    Duration(7, "day"): "week",
    Duration(1, "day"): "day",
    Duration(DAY, "tick"): "day",
    Duration(WEEK, "tick"): "week",
}
_MONTH_LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


class Seasons(NamedTuple):
    """The seasons' names, and the function from local times to places among them."""

    labels: tuple[str, ...]
    code: Callable[[Ints], Ints]


@lru_cache(maxsize=64)
def named_seasons(
    calendar: DatedCalendar, period: str | float | None, by: str | None
) -> Seasons | None:
    """Return the seasons of a period, or None where they are just a count of steps."""
    part = calendar.length if by is None else parse_duration(by, "by")
    if period is None and by is not None:
        period = "day" if part.mean_ticks < DAY else "week" if part.mean_ticks == DAY else "year"
    cycle = _cycle(calendar, period)
    if cycle is None:
        return None
    is_business = calendar.length.unit == "business"
    if is_business and calendar.length.count == 1 and part in (calendar.length, Duration(1, "day")):
        part = Duration(1, "day")
    elif part.mean_ticks < calendar.length.mean_ticks:
        raise DataError(f"by = {by!r} is shorter than one step; the data are {calendar.name}.")
    is_own_step = part.mean_ticks == calendar.length.mean_ticks
    if cycle == "year":
        found = _of_year(part, int(calendar.local_marks(as_ints(0))) if is_own_step else 0)
    elif cycle == "month":
        found = _days_of_month() if part.mean_ticks == DAY else None
    else:
        offset = calendar.offset if is_own_step and part.mean_ticks < DAY else None
        found = _of_clock(WEEK if cycle == "week" else DAY, part, offset, is_business)
    is_even = cycle in ("week", "day") and calendar.period_steps(period).is_integer()
    if found is None and by is None and is_even:
        return None
    if found is None or len(found.labels) < 2:
        what = f"{by!r} does" if by else f"The steps of these data ({calendar.name}) do"
        raise DataError(
            f"{what} not divide a {cycle} into seasons. Use fourier(), or coarser seasons "
            "such as season('year', by = 'month') or season('week', by = 'day')."
        )
    return found


def _cycle(calendar: DatedCalendar, period: str | float | None) -> str | None:
    steps = calendar.period_steps(period)
    period = calendar.default_period if period is None else period
    if isinstance(period, str):
        return _CYCLES.get(parse_duration(period, "period"))
    if calendar.length.unit == "month":
        return "year" if steps * calendar.length.count == 12 else None
    return {DAY: "day", WEEK: "week"}.get(round(steps * calendar.length.mean_ticks))


def _of_year(part: Duration, start: int) -> Seasons | None:
    if part.unit == "month":
        size = part.count
        if 12 % size:
            return None
        first = int(civil.month_of(as_ints(start // DAY))) % size
        names = {3: ("Q1", "Q2", "Q3", "Q4"), 6: ("H1", "H2")}.get(size, MONTH_NAMES[first::size])
        return Seasons(names, lambda local: civil.month_of(local // DAY) % 12 // size)
    if part.mean_ticks == DAY:
        return _days_of_year()
    weeks = int(part.mean_ticks // WEEK)
    if part.mean_ticks % WEEK or 52 % weeks:
        return None
    return Seasons(
        tuple(f"W{week:02}" for week in range(1, 53, weeks)),
        lambda local: (np.minimum(civil.iso_week(local // DAY)[1], 52) - 1) // weeks,
    )


def _days_of_year() -> Seasons:
    lengths = np.array(_MONTH_LENGTHS)

    def code(local: Ints) -> Ints:
        months = civil.month_of(local // DAY)
        # 29 February joins the 28th, so that later dates keep their season in a leap year.
        day = np.minimum(local // DAY - civil.first_day(months), lengths[months % 12] - 1)
        return as_ints((np.cumsum(lengths) - lengths)[months % 12] + day)

    pairs = zip(MONTH_NAMES, _MONTH_LENGTHS, strict=True)
    return Seasons(
        tuple(f"{name} {day + 1:02}" for name, days in pairs for day in range(days)), code
    )


def _days_of_month() -> Seasons:
    return Seasons(
        tuple(str(day) for day in range(1, 32)),
        lambda local: local // DAY - civil.first_day(civil.month_of(local // DAY)),
    )


def _of_clock(cycle: int, part: Duration, start: int | None, is_business: bool) -> Seasons | None:
    size = int(part.mean_ticks)
    if part.unit == "month" or DAY % size:
        return None
    count = 5 if is_business else cycle // size
    limits.check(count, limits.DESIGN_COLUMNS, "seasonal dummies", "Use by = 'hour', or fourier().")
    first = (start or 0) % size

    def label(ticks: int) -> str:
        day = WEEKDAY_NAMES[ticks // DAY][:3]
        if size == DAY:
            return day
        return civil.clock_text(ticks) if cycle == DAY else f"{day} {civil.clock_text(ticks)}"

    # A clock change can move elapsed steps off their local times; they keep the nearest season.
    shift = 3 * DAY - first + (0 if start is None else size // 2)
    return Seasons(
        tuple(label(first + level * size) for level in range(count)),
        lambda local: (local + shift) % cycle // size,
    )
