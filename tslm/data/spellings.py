"""The ways in which one date or time of day is written, and what each could mean."""

from __future__ import annotations

import datetime as dt
import re
from typing import NamedTuple

from tslm.data.civil import FULL_MONTH_NAMES, HOUR, MINUTE, SECOND, WEEKDAY_NAMES

ANY, DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "any", "day first", "month first", "year first"
WITH_YEAR, NO_YEAR = "a month of a year", "a day without its year"

_MONTHS = {
    name.lower()[:size]: number
    for number, name in enumerate(FULL_MONTH_NAMES, 1)
    for size in (3, 4, 9)
}
_FILLERS = {name.lower()[:size] for name in WEEKDAY_NAMES for size in (3, 4, 5, 9)}
_FILLERS |= {"st", "nd", "rd", "th", "of", "the", "at"}
_MARKERS = {
    **dict.fromkeys(("q", "qtr", "quarter"), "Q"),
    **dict.fromkeys(("m", "month"), "M"),
    **dict.fromkeys(("w", "wk", "week", "cw", "kw"), "W"),
    **dict.fromkeys(("h", "s"), "H"),
}

_TOKEN = re.compile(r"[0-9]+|[a-z]+|[^-\s/.,_'\u2019:\u2010-\u2015]")
_CLOCK_START = re.compile(
    r"(?:(?<=[0-9])t|[\s_]+)(?=[0-9]{1,2}(?::[0-9]|\s*[ap]\.?m\b))|(?<=[0-9]{2})t(?=[0-9]{2})"
    r"|(?<=^[0-9]{4}-[0-9]{2}-[0-9]{2}) (?=[0-9]{2}$)"
)
_CLOCK = re.compile(
    r"([0-9]{1,2})(?::?([0-9]{2})(?::?([0-9]{2})(?:[.,]([0-9]{1,6})0{0,3})?)?)?"
    r"\s*(?:([ap])\.?m\.?)?\s*(z|utc|gmt)?\s*(?:([+-])([0-9]{1,2})(?::?([0-5][0-9]))?)?"
)


class Date(NamedTuple):
    """One meaning of a written date: the first day of its grain, or with no month an ISO week."""

    grain: str
    year: int
    month: int | None = 1
    day: int = 1
    has_century: bool = True

    def first_day(self, year: int) -> int | None:
        """Return the day since 1970 on which it starts in that year, if there is such a date."""
        try:
            if self.month is None:
                date = dt.date.fromisocalendar(year, self.day, 1)
            else:
                date = dt.date(year, self.month, self.day)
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
    shape, parts = _tokens(text)
    meanings = {}
    for order, roles in _ROLES.get(shape, {}).items():
        date = _date(dict(zip(roles, parts, strict=True)))
        # 2000 is a leap year, so a 29 February stands until the century is known.
        if date and date.first_day(date.year + 2000 * (not date.has_century)) is not None:
            meanings[order] = date
    return meanings


def _tokens(text: str) -> tuple[str, list[str]]:
    """Return the text's shape, and its numbers with month names turned into numbers."""
    shape = ""
    parts: list[str] = []
    for token in _TOKEN.findall(text):
        if token.isascii() and token.isdigit():
            is_packed = len(token) in (6, 8)
            shape += {1: "n", 2: "n", 4: "Y", 6: "Yn", 8: "Ynn"}.get(len(token), "?")
            parts += filter(None, (token[:4], token[4:6], token[6:])) if is_packed else [token]
        elif token in _MONTHS:
            shape += "b"
            parts.append(str(_MONTHS[token]))
        elif token not in _FILLERS:
            shape += _MARKERS.get(token, "?")
    return shape, parts


# In a shape, Y is a four-digit number, n a shorter one, b a month's name, and Q, M, W and H are
# markers. Its numbers are the year, half, quarter, month, week and day; capitals end a range.
_ROLES = {
    "Y": {ANY: "y"},
    **{shape: {ANY: "ym"} for shape in ("Yn", "Yb", "YMn")},
    **{shape: {ANY: "my"} for shape in ("nY", "bY", "MnY")},
    **{shape: {ANY: "yq"} for shape in ("YQn", "YnQ")},
    **{shape: {ANY: "qy"} for shape in ("QnY", "nQY", "Qnn")},
    **{shape: {ANY: "ymd"} for shape in ("Ynn", "Ybn")},
    **{shape: {ANY: "mdy"} for shape in ("bnY", "bnn")},
    "nbY": {ANY: "dmy"},
    "YWn": {ANY: "yw"},
    "WnY": {ANY: "wy"},
    "YHn": {ANY: "yh"},
    "HnY": {ANY: "hy"},
    "YnnYnn": {ANY: "ymdYMD"},
    "nnY": {DAY_FIRST: "dmy", MONTH_FIRST: "mdy"},
    "nnn": {DAY_FIRST: "dmy", MONTH_FIRST: "mdy", YEAR_FIRST: "ymd"},
    "nbn": {"year last": "dmy", YEAR_FIRST: "ymd"},
    "nQn": {"year last": "qy", YEAR_FIRST: "yq"},
    "bn": {WITH_YEAR: "my", NO_YEAR: "md"},
    "nb": {WITH_YEAR: "ym", NO_YEAR: "dm"},
}


def _date(parts: dict[str, str]) -> Date | None:
    written = parts.get("y", "2000")
    if len(written) == 1:
        return None
    number = {role: int(part) for role, part in parts.items()}
    year = int(written)
    if "D" in number:
        date = Date("week", year, number["m"], number["d"])
        start = date.first_day(year)
        end = Date("day", number["Y"], number["M"], number["D"]).first_day(number["Y"])
        return date if start is not None and end == start + 6 else None
    if "w" in number:
        return Date("week", year, None, number["w"])
    if "h" in number:
        return Date("month", year, number["h"] * 6 - 5)
    if "q" in number:
        return Date("quarter", year, number["q"] * 3 - 2, 1, len(written) == 4)
    grain = "day" if "d" in number else "month" if "m" in number else "year"
    return Date(grain, year, number.get("m", 1), number.get("d", 1), len(written) == 4)
