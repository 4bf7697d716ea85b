"""The elementwise operators and functions of formulas. Each keeps missing values missing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Operation(NamedTuple):
    """A function of arrays, and whether finite arguments can give it no finite value."""

    function: Callable[..., Any]
    arity: int
    can_fail: bool = False


def _test(ufunc: Callable[..., Any], arity: int = 2) -> Operation:
    def function(*args: np.ndarray) -> np.ndarray:
        # Adding zeros spreads NaN from the arguments.
        return np.asarray(sum((0.0 * arg for arg in args), start=ufunc(*args)))

    return Operation(function, arity)


def _power(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    if np.ndim(exponent) == 0 and exponent != 0:
        return base ** float(exponent)  # NumPy squares, and takes roots, without pow()
    return np.asarray(base**exponent + 0.0 * base + 0.0 * exponent)


def _choose(test: np.ndarray, yes: np.ndarray, no: np.ndarray) -> np.ndarray:
    return np.asarray(np.where(test != 0, yes, no) + 0.0 * test)


OPERATIONS = {
    "+": Operation(np.add, 2, True),
    "-": Operation(np.subtract, 2, True),
    "*": Operation(np.multiply, 2, True),
    "/": Operation(np.divide, 2, True),
    "^": Operation(_power, 2, True),
    "%%": Operation(np.mod, 2, True),
    "%/%": Operation(np.floor_divide, 2, True),
    "<": _test(np.less),
    "<=": _test(np.less_equal),
    ">": _test(np.greater),
    ">=": _test(np.greater_equal),
    "==": _test(np.equal),
    "!=": _test(np.not_equal),
    "&": _test(np.logical_and),
    "|": _test(np.logical_or),
    "unary!": _test(np.logical_not, 1),
    "unary-": Operation(np.negative, 1),
    "unary+": Operation(np.positive, 1),
    "log": Operation(np.log, 1, True),
    "log2": Operation(np.log2, 1, True),
    "log10": Operation(np.log10, 1, True),
    "log1p": Operation(np.log1p, 1, True),
    "exp": Operation(np.exp, 1, True),
    "sqrt": Operation(np.sqrt, 1, True),
    "abs": Operation(np.abs, 1),
    "sign": Operation(np.sign, 1),
    "floor": Operation(np.floor, 1),
    "ceiling": Operation(np.ceil, 1),
    "sin": Operation(np.sin, 1),
    "cos": Operation(np.cos, 1),
    "pmax": Operation(np.maximum, 2),
    "pmin": Operation(np.minimum, 2),
    "ifelse": Operation(_choose, 3),
}
