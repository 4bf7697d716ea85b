"""Decides which partition each series lives in, and moves only the rows that are elsewhere."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat

from tslm.api.on_dask.tasks import Lazy, Parts, fetch, kept_one, task
from tslm.data import Factor, Panel
from tslm.data.arrays import ranges
from tslm.data.ordering import Groups, group_rows, number_combinations
from tslm.data.source import Source
from tslm.errors import DataError


@dataclass(frozen=True)
class Directory:
    """Every series of the whole data: its keys, and the partition that is its home."""

    keys: dict[str, Factor]
    homes: np.ndarray

    def take(self, series: np.ndarray) -> Directory:
        """Return some of the series. The keys keep their levels."""
        return Directory({n: key.take(series) for n, key in self.keys.items()}, self.homes[series])

    def where(self, like: Panel, keys: Mapping[str, Any]) -> Directory:
        """Return the series that `select(**keys)` chooses, with its errors."""
        nothing = np.zeros(len(self.homes), dtype=np.int64)
        panel = replace(like, keys=self.keys, starts=nothing, stops=nothing, origins=nothing)
        return self.take(panel.where(**keys))

    def extended(self, other: Directory) -> Directory:
        """Add the series that only a later frame has."""
        if not self.keys or not set(self.keys) <= set(other.keys):
            return self
        keys = {name: key.followed_by(other.keys[name]) for name, key in self.keys.items()}
        firsts = np.unique(number_combinations(list(keys.values()))[0], return_index=True)[1]
        return Directory(keys, np.append(self.homes, other.homes)).take(firsts)

    def replaced(self, other: Directory) -> Directory:
        """Return a later frame's own directory, unless it leaves keys out."""
        return other if set(self.keys) == set(other.keys) else self

    def moved(self, moves: Mapping[int, int]) -> Directory:
        """Return the directory after some partitions have joined others."""
        places = np.arange(self.homes.max() + 1)
        places[list(moves)] = list(moves.values())
        return replace(self, homes=places[self.homes])

    def categories(self) -> dict[str, pd.CategoricalDtype]:
        """Return the type of each key that tables show as a categorical."""
        types = {name: key.to_pandas(slice(0)).dtype for name, key in self.keys.items()}
        return {n: dtype for n, dtype in types.items() if isinstance(dtype, pd.CategoricalDtype)}


@dataclass(frozen=True)
class Survey:
    """One row of each series in a partition, and the series' lengths."""

    heads: pd.DataFrame
    lengths: np.ndarray


@dataclass(frozen=True)
class Routes:
    """Where the series of a frame go."""

    directory: Directory
    # For each input, and each home that it sends rows to: which of its series, or None for all.
    shares: list[dict[int, np.ndarray | None]]
    longest: int  # the most rows in a series


def _groups(frame: pd.DataFrame, keys: Sequence[str]) -> Groups:
    source = Source(frame)
    return group_rows({name: source.get(name) for name in keys}, len(frame))


def stacked(frames: Iterable[pd.DataFrame | None]) -> pd.DataFrame | None:
    """Concatenate frames as Dask does, or return None if they have no rows."""
    filled = [frame for frame in frames if frame is not None and len(frame)]
    return concat(filled) if len(filled) > 1 else next(iter(filled), None)


def survey(frame: pd.DataFrame, keys: Sequence[str]) -> Survey:
    """List the series of a partition."""
    columns = [label for label in frame.columns if str(label) in keys]
    if not len(frame):
        return Survey(frame[columns], np.zeros(0, dtype=np.int64))
    groups = _groups(frame, keys)
    rows = np.empty(groups.n_series, dtype=np.intp)
    rows[groups.series] = np.arange(len(frame)) if groups.heads is None else groups.heads
    lengths = np.bincount(groups.series, None if groups.heads is None else groups.run_lengths)
    return Survey(frame.iloc[rows][columns], lengths.astype(np.int64))


def _numbers(keys: Mapping[str, Factor], names: Sequence[str], count: int) -> np.ndarray:
    factors = [keys[name] for name in names]
    return number_combinations(factors)[0].astype(np.int64) if names else np.zeros(count, np.int64)


def _first_homes(unit: np.ndarray, source: np.ndarray, lengths: np.ndarray, n: int) -> np.ndarray:
    """Give a home to each unit, from the unit, input and length of every surveyed series."""
    pairs = np.unique(unit * n + source)
    units, firsts = np.unique(pairs // n, return_index=True)
    if len(pairs) < len(units) + n:
        # At most the units at the edges of partitions are split, so only those move.
        return np.asarray(pairs[firsts] % n)
    sizes = np.bincount(unit, lengths)
    return np.asarray((sizes.cumsum() - sizes) * n // sizes.sum(), dtype=np.int64)


def _later_homes(own: Groups, known: Directory, whole: Sequence[str]) -> pd.DataFrame:
    """Pair each `series` of a later frame with every `home` that it concerns."""
    shared = [name for name in known.keys if name in own.keys]
    names = whole if set(whole) <= set(shared) else shared
    both = {name: known.keys[name].followed_by(own.keys[name]) for name in names}
    n_known = len(known.homes)
    unit = _numbers(both, names, n_known + own.n_series)
    homes = pd.DataFrame({"unit": unit[:n_known], "home": known.homes}).drop_duplicates()
    series = pd.DataFrame({"unit": unit[n_known:], "series": np.arange(own.n_series)})
    # A series that was never fitted goes to the last partition, which takes or refuses it.
    return series.merge(homes, how="left").fillna(known.homes.max()).astype(np.int64)


def _routes(
    surveys: list[Survey], known: Directory | None, keys: Sequence[str], whole: Sequence[str]
) -> Routes:
    heads = stacked(one.heads for one in surveys)
    if heads is None:
        raise DataError("The data have no rows.")
    groups, sizes = _groups(heads, keys), np.array([len(one.lengths) for one in surveys])
    series, lengths = groups.by_row(), np.concatenate([one.lengths for one in surveys])
    source = np.repeat(np.arange(len(sizes)), sizes)
    if known is None:
        unit = _numbers(groups.keys, whole, groups.n_series)
        homes = _first_homes(unit[series], source, lengths, len(sizes))[unit]
        pairs = pd.DataFrame({"series": np.arange(groups.n_series), "home": homes})
    else:
        pairs = _later_homes(groups, known, whole)
        homes = pairs.drop_duplicates("series")["home"].to_numpy()
    place = np.arange(len(series)) - (sizes.cumsum() - sizes)[source]
    entries = pd.DataFrame({"series": series, "source": source, "place": place}).merge(pairs)
    places = entries["place"].to_numpy()
    shares: list[dict[int, np.ndarray | None]] = [{} for _ in surveys]
    for (at, home), rows in entries.groupby(["source", "home"]).indices.items():
        shares[at][int(home)] = None if len(rows) == sizes[at] else places[rows]
    return Routes(Directory(groups.keys, homes), shares, int(np.bincount(series, lengths).max()))


def _split(frame: pd.DataFrame, routes: Routes, at: int, keys: Sequence[str]) -> dict[int, Any]:
    series = _groups(frame, keys).by_row()
    order = np.argsort(series, kind="stable")
    lengths = np.bincount(series)
    starts = lengths.cumsum() - lengths
    return {
        home: frame.iloc[np.sort(order[ranges(starts[share], lengths[share])])]
        for home, share in routes.shares[at].items()
        if share is not None
    }


def _share(split: dict[int, pd.DataFrame], home: int) -> pd.DataFrame:
    return split[home]


def _directory(routes: Routes) -> Directory:
    return routes.directory


def _outline(routes: Routes) -> tuple[list[dict[int, bool]], int]:
    is_all = [{home: share is None for home, share in own.items()} for own in routes.shares]
    return is_all, routes.longest


def route(
    frames: list[Lazy],
    surveys: list[Lazy],
    keys: Sequence[str],
    whole: Sequence[str],
    known: Lazy = None,
) -> tuple[Parts, Lazy, int]:
    """Bring each series' rows together, keeping their order.

    Args:
        frames: The partitions of a frame.
        surveys: Their surveys.
        keys: The keys that the frame has.
        whole: Series that agree in these keys stay together.
        known: For a later frame, the directory of the history, whose homes it must follow.

    Returns:
        The rows by home, the frame's directory, and the most rows in a series.
    """
    routes = kept_one(task(_routes, surveys, known, keys=keys, whole=whole))
    outline, longest = fetch(routes, _outline)
    arriving: dict[int, list[Lazy]] = {}
    for at, (frame, own) in enumerate(zip(frames, outline, strict=True)):
        split = task(_split, frame, routes, at=at, keys=keys)
        for home, is_all in own.items():
            arriving.setdefault(home, []).append(
                frame if is_all else task(_share, split, home=home)
            )
    rows = {home: task(stacked, arriving[home]) for home in sorted(arriving)}
    return rows, kept_one(task(_directory, routes)), longest
