"""Reads a table from a CSV, TSV, xlsx or Parquet file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tslm.errors import DataError, TslmError, one_of, whole_number
from tslm.files.cells import text_cells, workbook_cells
from tslm.files.columns import typed_columns
from tslm.files.disk import PathLike, as_path, explained, optional
from tslm.files.layout import find_table
from tslm.files.slips import warn_of_skipped_steps

_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")


def read(
    path: PathLike,
    *,
    key: str | Sequence[str] | None = None,
    decimal: str | None = None,
    sep: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read a table from a CSV, TSV, xlsx or Parquet file, as spreadsheets and people save them.

    The separator, the header row and the decimal mark are found from the file. What can be read
    two ways is refused, with the option that settles it. Dates in text files stay text: name
    their column in `index=` when you fit.

    Args:
        path: The file. Its ending gives its type; anything but `.xlsx`, `.xlsm`, `.parquet` and
            `.pq` is delimited text, gzipped if it ends in `.gz`.
        key: Columns that hold names, so that `1.1` and `1.10` stay apart.
        decimal: `"."` or `","`.
        sep: The character between the fields of a text file.
        header: The row that holds the column names, counting from 1.
        sheet: The name of a worksheet; by default the first visible one that holds a table.
        encoding: The encoding of a text file, such as `"cp1252"` or `"utf-16"`.

    Returns:
        A frame with a default index, or for Parquet the index that was saved.
    """
    file = as_path(path)
    if decimal is not None:
        one_of(decimal, (".", ","), "decimal")
    if sep is not None and (not isinstance(sep, str) or len(sep) != 1 or sep in '"\r\n'):
        raise TslmError(f"sep must be one character, such as ';'; got {sep!r}.")
    header_row = None if header is None else whole_number(header, "header")
    keys = [key] if isinstance(key, str) else list(key or ())
    ending = file.suffix.lower()
    try:
        with explained("read", file):
            if ending in _OTHER_SPREADSHEETS:
                raise DataError(f"{ending} files are not supported. Save it as .xlsx or CSV.")
            if ending in (".parquet", ".pq"):
                return _read_parquet(file)
            is_workbook = ending in (".xlsx", ".xlsm")
            cells = workbook_cells(file, sheet) if is_workbook else text_cells(file, sep, encoding)
        table = find_table(cells, header_row)
        frame = pd.DataFrame(typed_columns(table, decimal, cells.separator, keys), copy=False)
    except DataError as error:
        raise DataError(f"Cannot read {file}: {error}") from error.__cause__
    warn_of_skipped_steps(frame, table.rows)
    return frame


def _read_parquet(file: Path) -> pd.DataFrame:
    arrow = optional("pyarrow", "parquet")
    file.stat()  # Arrow's own error for an absent file gives no reason.
    try:
        return pd.read_parquet(file)
    except arrow.ArrowException as error:
        raise DataError(f"it is damaged or is not Parquet ({error}).") from error
