"""Fit every subset of terms, each from a smaller one at the cost of its last term alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.linalg.projection import Projection

# How many values a batch of fits may hold and still stay in cache.
_BATCH_VALUES = 250_000


@dataclass(frozen=True)
class Space:
    """The candidates of a search. Each group gives a candidate one of its options, or none.

    Options are numbered through all groups, and their columns wait in that order.
    """

    options: tuple[int, ...]  # how many each group has
    widths: tuple[int, ...]  # the columns in one option of each group
    min_terms: int
    max_terms: int

    def count(self) -> int:
        """Return the number of candidates."""
        by_size = [1] + [0] * self.max_terms
        for options in self.options:
            by_size[1:] = [a + options * b for a, b in zip(by_size[1:], by_size, strict=False)]
        return sum(by_size[self.min_terms :])


@dataclass(frozen=True)
class _Batch:
    """Fits that have settled every group before `group`."""

    group: int
    fits: Projection  # (S, N)
    chosen: np.ndarray  # (N, max_terms): options, then -1
    size: np.ndarray  # (N,)

    def take(self, which: np.ndarray | slice) -> _Batch:
        return _Batch(self.group, self.fits.take(which), self.chosen[which], self.size[which])

    def where(self, wanted: np.ndarray) -> list[_Batch]:
        """Return the wanted fits as one batch, or none."""
        if wanted.all():
            return [self]
        return [self.take(wanted)] if wanted.any() else []


def walk(start: Projection, space: Space) -> Iterator[tuple[np.ndarray, Projection]]:
    """Yield all candidates in batches: their options (N, max_terms), and their fits (S, N)."""
    empty = np.full((1, space.max_terms), -1, dtype=np.int16)
    root = _Batch(0, start.take(None), empty, np.zeros(1, dtype=int))
    if not space.min_terms:
        yield root.chosen, root.fits
    n_groups, stack = len(space.options), [root] if space.max_terms else []
    while stack:
        batch = stack.pop()
        group, n_fits = batch.group, len(batch.size)
        options, width = space.options[group], space.widths[group]
        is_last = group + 1 == n_groups
        n_series, _, n_columns, n_rows = batch.fits.values.shape
        is_final = batch.size + 1 == space.max_terms
        carried = 1 if is_final.all() else n_columns - options * width
        most = max(1, _BATCH_VALUES // (n_series * options * (carried + width) * n_rows))
        if n_fits > most:
            length = -(-n_fits // -(-n_fits // most))
            stack += [batch.take(slice(a, a + length)) for a in range(0, n_fits, length)]
            continue

        later = slice(options * width, None)
        if is_last:
            final = _branch(batch, space, later)
            yield final.chosen, final.fits
            continue
        for part in batch.where(is_final):
            final = _branch(part, space, slice(-1, None))
            yield final.chosen, final.fits
        passed = _Batch(group + 1, batch.fits.waiting(later), batch.chosen, batch.size)
        onward = passed.where(batch.size + n_groups - group > space.min_terms)
        for part in batch.where(~is_final):
            onward.append(_branch(part, space, later))
            for grown in onward[-1].where(onward[-1].size >= space.min_terms):
                yield grown.chosen, grown.fits
        is_small = sum(part.fits.values.size for part in onward) < _BATCH_VALUES
        stack += [_joined(onward)] if is_small and len(onward) > 1 else onward


def _branch(batch: _Batch, space: Space, carried: slice) -> _Batch:
    """Add each option of the batch's group to each fit."""
    options, width = space.options[batch.group], space.widths[batch.group]
    columns = batch.fits.values[:, :, : options * width]
    columns = columns.reshape(*columns.shape[:2], options, width, columns.shape[3])
    chosen, size = batch.chosen.repeat(options, axis=0), batch.size.repeat(options)
    place = np.arange(len(size))
    chosen[place, size] = sum(space.options[: batch.group]) + place % options
    return _Batch(batch.group + 1, batch.fits.waiting(carried).branched(columns), chosen, size + 1)


def _joined(batches: list[_Batch]) -> _Batch:
    return _Batch(
        batches[0].group,
        Projection.joined([batch.fits for batch in batches]),
        np.concatenate([batch.chosen for batch in batches]),
        np.concatenate([batch.size for batch in batches]),
    )
