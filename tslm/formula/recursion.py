"""How a forecast depends on the earlier forecasts, when the response is lagged or differenced."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass

from tslm.formula.terms.column import Column, Constant, columns_read
from tslm.formula.terms.elementwise import Elementwise
from tslm.formula.terms.lag import Diff, Lag
from tslm.formula.variable import Variable

# The coefficient of each lag of a quantity, leaving aside what does not depend on it.
Form = dict[int, float]


@dataclass(frozen=True)
class Recursion:
    """The feedback from the response's past. z is the left side and u its undifferenced part.

    Attributes:
        stride: No lag of the response is shorter than this many steps.
        is_linear: Whether the fields below describe the feedback. If not, it must be simulated.
        gain: With `own`, u[t] = const + gain * z[t] + sum(coef * u[t - lag]).
        own: The (lag, coef) pairs.
        columns: (column, lag, coef) triples: a design column is const + sum(coef * u[t - lag]).
    """

    stride: int
    is_linear: bool
    gain: float = 1.0
    own: tuple[tuple[int, float], ...] = ()
    columns: tuple[tuple[int, int, float], ...] = ()


class NotLinear(Exception):
    """A variable is not a fixed linear function of the lags of the quantity."""


def lags_read(variable: Variable, name: str, steps_in: Callable[[str], int]) -> set[int]:
    """Return the distances at which a variable reads a column, keeping the two shortest."""
    if isinstance(variable, Column):
        return {0} if variable.name == name else set()
    lags = {lag for part in variable.inputs for lag in lags_read(part, name, steps_in)}
    if lags and isinstance(variable, Lag | Diff):
        own = [steps_in(k) if isinstance(k, str) else k for k in variable.distances]
        lags = {lag + k for lag in lags for k in own + [0] * isinstance(variable, Diff)}
    return set(sorted(lags)[:2])


class LinearForms:
    """Writes variables as linear functions of the lags of u, an expression of the response."""

    def __init__(self, u: Variable, name: str) -> None:
        self.name = name
        self.u = u
        # Peel off constant factors and shifts, so that lag(y) is linear in u = y / 1000.
        self.factor = 1.0
        while isinstance(self.u, Elementwise):
            [inner, *_] = [x for x in self.u.inputs if name in columns_read(x)]
            if not all(x is inner or isinstance(x, Constant) for x in self.u.inputs):
                break
            try:
                forms = [{0: 1.0} if x is inner else {} for x in self.u.inputs]
                factor = _combined(self.u, forms).get(0, 0.0)
            except NotLinear:
                break
            if not factor:
                break
            self.u, self.factor = inner, self.factor * factor

    def of(self, variable: Variable, back: int = 0) -> list[Form]:
        """Return a form for each column of a variable, read `back` steps earlier."""
        if self.name not in columns_read(variable):
            return [{} for _ in variable.names]
        if isinstance(variable, Lag):
            x = variable.inputs[0]
            return [form for k in _in_steps(variable) for form in self.of(x, back + k)]
        if isinstance(variable, Diff):
            x = variable.inputs[0]
            [now] = self.of(x, back)
            return [_sum(now, self.of(x, back + k)[0], -1) for k in _in_steps(variable)]
        lag = min(lags_read(variable, self.name, _refuse))
        if tuple(_shape(variable, 0)) == tuple(_shape(self.u, lag)):
            return [{back + lag: 1 / self.factor}]
        if not isinstance(variable, Elementwise):
            raise NotLinear
        return [_combined(variable, [self.of(x, back)[0] for x in variable.inputs])]


def _refuse(duration: str) -> int:
    raise NotLinear


def _in_steps(variable: Lag | Diff) -> list[int]:
    return [_refuse(k) if isinstance(k, str) else k for k in variable.distances]


def _shape(variable: Variable, back: int) -> Iterator[Hashable]:
    """Spell out a variable with its lags moved to the leaves: log(lag(y)) is lag(log(y))."""
    if isinstance(variable, Lag) and len(variable.distances) == 1:
        yield from _shape(variable.inputs[0], back + _in_steps(variable)[0])
    elif isinstance(variable, Elementwise):
        if variable.operations:
            yield variable.operations
        for part in variable.inputs:
            yield from _shape(part, back)
    elif isinstance(variable, Constant):
        yield variable.number
    else:
        yield "".join(variable.names[0].split()), type(variable).__name__, back


def _sum(a: Form, b: Form, weight: float) -> Form:
    return {lag: a.get(lag, 0.0) + weight * b.get(lag, 0.0) for lag in {**a, **b}}


def _combined(variable: Elementwise, forms: Iterable[Form]) -> Form:
    """Fold an expression's operations over the forms of its inputs."""
    operands = zip(variable.inputs, forms, strict=True)
    first, form = next(operands)
    number = first.number if isinstance(first, Constant) else None
    for operation in variable.operations:
        if operation in ("unary-", "unary+"):
            return _sum({}, form, -1 if operation == "unary-" else 1)
        if operation not in ("+", "-", "*", "/"):
            raise NotLinear
        operand, other = next(operands)
        if operation in "+-":
            form = _sum(form, other, 1 if operation == "+" else -1)
        elif isinstance(operand, Constant) and operand.number:
            form = _sum({}, form, operand.number if operation == "*" else 1 / operand.number)
        elif number is not None and operation == "*":
            form = _sum({}, other, number)
        elif form or other:
            raise NotLinear
        number = None
    return form
