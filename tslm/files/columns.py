"""Gives each column of cells its type: numbers, truth values, dates or text."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Collection
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from tslm.errors import DataError, listed, warn
from tslm.files.layout import Table
from tslm.files.numbers import MISSING, Spelled, spelled_numbers
from tslm.files.slips import warn_of_slips
from tslm.files.spreadsheet_text import unguarded

_TRUTH = {"TRUE": True, "True": True, "true": True, "FALSE": False, "False": False, "false": False}
_HUNDREDS = re.compile(r"^[-+]?[0-9]{3}$", re.MULTILINE)
_PLAIN_WHOLE_NUMBERS = re.compile(r"(?:(?:0|-?[1-9][0-9]*+)\n)*+")


def typed_columns(
    table: Table, decimal: str | None, separator: str, keys: Collection[str]
) -> dict[str, Any]:
    """Convert every column; the decimal mark is settled for the file as a whole."""
    named = {key.casefold() for key in map(str, keys) if key not in table.columns}
    columns = {
        name: _Column(table, name, name in keys or name.casefold() in named)
        for name in table.columns
    }
    spelled = {name: column.spelled for name, column in columns.items() if column.spelled}
    proven = {numbers.marks[0] for numbers in spelled.values() if len(numbers.marks) == 1}
    typed = {}
    for name, column in columns.items():
        mark = _decimal_mark(column, decimal, separator, proven)
        typed[_clean(name)] = column.typed(mark)
    if percents := [repr(name) for name, numbers in spelled.items() if numbers.percent]:
        warn(f"Read the percentages in {listed(percents)} as fractions: 5% is 0.05.")
    return typed


class _Column:
    """One column's cells, sorted into missing ones, text and a sheet's own values."""

    def __init__(self, table: Table, name: str, is_key: bool) -> None:
        self.name, self.rows, self.is_key = name, table.rows, is_key
        self.cells = cells = table.columns[name]
        self.present = (
            cells != "" if is_key else ~pd.Series(cells, dtype=object).isin(MISSING).values
        )
        given = cells[self.present]
        self.kinds = set(map(type, given))
        self.is_text = self.present.copy()
        if self.kinds != {str}:
            self.is_text[self.present] = [isinstance(cell, str) for cell in given]
        self.texts: list[str] = cells[self.is_text].tolist()
        self.spelled: Spelled | None = None
        may_be_numbers = given.size and self.kinds <= {str, int, float}
        if may_be_numbers and is_key:
            may_be_numbers = _PLAIN_WHOLE_NUMBERS.fullmatch("\n".join([*map(str, given), ""]))
        if may_be_numbers:
            self.spelled = spelled_numbers(self.texts)

    def typed(self, mark: str) -> Any:
        if (self.cells == "").all():
            return np.full(self.cells.size, np.nan)
        if (numbers := self._numbers(mark)) is not None:
            return numbers
        if self.kinds and self.kinds <= {dt.datetime, dt.date}:
            return pd.to_datetime(np.where(self.present, self.cells, pd.NaT))
        if self.kinds == {dt.timedelta}:
            return pd.to_timedelta(np.where(self.present, self.cells, pd.NaT))
        if self.kinds and self.kinds <= {str, bool} and all(text in _TRUTH for text in self.texts):
            truths = [_TRUTH.get(str(cell)) for cell in self.cells]
            return np.array(truths) if self.present.all() else pd.array(truths, dtype="boolean")
        cells = self.cells if self.kinds == {str} else np.array([*map(str, self.cells)], object)
        codes, distinct = pd.factorize(cells)
        texts = [_clean(text) for text in distinct]
        warn_of_slips(self.name, texts, codes, self.rows, self.is_key)
        return pd.Series([text or None for text in texts]).array.take(codes)

    def _numbers(self, mark: str) -> np.ndarray | None:
        parsed = self.spelled.values(mark) if self.spelled else None
        if parsed is None:
            return None
        is_whole = parsed.dtype.kind == "i" and float not in self.kinds
        is_own = self.present & ~self.is_text
        own = self.cells[is_own]
        is_long = np.abs(parsed).max(initial=0) > 2**53
        if is_whole and is_long and not self.present.all():
            return None  # Floats would merge such identifiers.
        is_whole = is_whole and self.present.all() and np.abs(own).max(initial=0) < 2**63
        numbers = np.zeros(self.cells.size, np.int64) if is_whole else np.full(is_own.size, np.nan)
        numbers[self.is_text], numbers[is_own] = parsed, own
        return numbers


def _clean(text: str) -> str:
    """Undo the guard against formulas, and compose accents, which macOS may store apart."""
    return normalize("NFC", unguarded(text))


def _decimal_mark(column: _Column, stated: str | None, separator: str, proven: set[str]) -> str:
    """Choose a column's decimal mark; `proven` holds those that other columns leave no doubt of."""
    name, rows, numbers = column.name, column.rows, column.spelled
    if numbers is None:
        return "."
    if stated is not None:
        if stated in numbers.marks:
            return stated
        raise DataError(
            f"decimal={stated!r} does not suit column {name!r}, whose numbers are written with "
            f"{numbers.marks[0]!r} as the decimal mark."
        )
    if not numbers.has_doubt:
        return numbers.marks[0]
    at, text = next((at, text) for at, text in enumerate(column.texts) if re.search("[.,]", text))
    # 1.234 is a plain decimal, unless other columns, semicolons or a 950 beside it hint otherwise.
    may_group = separator == ";" or _HUNDREDS.search(numbers.lines)
    if proven == {"."} or (not proven and "." in text and not may_group):
        return "."
    if proven == {","} and ("," in text or separator != ","):
        return ","
    readings = [np.format_float_positional(float(_value(numbers, m, at)), trim="-") for m in ".,"]
    raise DataError(
        f"{text!r} in column {name!r}, row {rows[column.is_text][at]}, can be read two ways. "
        f'Pass decimal="." for {readings[0]}, or decimal="," for {readings[1]}.'
    )


def _value(numbers: Spelled, mark: str, at: int) -> float:
    values = numbers.values(mark)
    return np.nan if values is None else values[at]
