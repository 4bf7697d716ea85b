"""The tables of a forecast."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from tslm.errors import TslmError, one_of
from tslm.forecasting import Result, applying, contributions
from tslm.tables.assemble import (
    Columns,
    beside,
    categorical,
    frame_of,
    leading_columns,
    time_column,
)

Levels = float | Iterable[float] | None
# Where an interval may start, as shares of the probability outside it.
_HDI_STARTS = np.linspace(0.0, 1.0, 101).clip(1e-4, 1 - 1e-4)


def _numbers(values: object, argument: str) -> np.ndarray:
    try:
        return np.array(values if np.ndim(values) else [values], dtype=np.float64).ravel()  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise TslmError(f"{argument} must be a number or several; got {values!r}.") from None


def read_levels(level: Levels) -> np.ndarray:
    """Check interval levels, which are percentages."""
    levels = _numbers(() if level is None else level, "level")
    if not ((levels >= 1) & (levels < 100)).all():
        raise TslmError(f"level is in percent, from 1 to under 100, as in (80, 95); got {level!r}.")
    return np.array(list(dict.fromkeys(levels.tolist())))


def row_labels(result: Result, repeats: int = 1) -> Columns:
    """Return the leading columns: scenario, keys, `.model`, time, and those of its kind."""
    rows, panel = result.rows, result.panel

    def each(values: np.ndarray) -> np.ndarray:
        return values if repeats == 1 else np.repeat(values, repeats)

    case, series, step = each(rows.case), each(rows.series), each(rows.step)
    table: Columns = {}
    for name, labels in result.labels.items():
        if labels.dtype == object:
            codes, distinct = pd.factorize(labels)
            table[name] = categorical(codes[case], distinct)
        else:
            table[name] = labels[case]
    table |= leading_columns(result.fits, series, each(rows.model))
    if result.total_by in (None, "horizon"):
        table |= time_column(panel, step)
    else:
        table[panel.layout.time_name] = panel.calendar.bucket_times(step, result.total_by)
    if result.folds is not None:
        table[".origin"] = panel.calendar.times(panel.last[series])
        if result.total_by is None:
            table[".h"] = step - panel.last[series]
    return table | {name: each(result.column(name)) for name in result.pieces[0].columns}


def summary(result: Result, level: Levels, hdi: bool = False) -> pd.DataFrame:
    """Return the mean, median and intervals of every row."""
    levels = read_levels(level)
    starts = _HDI_STARTS if hdi else np.array([0.5])
    lower = (1 - levels[:, None] / 100) * starts
    quantiles = result.quantile(np.r_[0.5, lower.ravel(), (lower + levels[:, None] / 100).ravel()])
    table = row_labels(result) | {".mean": result.mean(), ".median": quantiles[0]}
    lows, highs = quantiles[1:].reshape(2, len(levels), len(starts), result.n_rows)
    for percent, low, high in zip(levels, lows, highs, strict=True):
        if hdi:
            # Among equally short intervals, as for counts, the most central is taken.
            off_centre = 1 + 1e-9 * np.abs(starts - 0.5)[:, None]
            best = np.nan_to_num((high - low) * off_centre, nan=np.inf).argmin(axis=0)[None]
            low, high = np.take_along_axis(low, best, 0), np.take_along_axis(high, best, 0)
        table[f".lower_{percent:g}"], table[f".upper_{percent:g}"] = low[0], high[0]
    return frame_of(table)


def quantiles(result: Result, p: float | Iterable[float]) -> pd.DataFrame:
    """Return a row for each forecast and probability."""
    shares = _numbers(p, "p")
    if not len(shares) or not ((shares > 0) & (shares < 1)).all():
        raise TslmError(f"p must be between 0 and 1, as in 0.9; got {p!r}.")
    values = {".p": np.tile(shares, result.n_rows), ".quantile": result.quantile(shares).T.ravel()}
    return frame_of(row_labels(result, len(shares)) | values)


def probability(result: Result, above: object, below: object) -> pd.DataFrame:
    """Return the probability that the outcome is strictly above one limit and below another."""
    if above is None and below is None:
        raise TslmError("Give above=, below= or both, as in probability(above=100).")

    def limit(values: object, argument: str) -> np.ndarray:
        numbers = _numbers(values, argument)
        if len(numbers) not in (1, result.n_rows) or np.isnan(numbers).any():
            raise TslmError(
                f"{argument} must be one number, or one for each of {result.n_rows} rows."
            )
        return np.broadcast_to(numbers, result.n_rows)

    if (
        above is not None
        and below is not None
        and (limit(above, "above") > limit(below, "below")).any()
    ):
        raise TslmError(f"above={above!r} is more than below={below!r}, so nothing lies between.")
    upper = 1.0 if below is None else result.cdf(limit(below, "below"), strict=True)
    lower = 0.0 if above is None else result.cdf(limit(above, "above"))
    return frame_of(row_labels(result) | {".probability": np.maximum(upper - lower, 0.0)})


def components(result: Result, scale: str | None) -> pd.DataFrame:
    """Return each term's contribution to every row."""
    if scale is None:
        scale = "model" if result.total_by is None and result.pair is None else "response"
    one_of(scale, ["model", "response"], "scale")
    parts = {}
    for piece in result.pieces:
        if piece.outcomes is not None:
            with applying("components()", piece.outcomes.outlook.fit):
                parts[piece] = contributions.of_forecast(piece, scale)

    def column(name: str) -> np.ndarray:
        # A model gets nothing from a term that it lacks.
        own = {piece: found.get(name, np.zeros(1)) for piece, found in parts.items()}
        return result.collect(own.get)

    names = dict.fromkeys(name for own in parts.values() for name in own)
    return beside(row_labels(result), {name: column(name) for name in names})


def paths(result: Result, draws: np.ndarray) -> pd.DataFrame:
    """Return simulated values (D, N) as rows, each path together."""
    rows, times = result.rows, len(draws)
    unit = (rows.case * result.panel.n_series + rows.series) * len(result.fits) + rows.model
    order = np.argsort(np.tile(unit, times), kind="stable")
    rep, row = np.divmod(order, result.n_rows)
    table = frame_of(row_labels(result)).take(row).reset_index(drop=True)
    table[".rep"], table[".sim"] = rep + 1, draws.ravel()[order]
    return table
