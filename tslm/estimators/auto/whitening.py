"""Whiten windows of many series under many members, exactly, whatever values are missing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

_CHUNK_VALUES = 1_500_000
_LENGTH_STEP = 8


@dataclass(frozen=True)
class Whitened:
    """The errors of s series that are alike in length and in their count of gaps.

    A missing value is an unknown constant, so its column of the whitener is projected out.
    """

    series: np.ndarray  # (s,)
    inside: np.ndarray  # (s, n) bool: the errors that lie within each series' own length
    errors: np.ndarray  # (G, s, R, n), zero outside
    gaps: np.ndarray  # (s, q): the missing lags' positions, padded with -1
    basis: np.ndarray  # (G, s, q, n): orthonormal rows that were projected out
    gap_log_det: np.ndarray  # (G, s, q): what each gap adds to the log determinant

    def squares(self, say: np.ndarray) -> np.ndarray:
        """Return the weighted sums of squared errors, (G, s, R)."""
        n = self.inside.shape[1]
        return (np.square(self.errors).reshape(-1, n) @ say[:n]).reshape(self.errors.shape[:3])


def lengths_of(observed: np.ndarray) -> np.ndarray:
    """Count the lags up to each series' oldest observed one, (S,)."""
    return observed.shape[1] - observed[:, ::-1].argmax(axis=1)


def whiten(whiteners: np.ndarray, values: np.ndarray, observed: np.ndarray) -> Iterator[Whitened]:
    """Yield the errors of finite values (S, R, N), in chunks. Each series has an observed lag."""
    lengths = lengths_of(observed)
    n_gaps = lengths - observed.sum(axis=1)
    widths = np.minimum(-(-lengths // _LENGTH_STEP) * _LENGTH_STEP, observed.shape[1])
    # Counts are rounded up to two binary digits, which keeps both groups and padding few.
    grain = 2 ** np.maximum(np.frexp(n_gaps)[1] - 2, 0)
    rooms = -(-n_gaps // grain) * grain
    for group in groups_of(widths * (observed.shape[1] * 2) + rooms):
        width, room = int(widths[group[0]]), int(rooms[group[0]])
        size = max(1, _CHUNK_VALUES // (len(whiteners) * width * (values.shape[1] + room)))
        matrices = whiteners[:, : width - 1, :width]
        for start in range(0, len(group), size):
            series = group[start : start + size]
            yield _chunk(
                matrices, values[series, :, :width], observed[series, :width], series, room
            )


def groups_of(labels: np.ndarray) -> list[np.ndarray]:
    """Return the positions that share each label."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def _chunk(
    matrices: np.ndarray, values: np.ndarray, observed: np.ndarray, series: np.ndarray, room: int
) -> Whitened:
    (count, n_rows, width), n_members = values.shape, len(matrices)
    within = np.arange(width) < lengths_of(observed)[:, None]
    inside = within[:, 1:]
    # The level is free. Taking it out first keeps digits, and leaves a constant exactly zero.
    level = values[np.arange(count), :, observed.argmax(axis=1)]
    centred = (values - level[..., None]) * observed[:, None]
    errors = centred.reshape(-1, width) @ matrices.swapaxes(1, 2)
    errors = errors.reshape(n_members, count, n_rows, width - 1)
    if not inside.all():
        shortest = int(inside.sum(axis=1).min())
        errors[..., shortest:] *= inside[:, None, shortest:]
    missing = within & ~observed
    gaps = np.argsort(~missing, axis=1, kind="stable")[:, :room]
    is_gap = np.take_along_axis(missing, gaps, axis=1)
    basis, log_det = np.empty((n_members, count, 0, width - 1)), np.empty((n_members, count, 0))
    if room:
        columns = matrices.swapaxes(1, 2)[:, gaps] * (is_gap[..., None] & inside[:, None])
        gram = columns @ columns.swapaxes(2, 3)
        np.einsum("...jj->...j", gram)[...] += ~is_gap
        lower = np.linalg.cholesky(gram)
        basis = np.linalg.inv(lower) @ columns
        errors -= (errors @ basis.swapaxes(2, 3)) @ basis
        log_det = 2 * np.log(np.einsum("...jj->...j", lower))
    return Whitened(series, inside, errors, np.where(is_gap, gaps, -1), basis, log_det)


def correlation_root(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the standard deviations (s, n) of covariances, and their correlations' lower root.

    What has no variance, as a dropped column or a step of an exact fit, has no correlation.
    """
    size = np.sqrt(np.einsum("sjj->sj", covariance).clip(0))
    safe = np.where(size > 0, size, 1.0)
    correlation = covariance / safe[:, None] / safe[..., None]
    np.einsum("sjj->sj", correlation)[...] = 1 + 1e-10
    return size, np.linalg.cholesky(correlation)
