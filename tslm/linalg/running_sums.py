"""Sums of squares and products over many overlapping windows of rows.

Consecutive windows of a series form a run. A window's sum is that of the rows common to the whole
run, plus running sums of the rows before and after them. Nothing is ever subtracted, so sums do
not drift, and a row outside a window cannot reach it even through rounding.

Shapes: N rows, K columns with the response last, B runs.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# NumPy's cumsum is slow, so running sums go by whole-array additions over this many lanes.
_LANES = 8
_BATCH_VALUES, _BATCH_WINDOWS = 1_200_000, 10_000


@dataclass(frozen=True)
class Rows:
    """The rows of some series, end to end."""

    columns: np.ndarray  # (K, N), finite
    weights: np.ndarray  # (N,) precisions or a mask; 0 for a row to leave out
    intercept: bool  # whether column 0 is the constant

    @cached_property
    def gains(self) -> np.ndarray:
        """The square roots of the weights, (N,)."""
        return self.weights if self.weights.dtype == bool else np.sqrt(self.weights)

    @cached_property
    def used(self) -> np.ndarray:
        """The rows that have weight."""
        return np.flatnonzero(self.weights)


@dataclass(frozen=True)
class Runs:
    """Runs of windows that end `step` rows apart. Each array is (B,)."""

    start: np.ndarray  # the first row of the run's series
    end: np.ndarray  # the last row of its first window
    count: np.ndarray  # of its windows
    number: np.ndarray  # of its first window, among all
    step: int
    length: int | None  # of a window; None reaches back to the series' start

    def take(self, runs: np.ndarray | slice) -> Runs:
        """Return some of the runs."""
        arrays = self.start[runs], self.end[runs], self.count[runs], self.number[runs]
        return Runs(*arrays, self.step, self.length)

    def skip(self, windows: np.ndarray) -> Runs:
        """Drop some windows from the start of each run."""
        arrays = self.end + windows * self.step, self.count - windows, self.number + windows
        return Runs(self.start, *arrays, self.step, self.length)

    @property
    def begin(self) -> np.ndarray:
        """The first row of each run's first window."""
        return self.start if self.length is None else self.end - self.length + 1

    @cached_property
    def places(self) -> np.ndarray:
        """Each sum's place in its run, (lanes, depth, 1). A place may be past the run's end."""
        longest = int(self.count.max())
        lanes = min(_LANES, longest)
        return np.arange(lanes)[:, None, None] + np.arange(0, longest, lanes)[:, None]

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Repeat values (..., B) for each of their run's sums."""
        return np.tile(values, self.places.size)

    def numbers(self) -> np.ndarray:
        """Return the number of each sum's window, or -1."""
        return np.where(self.places < self.count, self.number + self.places, -1).ravel()

    def batches(self, n_columns: int) -> Iterator[Runs]:
        """Cut one run for each series into batches whose sums stay in cache."""
        most = min(_BATCH_WINDOWS, _BATCH_VALUES // (n_columns * (n_columns + self.step)) + 1)
        longest = most if self.length is None else min(most, -(-self.length // self.step))
        pieces = -(-self.count // longest)
        piece = np.arange(pieces.sum()) - np.repeat(pieces.cumsum() - pieces, pieces)
        runs = self.take(np.repeat(np.arange(len(pieces)), pieces)).skip(piece * longest)
        np.minimum(runs.count, longest, out=runs.count)
        runs, at = runs.take(np.argsort(-runs.count, kind="stable")), 0
        while at < len(runs.count):
            size = max(1, most // int(runs.count[at]))
            yield runs.take(slice(at, at + size))
            at += size


@dataclass(frozen=True)
class Frame:
    """The coordinates in which each run's rows are summed: (row - centre) @ basis."""

    rows: Rows
    centre: np.ndarray  # (K, B)
    basis: np.ndarray | None = None  # (B, K, K)

    @classmethod
    def of(cls, rows: Rows, runs: Runs) -> Frame:
        """Centre each run on a row that all its windows hold, which bounds the digits lost."""
        if not rows.intercept or not len(rows.used):
            return cls(rows, np.zeros((len(rows.columns), len(runs.end))))
        pivot = np.searchsorted(rows.used, runs.end, side="right") - 1
        if runs.length is None:
            pivot = np.minimum(pivot, np.searchsorted(rows.used, runs.start))
        centre = rows.columns[:, rows.used[pivot.clip(0)]]
        centre[0] = 0.0
        return cls(rows, centre)

    def _gather(self, index: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Return weighted rows, (K, ..., B), for an index (..., B); 0 where not wanted."""
        values = self.rows.columns.take(index, axis=1, mode="clip")
        values -= np.expand_dims(self.centre, tuple(range(1, index.ndim)))
        values *= (self.rows.gains.take(index, mode="clip") * wanted).astype(np.float64)
        if self.basis is None:
            return values
        by_run = np.ascontiguousarray(values.reshape(len(values), -1, index.shape[-1]).T)
        return np.ascontiguousarray((by_run @ self.basis).T).reshape(values.shape)

    def total(self, begin: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """Sum the products of each run's rows from `begin` up to `stop`, (K, K, B)."""
        n_columns, widest = len(self.centre), int((stop - begin).max())
        total = np.zeros((len(begin), n_columns, n_columns))
        stride = _BATCH_VALUES // (4 * n_columns * len(begin)) + 1
        for offset in range(0, widest, stride):
            index = begin + np.arange(offset, min(offset + stride, widest))[:, None]
            values = np.ascontiguousarray(self._gather(index, index < stop).transpose(2, 0, 1))
            total += values @ values.swapaxes(1, 2)
        return total.transpose(1, 2, 0)

    def _products(self, first: np.ndarray, wanted: np.ndarray, step: int) -> Iterator[np.ndarray]:
        """Yield, for each column, its products with those up to it, summed over `step` rows."""
        values = self._gather(first + np.arange(step)[:, None, None, None], wanted)
        for j, column in enumerate(values):
            if step == 1:
                yield values[: j + 1, 0] * column
            else:
                yield np.einsum("kg...,g...->k...", values[: j + 1], column)

    def sums(self, runs: Runs, common: np.ndarray) -> np.ndarray:
        """Return the lower triangles, (K, K, sums), given the total of each run's common rows."""
        places, step, n_columns = runs.places, runs.step, len(self.centre)
        sums = np.empty((n_columns, n_columns, *places.shape[:2], len(runs.end)))
        wanted = (places > 0) & (places < runs.count)
        later = self._products(runs.end + 1 + (places - 1) * step, wanted, step)
        earlier = None
        if runs.length is not None:
            earlier = self._products(runs.begin + places * step, places < runs.count - 1, step)
        for j, products in enumerate(later):
            offsets = _scan(products) + common[j, : j + 1, None]
            if earlier is not None:
                before = next(earlier)
                offsets += _scan(before[:, ::-1, ::-1])[:, ::-1]
                products += before
            np.add(products, offsets[:, None], out=sums[j, : j + 1])
            sums[j, j + 1 :] = 0.0
        return sums.reshape(n_columns, n_columns, -1)


def common_rows(runs: Runs) -> tuple[np.ndarray, np.ndarray]:
    """Return the range of the rows that all windows of each run hold."""
    leaving = 0 if runs.length is None else (runs.count - 1) * runs.step
    return runs.begin + leaving, runs.end + 1


def _scan(values: np.ndarray) -> np.ndarray:
    """Accumulate (m, lanes, depth, B) across the lanes; return what earlier depths add to each."""
    for lane in range(1, values.shape[1]):
        values[:, lane] += values[:, lane - 1]
    offsets = np.zeros(values[:, 0].shape)
    np.cumsum(values[:, -1, :-1], axis=1, out=offsets[:, 1:])
    return offsets


def window_sums(rows: Rows, series: Runs) -> Iterator[tuple[Runs, Frame, np.ndarray]]:
    """Yield the sums of all windows, a batch of runs at a time."""
    known: tuple[int, np.ndarray, np.ndarray, np.ndarray] | None = None
    for runs in series.batches(len(rows.columns)):
        frame, (begin, stop) = Frame.of(rows, runs), common_rows(runs)
        is_growing = runs.length is None and len(begin) == 1
        # A long series' growing window starts from the total of its previous run.
        if is_growing and known and known[0] == begin[0] and (known[1] == frame.centre).all():
            common = known[3] + frame.total(known[2], stop)
        else:
            common = frame.total(begin, stop)
        known = (int(begin[0]), frame.centre, stop, common) if is_growing else None
        yield runs, frame, frame.sums(runs, common)
