"""The ways in which one date or time of day is written, and what each could mean."""

from __future__ import annotations

import datetime as dt
import re
from typing import NamedTuple

from tslm.data.civil import HOUR, MINUTE, SECOND, WEEKDAY_NAMES

ANY, DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "any", "day first", "month first", "year first"

_FULL_MONTHS = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:size]: number
    for number, name in enumerate(_FULL_MONTHS.split(), 1)
    for size in (3, 4, len(name))
}
_FILLERS = {name.lower()[:size] for name in WEEKDAY_NAMES for size in (3, 4, 5, 9)}
_FILLERS |= {"st", "nd", "rd", "th", "of", "the", "at"}
_MARKERS = dict(
    q="Q", qtr="Q", quarter="Q", m="M", month="M", w="W", wk="W", week="W", cw="W", kw="W"
)
_MARKERS |= {"h": "H", "s": "H"}

_TOKEN = re.compile(r"[0-9]+|[a-z]+|[^-\s/.,_'’:\u2010-\u2015]")
_CLOCK_START = re.compile(
    r"(?:(?<=[0-9])t|[\s_]+)(?=[0-9]{1,2}(?::[0-9]|\s*[ap]\.?m\b))|(?<=[0-9]{2})t(?=[0-9]{2})"
)
_CLOCK = re.compile(
    r"([0-9]{1,2})(?::?([0-9]{2})(?::?([0-9]{2})(?:[.,]([0-9]{1,6})0{0,3})?)?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(z|utc|gmt)?\s*(?:([+-])([0-9]{1,2})(?::?([0-5][0-9]))?)?"
)


class Date(NamedTuple):
    """One meaning of a written date. `number` is the month, quarter or ISO week."""

    grain: str
    year: int
    number: int = 1
    day: int = 1
    has_century: bool = True

    def first_day(self, year: int) -> int | None:
        """Return the day since 1970 on which it starts in that year, if there is such a date."""
        try:
            if self.grain == "week":
                date = dt.date.fromisocalendar(year, self.number, 1)
            else:
                month = self.number * 3 - 2 if self.grain == "quarter" else self.number
                date = dt.date(year, month, self.day)
        except ValueError:
            return None
        return date.toordinal() - 719_163


def split_clock(text: str) -> tuple[str, str]:
    """Split text into its date and its time of day, which may be empty."""
    text = text.strip().lower()
    found = _CLOCK_START.search(text) if len(text) < 80 else None
    return (text[: found.start()], text[found.end() :]) if found else (text, "")


def read_clock(text: str) -> tuple[int, int | None] | None:
    """Return a time of day and its offset from UTC, both in ticks, or None if it is not one."""
    found = _CLOCK.fullmatch(text or "0")
    if found is None:
        return None
    hours, minutes, seconds, fraction, half, utc, sign, zone_hours, zone_minutes = found.groups("")
    hour, minute, second = int(hours), int(minutes or 0), int(seconds or 0)
    if half:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + 12 * (half == "p")
    ticks = hour * HOUR + minute * MINUTE + second * SECOND + int(fraction.ljust(6, "0"))
    if minute > 59 or second > 59 or ticks > 24 * HOUR or int(zone_hours or 0) > 14:
        return None
    offset = int(zone_hours or 0) * HOUR + int(zone_minutes or 0) * MINUTE
    return ticks, (-offset if sign == "-" else offset) if sign or utc else None


def read_date(text: str) -> dict[str, Date]:
    """Return what a date in lower case could mean, by the order of its parts."""
    if len(text) > 60:
        return {}
    shape, numbers = "", []
    for token in _TOKEN.findall(text):
        if token.isascii() and token.isdigit():
            if len(token) in (6, 8):
                shape += "Yn" if len(token) == 6 else "Ynn"
                numbers += [int(part) for part in (token[:4], token[4:6], token[6:]) if part]
            else:
                shape += {1: "n", 2: "n", 4: "Y"}.get(len(token), "?")
                numbers.append(int(token))
        elif token in _MONTHS:
            shape += "b"
            numbers.append(_MONTHS[token])
        elif token not in _FILLERS:
            shape += _MARKERS.get(token, "?")
    meanings = _meanings(shape, numbers)
    return {
        order: date
        for order, date in meanings.items()
        if date.first_day(date.year if date.has_century else _any_century(date)) is not None
    }


def _any_century(date: Date) -> int:
    return date.year + (2000 if date.year < 46 else 1900)


# Shapes: Y is a four-digit number, n a shorter one, b a month's name, and Q, M, W and H are markers.
# Each maps to its grain and the places of its year, number and day.
_PLAIN_SHAPES = {
    "Y": ("year", 0),
    **dict.fromkeys(("Yn", "Yb", "YMn"), ("month", 0, 1)),
    **dict.fromkeys(("nY", "bY", "MnY", "bn"), ("month", 1, 0)),
    "nb": ("month", 0, 1),
    **dict.fromkeys(("YQn", "YnQ"), ("quarter", 0, 1)),
    **dict.fromkeys(("QnY", "nQY", "Qnn"), ("quarter", 1, 0)),
    "YWn": ("week", 0, 1),
    "WnY": ("week", 1, 0),
    **dict.fromkeys(("Ynn", "Ybn"), ("day", 0, 1, 2)),
    "nbY": ("day", 2, 1, 0),
    **dict.fromkeys(("bnY", "bnn"), ("day", 2, 0, 1)),
}
_TWO_WAY_SHAPES = {
    "nnY": {DAY_FIRST: ("day", 2, 1, 0), MONTH_FIRST: ("day", 2, 0, 1)},
    "nnn": {
        DAY_FIRST: ("day", 2, 1, 0),
        MONTH_FIRST: ("day", 2, 0, 1),
        YEAR_FIRST: ("day", 0, 1, 2),
    },
    "nbn": {DAY_FIRST: ("day", 2, 1, 0), YEAR_FIRST: ("day", 0, 1, 2)},
    "nQn": {"quarter first": ("quarter", 1, 0), YEAR_FIRST: ("quarter", 0, 1)},
}


def _meanings(shape: str, numbers: list[int]) -> dict[str, Date]:
    if shape in ("YHn", "HnY"):
        year, half = numbers if shape == "YHn" else numbers[::-1]
        return {ANY: Date("month", year, half * 6 - 5)}
    layouts = (
        {ANY: _PLAIN_SHAPES[shape]} if shape in _PLAIN_SHAPES else _TWO_WAY_SHAPES.get(shape, {})
    )
    return {
        order: Date(grain, *(numbers[place] for place in places))._replace(has_century="Y" in shape)
        for order, (grain, *places) in layouts.items()
    }
