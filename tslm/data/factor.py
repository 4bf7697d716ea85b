"""Columns of labels, held as codes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tslm.data.arrays import Floats, Ints, as_ints

Codes = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Factor:
    """A text, boolean or categorical column, or a key.

    Attributes:
        codes: Each value's place in `levels`, or -1 if it is missing.
        levels: The distinct values, as text, numbers or booleans. Dates are held as text.
        dtype: The pandas type to restore: "category", "ordered", or the name of another dtype.
    """

    codes: Codes
    levels: tuple[Any, ...]
    dtype: str = "category"

    @classmethod
    def of_numbers(cls, values: Floats) -> Factor:
        """Make a level of each distinct number, whole ones as ints."""
        codes, found = pd.factorize(np.ravel(values), sort=True)
        levels = tuple(int(x) if x.is_integer() else x for x in found.astype(float).tolist())
        return cls(codes.astype(np.int32).reshape(np.shape(values)), levels)

    @property
    def is_boolean(self) -> bool:
        """Whether the levels are False and True."""
        return len(self.levels) >= 2 and self.levels[0] is False and self.levels[1] is True

    def __len__(self) -> int:
        """Return the number of values."""
        return len(self.codes)

    def as_floats(self) -> Floats:
        """Return the codes, with NaN for a missing value."""
        return np.where(self.codes < 0, np.nan, self.codes)

    def take(self, rows: Any) -> Factor:
        """Return some of the values, with the same levels."""
        part = replace(self, codes=self.codes[rows])
        part.__dict__["_shared"] = self._shared
        return part

    def codes_of(self, labels: tuple[Any, ...]) -> Ints:
        """Return each label's code here, or -1; 7 and "7" are one label if only one is here."""
        if labels is self.levels or labels == self.levels:
            return np.arange(len(labels))
        places = {level: code for code, level in enumerate(self.levels)}
        codes = [places.get(label, -1) for label in labels]
        if -1 in codes:
            texts = {_text(level): code for level, code in places.items()}
            pairs = zip(labels, codes, strict=True)
            codes = [code if code >= 0 else texts.get(_text(label), -1) for label, code in pairs]
        return as_ints(codes)

    def with_levels_of(self, like: Factor) -> Factor:
        """Return the same values coded by `like`'s levels, followed by any that it lacks."""
        places = like.codes_of(self.levels)
        unseen = np.flatnonzero(places < 0)
        places[unseen] = len(like.levels) + np.arange(unseen.size)
        levels = like.levels + tuple(self.levels[i] for i in unseen)
        dtype = like.dtype if unseen.size == 0 else _type_for_more(like, self)
        return Factor(np.append(places, -1).astype(np.int32)[self.codes], levels, dtype)

    def followed_by(self, other: Factor) -> Factor:
        """Return these values and then another factor's, matched by label."""
        recoded = other.with_levels_of(self)
        return replace(recoded, codes=np.concatenate([self.codes, recoded.codes]))

    def to_pandas(self, rows: Any = slice(None)) -> Any:
        """Return values as a pandas array: a categorical, or else the type that they came in."""
        codes = self.codes[rows]
        if self.dtype in ("category", "ordered"):
            return pd.Categorical.from_codes(codes, dtype=self._typed_levels(), validate=False)
        is_missing = bool(codes.size) and codes.min() < 0
        if is_missing and self.is_boolean:
            return pd.array(self.levels, dtype="boolean").take(codes, allow_fill=True)
        values = self._typed_levels().array.take(codes, allow_fill=is_missing)
        return np.asarray(values) if isinstance(values, pd.arrays.NumpyExtensionArray) else values

    @cached_property
    def _shared(self) -> dict[str, Any]:
        """What is slow to build from many levels, kept for every part that `take` makes."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        """Leave the cache out of a pickle."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def _typed_levels(self) -> Any:
        """Return the levels as a categorical dtype, or as an index of their own type."""
        if "levels" not in self._shared:
            self._shared["levels"] = _typed(self.levels, self.dtype)
        return self._shared["levels"]


def _typed(levels: tuple[Any, ...], name: str) -> Any:
    if name in ("category", "ordered"):
        return pd.CategoricalDtype(pd.Index(levels), ordered=name == "ordered")
    if name == "date":
        return pd.Index(np.array(levels, dtype="M8[D]").astype(object))
    dtype = pd.api.types.pandas_dtype(name)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return pd.to_datetime(list(levels), utc=True, format="ISO8601").astype(dtype)
    return pd.Index(levels, dtype=object).astype(dtype)


def _type_for_more(like: Factor, more: Factor) -> str:
    """Return a type that holds the levels of both."""
    if like.dtype in (more.dtype, "category", "ordered") and not like.is_boolean:
        return like.dtype
    kinds = set(map(type, like.levels + more.levels))
    if kinds <= {int, float}:
        return "float64" if float in kinds else "int64"
    return like.dtype if like.dtype[:8] == more.dtype[:8] == "datetime" else "category"


def _text(label: object) -> str:
    is_whole = isinstance(label, float) and label.is_integer()
    return f"{label:.0f}" if is_whole else str(label).removesuffix(" 00:00:00")
