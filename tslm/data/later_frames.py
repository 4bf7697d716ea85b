"""Frames that follow a fit: reading them on its terms, and making an empty one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tslm import limits
from tslm.data import civil
from tslm.data.arrays import ranges
from tslm.data.columns import read_column, read_like
from tslm.data.panel import Panel
from tslm.data.roles import date_columns
from tslm.data.skeleton import build_skeleton, in_order
from tslm.data.source import Source
from tslm.data.time_values import looks_like_time
from tslm.errors import DataError, listed, suggest


def conform(
    data: object,
    like: Panel,
    columns: Iterable[str] | None = None,
    optional: bool = True,
    by: str | None = None,
) -> Panel:
    """Read a later frame with a fit's time, keys, calendar and kinds of column.

    Keys that the frame lacks are left out. Without a time, the result is in row order.

    Args:
        data: The later frame.
        like: The fit's panel.
        columns: Names to copy; None for those of `like`.
        optional: Whether a column that the frame lacks is skipped, or is an error.
        by: A column that becomes an extra leading key, its values in order of appearance.
    """
    source, calendar = Source(data), like.calendar
    wanted = list(dict.fromkeys(like.columns if columns is None else columns))
    keys = _later_keys(source, like, by, wanted)
    time = None if calendar.is_row_order else _later_time(source, like, keys + wanted)
    panel, order = build_skeleton(
        source, time, keys, lambda t: (calendar, calendar.steps_of(t)), by
    )
    if time is not None:
        panel = replace(panel, layout=panel.layout.with_time_name(like.layout.time_name))
    if order.may_repeat:
        absent = [repr(name) for name in like.keys if name not in keys]
        advice = f"Add the key {listed(absent)}" if absent else "Give it one row"
        if optional and by is None:
            advice += ", or a scenario column if the rows are scenarios"
        panel.refuse_repeats(f"{advice}.")
    for name in wanted:
        if name in (*keys, time, like.layout.time_name):
            continue
        if name in like.columns and name in source.names:
            values = read_like(source.get(name), name, like.columns[name])
            panel.columns[name] = in_order(values, order)
        elif name in source.names:
            panel.columns[name] = in_order(read_column(source.get(name), name), order)
        elif not optional and name not in like.keys:
            raise DataError(f"The data have no column {name!r}.{suggest(name, source.names)}")
    return panel


def future_frame(panel: Panel, h: object = None) -> pd.DataFrame:
    """Return the keys and times of each series' next `h` steps, laid out like the input."""
    counts = panel.calendar.horizon(h, panel.last)
    total = int(counts.sum())
    limits.check(total, limits.FORECAST_ROWS, "future rows", "Use a smaller h, or fewer series.")
    series = np.repeat(np.arange(panel.n_series), counts)
    return panel.layout.frame(panel.labels(series, ranges(panel.last + 1, counts)), total)


def _later_keys(source: Source, like: Panel, by: str | None, wanted: list[str]) -> list[str]:
    keys = [] if by is None else [source.require(by, "by")]
    for name in like.keys:
        if name not in source:
            _refuse_misspelt(name, "key", [other for other in source.names if other not in wanted])
        elif name != by:
            keys.append(name)
    return keys


def _refuse_misspelt(name: str, role: str, others: list[str]) -> None:
    """Refuse a name that differs in case or padding, as ignoring it would misplace every row."""
    for other in others:
        if other.strip().lower() == name.strip().lower():
            raise DataError(
                f"The model's {role} is {name!r}, but these rows have {other!r}. Rename it."
            )


def _later_time(source: Source, like: Panel, used: list[str]) -> str | None:
    name = like.layout.time_name
    if name in source.names:
        return name
    levels = [level for level in source.levels if level not in used]
    if levels and _index_is_time(source, levels[-1], like):
        return levels[-1]
    dated = date_columns(source, used)
    if name in like.layout.unnamed and len(dated) == 1:
        return dated[0]
    others = [other for other in levels + source.columns if other not in used]
    _refuse_misspelt(name, "time", others)
    for other in others:
        if other not in like.layout.available and looks_like_time(source.get(other).values):
            raise DataError(
                f"The model's time is {name!r}, which these rows lack, but {other!r} looks like a "
                f"time. Rename it to {name!r}, or drop it to take the rows as consecutive steps."
            )
    return None


def _index_is_time(source: Source, level: str, like: Panel) -> bool:
    """Tell whether an index under another name, or none, holds the time and not just row labels."""
    values = source.level(level).values
    return (like.calendar.is_dated and looks_like_time(values)) or are_future_times(values, like)


def are_future_times(labels: Any, like: Panel) -> bool:
    """Tell whether whole-number labels, such as years, are times to come and not row numbers."""
    calendar = like.calendar
    if labels.dtype.kind not in "iu" or not len(labels) or calendar.is_row_order:
        return False
    ends = np.array([like.first.min(), like.last.min()])
    if calendar.name == "yearly" and calendar.is_dated:
        first, last = civil.year_of(calendar.days(ends)[0])
    elif calendar.is_dated:
        return False
    else:
        first, last = calendar.numbers(ends)
    was_index = like.layout.time_name in like.layout.index_names
    return bool(labels.min() > max(0, last) and (was_index or first > like.lengths.max()))
