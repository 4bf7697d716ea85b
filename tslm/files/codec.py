"""Turns a fit into JSON values and arrays, and back, without running code from the file.

Text, finite numbers, truth values and None stand for themselves, and a JSON list is a tuple.
Anything else is an object with one key, which names its kind. Dataclasses and arrays are
numbered, so that one which is shared is stored once.
"""

from __future__ import annotations

import dataclasses
import datetime as dt
import math
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from tslm.errors import TslmError
from tslm.files.classes import find_class, saved_name

ARRAY_KINDS = "biufmMU"


class MissingFunctionError(TslmError):
    """A saved model uses a function that `load` was not given."""


class Encoder:
    """Collects the objects and arrays of one file.

    Attributes:
        objects: Each dataclass as its name and fields; it refers only to earlier ones.
        arrays: The arrays, by number.
    """

    def __init__(self) -> None:
        self.objects: list[Any] = []
        self.arrays: list[np.ndarray] = []
        # The value is kept beside its reference so that its id cannot be reused.
        self._seen: dict[int, tuple[object, Any]] = {}
        self._functions: dict[str, object] = {}

    def encode(self, value: Any) -> Any:
        """Return the JSON form of a value."""
        kind = type(value)
        if value is None or kind in (str, int, bool):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if kind in (tuple, range):
            return [self.encode(item) for item in value]
        if kind in (list, frozenset):
            return {kind.__name__: [self.encode(item) for item in value]}
        if kind is slice:
            return {"slice": self.encode((value.start, value.stop, value.step))}
        if isinstance(value, Mapping):
            pairs = [
                [self.encode(_key(key)), self._entry(key, item)] for key, item in value.items()
            ]
            return {"mapping" if kind is MappingProxyType else "dict": pairs}
        if isinstance(value, np.ndarray) or _is_instance_of_dataclass(value):
            if id(value) not in self._seen:
                encode = self._array if isinstance(value, np.ndarray) else self._object
                self._seen[id(value)] = value, encode(value)
            return self._seen[id(value)][1]
        return self._library_value(value)

    def _entry(self, key: object, value: object) -> Any:
        is_function = callable(value) and not _is_instance_of_dataclass(value)
        if not (is_function and isinstance(key, str)):
            return self.encode(value)
        if self._functions.setdefault(key, value) != value:
            raise TslmError(
                f"Cannot save two different functions named {key!r}, since functions are saved "
                "by name. Rename one in its env."
            )
        return {"function": key}

    def _array(self, array: np.ndarray) -> Any:
        if array.dtype.kind == "O":
            return {"labels": [list(array.shape), [self.encode(item) for item in array.flat]]}
        if array.dtype.kind not in ARRAY_KINDS:
            raise TslmError(f"Cannot save an array of type {array.dtype}.")
        self.arrays.append(array)
        return {"array": len(self.arrays) - 1}

    def _object(self, value: Any) -> Any:
        name = saved_name(type(value))
        if name is None:
            raise _unsupported(value)
        fields = [field.name for field in dataclasses.fields(value) if field.init]
        encoded = {field: self.encode(getattr(value, field)) for field in fields}
        self.objects.append([name, encoded])
        return {"object": len(self.objects) - 1}

    def _library_value(self, value: Any) -> Any:
        """Encode what keys, `env` constants and priors may hold."""
        if isinstance(value, np.generic):
            return {"scalar": self._array(np.asarray(value))}
        if isinstance(value, pd.Period):
            return {"period": [value.ordinal, value.freqstr]}
        if isinstance(value, dt.datetime):
            kind = "timestamp" if isinstance(value, pd.Timestamp) else "datetime"
            return {kind: [value.isoformat(), getattr(value.tzinfo, "key", None)]}
        if isinstance(value, dt.date):
            return {"date": value.isoformat()}
        if isinstance(value, dt.timedelta):
            return {"timedelta": pd.Timedelta(value).isoformat()}
        if isinstance(value, pd.Index | pd.Series):
            return self.encode(list(value))
        name = getattr(getattr(value, "dist", None), "name", None)
        if name is not None and type(_distribution(name)) is type(value.dist):
            return {"distribution": self.encode((name, value.args, value.kwds))}
        raise _unsupported(value)


class Decoder:
    """Rebuilds what an `Encoder` collected. The caller words the errors that damage causes."""

    def __init__(self, read_array: Callable[[int], np.ndarray], env: Mapping[str, Any]) -> None:
        self._read_array = read_array
        self._env = env
        self._objects: dict[int, object] = {}

    def add_object(self, name: str, fields: dict[str, Any]) -> None:
        """Build the next numbered dataclass."""
        cls = find_class(name)
        if cls is None:
            raise ValueError(f"it names the unknown class {name!r:.60}")
        values = {field: self.decode(value) for field, value in fields.items()}
        self._objects[len(self._objects)] = cls(**values)

    def decode(self, value: Any) -> Any:
        """Return the value that a JSON form stands for."""
        if isinstance(value, list):
            return tuple(self.decode(item) for item in value)
        if not isinstance(value, dict):
            return value
        [(kind, content)] = value.items()
        if kind == "object":
            return self._objects[content]
        if kind == "array":
            return self._read_array(content)
        if kind == "function":
            return self._function(content)
        return _BUILDERS[kind](self.decode(content))

    def _function(self, name: str) -> object:
        if not callable(self._env.get(name)):
            raise MissingFunctionError(
                f"This model uses the function {name!r}, and a file holds no code. "
                f"Give it again: tslm.load(path, env={{{name!r}: ...}})."
            )
        return self._env[name]


def _is_instance_of_dataclass(value: object) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def _unsupported(value: object) -> TslmError:
    return TslmError(
        f"Cannot save {value!r:.60}, of type {type(value).__name__}. A saved file holds only "
        "tslm's own models and terms, numbers, text, dates and SciPy's named distributions."
    )


def _distribution(name: str) -> Any:
    from scipy import stats

    family = vars(stats).get(name)
    return family if isinstance(family, stats.rv_continuous | stats.rv_discrete) else None


def _key(value: Any) -> Any:
    """Refuse a dataclass as a key: hashing one whose parts are shared can take forever."""
    if _is_instance_of_dataclass(value):
        raise TslmError(f"A saved file cannot hold a {type(value).__name__} as a key.")
    return tuple(map(_key, value)) if isinstance(value, tuple) else value


def _dict(pairs: tuple[tuple[Any, Any], ...]) -> dict[Any, Any]:
    return {_key(key): value for key, value in pairs}


def _labels(shape: tuple[int, ...], items: tuple[object, ...]) -> np.ndarray:
    return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)


def _zoned(time: Any, zone: str | None) -> Any:
    return time if zone is None else time.astimezone(ZoneInfo(zone))


_BUILDERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "list": list,
    "frozenset": lambda items: frozenset(map(_key, items)),
    "slice": lambda parts: slice(*parts),
    "dict": _dict,
    "mapping": lambda pairs: MappingProxyType(_dict(pairs)),
    "labels": lambda parts: _labels(*parts),
    "scalar": lambda array: array[()],
    "period": lambda parts: pd.Period(ordinal=parts[0], freq=parts[1]),
    "timestamp": lambda parts: _zoned(pd.Timestamp(parts[0]), parts[1]),
    "datetime": lambda parts: _zoned(dt.datetime.fromisoformat(parts[0]), parts[1]),
    "date": dt.date.fromisoformat,
    "timedelta": pd.Timedelta,
    "distribution": lambda parts: _distribution(parts[0])(*parts[1], **parts[2]),
}
