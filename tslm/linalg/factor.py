"""Factor many small systems at once, deciding rank in column order.

Both routes return M, lower triangular, (k, k, S), with the series on the last axis. Row j of M
turns the columns into the j-th orthonormal one, so M'M inverts the Gram matrix. Where column j
depends on earlier ones, row j instead holds the combination of columns that is zero.
"""

from __future__ import annotations

import numpy as np

# R's tolerance of 1e-7 on what is left of a column's length, squared.
_DEPENDENT = 1e-14
_LAPACK_COLUMNS = 40


def invert_gram(gram: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Factor Gram matrices (k, k, S), of which only the lower triangle is read.

    A column is dropped when the sum of squares left to it is negligible or under `floor` (k, S).
    Returns M and `kept`, (k, S).
    """
    k, _, n_series = gram.shape
    least = np.maximum(_DEPENDENT * diagonal(gram), floor)
    if n_series < 4 * k or k > _LAPACK_COLUMNS:
        inverse = _invert_full_rank(gram, least)
        if inverse is not None:
            return inverse, np.ones((k, n_series), dtype=bool)
    inverse = np.zeros_like(gram)
    kept = np.ones((k, n_series), dtype=bool)
    any_dropped = False
    for j in range(k):
        earlier = inverse[:j, :j]
        along = np.einsum("abs,bs->as", earlier, gram[j, :j])
        if any_dropped:
            along *= kept[:j]
        left = gram[j, j] - np.einsum("as,as->s", along, along)
        kept[j] = left > least[j]
        any_dropped = any_dropped or not kept[j].all()
        inverse[j, j] = 1 / np.sqrt(np.where(kept[j], left, 1.0))
        along *= -inverse[j, j]
        np.einsum("as,abs->bs", along, earlier, out=inverse[j, :j])
    return inverse, kept


def _invert_full_rank(gram: np.ndarray, least: np.ndarray) -> np.ndarray | None:
    """Use LAPACK, which wins on few or large matrices but cannot drop a column."""
    try:
        lower = np.linalg.cholesky(gram.transpose(2, 0, 1))
    except np.linalg.LinAlgError:
        return None
    pivots = np.einsum("sjj->sj", lower)
    if not (least < pivots.T**2).all():
        return None
    # The transpose is upper triangular, so the LU inside `inv` swaps no rows.
    return np.linalg.inv(lower.swapaxes(1, 2)).transpose(2, 1, 0)


def invert_columns(columns: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, ...]:
    """Orthogonalise columns (S, rows, k + 1), whose last is the response, by Gram-Schmidt.

    This never squares the condition number. Returns M, `kept` (k, S), the response's coordinates
    on the orthonormal columns (k, S) and its sum of squares off them (S,).
    """
    work = columns.transpose(2, 1, 0).copy()
    k, n_series = len(work) - 1, work.shape[2]
    least = np.maximum(_DEPENDENT * np.einsum("jrs,jrs->js", work[:k], work[:k]), floor)
    inverse = np.repeat(np.eye(k)[:, :, None], n_series, axis=2)
    kept = np.empty((k, n_series), dtype=bool)
    effects = np.empty((k, n_series))
    for j in range(k):
        left = np.einsum("rs,rs->s", work[j], work[j])
        kept[j] = left > least[j]
        scale = 1 / np.sqrt(np.where(kept[j], left, 1.0))
        inverse[j] *= scale
        unit = work[j] * (scale * kept[j])
        along = np.einsum("ars,rs->as", work[j + 1 :], unit)
        work[j + 1 :] -= along[:, None] * unit
        inverse[j + 1 :, : j + 1] -= along[:-1, None] * inverse[j, : j + 1]
        effects[j] = along[-1]
    return inverse, kept, effects, np.einsum("rs,rs->s", work[k], work[k])


def diagonal(matrices: np.ndarray) -> np.ndarray:
    """Return the diagonals (k, S) of matrices (k, k, S)."""
    return np.einsum("jjs->js", matrices)
