"""A backtest's errors, each over the spread that its fold claimed."""

from __future__ import annotations

import numpy as np

from tslm.data import Panel
from tslm.distributions import Distribution, Linear, Transform
from tslm.distributions.resized import knot_scores, tail_slopes
from tslm.estimators.glm import is_binomial
from tslm.fitting import ModelFit, Program
from tslm.forecasting import Options
from tslm.forecasting.outcomes import Outcomes
from tslm.forecasting.outlook import Outlook
from tslm.workflows.backtest import by_row, forecast_folds, observed
from tslm.workflows.windows import Windows

_TIMES = 1_000
_DICE = 4_099


def has_whole_outcomes(fit: ModelFit) -> bool:
    """Tell whether outcomes are whole numbers; shares of trials are discrete, but not whole."""
    is_share = is_binomial(fit.program.plan.estimator) and fit.program.plan.weights is not None
    return not is_share and any(block.estimate.is_discrete for block in fit.blocks)


def past_ratios(
    program: Program, panel: Panel, kept: np.ndarray, windows: Windows, reach: int
) -> np.ndarray:
    """Return the ratios, (S, steps ahead, origins), with NaN where there is none.

    `kept` (S, k) marks the columns that the fit to the whole history estimated.
    """
    result = forecast_folds({"": program}, panel, windows, reach, Options(times=_TIMES), quiet=True)
    sources = windows.sources
    origin = np.arange(len(sources)) - windows.offsets[sources]
    errors, spreads = np.full((2, panel.n_series, reach, int(windows.count.max())), np.nan)
    is_whole = has_whole_outcomes(result.fits[""])
    series, history = by_row(panel, program.response.name)
    # A series' draws follow from its own values, so they differ between series but not by panel.
    seeds = (997 * np.bincount(series, np.nan_to_num(history, posinf=0, neginf=0))) % _DICE
    dice = np.random.default_rng(0).random(_DICE)
    for piece in result.pieces:
        if piece.outcomes is not None:
            outlook, own = piece.outcomes.outlook, sources[piece.series]
            actual = observed(panel, program.response.name, own, piece.cells.situation.steps)
            places = dice[(piece.cells.situation.steps + seeds[own, None].astype(int)) % _DICE]
            error, spread = _errors(piece.outcomes, actual, places, is_whole)
            error = np.where(outlook.lost | _is_unlearned(outlook, kept[own]), np.nan, error)
            cells = own, slice(error.shape[2]), origin[piece.series]
            errors[cells], spreads[cells] = error[0], spread[0]
    is_known = np.isfinite(errors) & np.isfinite(spreads)
    # A fold that fitted almost exactly by chance must not decide the result alone.
    is_spread = is_known & (spreads > 0)
    ordered = np.sort(np.where(is_spread, spreads, np.inf), axis=2)
    typical = np.take_along_axis(ordered, is_spread.sum(axis=2, keepdims=True) // 2, 2)
    # Where every fold fitted exactly, there is nothing to correct the model's own spread by.
    ratios = np.where(is_known, errors, np.nan) / np.maximum(spreads, typical / 2)
    return np.where(is_known & np.isinf(typical), 1.0, ratios)


def _is_unlearned(outlook: Outlook, kept: np.ndarray) -> np.ndarray | bool:
    """Mark the cells that need a coefficient which came after the origin, as that of a `step()`."""
    estimate, future = outlook.block.estimate, outlook.first_future
    if estimate.kept is None or estimate.kept.all():
        return False
    needs = estimate.unpredictable(future)
    needs = (future.x != 0) & ~estimate.kept[:, None] if needs is None else needs
    marks = (needs & kept[:, None]).any(axis=-1)
    is_recursive = outlook.fit.program.recipe.recursion is not None
    return np.logical_or.accumulate(marks, axis=-1) if is_recursive else marks


def _errors(
    outcomes: Outcomes, actual: np.ndarray, places: np.ndarray, is_whole: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return errors and claimed spreads, (1, folds, steps ahead), on the model's scale."""
    outlook = outcomes.outlook
    exact, transform = outlook.exact, outlook.transform
    if exact is None:
        return _as_if_normal(outcomes, actual, transform, places, is_whole)
    actual = actual if transform is None else transform.forward(actual)
    if isinstance(exact, Linear):
        return actual - exact.loc, exact.marginal.scale
    return _as_if_normal(exact, actual, None, places, is_whole)


def _as_if_normal(
    forecast: Distribution,
    actual: np.ndarray,
    transform: Transform | None,
    places: np.ndarray,
    is_whole: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Return an error and a spread whose ratio is the outcome's score, as `Resized` reads it."""
    from scipy.special import ndtr, ndtri

    reach = knot_scores(is_whole)[-1]
    ends = forecast.quantile(ndtr(np.array([-reach, 0.0, reach])))
    known = np.where(np.isfinite(actual), actual, ends[1])
    # An outcome with a probability of its own, as a count has, takes a random place within it.
    share = (1 - places) * forecast.cdf(known, strict=True) + places * forecast.cdf(known)
    score = ndtri(share).clip(-reach, reach)
    if transform is not None:
        score = np.where(transform.increasing, score, -score)
        ends, actual = np.sort(transform.forward(ends), axis=0), transform.forward(actual)
    with np.errstate(invalid="ignore", divide="ignore"):
        below, above = tail_slopes(ends, is_whole)
        spread, excess = (below + above) / 2, actual - actual.clip(ends[0], ends[2])
        slope = np.where(excess < 0, below, above)
        return score * spread + excess * np.where(slope > 0, spread / slope, 1.0), spread
