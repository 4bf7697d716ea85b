"""The accuracy tables of fits and forecasts."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tslm.data import Panel, conform
from tslm.errors import DataError, TslmError, conclude, counted, one_of, suggest, warn
from tslm.fitting import Fits
from tslm.forecasting import Assumed, Piece, Result
from tslm.tables.assemble import MODEL, Columns, beside, categorical, leading_columns
from tslm.tables.forecasts import row_labels
from tslm.workflows.accuracy import POINT_MEASURES, fit_accuracy, warn_of_zeros
from tslm.workflows.backtest import observed, true_predictors
from tslm.workflows.forecast_accuracy import Actuals, averages, score


def of_fits(fits: Fits) -> pd.DataFrame:
    """Return the accuracy of each series' and model's fitted values."""
    measured = [fit_accuracy(fit) for fit in fits.values()]
    warn_of_zeros(max(n_zeros for _, n_zeros in measured))
    series, model = np.nonzero(np.column_stack([fit.covered for fit in fits.values()]))
    results = {n: np.array([own[n] for own, _ in measured])[model, series] for n in POINT_MEASURES}
    return beside(leading_columns(fits, series, model), results)


def of_forecast(
    result: Result, data: object, by: str | Sequence[str] | None, point: str, moments: bool = False
) -> pd.DataFrame:
    """Return the accuracy of each group of a forecast's rows."""
    one_of(point, ["mean", "median"], "point")
    if result.pair is not None:
        raise TslmError("A difference between scenarios never happens, so it has no accuracy.")
    names = _group_names(result, by)
    group, examples = _groups(result, names)
    scores = score(result, _actuals(result, data), point)
    if data is not None:
        _check_overlap(result, scores.actual)
    columns, n_zeros = averages(result, scores, group, len(examples), moments)
    warn_of_zeros(n_zeros)
    labels = _labels(result, examples)
    table = dict(columns)
    if result.folds is not None:
        [future] = result.pieces[0].cells.futures.groups
        assert isinstance(future, Assumed)
        is_ex_post = np.array([bool(true_predictors(fit, future)) for fit in result.fits.values()])
        table[".type"] = categorical(
            is_ex_post[result.rows.model[examples]].view(np.int8), ["ex-ante", "ex-post"]
        )
    return beside({name: labels[name] for name in names}, table)


def _labels(result: Result, examples: np.ndarray) -> Columns:
    """Return the columns that can be grouped by, for some rows."""
    rows, panel = result.rows, result.panel
    series, step = rows.series[examples], rows.step[examples]
    table = {name: values[examples] for name, values in row_labels(result).items()}
    return table | {".h": step - panel.last[series]}


def _group_names(result: Result, by: str | Sequence[str] | None) -> list[str]:
    """Return the columns to group by, in the order of the forecast's own table."""
    layout = result.panel.layout
    late = [layout.time_name] + [".origin"] * (result.folds is not None)
    known = [*result.labels, *layout.key_names, MODEL, *late, *[".h"] * (not result.total_by)]
    is_list = isinstance(by, Sequence) and not isinstance(by, str)
    asked = list(layout.key_names if by is None else by if is_list else [by])
    for name in asked:
        if name not in known:
            raise TslmError(f"by={name!r} is not a column of the forecast.{suggest(name, known)}")
    return [name for name in known if name in (*asked, *result.labels, MODEL)]


def _groups(result: Result, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Number each row's group, in order, and find one row of each group."""
    rows, panel = result.rows, result.panel
    by_series = np.zeros(panel.n_series, dtype=np.int64)
    for name in names:
        if name in panel.keys:
            by_series = _crossed(by_series, panel.keys[name].codes)
    group = _crossed(_crossed(rows.case, by_series[rows.series]), rows.model)
    if panel.layout.time_name in names:
        group = _crossed(group, rows.step)
    if ".origin" in names:
        group = _crossed(group, panel.last[rows.series])
    if ".h" in names:
        group = _crossed(group, rows.step - panel.last[rows.series])
    examples = np.empty(int(group.max()) + 1, dtype=np.intp)
    examples[group] = np.arange(len(group))
    return group, examples


def _crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the distinct pairs of codes and whole numbers, in order."""
    second = second - second.min()
    if second.max() > len(second):
        second = np.unique(second, return_inverse=True)[1]
    pairs = first * (int(second.max()) + 1) + second
    if pairs.max() > 4 * len(pairs):
        return np.unique(pairs, return_inverse=True)[1]
    return (np.bincount(pairs) > 0).cumsum()[pairs] - 1


def _actuals(result: Result, data: object) -> Actuals:
    """Return what looks up the response: in the data given, or else in a backtest's own."""
    panel, responses = result.panel, [fit.program.response.name for fit in result.fits.values()]
    moves = np.zeros(panel.n_series, dtype=np.int64)
    if data is not None:
        later = data if isinstance(data, Panel) else conform(data, panel, responses, optional=False)
        sources = later.match(panel)
        if later.calendar.is_row_order:
            moves = np.where(
                _repeats_history(panel, later, sources, responses[0]), panel.first - 1, panel.last
            )
    elif result.folds is not None:
        later, sources = result.folds.panel, result.folds.sources
    else:
        raise TslmError("accuracy() needs the actual values: pass a frame, as in accuracy(data).")

    def look_up(piece: Piece) -> np.ndarray:
        series = piece.series
        steps = piece.cells.situation.steps - moves[series, None]
        values = observed(later, responses[piece.model], sources[series], steps)
        values = np.where(sources[series, None] < 0, np.nan, values)
        if len(infinite := np.argwhere(np.isinf(values[0]) & piece.cells.wanted.any(axis=0))):
            at, slot = infinite[0]
            step = np.broadcast_to(piece.cells.situation.steps, values.shape[1:])[at, slot]
            where = panel.describe(int(series[at]))
            raise DataError(
                f"{responses[piece.model]!r} is infinite at {panel.calendar.label(int(step))}"
                f"{f' for {where}' if where else ''}. Correct it, or make it NaN to leave it out."
            )
        return values

    return look_up


def _repeats_history(panel: Panel, later: Panel, sources: np.ndarray, name: str) -> np.ndarray:
    """Tell, for rows without times, which series start with their history rather than after it."""
    everyone, ends = np.arange(panel.n_series), np.column_stack([panel.first, panel.last])
    ours = observed(panel, name, everyone, ends)[0]
    theirs = observed(later, name, sources, ends - ends[:, :1] + 1)[0]
    is_longer = later.lengths[sources] > panel.lengths
    return is_longer & ((ours == theirs) | (np.isnan(ours) & np.isnan(theirs))).all(axis=1)


def _check_overlap(result: Result, actual: np.ndarray) -> None:
    has_forecast = (
        result.collect(
            lambda piece: (
                None
                if piece.outcomes is None
                else 0 * np.asarray(0.0 if piece.shift is None else piece.shift)
            )
        )
        == 0
    )
    absent = np.flatnonzero(np.isnan(actual) & has_forecast)
    first = ""
    if len(absent):
        where = result.panel.describe(int(result.rows.series[absent[0]]))
        first = result.panel.calendar.label(int(result.rows.step[absent[0]]))
        first += f" for {where}" if where else ""
    conclude(_judge_overlap, (len(absent), int(has_forecast.sum()), len(actual), first))


def _judge_overlap(parts: list[tuple[int, int, int, str]]) -> None:
    absent, made, n_rows, examples = zip(*parts, strict=True)
    if not sum(absent):
        return
    first = next(filter(None, examples))
    if sum(absent) == sum(made):
        raise DataError(
            f"The data hold none of the times that were forecast, such as {first}. Pass the later "
            "data, or use backtest()."
        )
    warn(
        f"{sum(absent):,} of {counted(sum(n_rows), 'forecast')} have no actual value in the data, "
        f"as at {first}, and are not scored."
    )
