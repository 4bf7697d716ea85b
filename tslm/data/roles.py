"""Decides which of a frame's columns are the time and the keys."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from tslm.data.arrays import Ints
from tslm.data.ordering import RowOrder
from tslm.data.source import Column, Source
from tslm.data.time_values import is_date_typed, looks_like_time
from tslm.errors import DataError, listed

_TIME_WORDS = re.compile(r"(?i)t|time|date|year|yr|quarter|month|week|day|period")


def choose_roles(source: Source, index: object, key: object) -> tuple[str | None, list[str]]:
    """Return the name of the time (None for row order) and the names of the keys."""
    given = [] if key is None or key is False else list(key) if _is_several(key) else [key]  # type: ignore[call-overload]
    keys = list(dict.fromkeys(source.require(name, "key") for name in given))
    if isinstance(index, list | tuple) and len(index) == 1:
        index = index[0]
    if _is_several(index) or index is True:
        raise DataError("index= takes the name of one column, or False for row order.")
    if index is None:
        time = _find_time(source, keys)
    else:
        time = None if index is False else source.require(index, "index")
    if time in keys:
        raise DataError(f"{time!r} cannot be both the time (index=) and a key (key=).")
    if key is None and len(source.levels) > 1:
        if time in source.levels:
            keys = [name for name in source.levels if name != time]
        else:
            # Without a time, the last level only tells the rows of a series apart.
            levels = source.levels if time is not None else source.levels[:-1]
            keys = [name for name in levels if name not in source.unnamed]
    return time, keys


def _is_several(names: object) -> bool:
    return isinstance(names, Iterable) and not isinstance(names, str)


def _find_time(source: Source, keys: list[str]) -> str | None:
    levels = [name for name in source.levels if name not in keys]
    if levels:
        last = source.level(levels[-1])
        is_counted = last.values.dtype.kind in "iu" and levels[-1] not in source.unnamed
        if is_date_typed(last.values) or is_counted:
            return levels[-1]
    dated = [name for name in levels[:-1] if is_date_typed(source.level(name).values)]
    dated = dated or date_columns(source, keys)
    return dated[0] if len(dated) == 1 else None


def date_columns(source: Source, excluded: Iterable[str]) -> list[str]:
    """Name the columns that hold dates, datetimes or periods."""
    skipped = set(excluded)
    return [
        name
        for name, dtype in zip(source.columns, source.frame.dtypes.tolist(), strict=True)
        if dtype.kind in "MO"
        and not isinstance(dtype, pd.StringDtype)
        and name not in skipped
        and is_date_typed(source.get(name).values)
    ]


def refuse_row_order(
    source: Source, excluded: Iterable[str], order: RowOrder, starts: Ints
) -> None:
    """Refuse to count rows as time where a column could be the time."""
    skipped = set(excluded)
    names = [name for name in dict.fromkeys(source.levels + source.columns) if name not in skipped]
    found = [name for name in names if looks_like_time(source.get(name).values)]
    found = found or [
        name
        for name in names
        if (name not in source.unnamed or _are_uneven_years(source.get(name)))
        and _counts_time(source.get(name), name, order, starts)
    ]
    # A name such as Year outranks a column of row numbers.
    found.sort(key=lambda name: not _TIME_WORDS.fullmatch(name))
    if found:
        raise DataError(
            f"The model needs a time, and {listed(map(repr, found))} could be it. Name the time, "
            f"as in index={found[0]!r}, or pass index=False if the rows are consecutive steps."
        )


def _are_uneven_years(column: Column) -> bool:
    """Tell whether unnamed row labels look like years with gaps, which row order would close."""
    values = column.values
    if values.dtype.kind not in "iu" or not 1500 <= values.min() <= values.max() <= 2200:
        return False
    return np.unique(np.diff(values)).size > 1


def _counts_time(column: Column, name: str, order: RowOrder, starts: Ints) -> bool:
    """Tell whether a column holds whole numbers that rise in each series, or bear a time's name."""
    if column.values.dtype.kind not in "iuf":
        return False
    values: Any = pd.array(column.expanded()).to_numpy(dtype=np.float64, na_value=np.nan)
    if not np.isfinite(values).all() or (values != np.rint(values)).any():
        return False
    gaps = np.delete(np.diff(order.apply(values)), starts[1:] - 1)
    if not gaps.any():
        return False
    if _TIME_WORDS.fullmatch(name):
        is_shuffled = len(starts) == 1 and np.unique(values).size == values.size
        is_year = name.lower() in ("year", "yr")
        return bool(is_year or is_shuffled or (gaps >= 0).all() or (gaps <= 0).all())
    return bool((gaps > 0).all())
