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
# A triangle is cut into bands of this many rows, so that most of its zeros are skipped.
_BAND, _BANDED_SERIES = 4, 500


def invert_gram(
    gram: np.ndarray, floor: np.ndarray, n_common: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Factor Gram matrices (k, k, S), of which only the lower triangle is read.

    A column is dropped when the sum of squares left to it is negligible or under `floor` (k, S).
    The first `n_common` columns, if all series agree on them, are factored only once.
    Returns M and `kept`, (k, S).
    """
    k, _, n_series = gram.shape
    least = np.maximum(_DEPENDENT * diagonal(gram), floor)
    inverse = np.empty(gram.shape)
    kept = np.ones((k, n_series), dtype=bool)
    if n_common > 1:
        lead = slice(n_common)
        common = invert_gram(gram[lead, lead, :1], least[lead].max(axis=1, keepdims=True))
        inverse[lead, lead], kept[lead] = common
    else:
        n_common = 0
        suits_lapack = n_series < 4 * k or k > _LAPACK_COLUMNS
        if suits_lapack and (whole := _invert_full_rank(gram, least)) is not None:
            return whole, kept
    any_dropped = not kept.all()
    for j in range(n_common, k):
        inverse[:j, j] = 0.0
        along = times(inverse, gram[j, :j], n_common)
        if any_dropped:
            along *= kept[:j]
        left = gram[j, j] - np.einsum("as,as->s", along, along)
        kept[j] = left > least[j]
        any_dropped = any_dropped or not kept[j].all()
        inverse[j, j] = 1 / np.sqrt(np.where(kept[j], left, 1.0))
        np.multiply(transposed_times(inverse, along, n_common), -inverse[j, j], out=inverse[j, :j])
    return inverse, kept


def times(lower: np.ndarray, values: np.ndarray, n_common: int = 0) -> np.ndarray:
    """Return M v, for values (j, S) and the leading j x j block of triangles (k, k, 1|S)."""
    result, lead = np.empty(values.shape), _lead(lower, values, n_common)
    if lead:
        np.matmul(lower[:lead, :lead, 0].copy(), values[:lead], out=result[:lead])
    for a, b in _bands(lead, values):
        np.einsum("abs,bs->as", lower[a:b, :b], values[:b], out=result[a:b])
    return result


def transposed_times(lower: np.ndarray, values: np.ndarray, n_common: int = 0) -> np.ndarray:
    """Return M'v, with the arguments of `times`."""
    result, lead, j = np.empty(values.shape), _lead(lower, values, n_common), len(values)
    if lead:
        np.matmul(lower[:lead, :lead, 0].T.copy(), values[:lead], out=result[:lead])
    if 0 < lead < j:
        result[:lead] += np.einsum("abs,as->bs", lower[lead:j, :lead], values[lead:])
    for a, b in _bands(lead, values):
        np.einsum("abs,as->bs", lower[a:j, a:b], values[a:], out=result[a:b])
    return result


def squared_times(lower: np.ndarray, values: np.ndarray, n_common: int = 0) -> np.ndarray:
    """Return `times` for the squares of M's entries."""
    result, lead = np.empty(values.shape), _lead(lower, values, n_common)
    if lead:
        result[:lead] = lower[:lead, :lead, 0] ** 2 @ values[:lead, :1]
    for a, b in _bands(lead, values):
        band = lower[a:b, :b]
        np.einsum("abs,abs,bs->as", band, band, values[:b], out=result[a:b])
    return result


def _lead(lower: np.ndarray, values: np.ndarray, n_common: int) -> int:
    """Count the rows that one matrix serves."""
    return len(values) if lower.shape[2] == 1 else n_common


def _bands(start: int, values: np.ndarray) -> list[tuple[int, int]]:
    stop, n_series = values.shape
    size = _BAND if n_series > _BANDED_SERIES else max(stop, 1)
    return [(a, min(a + size, stop)) for a in range(start, stop, size)]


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
