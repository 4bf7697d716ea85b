"""Turns columns into codes, comparing neighbours where that is cheaper than hashing."""

from __future__ import annotations

import datetime as dt
import operator
from typing import Any

import numpy as np
import pandas as pd

from tslm.data.arrays import Array, Bools, Ints
from tslm.data.factor import Factor
from tslm.data.source import Column
from tslm.data.time_values import as_array
from tslm.errors import DataError

_PLAIN = (str, bool, int, float)
_SAMPLE = 2048


def _addresses(objects: Array) -> Ints:
    """View Python objects as their addresses: the same address means the same value."""
    return np.frombuffer(np.ascontiguousarray(objects).data, dtype=np.intp)


def _is_objects(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype == object


def changes(column: Column) -> Bools:
    """Mark each row, after the first, that may differ from the row before it."""
    values = column.values if column.codes is None else column.codes
    if _is_objects(values):
        addresses = _addresses(values)
        differs = addresses[1:] != addresses[:-1]
        if np.count_nonzero(differs) * 4 < differs.size:
            return differs
        try:
            return np.asarray(values[1:] != values[:-1], dtype=bool)
        except (TypeError, ValueError):
            return differs
    if hasattr(values, "asi8"):
        values = values.asi8
    differs = values[1:] != values[:-1]
    return differs if isinstance(differs, np.ndarray) else differs.to_numpy(bool, na_value=True)


def run_starts(columns: list[Column], n_rows: int) -> Ints | None:
    """Return the rows that start a run of equal values, or None if runs are too short to help."""
    if n_rows > _SAMPLE:
        middle = slice(n_rows // 2 - _SAMPLE // 2, n_rows // 2 + _SAMPLE // 2)
        if any(changes(column.take(middle)).mean() > 0.6 for column in columns):
            return None
    differs = np.zeros(n_rows, dtype=bool)
    differs[:1] = True
    for column in columns:
        differs[1:] |= changes(column)
    return np.flatnonzero(differs)


def factorize(column: Column, name: str) -> tuple[Array, Any]:
    """Return codes (-1 for missing) and the distinct values that are in use, in any order."""
    values = column.values
    if column.codes is not None:
        used = np.zeros(len(values) + 1, dtype=bool)
        used[column.codes] = True
        if used[:-1].all():
            return column.codes, values
        places = np.append(np.cumsum(used[:-1]) - 1, -1).astype(np.int32)
        return places[column.codes], values[used[:-1]]
    try:
        if _is_objects(values) and len(values) > 8 * _SAMPLE and _shares_objects(values):
            # Hashing addresses is several times faster than hashing text.
            codes, found = pd.factorize(_addresses(values), size_hint=_SAMPLE)
            examples = np.empty(found.size, dtype=np.intp)
            examples[codes] = np.arange(codes.size)
            merged, found = pd.factorize(values[examples])
            return merged.astype(np.int32).take(codes), found
        if hasattr(values, "asi8") and not values.isna().any():
            codes, found = pd.factorize(values.asi8, size_hint=_SAMPLE)
            return codes, _like(values, found)
        codes, found = pd.factorize(values, size_hint=min(_SAMPLE, len(values)))
    except (TypeError, NotImplementedError) as error:
        raise DataError(f"{name!r} holds lists or other values that cannot be labels.") from error
    return codes, as_array(found)


def _like(values: Any, counts: Ints) -> Any:
    """Give integers the type of a datetime, timedelta or period array."""
    if isinstance(values.dtype, pd.PeriodDtype):
        return pd.arrays.PeriodArray(counts, dtype=values.dtype)
    return pd.Index(counts, dtype=values.dtype).array


def _shares_objects(values: Array) -> bool:
    sample = _addresses(values[: 8 * _SAMPLE])
    return bool(pd.unique(sample).size < 0.98 * sample.size)


def encode(column: Column, name: str, in_order_met: bool = False) -> Factor:
    """Return a column as a factor, its levels sorted unless it is a categorical."""
    codes, found = factorize(column, name)
    levels, dtype = _plain_levels(found)
    if column.category is not None:
        return Factor(codes.astype(np.int32), tuple(levels), column.category)
    if dtype in ("bool", "boolean", "bool[pyarrow]"):
        places, levels = np.array(levels, dtype=np.int32), [False, True]
    else:
        order = pd.unique(codes[codes >= 0]) if in_order_met else _order(found, levels)
        places = np.arange(len(levels), dtype=np.int32)
        if order is not None:
            places[order] = places.copy()
            levels = np.array(levels, dtype=object)[order].tolist()
    may_clash = dtype == "category" and not isinstance(found.dtype, pd.StringDtype)
    if may_clash and not set(map(type, levels)) <= {str} and len(set(levels)) < len(levels):
        raise DataError(f"{name!r} holds different values that print alike. Convert it to text.")
    return Factor(np.append(places, np.int32(-1)).take(codes), tuple(levels), dtype)


def _plain_levels(found: Any) -> tuple[list[Any], str]:
    """Return distinct values as plain Python ones, and the type to restore."""
    dtype = found.dtype
    if dtype.kind in "mM" or isinstance(dtype, pd.PeriodDtype):
        is_arrow = isinstance(dtype, pd.ArrowDtype)
        return [str(value) for value in found], "category" if is_arrow else str(dtype)
    if dtype.kind in "iufb":
        return found.tolist(), str(dtype)
    objects = np.asarray(found, dtype=object)
    kind = pd.api.types.infer_dtype(objects)
    levels = objects.tolist()
    if kind == "string" and (dtype != np.dtype(object) or set(map(type, levels)) == {str}):
        return levels, "category"
    if kind == "date" and not any(isinstance(value, dt.datetime) for value in levels):
        return [str(value) for value in levels], "date"
    levels = [value.item() if isinstance(value, np.generic) else value for value in levels]
    levels = [value if type(value) in _PLAIN else str(value) for value in levels]
    return levels, {"boolean": "bool", "integer": "object", "floating": "object"}.get(
        kind, "category"
    )


def _order(found: Any, levels: list[Any]) -> Array | None:
    """Return the order that sorts the levels, or None if that is how they stand."""
    if found.dtype.kind in "iufmM" or isinstance(found.dtype, pd.PeriodDtype):
        return np.asarray(found.argsort())
    try:
        if all(map(operator.lt, levels, levels[1:])):
            return None
        order = sorted(range(len(levels)), key=levels.__getitem__)
    except TypeError:
        order = sorted(range(len(levels)), key=lambda i: (isinstance(levels[i], str), levels[i]))
    return np.array(order)
