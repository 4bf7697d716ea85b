"""Calendars without dates: an integer index, and row order."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tslm.data.arrays import Floats, Ints, as_ints, is_no_step, real_steps
from tslm.data.calendar import Calendar, is_number
from tslm.data.civil import DAY, year_of
from tslm.data.durations import Duration
from tslm.data.time_values import TimeValues
from tslm.errors import DataError


@dataclass(frozen=True)
class IntegerCalendar(Calendar):
    """Whole numbers `offset + size * step`, of the named dtype, which may be years."""

    size: int = 1
    offset: int = 0
    dtype: str = "int64"
    are_years: bool = False

    @property
    def name(self) -> str:
        """The frequency in words."""
        return "indexed by whole numbers" + (f" in steps of {self.size}" if self.size > 1 else "")

    def steps_of(self, times: TimeValues) -> Ints:
        """Return the steps of times that are already read."""
        values = times.numbers
        if values is None and times.readings[0].grain == "year":
            values = year_of(times.readings[0].local // DAY)
        if values is None:
            raise DataError(
                f"{times.name!r} holds {str(times.values[0])!r}, but the data are {self.name}."
            )
        if self.size == 1:
            return values - self.offset
        steps, rest = np.divmod(values - self.offset, self.size)
        if rest.any():
            at = np.argmax(rest != 0)
            raise DataError(
                f"{times.name!r} holds {values[at]}, which falls between {self.label(steps[at])} "
                f"and {self.label(steps[at] + 1)}: the data are {self.name}. "
                "Correct it, or fit with freq=1."
            )
        return as_ints(steps)

    def _times(self, steps: Ints) -> pd.Index:
        values = steps * self.size + self.offset
        times = pd.Index(values, copy=False)
        if self.dtype == "int64" or values.size == 0:
            return times
        dtype = pd.api.types.pandas_dtype(self.dtype)
        # A narrow type is kept only while it can hold the times.
        fits = (values.astype(getattr(dtype, "numpy_dtype", dtype)) == values).all()
        return times.astype(dtype) if fits else times

    def _label(self, step: int) -> str:
        return str(step * self.size + self.offset)

    def numbers(self, steps: ArrayLike) -> Floats:
        """Return the index's own values."""
        values = as_ints(steps)
        return np.where(is_no_step(values), np.nan, values * float(self.size) + self.offset)

    def position(self, time: object) -> float:
        """Return the step of a number, with a fraction if it lies between two."""
        try:
            value = float(time) if isinstance(time, str) or is_number(time) else math.nan  # type: ignore[arg-type]
        except (ValueError, OverflowError):
            value = math.nan
        if not abs(value) < 2**61:
            raise DataError(f"The time {time!r} must be a number, as the data are {self.name}.")
        return (value - self.offset) / self.size

    def span(self, time: object) -> tuple[int, int]:
        """Return the step whose period holds a number, twice."""
        step = math.floor(self.position(time))
        return step, step

    def _mean_steps(self, duration: Duration, written: object) -> float:
        if self.are_years and duration.unit == "month":
            return duration.count / (12 * self.size)
        return super()._mean_steps(duration, written)

    def phase(self, steps: ArrayLike) -> Ints:
        """Count steps from zero."""
        return real_steps(steps)


@dataclass(frozen=True)
class RowCalendar(IntegerCalendar):
    """Each series' rows, counted from 1."""

    # A column of dates that was not named as the time, and that the rows do not follow.
    rival: str | None = None

    is_row_order = True

    def require_order(self, what: str) -> None:
        if self.rival is not None:
            raise DataError(
                f"{what} depends on the order in time, and the rows are not in the order of "
                f"{self.rival!r}. Fit with index={self.rival!r}, or with index=False to use the "
                "rows' own order."
            )

    @property
    def name(self) -> str:
        """The frequency in words."""
        return "in row order"

    def _label(self, step: int) -> str:
        return f"row {step}"
