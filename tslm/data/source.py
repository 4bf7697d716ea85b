"""A user's frame, seen as named columns whether they sit in the index or not."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tslm.data.arrays import Array
from tslm.data.time_values import as_array
from tslm.errors import DataError, listed, suggest


def as_frame(data: object) -> pd.DataFrame:
    """Return a pandas frame, converting a named Series, a polars frame or an Arrow table."""
    library = type(data).__module__.partition(".")[0]
    if library in ("dask", "dask_expr"):
        raise DataError(
            "This takes local data, and got a Dask frame. Call .compute() on it, or on the series "
            "that you need. Only model(), backtest(), new_data() and their results work on Dask."
        )
    if library in ("polars", "pyarrow"):
        data = _from_arrow(data, library)
    if isinstance(data, pd.Series):
        if data.name is None or data.name == "":
            raise DataError("The Series has no name for a formula to use. Try series.rename('y').")
        data = data.to_frame()
    if not isinstance(data, pd.DataFrame):
        advice = " Try pd.DataFrame(data)." if isinstance(data, dict | list | np.ndarray) else ""
        advice = " To read a file, use tslm.read(path)." if isinstance(data, str) else advice
        raise DataError(
            "The data must be a pandas frame, a named Series, a polars frame or an Arrow table; "
            f"got {type(data).__name__}.{advice}"
        )
    if isinstance(data.columns, pd.MultiIndex):
        raise DataError(
            "The columns have several levels. Move the levels that tell series apart into the "
            "rows with .stack(), or give each column one name."
        )
    names = [str(name) for name in data.columns.tolist()]
    if len(set(names)) < len(names):
        repeated = [repr(name) for name, count in Counter(names).items() if count > 1]
        raise DataError(f"More than one column is named {listed(repeated)}. Rename or drop one.")
    return data


def _from_arrow(data: Any, library: str) -> object:
    if type(data).__name__ == "LazyFrame":
        data = data.collect()
    if not hasattr(data, "to_pandas"):
        return data
    if library == "pyarrow":
        return data.to_pandas(date_as_object=False)
    try:
        frame = data.to_pandas()
    except ModuleNotFoundError as error:
        raise DataError("Reading a polars frame needs pyarrow: pip install pyarrow") from error
    # A polars Categorical lists its levels as it met them, and row order must not pick a baseline.
    for name, dtype in getattr(data, "schema", {}).items():
        if type(dtype).__name__ == "Categorical":
            frame[name] = frame[name].cat.reorder_categories(sorted(frame[name].cat.categories))
    return frame


class Column(NamedTuple):
    """A column's values; or, where pandas holds it as codes, those and its distinct values."""

    values: Any
    codes: Array | None = None
    category: str | None = None

    @classmethod
    def of(cls, values: Any) -> Column:
        """Wrap a Series, Index or array."""
        array = as_array(values)
        if isinstance(array, pd.Categorical):
            kind = "ordered" if array.ordered else "category"
            return cls(as_array(array.categories), array.codes, kind)
        return cls(array)

    def take(self, rows: Any) -> Column:
        """Return some of the rows."""
        if self.codes is None:
            return Column(self.values[rows])
        return self._replace(codes=self.codes[rows])

    def expanded(self) -> Any:
        """Return the value of every row."""
        if self.codes is None:
            return self.values
        return pd.api.extensions.take(self.values, self.codes.astype(np.intp), allow_fill=True)


class Source:
    """A frame's columns and index levels, by name.

    Attributes:
        columns: The columns' names, as text.
        levels: The index levels' names. An unnamed level gets the name that `reset_index` gives.
        unnamed: Those given names.
    """

    def __init__(self, data: object) -> None:
        """Look at the names only; nothing is copied."""
        self.frame = as_frame(data)
        self.n_rows = len(self.frame)
        self._labels = {str(label): label for label in self.frame.columns.tolist()}
        self._read: dict[str, Column] = {}
        self.columns = list(self._labels)
        self.levels: list[str] = []
        self.unnamed: list[str] = []
        names = self.frame.index.names
        for place, label in enumerate(names):
            name = str(label)
            if label is None:
                name = "index" if len(names) == 1 else f"level_{place}"
                name = "." + name if name in self._labels else name
                self.unnamed.append(name)
            if name in self.levels:
                raise DataError(f"More than one index level is named {name!r}. Rename one.")
            self.levels.append(name)
        named = [name for name in self.levels if name not in self.unnamed + self.columns]
        self.names = named + self.columns

    def __contains__(self, name: object) -> bool:
        """Tell whether a column or an index level has this name."""
        return name in self._labels or name in self.levels

    def get(self, name: str) -> Column:
        """Return a column, or else the index level of that name."""
        if name not in self._labels:
            return self.level(name)
        if name not in self._read:
            self._read[name] = Column.of(self.frame[self._labels[name]])
        return self._read[name]

    def level(self, name: str) -> Column:
        """Return an index level."""
        index = self.frame.index
        if not isinstance(index, pd.MultiIndex):
            return Column.of(index)
        place = self.levels.index(name)
        level, codes = Column.of(index.levels[place]), np.asarray(index.codes[place])
        if level.codes is not None:
            codes = np.append(level.codes, -1)[codes]
        return level._replace(codes=codes)

    def require(self, name: object, argument: str) -> str:
        """Return the name given for an argument, or refuse it and offer near names."""
        if str(name) not in self:
            raise DataError(
                f"{argument}={name!r} is not a column or an index level.{suggest(name, self.names)}"
            )
        return str(name)
