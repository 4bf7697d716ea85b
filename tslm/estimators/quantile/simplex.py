"""The simplex method for many quantile regressions at once.

A vertex is a plane through k rows, its basis. Each pivot lets one of them go, and turns the plane
about the others for as long as the loss falls, which may carry it past many rows. Shapes: B
problems, m rows, k columns.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_OPTIMAL = 1e-11  # the steepest slope of the loss that counts as flat
_PARALLEL = 1e-11  # a row that a turn moves less than this is never crossed
_PIVOTS_A_COLUMN = 200


@dataclass(frozen=True)
class Vertex:
    """Where the pivots ended."""

    basis: np.ndarray  # (B, k) rows; -1 for a column that is not estimated
    inverse: np.ndarray  # (B, k, k); row j moves the plane by 1 at basis row j, 0 at the others
    below: np.ndarray  # (B, m) bool: rows counted as under the plane
    is_optimal: np.ndarray  # (B,); False if the loss falls without end on these rows


def along(rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return rows (1|B, m, k) times vectors (B, k), as (B, m)."""
    return vectors @ rows[0].T if len(rows) == 1 else (rows @ vectors[:, :, None])[:, :, 0]


def summed(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the sums (B, k) of rows (1|B, m, k) under weights (B, m)."""
    weights = weights.astype(np.float64, copy=False)
    return weights @ rows[0] if len(rows) == 1 else (weights[:, None] @ rows)[:, 0]


def descend(rows: np.ndarray, residuals: np.ndarray, pull: np.ndarray, kept: np.ndarray) -> Vertex:
    """Pivot from any plane to the best vertex.

    Args:
        rows: The design, (1|B, m, k), with columns near to orthogonal and values near 1 in size.
            A row that is not used is 0.
        residuals: From the starting plane, (B, m), without ties.
        pull: Minus the loss's gradient, (B, k), were all these rows above the plane.
        kept: The columns to estimate, (B, k).
    """
    n_problems, k = pull.shape
    result = Vertex(
        np.full((n_problems, k), -1),
        np.tile(np.eye(k), (n_problems, 1, 1)),
        residuals < 0,
        np.zeros(n_problems, dtype=bool),
    )
    basis, inverse, residuals = result.basis.copy(), result.inverse.copy(), residuals.copy()
    # 1 above the plane, -1 under it, and 0 in the basis. Rounding can never change a side.
    side = np.where(result.below, -1.0, 1.0)
    active, is_endless = np.arange(n_problems), np.zeros(n_problems, dtype=bool)
    for _ in range(_PIVOTS_A_COLUMN * (k + 1)):
        leaving, sign, fall = _steepest(inverse, pull - summed(rows, side < 0), basis, kept)
        is_over = (fall <= _OPTIMAL) | is_endless
        if is_over.any():
            over = active[is_over]
            result.basis[over], result.inverse[over] = basis[is_over], inverse[is_over]
            result.below[over], result.is_optimal[over] = side[is_over] < 0, ~is_endless[is_over]
            if is_over.all():
                break
            rest = np.flatnonzero(~is_over)
            rows = rows if len(rows) == 1 else rows[rest]
            active, basis, inverse, residuals, side, pull, kept, leaving, sign, fall = (
                a[rest]
                for a in (active, basis, inverse, residuals, side, pull, kept, leaving, sign, fall)
            )
        each = np.arange(len(active))
        turn = inverse[each, leaving]
        rates = along(rows, turn * sign[:, None])
        entering, length, crossed = _line_search(residuals, rates, side, fall)
        is_endless = np.isinf(length)
        residuals -= np.where(is_endless, 0.0, length)[:, None] * rates
        side *= 1.0 - 2.0 * crossed
        freed = np.flatnonzero(basis[each, leaving] >= 0)
        side[freed, basis[freed, leaving[freed]]] = -sign[freed]
        side[each, entering], residuals[each, entering], basis[each, leaving] = 0.0, 0.0, entering
        moves = along(inverse, rows[each if len(rows) > 1 else 0, entering])
        turn /= np.where(is_endless, 1.0, moves[each, leaving])[:, None]
        inverse -= np.einsum("bj,bk->bjk", moves, turn)
        inverse[each, leaving] = turn
    return result


def _steepest(
    inverse: np.ndarray, pull: np.ndarray, basis: np.ndarray, kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Choose the place in the basis to free, the sign of the turn, and how fast the loss falls.

    A vertex is optimal when each of its rows' dual values is from 0 to 1. Places that hold no row
    yet are filled first.
    """
    dual, is_empty = along(inverse, pull), basis < 0
    fall = np.where(is_empty, np.abs(dual) + 2 * _OPTIMAL, np.maximum(dual - 1, -dual)) * kept
    steepness = fall * (fall > _OPTIMAL) / np.sqrt(np.einsum("bjk,bjk->bj", inverse, inverse))
    must_fill = (is_empty & kept).any(axis=1, keepdims=True)
    leaving = np.where(must_fill & ~is_empty, -1.0, steepness).argmax(axis=1)
    each = np.arange(len(dual))
    return leaving, np.where(dual[each, leaving] > 0, 1.0, -1.0), fall[each, leaving]


def _line_search(
    residuals: np.ndarray, rates: np.ndarray, side: np.ndarray, fall: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the row at which a turn stops paying, the turn's length, and the rows passed."""
    approach = rates * side
    with np.errstate(divide="ignore", over="ignore"):
        # Adding the smallest number keeps 0 / 0 away, and rows that recede get infinity.
        lengths = (np.abs(residuals) + 1e-300) / np.abs(approach * (approach > _PARALLEL))
    order = lengths.argsort(axis=1)
    each = np.arange(len(order))
    order += each[:, None] * order.shape[1]
    is_paid = approach.ravel()[order].clip(0.0).cumsum(axis=1) >= fall[:, None] - 3 * _OPTIMAL
    stop = order[each, is_paid.argmax(axis=1)]
    length = np.where(is_paid[:, -1], lengths.ravel()[stop], np.inf)
    return stop % order.shape[1], length, lengths < length[:, None]
