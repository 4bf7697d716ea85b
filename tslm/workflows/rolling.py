"""Least-squares coefficients over sliding or growing windows."""

from __future__ import annotations

import numpy as np

from tslm import limits
from tslm.data import Panel
from tslm.errors import DataError, FitError, counted, warn
from tslm.estimators.inference import wald_columns
from tslm.fitting import Program
from tslm.linalg.running_fits import window_coefficients, window_fits
from tslm.workflows.stretches import Stretch, stretches
from tslm.workflows.windows import Windows, check_lengths


def every_window(program: Program, panel: Panel, window: int | None) -> Windows:
    """Place a window at each row, from the first at which there are enough."""
    k = len(program.recipe.names)
    if window is not None and window < k:
        raise DataError(f"window={window} is too few rows for {counted(k, 'coefficient')}.")
    first = window or max(k, 1)
    windows = Windows.between(first, panel.lengths, 1, window)
    check_lengths(panel, windows, f"the first window needs {first:,}", "Use a shorter window.")
    size = int(windows.count.sum()) * k
    limits.check(size, limits.FORECAST_ROWS, "rows of coefficients", "Roll fewer series at once.")
    return windows


def roll(
    name: str, program: Program, panel: Panel, windows: Windows, inference: bool
) -> dict[str, np.ndarray]:
    """Return the columns of `tidy()`, each (windows, k), from running sums."""
    # The last row takes the sums that are of no window.
    shape = (int(windows.count.sum()) + 1, len(program.recipe.names))
    estimate = np.full(shape, np.nan)
    std_error, df = np.full(shape if inference else 0, np.nan), np.full(shape[0], np.nan)
    failures: dict[int, str] = {}
    notes: list[str] = []
    for stretch in stretches(program, panel, windows, np.flatnonzero(windows.count)):
        failures |= stretch.rejected
        notes += stretch.laid.sheet.notes
        if inference:
            _fill_inference(stretch, estimate, std_error, df)
        else:
            _fill_estimates(stretch, estimate)
    _report(name, panel, windows, estimate[:-1], failures)
    for message in dict.fromkeys(notes):
        warn(message)
    if inference:
        return wald_columns(estimate[:-1], std_error[:-1], df[:-1], None)
    return {"estimate": estimate[:-1]}


def _report(
    name: str, panel: Panel, windows: Windows, estimate: np.ndarray, failures: dict[int, str]
) -> None:
    """Raise for a lone series with a bad value, and warn of windows that have no fit."""
    if failures:
        series, reason = min(failures.items())
        where = panel.describe(series)
        message = f"{name} cannot be fitted{f' to {where}' if where else ''}: {reason}."
        if panel.n_series == 1:
            raise FitError(message)
        warn(f"{len(failures):,} of {panel.n_series:,} series failed, and are NaN. {message}")
    suspects = np.flatnonzero(np.isnan(estimate[:, :1]))
    if not len(suspects):
        return
    empty = suspects[np.isnan(estimate[suspects]).all(axis=1)]
    empty = empty[~np.isin(windows.sources[empty], list(failures))]
    # A recursive fit is expected to start with too few rows, if lags take some.
    if len(empty) == len(estimate) or (len(empty) and windows.length is not None):
        where = panel.describe(int(windows.sources[empty[0]]))
        end = panel.calendar.label(int(panel.steps[windows.stops(panel)[empty[0]] - 1]))
        warn(
            f"{len(empty):,} of {counted(len(estimate), 'window')} have too few usable rows, and "
            f"are NaN, as that up to {end}{f' for {where}' if where else ''}. Use a longer window."
        )


def _is_determined(n: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Tell whether windows have enough rows, so that no column was dropped for want of them."""
    return (n >= kept.shape[1]) | (n > kept.sum(axis=1))


def _fill_estimates(stretch: Stretch, estimate: np.ndarray) -> None:
    for runs, coef in window_coefficients(stretch.rows, stretch.runs):
        n = stretch.n_used(runs)
        if n.min() < len(coef):
            coef[:, ~_is_determined(n, ~np.isnan(coef.T))] = np.nan
        estimate[runs.numbers()] = coef.T


def _fill_inference(
    stretch: Stretch, estimate: np.ndarray, std_error: np.ndarray, df: np.ndarray
) -> None:
    for runs, solution in window_fits(stretch.rows, stretch.runs):
        numbers, n = runs.numbers(), stretch.n_used(runs)
        shown = solution.kept & _is_determined(n, solution.kept)[:, None]
        df[numbers] = spare = np.where(n > solution.rank, n - solution.rank, np.nan)
        root = solution.covariance_root()
        variance = (solution.rss / spare)[:, None] * np.einsum("sjk,sjk->sj", root, root)
        estimate[numbers] = np.where(shown, solution.coef, np.nan)
        std_error[numbers] = np.where(shown, np.sqrt(variance), np.nan)
