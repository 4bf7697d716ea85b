"""Lengths of time, as written for `h`, `lag`, `period` and `freq`."""

from __future__ import annotations

import datetime as dt
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from tslm.data.civil import DAY, HOUR, MEAN_MONTH, MINUTE, SECOND, WEEK
from tslm.errors import DataError, LimitError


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
LONGEST = 10_000 * 12 * MEAN_MONTH
_ANCHOR = "-(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)$"
_PART = r"\s*(\d{1,18}(?:\.\d{1,9})?)?\s*([A-Za-z][A-Za-z _-]*)"


def parse_duration(value: object, argument: str) -> Duration:
    """Read "2 years", "1D", "30min", a pandas offset or a timedelta, whatever pandas' version."""
    duration = _read(value)
    if duration is None or duration.count <= 0:
        raise DataError(
            f"{argument} = {value!r} is not a length of time. "
            "Write it like '2 years', '3 months', '1W', '7 days', '12h' or '30min'."
        )
    if duration.mean_ticks > LONGEST:
        raise LimitError(f"{argument} = {value!r} is longer than the limit of 10,000 years.")
    return duration


def _read(value: Any) -> Duration | None:
    if isinstance(value, str):
        return _from_text(value)
    if isinstance(value, np.timedelta64) and not np.isnat(value):
        if np.datetime_data(value.dtype)[0] in ("Y", "M"):
            return Duration(int(value.astype("m8[M]").astype(int)), "month")
        return _from_ticks(int(value.astype("m8[us]").astype(np.int64)))
    if isinstance(value, dt.timedelta):
        return _from_ticks((value.days * 86_400 + value.seconds) * SECOND + value.microseconds)
    if value.__class__.__name__ == "DateOffset":
        parts = value.kwds or {"days": 1}
        return _from_text(" ".join(f"{count * value.n} {unit}" for unit, count in parts.items()))
    return _from_text(value.freqstr) if isinstance(value, pd.offsets.BaseOffset) else None


def _from_ticks(ticks: int) -> Duration:
    return Duration(ticks // DAY, "day") if ticks % DAY == 0 else Duration(ticks, "tick")


@lru_cache(maxsize=256)
def _from_text(text: str) -> Duration | None:
    if len(text) > 100 or re.sub(_PART, "", text).strip():
        return None
    totals: dict[str, Fraction] = {}
    for number, written in re.findall(_PART, text):
        word = re.sub(f"{_ANCHOR}|[ _-]", "", written.strip().lower())
        # "MS" is month starts and "ms" milliseconds; "m" means months to some, minutes to others.
        word = {"MS": "month", "m": "unclear"}.get(written.strip(), word)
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
