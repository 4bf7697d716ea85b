"""From a user's frame to a panel."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from tslm.data import roles
from tslm.data.calendar import Calendar
from tslm.data.clocks import ClockCalendar
from tslm.data.columns import read_column
from tslm.data.counting import RowCalendar
from tslm.data.inference import infer_calendar
from tslm.data.ordering import RowOrder
from tslm.data.panel import Panel
from tslm.data.skeleton import build_skeleton, in_order
from tslm.data.source import Source
from tslm.data.time_values import looks_like_time
from tslm.errors import DataError, conclude, counted, warn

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
        panel.refuse_repeats(lambda: _repeat_advice(source, panel, freq))
    if time is None and needs_time and index is None:
        roles.refuse_row_order(source, [*keys, *responses], order, panel.starts)
    elif time is None and index is None:
        panel = replace(panel, calendar=RowCalendar(rival=_unfollowed_dates(source, keys, order)))
    if freq is None:
        warn_if_sparse(panel)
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


def _unfollowed_dates(source: Source, keys: list[str], order: RowOrder) -> str | None:
    """Name a column that looks like the time, unless the rows are in the order of some such."""
    names = [n for n in source.names if n not in keys and looks_like_time(source.get(n).values)]
    for name in names:
        with suppress(DataError):
            by_time = build_skeleton(source, name, keys, lambda t: infer_calendar(t, None, None))[1]
            rows = np.arange(source.n_rows)
            if (by_time.apply(rows) == order.apply(rows)).all():
                return None
    return names[0] if names else None


def _is_business_index(source: Source) -> bool:
    """Tell whether the index says that it skips weekends, which a part of one week cannot show."""
    return source.n_rows <= 5 and getattr(source.frame.index, "freqstr", None) == "B"


def _telling_keys(source: Source, panel: Panel) -> list[str]:
    """Find label and integer columns that, with the time, tell all the rows apart."""
    time, names = panel.layout.time_name, list(panel.keys)
    columns = {name: source.get(name) for name in source.names if name not in (time, *names)}
    labels = [name for name, c in columns.items() if c.category or c.values.dtype.kind in "OU"]
    labels += [n for n, c in columns.items() if n not in labels and c.values.dtype.kind in "iu"]
    repeats = source.n_rows
    for name in [None, *labels[:8]]:
        tried = [time, *names] if name is None else [time, *names, name]
        table = pd.DataFrame({one: pd.array(source.get(one).expanded()) for one in tried})
        try:
            left = int(table.duplicated().sum())
        except TypeError:
            continue
        # A column with nearly a value to a row is a measurement, and no key.
        if name is None or (left < repeats and 2 * table[name].nunique() <= source.n_rows):
            names, repeats = tried[1:], left
        if not repeats:
            return names
    return []


def _repeat_advice(source: Source, panel: Panel, freq: object) -> str:
    calendar = panel.calendar
    if getattr(calendar, "is_loose", False):
        return f"freq={freq!r} puts several rows in one period: aggregate them, or add key=."
    names = _telling_keys(source, panel)
    example = f"key={names if len(names) > 1 else names[0]!r}" if names else "key="
    is_naive = isinstance(calendar, ClockCalendar) and calendar.style.zone is None
    zone = " If a clock change repeats it, use .tz_localize(zone, ambiguous='infer')." * is_naive
    return (
        f"If the rows are different series, tell them apart with {example}.{zone} "
        "Otherwise combine them, or pass index=False if the rows are not a time series."
    )


def warn_if_sparse(panel: Panel) -> None:
    """Warn if the rows fill under half of the calendar's grid."""
    steps = panel.steps
    # Rows evenly spread over a multiple of the step, as a quarterly series among monthly ones.
    spacing, rest = np.divmod(panel.last - panel.first, np.maximum(panel.lengths - 1, 1))
    coarse = np.flatnonzero((spacing > 1) & (rest == 0) & (panel.lengths >= 6))
    total = (steps[panel.stops - 1] - panel.origins).sum(dtype=np.float64) + panel.n_series
    if 2 * steps.size >= total:
        for series in coarse[:20]:
            own = steps[panel.starts[series] : panel.stops[series]]
            if (np.diff(own) == spacing[series]).all():
                example = panel.describe(int(series)), int(spacing[series])
                conclude(_judge_coarser, example, panel.calendar.name)
                break
        conclude(_judge_sparse, (steps.size, total, (0, 0)), panel.calendar, panel.layout.time_name)
        return
    gaps = np.diff(steps)
    gaps[panel.starts[1:] - 1] = 0
    row = int(gaps.argmax())
    facts = (steps.size, total, steps[row : row + 2].tolist())
    conclude(_judge_sparse, facts, panel.calendar, panel.layout.time_name)


def _judge_coarser(examples: list[tuple[str, int]], frequency: str) -> None:
    series, spacing = examples[0]
    warn(
        f"The panel is {frequency}, but {series} has one row in every {spacing}, and is forecast "
        "at every step. Fit series of different frequencies apart, or state the frequency with "
        "freq=."
    )


def _judge_sparse(parts: list[tuple], calendar: Calendar, time_name: str) -> None:
    n_rows, total = sum(part[0] for part in parts), sum(part[1] for part in parts)
    if 2 * n_rows >= total:
        return
    before, after = map(calendar.label, max((p[2] for p in parts), key=lambda x: x[1] - x[0]))
    example = "'M'" if calendar.is_dated else "1"
    is_clock = isinstance(calendar, ClockCalendar)
    advice = " If the times are local days held in UTC, convert them to their zone." * is_clock
    warn(
        f"The times in {time_name!r} are read as {calendar.name}, but fill "
        f"under half of that grid ({counted(n_rows, 'row')} in {total:,.0f} steps; the longest "
        f"gap is from {before} to {after}). Check for a mistyped time, or state the frequency "
        f"with freq=, such as freq={example}.{advice}"
    )
