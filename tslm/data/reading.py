"""From a user's frame to a panel."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from tslm.data import roles
from tslm.data.clocks import ClockCalendar
from tslm.data.columns import read_column
from tslm.data.inference import infer_calendar
from tslm.data.panel import Panel
from tslm.data.skeleton import build_skeleton, in_order
from tslm.data.source import Source
from tslm.errors import DataError, counted, warn

Names = Callable[[list[str]], Iterable[str]] | Iterable[str] | None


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
    source = Source(data)
    time, keys = roles.choose_roles(source, index, key)
    if time is None and freq is not None:
        raise DataError(f"freq={freq!r} needs a time. Name its column with index=.")
    if freq is None and time in source.levels and _is_business_index(source):
        freq = "B"
    panel, order = build_skeleton(source, time, keys, lambda t: infer_calendar(t, freq, week_label))
    if order.may_repeat:
        panel.refuse_repeats(_repeat_advice(source, panel, freq))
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
            panel.columns[name] = in_order(values, order)
    return panel


def _is_business_index(source: Source) -> bool:
    """Tell whether the index says that it skips weekends, which a part of one week cannot show."""
    return source.n_rows <= 5 and getattr(source.frame.index, "freqstr", None) == "B"


def _repeat_advice(source: Source, panel: Panel, freq: object) -> str:
    calendar = panel.calendar
    if getattr(calendar, "is_loose", False):
        return f"freq={freq!r} puts several rows in one period: aggregate them, or add key=."
    taken = (panel.layout.time_name, *panel.keys)
    columns = {name: source.get(name) for name in source.names if name not in taken}
    labels = [name for name, c in columns.items() if c.category or c.values.dtype.kind in "OU"]
    names = [*panel.keys, *labels[:1]]
    example = f"key={names if len(names) > 1 else names[0]!r}" if labels else "key="
    is_naive = isinstance(calendar, ClockCalendar) and calendar.style.zone is None
    zone = " If a clock change repeats it, use .tz_localize(zone, ambiguous='infer')." * is_naive
    return (
        f"If the rows are different series, tell them apart with {example}.{zone} "
        "Otherwise combine them, or pass index=False if the rows are not a time series."
    )


def _warn_if_sparse(panel: Panel) -> None:
    steps = panel.steps
    total = (steps[panel.stops - 1] - panel.origins).sum(dtype=np.float64) + panel.n_series
    if 2 * steps.size >= total:
        return
    gaps = np.diff(steps)
    gaps[panel.starts[1:] - 1] = 0
    row = int(gaps.argmax())
    before, after = (panel.calendar.label(step) for step in steps[row : row + 2])
    example = "'M'" if panel.calendar.is_dated else "1"
    is_clock = isinstance(panel.calendar, ClockCalendar)
    advice = " If the times are local days held in UTC, convert them to their zone." * is_clock
    warn(
        f"The times in {panel.layout.time_name!r} are read as {panel.calendar.name}, but fill "
        f"under half of that grid ({counted(steps.size, 'row')} in {total:,.0f} steps; the longest "
        f"gap is from {before} to {after}). Check for a mistyped time, or state the frequency "
        f"with freq=, such as freq={example}.{advice}"
    )
