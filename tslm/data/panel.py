"""Many series in flat arrays, sorted once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tslm.data import keys as key_tools
from tslm.data.arrays import Floats, Ints, as_ints, distinct, ranges
from tslm.data.calendar import Calendar
from tslm.data.columns import as_numbers, joined, missing_like
from tslm.data.factor import Factor
from tslm.data.layout import Layout
from tslm.data.lookup import RowFinder
from tslm.data.ordering import Groups, number_combinations, order_rows
from tslm.errors import DataError, suggest

_EARLY_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Panel:
    """S series over N flat rows. One series is a panel of one.

    Attributes:
        calendar: What the steps mean.
        layout: The shape of the user's frame.
        keys: Each key's value, by series.
        steps: (N,) each row's time, rising within a series.
        columns: (N,) values by name.
        starts: (S,) each series' first row. Ranges may overlap or skip rows, since selections and
            backtest folds are views of the same flat arrays.
        stops: (S,) the row after each series' last.
        origins: (S,) the step at which `trend()` is 1.
    """

    calendar: Calendar
    layout: Layout
    keys: dict[str, Factor]
    steps: Ints
    columns: dict[str, Floats | Factor]
    starts: Ints
    stops: Ints
    origins: Ints

    @property
    def n_series(self) -> int:
        """The number of series."""
        return len(self.starts)

    @cached_property
    def lengths(self) -> Ints:
        """The rows in each series."""
        return self.stops - self.starts

    @cached_property
    def first(self) -> Ints:
        """Each series' first step; the origin, for a series without rows."""
        return self._step_at(self.starts, self.origins)

    @cached_property
    def last(self) -> Ints:
        """Each series' last step; the one before the origin, for a series without rows."""
        return self._step_at(self.stops - 1, self.origins - 1)

    def _step_at(self, rows: Ints, if_empty: Ints) -> Ints:
        if self.steps.size == 0:
            return if_empty
        return np.where(self.lengths > 0, self.steps.take(rows, mode="clip"), if_empty)

    @cached_property
    def is_gapless(self) -> bool:
        """Whether every series has a row at each step from its first to its last."""
        return bool((self.last - self.first + 1 == self.lengths).all())

    @cached_property
    def is_whole(self) -> bool:
        """Whether the series cover the flat rows once, in order."""
        edges = np.concatenate([[0], self.stops])
        return bool(edges[-1] == self.steps.size and (edges[:-1] == self.starts).all())

    @cached_property
    def _shared(self) -> dict[str, RowFinder]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        """Leave caches out of a pickle."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def take(self, series: ArrayLike) -> Panel:
        """Return a view of some series."""
        chosen = np.asarray(series)
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else as_ints(chosen)
        return self.window(chosen, self.starts[chosen], self.stops[chosen])

    def window(self, series: ArrayLike, starts: ArrayLike, stops: ArrayLike) -> Panel:
        """Return a view whose series are flat row ranges of these series; keys may repeat."""
        chosen = as_ints(series)
        keys = {name: key.take(chosen) for name, key in self.keys.items()}
        view = replace(
            self,
            keys=keys,
            starts=as_ints(starts),
            stops=as_ints(stops),
            origins=self.origins[chosen],
        )
        view.__dict__["_shared"] = self._shared
        return view

    def rows(self) -> tuple[Ints, Ints]:
        """Return the series and the flat row of every row, in order."""
        series = np.repeat(np.arange(self.n_series), self.lengths)
        return series, np.arange(series.size) if self.is_whole else ranges(
            self.starts, self.lengths
        )

    def locate(self, series: ArrayLike, steps: ArrayLike) -> Ints:
        """Return the flat row of each series at each step, or -1; the arguments broadcast."""
        which, when = as_ints(series), as_ints(steps)
        inside = (when >= self.first[which]) & (when <= self.last[which])
        if self.is_gapless:
            return np.where(inside, (self.starts - self.first)[which] + when, -1)
        if "finder" not in self._shared:
            self._shared["finder"] = RowFinder(self.steps)
        return np.where(
            inside, self._shared["finder"].find(self.starts, self.stops, which, when), -1
        )

    def distinct_steps(self) -> Ints:
        """Return the sorted steps at which any series has a row."""
        return self._distinct_steps

    @cached_property
    def _distinct_steps(self) -> Ints:
        if self.n_series == 1:
            return self.steps[self.starts[0] : self.stops[0]]
        if self.is_gapless:
            return _union(self.first, self.last + 1)
        steps = self.steps if self.is_whole else self.steps[_union(self.starts, self.stops)]
        # In most panels the first few series already hold every step.
        early = distinct(steps[:_EARLY_ROWS])
        holds_all = early.size == int(self.last.max()) - int(self.first.min()) + 1
        return early if holds_all or steps.size <= _EARLY_ROWS else distinct(steps)

    def describe(self, series: int) -> str:
        """Name one series, as in "State='NSW', Industry='x'"; empty without keys."""
        return ", ".join(
            f"{name}={key.levels[key.codes[series]]!r}" for name, key in self.keys.items()
        )

    def key_columns(self, series: ArrayLike) -> dict[str, Any]:
        """Return the keys of these series as pandas arrays, text as categoricals."""
        return {name: key.to_pandas(series) for name, key in self.keys.items()}

    def key_codes(self, name: str) -> Factor:
        """Return one key, by series."""
        if name not in self.keys:
            raise DataError(
                f"{name!r} is not a key.{suggest(name, self.keys) or ' There are none.'}"
            )
        return self.keys[name]

    def match(self, other: Panel) -> Ints:
        """Return the index here of each of `other`'s series, or -1, by the keys that both have."""
        return key_tools.match(self.keys, self.n_series, other.keys, other.n_series)

    def where(self, /, **keys: Any) -> Ints:
        """Return the series whose keys have these values, or are in these lists."""
        chosen = np.ones(self.n_series, dtype=bool)
        for name, wanted in keys.items():
            chosen &= key_tools.has_value(self.key_codes(name), name, wanted)
        if not chosen.any():
            asked = ", ".join(f"{name}={value!r}" for name, value in keys.items())
            raise DataError(f"No series has {asked}.")
        return np.flatnonzero(chosen)

    def column(self, name: str) -> Floats | Factor:
        """Return a column, a key or an integer time index, by flat row."""
        if name in self.columns:
            return self.columns[name]
        if name == self.layout.time_name:
            if self.calendar.is_dated:
                raise DataError(
                    f"{name!r} is the time, and a date cannot be a predictor. "
                    "Use trend() or season() instead."
                )
            return self.calendar.numbers(self.steps)
        if name not in self.keys:
            known = [*self.columns, *self.keys]
            raise DataError(f"The data have no column {name!r}.{suggest(name, known)}")
        key = self.keys[name]
        filled = np.flatnonzero(self.lengths)
        filled = filled[np.argsort(self.starts[filled], kind="stable")]
        counts = np.diff(self.starts[filled], prepend=0, append=self.steps.size)
        flat = replace(key, codes=np.repeat(np.append(np.int32(-1), key.codes[filled]), counts))
        is_numeric = key.dtype not in ("category", "ordered") and not key.is_boolean
        return as_numbers(flat) if is_numeric and not isinstance(key.levels[0], str) else flat

    def with_series(self, other: Panel, which: ArrayLike) -> Panel:
        """Add series without rows that carry the keys of `other`'s, and end where those begin."""
        chosen = np.arange(other.n_series)[np.asarray(which)] if np.size(which) else as_ints([])
        keys = {
            name: key.followed_by(other.key_codes(name).take(chosen))
            for name, key in self.keys.items()
        }
        origins = other.first[chosen]
        if other.calendar.is_row_order and not self.calendar.is_row_order:
            origins = np.full(chosen.size, self.last.max() + 1)
        end = np.full(chosen.size, self.steps.size)
        starts, stops = np.append(self.starts, end), np.append(self.stops, end)
        return replace(
            self, keys=keys, starts=starts, stops=stops, origins=np.append(self.origins, origins)
        )

    def appended(self, other: Panel) -> Panel:
        """Return the rows of both panels, keeping origins; a repeated time is an error."""
        if other.calendar.is_row_order and not self.calendar.is_row_order:
            raise DataError(f"The new rows need their time, {self.layout.time_name!r}.")
        places = self.match(other)
        unseen = np.flatnonzero(places < 0)
        places[unseen] = self.n_series + np.arange(unseen.size)
        both = self.with_series(other, unseen)
        ranks = number_combinations(list(both.keys.values()))[0] if both.keys else as_ints([0])
        (own_series, own_rows), (new_series, new_rows) = self.rows(), other.rows()
        new_series, new_steps = places[new_series], other.steps[new_rows]
        if self.calendar.is_row_order:
            new_steps = new_steps + both.last[new_series]
        series = ranks[np.concatenate([own_series, new_series])]
        steps = np.concatenate([self.steps[own_rows], new_steps])
        groups = Groups({}, series, None, series.size, both.n_series)
        order, lengths, steps = order_rows(groups, steps)
        columns: dict[str, Floats | Factor] = {}
        for name, own in self.columns.items():
            new = other.columns.get(name, missing_like(own, other.steps.size))
            values = joined(own.take(own_rows), new.take(new_rows))
            columns[name] = values.take(order.apply(np.arange(steps.size)))
        stops = np.cumsum(lengths)
        result = replace(
            both.take(np.argsort(ranks)),
            steps=steps,
            columns=columns,
            starts=stops - lengths,
            stops=stops,
        )
        result.refuse_repeats("Leave out the rows that the data already have.")
        return result

    def refuse_repeats(self, advice: str | Callable[[], str]) -> None:
        """Raise an error that shows a repeated (key, time), if there is one.

        Advice that is costly to work out may be given as a function.
        """
        repeats = self.steps[1:] == self.steps[:-1]
        repeats[self.starts[(self.starts > 0) & (self.lengths > 0)] - 1] = False
        if repeats.any():
            row, advice = int(repeats.argmax()), advice if isinstance(advice, str) else advice()
            series = self.describe(int(np.searchsorted(self.stops, row, side="right")))
            raise DataError(
                f"The time {self.layout.time_name} = {self.calendar.label(self.steps[row])} is "
                f"repeated{f' in the series {series}' if series else ''}. {advice}"
            )

    def to_frame(self) -> pd.DataFrame:
        """Return the rows as a frame laid out like the input."""
        series, rows = self.rows()
        values = self.labels(series, self.steps[rows])
        for name, column in self.columns.items():
            values[name] = column.to_pandas(rows) if isinstance(column, Factor) else column[rows]
        return self.layout.frame(values, rows.size)

    def labels(self, series: Ints, steps: Ints) -> dict[str, Any]:
        """Return the key and time columns of a frame like the input; row order has no time."""
        values = self.key_columns(series)
        if not self.calendar.is_row_order:
            values[self.layout.time_name] = self.calendar.times(steps)
        return values


def _union(starts: Ints, stops: Ints) -> Ints:
    """Return the sorted numbers that lie in any of the ranges."""
    order = np.argsort(starts, kind="stable")
    starts, stops = starts[order], stops[order]
    starts[1:] = np.maximum(starts[1:], np.maximum.accumulate(stops)[:-1])
    return ranges(starts, np.maximum(stops - starts, 0))
