"""Finds the table among a file's cells: below any title, above any notes."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from tslm.errors import DataError, listed, warn
from tslm.files.cells import SAMPLE_ROWS, Cells
from tslm.files.numbers import MISSING, is_number

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Named columns of cells, with the file's number for each row, from 1."""

    columns: dict[str, np.ndarray]
    rows: np.ndarray


def find_table(cells: Cells, header_row: int | None) -> Table:
    """Cut the table out of the cells; `header_row` counts from 1."""
    values = cells.values
    filled = values != ""
    rows = np.flatnonzero(filled.any(axis=1))
    if not rows.size:
        raise DataError("it is empty.")
    if header_row is not None and header_row - 1 not in rows:
        raise DataError(f"header={header_row} names an empty row.")
    header = _find_header(values, filled, rows) if header_row is None else header_row - 1
    named = np.flatnonzero(filled[header])
    body = rows[rows > header]
    # Files that were joined end to end repeat their header.
    alike = body[values[body, named[0]] == values[header, named[0]]]
    if named.size > 1 and alike.size:
        body = np.setdiff1d(body, alike[(values[alike] == values[header]).all(axis=1)])
    body = _without_footer(cells, filled, body, named)
    if not body.size:
        raise DataError(f"it has no rows under its header, row {header + 1}.")
    _check_widths(cells, filled, body, header)
    used = np.flatnonzero(filled[header] | filled[body].any(axis=0))
    if used.size == 1:  # Here an empty line is how a missing value is written.
        body = np.arange(header + 1, body[-1] + 1)
    names = [" ".join(str(values[header, at]).split()) or f"column_{at + 1}" for at in used]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"row {header + 1} names more than one column {repeated[0]!r}.")
    return Table({name: values[body, at] for name, at in zip(names, used, strict=True)}, body + 1)


def _find_header(values: np.ndarray, filled: np.ndarray, rows: np.ndarray) -> int:
    """Return the first row that is as wide as the data, unless it is a title."""
    sample = rows[:SAMPLE_ROWS]
    wide = sample[filled[sample].sum(axis=1) > 1]
    with_numbers = [row for row in wide if any(map(is_number, values[row]))]
    if not wide.size or (not with_numbers and wide.size < sample.size / 2):
        wide = sample  # One column.
    usual = np.flatnonzero(filled[with_numbers or wide].mean(axis=0) > 0.5)
    # R and pandas leave the column of row names without a name.
    needed = usual[1:] if usual.size > 1 else usual
    if usual.size == 2 and with_numbers and with_numbers[0] == wide[0]:
        # Beside row names, the header of one column is a lone cell.
        lone = [row for row in sample[sample < wide[0]][-1:] if filled[row, usual[1]]]
        wide = np.array([*lone, *wide])
    full = [row for row in wide if filled[row, needed].all()] or [wide[0]]
    texts = [not any(map(is_number, values[row])) for row in full]
    first = texts.index(True) if any(texts) else 0
    # A title may hold numbers, but then an empty row sets it apart from the header.
    is_title = full[first] - 1 not in rows and _heads_numbers(values, full[first], with_numbers)
    if not texts[first] or (first > 0 and not is_title):
        shown = listed(repr(value) for value in values[full[0]] if value != "")
        raise DataError(
            f"row {full[0] + 1} holds numbers ({shown}) where the column names should be. Give "
            f"every column a name in one row above its values, or pass header={full[0] + 1} "
            "if these are the names."
        )
    header = full[first]
    for row in full[first + 1 :]:
        if not _heads_numbers(values, row, with_numbers):
            break
        if (values[row] == values[header]).all():
            continue
        if row - 1 in rows:
            raise DataError(
                f"rows {header + 1} and {row + 1} both look like column names. Keep one of them, "
                f"or pass header={row + 1} if the first is a title."
            )
        header = row
    return int(header)


def _heads_numbers(values: np.ndarray, row: int, with_numbers: list[int]) -> bool:
    """Tell whether a row has words above every column of numbers, as a header has."""
    below = [later for later in with_numbers if later > row]
    if not below or any(is_number(value) or _is_dated(value) for value in values[row]):
        return False
    numeric = [at for at, value in enumerate(values[below[0]]) if is_number(value)]
    return all(values[row, at] not in MISSING for at in numeric)


def _without_footer(
    cells: Cells, filled: np.ndarray, body: np.ndarray, named: np.ndarray
) -> np.ndarray:
    """Leave out, with a warning, the notes and the row of totals that end a table."""
    if named.size < 2:
        return body
    end = body.size
    while end > 1 and filled[body[end - 1]].sum() == 1:
        end -= 1
    # A lone cell may be a time whose values are missing; a note stands apart, or has no fields.
    while end < body.size:
        is_short = cells.fields is not None and cells.fields[body[end]] == 1
        is_words = any(_is_words(value) for value in cells.values[body[end]])
        if is_words and (is_short or body[end] - body[end - 1] > 1):
            break
        end += 1
    if end > 2 and _is_total(cells.values, body[end - 1], body[: end - 1]):
        end -= 1
    if end < body.size:
        shown = listed(f"{row + 1} ({cells.values[row][filled[row]][0]!r})" for row in body[end:])
        warn(f"Left out the totals or notes under the table: row {shown}.")
    return body[:end]


def _is_words(value: object) -> bool:
    return value != "" and not _is_dated(value)


def _is_dated(value: object) -> bool:
    """Tell whether a cell could be a time, and so is neither a name nor a note."""
    return not isinstance(value, str) or value[:1].isdigit()


def _is_total(values: np.ndarray, row: int, above: np.ndarray) -> bool:
    """Tell whether a row is labelled as a total in a column that has no other such label."""
    at, label = next((at, value) for at, value in enumerate(values[row]) if value != "")
    is_label = isinstance(label, str) and _TOTAL.fullmatch(label) is not None
    return is_label and not (values[above, at] == label).any()


def _check_widths(cells: Cells, filled: np.ndarray, body: np.ndarray, header: int) -> None:
    """Refuse a row of text whose values cannot be matched to the names."""
    if cells.fields is None:
        return
    width = np.flatnonzero(filled[header])[-1] + 1
    fields, most = cells.fields[body], cells.fields[header]
    wrong = (fields < width) | filled[body, most:].any(axis=1)
    if wrong.any():
        row = body[wrong.argmax()]
        advice = (
            f"Put quotation marks around any value that holds {cells.separator!r}."
            if cells.fields[row] > most
            else "Leave an empty field for a missing value, and remove notes from the table."
        )
        raise DataError(
            f"row {row + 1}, which starts {cells.values[row, 0]!r}, has {cells.fields[row]} "
            f"field{'s' * int(cells.fields[row] != 1)} where the header has {most}. {advice}"
        )
