"""Find the knots at which a trend should bend, for a block of series.

A knot at time c adds the hinge max(0, t - c). Its products with the model's columns, and with
other hinges, follow from running sums, so no hinge is ever built.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cache
from math import comb

import numpy as np

from tslm.estimators.inputs import Sample
from tslm.estimators.least_squares import LeastSquaresFit

# Every combination is tried while the times, the combinations and the passes over pairs are few.
_EXACT_TIMES, _EXACT_COMBINATIONS, _EXACT_PASSES = 2_000, 50_000_000, 20_000
_GRID, _MOST_ROUNDS = 150, 30
# A hinge with under this share of its sum of squares left depends on the other columns.
_DEPENDENT = 1e-12
_BATCH_VALUES, _BAND_VALUES = 400_000, 40_000


@dataclass(frozen=True)
class Hinges:
    """The m times at which each series may bend. Arrays are (S, m) unless stated."""

    steps: np.ndarray
    total: np.ndarray  # the weighted sum of the hinge
    squares: np.ndarray  # and of its squares
    loading: np.ndarray  # (S, m, k): its coordinates on the model's orthonormal columns
    cross: np.ndarray  # its product with the residuals
    floor: np.ndarray  # what must be left of `squares`; infinite where a series has no such time

    @classmethod
    def of(cls, fit: LeastSquaresFit, sample: Sample, min_gap: int) -> Hinges:
        """Take each used time that is at least `min_gap` steps from both ends of its series."""
        shape = sample.y.shape
        used, steps = np.broadcast_to(sample.used, shape), np.broadcast_to(sample.steps, shape)
        weights = np.broadcast_to(sample.precision, shape).astype(np.float64)
        strides = np.diff(steps, axis=1).astype(np.float64)

        def ramp(values: np.ndarray) -> np.ndarray:
            return _sums_from(_sums_from(values)[..., 1:-1] * strides)

        total = ramp(weights)
        squares = _sums_from(strides * (total[:, :-1] + total[:, 1:]))
        cross = ramp(weights * np.where(used, fit.innovations(sample), 0.0))
        white = sample.design.map(lambda _, slab: fit.solution.whiten(slab.dense()))
        loading = np.empty((*shape, white.shape[2]))
        for j in range(white.shape[2]):
            loading[:, :, j] = ramp(white[:, :, j] * weights)

        series = np.arange(shape[0])[:, None]
        first = steps[series, used.argmax(axis=1)[:, None]]
        last = steps[series, -1 - used[:, ::-1].argmax(axis=1)[:, None]]
        allowed = used & (steps - first >= min_gap) & (last - steps >= min_gap)
        floor = np.where(allowed, _DEPENDENT * squares, np.inf)
        order = np.argsort(~allowed, axis=1, kind="stable")[:, : max(allowed.sum(axis=1).max(), 1)]
        return cls(steps, total, squares, loading, cross, floor).at(order)

    @property
    def count(self) -> np.ndarray:
        """How many times each series has, (S,). They come first."""
        return np.isfinite(self.floor).sum(axis=1)

    def at(self, places: np.ndarray) -> Hinges:
        """Select times by their places, (S, m)."""
        series = np.arange(len(places))[:, None]
        return Hinges(*(getattr(self, field.name)[series, places] for field in fields(self)))

    def take(self, series: np.ndarray, n_times: int) -> Hinges:
        """Select series, and their first times."""
        return Hinges(*(getattr(self, field.name)[series, :n_times] for field in fields(self)))

    def gram(self) -> np.ndarray:
        """Return the products, (S, m, m), of what the model leaves of the hinges."""
        later = (self.steps[:, None] - self.steps[:, :, None]).astype(np.float64)
        products = self.squares[:, None] + later * self.total[:, None]
        products = np.where(later >= 0, products, products.swapaxes(1, 2))
        return products - self.loading @ self.loading.swapaxes(1, 2)


def _sums_from(values: np.ndarray) -> np.ndarray:
    """Sum from each place to the end of the last axis, and add a final 0."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    sums[..., :-1] = np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]
    return sums


def is_exhaustive(n_times: np.ndarray, n_knots: int) -> np.ndarray:
    """Return whether every combination of knots is tried, for series with so many times."""
    return (n_times <= _most_times(n_knots)) | (n_knots <= 1)


@cache
def _most_times(n_knots: int) -> int:
    most = n_knots
    while (
        most < _EXACT_TIMES
        and comb(most + 1, n_knots) <= _EXACT_COMBINATIONS
        and comb(most + 1, max(n_knots - 2, 0)) <= _EXACT_PASSES
    ):
        most += 1
    return most


def best_knots(hinges: Hinges, fewer: np.ndarray, min_gap: int) -> np.ndarray:
    """Return the places, (S, n + 1), of each series' best knots; -1 if it has no room for them.

    `fewer` (S, n) holds the best places for one knot less, from which a local search starts.
    """
    n_knots, count = fewer.shape[1] + 1, hinges.count
    if n_knots == 1:
        left = hinges.squares - np.einsum("smk,smk->sm", hinges.loading, hinges.loading)
        gain, places = _best_one(left, hinges.cross, hinges.floor)
        return np.where(gain[:, None] >= 0, places, -1)
    places = np.full((len(count), n_knots), -1)
    is_exact, has_room = (
        is_exhaustive(count, n_knots),
        (fewer >= 0).all(axis=1) & (count >= n_knots),
    )
    for series in _batches(np.flatnonzero(is_exact & has_room), count):
        part = hinges.take(series, count[series].max())
        places[series] = _best_beside(part, 0, n_knots, min_gap)[1]
    for series in _batches(np.flatnonzero(~is_exact & has_room), np.minimum(count, _GRID)):
        places[series] = _climb(hinges.take(series, count[series].max()), fewer[series], min_gap)
    return places


def _batches(series: np.ndarray, n_times: np.ndarray) -> list[np.ndarray]:
    length = max(1, _BATCH_VALUES // int(n_times[series].max(initial=1)) ** 2)
    return [series[start : start + length] for start in range(0, len(series), length)]


def _climb(hinges: Hinges, fewer: np.ndarray, min_gap: int) -> np.ndarray:
    """Move up to three neighbouring knots at a time, to anywhere on a grid or near to them."""
    last = hinges.count[:, None] - 1
    grid = np.rint(np.linspace(0, 1, _GRID) * last).astype(int)
    reach = np.unique(np.geomspace(1, last.max(), 18).astype(int))
    offsets = np.concatenate([-reach, [0], reach])

    def move(held: np.ndarray, near: np.ndarray, n_moved: int) -> tuple[np.ndarray, np.ndarray]:
        around = (near[:, :, None] + offsets).reshape(len(near), -1).clip(0, last)
        tried = np.hstack([held, np.sort(np.hstack([grid, around]), axis=1)])
        gain, found = _best_beside(hinges.at(tried), held.shape[1], n_moved, min_gap)
        knots = np.sort(np.hstack([held, np.take_along_axis(tried, found, axis=1)]), axis=1)
        return gain, np.where(gain[:, None] >= 0, knots, -1)

    gain, knots = move(fewer, fewer[:, :0], 1)
    width = min(knots.shape[1], 3)
    for _ in range(_MOST_ROUNDS):
        before = gain
        for start in range(knots.shape[1] - width + 1):
            moved = slice(start, start + width)
            new_gain, new = move(np.delete(knots, moved, axis=1), knots[:, moved], width)
            is_better = (new_gain > gain) & (knots >= 0).all(axis=1)
            gain, knots = (
                np.where(is_better, new_gain, gain),
                np.where(is_better[:, None], new, knots),
            )
        if (gain == before).all():
            break
    return knots


@dataclass(frozen=True)
class _Choice:
    """Hinges that may still be chosen, with those already taken projected out."""

    gram: np.ndarray
    cross: np.ndarray
    floor: np.ndarray
    too_near: np.ndarray  # (S, m, m): pairs that cannot both be knots

    def after(self, place: int) -> tuple[np.ndarray, _Choice]:
        """Take one hinge. Return the fall in rss, and the choice among later ones."""
        later, pivot = slice(place + 1, None), self.gram[:, place, place]
        is_valid = pivot > self.floor[:, place]
        pivot = np.where(is_valid, pivot, np.inf)
        along = self.gram[:, place, later] / pivot[:, None]
        rest = _Choice(
            self.gram[:, later, later] - along[:, :, None] * self.gram[:, None, place, later],
            self.cross[:, later] - along * self.cross[:, place, None],
            np.where(self.too_near[:, place, later], np.inf, self.floor[:, later]),
            self.too_near[:, later, later],
        )
        return np.where(is_valid, self.cross[:, place] ** 2 / pivot, -np.inf), rest

    def best(self, n_knots: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the largest fall in rss, (S,), or -inf, and its places, (S, n_knots)."""
        if n_knots == 1:
            return _best_one(np.einsum("smm->sm", self.gram), self.cross, self.floor)
        if n_knots == 2:
            return self._best_pair()
        gain, places = np.full(len(self.gram), -np.inf), np.zeros((len(self.gram), n_knots), int)
        for place in range(self.gram.shape[1] - n_knots + 1):
            own, rest = self.after(place)
            others, later = rest.best(n_knots - 1)
            is_better = own + others > gain
            gain = np.maximum(gain, own + others)
            places[is_better, 0], places[is_better, 1:] = place, later[is_better] + place + 1
        return gain, places

    def _best_pair(self) -> tuple[np.ndarray, np.ndarray]:
        squares = np.einsum("smm->sm", self.gram).copy()
        is_valid = squares > self.floor
        inverse = 1 / np.where(is_valid, squares, np.inf)
        gain = np.where(is_valid, self.cross**2 * inverse, -np.inf)
        second = np.empty(gain.shape, dtype=int)
        # A band of first knots needs only the second knots from its own start on.
        size = max(_BAND_VALUES // max(gain.size, 1), 1)
        for start in range(0, gain.shape[1], size):
            band, later = slice(start, start + size), slice(start, None)
            gram = self.gram[:, band, later]
            along = gram * inverse[:, band, None]
            left = along * gram
            np.subtract(squares[:, None, later], left, out=left)
            along *= self.cross[:, band, None]
            more = np.subtract(self.cross[:, None, later], along, out=along)
            more *= more
            is_out = (left <= self.floor[:, None, later]) | self.too_near[:, band, later]
            with np.errstate(all="ignore"):
                more /= left
            np.copyto(more, -np.inf, where=is_out)
            best = more.argmax(axis=2)
            second[:, band] = start + best
            gain[:, band] += more.reshape(best.size, -1)[
                np.arange(best.size), best.ravel()
            ].reshape(best.shape)
        series, first = np.arange(len(gain)), gain.argmax(axis=1)
        return gain[series, first], np.sort(np.column_stack([first, second[series, first]]), axis=1)


def _best_one(
    squares: np.ndarray, cross: np.ndarray, floor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    is_valid = squares > floor
    gain = np.where(is_valid, cross**2 / np.where(is_valid, squares, 1.0), -np.inf)
    return gain.max(axis=1), gain.argmax(axis=1)[:, None]


def _best_beside(
    hinges: Hinges, n_held: int, n_knots: int, min_gap: int
) -> tuple[np.ndarray, np.ndarray]:
    """Take the first `n_held` hinges, and try every combination of `n_knots` others."""
    too_near = np.abs(hinges.steps[:, None] - hinges.steps[:, :, None]) < min_gap
    choice, gain = _Choice(hinges.gram(), hinges.cross, hinges.floor, too_near), 0.0
    for _ in range(n_held):
        own, choice = choice.after(0)
        gain = gain + own
    others, places = choice.best(n_knots)
    return gain + others, np.where(others[:, None] >= 0, places + n_held, -1)
