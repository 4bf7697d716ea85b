"""The forecast, or backtest, of a Dask frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from html import escape
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from tslm.api.base import chosen_models
from tslm.api.forecast import Forecast
from tslm.api.on_dask.binding import Plans
from tslm.api.on_dask.frames import dask_frame
from tslm.api.on_dask.pooling import pooled_accuracy
from tslm.api.on_dask.reading import Whole, read_later, share_of
from tslm.api.on_dask.selection import (
    Census,
    by_partition,
    listed_values,
    matching,
    narrowed,
    samples,
)
from tslm.api.on_dask.tasks import Parts, each, fetch, finish, kept, task
from tslm.errors import TslmError, counted, listed
from tslm.forecasting import Result, combine
from tslm.tables import accuracy
from tslm.tables.display import html_block
from tslm.tables.forecasts import Levels

# `to_csv` and `to_excel` collect at most this many rows, which is what a sheet holds.
_MOST_WRITTEN = 2**20 - 1


def _census(result: Result | None) -> Census | None:
    if result is None or not result.n_rows:
        return None
    n_series = (result if result.folds is None else result.folds).panel.n_series
    return replace(Census.of(result.fits), n_series=n_series, n_rows=result.n_rows)


def with_rows(parts: Parts) -> tuple[Parts, dict[int, Census]]:
    """Check each partition's forecast, give the warnings, and keep those that have rows."""
    census = {at: one for at, one in finish(parts, _census).items() if one is not None}
    if not census:
        raise TslmError("The forecast has no rows for that choice.")
    return {at: parts[at] for at in census}, census


def _call(result: Result, verb: str, arguments: tuple, options: dict[str, Any]) -> Any:
    made = getattr(Forecast(result), verb)(*arguments, **options)
    return made._result if isinstance(made, Forecast) else made


def _selected(result: Result, models: list[str], scenario: Any, keys: dict) -> Result | None:
    series, names = matching(result.panel, keys), list(result.fits)
    own = [piece for piece in result.pieces if names[piece.model] in models]
    if not any(np.isin(piece.series, series).any() for piece in own):
        return None
    chosen = combine.subset(result, models, None, series) if keys else result
    return Forecast(chosen).select(models, scenario)._result


def _scored(result: Result, frame: Any, digest: Any, **options: Any) -> pd.DataFrame:
    responses = [fit.program.response.name for fit in result.fits.values()]
    data = None if digest is None else share_of(frame, digest, result.panel, responses, False)
    return accuracy.of_forecast(result, data, **options)


class DaskForecast(Forecast):
    """A forecast or backtest that stays on the workers. Its tables are Dask frames.

    `plot` collects it first, if it lies in one partition, as any one series does.
    """

    def __init__(self, parts: Parts, whole: Whole, plans: Plans) -> None:
        """Check each partition's forecast, and give the errors and warnings."""
        (self._parts, self._census), self._whole, self._plans = with_rows(parts), whole, plans

    def __len__(self) -> int:
        return sum(one.n_rows for one in self._census.values())

    def __repr__(self) -> str:
        where = counted(len(self._parts), "Dask partition")
        return (
            f"Forecast in {where}: {counted(len(self), 'row')}; to_frame() gives a Dask frame\n"
            f"Models: {listed(self._plans)}"
        )

    def _repr_html_(self) -> str:
        return html_block(f"<pre>{escape(repr(self))}</pre>")

    @cached_property
    def _result(self) -> Result:  # type: ignore[override]
        """What the verbs that are not lazy work on."""
        if len(self._parts) > 1:
            key = next(iter(self._whole.like.keys))
            raise TslmError(
                f"This needs the forecast in one process, and it is in {len(self._parts):,} Dask "
                f"partitions. Choose one series with .select({key}=...), or for several use "
                f"fit.select({key}=[...]).collect().forecast(...)."
            )
        return fetch(next(iter(self._parts.values())))

    def _each(self, verb: str, arguments: tuple, options: dict[str, Any]) -> Parts:
        return each(_call, self._parts, verb=verb, arguments=arguments, options=options)

    def _frame(self, verb: str, arguments: tuple, options: dict, at_once: bool = False) -> Any:
        # A GLM can find that a mean is impossible only when it works the mean out.
        at_once = at_once or any(plan.kind == "GLM" for plan in self._plans.values())
        chosen = None if at_once else samples(self._census)
        return dask_frame(self._each(verb, arguments, options), self._whole.directory, chosen)

    to_frame = hilo = by_partition(Forecast.to_frame)
    quantile = by_partition(Forecast.quantile)
    components = by_partition(Forecast.components, at_once=True)

    def probability(self, above: Any = None, below: Any = None) -> Any:
        """Return the `.probability` that the outcome is above a number, below one, or between."""
        if np.size(above) > 1 or np.size(below) > 1:
            raise TslmError(
                "On Dask, above= and below= are single numbers, as rows have no fixed place. For "
                "a limit by series, select() the series."
            )
        return self._frame("probability", (above, below), {})

    def select(
        self, model: str | Sequence[str] | None = None, scenario: Any = None, **keys: Any
    ) -> DaskForecast:
        """Return part of the forecast, still on Dask; see `Forecast.select`."""
        models, keys = chosen_models(model, self._plans), listed_values(keys)
        parts, whole = narrowed(self._parts, self._whole, keys)
        parts = each(_selected, parts, models=models, scenario=scenario, keys=keys)
        return DaskForecast(parts, whole, {name: self._plans[name] for name in models})

    def total(self, by: str | None = None, actuals: bool = False) -> DaskForecast:
        """Return the forecast of each series' sum; see `Forecast.total`."""
        return DaskForecast(self._each("total", (by, actuals), {}), self._whole, self._plans)

    def difference(
        self, first: str | int | Mapping[str, Any], second: str | int | Mapping[str, Any]
    ) -> DaskForecast:
        """Return the forecast of one scenario less another; see `Forecast.difference`."""
        return DaskForecast(self._each("difference", (first, second), {}), self._whole, self._plans)

    def accuracy(
        self, data: Any = None, by: str | Sequence[str] | None = None, point: str = "mean"
    ) -> Any:
        """Score the forecasts against a frame, Dask or local; see `Forecast.accuracy`."""
        names = by if isinstance(by, Sequence) and not isinstance(by, str) else [by]
        is_pooled = by is not None and any(key not in names for key in self._whole.together)
        arrival = None if data is None else read_later(data, self._whole)
        frames = {at: arrival and arrival.rows.get(at) for at in self._parts}
        options = {"by": by, "point": point, "moments": is_pooled}
        tables = each(_scored, self._parts, frames, arrival and arrival.digest, **options)
        if is_pooled:
            tables = kept(tables)
            finish(tables, len)
            tables = {0: task(pooled_accuracy, list(tables.values()), self._whole.directory)}
        return dask_frame(tables, self._whole.directory)

    def plot_accuracy(
        self,
        measures: str | Sequence[str] = ("RMSE", "coverage_95"),
        data: Any = None,
        point: str = "mean",
        ax: Any = None,
    ) -> Any:
        """Draw accuracy by steps ahead, over all series; see `Forecast.plot_accuracy`."""
        from tslm.plots import backtests

        return backtests.accuracy(self.accuracy(data, ".h", point).compute(), measures, ax)

    def _collected(self, level: Levels) -> pd.DataFrame:
        if len(self) > _MOST_WRITTEN:
            raise TslmError(
                f"The forecast has {len(self):,} rows, too many to collect into one file. Use "
                ".to_frame().to_parquet(folder) or .to_frame().to_csv(pattern), or select() some."
            )
        return self.to_frame(level).compute().reset_index(drop=True)

    def to_csv(self, path: str | PathLike[str], level: Levels = (80, 95)) -> None:
        """Collect `to_frame(level)`, and write it as CSV."""
        from tslm.files.writing import write_csv

        write_csv(self._collected(level), path)

    def to_excel(self, path: str | PathLike[str], level: Levels = (80, 95)) -> None:
        """Collect `to_frame(level)`, and write it as an Excel sheet."""
        from tslm.files.writing import write_excel

        write_excel(self._collected(level), path, title="Forecast")
