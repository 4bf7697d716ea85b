"""Warns of what looks like a slip in a table that could still be read."""

from __future__ import annotations

from unicodedata import normalize

import numpy as np
import pandas as pd

from tslm.errors import warn
from tslm.files.numbers import MISSING, is_number

_MOST_VALUES = 2_000


def warn_of_slips(
    name: str, distinct: list[str], codes: np.ndarray, rows: np.ndarray, is_key: bool
) -> None:
    """Point out a word among numbers, or one name in two spellings."""

    def place(text: str) -> str:
        return f"{text!r} (row {rows[np.argmax(codes == distinct.index(text))]})"

    given = [text for text in distinct[:_MOST_VALUES] if text not in MISSING]
    if not is_key and any(map(is_number, given[:20])):
        words = [text for text in given if not text.isdecimal() and not is_number(text)]
        if 0 < 2 * len(words) <= len(given):
            warn(
                f"Column {name!r} was read as text, because {place(words[0])} is not a number. "
                "Correct it, or leave the cell empty if the value is missing."
            )
            return
    spellings: dict[str, str] = {}
    for text in given:
        plain = " ".join(normalize("NFKC", text).casefold().split()).rstrip(".")
        if len(plain) > 2 and spellings.setdefault(plain, text) != text:
            warn(
                f"Column {name!r} holds both {place(spellings[plain])} and {place(text)}, which "
                "count as different values. If they are the same, spell them alike."
            )
            return


def warn_of_skipped_steps(frame: pd.DataFrame, rows: np.ndarray) -> None:
    """Point out an empty row among bare numbers, where the order of the rows may be the time."""
    before_gaps = rows[:-1][np.diff(rows) > 1]
    if before_gaps.size and not any(_may_be_time(column) for _, column in frame.items()):
        warn(
            f"Skipped the empty row {before_gaps[0] + 1}, so later rows move up. If it is a step "
            "whose values are missing, write NA in its cells."
        )


def _may_be_time(column: pd.Series) -> bool:
    is_counter = column.dtype.kind == "i" and column.is_unique
    is_ordered = column.is_monotonic_increasing or column.is_monotonic_decreasing
    return column.dtype.kind in "OM" or (is_counter and is_ordered)
