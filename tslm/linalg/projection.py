"""Least-squares fits that grow a column at a time, by modified Gram-Schmidt, for model search.

A fit holds what is left of the response, and of each column that may yet enter, once the columns
already in have been projected out. No Gram matrix is formed, so no digits are lost to one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tslm.linalg.design import Design

# Columns start with length 1 or less. As in the kernel, one with under 1e-7 left is dropped.
_DEPENDENT = 1e-14
_ROUNDING = 32 * np.finfo(np.float64).eps
_BLAS_ROWS = 100
# More columns than this enter together, by matrix products.
_FEW_COLUMNS = 3


@dataclass(frozen=True)
class Projection:
    """Partial fits. The leading axes are the series and then the fits of each."""

    values: np.ndarray  # (S, ..., m + 1, T): the waiting columns and the response, weighted
    rank: np.ndarray  # (S, ...)
    spare: np.ndarray | None  # (S, ..., T): one less each row's leverage; None once compressed

    @classmethod
    def of(cls, design: Design, y: np.ndarray, weights: np.ndarray) -> Projection:
        """Start from the constant, if there is one. All the other columns wait."""
        (n_series, n_slots, k), first = design.shape, int(design.intercept)
        weights = np.broadcast_to(weights, y.shape).astype(np.float64)
        values = np.empty((n_series, k - first + 1, n_slots))
        for slots, slab in design.slabs():
            values[:, :-1, slots] = slab.dense().swapaxes(1, 2)[:, first:]
        values[:, -1] = np.where(weights > 0, y, 0.0)
        total = weights.sum(axis=1, keepdims=True)
        share = weights / np.where(total > 0, total, 1.0) * first
        centre = values @ share[:, :, None]
        values -= centre
        # The second pass removes the rounding error of the first.
        values -= values @ share[:, :, None]
        values *= np.sqrt(weights)[:, None]
        columns = values[:, :-1]
        rounding = (_ROUNDING * centre[:, :-1, 0]) ** 2 * total
        size = np.maximum(dots(columns, columns), rounding / _DEPENDENT)
        columns *= np.where(size > 0, size, np.inf)[:, :, None] ** -0.5
        return cls(values, np.full(n_series, first), 1 - share)

    @property
    def residuals(self) -> np.ndarray:
        """Residuals times the root of their weights, (S, ..., T)."""
        return self.values[..., -1, :]

    def compressed(self) -> Projection:
        """Rotate the rows into no more than there are columns. Sums of products are unchanged."""
        upper = np.asarray(np.linalg.qr(self.values.swapaxes(-1, -2), mode="r"))
        return Projection(np.ascontiguousarray(upper.swapaxes(-1, -2)), self.rank, None)

    def waiting(self, columns: np.ndarray | slice) -> Projection:
        """Keep only some of `values`, of which the response must be the last."""
        return Projection(self.values[..., columns, :], self.rank, self.spare)

    def including(self, columns: np.ndarray) -> Projection:
        """Add columns (S, ..., w, T), which must be what is left of them in these fits."""
        values, rank, spare = self.values, self.rank, self.spare
        if columns.shape[-2] > _FEW_COLUMNS:
            units = _orthonormal(columns)
            rank = rank + np.count_nonzero(dots(units, units), axis=-1)
            spare = None if spare is None else spare - np.einsum("...wt,...wt->...t", units, units)
            return Projection(_off_all(values, units), rank, spare)
        for _ in range(columns.shape[-2]):
            column, columns = columns[..., :1, :], columns[..., 1:, :]
            squares = dots(column, column)
            kept = squares > _DEPENDENT
            inverse = kept / np.maximum(squares, _DEPENDENT)
            values, rank = _off(values, column, inverse), rank + kept[..., 0]
            if columns.shape[-2]:
                columns = _off(columns, column, inverse)
            if spare is not None:
                leverage = np.square(column[..., 0, :])
                leverage *= inverse
                spare = np.subtract(spare, leverage, out=leverage)
        return Projection(values, rank, spare)

    def branched(self, options: np.ndarray) -> Projection:
        """Turn fits (S, N) into (S, N c), each with one of c sets of columns (S, N, c, w, T)."""
        spare = None if self.spare is None else self.spare[:, :, None]
        fits = Projection(self.values[:, :, None], self.rank[:, :, None], spare).including(options)
        shape = (len(options), options.shape[1] * options.shape[2])
        return Projection(
            fits.values.reshape(*shape, *fits.values.shape[3:]),
            fits.rank.reshape(shape),
            None if fits.spare is None else fits.spare.reshape(*shape, -1),
        )

    def take(self, fits: np.ndarray | slice | None) -> Projection:
        """Select along axis 1; None inserts that axis."""
        spare = None if self.spare is None else self.spare[:, fits]
        return Projection(self.values[:, fits], self.rank[:, fits], spare)

    @classmethod
    def joined(cls, parts: Sequence[Projection]) -> Projection:
        """Join fits along axis 1."""
        spares = [part.spare for part in parts if part.spare is not None]
        return cls(
            np.concatenate([part.values for part in parts], axis=1),
            np.concatenate([part.rank for part in parts], axis=1),
            np.concatenate(spares, axis=1) if spares else None,
        )


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Sum products over the last axis, broadcasting the others."""
    if a.shape[-1] < _BLAS_ROWS:
        return np.einsum("...t,...t->...", a, b)
    return (a[..., None, :] @ b[..., None])[..., 0, 0]


def _off(values: np.ndarray, column: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """Return values (..., m, T) less their parts along a column (..., 1, T)."""
    along = (dots(values, column) * inverse)[..., None] * column
    return np.subtract(values, along, out=along)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Orthonormalise columns (..., w, T) in order, by halves. A dependent one becomes zero."""
    half = columns.shape[-2] // 2
    if not half:
        squares = dots(columns, columns)
        scale = (squares > _DEPENDENT) / np.sqrt(np.maximum(squares, _DEPENDENT))
        return columns * scale[..., None]
    early = _orthonormal(columns[..., :half, :])
    late = _orthonormal(_off_all(columns[..., half:, :], early))
    return np.concatenate([early, late], axis=-2)


def _off_all(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return values (..., m, T) less their parts along orthonormal columns (..., w, T)."""
    # The second pass removes what rounding in the units' angles leaves of the first.
    for _ in range(min(units.shape[-2], 2)):
        along = (values @ units.swapaxes(-1, -2)) @ units
        values = np.subtract(values, along, out=along)
    return values
