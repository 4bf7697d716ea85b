"""Puts rows in order of series and time, with as little work as their present order allows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tslm.data.arrays import Array, Ints, as_ints, distinct, ranges
from tslm.data.encoding import encode, run_starts
from tslm.data.factor import Factor
from tslm.data.source import Column
from tslm.errors import DataError


@dataclass(frozen=True)
class RowOrder:
    """A permutation: none, or `rows`, which counts blocks of `width` consecutive rows."""

    rows: Array | None = None
    width: int = 1

    def apply(self, values: Array) -> Array:
        """Return a new array of the values in this order."""
        if self.rows is None:
            return values.copy()
        if self.width == 1:
            return values[self.rows]
        return values.reshape(-1, self.width)[self.rows].ravel()


@dataclass(frozen=True)
class Groups:
    """Which series each row belongs to.

    Attributes:
        keys: Each key's value by series, the series sorted by key.
        series: The series of each run of rows, or of each row if `heads` is None.
        heads: The first row of each run.
    """

    keys: dict[str, Factor]
    series: Array
    heads: Ints | None
    n_rows: int
    n_series: int

    @property
    def run_lengths(self) -> Ints:
        """The rows in each run."""
        assert self.heads is not None
        lengths = np.empty_like(self.heads)
        lengths[:-1], lengths[-1] = self.heads[1:], self.n_rows
        return lengths - self.heads

    @property
    def is_grouped(self) -> bool:
        """Whether each series' rows are together."""
        return self.heads is not None and self.heads.size == self.n_series

    def by_row(self) -> Array:
        """Return the series of every row."""
        return self.series if self.heads is None else np.repeat(self.series, self.run_lengths)


def group_rows(columns: dict[str, Column], n_rows: int, unsorted: str | None = None) -> Groups:
    """Find the series from the key columns; the key `unsorted` keeps its order of appearance."""
    if not columns:
        return Groups({}, np.zeros(1, np.int64), np.zeros(1, np.int64), n_rows, 1)
    heads = run_starts(list(columns.values()), n_rows)
    factors = {}
    for name, column in columns.items():
        factor = encode(column if heads is None else column.take(heads), name, name == unsorted)
        if factor.codes.min() < 0:
            at = int(factor.codes.argmin())
            raise DataError(
                f"The key {name!r} is missing in row {(at if heads is None else heads[at]) + 1:,}. "
                "Fill it in, as in .fillna('unknown'), or drop such rows."
            )
        factors[name] = factor
    series, n_series = number_combinations(list(factors.values()))
    if len(factors) == 1 and n_series == len(factor.levels):
        keys = {name: replace(factor, codes=np.arange(n_series, dtype=np.int32))}
    else:
        examples = np.empty(n_series, dtype=np.intp)
        examples[series] = np.arange(series.size)
        keys = {name: factor.take(examples) for name, factor in factors.items()}
    if heads is not None and heads.size > n_series:
        # Equal text at different addresses splits a run.
        is_new = np.append(True, series[1:] != series[:-1])
        heads, series = heads[is_new], series[is_new]
    return Groups(keys, series, heads, n_rows, n_series)


def number_combinations(factors: list[Factor]) -> tuple[Array, int]:
    """Number the distinct combinations of codes from 0, in sorted order, and count them."""
    numbers: Array = factors[0].codes
    count = len(factors[0].levels)
    for factor in factors[1:]:
        if count * len(factor.levels) > 4 * numbers.size:
            numbers, count = _ranks(numbers, count)
        numbers = as_ints(numbers) * len(factor.levels) + factor.codes
        count *= len(factor.levels)
    return _ranks(numbers, count)


def _ranks(numbers: Array, bound: int) -> tuple[Array, int]:
    if bound > 4 * numbers.size:
        found, ranks = np.unique(numbers, return_inverse=True)
        return ranks, found.size
    used = np.zeros(bound, dtype=bool)
    used[numbers] = True
    count = int(np.count_nonzero(used))
    return (numbers if count == bound else (np.cumsum(used) - 1).take(numbers)), count


def is_rising(values: Array, heads: Ints) -> bool:
    """Tell whether values rise strictly within each run."""
    rises = values[1:] > values[:-1]
    rises[heads[1:] - 1] = True
    return bool(rises.all())


def order_rows(groups: Groups, steps: Ints | None) -> tuple[RowOrder, Ints]:
    """Return the order by series and step (stable without steps), and each series' row count."""
    if groups.is_grouped and groups.heads is not None:
        if steps is None or is_rising(steps, groups.heads):
            return _order_runs(groups.series, groups.heads, groups.run_lengths)
    series = groups.by_row()
    lengths = np.bincount(series, minlength=groups.n_series)
    if steps is None:
        return RowOrder(np.argsort(series, kind="stable")), lengths
    rows = _place(series, steps, groups.n_series)
    return RowOrder(_sort(series, steps) if rows is None else rows), lengths


def _order_runs(series: Array, heads: Ints, lengths: Ints) -> tuple[RowOrder, Ints]:
    if (series[1:] > series[:-1]).all():
        return RowOrder(), lengths
    runs = np.empty(series.size, dtype=np.intp)
    runs[series] = np.arange(series.size)
    if (lengths == lengths[0]).all():
        return RowOrder(runs, int(lengths[0])), lengths
    return RowOrder(ranges(heads[runs], lengths[runs])), lengths[runs]


def _place(series: Array, steps: Ints, n_series: int) -> Array | None:
    """Order rows by writing each into its own slot; None if slots are too many, or shared."""
    low, high = int(steps.min()), int(steps.max())
    n_slots = (high - low + 1) * n_series
    if n_slots <= 4 * steps.size:
        origins = np.arange(n_series) * (high - low + 1) - low
    else:
        first, last = np.full(n_series, high), np.full(n_series, low)
        np.minimum.at(first, series, steps)
        np.maximum.at(last, series, steps)
        spans = last - first + 1
        if spans.sum(dtype=np.float64) > 4 * steps.size:
            return None
        n_slots, origins = int(spans.sum()), np.cumsum(spans) - spans - first
    slots = origins.take(series)
    slots += steps
    kind = np.int32 if steps.size < 2**31 else np.int64
    table = np.full(n_slots, -1, dtype=kind)
    table[slots] = np.arange(steps.size, dtype=kind)
    rows = table if n_slots == steps.size and table.min() >= 0 else table[table >= 0]
    return rows if rows.size == steps.size else None


def _sort(series: Array, steps: Ints) -> Array:
    found = distinct(steps)
    return np.argsort(as_ints(series) * found.size + np.searchsorted(found, steps))
