"""The interface through which everything else sees time."""

from __future__ import annotations

import numbers
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tslm import limits
from tslm.data.arrays import (
    NO_STEP,
    Array,
    Floats,
    Ints,
    as_ints,
    is_no_step,
    real_steps,
    tabulated,
)
from tslm.data.durations import Duration, parse_duration
from tslm.data.time_values import TimeValues, read_times
from tslm.errors import DataError, whole_number


def is_number(value: object) -> bool:
    """Tell whether an argument is a plain number, as opposed to a time or a duration."""
    return isinstance(value, numbers.Real) and not isinstance(value, bool | np.timedelta64)


class Calendar(ABC):
    """Maps times to steps: int64 arrays of any shape, in which consecutive periods differ by 1.

    A calendar alone knows frequencies, zones and anchors. Subclasses are frozen dataclasses.
    """

    is_row_order = False
    is_dated = False

    @property
    @abstractmethod
    def name(self) -> str:
        """The frequency in words, such as "monthly" or "every 3 hours"."""

    def require_order(self, what: str) -> None:
        """Refuse work that depends on the order in time, if that is in doubt."""
        return

    @property
    def week_reading(self) -> str | None:
        """A sentence on how weekly labels are read, for weekly data."""
        return None

    @property
    def default_period(self) -> str | None:
        """The period of a bare `season()`: "year", "week", "day" or None."""
        return None

    @property
    def seasonal_lag(self) -> int:
        """The default period in whole steps, or 1."""
        return 1 if self.default_period is None else max(1, round(self.period_steps(None)))

    def steps(self, values: Any, name: str) -> Ints:
        """Return the steps of pandas values or text; a time off the grid is an error."""
        if len(values) == 0:
            return np.zeros(0, np.int64)
        return self.steps_of(read_times(values, name))

    @abstractmethod
    def steps_of(self, times: TimeValues) -> Ints:
        """Return the steps of times that are already read."""

    def times(self, steps: ArrayLike) -> pd.Index:
        """Return steps, flattened, as times of the input's type, zone, resolution and anchor."""
        flat = as_ints(steps).ravel()
        real = real_steps(flat)
        low, high = (int(real.min()), int(real.max())) if real.size > 512 else (0, 512)
        if self.is_dated and high - low < real.size // 2:
            times = self._times(np.arange(low, high + 1)).take(real - low)
        else:
            times = self._times(real)
        return times if real is flat else times.where(~is_no_step(flat))

    @abstractmethod
    def _times(self, steps: Ints) -> pd.Index: ...

    def label(self, step: int) -> str:
        """Return one step as text, for messages and coefficient names."""
        return "a time that does not exist" if step < NO_STEP // 2 else self._label(int(step))

    @abstractmethod
    def _label(self, step: int) -> str: ...

    def numbers(self, steps: ArrayLike) -> Floats:
        """Return an integer index's own values, for use as a predictor."""
        raise DataError("A date cannot be a predictor. Use trend() or season() instead.")

    def position(self, time: object) -> float:
        """Return the step whose period holds a written time, such as 1950 or "2008Q3"."""
        return float(self.span(time)[0])

    @abstractmethod
    def span(self, time: object) -> tuple[int, int]:
        """Return the first and last steps that a written time covers; none if first > last."""

    def period_steps(self, period: str | float | None = None) -> float:
        """Return the length of a seasonal period in steps; None means the default period."""
        period = self._chosen_period(period)
        if isinstance(period, str):
            length = self.steps_in(period)
        else:
            length = float(period) if is_number(period) else np.nan
        if not 1 < length < np.inf:
            raise DataError(
                f"A seasonal period must be longer than one step, but period = {period!r} "
                f"is not (the data are {self.name})."
            )
        return length

    def steps_in(self, period: str) -> float:
        """Return the average number of steps in a duration, which may be under one."""
        return self._mean_steps(parse_duration(period, "period"), period)

    def _chosen_period(self, period: str | float | None) -> str | float:
        chosen = self.default_period if period is None else period
        if chosen is None:
            raise DataError(
                f"The data are {self.name}, so they have no seasonal period of their own. "
                "Give one in steps, such as period = 12, or index the data by date."
            )
        return chosen

    def _mean_steps(self, duration: Duration, written: object) -> float:
        raise self._needs_dates(f"{written!r}", "Give a number of steps")

    def _needs_dates(self, what: str, advice: str = "Leave it out") -> DataError:
        return DataError(
            f"{what} needs dates, but the data are {self.name}. "
            f"{advice}, or name a column of dates with index=."
        )

    @abstractmethod
    def phase(self, steps: ArrayLike) -> Array:
        """Count steps from the period that holds 1970-01-01, on the local clock."""

    def season_labels(
        self, period: str | float | None = None, by: str | None = None
    ) -> tuple[str, ...]:
        """Name the seasons of a period, the baseline first."""
        return tuple(str(level + 1) for level in range(self._season_count(period, by)))

    def season_codes(
        self, steps: ArrayLike, period: str | float | None = None, by: str | None = None
    ) -> Ints:
        """Return each step's place in `season_labels`."""
        count = self._season_count(period, by)
        first = 0 if self.is_dated else 1
        return tabulated(
            lambda some: as_ints(np.floor(self.phase(some) + 0.5) - first) % count,
            real_steps(steps),
        )

    def _season_count(self, period: str | float | None, by: str | None) -> int:
        length = self.period_steps(period)
        if by is not None:
            if not self.is_dated:
                raise self._needs_dates(f"by = {by!r}")
            raise DataError(f"by = {by!r} needs a period of 'year', 'month', 'week' or 'day'.")
        if not length.is_integer():
            raise DataError(
                f"season() needs a period of whole steps, but this one is {length:g} steps "
                f"(the data are {self.name}). Use fourier() instead."
            )
        limits.check(length, limits.DESIGN_COLUMNS, "seasonal dummies", "Use fourier() instead.")
        return int(length)

    def days(self, steps: ArrayLike) -> tuple[Ints, Ints]:
        """Return the first and last local day, counted from 1970-01-01, that each step covers."""
        raise self._needs_dates("A calendar term")

    def shift(self, steps: ArrayLike, by: object, nearest: bool = False) -> Ints:
        """Return the steps that lie `by` (steps or a duration) earlier.

        A time that does not exist gives `NO_STEP`, or with `nearest` the step next to it.
        """
        values = as_ints(steps)
        real = real_steps(values)
        count = whole_number(by, "A lag", -(2**60)) if is_number(by) else self.fixed_steps(by)
        if count is None:
            duration = parse_duration(by, "lag")
            earlier = tabulated(lambda some: self._shift(some, duration, nearest), real)
        elif abs(count) > self._most_steps:
            earlier = np.full(real.shape, NO_STEP)
        else:
            earlier = real - count
        return earlier if real is values else np.where(is_no_step(values), NO_STEP, earlier)

    @property
    def _most_steps(self) -> float:
        """More steps than lie between any two times."""
        return 2**60

    def _shift(self, steps: Ints, duration: Duration, nearest: bool) -> Ints:
        """Shift by a duration whose length in steps varies."""
        raise self._needs_dates("A lag of varying length", "Give a number of steps")

    def fixed_steps(self, duration: object) -> int | None:
        """Return a duration's length in steps, or None if that varies along the calendar."""
        if is_number(duration):
            return whole_number(duration, "A number of steps", 0)
        parsed = parse_duration(duration, "The duration")
        count = self._mean_steps(parsed, duration)
        if self._varies(parsed):
            return None
        if not count.is_integer() or not self._is_measured_by(parsed):
            raise DataError(
                f"{duration!r} is not a whole number of steps, as the data are {self.name}. "
                f"Give a number of steps, such as {max(1, round(count))}."
            )
        return int(count)

    def _varies(self, duration: Duration) -> bool:
        """Tell whether a duration leads from step to step, but by a varying count."""
        return False

    def _is_measured_by(self, duration: Duration) -> bool:
        """Tell whether a duration is in the steps' own kind of unit, not just alike on average."""
        return True

    def horizon(self, h: object, last: ArrayLike) -> Ints:
        """Return how many steps `h` (steps, a duration or None) reaches past each last step."""
        ends = as_ints(last)
        if isinstance(h, str) and h.strip().isdecimal() and len(h) < 100:
            h = int(h)
        if h is None or isinstance(h, bool) or is_number(h):
            count = 2 * self.seasonal_lag if h is None else whole_number(h, "h")
            limits.check(count, limits.HORIZON, "forecast steps", "Use a smaller h.")
            return np.full(ends.shape, count, dtype=np.int64)
        duration = parse_duration(h, "h")
        about = self._mean_steps(duration, h)
        limits.check(about, limits.HORIZON, "forecast steps", "Use a smaller h.")
        counts = tabulated(lambda some: self._steps_within(some, duration), ends)
        if (counts < 1).any():
            raise DataError(f"h = {h!r} is less than one step; the data are {self.name}.")
        return counts

    def _steps_within(self, last: Ints, duration: Duration) -> Ints:
        """Count the whole steps that fit in a duration, starting after each last step."""
        return np.full(last.shape, int(self._mean_steps(duration, duration)))

    def buckets(self, steps: ArrayLike, by: str) -> tuple[Ints, Ints]:
        """Return the first and last step of the year, quarter, month, week or day of each step."""
        raise self._needs_dates(f"by={by!r}")

    def bucket_times(self, first_steps: ArrayLike, by: str) -> pd.Index:
        """Label the periods of `buckets`, given their first steps."""
        raise self._needs_dates(f"by={by!r}")
