"""Puts rows in order of series and time, with as little work as their present order allows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tslm.data.arrays import Array, Ints, as_ints, ranges
from tslm.data.encoding import encode, run_starts
from tslm.data.factor import Factor
from tslm.data.source import Column
from tslm.errors import DataError


@dataclass(frozen=True)
class RowOrder:
    """A permutation of rows.

    Attributes:
        rows: The blocks of `width` consecutive rows, in their new order; None if nothing moves.
        may_repeat: Whether a series may have two rows at one time.
    """

    rows: Array | None = None
    width: int = 1
    may_repeat: bool = False

    def apply(self, values: Array) -> Array:
        """Return a new array of the values in this order."""
        if self.rows is None:
            return values.copy()
        if self.width == 1:
            return values.take(self.rows)
        return values.reshape(-1, self.width).take(self.rows, axis=0).ravel()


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


def _is_rising(values: Array, heads: Ints) -> bool:
    """Tell whether values rise strictly within each run."""
    rises = values[1:] > values[:-1]
    rises[heads[1:] - 1] = True
    return bool(rises.all())


def order_rows(groups: Groups, steps: Ints | None) -> tuple[RowOrder, Ints, Ints]:
    """Return the order by series and step, each series' row count, and the steps in that order.

    Without steps, each series keeps its order of rows, and the steps returned are empty.
    """
    heads = groups.heads if groups.is_grouped else None
    if heads is not None and (steps is None or _is_rising(steps, heads)):
        order, lengths = _order_runs(groups.series, heads, groups.run_lengths)
    else:
        series = groups.by_row()
        placed = None if steps is None else _place(series, steps, groups.n_series)
        if placed is not None:
            return placed
        order = RowOrder(_sort(series, steps), may_repeat=steps is not None)
        lengths = np.bincount(series, minlength=groups.n_series)
    if steps is None:
        return order, lengths, np.zeros(0, np.int64)
    return order, lengths, steps if order.rows is None else order.apply(steps)


def _order_runs(series: Array, heads: Ints, lengths: Ints) -> tuple[RowOrder, Ints]:
    if (series[1:] > series[:-1]).all():
        return RowOrder(), lengths
    runs = np.empty(series.size, dtype=np.intp)
    runs[series] = np.arange(series.size)
    if (lengths == lengths[0]).all():
        return RowOrder(runs, int(lengths[0])), lengths
    return RowOrder(ranges(heads[runs], lengths[runs])), lengths[runs]


def _place(series: Array, steps: Ints, n_series: int) -> tuple[RowOrder, Ints, Ints] | None:
    """Order rows by writing each into its own slot; None if slots are too many, or shared."""
    low, high = int(steps.min()), int(steps.max())
    first, last = np.full(n_series, low), np.full(n_series, high)
    if (high - low + 1) * n_series > 4 * steps.size:
        first, last = last, first
        np.minimum.at(first, series, steps)
        np.maximum.at(last, series, steps)
    spans = np.maximum(last - first + 1, 0)
    if spans.sum(dtype=np.float64) > 4 * steps.size:
        return None
    ends = np.cumsum(spans)
    origins = ends - spans - first
    slots = origins.take(series)
    slots += steps
    # Narrow row numbers keep more of the table in cache while it is written at random.
    kind = np.int32 if steps.size < 2**31 else np.int64
    table = np.full(ends[-1], -1, dtype=kind)
    table[slots] = np.arange(steps.size, dtype=kind)
    del slots
    if table.size == steps.size and table.min() >= 0:
        return RowOrder(table), spans, ranges(first, spans)
    used = np.flatnonzero(table >= 0)
    if used.size < steps.size:
        return None
    lengths = np.diff(np.searchsorted(used, ends), prepend=0)
    rows = table.take(used)
    used -= np.repeat(origins, lengths)
    return RowOrder(rows), lengths, used


def _sort(series: Array, steps: Ints | None) -> Array:
    if steps is None:
        return np.argsort(series, kind="stable")
    low = int(steps.min())
    span = int(steps.max()) - low + 1
    if span * (int(series.max()) + 1) >= 2**63:
        return np.lexsort((steps, series))
    return np.argsort(as_ints(series) * span + (steps - low))
