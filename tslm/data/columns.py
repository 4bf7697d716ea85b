"""Reads a column as numbers or as a factor, and refuses what is neither."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tslm.data.arrays import Floats
from tslm.data.encoding import encode
from tslm.data.factor import Factor
from tslm.data.source import Column
from tslm.data.time_values import is_date_typed, looks_like_time
from tslm.errors import DataError

_NUMBER_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal", "integer-na", "empty")
_NUMBER_TEXT = re.compile(
    r"[-+−(]?\s?[$€£¥]?\s?-?[.,]?\d[\d,.'\s]{0,40}([eE][-+]?\d+)?\s?[%$€£¥)]?"
)


def read_column(column: Column, name: str, as_factor: bool = False) -> Floats | Factor:
    """Return float64 values, which may share memory with the frame, or a factor."""
    if column.category is None:
        numbers = _numbers(column, name)
        if numbers is not None:
            return numbers
    if not as_factor and column.category is None:
        _refuse_times(column.values, name)
    factor = encode(column, name)
    if column.category is not None and set(map(type, factor.levels)) == {bool}:
        return factor.with_levels_of(Factor(factor.codes, (False, True), "bool"))
    if not as_factor and column.category is None:
        _refuse_misread_text(factor, name)
    return factor


def read_like(column: Column, name: str, like: Floats | Factor) -> Floats | Factor:
    """Read a later frame's column as the same kind as the fitted one."""
    if isinstance(like, Factor):
        return encode(column, name).with_levels_of(like)
    values = read_column(column, name)
    if not isinstance(values, Factor):
        return values
    text = _telling_text(values)
    if text is not None:
        raise DataError(f"{name!r} held numbers when the model was fitted, but now holds {text!r}.")
    return as_numbers(values)


def as_numbers(factor: Factor) -> Floats:
    """Return the values of a factor whose levels are numbers."""
    return np.array([*factor.levels, np.nan], dtype=np.float64)[factor.codes]


def _numbers(column: Column, name: str) -> Floats | None:
    values = column.values
    kind = values.dtype.kind
    if kind == "c":
        raise DataError(f"{name!r} holds complex numbers. Use its real part or its modulus.")
    if kind not in "iuf":
        if isinstance(values.dtype, pd.ArrowDtype) and "decimal" in str(values.dtype):
            values = np.asarray(values, dtype=object)
        if not isinstance(values, np.ndarray) or kind != "O":
            return np.full(_length(column), np.nan) if _is_all_missing(values) else None
        if not _holds_numbers(values):
            return None
        values = np.where(pd.isna(values), np.nan, values)
    try:
        if isinstance(values, np.ndarray):
            numbers = values.astype(np.float64, copy=False)
        else:
            numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    except (OverflowError, ValueError) as error:
        raise DataError(f"{name!r} holds a number that does not fit a float: {error}.") from error
    return numbers if column.codes is None else np.append(numbers, np.nan)[column.codes]


def _length(column: Column) -> int:
    return len(column.values if column.codes is None else column.codes)


def _is_all_missing(values: Any) -> bool:
    return bool(pd.isna(values[:1]).all() and pd.isna(values).all())


def _holds_numbers(objects: Any) -> bool:
    if objects.size and isinstance(objects[0], str):
        return False
    present = objects[~pd.isna(objects)]
    kind = pd.api.types.infer_dtype(present)
    if kind in ("mixed", "mixed-integer"):
        return all(map(pd.api.types.is_number, present))
    return kind in _NUMBER_OBJECTS


def _refuse_times(values: Any, name: str) -> None:
    is_objects = values.dtype == object
    if values.dtype.kind == "m" or (
        is_objects and pd.api.types.infer_dtype(values[:20]) == "timedelta"
    ):
        raise DataError(
            f"{name!r} holds durations, which have no unit. Convert it to numbers, "
            f"as in data[{name!r}].dt.total_seconds() / 60."
        )
    if is_date_typed(values):
        raise _date_error(name, "dates")


def _date_error(name: str, what: str) -> DataError:
    return DataError(
        f"{name!r} holds {what}, which cannot be used as they are. Make it the time with "
        f"index={name!r} and use trend() or season(), or write C({name}) for a dummy each."
    )


def _refuse_misread_text(factor: Factor, name: str) -> None:
    if factor.is_boolean:
        return
    sample = factor.levels[:: len(factor.levels) // 200 + 1]
    is_number = [
        not isinstance(level, str) or bool(_NUMBER_TEXT.fullmatch(level.strip()))
        for level in sample
    ]
    is_digits = all(isinstance(level, str) and level.isdigit() for level in sample)
    if not is_digits and looks_like_time(np.array(sample, dtype=object)):
        raise _date_error(name, f"dates as text, such as {sample[0]!r}")
    if 2 * sum(is_number) > len(sample):
        raise DataError(
            f"{name!r} holds numbers as text, such as {_telling_text(factor)!r}. Convert it "
            "with pd.to_numeric, or read the file with thousands=, decimal= or na_values=. "
            f"If the values are labels, write C({name})."
        )


def _telling_text(factor: Factor) -> str | None:
    """Return a text level to quote in an error, preferably one that is not a plain number."""
    texts = [level for level in factor.levels if isinstance(level, str)]
    odd = (text for text in texts if not re.fullmatch(r"-?\d*\.?\d+", text))
    return next(odd, texts[0] if texts else None)


def joined(first: Floats | Factor, second: Floats | Factor) -> Floats | Factor:
    """Return one column's values followed by another's of the same kind."""
    if isinstance(first, Factor):
        return first.followed_by(
            second if isinstance(second, Factor) else Factor.of_numbers(second)
        )
    return np.concatenate([first, as_numbers(second) if isinstance(second, Factor) else second])


def missing_like(like: Floats | Factor, count: int) -> Floats | Factor:
    """Return a column of the same kind that holds only missing values."""
    if isinstance(like, Factor):
        return replace(like, codes=np.full(count, -1, dtype=np.int32))
    return np.full(count, np.nan)
