"""Measures of point accuracy, for fitted values and for forecasts."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tslm.data import Panel, lay_out, plan_blocks
from tslm.errors import conclude, counted, warn
from tslm.estimators.diagnostics.autocorrelation import autocorrelations
from tslm.fitting import ModelFit
from tslm.workflows.backtest import observed

POINT_MEASURES = ("ME", "RMSE", "MAE", "MPE", "MAPE", "MASE", "RMSSE", "ACF1")


def naive_scales(panel: Panel, name: str, views: Panel, sources: np.ndarray) -> np.ndarray:
    """Return the mean absolute and mean squared seasonal change within each view, (2, views).

    Args:
        panel: The whole series.
        name: The response.
        views: Ranges of the panel's rows.
        sources: The series of `panel` that each view is part of.
    """
    lag = panel.calendar.seasonal_lag
    # The changes that end by a view's last row, less those that begin before its first.
    sums = _change_tallies(panel, name, -lag)[:, views.stops - 1]
    is_late = views.starts > panel.starts[sources]
    if is_late.any():
        sums -= _change_tallies(panel, name, lag)[:, views.starts - 1] * is_late
    has_scale = (sums > 0).all(axis=0) & (views.lengths > 0)
    return sums[1:] / np.where(has_scale, sums[0], np.nan)


def _change_tallies(panel: Panel, name: str, apart: int) -> np.ndarray:
    """Accumulate, within each series, the count, size and square of changes over `apart` steps."""
    tallies = np.zeros((3, len(panel.steps)))
    for series in plan_blocks(panel):
        grid = lay_out(panel, series)
        here, there = (observed(panel, name, series, grid.steps + k)[0] for k in (0, apart))
        change = np.abs(here - there)
        is_known = np.isfinite(change)
        change[~is_known] = 0.0
        for tally, values in zip(tallies, (is_known, change, change**2), strict=True):
            tally[grid.rows] = grid.flatten(values.cumsum(axis=1))
    return tallies


def point_measures(
    error: np.ndarray,
    actual: np.ndarray,
    scales: np.ndarray,
    mean: Callable[[np.ndarray], np.ndarray],
) -> dict[str, np.ndarray]:
    """Return the measures but ACF1; `mean` averages each group over the errors that it has."""
    with np.errstate(over="ignore", invalid="ignore"):
        size, square = np.abs(error), error**2
        percent = 100 * error / np.where(actual == 0, np.nan, actual)
        # The first folds of a backtest may be too short to have a scale.
        has_scale = ~np.isnan(scales[0])
        share = mean(np.broadcast_to(has_scale, error.shape).astype(np.float64))
        share = np.where(share > 0, share, np.nan)
        return {
            "ME": mean(error),
            "RMSE": np.sqrt(mean(square)),
            "MAE": mean(size),
            "MPE": mean(percent),
            "MAPE": mean(np.abs(percent)),
            "MASE": mean(np.where(has_scale, size / scales[0], 0.0)) / share,
            "RMSSE": np.sqrt(mean(np.where(has_scale, square / scales[1], 0.0)) / share),
        }


def fit_accuracy(fit: ModelFit) -> tuple[dict[str, np.ndarray], int]:
    """Return the measures of each series' fitted values, and the count of zeros among them."""
    panel, everyone = fit.panel, np.arange(fit.panel.n_series)
    panel.calendar.require_order("accuracy()")
    scales = naive_scales(panel, fit.program.response.name, panel, everyone)
    columns, n_zeros = {name: np.full(panel.n_series, np.nan) for name in POINT_MEASURES}, 0
    for view in fit.views():
        error = view.observed - view.fitted
        is_known = ~np.isnan(error)
        count = is_known.sum(axis=1)
        count = np.where(count > 0, count, np.nan)

        def mean(x: np.ndarray, known: np.ndarray = is_known, n: np.ndarray = count) -> np.ndarray:
            return np.where(known, x, 0.0).sum(axis=1) / n

        measures = point_measures(error, view.observed, scales[:, view.series, None], mean)
        error = np.where(
            np.isinf(error) | (view.innovations == 0).all(1, where=is_known)[:, None], np.nan, error
        )
        measures["ACF1"] = autocorrelations(error, view.sample.steps, 1)[:, 0]
        for name, values in measures.items():
            columns[name][view.series] = values
        n_zeros += int((is_known & (view.observed == 0)).sum())
    return columns, n_zeros


def warn_of_zeros(n_zeros: int) -> None:
    """Say why percentage errors are NaN."""
    conclude(_judge_zeros, n_zeros)


def _judge_zeros(counts: list[int]) -> None:
    if n_zeros := sum(counts):
        warn(
            "MPE and MAPE are NaN where an actual value is zero, as they divide by it "
            f"({counted(n_zeros, 'error')} here). The other measures stand; MASE also has no units."
        )
