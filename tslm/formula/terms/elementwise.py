"""Arithmetic, comparisons and elementwise functions, the user's own among them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tslm import limits
from tslm.errors import FormulaError
from tslm.formula.operations import OPERATIONS
from tslm.formula.sheet import Sheet, State, value_at
from tslm.formula.terms.column import is_modest
from tslm.formula.variable import Columns, Variable

if TYPE_CHECKING:
    from tslm.formula.call import Call

_VARIADIC = ("pmax", "pmin")


@dataclass(frozen=True)
class Elementwise(Variable):
    """Operations applied from the left: each later one takes the result and the next input."""

    operations: tuple[str, ...]

    functions = ("I", "offset", "as.numeric", *(name for name in OPERATIONS if name.isalnum()))
    parameters = ("...",)

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind a function such as `log(x)`. `I(x)` has no operation."""
        name, count = call.function, len(call.arguments)
        operations: tuple[str, ...] = (name,) if name in OPERATIONS else ()
        arity = OPERATIONS[name].arity if operations else 1
        if name in _VARIADIC and count > 1:
            operations *= count - 1
        elif count != arity:
            needed = "1 argument" if arity == 1 else f"{arity} arguments"
            raise call.error(f"{name}() takes {needed}; got {count}.")
        inputs = tuple(call.scope.numeric(node) for _, node in call.arguments)
        return cls(call.label, inputs, operations)

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the result, rejecting cells where an operation is undefined."""
        operands = (variable.values(sheet, state) for variable in self.inputs)
        result = next(operands)
        for name in self.operations:
            function, arity, can_fail = OPERATIONS[name]
            args = [result, *(next(operands) for _ in range(arity - 1))]
            with np.errstate(all="ignore"):
                result = np.asarray(function(*args))
            if can_fail:
                result = defined(sheet, result, args, self._reason(name, args))
        return [result if result.ndim else np.full((1, sheet.steps.shape[-1]), result)]

    def _reason(self, name: str, args: list[np.ndarray]) -> Callable[[tuple[int, ...]], str]:
        def reason(cell: tuple[int, ...]) -> str:
            first, last = value_at(args[0], cell), value_at(args[-1], cell)
            inner = self.inputs[0].label
            if name in ("/", "%%", "%/%") and last == 0:
                return f"{self.label} divides by zero"
            if name.startswith(("log", "sqrt")):
                fits = name in ("log", "log2", "log10") and first > -1
                advice = f"; try log1p({inner})" if fits else ""
                return f"{self.label} is undefined, as {inner} is {first:g}{advice}"
            if name == "^" and first <= 0:
                return f"{self.label} is undefined, as it raises {first:g} to the power {last:g}"
            return f"{self.label} is too large to compute"

        return reason


def defined(
    sheet: Sheet,
    result: np.ndarray,
    args: Sequence[np.ndarray],
    reason: str | Callable[[tuple[int, ...]], str],
) -> np.ndarray:
    """Reject and blank the cells whose arguments are known, but whose result is of no use."""
    if is_modest(result):
        return result
    is_bad = ~(np.abs(result) <= limits.MAGNITUDE)
    for arg in args:
        is_bad = is_bad & ~np.isnan(arg)
    if not is_bad.any():
        return result
    sheet.reject(is_bad & ~np.isfinite(result), reason)
    advice = f"a term is over {limits.MAGNITUDE:g} in size; rescale its columns"
    sheet.reject(is_bad & np.isfinite(result), advice)
    return np.where(is_bad, np.nan, result)


@dataclass(frozen=True)
class UserFunction(Variable):
    """A function from `env`, which must treat each value by itself.

    Attributes:
        function: The function, under its name in `env`.
        arguments: For each argument, its keyword or "", whether it is data, and then either
            its place in `inputs` or its constant value.
    """

    function: dict[str, Callable[..., Any]]
    arguments: tuple[tuple[str, bool, Any], ...]

    def apply(self, data: Sequence[np.ndarray]) -> np.ndarray:
        """Call the function on flat arrays of one length."""
        [(name, function)] = self.function.items()
        given = [(key, data[x].copy() if is_data else x) for key, is_data, x in self.arguments]
        try:
            with np.errstate(all="ignore"):
                args, keywords = [x for key, x in given if not key], {k: x for k, x in given if k}
                result = np.asarray(function(*args, **keywords), dtype=float)
        except Exception as problem:
            raise FormulaError(
                f"{self.label} failed: env[{name!r}] raised {problem!r}. "
                "It must take NumPy arrays and return numbers."
            ) from problem
        if result.shape != data[0].shape:
            raise FormulaError(
                f"{self.label} must give one number for each value; for {len(data[0])} values "
                f"env[{name!r}] gave shape {result.shape}."
            )
        return result

    def known_cells(self, sheet: Sheet, state: State) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the inputs in one shape, and where none is missing."""
        args = list(np.broadcast_arrays(*(x.columns(sheet, state)[0] for x in self.inputs)))
        return args, ~np.any([np.isnan(arg) for arg in args], axis=0)

    def check_elementwise(self, sheet: Sheet, state: State) -> None:
        """Refuse a function such as `x - x.mean()`, which would mean another thing in a future."""
        args, is_known = self.known_cells(sheet, state)
        sample = [arg[is_known][:1000] for arg in args]
        order = np.argsort(sample[0])
        if len(order) < 2:
            return
        whole = self.apply(sample)
        for part in np.array_split(order, 2):
            again = self.apply([arg[part] for arg in sample])
            if not np.allclose(again, whole[part], rtol=1e-9, atol=1e-12, equal_nan=True):
                raise FormulaError(
                    f"{self.label} gives a value that depends on other rows, so it cannot be "
                    "carried into the future. Use lag(), diff() or scale(), or compute a column."
                )

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the function's values, computed only where no argument is missing."""
        args, is_known = self.known_cells(sheet, state)
        result = np.full(is_known.shape, np.nan)
        if is_known.any():
            result[is_known] = self.apply([arg[is_known] for arg in args])
        return [defined(sheet, result, args, f"{self.label} is not a finite number")]
