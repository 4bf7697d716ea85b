"""Reads a frame into one panel for each partition, all on the calendar and levels of the whole."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask
import numpy as np
import pandas as pd

from tslm.api.on_dask.panels import some_rows
from tslm.api.on_dask.routing import Survey, route, stacked, survey
from tslm.api.on_dask.tasks import Lazy, Parts, each, fetch, kept, kept_one, task
from tslm.api.specification import is_dask
from tslm.data import Factor, Panel, as_frame, conform
from tslm.data.reading import warn_if_sparse
from tslm.data.roles import choose_roles
from tslm.data.source import Source
from tslm.data.time_values import refuse_missing
from tslm.errors import DataError
from tslm.fitting import Plan, read_panel

# Without a time, this many leading rows show whether some column could be one.
_LEADING_ROWS = 1_000


@dataclass(frozen=True)
class Whole:
    """What the partitions of a history have in common.

    Attributes:
        like: A panel of one row, with the calendar, layout and levels.
        together: The keys that no model pools. Series that agree in them share a partition.
        directory: The lazy `Directory`.
    """

    like: Panel
    together: tuple[str, ...]
    directory: Lazy


@dataclass(frozen=True)
class Arrival:
    """A frame, with its rows sent to their partitions.

    Attributes:
        rows: A lazy frame for each partition that gets rows.
        digest: A few rows that show every distinct time or label that was asked for; lazy.
        directory: The frame's own series; lazy.
        longest: The most rows in a series.
    """

    rows: Parts
    digest: Lazy
    directory: Lazy
    longest: int


def _digest(frame: pd.DataFrame, telling: Sequence[str], leading: int) -> pd.DataFrame:
    """Keep some leading rows, and each `telling` column's first repeat and first of each value.

    The repeat shows a forgotten key= before every row is sent to one worker.
    """
    source, keep = Source(frame), np.arange(len(frame)) < leading
    for name in telling:
        column = source.get(name)
        values = column.values if column.codes is None else column.codes
        try:
            is_met = pd.Series(getattr(values, "asi8", values), copy=False).duplicated().to_numpy()
        except (TypeError, NotImplementedError):
            continue  # Reading the leading rows refuses such values by name.
        keep |= ~is_met
        keep[np.flatnonzero(is_met)[:1]] = True
    return frame.iloc[np.flatnonzero(keep)]


def _look(
    frame: pd.DataFrame, at: int | None, time: str, keys: list[str], **options: Any
) -> tuple[Survey, pd.DataFrame]:
    source = Source(frame)
    try:
        if time in source.names and (missing := pd.isna(source.get(time).expanded())).any():
            refuse_missing(int(missing.sum()), int(missing.argmax()), time)
        return survey(frame, keys), _digest(frame, **options)
    except DataError as error:
        if at is None:
            raise
        raise DataError(f"In partition {at} of the Dask frame, counting from 0: {error}") from None


def _survey_of(look: tuple[Survey, pd.DataFrame]) -> Survey:
    return look[0]


def _whole_digest(looks: list[tuple[Survey, pd.DataFrame]], **options: Any) -> pd.DataFrame:
    return _digest(stacked(digest for _, digest in looks), **options)


def _arrive(
    data: Any,
    time: str | None,
    keys: list[str],
    telling: list[str],
    together: Sequence[str],
    known: Lazy = None,
    leading: int = 1,
) -> Arrival:
    frames = data.to_delayed() if is_dask(data) else [dask.delayed(data, traverse=False)]
    options = {"telling": telling, "leading": leading}
    numbers = {at: at if is_dask(data) else None for at in range(len(frames))}
    looking = each(_look, dict(enumerate(frames)), numbers, time=time, keys=keys, **options)
    looks = list(kept(looking).values())
    surveys = [task(_survey_of, look) for look in looks]
    rows, directory, longest = route(frames, surveys, keys, together, known)
    return Arrival(rows, kept_one(task(_whole_digest, looks, **options)), directory, longest)


def _framed(data: Any) -> tuple[Any, Source]:
    """Return a Dask or pandas frame, and a view of its names and types."""
    if not is_dask(data):
        frame = as_frame(data).copy()
        return frame, Source(frame)
    source = Source(data._meta)
    return data.to_frame() if data.ndim == 1 else data, source


def _labelled(source: Source, names: Sequence[str]) -> list[str]:
    """Name those columns that may be read as factors."""
    columns = {name: source.get(name) for name in names if name in source}
    return [name for name, c in columns.items() if c.category or c.values.dtype.kind not in "iuf"]


def _like(digest: pd.DataFrame, plans: list[Plan], layout: dict, available: list[str]) -> Panel:
    panel = some_rows(read_panel(digest, plans, **layout), slice(1))
    return replace(panel, layout=replace(panel.layout, available=tuple(available)))


def _panel(frame: pd.DataFrame, like: Panel, is_inferred: bool) -> Panel:
    try:
        panel = replace(conform(frame, like), layout=like.layout)
    except DataError as error:
        if "is repeated" in str(error):
            # The first reading of a frame has better advice on repeats than a later one.
            index = False if like.calendar.is_row_order else like.layout.time_name
            read_panel(
                frame,
                [],
                index=None if index in like.layout.unnamed else index,
                key=list(like.keys),
            )
        raise
    if is_inferred:
        warn_if_sparse(panel)
    return panel


def read_history(data: Any, plans: list[Plan], layout: dict[str, Any]) -> tuple[Parts, Whole]:
    """Read a Dask frame as `read_panel` reads a local one. The panels are not yet computed."""
    data, source = _framed(data)
    time, keys = choose_roles(source, layout["index"], layout["key"])
    if time is None and layout["index"] is None and (source.frame.dtypes == "object").any():
        # Only their values tell Python's dates from other objects.
        heads = data.map_partitions(pd.DataFrame.head, meta=source.frame).compute()
        time, keys = choose_roles(Source(heads), None, layout["key"])
    others = [name for name in source.names if name not in (time, *keys)]
    wanted = [name for plan in plans for name in plan.columns(others) if name in others]
    if time is not None and keys:
        data = data[[label for label in data.columns if str(label) in (time, *keys, *wanted)]]
    pooled = {
        group.value for plan in plans for _, group in plan.formula.expansion((), plan.env).groupings
    }
    together = tuple(name for name in keys if name not in pooled)
    telling = _labelled(source, wanted) + ([] if time is None else [time])
    arrival = _arrive(data, time, keys, telling, together, leading=1 if time else _LEADING_ROWS)
    like = fetch(task(_like, arrival.digest, plans=plans, layout=layout, available=source.names))
    panels = each(_panel, arrival.rows, like=like, is_inferred=layout["freq"] is None)
    return panels, Whole(like, together, arrival.directory)


def read_later(data: Any, whole: Whole, by: str | None = None, levels: bool = False) -> Arrival:
    """Send the rows of a later frame, Dask or local, to the partitions of their series.

    Args:
        data: The frame.
        whole: The history.
        by: The column that names scenarios; the digest has a row of each.
        levels: Whether the digest must show every level of the factors.
    """
    data, source = _framed(data)
    scenario = [] if by is None else [source.require(by, "by")]
    keys = [name for name in whole.like.keys if name in source and name != by]
    factors = [name for name, column in whole.like.columns.items() if isinstance(column, Factor)]
    telling = scenario + [name for name in factors if levels and name in source]
    time = whole.like.layout.time_name
    arrival = _arrive(data, time, scenario + keys, telling, whole.together, whole.directory)
    return replace(arrival, rows=kept(arrival.rows))


def share_of(
    frame: pd.DataFrame | None,
    digest: pd.DataFrame,
    panel: Panel,
    columns: Sequence[str],
    optional: bool = True,
    by: str | None = None,
) -> Panel:
    """Read a partition's part of a later frame. A scenario that it lacks gets an empty series."""
    example = conform(digest, panel, columns, optional, by)
    rows = example.take([]) if frame is None else conform(frame, panel, columns, optional, by)
    keys = {}
    lacking = np.arange(int(frame is None))
    if by is not None:
        names = example.keys[by]
        rows = replace(rows, keys=rows.keys | {by: rows.keys[by].with_levels_of(names)})
        lacking = np.setdiff1d(names.codes, rows.keys[by].codes)
        keys = {by: replace(names, codes=lacking.astype(np.int32))}
    if not len(lacking):
        return rows
    filler = panel.take(np.zeros_like(lacking))
    return rows.with_series(replace(filler, keys=filler.keys | keys), np.arange(len(lacking)))
