"""Reads times of any pandas or Python type."""

from __future__ import annotations

import datetime as dt
import re
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from tslm.data import stamps, text_times, zones
from tslm.data.arrays import Ints, as_ints
from tslm.data.stamps import Stamps, TimeStyle
from tslm.errors import DataError, counted

_DATE_TYPES = (dt.date, np.datetime64, pd.Period)
_WHOLE_NUMBER = re.compile(r"\s*[-+]?[0-9]{1,18}(\.0*)?\s*")


_NUMBER = re.compile(r"\s*[-+]?[0-9]*[.,]?[0-9]*\s*")
_DATE_DIGITS = re.compile(r"\s*(1[5-9]|2[01])[0-9]{2}([0-9]{2}|[0-9]{4}|\.[01][0-9])?\s*")


@dataclass(frozen=True)
class TimeValues:
    """Times as read: whole numbers, or each way to read them as dates."""

    name: str
    values: Any
    numbers: Ints | None = None
    readings: tuple[Stamps, ...] = ()

    def only(self, readings: list[Stamps]) -> Stamps:
        """Return the one reading that is left, or refuse the text as ambiguous."""
        if len(readings) != 1:
            text_times.refuse_ambiguous(readings or list(self.readings), self.values, self.name)
        return readings[0]

    def as_dates(self) -> TimeValues:
        """Read whole numbers as dates: 2020, 202003 or 20200315."""
        if self.numbers is None:
            return self
        codes, found = pd.factorize(self.numbers)
        read = text_times.read_text([str(number) for number in found.tolist()], self.name)[0]
        digits = Stamps(read.local[codes], None, TimeStyle("digits", read.grain), read.grain, True)
        return TimeValues(self.name, self.numbers, readings=(digits,))


def as_array(values: Any) -> Any:
    """Return a flat NumPy array, or a pandas array for the types that NumPy lacks."""
    if isinstance(values, pd.Series | pd.Index):
        values = values.array
    if isinstance(values, pd.arrays.NumpyExtensionArray):
        return np.asarray(values)
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return values
    if not isinstance(values, np.ndarray):
        return np.fromiter(values, dtype=object)
    flat = values.ravel()
    if flat.dtype.kind in "mM" and np.datetime_data(flat.dtype)[0] in ("s", "ms", "us", "ns"):
        return pd.array(flat)
    return flat.astype(object) if flat.dtype.kind in "UmM" else flat


def is_date_typed(values: Any) -> bool:
    """Tell whether an array holds dates, datetimes or periods, as opposed to text or numbers."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return is_date_typed(dtype.categories)
    if pd.api.types.is_object_dtype(dtype):
        return isinstance(next(iter(_sample(values)), None), _DATE_TYPES)
    return dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype)


def _sample(values: Any) -> list[Any]:
    head = np.asarray(values[:20], dtype=object)
    if pd.isna(head).all():
        head = np.asarray(values[~np.asarray(pd.isna(values))][:20], dtype=object)
    return list(head[~pd.isna(head)])


def looks_like_time(values: Any) -> bool:
    """Tell whether values are dates, or text most of which reads as dates in some way."""
    array = as_array(values)
    if is_date_typed(array):
        return True
    if array.dtype.kind in "iufbcm":
        return False
    sample = _sample(array)
    return 2 * sum(isinstance(text, str) and _reads_as_time(text) for text in sample) > len(sample)


def _reads_as_time(text: str) -> bool:
    if _NUMBER.fullmatch(text) and not _DATE_DIGITS.fullmatch(text):
        return False
    try:
        text_times.read_text([text], "")
    except DataError:
        return False
    return True


def refuse_missing(count: int, row: int, name: str) -> NoReturn:
    """Raise the error for rows that have no time."""
    raise DataError(
        f"The time {name!r} is missing in {counted(count, 'row')}, first in row {row + 1:,}. "
        "Fill it in or drop those rows; or pass index=False if the rows are not a time series."
    )


def read_times(values: Any, name: str) -> TimeValues:
    """Read pandas values, Python objects or text as times."""
    array = as_array(values)
    if isinstance(array, pd.Categorical):
        array = as_array(array.categories.array.take(array.codes, allow_fill=True))
    missing = np.asarray(pd.isna(array))
    if missing.any():
        refuse_missing(int(missing.sum()), int(missing.argmax()), name)
    kind = array.dtype.kind
    if isinstance(array.dtype, pd.PeriodDtype):
        return TimeValues(name, array, readings=(stamps.from_periods(array),))
    if kind == "M":
        return TimeValues(name, array, readings=(_from_datetimes(array, name),))
    if kind in "iuf":
        return TimeValues(name, array, numbers=_whole_numbers(array, name))
    if kind in "bcm":
        advice = (
            " Add them to a starting date, or count them in whole units." if kind == "m" else ""
        )
        raise DataError(f"{name!r} holds {array.dtype} values, which cannot be the time.{advice}")
    return _from_objects(np.asarray(array, dtype=object), name)


def _from_datetimes(array: Any, name: str) -> Stamps:
    if not isinstance(array.dtype, pd.ArrowDtype):
        return stamps.from_datetimes(array, name)
    import pyarrow as pa

    converted = pa.array(array).to_pandas(date_as_object=False).array
    is_date = pa.types.is_date(array.dtype.pyarrow_dtype)
    return stamps.from_datetimes(converted, name, "arrow date" if is_date else "arrow datetime")


def _whole_numbers(array: Any, name: str) -> Ints:
    numbers = np.asarray(array, dtype=getattr(array.dtype, "numpy_dtype", None))
    bad = (numbers >= 2**61) | (numbers <= -(2**61))
    if numbers.dtype.kind == "f":
        bad |= numbers != np.rint(numbers)
    if bad.any():
        raise DataError(
            f"The time {name!r} holds {numbers[bad.argmax()]}, but a time must be a date or a "
            "whole number under 2^61. Convert it, or use it as a predictor with index=False."
        )
    return as_ints(numbers)


def _from_objects(array: Any, name: str) -> TimeValues:
    kind = pd.api.types.infer_dtype(array)
    if kind in ("integer", "floating", "mixed-integer-float", "decimal"):
        fits = all(abs(value) < 2**61 for value in array)
        numbers = array if fits else np.clip(array, -(2**61), 2**61)
        return read_times(numbers.astype(np.int64 if kind == "integer" else np.float64), name)
    if kind == "period" and len({value.freqstr for value in array}) == 1:
        return read_times(pd.PeriodIndex(array), name)
    if kind == "date" and not any(isinstance(value, dt.datetime) for value in array):
        read = stamps.from_datetimes(pd.array(array.astype("M8[D]").astype("M8[s]")), name, "date")
        return TimeValues(name, array, readings=(read,))
    if kind == "datetime":
        found = {value.tzinfo and zones.zone_name(value.tzinfo) for value in array}
        if len(found) == 1:
            return read_times(pd.DatetimeIndex(array, dtype=_datetime_type(found.pop())), name)
    texts = array.tolist() if kind == "string" else [str(value) for value in array]
    if all(_WHOLE_NUMBER.fullmatch(text) for text in texts) and not all(map(_reads_as_time, texts)):
        return read_times(as_ints([int(text.partition(".")[0]) for text in texts]), name)
    return TimeValues(name, texts, readings=tuple(text_times.read_text(texts, name)))


def _datetime_type(zone: str | None) -> Any:
    return "M8[us]" if zone is None else pd.DatetimeTZDtype("us", zone)
