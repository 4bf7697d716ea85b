"""The design matrices of a block of series, stored without repeating shared columns.

Shapes: S series, T time slots, k columns. An axis written `1|S` has length 1 when every series
has the same values.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# A long design is built this many values at a time, so that a slab stays in cache.
SLAB_VALUES = 250_000
_SHORTEST_SLAB = 2_048


@dataclass(frozen=True)
class Slab:
    """Some time slots of a design. Every value is finite, even in slots that are not used."""

    shared: np.ndarray  # (ks, T): columns that are the same in every series
    own: np.ndarray  # (S, ko, T)
    is_own: np.ndarray  # (k,) bool, in column order
    # (S, k), added to the columns. It lets trends with different origins stay shared.
    shift: np.ndarray | None = None

    @classmethod
    def of(
        cls, columns: Sequence[np.ndarray], shape: tuple[int, int], shift: np.ndarray | None = None
    ) -> Slab:
        """Stack columns, each (1|S, T), for `shape` = (S, T). Missing values become 0."""
        is_own = np.array([len(column) > 1 for column in columns], dtype=bool)
        n_own = int(is_own.sum())
        shared = np.empty((len(columns) - n_own, shape[1]))
        own = np.empty((shape[0], n_own, shape[1]))
        shared_rows, own_rows = iter(shared), iter(own.swapaxes(0, 1))
        for column in columns:
            next(own_rows if len(column) > 1 else shared_rows)[...] = column
        for values in (shared, own):
            if not np.isfinite(values.sum()):
                np.copyto(values, 0.0, where=~np.isfinite(values))
        return cls(shared, own, is_own, shift)

    @property
    def is_shared(self) -> bool:
        """Whether all series have the same matrix."""
        return not self.own.shape[1] and self.shift is None

    def dense(self) -> np.ndarray:
        """Return the matrices, (1|S, T, k)."""
        if self.is_shared:
            return self.shared.T[None]
        columns = np.empty((len(self.own), len(self.is_own), self.own.shape[2]))
        columns[:, ~self.is_own] = self.shared
        columns[:, self.is_own] = self.own
        if self.shift is not None:
            moved = np.flatnonzero(self.shift.any(axis=0))
            columns[:, moved] += self.shift[:, moved, None]
        return columns.swapaxes(1, 2)

    def dot(self, coef: np.ndarray) -> np.ndarray:
        """Return X b, (S, T), for coefficients (S, k)."""
        values = coef[:, ~self.is_own] @ self.shared
        if self.own.shape[1]:
            values += (coef[:, None, self.is_own] @ self.own)[:, 0]
        if self.shift is not None:
            values += (coef * self.shift).sum(axis=1, keepdims=True)
        return values

    def cross(self, values: np.ndarray) -> np.ndarray:
        """Return X'v, (S, k), for finite values (S, T)."""
        products = np.empty((len(values), len(self.is_own)))
        products[:, ~self.is_own] = values @ self.shared.T
        products[:, self.is_own] = (self.own @ values[:, :, None])[:, :, 0]
        if self.shift is not None:
            products += self.shift * values.sum(axis=1, keepdims=True)
        return products

    def take(self, series: np.ndarray) -> Slab:
        """Return the slab of some of the series."""
        shift = None if self.shift is None else self.shift[series]
        return Slab(self.shared, self.own[series], self.is_own, shift)


@dataclass(frozen=True)
class Design:
    """The design matrices of S series. A long one is built slab by slab, and is never whole."""

    shape: tuple[int, int, int]  # (S, T, k)
    intercept: bool  # whether column 0 is the constant
    build: Callable[[slice], Slab]

    @classmethod
    def from_dense(cls, x: np.ndarray, n_series: int, intercept: bool) -> Design:
        """Wrap matrices (1|S, T, k)."""
        columns = list(np.moveaxis(x, 2, 0))
        if intercept:
            columns[0] = columns[0][:1]

        def build(slots: slice) -> Slab:
            shape = (n_series, slots.stop - slots.start)
            return Slab.of([column[:, slots] for column in columns], shape)

        return cls((n_series, x.shape[1], x.shape[2]), intercept, build)

    @staticmethod
    def slab_slots(n_slots: int, n_columns: int) -> list[slice]:
        """Cut a design's slots into slabs."""
        length = max(_SHORTEST_SLAB, SLAB_VALUES // max(n_columns, 1))
        return [slice(a, min(a + length, n_slots)) for a in range(0, max(n_slots, 1), length)]

    @cached_property
    def _whole(self) -> Slab:
        return self.build(slice(0, self.shape[1]))

    def slabs(self) -> Iterator[tuple[slice, Slab]]:
        """Yield each slab with its slots. A design of one slab is built only once."""
        parts = self.slab_slots(*self.shape[1:])
        for slots in parts:
            yield slots, self._whole if len(parts) == 1 else self.build(slots)

    def map(self, function: Callable[[slice, Slab], np.ndarray]) -> np.ndarray:
        """Apply a function to every slab, and join the results along axis 1, the slots."""
        parts = [function(slots, slab) for slots, slab in self.slabs()]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def dense(self) -> np.ndarray:
        """Return the whole matrices, (1|S, T, k). Do not write to them."""
        return self.map(lambda _, slab: slab.dense())

    def dot(self, coef: np.ndarray) -> np.ndarray:
        """Return X b, (S, T), for finite coefficients (S, k)."""
        return self.map(lambda _, slab: slab.dot(coef))

    def cross(self, values: np.ndarray) -> np.ndarray:
        """Return X'v, (S, k), for finite values (S, T)."""
        return np.sum([slab.cross(values[:, slots]) for slots, slab in self.slabs()], axis=0)

    def take(self, series: np.ndarray) -> Design:
        """Return the design of some of the series, given by index."""
        is_whole = len(self.slab_slots(*self.shape[1:])) == 1

        def build(slots: slice) -> Slab:
            return (self._whole if is_whole else self.build(slots)).take(series)

        return Design((len(series), *self.shape[1:]), self.intercept, build)
