"""One-step predictions of an autoregression with gaps."""

from __future__ import annotations

import numpy as np

from tslm.estimators.autoregressive.process import Whitener


def one_step(whitener: Whitener, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Predict each of errors (S, G), 0 in holes, from those seen before it.

    Also returns each prediction's variance, as a multiple of the innovations'. After p seen values
    the autoregression itself predicts. The stretches that follow a start or a hole are
    independent given those values, so one Kalman filter runs along all of them together.
    """
    grid, order = whitener.grid, whitener.order
    predicted, variance = (
        errors - whitener.filter(errors[:, :, None])[:, :, 0],
        np.ones(errors.shape),
    )
    if not order:
        return predicted, variance
    counts = np.pad(grid.seen.cumsum(axis=1), ((0, 0), (order, 0)))
    settled = counts[:, order:] - counts[:, :-order] == order
    starts = grid.inside.copy()
    starts[:, 1:] &= settled[:, :-1] & ~settled[:, 1:]
    series, at = np.nonzero(starts)
    # The state holds the last p errors, latest first.
    state = errors[series[:, None], at[:, None] - 1 - np.arange(order)] * (at > 0)[:, None]
    covariance = np.zeros((len(series), order, order))
    covariance[at == 0] = _stationary_covariance(whitener.table[series[at == 0]])
    transition = np.tile(np.eye(order, k=-1), (len(series), 1, 1))
    transition[:, 0] = -whitener.table[series, order, 1:]
    while len(series):
        state = np.einsum("rij,rj->ri", transition, state)
        covariance = transition @ covariance @ transition.swapaxes(1, 2)
        covariance[:, 0, 0] = np.maximum(covariance[:, 0, 0], 0.0) + 1.0
        predicted[series, at], variance[series, at] = state[:, 0], covariance[:, 0, 0]
        gain = covariance[:, 0] * (grid.seen[series, at] / covariance[:, 0, 0])[:, None]
        state += gain * (errors[series, at] - state[:, 0])[:, None]
        covariance -= gain[:, :, None] * covariance[:, None, 0]
        going = ~settled[series, at] & (at + 1 < grid.length[series])
        series, at, state, covariance, transition = (
            values[going] for values in (series, at + 1, state, covariance, transition)
        )
    return predicted, variance


def _stationary_covariance(table: np.ndarray) -> np.ndarray:
    order = table.shape[1] - 1
    rows, columns = np.tril_indices(order)
    start = np.zeros((len(table), order, order))
    start[:, rows, columns] = table[:, rows, rows - columns]
    root = np.linalg.inv(start)
    return root @ root.swapaxes(1, 2)
