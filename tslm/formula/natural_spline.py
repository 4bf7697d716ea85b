"""Natural cubic spline bases for many series, each with its own knots.

A spline is written as a sum over the pieces between knots: a cubic in how far x has gone through
each piece, and a straight line for each tail. Unlike truncated powers, no term is larger than the
spline's change over its piece, so crowded knots lose no digits.

Shapes: S series, P pieces (and columns), P + 1 knots, 3 P + 2 features.
"""

from __future__ import annotations

import numpy as np

_CACHED_VALUES = 60_000


def cardinal_coefficients(knots: np.ndarray) -> np.ndarray:
    """Return the weights, (S, P, 3 P + 2), of the splines that are 1 at one knot each.

    Knots that coincide with either end are inactive: their columns are zero.
    """
    count, pieces = len(knots), knots.shape[1] - 1
    is_wide = np.diff(knots) > 0
    if is_wide.all():
        return _weights(knots).reshape(count, pieces, -1)
    weights = np.zeros((count, pieces, 3 * pieces + 2))
    runs = np.stack([is_wide.argmax(axis=1), pieces - is_wide[:, ::-1].argmax(axis=1)], axis=1)
    for start, stop in np.unique(runs, axis=0):
        series = np.flatnonzero((runs == (start, stop)).all(axis=1))
        columns = [*range(start, stop - 1), pieces - 1]
        features = [power * pieces + i for power in range(3) for i in range(start, stop)]
        cells = np.ix_(series, columns, [*features, 3 * pieces, 3 * pieces + 1])
        weights[cells] = _weights(knots[series, start : stop + 1])
    return weights


def _weights(knots: np.ndarray) -> np.ndarray:
    """Solve for increasing knots, in units of the range, with the series on the last axis."""
    pieces = knots.shape[1] - 1
    widths = np.diff(knots).T
    h = (widths / widths.sum(axis=0))[:, None]  # (P, 1, S)
    chords = np.diff(np.eye(pieces + 1)[:, 1:], axis=0)[:, :, None] / h  # (piece, column, S)
    # Second derivatives at the knots: a tridiagonal system, with zero at both ends.
    bends = np.zeros((pieces + 1, pieces, len(knots)))
    ratios = np.zeros((pieces, 1, len(knots)))
    for i in range(1, pieces):
        pivot = 2 * (h[i - 1] + h[i]) - h[i - 1] * ratios[i - 1]
        ratios[i] = h[i] / pivot
        bends[i] = (6 * (chords[i] - chords[i - 1]) - h[i - 1] * bends[i - 1]) / pivot
    for i in range(pieces - 2, 0, -1):
        bends[i] -= ratios[i] * bends[i + 1]
    left, right = bends[:-1], bends[1:]
    slopes = chords - h * (2 * left + right) / 6
    last_slope = chords[-1:] + h[-1:] * left[-1:] / 6
    weights = np.concatenate([slopes, left / 2, (right - left) / (6 * h), slopes[:1], last_slope])
    return np.ascontiguousarray(weights.T)


def evaluate(x: np.ndarray, knots: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the columns, (P, ..., 1|S, T), at values (..., 1|S, T)."""
    pieces, count = weights.shape[1], max(x.shape[-2], len(knots))
    lead, slots = x.shape[:-2], x.shape[-1]
    # Scenarios and draws are just more slots of a series.
    rows = np.moveaxis(x, -2, 0).reshape(x.shape[-2], -1)
    rows = np.broadcast_to(rows, (count, rows.shape[1]))
    knots = np.broadcast_to(knots, (count, pieces + 1))
    weights = np.broadcast_to(weights, (count, *weights.shape[1:]))
    low, span = knots[:, :1], knots[:, -1:] - knots[:, :1]
    starts = np.ascontiguousarray(((knots[:, :-1] - low) / span).T)[:, :, None]
    widths = np.ascontiguousarray((np.diff(knots) / span).T)[:, :, None]
    basis = np.empty((count, pieces, rows.shape[1]))
    cells = max(1, _CACHED_VALUES // weights.shape[2])
    length = max(1, min(rows.shape[1], cells))
    for first in range(0, count, cells // length):
        some = slice(first, first + cells // length)
        for start in range(0, rows.shape[1], length):
            part = slice(start, start + length)
            scaled = (rows[some, part] - low[some]) / span[some]
            features = _features(scaled, starts[:, some], widths[:, some]).swapaxes(0, 1)
            np.matmul(weights[some, :, : features.shape[1]], features, out=basis[some, :, part])
    return np.moveaxis(basis.reshape(count, pieces, *lead, slots), 0, -2)


def _features(x: np.ndarray, starts: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return the features of values (S, T) on a scale where the knots run from 0 to 1.

    The two tails come last, and are left off if no value reaches them, as in training.
    """
    pieces = len(starts)
    has_tails = np.fmin.reduce(x, axis=None) < 0 or np.fmax.reduce(x, axis=None) > 1
    features = np.empty((3 * pieces + 2 * has_tails, *x.shape))
    gone, squares, cubes = features[: 3 * pieces].reshape(3, pieces, *x.shape)
    gone[0] = x
    np.subtract(x, starts[1:], out=gone[1:])
    # Within the range, x cannot fall short of the first piece or pass the last.
    capped, floored = (gone, gone) if has_tails else (gone[:-1], gone[1:])
    np.minimum(capped, widths[: len(capped)], out=capped)
    np.maximum(floored, 0.0, out=floored)
    np.multiply(gone, gone, out=squares)
    np.multiply(squares, gone, out=cubes)
    if has_tails:
        features[-2], features[-1] = np.minimum(x, 0.0), np.maximum(x - 1.0, 0.0)
    return features
