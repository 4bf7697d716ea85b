"""Dates and times as plain integers, and the pandas types that they came from and go back to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import pandas as pd

from tslm.data import zones
from tslm.data.arrays import Ints, as_ints
from tslm.data.civil import DAY, SECOND, first_day, month_of, time_text
from tslm.errors import DataError

_TICKS_IN = {"s": SECOND, "ms": 1000, "us": 1}
_PERIOD_GRAINS = {"Y": "year", "Q": "quarter", "M": "month", "W": "week", "D": "day", "B": "day"}
PERIOD_TYPES = {
    "year": "period[Y-DEC]",
    "quarter": "period[Q-DEC]",
    "month": "period[M]",
    "week": "period[W-SUN]",
    "day": "period[D]",
}
_LAST_TICK = 2_932_897 * DAY
_FIRST_TICK = -719_162 * DAY


@dataclass(frozen=True)
class TimeStyle:
    """How the user's times are typed, so that times go out as they came in.

    Attributes:
        kind: "datetime", "period", "date" (Python dates), "arrow datetime", "arrow date", or
            "digits" (the integers 2020, 202003 or 20200315).
        unit: The resolution of a datetime, the name of a period's dtype, or the grain of digits.
        zone: The time zone's name.
        reading: The order in which dates given as text were read, such as "day first".
        nanos: Nanoseconds past the microsecond that all times share, as a period's end has.
    """

    kind: str = "datetime"
    unit: str = "us"
    zone: str | None = None
    reading: str | None = None
    nanos: int = 0

    @property
    def grain(self) -> str:
        """What one value names: "year", "quarter", "month", "week", "day" or "instant"."""
        if self.kind == "period":
            letter = self.unit.removeprefix("period[").lstrip("0123456789")[0]
            return _PERIOD_GRAINS.get(letter, "instant")
        if self.kind == "digits":
            return self.unit
        return "day" if self.kind.endswith("date") else "instant"

    def wrap(self, ticks: Ints) -> pd.Index:
        """Turn ticks (UTC if there is a zone) into pandas values."""
        self._check_range(ticks)
        if self.kind == "period":
            return _periods(ticks, self)
        if self.kind == "digits":
            return pd.Index(_digits(ticks // DAY, self.unit))
        if self.grain == "day":
            dates = pd.Index((ticks // DAY).view("M8[D]").astype(object), dtype=object)
            return dates if self.kind == "date" else dates.astype("date32[pyarrow]")
        counts = ticks * 1000 + self.nanos if self.unit == "ns" else ticks // _TICKS_IN[self.unit]
        times = pd.DatetimeIndex(counts.view(f"M8[{self.unit}]"), copy=False)
        if self.zone is not None:
            times = times.tz_localize("UTC").tz_convert(self.zone)
        if self.kind == "arrow datetime":
            import pyarrow as pa

            return pd.Index(pd.arrays.ArrowExtensionArray(pa.array(times)))
        return times

    def _check_range(self, ticks: Ints) -> None:
        most = 2**63 // 1000
        low, high = (-most, most) if self.unit == "ns" else (_FIRST_TICK, _LAST_TICK)
        if ticks.size and not low <= ticks.min() <= ticks.max() < high:
            advice = ", or convert the times with .as_unit('us')" if self.unit == "ns" else ""
            raise DataError(
                f"These times cannot go outside {time_text(low)[:10]} to "
                f"{time_text(high - 1)[:10]}. Use a shorter horizon{advice}."
            )


@dataclass(frozen=True)
class Stamps:
    """Times in microseconds since 1970; a period is held by its start.

    Attributes:
        local: What the local clock shows.
        utc: The instants, for zoned times.
        style: The type that they came in.
        grain: What one value names, which for text may be a day although it becomes a datetime.
        is_written: Whether they were text or a bare year, whose "2020Q1" may be a fiscal one.
    """

    local: Ints
    utc: Ints | None
    style: TimeStyle
    grain: str = "instant"
    is_written: bool = False

    def in_zone(self, zone: str | None) -> Stamps:
        """Return the same instants on another zone's clock, if both sides have a zone."""
        if self.utc is None or zone == self.style.zone:
            return self
        if zone is None:
            return replace(self, utc=None)
        return replace(self, local=zones.to_local(self.utc, zone))


def from_datetimes(values: Any, name: str, kind: str = "datetime") -> Stamps:
    """Read a pandas datetime array."""
    unit = values.unit
    counts = values.asi8
    nanos = 0
    if unit == "ns":
        ticks, nanos = counts // 1000, int(counts[0] % 1000)
        differs = ticks * 1000 != counts - nanos
        if differs.any():
            raise DataError(
                f"{name!r} has times that differ by parts of a microsecond, such as {values[0]} "
                f"and {values[differs.argmax()]}. Round them, as in .dt.round('s')."
            )
    else:
        ticks = counts if unit == "us" else counts * _TICKS_IN[unit]
    zone = None if values.tz is None else zones.zone_name(values.tz)
    style = TimeStyle(kind, unit, zone, nanos=nanos)
    return Stamps(zones.to_local(ticks, zone), None if zone is None else ticks, style, style.grain)


def from_periods(values: Any) -> Stamps:
    """Read a pandas period array."""
    style = TimeStyle("period", values.dtype.name)
    base, size = _base_period(style)
    return Stamps(as_ints(values.asfreq(base.freq, "start").asi8 * size), None, style, style.grain)


@lru_cache(maxsize=64)
def period_type(name: str) -> Any:
    """Return the period dtype of that name, which is slow to parse."""
    return pd.PeriodDtype(name)


def _digits(days: Ints, grain: str) -> Ints:
    months = month_of(days)
    number = (months // 12 + 1970) * 10_000 + (months % 12 + 1) * 100 + days - first_day(months) + 1
    return number // {"year": 10_000, "month": 100, "day": 1}[grain]


def _base_period(style: TimeStyle) -> tuple[Any, int]:
    if style.grain == "instant":
        return period_type("period[us]"), 1
    return period_type("period[D]"), DAY


def _periods(ticks: Ints, style: TimeStyle) -> pd.Index:
    base, size = _base_period(style)
    periods = pd.arrays.PeriodArray(ticks // size, dtype=base)
    return pd.PeriodIndex(periods.asfreq(period_type(style.unit).freq, "start"), copy=False)
