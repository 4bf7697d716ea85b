"""Lengths of time, as written for `h`, `lag`, `period` and `freq`."""

from __future__ import annotations

import datetime as dt
import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd

from tslm.data.civil import DAY, HOUR, MEAN_MONTH, MINUTE, SECOND, WEEK
from tslm.errors import DataError


@dataclass(frozen=True)
class Duration:
    """A count of one unit: "month", "day" (of the local clock), "business" day or "tick"."""

    count: int
    unit: str

    @property
    def mean_ticks(self) -> float:
        """The average length in microseconds."""
        sizes = {"month": MEAN_MONTH, "day": DAY, "business": WEEK / 5, "tick": 1}
        return self.count * sizes[self.unit]


_SPELLINGS = {
    ("month", 12): "y a ye ys as bye bys by ba bas yr year yearly annual annually",
    ("month", 3): "q qe qs bq bqe bqs qtr quarter quarterly",
    ("month", 1): "m me bm bme bms mo mon month monthly",
    ("day", 14): "fortnight fortnightly",
    ("day", 7): "w wk week weekly",
    ("day", 1): "d day daily",
    ("business", 1): "b bd bday businessday businessdaily weekday workingday",
    ("tick", HOUR): "h hr hour hourly",
    ("tick", 30 * MINUTE): "halfhour halfhourly",
    ("tick", MINUTE): "t min minute minutely",
    ("tick", SECOND): "s sec second",
    ("tick", 1000): "ms millisecond",
    ("tick", 1): "us microsecond",
}
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_ANCHOR = "-(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)$"
_PART = r"\s*(\d{1,18}(?:\.\d{1,9})?)?\s*([A-Za-z][A-Za-z _-]*)"


def parse_duration(value: object, argument: str) -> Duration:
    """Read "2 years", "1D", "30min", a pandas offset or a timedelta, whatever pandas' version."""
    if isinstance(value, pd.DateOffset) and getattr(value, "kwds", None):
        if type(value) is pd.DateOffset:
            value = " ".join(f"{count * value.n} {unit}" for unit, count in value.kwds.items())
    if isinstance(value, pd.offsets.BaseOffset):
        value = value.freqstr
    duration = None
    if isinstance(value, str):
        duration = _from_text(value)
    elif isinstance(value, np.timedelta64) and not np.isnat(value):
        unit, multiple = np.datetime_data(value.dtype)
        duration = _from_text(f"{value.astype(int) * multiple}{'min' if unit == 'm' else unit}")
        if duration is not None and duration.unit == "tick":
            duration = _from_ticks(duration.count)
    elif isinstance(value, dt.timedelta):
        duration = _from_ticks(value // dt.timedelta(microseconds=1))
    if duration is None or duration.count <= 0:
        raise DataError(
            f"{argument} = {value!r} is not a length of time. "
            "Write it like '2 years', '3 months', '1W', '7 days', '12h' or '30min'."
        )
    return duration


def _from_ticks(ticks: int) -> Duration:
    return Duration(ticks // DAY, "day") if ticks % DAY == 0 else Duration(ticks, "tick")


def _from_text(text: str) -> Duration | None:
    if len(text) > 100 or re.sub(_PART, "", text).strip():
        return None
    totals: dict[str, Fraction] = {}
    for number, written in re.findall(_PART, text):
        word = re.sub(f"{_ANCHOR}|[ _-]", "", written.strip().lower())
        # Only the letter case tells month starts from milliseconds.
        word = "month" if written.strip() == "MS" else word
        found = _UNITS.get(word) or (_UNITS.get(word.removesuffix("s")) if len(word) > 2 else None)
        if found is None:
            return None
        totals[found[0]] = totals.get(found[0], 0) + Fraction(number or 1) * found[1]
    if "day" in totals and ("tick" in totals or totals["day"].denominator > 1):
        totals["tick"] = totals.get("tick", 0) + totals.pop("day") * DAY
    if len(totals) != 1:
        return None
    ((unit, count),) = totals.items()
    return Duration(int(count), unit) if count.denominator == 1 else None
