"""Calendars of hours, minutes and seconds."""

from __future__ import annotations

from dataclasses import dataclass

from numpy.typing import ArrayLike

from tslm.data import civil, zones
from tslm.data.arrays import Array, Bools, Ints, as_ints, real_steps, tabulated
from tslm.data.calendar import Calendar
from tslm.data.civil import DAY, HOUR, MINUTE, SECOND
from tslm.data.dated import DatedCalendar
from tslm.data.durations import Duration
from tslm.data.stamps import Stamps

_UNITS = (
    ("hour", HOUR),
    ("minute", MINUTE),
    ("second", SECOND),
    ("millisecond", 1000),
    ("microsecond", 1),
)


@dataclass(frozen=True, kw_only=True)
class ClockCalendar(DatedCalendar):
    """Equal steps of the local clock.

    Attributes:
        size: Ticks in a step.
    """

    size: int = HOUR

    @property
    def name(self) -> str:
        """The frequency in words."""
        unit, ticks = next(pair for pair in _UNITS if self.size % pair[1] == 0)
        every = f"every {unit}" if self.size == ticks else f"every {self.size // ticks} {unit}s"
        return {HOUR: "hourly", 30 * MINUTE: "half-hourly"}.get(self.size, every)

    @property
    def length(self) -> Duration:
        """The length of one step."""
        return Duration(self.size, "tick")

    @property
    def default_period(self) -> str | None:
        """The period of a bare `season()`."""
        if self.size > DAY:
            return "year" if self.size <= 182 * DAY else None
        return "day" if self.size < DAY else "week"

    def holding(self, local: Ints, utc: Ints | None = None) -> Ints:
        """Return the step whose period holds each local time."""
        return (local - self.offset) // self.size

    def local_starts(self, steps: Ints) -> Ints:
        """Return each step's start on the local clock."""
        return steps * self.size + self.offset

    def local_labels(self, steps: Ints) -> Ints:
        """Return each step's label, which is its start."""
        return self.local_starts(steps)

    def _covered(self, stamps: Stamps) -> tuple[Ints, Ints]:
        first, last = super()._covered(stamps)
        if stamps.grain == "instant" or self.size > DAY:
            return first, last
        # A step belongs to the day on which it starts, as it does for holidays.
        return self.first_marked(stamps.local), last

    def _label(self, step: int) -> str:
        ticks = int(self.local_labels(as_ints(step)))
        return f"{civil.date_text(ticks // DAY)} {civil.clock_text(ticks)}"


@dataclass(frozen=True, kw_only=True)
class ElapsedCalendar(ClockCalendar):
    """Equal steps of elapsed time, in a zone whose clock changes.

    Attributes:
        utc_offset: The instant, in ticks since 1970, at which step 0 starts. `offset` is where
            the steps fall on the local clock at the start of the data.
    """

    utc_offset: int = 0

    def holding(self, local: Ints, utc: Ints | None = None) -> Ints:
        """Return the step whose period holds each instant, or else each local time."""
        instants = zones.to_utc(local, self.style.zone)[0] if utc is None else utc
        return (instants - self.utc_offset) // self.size

    def _last_holding(self, local: Ints, utc: Ints | None) -> Ints:
        if utc is not None:
            return self.holding(local, utc)
        # Step back from the next moment, so that a day ending in a repeated hour keeps both.
        return self.holding(local, zones.to_utc(local + 1, self.style.zone)[0] - 1)

    def utc_labels(self, steps: Ints) -> Ints:
        """Return each step's label as an instant."""
        return steps * self.size + self.utc_offset

    def local_starts(self, steps: Ints) -> Ints:
        """Return each step's start on the local clock."""
        return zones.to_local(self.utc_labels(steps), self.style.zone)

    def place(self, stamps: Stamps) -> tuple[Ints, Bools]:
        """Return the step that holds each time, and whether the time stands for that step."""
        if stamps.utc is None:
            steps, is_on_grid = super().place(stamps)
            return steps, is_on_grid & ~zones.to_utc(stamps.local, self.style.zone)[2]
        steps = self.holding(stamps.local, stamps.utc)
        return steps, self.utc_labels(steps) == stamps.utc

    def phase(self, steps: ArrayLike) -> Array:
        """Count steps from the period that holds 1970-01-01, on the local clock."""
        origin = self.offset - self.size if self.offset else 0

        def count(some: Ints) -> Array:
            ticks = self.local_starts(some) - origin
            whole = ticks // self.size
            return whole if (whole * self.size == ticks).all() else ticks / self.size

        return tabulated(count, real_steps(steps))

    def _varies(self, duration: Duration) -> bool:
        return (
            duration.unit != "tick"
            and DAY % self.size == 0
            and (self.size < DAY or duration.unit != "day")
        )

    def _steps_within(self, last: Ints, duration: Duration) -> Ints:
        if duration.unit == "tick" or (duration.unit == "day" and HOUR % self.size):
            return Calendar._steps_within(self, last, duration)
        return super()._steps_within(last, duration)

    def _label(self, step: int) -> str:
        utc = self.utc_labels(as_ints(step))
        local = zones.to_local(utc, self.style.zone)
        is_repeated = zones.to_utc(local, self.style.zone)[2]
        suffix = zones.offset_name(int(local - utc))[3:] or "+00:00"
        return super()._label(step) + (suffix if is_repeated else "")
