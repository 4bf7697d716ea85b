"""Size a forecast's intervals by backtesting the model on its own history."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tslm import limits
from tslm.data import Panel
from tslm.distributions import Linear
from tslm.errors import DataError, conclude, counted, warn
from tslm.estimators.glm import is_binomial
from tslm.fitting import ModelFit, Program
from tslm.forecasting import Options, Piece
from tslm.forecasting.past_errors import ENDS, PastErrors, two_sides
from tslm.progress import progress
from tslm.workflows.backtest import forecast_folds, observed
from tslm.workflows.error_ratios import FEWEST_ERRORS, summarise_ratios
from tslm.workflows.windows import Windows

MOST_ORIGINS = 500
# For models that are fitted to one series at a time.
MOST_SLOW_ORIGINS = 60
_CHUNK_VALUES = 8_000_000
_TIMES = 1_000


def calibrate(name: str, fit: ModelFit, steps: int) -> PastErrors:
    """Backtest a fitted model on its own history, for forecasts of up to `steps` steps."""
    panel, k = _without_interventions(fit), len(fit.program.recipe.names)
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
        ratios = _past_ratios(fit.program, panel.take(series), windows, reach)
        ratios[np.arange(reach) >= reaches[series, None]] = np.nan
        stretch[series], shape[series], df[series], known[series] = summarise_ratios(ratios)
    _report(name, panel, known, is_fitted, steps)
    return PastErrors(stretch, shape, df, _bounds(fit), _is_whole(fit))


def _is_whole(fit: ModelFit) -> bool:
    """Tell whether outcomes are whole numbers; shares of trials are discrete, but not whole."""
    is_share = is_binomial(fit.program.plan.estimator) and fit.program.plan.weights is not None
    return not is_share and any(block.estimate.is_discrete for block in fit.blocks)


def _without_interventions(fit: ModelFit) -> Panel:
    """Blank the rows that fit themselves, as under a spike: no earlier origin can forecast them."""
    name = fit.program.response.name
    column = fit.panel.columns[name]
    if not isinstance(column, np.ndarray):
        return fit.panel
    column = column.copy()
    for view in fit.views():
        predicted = view.estimate.leave_one_out(view.sample)
        if predicted is not None:
            is_own = view.sample.used & np.isnan(predicted)
            column[view.grid.rows] = view.grid.flatten(np.where(is_own, np.nan, view.observed))
    return replace(fit.panel, columns=fit.panel.columns | {name: column})


def _backtests(
    fit: ModelFit, lengths: np.ndarray, init: np.ndarray, reach: int
) -> Iterator[tuple[np.ndarray, Windows]]:
    """Group the series by the step between their origins, in chunks of bounded memory."""
    program, k = fit.program, len(fit.program.recipe.names)
    is_slow = program.recipe.groupings or not program.plan.estimator.is_batched
    spans = (lengths - init).clip(1)
    steps = -(-spans // (MOST_SLOW_ORIGINS if is_slow else MOST_ORIGINS))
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


def _past_ratios(program: Program, panel: Panel, windows: Windows, reach: int) -> np.ndarray:
    """Return each error over its claimed spread, (S, steps ahead, origins); NaN if none."""
    result = forecast_folds({"": program}, panel, windows, reach, Options(times=_TIMES), quiet=True)
    sources = windows.sources
    origin = np.arange(len(sources)) - windows.offsets[sources]
    errors, spreads = np.full((2, panel.n_series, reach, int(windows.count.max())), np.nan)
    is_whole = _is_whole(result.fits[""])
    for piece in result.pieces:
        if piece.outcomes is not None:
            error, spread = _errors(piece, panel, sources[piece.series], is_whole)
            cells = sources[piece.series], slice(error.shape[2]), origin[piece.series]
            errors[cells], spreads[cells] = error[0], spread[0]
    is_known = np.isfinite(errors) & np.isfinite(spreads)
    # A fold that fitted almost exactly by chance must not decide the result alone.
    is_spread = is_known & (spreads > 0)
    ordered = np.sort(np.where(is_spread, spreads, np.inf), axis=2)
    typical = np.take_along_axis(ordered, is_spread.sum(axis=2, keepdims=True) // 2, 2)
    # Where every fold fitted exactly, there is nothing to correct the model's own spread by.
    ratios = np.where(is_known, errors, np.nan) / np.maximum(spreads, typical / 2)
    return np.where(is_known & np.isinf(typical), 1.0, ratios)


def _errors(
    piece: Piece, panel: Panel, sources: np.ndarray, is_whole: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return errors and claimed spreads, (1, folds, steps ahead), on the model's scale."""
    assert piece.outcomes is not None
    outlook = piece.outcomes.outlook
    exact, transform = outlook.exact, outlook.transform
    actual = observed(
        panel, outlook.fit.program.response.name, sources, piece.cells.situation.steps
    )
    with np.errstate(invalid="ignore"):
        if isinstance(exact, Linear):
            median, below, above = exact.loc, exact.marginal.scale, exact.marginal.scale
        else:
            ends = (exact or piece.outcomes).quantile(ENDS)
            if exact is None and transform is not None:
                ends = np.sort(transform.forward(ends), axis=0)
            median, below, above = two_sides(ends, is_whole)
        error = (actual if transform is None else transform.forward(actual)) - median
    return np.where(outlook.lost, np.nan, error), np.where(error < 0, below, above)


def _bounds(fit: ModelFit) -> np.ndarray:
    """Keep a plain response from going negative if it never did, and a binomial one at most 1."""
    panel, response = fit.panel, fit.program.response
    bounds = np.tile([-np.inf, np.inf], (panel.n_series, 1))
    if response.is_plain:
        series, rows = panel.rows()
        values = observed(panel, response.name, series, panel.steps[rows][:, None])[0, :, 0]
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
