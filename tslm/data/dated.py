"""What all calendars of dates share."""

from __future__ import annotations

import datetime as dt
import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tslm.data import civil, seasons, zones
from tslm.data.arrays import NO_STEP, Array, Bools, Ints, as_ints, real_steps, tabulated
from tslm.data.calendar import Calendar, is_number
from tslm.data.civil import DAY, MONTHS_IN
from tslm.data.durations import LONGEST, Duration
from tslm.data.stamps import PERIOD_TYPES, Stamps, TimeStyle
from tslm.data.time_values import TimeValues, read_times
from tslm.errors import DataError, one_of

GRAIN_LENGTHS = {
    **{grain: Duration(months, "month") for grain, months in MONTHS_IN.items()},
    "week": Duration(7, "day"),
    "day": Duration(1, "day"),
    "instant": Duration(1, "tick"),
}


_WRITTEN_TYPES = (str, dt.date, np.datetime64, pd.Period)


def later(local: Ints, duration: Duration, sign: int = 1) -> tuple[Ints, Bools]:
    """Move local times by a duration; also tell which did not have to stop at a month's end."""
    count = sign * duration.count
    days, clock = np.divmod(local, DAY)
    if duration.unit == "month":
        days, exists = civil.add_months(days, count)
        return days * DAY + clock, exists
    if duration.unit == "business":
        moved = civil.day_of_business(civil.business_day_of(days) + count) * DAY + clock
    else:
        moved = local + count * (DAY if duration.unit == "day" else 1)
    return moved, np.ones(np.shape(local), dtype=bool)


@dataclass(frozen=True, kw_only=True)
class DatedCalendar(Calendar):
    """A grid of periods, each with a start and a label: the time that stands for it in the data.

    Attributes:
        style: The type of the user's times.
        offset: Where step 0 starts, counted from 1970 in the unit of `length`.
        is_loose: Whether any time inside a period stands for it, as `freq=` may ask.
    """

    style: TimeStyle
    offset: int = 0
    is_loose: bool = False

    is_dated = True

    @property
    @abstractmethod
    def length(self) -> Duration:
        """The length of one step."""

    @abstractmethod
    def holding(self, local: Ints, utc: Ints | None = None) -> Ints:
        """Return the step whose period holds each local time (or instant, if given)."""

    @abstractmethod
    def local_labels(self, steps: Ints) -> Ints:
        """Return each step's label on the local clock."""

    @abstractmethod
    def local_starts(self, steps: Ints) -> Ints:
        """Return each step's start on the local clock."""

    def local_marks(self, steps: Ints) -> Ints:
        """Return the local time that decides each step's season, month and year."""
        return self.local_labels(steps)

    def utc_labels(self, steps: Ints) -> Ints:
        """Return each step's label as an instant."""
        return zones.to_utc(self.local_labels(steps), self.style.zone)[0]

    def _times(self, steps: Ints) -> pd.Index:
        if steps.size and np.abs(steps).max() > self._most_steps:
            raise DataError("These times are too far away to be dates. Use a shorter horizon.")
        return self.style.wrap(self.utc_labels(steps))

    def _label(self, step: int) -> str:
        return civil.time_text(int(self.local_labels(as_ints(step))))

    def steps_of(self, times: TimeValues) -> Ints:
        """Return the steps of times that are already read."""
        times = times.as_dates()
        readings = list(times.readings)
        if len(readings) > 1:
            readings = [stamps for stamps in readings if self.place(stamps)[1].all()] or readings[
                :1
            ]
            readings = [s for s in readings if s.style.reading == self.style.reading] or readings
        steps, is_on_grid = self.place(times.only(readings))
        if not is_on_grid.all():
            at = int(is_on_grid.argmin())
            raise DataError(
                f"{times.name!r} holds {str(times.values[at])!r}, which is not one time of the "
                f"calendar: the data are {self.name}, with times such as {self.label(steps[at])} "
                f"and {self.label(steps[at] + 1)}. Correct or round it, or change freq=."
            )
        return steps

    def place(self, stamps: Stamps) -> tuple[Ints, Bools]:
        """Return the step that holds each time, and whether the time stands for that step."""
        stamps = stamps.in_zone(self.style.zone)
        named = GRAIN_LENGTHS[stamps.grain].mean_ticks
        if named > DAY:
            first, last = self._covered(stamps)
            return first, (first == last) & (named <= self.length.mean_ticks)
        steps = self.holding(stamps.local, stamps.utc)
        labels = self.local_labels(steps)
        if self.is_loose or GRAIN_LENGTHS[self.style.grain].mean_ticks > DAY:
            return steps, stamps.local >= self.local_starts(steps)
        if self.length.unit != "tick" and "day" in (stamps.grain, self.style.grain):
            return steps, labels // DAY == stamps.local // DAY
        is_on_grid = labels == stamps.local
        if stamps.utc is not None and not is_on_grid.all():
            is_on_grid |= self.utc_labels(steps) == stamps.utc
        return steps, is_on_grid

    def _covered(self, stamps: Stamps) -> tuple[Ints, Ints]:
        """Return the first and last step that each time, taken as a whole period, covers."""
        first = self.holding(stamps.local, stamps.utc)
        if stamps.grain == "instant":
            return first, self._last_holding(stamps.local, stamps.utc)
        end = later(stamps.local, GRAIN_LENGTHS[stamps.grain])[0]
        if stamps.grain == "week" and self.length == GRAIN_LENGTHS["week"]:
            first = self.first_marked(stamps.local)
            return first, first
        return first, self._last_holding(end - 1, None)

    def _last_holding(self, local: Ints, utc: Ints | None) -> Ints:
        return self.holding(local, utc)

    def first_marked(self, local: Ints) -> Ints:
        """Return the first step whose mark is at or after each local time."""
        steps = self.holding(local)
        return as_ints(steps + (self.local_marks(steps) < local))

    def span(self, time: object) -> tuple[int, int]:
        """Return the first and last steps that a written time covers; none if first > last."""
        first, last = self._covered(self._written(time).in_zone(self.style.zone))
        return int(first[0]), int(last[0])

    def _written(self, time: object) -> Stamps:
        if is_number(time) and not 10_000 <= time < 10**8:  # type: ignore[operator]
            return _from_year(time)  # type: ignore[arg-type]
        if not (is_number(time) or isinstance(time, _WRITTEN_TYPES)) or pd.isna(time):
            raise DataError(
                f"{time!r} is not a time. Write one like 1950, '2008Q3' or '2020-03-15'."
            )
        times = read_times([time], "").as_dates()
        own = [stamps for stamps in times.readings if stamps.style.reading == self.style.reading]
        return times.only(own or list(times.readings))

    def _mean_steps(self, duration: Duration, written: object) -> float:
        return duration.mean_ticks / self.length.mean_ticks

    def phase(self, steps: ArrayLike) -> Array:
        """Count steps from the period that holds 1970-01-01, on the local clock."""
        return real_steps(steps) - self.holding(as_ints(0))

    def _seasons(self, period: str | float | None, by: str | None) -> seasons.Seasons | None:
        # Checked first, as the cache cannot take arguments of just any type.
        self.period_steps("year" if period is None and by is not None else period)
        return seasons.named_seasons(self, period, by if by is None else str(by))

    def season_labels(
        self, period: str | float | None = None, by: str | None = None
    ) -> tuple[str, ...]:
        """Name the seasons of a period, the baseline first."""
        named = self._seasons(period, by)
        return super().season_labels(period, by) if named is None else named.labels

    def season_codes(
        self, steps: ArrayLike, period: str | float | None = None, by: str | None = None
    ) -> Ints:
        """Return each step's place in `season_labels`."""
        named = self._seasons(period, by)
        if named is None:
            return super().season_codes(steps, period, by)
        return tabulated(lambda some: named.code(self.local_marks(some)), real_steps(steps))

    def days(self, steps: ArrayLike) -> tuple[Ints, Ints]:
        """Return the first and last local day, counted from 1970-01-01, that each step covers."""
        real = real_steps(steps)
        first = tabulated(lambda some: self.local_starts(some) // DAY, real)
        if self.length.mean_ticks <= DAY or self.length == Duration(1, "business"):
            return first, first
        return first, tabulated(lambda some: self.local_starts(some + 1) // DAY - 1, real)

    def _varies(self, duration: Duration) -> bool:
        return duration.unit in ("month", "business") and DAY % self.length.mean_ticks == 0

    def _is_measured_by(self, duration: Duration) -> bool:
        return (duration.unit == "month") == (self.length.unit == "month")

    @property
    def _most_steps(self) -> float:
        return LONGEST / self.length.mean_ticks

    def _shift(self, steps: Ints, duration: Duration, nearest: bool) -> Ints:
        local, exists = later(self.local_labels(steps), duration, -1)
        earlier = self.holding(local)
        if nearest:
            return earlier
        return np.where(exists & (self.local_labels(earlier) == local), earlier, NO_STEP)

    def _steps_within(self, last: Ints, duration: Duration) -> Ints:
        return self.holding(later(self.local_starts(last + 1), duration)[0]) - last - 1

    def buckets(self, steps: ArrayLike, by: str) -> tuple[Ints, Ints]:
        """Return the first and last step of the year, quarter, month, week or day of each step."""
        one_of(by, PERIOD_TYPES, "by")
        if GRAIN_LENGTHS[by].mean_ticks < self.length.mean_ticks / 1.5:
            raise DataError(f"by={by!r} is shorter than one step; the data are {self.name}.")

        def edge(some: Ints, side: int) -> Ints:
            day = civil.bucket_days(self.local_marks(some) // DAY, by)[side]
            return self.first_marked(day * DAY) - side

        real = real_steps(steps)
        return tabulated(lambda s: edge(s, 0), real), tabulated(lambda s: edge(s, 1), real)

    def bucket_times(self, first_steps: ArrayLike, by: str) -> pd.Index:
        """Label the periods of `buckets`, given their first steps."""
        one_of(by, PERIOD_TYPES, "by")
        steps = real_steps(first_steps).ravel()
        return TimeStyle("period", self._bucket_type(by)).wrap(tabulated(self._bucket_ticks, steps))

    def _bucket_type(self, by: str) -> str:
        return PERIOD_TYPES[by]

    def _bucket_ticks(self, steps: Ints) -> Ints:
        return self.local_marks(steps)


def _from_year(year: float) -> Stamps:
    """Read 1950 as that year, and 1950.5 as the moment halfway through its months."""
    if not 1 <= year < 10_000:
        raise DataError(
            f"{year!r} is not a year. Write a time like 1950, '2008Q3' or '2020-03-15'."
        )
    months = round((year - 1970) * 12, 2)
    start, end = civil.first_day(math.floor(months) + np.arange(2)).tolist()
    local = as_ints([(start + int(months % 1 * (end - start))) * DAY])
    return Stamps(local, None, TimeStyle(), "year" if year % 1 == 0 else "instant", is_written=True)
