"""The values of the parts of a formula that do not depend on the data."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tslm.errors import suggest
from tslm.formula.operations import OPERATIONS
from tslm.formula.tree import Node, error_in

BUILT_IN = {"pi": math.pi, "T": True, "F": False}
# R wraps times in these. The calendar reads the text inside.
TIME_WRAPPERS = ("as.Date", "as_date", "ymd", "yearquarter", "yearmonth", "yearweek")
_LONGEST_LIST = 10_000


def is_number(value: object) -> bool:
    """Return whether a constant is a number, and not a truth value."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def time_text(time: Any) -> str:
    """Return a time from a formula as it appears in a coefficient's name."""
    return str(time).removesuffix(" 00:00:00")


def constant(text: str, node: Node, env: Mapping[str, Any]) -> Any:
    """Return a number, text, truth value, time or None, or a flat tuple of them."""
    if node.kind in ("number", "literal"):
        return _plain(node.value)
    if node.kind == "name":
        return _named(text, node, env)
    values, total = [], 0
    for arg in node.args if _is_known(node) else ():
        values.append(constant(text, arg, env))
        total = _checked_length(text, node, total + len(_as_tuple(values[-1])))
    if node.kind == "group" or (node.value in (*TIME_WRAPPERS, "I") and len(values) == 1):
        return values[0]
    if node.is_call("c"):
        return tuple(item for value in values for item in _as_tuple(value) if item is not None)
    if not values or not all(is_number(item) for value in values for item in _as_tuple(value)):
        advice = "Give a number, text in quotes, or a list such as c(1, 2)."
        raise error_in(text, node, f"{node.label} is not a constant. {advice}")
    if node.marks == (":",):
        return _sequence(text, node, *values)
    return _arithmetic(text, node, values)


def _is_known(node: Node) -> bool:
    return node.kind != "call" or node.value in (*OPERATIONS, *TIME_WRAPPERS, "c", "I")


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = str(value) if isinstance(value, np.datetime64) else value.item()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _checked_length(text: str, node: Node, length: float) -> int:
    if length > _LONGEST_LIST:
        raise error_in(text, node, f"A list may hold at most {_LONGEST_LIST:,} values.")
    return int(length)


def _named(text: str, node: Node, env: Mapping[str, Any]) -> Any:
    name = node.value
    if name not in env:
        if name in BUILT_IN:
            return BUILT_IN[name]
        advice = f'Put text in quotes, or pass a value with env={{"{name}": ...}}.'
        near = suggest(name, env)
        raise error_in(text, node, f"A constant is needed here, not {name!r}. {advice}{near}")
    value = env[name]
    is_list = isinstance(value, set | frozenset | range | list | tuple) or np.ndim(value) > 0
    if is_list:
        _checked_length(text, node, len(value))
        value = sorted(value, key=str) if isinstance(value, set | frozenset) else value
    items = tuple(map(_plain, value if is_list else [value]))
    for item in items:
        is_time = isinstance(item, dt.date) or hasattr(item, "freqstr")
        is_finite = isinstance(item, int | float) and abs(item) < 1e308
        if not (item is None or isinstance(item, str) or is_finite or (is_time and item == item)):
            kinds = "a finite number, text, a time, or a list of them"
            raise error_in(text, node, f"env[{name!r}] must be {kinds}; it holds {item!r:.60}.")
    return items if is_list else items[0]


def _sequence(text: str, node: Node, first: Any, last: Any) -> tuple[Any, ...]:
    if isinstance(first, tuple) or isinstance(last, tuple):
        raise error_in(text, node, "`:` goes between two single numbers, as in 1:3.")
    length = _checked_length(text, node, abs(float(last) - first) + 1)
    return tuple(first + (i if last >= first else -i) for i in range(length))


def _arithmetic(text: str, node: Node, values: list[Any]) -> Any:
    arrays = [np.asarray(value, dtype=float) for value in values]
    try:
        with np.errstate(all="ignore"):
            if node.kind == "chain":
                result = arrays[0]
                for operator, operand in zip(node.marks, arrays[1:], strict=True):
                    result = OPERATIONS[operator].function(result, operand)
            elif node.kind == "unary":
                result = OPERATIONS["unary" + node.value].function(arrays[0])
            elif OPERATIONS[node.value].arity == len(arrays):
                result = OPERATIONS[node.value].function(*arrays)
            else:
                result = np.asarray(np.nan)
    except (KeyError, ValueError):  # an operator without values, or lists of unequal lengths
        result = np.asarray(np.nan)
    if not np.isfinite(result).all():
        raise error_in(text, node, f"{node.label} does not give a finite number.")
    return tuple(map(_plain, result)) if np.ndim(result) else _plain(float(result))
