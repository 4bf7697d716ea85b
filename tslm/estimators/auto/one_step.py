"""Fitted values: each step predicted from the ones before it."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tslm.estimators.auto.members import members_of, run_whitener
from tslm.estimators.auto.priors import Prior

_CHUNK_VALUES = 4_000_000


def one_step(
    prior: Prior, weights: np.ndarray, values: np.ndarray, used: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """Return predictions of values (S, T), and the seasonal part of them; (2, S, T).

    Members are averaged by `weights` (S, G). The first steps have too little before them, so
    they are predicted from the ones after.
    """
    period = round(prior.seasons[0].period) if prior.seasons else 1
    # Whole seasons are cut from a gap longer than the filter, to bound the memory.
    jumps = np.diff(steps, axis=1, prepend=steps[:, :1])
    jumps = np.where(jumps > prior.run, prior.run + (jumps - prior.run) % period, jumps)
    places = jumps.cumsum(axis=1)
    first = np.min(places, axis=1, keepdims=True, where=used, initial=np.iinfo(np.int64).max)
    last = np.max(places, axis=1, keepdims=True, where=used, initial=0)
    is_early = places - first < np.clip((last - first + 1) // 2, 1, 2 * period + 2)
    reach = used & (places <= first + 2 * (prior.run + period))
    turn = np.max(places, axis=1, keepdims=True, where=reach, initial=0)
    length = max(2, min(prior.run, int((places - first).max()) + 1))
    which = np.flatnonzero(weights.any(axis=0))
    each = np.stack([_filters(prior, member, length).ravel() for member in which.tolist()])
    result, size = np.empty((2, *values.shape)), max(1, _CHUNK_VALUES // each.shape[1])
    for start in range(0, len(values), size):
        some = slice(start, start + size)
        filters = (weights[some, which] @ each).reshape(-1, 2, length, length)
        forwards = _filtered(filters, values[some], used[some], places[some] - first[some])
        backwards = _filtered(filters, values[some], used[some], turn[some] - places[some])
        result[:, some] = np.where(is_early[some], backwards, forwards)
    return result


def _filters(prior: Prior, member: int, length: int) -> np.ndarray:
    """Return the weights, (2, B, B), of earlier values in each step's prediction and its season."""
    whitener = run_whitener(prior, member, length)[0]
    filters = np.zeros((2, length, length))
    filters[0, 1:] = np.tril(-whitener / np.diagonal(whitener, 1)[:, None])
    lags = np.arange(length)
    season = members_of(prior).variogram(np.array([member]), lags, ("season",))[0]
    filters[1] = np.tril(-season[np.abs(lags[:, None] - lags)] @ whitener.T, -2) @ whitener
    return filters


def _filtered(
    filters: np.ndarray, values: np.ndarray, used: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """Run filters (S, 2, B, B) along places (S, T) from 0; a missing value takes its forecast."""
    length, width = filters.shape[2], int(places.max()) + 1
    series, slot = np.nonzero(used & (places >= 0))
    line = np.full((len(values), width), np.nan)
    line[series, places[series, slot]] = values[series, slot]
    level = line[:, :1].copy()
    line -= level
    missing = np.isnan(line)
    line[missing] = 0.0
    is_wanted = missing & (np.arange(width) < places.max(axis=1, keepdims=True))
    for place in np.flatnonzero(is_wanted.any(axis=0)):
        row = min(place, length - 1)
        predicted = np.einsum("sb,sb->s", line[:, place - row : place], filters[:, 0, row, :row])
        line[:, place] = np.where(missing[:, place], predicted, line[:, place])
    head = min(length, width)
    result = np.empty((2, *line.shape))
    result[..., :head] = np.einsum("sftb,sb->fst", filters[..., :head, :head], line[:, :head])
    if width > length:
        windows = sliding_window_view(line[:, 1:], length, axis=1)
        result[..., length:] = np.einsum("stb,sfb->fst", windows, filters[:, :, -1])
    result[0] += level
    return np.take_along_axis(result, places.clip(0)[None], axis=2)
