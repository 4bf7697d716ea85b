"""Daily, weekly and business-daily calendars."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.data import civil
from tslm.data.arrays import Bools, Ints, as_ints
from tslm.data.civil import DAY, WEEKDAY_NAMES
from tslm.data.dated import DatedCalendar, later
from tslm.data.durations import Duration
from tslm.data.stamps import PERIOD_TYPES, Stamps


@dataclass(frozen=True, kw_only=True)
class DayCalendar(DatedCalendar):
    """Periods of whole days, weeks among them.

    Attributes:
        size: Days in a step.
        label_day: Days from a period's start to its label.
        clock: The label's time of day, in ticks.
    """

    size: int = 1
    label_day: int = 0
    clock: int = 0

    @property
    def name(self) -> str:
        """The frequency in words."""
        count, unit = (self.size, "days") if self.size % 7 else (self.size // 7, "weeks")
        return {1: "daily", 7: "weekly"}.get(self.size, f"every {count} {unit}")

    @property
    def length(self) -> Duration:
        """The length of one step."""
        return Duration(self.size, "day")

    @property
    def default_period(self) -> str | None:
        """The period of a bare `season()`."""
        return "week" if self.size == 1 else "year" if self.size <= 182 else None

    @property
    def week_reading(self) -> str | None:
        """A sentence on how weekly labels are read."""
        if self.size % 7:
            return None
        first, last = (WEEKDAY_NAMES[(self.offset + 3 + shift) % 7] for shift in (0, 6))
        if self.style.grain == "week":
            return f"Weeks run from {first} to {last}."
        verb, other = ("ends", "start") if self.label_day else ("starts", "end")
        what = "week" if self.size == 7 else f"{self.size // 7} weeks"
        return f'Each date {verb} its {what}, {first} to {last}; week_label="{other}" changes that.'

    def holding(self, local: Ints, utc: Ints | None = None) -> Ints:
        """Return the step whose period holds each local time."""
        return (local // DAY - self.offset) // self.size

    def local_starts(self, steps: Ints) -> Ints:
        """Return each step's start on the local clock."""
        return (steps * self.size + self.offset) * DAY

    def local_labels(self, steps: Ints) -> Ints:
        """Return each step's label on the local clock."""
        return self.local_starts(steps) + (self.label_day * DAY + self.clock)

    def local_marks(self, steps: Ints) -> Ints:
        """Return the label; a weekly period has no date of its own, so it goes by its middle."""
        return self.local_labels(steps) + (3 * DAY if self.style.grain == "week" else 0)

    def _label(self, step: int) -> str:
        if self.style.grain != "week":
            return super()._label(step)
        day = self.local_starts(as_ints(step)) // DAY
        if self.style.unit == PERIOD_TYPES["week"]:
            year, week = civil.iso_week(day)
            return f"{year} W{week:02}"
        return f"{civil.date_text(int(day))}/{civil.date_text(int(day) + 6)}"


@dataclass(frozen=True, kw_only=True)
class BusinessCalendar(DatedCalendar):
    """Monday to Friday. A weekend lies in no step, and is looked up as the Monday after it.

    Attributes:
        size: Business days in a step.
        clock: The label's time of day, in ticks.
    """

    size: int = 1
    clock: int = 0

    @property
    def name(self) -> str:
        """The frequency in words."""
        return "business-daily" if self.size == 1 else f"every {self.size} business days"

    @property
    def length(self) -> Duration:
        """The length of one step."""
        return Duration(self.size, "business")

    @property
    def default_period(self) -> str | None:
        """The period of a bare `season()`."""
        return "week" if self.size == 1 else "year"

    def holding(self, local: Ints, utc: Ints | None = None) -> Ints:
        """Return the step whose period holds each local time."""
        return (civil.business_day_of(local // DAY) - self.offset) // self.size

    def local_starts(self, steps: Ints) -> Ints:
        """Return each step's start on the local clock."""
        return civil.day_of_business(steps * self.size + self.offset) * DAY

    def local_labels(self, steps: Ints) -> Ints:
        """Return each step's label on the local clock."""
        return self.local_starts(steps) + self.clock

    def _last_holding(self, local: Ints, utc: Ints | None) -> Ints:
        steps = self.holding(local)
        return as_ints(steps - (self.local_starts(steps) > local))

    def place(self, stamps: Stamps) -> tuple[Ints, Bools]:
        """Return the step that holds each time, and whether the time stands for that step."""
        steps, is_on_grid = super().place(stamps)
        return steps, is_on_grid & (civil.weekday(stamps.in_zone(self.style.zone).local // DAY) < 5)

    def _varies(self, duration: Duration) -> bool:
        return duration.unit == "month"

    def _steps_within(self, last: Ints, duration: Duration) -> Ints:
        start = self.local_starts(last + 1)
        if duration.unit == "month" and self.size == 1:
            # After a month's last weekday comes a whole month, even if a weekend opens it.
            opening = civil.first_day(civil.month_of(start // DAY)) * DAY
            start = np.where(opening > self.local_starts(last), opening, start)
        return self.holding(later(start, duration)[0]) - last - 1
