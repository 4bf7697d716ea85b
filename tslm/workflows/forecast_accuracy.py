"""Score a forecast's rows against what happened, and average the scores by group."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tslm.distributions import Distribution
from tslm.forecasting import Piece, Result
from tslm.forecasting.scores import percentile_score
from tslm.workflows.accuracy import naive_scales, point_measures

# Gives what happened, (1, S, H), at the steps of a piece's cells.
Actuals = Callable[[Piece], np.ndarray]
_LIMITS = np.array([0.025, 0.1, 0.5, 0.9, 0.975])
_SCORES = ("CRPS", "winkler_95", "coverage_80", "coverage_95")


@dataclass(frozen=True)
class Scores:
    """Values by row of a forecast, (N,). The error is NaN where a row cannot be scored."""

    actual: np.ndarray
    error: np.ndarray
    scales: np.ndarray  # (2, N), for MASE and RMSSE
    of_distribution: np.ndarray  # (4, N), in the order of `_SCORES`


def score(result: Result, actuals: Actuals, point: str) -> Scores:
    """Score every row."""

    def measure(piece: Piece) -> np.ndarray | None:
        outcomes, actual = piece.outcomes, actuals(piece)
        if outcomes is None:
            return None
        if outcomes.combination is not None:
            actual = outcomes.combination.total(actual)
        # The shift is NaN where there is no forecast, or the part of a total already observed.
        shift = 0.0 if piece.shift is None else piece.shift
        target = np.broadcast_to(actual + 0 * shift, piece.wanted.shape)
        scores = outcomes.evaluate((6,), lambda some, at: _score(some, target[at], point))
        scores[0] += shift
        return scores

    flat = result.collect(measure, (6,))
    scales = np.full((2, 1), np.nan) if result.total_by else _scales(result)
    return Scores(flat[0], flat[1], scales, flat[2:])


def _score(distribution: Distribution, y: np.ndarray, point: str) -> np.ndarray:
    low_95, low_80, median, high_80, high_95 = distribution.quantile(_LIMITS)
    scores = np.empty((6, *y.shape))
    # The interval of an exact fit holds its outcome only up to rounding.
    slack = np.where(low_95 == high_95, 1e-11 * np.abs(y), 0.0)
    with np.errstate(invalid="ignore", over="ignore"):
        miss_95 = np.maximum(np.maximum(low_95 - y, y - high_95), 0.0)
        scores[0], scores[1] = y, y - (median if point == "median" else distribution.mean())
        scores[2], scores[3] = percentile_score(distribution, y), high_95 - low_95 + 40 * miss_95
        scores[4], scores[5] = np.maximum(low_80 - y, y - high_80) <= slack, miss_95 <= slack
    np.copyto(scores[4:], np.nan, where=np.isnan(miss_95))
    return scores


def _scales(result: Result) -> np.ndarray:
    whole, sources = result.panel, np.arange(result.panel.n_series)
    if result.folds is not None:
        whole, sources = result.folds.panel, result.folds.sources
    names = [fit.program.response.name for fit in result.fits.values()]
    by_name = {name: naive_scales(whole, name, result.panel, sources) for name in set(names)}
    stacked = np.concatenate([by_name[name] for name in names], axis=1)
    return stacked.take(result.rows.model * len(sources) + result.rows.series, axis=1)


def averages(
    result: Result, scores: Scores, group: np.ndarray, n_groups: int, moments: bool = False
) -> tuple[dict[str, np.ndarray], int]:
    """Return the measures of each group of rows, and the count of zeros among the actuals.

    `moments` adds the columns from which the ACF1 of several groups together follows.
    """
    is_known = ~np.isnan(scores.error)
    n = np.bincount(group[is_known], minlength=n_groups)
    # Rows that cannot be scored go to one more group, which is then left out.
    group = np.where(is_known, group, n_groups)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, values, n_groups + 1)[:-1] / np.where(n > 0, n, np.nan)

    columns = point_measures(scores.error, scores.actual, scores.scales, mean)
    with np.errstate(invalid="ignore", over="ignore"):
        centred = scores.error - np.append(columns["ME"], 0.0)[group]
        variance = mean(centred**2)
        square, sums = mean(scores.actual**2), _lag_one(result, centred, group, n_groups)
        columns["ACF1"] = first_autocorrelation(variance, square, sums[0], sums[1])
    if moments:
        names = (".variance", ".square", ".pairs", ".products", ".sides")
        columns |= dict(zip(names, (variance, square, *sums), strict=True))
    columns |= {name: mean(x) for name, x in zip(_SCORES, scores.of_distribution, strict=True)}
    return columns | {"n": n}, int((is_known & (scores.actual == 0)).sum())


def first_autocorrelation(
    variance: np.ndarray, square: np.ndarray, n_pairs: np.ndarray, products: np.ndarray
) -> np.ndarray:
    """Return ACF1, given the errors' variance and the actual values' mean square."""
    # Errors at rounding level have no pattern to speak of.
    is_defined = (n_pairs > 0) & (variance > 1e-24 * square)
    return np.clip(products / np.where(is_defined, (n_pairs + 1) * variance, np.nan), -1, 1)


def _lag_one(
    result: Result, centred: np.ndarray, group: np.ndarray, n_groups: int
) -> list[np.ndarray]:
    """Count the pairs of errors that follow each other in a group; sum their products and sums."""
    rows = result.rows
    source = rows.series if result.folds is None else result.folds.sources[rows.series]
    order = np.argsort(group.astype(np.min_scalar_type(n_groups)), kind="stable")
    group, centred, source, step = (x[order] for x in (group, centred, source, rows.step))
    is_next = True if result.total_by else np.diff(step) == 1
    pairs = np.where((np.diff(group) == 0) & (np.diff(source) == 0) & is_next, group[1:], n_groups)
    terms = (None, centred[1:] * centred[:-1], centred[1:] + centred[:-1])
    return [np.bincount(pairs, term, n_groups + 1)[:-1] for term in terms]
