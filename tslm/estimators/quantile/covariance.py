"""Powell's kernel sandwich for quantile regression, as R's `summary.rq(se = "ker")` gives it."""

from __future__ import annotations

import numpy as np

from tslm.estimators.inputs import Sample
from tslm.estimators.quantile.solver import masked_quantile
from tslm.linalg import Solution, solve


def covariance_root(sample: Sample, plain: Solution, coef: np.ndarray, level: float) -> np.ndarray:
    """Return A, (S, k, k), where A A' is the covariance of one quantile's coefficients (S, k).

    That is level (1 - level) H^-1 X'X H^-1, where H weights each row by the density of its
    residual at 0. `plain` is the least-squares fit to the same rows.
    """
    used, n = sample.used, np.maximum(sample.n, 2)[:, None]
    residuals = np.where(used, sample.y - sample.design.dot(coef), 0.0) * (plain.rss > 0)[:, None]
    centred = (residuals - residuals.sum(axis=1, keepdims=True) / n) * used
    deviation = np.sqrt((centred**2).sum(axis=1, keepdims=True) / (n - 1))
    between = np.diff(masked_quantile(residuals, used, np.array([[0.25, 0.75]]))) / 1.34
    # With many ties the quartiles meet, and only the standard deviation measures the spread.
    spread = np.where(between > 1e-9 * deviation, np.minimum(deviation, between), deviation)
    width = _hall_sheather(level, n) * spread
    scores = residuals / np.where(width > 0, width, 1.0)
    density = np.exp(-np.minimum(scores**2 / 2, 700.0)) / np.sqrt(2 * np.pi) * used
    weighted = solve(sample.design, residuals, density)

    def products(slots: slice, rows: np.ndarray) -> np.ndarray:
        white = weighted.whiten(rows) * used[:, slots, None]
        return white.swapaxes(1, 2) @ white

    meat = np.sum([products(slots, slab.dense()) for slots, slab in sample.design.slabs()], axis=0)
    # Dropped columns leave zeros on the diagonal; they are zero in the outer factor too.
    meat += np.eye(meat.shape[1]) * ~weighted.kept[:, None]
    scale = np.sqrt(level * (1 - level)) * width[:, :, None]
    return scale * (weighted.covariance_root() @ np.linalg.cholesky(meat))


def _hall_sheather(level: float, n: np.ndarray) -> np.ndarray:
    """Return the kernel's width for residuals of unit spread, by Hall and Sheather's rule."""
    from scipy.special import ndtri

    z = ndtri(level)
    shape = 1.5 * np.exp(-z * z) / (2 * np.pi) / (2 * z * z + 1)
    reach = (ndtri(0.975) ** 2 * shape / n) ** (1 / 3)
    reach /= 2 ** np.ceil(np.log2(reach / min(level, 1 - level))).clip(0)
    return ndtri(level + reach) - ndtri(level - reach)
