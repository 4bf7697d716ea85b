"""Lays a table out as an Excel sheet."""

from __future__ import annotations

import datetime as dt
import math
import re
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.comments import Comment
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter

from tslm import limits
from tslm.errors import TslmError

_SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
_CELL_DIGITS = 15
_PERIOD_FORMATS = {"Y": "yyyy", "M": "mmm yyyy"}
_MEANINGS = {
    r"\.mean": "The expected value.",
    r"\.median": "The middle value: the outcome is as likely to be above it as below.",
    r"\.lower_(.+)": r"The lower end of the \1% interval.",
    r"\.upper_(.+)": r"The upper end of the \1% interval.",
    r"\.origin": "The last time that the forecast's model saw.",
    r"\.h": "How many steps ahead the forecast is.",
}

# A value that Excel can hold, and its number format.
_Entry = tuple[Any, str]


def write_workbook(frame: pd.DataFrame, title: str, stream: BinaryIO) -> None:
    """Write one sheet: a frozen header with filters in row 1, then the rows."""
    limits.check(len(frame) + 1, _SHEET_ROWS, "rows in a sheet", "Write CSV or Parquet instead.")
    columns = [part for name, column in frame.items() for part in _split_zone(str(name), column)]
    names = [_text(name) for name, _ in columns]
    entries = [_entries(column) for _, column in columns]
    book = Workbook(write_only=True)
    book.properties.title, book.properties.creator = _text(title), "tslm"
    sheet = book.create_sheet(re.sub(r"[\\/*?:\[\]']", " ", title)[:31].strip() or "Table")
    sheet.freeze_panes = "A2"
    sheet.print_title_rows = "1:1"
    sheet.auto_filter.ref = f"A1:{get_column_letter(max(len(names), 1))}{len(frame) + 1}"
    for at, (name, column) in enumerate(zip(names, entries, strict=True), start=1):
        widest = max([len(name) + 3, *map(_width, column[:1000] + column[-1000:])])
        sheet.column_dimensions[get_column_letter(at)].width = min(widest + 2, 60)
    sheet.append([_header(sheet, *pair) for pair in zip(names, entries, strict=True)])
    for row in zip(*entries, strict=True):
        sheet.append([_cell(sheet, *entry) for entry in row])
    book.save(stream)


def _split_zone(name: str, column: pd.Series) -> list[tuple[str, pd.Series]]:
    """Excel has no time zones: give the local clock, and its offset in a column beside it."""
    if not isinstance(column.dtype, pd.DatetimeTZDtype):
        return [(name, column)]
    local = column.dt.tz_localize(None)
    hours = (local - column.dt.tz_convert(None)) / pd.Timedelta(hours=1)
    return [(name, local), (f"{name} UTC offset", hours)]


def _entries(column: pd.Series) -> list[_Entry]:
    codes, distinct = pd.factorize(column)
    values = list(distinct)
    sizes = [math.fabs(value) for value in values if isinstance(value, float | np.floating)]
    number_format = _number_format([size for size in sizes if 0 < size < math.inf])
    date_format = _date_format(values)
    known = [*(_entry(value, number_format, date_format) for value in values), (None, "General")]
    return [known[code] for code in codes]


def _number_format(sizes: list[Any]) -> str:
    """Show about four digits of a typical value; the cell keeps them all."""
    if all(float(size).is_integer() for size in sizes):
        return "#,##0"
    decimals = 3 - math.floor(math.log10(np.median(sizes)))
    return "0.000E+00" if decimals > 8 else f"#,##0.{'0' * max(decimals, 0)}".rstrip(".")


def _date_format(values: list[Any]) -> str:
    times = [value.start_time if isinstance(value, pd.Period) else value for value in values]
    clocks = {time.time() for time in times if isinstance(time, dt.datetime)}
    if any(clock.second or clock.microsecond for clock in clocks):
        return "yyyy-mm-dd hh:mm:ss"
    return "yyyy-mm-dd hh:mm" if clocks - {dt.time()} else "yyyy-mm-dd"


def _entry(value: Any, number_format: str, date_format: str) -> _Entry:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool) or (isinstance(value, int) and abs(value) < 10**_CELL_DIGITS):
        return value, "General"
    if isinstance(value, float) and math.isfinite(value):
        return value, number_format
    if isinstance(value, dt.timedelta):
        return value, "[h]:mm:ss"
    # Excel's calendar starts in 1900.
    if isinstance(value, pd.Period) and value.year >= 1900:
        unit = value.freqstr.split("-")[0]
        if value.freqstr == "Q-DEC":
            return value.start_time.to_pydatetime(), f'yyyy "Q{value.quarter}"'
        return value.start_time.to_pydatetime(), _PERIOD_FORMATS.get(unit, date_format)
    if isinstance(value, dt.date) and value.year >= 1900 and not getattr(value, "tzinfo", None):
        return value, date_format
    return _text(str(value)), "@"


def _text(text: str) -> str:
    if len(text) > _CELL_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(text):
        raise TslmError(
            f"Excel cannot hold the text {text[:40]!r}: it is too long or has a control "
            "character. Write CSV instead."
        )
    return text


def _width(entry: _Entry) -> int:
    value, number_format = entry
    if isinstance(value, float) and "E" not in number_format:
        return len(f"{value:,.{len(number_format.partition('.')[2])}f}")
    return len(str(value) if number_format in ("@", "General") else number_format)


def _cell(sheet: Any, value: Any, number_format: str) -> Any:
    cell = WriteOnlyCell(sheet, value)
    cell.number_format = number_format
    if isinstance(value, str):
        cell.data_type = "s"  # openpyxl takes text that starts with = for a formula.
    return cell


def _header(sheet: Any, name: str, column: list[_Entry]) -> Any:
    cell = _cell(sheet, name, "@")
    cell.font = Font(name="Calibri", size=11, bold=True)
    cell.fill = PatternFill("solid", fgColor="DDE7F0")
    if column and column[0][1] != "@":
        cell.alignment = Alignment(horizontal="right", indent=2)  # Clear of the filter's button.
    for pattern, meaning in _MEANINGS.items():
        if found := re.fullmatch(pattern, name):
            cell.comment = Comment(found.expand(meaning), "tslm")
    return cell
