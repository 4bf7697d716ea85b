"""Builds a panel's series and times, into which columns are then put."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tslm.data.arrays import Array, Floats, Ints, ranges
from tslm.data.calendar import Calendar
from tslm.data.counting import RowCalendar
from tslm.data.encoding import factorize
from tslm.data.factor import Factor
from tslm.data.layout import ROW_NAME, Layout
from tslm.data.ordering import Groups, RowOrder, group_rows, order_rows
from tslm.data.panel import Panel
from tslm.data.source import Column, Source
from tslm.data.time_values import TimeValues, read_times, refuse_missing
from tslm.errors import DataError

Placer = Callable[[TimeValues], tuple[Calendar, Ints]]


def build_skeleton(
    source: Source, time: str | None, keys: list[str], place: Placer, unsorted: str | None = None
) -> tuple[Panel, RowOrder]:
    """Return a panel that has no columns yet, and the order in which to put their rows.

    Args:
        source: The frame.
        time: The time's name, or None for row order.
        keys: The keys' names.
        place: Gives the calendar and the steps of some times.
        unsorted: A key whose values keep their order of appearance.
    """
    if source.n_rows == 0:
        raise DataError("The data have no rows.")
    groups = group_rows({name: source.get(name) for name in keys}, source.n_rows, unsorted)
    calendar: Calendar
    if time is None:
        calendar = RowCalendar()
        order, lengths, _ = order_rows(groups, None)
        steps = ranges(np.ones_like(lengths), lengths)
    else:
        calendar, steps = _read_steps(source.get(time), time, groups, place)
        order, lengths, steps = order_rows(groups, steps)
    in_index = [name for name in source.levels if name in (time, *keys)]
    layout = Layout(
        time_name=ROW_NAME if time is None else time,
        key_names=tuple(keys),
        index_names=tuple(name for name in in_index if name not in source.columns),
        unnamed=tuple(name for name in in_index if name in source.unnamed),
        available=tuple(source.names),
    )
    stops = np.cumsum(lengths)
    starts = stops - lengths
    return Panel(calendar, layout, groups.keys, steps, {}, starts, stops, steps[starts]), order


def in_order(values: Floats | Factor, order: RowOrder) -> Floats | Factor:
    """Return a copy of a column, in the panel's order of rows."""
    if isinstance(values, Factor):
        return replace(values, codes=order.apply(values.codes))
    return order.apply(values)


def _read_steps(column: Column, name: str, groups: Groups, place: Placer) -> tuple[Calendar, Ints]:
    """Convert each distinct time once."""
    raw = _comparable(column)
    if raw is not None and groups.n_series == 1:
        return place(read_times(column.expanded(), name))
    width, rest = divmod(groups.n_rows, groups.n_series)
    if raw is not None and rest == 0 and _repeats_every(raw, width):
        calendar, steps = place(read_times(column.take(slice(width)).expanded(), name))
        return calendar, np.tile(steps, groups.n_series)
    if raw is not None and column.codes is None and column.values.dtype.kind in "iu":
        return place(read_times(raw, name))
    codes, found = factorize(column, name)
    if codes.min() < 0:
        refuse_missing(int((codes < 0).sum()), int(codes.argmin()), name)
    calendar, steps = place(read_times(found, name))
    return calendar, steps.take(codes)


def _repeats_every(values: Array, width: int) -> bool:
    rows = values.reshape(-1, width)
    return bool((rows[-1] == rows[0]).all() and (rows == rows[0]).all())


def _comparable(column: Column) -> Array | None:
    """Return integers that are equal where the times are, if there are such without work."""
    values: Any = column.values if column.codes is None else column.codes
    values = getattr(values, "asi8", values)
    return values if isinstance(values, np.ndarray) and values.dtype.kind in "iu" else None
