"""Size a forecast's intervals by backtesting the model on its own history."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tslm import limits
from tslm.data import Panel
from tslm.errors import DataError, conclude, counted, warn
from tslm.estimators.glm import is_binomial
from tslm.estimators.least_squares import LeastSquares
from tslm.fitting import ModelFit
from tslm.forecasting.past_errors import PastErrors
from tslm.progress import progress
from tslm.workflows.backtest import by_row
from tslm.workflows.error_ratios import FEWEST_ERRORS, summarise_ratios
from tslm.workflows.fold_errors import has_whole_outcomes, past_ratios
from tslm.workflows.windows import Windows

MOST_ORIGINS = 500
# For models that are fitted to one series at a time.
MOST_SLOW_ORIGINS = 60
# Without running sums every origin is a fresh fit, so a long series gets fewer of them.
_REFITTED_ROWS = 500_000
_CHUNK_VALUES = 8_000_000


def calibrate(name: str, fit: ModelFit, steps: int) -> PastErrors:
    """Backtest a fitted model on its own history, for forecasts of up to `steps` steps."""
    panel, kept, k = fit.panel, _kept_columns(fit), len(fit.program.recipe.names)
    fit.require_whole_pools("calibrate=True")
    panel.calendar.require_order("calibrate=True")
    is_fitted = fit.covered.copy()
    is_fitted[fit.failed] = False
    lengths = panel.lengths * is_fitted
    # The first origin must leave the model something to learn from.
    init = np.maximum(lengths // 3, np.minimum(2 * k + 2, (lengths + k + 2) // 2)).clip(k + 2)
    # Half of the origins should see as far ahead as is measured.
    reaches = np.clip((lengths - init) // 2, 1, steps)
    reach = int(reaches.max())
    advice = "Lower h=, or calibrate fewer series at once."
    limits.check(panel.n_series * reach**2, limits.SIMULATED_VALUES, "error correlations", advice)
    stretch, known = np.full((panel.n_series, reach), np.nan), np.zeros(panel.n_series, np.intp)
    shape, df = np.zeros((panel.n_series, reach, reach)), np.ones(panel.n_series)
    groups = list(_backtests(fit, lengths, init, reach))
    for series, windows in progress(groups, len(groups), "Calibrating"):
        ratios = past_ratios(fit.program, panel.take(series), kept[series], windows, reach)
        ratios[np.arange(reach) >= reaches[series, None]] = np.nan
        stretch[series], shape[series], df[series], known[series] = summarise_ratios(ratios)
    _report(name, panel, known, is_fitted, steps)
    return PastErrors(stretch, shape, df, _bounds(fit), has_whole_outcomes(fit))


def _kept_columns(fit: ModelFit) -> np.ndarray:
    kept = np.ones((fit.panel.n_series, len(fit.program.recipe.names)), dtype=bool)
    for block in fit.blocks:
        if block.estimate.kept is not None:
            kept[block.series] = block.estimate.kept
    return kept


def _backtests(
    fit: ModelFit, lengths: np.ndarray, init: np.ndarray, reach: int
) -> Iterator[tuple[np.ndarray, Windows]]:
    """Group the series by the step between their origins, in chunks of bounded memory."""
    program, k = fit.program, len(fit.program.recipe.names)
    is_slow = program.recipe.groupings or not program.plan.estimator.is_batched
    spans = (lengths - init).clip(1)
    origins = np.full(len(lengths), MOST_SLOW_ORIGINS if is_slow else MOST_ORIGINS)
    if not isinstance(program.plan.estimator, LeastSquares):
        origins = (_REFITTED_ROWS // lengths.clip(1)).clip(MOST_SLOW_ORIGINS, origins)
    steps = -(-spans // origins)
    # A step with no factor in common with the season visits every part of it.
    while (clashes := np.gcd(steps, fit.panel.calendar.seasonal_lag) > 1).any():
        steps = steps + clashes
    most = _CHUNK_VALUES // (int((spans // steps).max() + 1) * (k + 1) * (k + 2 * reach)) + 1
    if program.pooled_keys:
        steps, most = np.full_like(steps, steps.max()), len(steps)
    for step in np.unique(steps[lengths > init]).tolist():
        alike = np.flatnonzero((steps == step) & (lengths > init))
        for series in np.array_split(alike, -(-len(alike) // most)):
            last = lengths[series] - 1
            first = last - (last - init[series]) // step * step
            yield series, Windows.between(first, last, step, None)


def _bounds(fit: ModelFit) -> np.ndarray:
    """Keep a plain response from going negative if it never did, and a binomial one at most 1."""
    panel, response = fit.panel, fit.program.response
    bounds = np.tile([-np.inf, np.inf], (panel.n_series, 1))
    if response.is_plain:
        series, values = by_row(panel, response.name)
        bounds[np.bincount(series, values < 0, panel.n_series) == 0, 0] = 0.0
        if is_binomial(fit.program.plan.estimator):
            bounds[:, 1] = 1.0
    return bounds


def _report(name: str, panel: Panel, known: np.ndarray, is_fitted: np.ndarray, steps: int) -> None:
    short = np.flatnonzero(is_fitted & (known == 0))
    where = panel.describe(int(short[0])) if len(short) else ""
    fewest = int(known[known > 0].min(initial=steps))
    conclude(_judge_history, (len(short), int(is_fitted.sum()), where, fewest, steps), name)


def _judge_history(parts: list[tuple[int, int, str, int, int]], name: str) -> None:
    short, fitted, places, reaches, horizons = zip(*parts, strict=True)
    if sum(short):
        reason = (
            f"{next(filter(None, places), 'the history')} gives fewer than {FEWEST_ERRORS} errors "
            "from past origins. Use more data or fewer terms, or leave out calibrate=True."
        )
        if sum(short) == sum(fitted):
            raise DataError(f"Cannot calibrate {name}: {reason}")
        warn(f"The intervals of {counted(sum(short), 'series')} under {name} are NaN: {reason}")
    steps = max(horizons)
    fewest = min((n for n, own in zip(reaches, horizons, strict=True) if n < own), default=steps)
    if fewest < steps:
        warn(
            f"The history is too short to measure the errors of {name} more than "
            f"{counted(fewest, 'step')} ahead, so later steps are stretched as much as that one."
        )
