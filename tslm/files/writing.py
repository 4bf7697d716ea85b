"""Writes a table as CSV, xlsx or Parquet, replacing an old file only on success."""

from __future__ import annotations

from typing import TextIO

import numpy as np
import pandas as pd

from tslm.errors import TslmError
from tslm.files.disk import PathLike, as_path, atomic_write, optional
from tslm.files.spreadsheet_text import guarded

_EXTRAS = {".xlsx": ("openpyxl", "excel"), ".parquet": ("pyarrow", "parquet")}
TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet")


def require_writer(ending: str) -> None:
    """Refuse a format whose library is not installed."""
    if ending in _EXTRAS:
        optional(*_EXTRAS[ending])


def write_table(frame: pd.DataFrame, path: PathLike, title: str = "Table") -> None:
    """Write a frame's columns in the format that the path's ending names."""
    ending = as_path(path).suffix.lower()
    if ending == ".xlsx":
        write_excel(frame, path, title)
    elif ending == ".parquet":
        require_writer(ending)
        with atomic_write(path) as stream:
            frame.to_parquet(stream, index=False)
    else:
        write_csv(frame, path)


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a frame's columns as UTF-8 text, with every digit; `.tsv` has tabs, `.gz` is gzipped.

    Text that a spreadsheet would run, such as `=1+1`, gets a leading apostrophe, which `read`
    removes. A file with text beyond ASCII starts with the byte-order mark that Excel needs.
    """
    name = as_path(path).name.lower()
    if name.endswith(tuple(_EXTRAS)):
        raise TslmError(f"{path} is not a name for CSV. End it in .csv, or use to_excel().")
    safe, is_ascii = _guarded_frame(frame)
    with atomic_write(path) as stream:
        safe.to_csv(
            stream,
            sep="\t" if name.endswith((".tsv", ".tsv.gz")) else ",",
            index=False,
            encoding="utf-8" if is_ascii else "utf-8-sig",
            compression="gzip" if name.endswith(".gz") else None,
            lineterminator="\n",
        )


def print_csv(frame: pd.DataFrame, stream: TextIO) -> None:
    """Write what `write_csv` does, without a byte-order mark, to an open text stream."""
    _guarded_frame(frame)[0].to_csv(stream, index=False, lineterminator="\n")


def write_excel(frame: pd.DataFrame, path: PathLike, title: str = "Table") -> None:
    """Write a frame's columns as one formatted sheet named `title`, with real dates and numbers."""
    require_writer(".xlsx")
    from tslm.files.worksheet import write_workbook

    with atomic_write(path) as stream:
        write_workbook(frame, title, stream)


def _guarded_frame(frame: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """Return the frame with its text guarded, and whether all that text is ASCII."""
    names = [guarded(str(name)) for name in frame.columns]
    is_ascii = all(map(str.isascii, names))
    safe = frame.set_axis(names, axis="columns")
    for at, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "OU":  # Periods too: they are slow to format row by row.
            codes, distinct = pd.factorize(column)
            texts = [guarded(item) if isinstance(item, str) else str(item) for item in distinct]
            is_ascii = is_ascii and all(map(str.isascii, texts))
            safe.isetitem(at, np.array([*texts, ""], dtype=object)[codes])
    return safe, is_ascii
