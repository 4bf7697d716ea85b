"""Fitted values: each step predicted from the ones before it, by the series' best member."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tslm.estimators.auto.members import members_of, run_whitener
from tslm.estimators.auto.priors import Prior
from tslm.estimators.auto.whitening import groups_of


def one_step(
    prior: Prior, member: np.ndarray, values: np.ndarray, used: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """Return predictions of values (S, T), and the seasonal part of them; (2, S, T).

    The first steps have too little before them, so they are predicted from the ones after.
    """
    period = round(prior.seasons[0].period) if prior.seasons else 1
    # Whole seasons are cut from a gap longer than the filter, to bound the memory.
    jumps = np.diff(steps, axis=1, prepend=steps[:, :1])
    jumps = np.where(jumps > prior.run, prior.run + (jumps - prior.run) % period, jumps)
    places = jumps.cumsum(axis=1)
    first = np.min(places, axis=1, keepdims=True, where=used, initial=np.iinfo(np.int64).max)
    last = np.max(places, axis=1, keepdims=True, where=used, initial=0)
    is_early = places - first < np.clip((last - first + 1) // 2, 1, 2 * period + 2)
    result = np.empty((2, *values.shape))
    for series in groups_of(member):
        filters = _filters(prior, int(member[series[0]]))
        own = values[series], used[series]
        forwards = _filtered(filters, *own, (places - first)[series])
        end = np.minimum(last, first + 2 * (prior.run + period))[series]
        end = np.max(
            places[series], 1, keepdims=True, where=own[1] & (places[series] <= end), initial=0
        )
        backwards = _filtered(filters, *own, end - places[series])
        result[:, series] = np.where(is_early[series], backwards, forwards)
    return result


def _filters(prior: Prior, member: int) -> np.ndarray:
    """Return the weights, (2, B, B), of earlier values in each step's prediction and its season."""
    length = prior.run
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
    """Run the filters along places (S, T), from 0. A missing value takes its prediction."""
    length, width = filters.shape[1], int(places.max()) + 1
    series, slot = np.nonzero(used & (places >= 0))
    line = np.full((len(values), width), np.nan)
    line[series, places[series, slot]] = values[series, slot]
    level = line[:, :1].copy()
    line -= level
    missing = np.isnan(line)
    line[missing] = 0.0
    for place in np.flatnonzero(
        (missing & (np.arange(width) < places.max(1)[:, None])).any(axis=0)
    ):
        row = min(place, length - 1)
        predicted = line[:, place - row : place] @ filters[0, row, :row]
        line[:, place] = np.where(missing[:, place], predicted, line[:, place])
    head = min(length, width)
    result = np.empty((2, *line.shape))
    result[..., :head] = line[:, :head] @ filters[:, :head, :head].swapaxes(1, 2)
    if width > length:
        windows = sliding_window_view(line[:, 1:], length, axis=1)
        result[..., length:] = np.einsum("stb,fb->fst", windows, filters[:, -1])
    result[0] += level
    return np.take_along_axis(result, places.clip(0)[None], axis=2)
