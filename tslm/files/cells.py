"""Splits delimited text, or a worksheet, into a grid of cells."""

from __future__ import annotations

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from tslm.errors import DataError, TslmError, listed, suggest, warn
from tslm.files.disk import optional

SAMPLE_ROWS = 200
_SEPARATORS = "\t;|,"  # The comma is last because it also appears within numbers.
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\r?\n')
_ROWS_AT_ONCE = 500  # Few enough live lists that the garbage collector stays idle.


@dataclass(frozen=True)
class Cells:
    """The rows of a file.

    Attributes:
        values: Rows by columns, of objects: stripped text, `""` for nothing, or a sheet's values.
        fields: How many fields each row had in a text file; None for a sheet.
        separator: The character between fields; empty for a sheet.
    """

    values: np.ndarray
    fields: np.ndarray | None = None
    separator: str = ""


def text_cells(file: Path, separator: str | None, encoding: str) -> Cells:
    """Read delimited text."""
    text = _text(file, encoding)
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1], "\n" + text[hint.end() :]
    separator = separator or _find_separator(text)
    reader = _reader(text, separator, strict=True)
    flat: list[str] = []
    fields: list[int] = []
    try:
        while rows := list(islice(reader, _ROWS_AT_ONCE)):
            fields.extend(map(len, rows))
            flat.extend(map(str.strip, chain.from_iterable(rows)))
    except csv.Error as error:
        raise DataError(
            f"a quotation mark on or before line {reader.line_num} is misplaced or never closed "
            f"({error})."
        ) from None
    return Cells(_grid(flat, fields), np.array(fields), separator)


def _text(file: Path, encoding: str) -> str:
    content = file.read_bytes()
    try:
        if file.suffix.lower() == ".gz":
            content = gzip.decompress(content)
        text = content.decode(encoding)
    except (EOFError, zlib.error) as error:
        raise DataError(f"its compressed data are damaged ({error}).") from None
    except LookupError:
        raise TslmError(f"There is no text encoding named {encoding!r}.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise DataError(
            f'it is not {encoding} text. Save it as "CSV UTF-8", or name its encoding, such as '
            'encoding="cp1252" or encoding="utf-16".'
        )
    return text.replace("\ufeff", "")


def _reader(text: str, separator: str, strict: bool) -> Any:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(text: str) -> str:
    """Choose the separator that splits the most rows into one same number of fields."""
    sample = text[: csv.field_size_limit() - 1]

    def agreeing_rows(separator: str) -> int:
        rows = islice(_reader(sample, separator, strict=False), SAMPLE_ROWS)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0)

    scores = {separator: agreeing_rows(separator) for separator in _SEPARATORS}
    best = max(scores.values())
    # A title or a note may hold a comma, so the comma must win by more than a few rows.
    close = (separator for separator, score in scores.items() if score >= max(1, 0.6 * best))
    return next(close, ",")


def _grid(flat: Sequence[object], lengths: Sequence[int]) -> np.ndarray:
    """Lay rows of unequal length side by side, padded with empty text."""
    width = max(lengths, default=0)
    if len(lengths) * width > 20 * len(flat) + 10**7:
        row = lengths.index(width) + 1
        raise DataError(f"row {row} has {width:,} fields, far more than the other rows.")
    grid = np.full((len(lengths), width), "", dtype=object)
    grid[np.arange(width) < np.array(lengths)[:, None]] = np.array(flat, dtype=object)
    return grid


def workbook_cells(file: Path, sheet: str | None) -> Cells:
    """Read one sheet of an xlsx file."""
    optional("openpyxl", "excel")
    with file.open("rb") as stream:
        try:
            rows = _sheet_values(stream, sheet)
        except (TslmError, Warning):
            raise
        except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
            raise DataError(
                f"it is damaged, has a password, or is not an xlsx workbook ({error})."
            ) from error
    return Cells(_grid(list(chain.from_iterable(rows)), [len(row) for row in rows]))


def _sheet_values(stream: BinaryIO, name: str | None) -> list[list[object]]:
    from openpyxl import load_workbook

    with closing(load_workbook(stream, read_only=True)) as book:
        sheet = _choose_sheet(book, name)
        rows = list(_rows(sheet))
    if any(cell.data_type == "f" for row in rows for cell in row):
        with closing(load_workbook(stream, read_only=True, data_only=True)) as book:
            formulas, rows = rows, list(_rows(book[sheet.title]))
        for formula, result in zip(chain(*formulas), chain(*rows), strict=True):
            if formula.data_type == "f" and result.value is None and result.data_type != "str":
                raise DataError(
                    f"cell {formula.coordinate} holds a formula that was never calculated. "
                    "Open the file in a spreadsheet program and save it."
                )
    return [_values(row) for row in rows]


def _rows(sheet: Any) -> Iterator[Sequence[Any]]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the table short.
    return sheet.iter_rows()


def _values(row: Iterable[Any]) -> list[object]:
    raw = ("" if cell.value is None else cell.value for cell in row)
    values = [value.strip() if isinstance(value, str) else value for value in raw]
    while values and values[-1] == "":
        values.pop()
    return values


def _first_width(sheet: Any) -> int:
    """Count the values in the fullest of a sheet's first rows."""
    rows = map(_values, islice(_rows(sheet), SAMPLE_ROWS))
    return max((len(row) - row.count("") for row in rows), default=0)


def _choose_sheet(book: Any, name: str | None) -> Any:
    if name is not None:
        if name not in book.sheetnames:
            raise DataError(f"it has no sheet named {name!r}.{suggest(name, book.sheetnames)}")
        return book[name]
    visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    widths = {sheet: _first_width(sheet) for sheet in visible}
    # A sheet with one column, beside a wider one, is a cover or holds notes.
    least = 2 if max(widths.values(), default=0) > 1 else 1
    filled = [sheet for sheet, width in widths.items() if width >= least]
    if not filled:
        raise DataError("it is empty.")
    if len(filled) > 1:
        others = listed(repr(sheet.title) for sheet in filled[1:])
        warn(f"Read the sheet {filled[0].title!r} and not {others}. Choose one with sheet=.")
    return filled[0]
