"""Gather arrays from every block of every model into one flat frame.

Rows are sorted by series, then model. A series that failed has rows of NaN.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tslm.data import Panel
from tslm.data.arrays import ranges
from tslm.fitting import Fits, ModelFit, View, panel_of
from tslm.fitting.fit import pools
from tslm.forecasting import applying

Columns = dict[str, Any]
MODEL = ".model"


def frame_of(columns: Columns) -> pd.DataFrame:
    """Make a frame without copying its columns."""
    return pd.DataFrame(columns, copy=False)


def beside(leading: Columns, results: Columns) -> pd.DataFrame:
    """Join results to their leading columns. A result whose name is taken gains a leading dot."""
    return frame_of(leading | {f".{n}" if n in leading else n: v for n, v in results.items()})


def categorical(codes: np.ndarray, labels: Sequence[object]) -> pd.Categorical:
    """Make a column of labels from their codes."""
    return pd.Categorical.from_codes(codes, categories=pd.Index(list(labels)), validate=False)


def leading_columns(fits: Fits, series: np.ndarray, model: np.ndarray) -> Columns:
    """Return the keys and `.model` of some rows."""
    panel = panel_of(fits)
    return panel.key_columns(series) | {MODEL: categorical(model, list(fits))}


def time_column(panel: Panel, steps: np.ndarray) -> Columns:
    """Return the time of some rows, under its own name."""
    return {panel.layout.time_name: panel.calendar.times(steps)}


@dataclass(frozen=True)
class Part:
    """m rows for each series of a block."""

    columns: dict[str, np.ndarray]  # each (1|S,) if m is 1, or (1|S, m)
    labels: dict[str, Sequence[object]] = field(default_factory=dict)  # each m, as `term`
    shown: np.ndarray | None = None  # (1|S, m) bool, if some series lack some rows


def series_table(
    fits: Fits,
    verb: str,
    measure: Callable[[View], Part | dict[str, np.ndarray]],
    if_failed: Callable[[ModelFit], Part] | None = None,
    by_unit: bool = False,
) -> pd.DataFrame:
    """Build a table with a few rows for each series and model.

    Args:
        fits: The models.
        verb: Its name, for the message of a model that raises `NotApplicable`.
        measure: Gives a block's rows.
        if_failed: Gives the labels and columns to show if every series of a model failed.
        by_unit: Whether a pool of series has one set of rows, without the pooled keys.
    """
    chunks = []
    for model, fit in enumerate(fits.values()):
        is_pooled = by_unit and bool(fit.program.pooled_keys)
        part = None
        with applying(verb, fit):
            for view in fit.views():
                found = measure(view)
                part = found if isinstance(found, Part) else Part(found)
                chunks.append(_chunk(model, view.series[:1] if is_pooled else view.series, part))
        if len(fit.failed):
            part = part or (if_failed(fit) if if_failed else Part({}))
            failed = fit.failed
            if is_pooled:
                firsts = [pool[0] for pool in pools(fit.panel, fit.program.pooled_keys)]
                failed = np.intersect1d(firsts, failed)
            blank = {name: np.full(1, np.nan) for name in part.columns}
            chunks.append(_chunk(model, failed, Part(blank, part.labels)))
    series, model_codes = (np.concatenate([chunk[at] for chunk in chunks]) for at in (0, 1))
    rank = series * len(fits) + model_codes
    order = slice(None) if (rank[1:] >= rank[:-1]).all() else np.argsort(rank, kind="stable")
    table = leading_columns(fits, series[order], model_codes[order])
    if by_unit:
        _hide_pooled_keys(table, fits, model_codes[order])
    label_names = dict.fromkeys(name for chunk in chunks for name in chunk[2])
    results = {}
    for name in label_names:
        results[name] = _labels([(chunk[2].get(name), len(chunk[0])) for chunk in chunks], order)
    for name in dict.fromkeys(name for chunk in chunks for name in chunk[3]):
        values = [chunk[3].get(name, np.full(len(chunk[0]), np.nan)) for chunk in chunks]
        results[name] = np.concatenate(values)[order]
    return beside(table, results)


def _chunk(model: int, series: np.ndarray, part: Part) -> tuple[np.ndarray, np.ndarray, dict, dict]:
    """Flatten a part to its rows' series, model, labels (texts and codes) and values."""
    widths = [len(labels) for labels in part.labels.values()]
    widths += [values.shape[1] for values in part.columns.values() if np.ndim(values) == 2]
    shape = (len(series), max(widths, default=1))

    def flat(values: np.ndarray) -> np.ndarray:
        values = np.asarray(values)
        values = np.broadcast_to(values[:, None] if values.ndim == 1 else values, shape)
        return values.ravel() if part.shown is None else values[np.broadcast_to(part.shown, shape)]

    position = flat(np.arange(shape[1])[None]) if part.labels else None
    labels = {name: (texts, position) for name, texts in part.labels.items()}
    rows = flat(series)
    return rows, np.full(len(rows), model), labels, {n: flat(v) for n, v in part.columns.items()}


def _labels(parts: list[tuple[Any, int]], order: slice | np.ndarray) -> Any:
    known: dict[object, int] = {}
    codes = []
    for labelled, n_rows in parts:
        if labelled is None:
            codes.append(np.full(n_rows, -1))
        else:
            texts, position = labelled
            places = [known.setdefault(text, len(known)) for text in texts]
            codes.append(np.array(places, dtype=np.intp)[position])
    rows = np.concatenate(codes)[order]
    return pd.Series(list(known) + [None] * bool((rows < 0).any())).array.take(rows)


def _hide_pooled_keys(table: Columns, fits: Fits, model: np.ndarray) -> None:
    for name in panel_of(fits).layout.key_names:
        is_pooled = np.array([name in fit.program.pooled_keys for fit in fits.values()])
        if is_pooled.all():
            del table[name]
        elif is_pooled.any():
            table[name] = pd.Series(table[name]).mask(is_pooled[model]).array


def row_table(
    fits: Fits,
    verb: str,
    measure: Callable[[View], dict[str, np.ndarray]],
    data_columns: Callable[[ModelFit], Sequence[str]] = lambda fit: (),
    always: Sequence[str] = (),
) -> pd.DataFrame:
    """Build a table with a row for each row of the data and model.

    Args:
        fits: The models.
        verb: Its name, for the message of a model that raises `NotApplicable`.
        measure: Gives a block's columns, each (1|S, T).
        data_columns: Names the data's own columns to show first.
        always: Columns to show even if every series failed.
    """
    panel, n_models = panel_of(fits), len(fits)
    counts = np.column_stack([panel.lengths * fit.covered for fit in fits.values()]).ravel()
    starts = (counts.cumsum() - counts).reshape(-1, n_models)
    n_rows = int(counts.sum())
    series, flat_rows = panel.rows()
    source: slice | np.ndarray = slice(None) if panel.is_whole else flat_rows
    model = np.zeros(n_rows, dtype=np.int8)
    if n_models > 1 or n_rows < len(series):
        series = np.repeat(np.repeat(np.arange(panel.n_series), n_models), counts)
        model = np.repeat(np.tile(np.arange(n_models), panel.n_series), counts)
        source = ranges(np.repeat(panel.starts, n_models), counts)
    table = leading_columns(fits, series, model) | time_column(panel, panel.steps[source])
    for name in dict.fromkeys(name for fit in fits.values() for name in data_columns(fit)):
        if name in panel.columns:
            column = panel.columns[name]
            is_numbers = isinstance(column, np.ndarray)
            table[name] = np.array(column[source]) if is_numbers else column.to_pandas(source)  # type: ignore[index,union-attr]
    measured: dict[str, np.ndarray] = {name: np.full(n_rows, np.nan) for name in always}
    for at, fit in enumerate(fits.values()):
        with applying(verb, fit):
            for view in fit.views():
                first, lengths = starts[view.series, at], panel.lengths[view.series]
                is_run = (np.diff(first) == lengths[:-1]).all()
                rows = (
                    slice(first[0], first[-1] + lengths[-1]) if is_run else ranges(first, lengths)
                )
                columns = measure(view)
                # One allocation is large enough for huge pages, which are far quicker to fill.
                new = [name for name in columns if name not in measured]
                measured.update(zip(new, np.full((len(new), n_rows), np.nan), strict=True))
                for name, values in columns.items():
                    measured[name][rows] = view.grid.flatten(values)
    return beside(table, measured)
