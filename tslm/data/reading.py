"""From a user's frame to a panel."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tslm import limits
from tslm.data import roles
from tslm.data.arrays import Array, Floats, Ints, ranges
from tslm.data.calendar import Calendar
from tslm.data.columns import read_column, read_like
from tslm.data.counting import RowCalendar
from tslm.data.encoding import factorize
from tslm.data.factor import Factor
from tslm.data.inference import infer_calendar
from tslm.data.layout import ROW_NAME, Layout
from tslm.data.ordering import Groups, RowOrder, group_rows, order_rows
from tslm.data.panel import Panel
from tslm.data.source import Column, Source
from tslm.data.time_values import (
    TimeValues,
    looks_like_time,
    read_times,
    refuse_missing,
)
from tslm.errors import DataError, counted, listed, suggest, warn

Names = Callable[[list[str]], Iterable[str]] | Iterable[str] | None
Placer = Callable[[TimeValues], tuple[Calendar, Ints]]


def to_panel(
    data: object,
    *,
    columns: Names = None,
    as_factor: Iterable[str] = (),
    responses: Iterable[str] = (),
    needs_time: bool = False,
    index: object = None,
    key: object = None,
    freq: object = None,
    week_label: str | None = None,
) -> Panel:
    """Read a frame, copying only the columns asked for.

    Args:
        data: A pandas frame, a named Series, a polars frame or an Arrow table.
        columns: Names to copy; a function from the names other than time and keys to those; or
            None for every usable column. Keys, the time and unknown names are skipped.
        as_factor: Columns that may be factors although they hold dates or numbers as text.
        responses: Columns that cannot be the time.
        needs_time: Whether to refuse row order where a column could be the time.
        index: The time's name, or False for row order.
        key: The name or names that tell series apart.
        freq: The frequency, where it should not be inferred.
        week_label: "start" or "end": what a weekly date is to its week.
    """
    source = _source(data)
    time, keys = roles.choose_roles(source, index, key)
    if time is None and freq is not None:
        raise DataError(f"freq={freq!r} needs a time. Name its column with index=.")
    if freq is None and time in source.levels and getattr(source.frame.index, "freqstr", "") == "B":
        freq = "B"
    panel, order = _skeleton(
        source, time, keys, lambda times: infer_calendar(times, freq, week_label)
    )
    if time is None and needs_time and index is None:
        roles.refuse_row_order(source, [*keys, *responses], order, panel.starts)
    if freq is None:
        _warn_if_sparse(panel)
    others = [name for name in source.names if name != time and name not in keys]
    wanted = others if columns is None else columns(others) if callable(columns) else columns
    factors, usable = set(as_factor), set(others)
    for name in dict.fromkeys(wanted):
        if name in usable:
            try:
                values = read_column(source.get(name), name, name in factors)
            except DataError:
                if columns is None:
                    continue
                raise
            panel.columns[name] = _ordered(values, order)
    return panel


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
    source = _source(data)
    wanted = list(dict.fromkeys(like.columns if columns is None else columns))
    keys = [name for name in like.layout.key_names if name in source and name != by]
    keys = keys if by is None else [source.require(by, "by"), *keys]
    time = None if like.calendar.is_row_order else _later_time(source, like, keys + wanted)
    calendar = like.calendar
    panel, order = _skeleton(
        source, time, keys, lambda t: (calendar, calendar.steps_of(t)), by, like
    )
    for name in wanted:
        if name in keys or name in (time, like.layout.time_name):
            continue
        if name in source.names:
            column = source.get(name)
            values = (
                read_like(column, name, like.columns[name])
                if name in like.columns
                else read_column(column, name)
            )
            panel.columns[name] = _ordered(values, order)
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


def _source(data: object) -> Source:
    source = Source(data)
    if source.n_rows == 0:
        raise DataError("The data have no rows.")
    return source


def _ordered(values: Floats | Factor, order: RowOrder) -> Floats | Factor:
    if isinstance(values, Factor):
        return replace(values, codes=order.apply(values.codes))
    return order.apply(values)


def _later_time(source: Source, like: Panel, used: list[str]) -> str | None:
    name = like.layout.time_name
    if name in source.names:
        return name
    levels = [level for level in source.levels if level not in used]
    if levels and like.calendar.is_dated and looks_like_time(source.level(levels[-1]).values):
        return levels[-1]
    dated = roles.date_columns(source, used)
    if name in like.layout.unnamed and len(dated) == 1:
        return dated[0]
    others = [other for other in levels + source.columns if other not in used]
    found = [
        other
        for other in others
        if other.strip().lower() == name.lower()
        or (other not in like.layout.available and looks_like_time(source.get(other).values))
    ]
    if found:
        raise DataError(
            f"The model's time is {name!r}, which these rows lack, but {found[0]!r} looks like a "
            f"time. Rename it to {name!r}, or drop it to take the rows as consecutive steps."
        )
    return None


def _skeleton(
    source: Source,
    time: str | None,
    keys: list[str],
    place: Placer,
    unsorted: str | None = None,
    like: Panel | None = None,
) -> tuple[Panel, RowOrder]:
    """Return a panel that has no columns yet, and the order in which to put their rows."""
    groups = group_rows({name: source.get(name) for name in keys}, source.n_rows, unsorted)
    calendar: Calendar
    if time is None:
        calendar = RowCalendar()
        order, lengths = order_rows(groups, None)
        steps = ranges(np.ones_like(lengths), lengths)
    else:
        calendar, steps = _read_steps(source.get(time), time, groups, place)
        order, lengths = order_rows(groups, steps)
        steps = steps if order.rows is None else order.apply(steps)
    in_index = [
        name for name in source.levels if name in (time, *keys) and name not in source.columns
    ]
    time_name = ROW_NAME if time is None else time
    unnamed = [name for name in source.unnamed if name in in_index]
    if like is not None and time is not None:
        time_name = like.layout.time_name
        in_index = [time_name if name == time else name for name in in_index]
    layout = Layout(time_name, tuple(keys), tuple(in_index), tuple(unnamed), tuple(source.names))
    stops = np.cumsum(lengths)
    starts = stops - lengths
    panel = Panel(calendar, layout, groups.keys, steps, {}, starts, stops, steps[starts])
    if order.rows is not None and order.width == 1:
        panel.refuse_repeats(_repeat_advice(source, panel, like))
    return panel, order


def _repeat_advice(source: Source, panel: Panel, like: Panel | None) -> str:
    if like is not None:
        absent = [repr(name) for name in like.keys if name not in panel.keys]
        return f"Add the key {listed(absent)}." if absent else "Give each time one row."
    labels = [
        name
        for name, dtype in zip(source.columns, source.frame.dtypes.tolist(), strict=True)
        if dtype.kind in "OU" and name != panel.layout.time_name and name not in panel.keys
    ]
    names = [*panel.keys, *labels[:1]]
    example = f", such as key={names if len(names) > 1 else names[0]!r}" if labels else ""
    return (
        f"If the rows are different series, name the columns that tell them apart with key={example}. "
        "Otherwise combine the repeated rows, or pass index=False if the rows are not a time series."
    )


def _read_steps(column: Column, name: str, groups: Groups, place: Placer) -> tuple[Calendar, Ints]:
    """Convert each distinct time once."""
    raw = _comparable(column)
    width = groups.n_rows // groups.n_series
    if raw is not None and groups.is_grouped and width * groups.n_series == groups.n_rows:
        if groups.n_series == 1 or (raw.reshape(-1, width) == raw[:width]).all():
            calendar, steps = place(read_times(column.take(slice(width)).expanded(), name))
            return calendar, steps if groups.n_series == 1 else np.tile(steps, groups.n_series)
    if column.codes is None and column.values.dtype.kind in "iu":
        return place(read_times(column.values, name))
    codes, found = factorize(column, name)
    if codes.min() < 0:
        refuse_missing(int((codes < 0).sum()), int(codes.argmin()), name)
    calendar, steps = place(read_times(found, name))
    return calendar, steps.take(codes)


def _comparable(column: Column) -> Array | None:
    """Return integers that are equal where the times are, if there are such without work."""
    values: Any = column.values if column.codes is None else column.codes
    values = getattr(values, "asi8", values)
    return values if isinstance(values, np.ndarray) and values.dtype.kind in "iu" else None


def _warn_if_sparse(panel: Panel) -> None:
    spans = panel.last - panel.first + 1
    total = spans.sum(dtype=np.float64)
    if 2 * panel.steps.size >= total:
        return
    gaps = np.diff(panel.steps)
    gaps[panel.starts[1:] - 1] = 0
    row = int(gaps.argmax())
    before, after = (panel.calendar.label(step) for step in panel.steps[row : row + 2])
    warn(
        f"The times in {panel.layout.time_name!r} are read as {panel.calendar.name}, but fill under "
        f"half of that grid ({counted(panel.steps.size, 'row')} in {total:,.0f} steps; the longest "
        f"gap is from {before} to {after}). Check for a mistyped time, or state the frequency "
        "with freq=, such as freq='M'."
    )
