"""Least-squares coefficients over sliding or growing windows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.data import Panel
from tslm.estimators.inference import wald_columns
from tslm.fitting import Program
from tslm.linalg.running_fits import window_coefficients, window_fits
from tslm.workflows.windows import Stretch, Windows, stretches


@dataclass(frozen=True)
class RollingFit:
    """The columns of `tidy()` for every window, each (windows, k); NaN where there is no fit."""

    columns: dict[str, np.ndarray]
    failures: dict[int, str]  # by series
    notes: tuple[str, ...]


def roll(program: Program, panel: Panel, windows: Windows, inference: bool) -> RollingFit:
    """Fit every window by running sums, which must apply to every series that has windows."""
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
    columns = {"estimate": estimate[:-1]}
    if inference:
        columns = wald_columns(estimate[:-1], std_error[:-1], df[:-1], None)
    return RollingFit(columns, failures, tuple(dict.fromkeys(notes)))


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
