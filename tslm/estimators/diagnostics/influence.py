"""How much each row sways a least-squares fit, and how much each term overlaps the others."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tslm.estimators.inputs import Sample
from tslm.estimators.least_squares import LeastSquaresFit
from tslm.linalg import Solution

MEASURES = ("leverage", "studentised_resid", "cooks_distance")


def influence(fit: LeastSquaresFit, sample: Sample) -> dict[str, np.ndarray]:
    """Return leverage, externally studentised residuals and Cook's distance, each (S, T).

    All are NaN for a row that is not used, or that fits itself.
    """
    residuals = fit.innovations(sample) * np.sqrt(sample.precision)
    leverage = np.where(np.isnan(residuals), np.nan, fit.leverage(sample))
    sigma2, df = np.where(fit.sigma2 > 0, fit.sigma2, np.nan)[:, None], fit.df[:, None]
    standard = residuals / np.sqrt(sigma2 * (1 - leverage))
    squares = standard**2
    with np.errstate(divide="ignore", invalid="ignore"):
        studentised = standard * np.sqrt(
            np.where(df > 1, df - 1, np.nan) / np.maximum(df - squares, 0.0)
        )
        distance = squares * leverage / (1 - leverage) / fit.solution.rank[:, None]
    return dict(zip(MEASURES, (leverage, studentised, distance), strict=True))


def variance_inflation(
    solution: Solution, terms: Sequence[np.ndarray], intercept: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return each term's generalised VIF (Fox and Monette, 1992) and its number of columns.

    Both are (S, terms). Dropped columns do not count, and a term with no other is NaN.

    Args:
        solution: The fit.
        terms: The design columns of each term but the constant.
        intercept: Whether column 0 is the constant. Without one, nothing is centred.
    """
    first = int(intercept)
    kept = solution.kept[:, first:]
    # A dropped column stands in as one that is unrelated to the rest.
    root = solution.root[:, first:, first:] * kept[:, :, None]
    root = root + ~kept[:, None] * np.eye(kept.shape[1])
    factor = np.linalg.inv(root).swapaxes(1, 2)
    inflation = np.empty((len(root), len(terms)))
    width = np.empty((len(kept), len(terms)), dtype=int)
    for j, term in enumerate(terms):
        columns = np.asarray(term, dtype=int) - first
        # The term's block of the covariance matrix, times its block of the inverse.
        log_size = _log_volume(root[:, columns]) + _log_volume(factor[:, columns])
        inflation[:, j], width[:, j] = np.exp(log_size.clip(0, 700)), kept[:, columns].sum(axis=1)
    shape = (len(solution.rss), len(terms))
    inflation = np.where(width > 0, inflation, np.nan)
    return np.broadcast_to(inflation, shape), np.broadcast_to(width, shape)


def _log_volume(rows: np.ndarray) -> np.ndarray:
    """Return the log determinant of the products of rows (S, m, k)."""
    if rows.shape[1] == 1:
        return np.log(np.einsum("smk,smk->s", rows, rows))
    return np.linalg.slogdet(rows @ rows.swapaxes(1, 2))[1]
