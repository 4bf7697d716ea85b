"""Numbers as spreadsheets spell them. A column is handled as one text, a value to a line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# A dash is not here: accountants write it for zero.
MISSING = frozenset(
    ["", "NA", "na", "N/A", "n/a", "n.a.", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"]
)

_CURRENCIES = "$€£¥₹"
_SAME_SIGNS = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '")
_NOT_PLAIN = re.compile(r"[^-+.,0-9eE\n]")
_UNIT = re.compile(f" ?([%{_CURRENCIES}]) ?")
_BRACKETS = re.compile(r"^\( *(.+?) *\)$|^([0-9].*)-$", re.MULTILINE)


def _column_of_numbers(mark: str, group: str) -> re.Pattern[str]:
    # No leading zeros: 007 is a name. Groups of two digits are the Indian style.
    grouped = "|".join(
        rf"[1-9][0-9]{{0,2}}(?:{sign}[0-9]{{3}})++" for sign in (re.escape(group), " ", "'")
    )
    if group == ",":
        grouped += r"|[1-9][0-9]?(?:,[0-9]{2}(?=,))++,[0-9]{3}"
    whole = f"[1-9][0-9]*+|0|{grouped}"
    digits = rf"(?:{whole})(?:[{mark}][0-9]*+)?|[{mark}][0-9]++"
    return re.compile(rf"(?:[-+]?(?:(?:{digits})(?:[eE][-+]?[0-9]++)?|[iI]nf)\n)*+")


_GROUP_SIGN = {".": ",", ",": "."}
_NUMBERS = {mark: _column_of_numbers(mark, group) for mark, group in _GROUP_SIGN.items()}


@dataclass(frozen=True)
class Spelled:
    """Texts that are all numbers.

    Attributes:
        lines: The texts, without units or brackets, each followed by a newline.
        marks: The decimal marks under which every one of them is a number.
        percent: Whether they carried a percent sign.
    """

    lines: str
    marks: tuple[str, ...]
    percent: bool

    @property
    def has_doubt(self) -> bool:
        """Whether the choice of decimal mark is both open and of consequence."""
        return len(self.marks) == 2 and ("." in self.lines or "," in self.lines)

    def values(self, mark: str) -> np.ndarray | None:
        """Return integers or floats; None for whole numbers too long to be anything but names."""
        lines = self.lines.replace(_GROUP_SIGN[mark], "").replace(" ", "").replace("'", "")
        texts = lines.replace(mark, ".").split()
        if self.percent or any(sign in lines for sign in (mark, "e", "E", "n")):
            floats = np.fromiter(map(float, texts), np.float64, len(texts))
            return floats / 100 if self.percent else floats
        try:
            return np.fromiter(map(int, texts), np.int64, len(texts))
        except (OverflowError, ValueError):
            return None


def spelled_numbers(texts: Sequence[str]) -> Spelled | None:
    """Return the texts ready to convert, or None unless all are numbers in one style and unit."""
    if len(texts) > 1 and spelled_numbers(texts[:1]) is None:
        return None
    lines = "\n".join([*texts, ""])
    if lines.count("\n") != len(texts):
        return None
    units: list[str] = []
    if _NOT_PLAIN.search(lines) or "-\n" in lines:
        lines = lines.translate(_SAME_SIGNS)
        units = _UNIT.findall(lines)
        at_edges = re.findall(f"^[-+(]?[{_CURRENCIES}]|[%{_CURRENCIES}]\\)?$", lines, re.MULTILINE)
        if len(set(units)) > 1 or len(at_edges) != len(units):
            return None
        if "%" in units and len(units) != len(texts):
            return None
        lines = _BRACKETS.sub(r"-\1\2", _UNIT.sub("", lines))
    marks = tuple(mark for mark, pattern in _NUMBERS.items() if pattern.fullmatch(lines))
    return Spelled(lines, marks, "%" in units) if marks else None


def is_number(value: object) -> bool:
    """Tell whether one cell holds a number, in any style."""
    if isinstance(value, str):
        return value != "" and spelled_numbers([value]) is not None
    return isinstance(value, int | float) and not isinstance(value, bool)
