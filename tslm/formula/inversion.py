"""Take a left side apart into the invertible stages that lead from the response to it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tslm import limits
from tslm.formula import maps
from tslm.formula.sheet import Sheet, State
from tslm.formula.terms.column import Column, Constant
from tslm.formula.terms.elementwise import Elementwise
from tslm.formula.terms.lag import Diff, Lag
from tslm.formula.terms.power_transforms import BoxCox, ScaledLogit
from tslm.formula.terms.scale import Scale
from tslm.formula.variable import Variable

_FUNCTIONS: dict[str, tuple[maps.Map, ...]] = {
    "log": (maps.Log(),),
    "log2": (maps.Log(), maps.Affine(over=np.log(2))),
    "log10": (maps.Log(), maps.Affine(over=np.log(10))),
    "log1p": (maps.Log(plus_one=True),),
    "exp": (maps.Exp(),),
    "sqrt": (maps.Power(0.5),),
    "unary-": (maps.Affine(times=-1.0),),
    "unary+": (),
}


class NotInvertible(Exception):
    """The response cannot be recovered from an expression; the argument is its label."""


@dataclass(frozen=True)
class Stage:
    """One operation on the way from the response to the left side.

    Attributes:
        source: What the operation acts on.
        operation: A function, or an operator with "v" on the side where `source` stands.
        other: The other operand, or the term that holds the function's parameters.
    """

    source: Variable
    operation: str
    other: Variable | None = None

    def maps(self, sheet: Sheet, state: State) -> tuple[maps.Map, ...]:
        """Return the stage's maps, with their parameters read from the sheet."""
        other = self.other
        if other is None:
            return _FUNCTIONS[self.operation]
        if self.operation == "term":
            assert isinstance(other, BoxCox | ScaledLogit | Scale)
            return (other.map(state),)
        c = other.values(sheet, state)
        if self.operation in ("v*", "*v", "v/", "/v") and (c == 0).any():
            if self.operation == "v/":
                reason = f"the left side divides by {other.label}, which is 0"
            else:
                reason = f"the left side cannot be inverted, as {other.label} is 0"
            sheet.reject(np.atleast_2d(c == 0), reason)
        match self.operation:
            case "v+" | "+v":
                return (maps.Affine(plus=c),)
            case "v-":
                return (maps.Affine(plus=-c),)
            case "-v":
                return (maps.Affine(times=-1.0, plus=c),)
            case "v*" | "*v":
                return (maps.Affine(times=c),)
            case "v/":
                return (maps.Affine(over=c),)
            case "/v":
                return maps.Power(-1.0), maps.Affine(times=c)
            case "v^":
                return (maps.Power(float(c)),) if c != 1 else ()
        return maps.Affine(times=np.log(c)), maps.Exp()

    def check(self, sheet: Sheet, state: State) -> None:
        """Reject values that the operation accepts but from which it cannot return."""
        if self.other is None or self.operation in ("term", "v+", "+v", "v-", "-v"):
            return
        for step in self.maps(sheet, state):
            if isinstance(step, maps.Power) and not step.is_signed:
                reason = f"the left side cannot be inverted, as {self.source.label} is negative"
                sheet.reject(self.source.values(sheet, state) < 0, reason)


def reads_now(variable: Variable, name: str) -> bool:
    """Return whether a variable reads a column at the cell's own time."""
    if isinstance(variable, Column):
        return variable.name == name
    if isinstance(variable, Lag) and 0 not in variable.distances:
        return False
    return any(reads_now(part, name) for part in variable.inputs)


def stages_of(variable: Variable, name: str) -> list[Stage]:
    """Return the stages from the column `name` to a variable that reads it, innermost first."""
    stages = []
    while not isinstance(variable, Column):
        if isinstance(variable, Elementwise) and not variable.operations:
            variable = variable.inputs[0]
            continue
        stages.append(_last_stage(variable, name))
        variable = stages[-1].source
        limits.check(len(stages), limits.FORMULA_DEPTH, "operations on the response", "Use fewer.")
    return stages[::-1]


def _last_stage(variable: Variable, name: str) -> Stage:
    source = variable.inputs[0]
    if isinstance(variable, BoxCox | ScaledLogit | Scale):
        return Stage(source, "term", variable)
    if isinstance(variable, Diff):
        label = f"lag({source.label}, {variable.distance_labels[0]})"
        earlier = Lag(label, (source,), variable.distances, variable.distance_labels)
        return Stage(source, "v-", earlier)
    if not isinstance(variable, Elementwise):
        raise NotInvertible(variable.label)
    operation = variable.operations[-1]
    if operation == "log" and (bounds := _logit_bounds(source, name)):
        return Stage(bounds[0], "term", ScaledLogit(variable.label, bounds[:1], *bounds[1:]))
    if operation in _FUNCTIONS:
        return Stage(source, operation)
    if operation not in ("+", "-", "*", "/", "^"):
        raise NotInvertible(variable.label)
    left, right = _operands(variable)
    on_left = reads_now(left, name)
    source, other = (left, right) if on_left else (right, left)
    if reads_now(other, name) or (operation == "^" and not _is_fit_for_power(other, on_left)):
        raise NotInvertible(variable.label)
    return Stage(source, "v" + operation if on_left else operation + "v", other)


def _operands(variable: Elementwise) -> tuple[Variable, Variable]:
    """Return the two sides of a chain's last operator."""
    *first, last = variable.inputs
    if len(first) == 1:
        return first[0], last
    parts = zip(variable.operations, first[1:], strict=False)
    label = first[0].label + "".join(f" {operator} {part.label}" for operator, part in parts)
    return replace(
        variable, label=label, inputs=tuple(first), operations=variable.operations[:-1]
    ), last


def _is_fit_for_power(other: Variable, is_exponent: bool) -> bool:
    if not isinstance(other, Constant):
        return False
    return other.number != 0 if is_exponent else other.number > 0 and other.number != 1


def _split(variable: Variable, operator: str) -> tuple[Variable, ...]:
    is_match = isinstance(variable, Elementwise) and variable.operations == (operator,)
    return variable.inputs if is_match else ()


def _logit_bounds(ratio: Variable, name: str) -> tuple[Variable, float, float] | None:
    """Recognise (y - lower) / (upper - y), the one common form that names the response twice."""
    match _split(ratio, "/"):
        case top, bottom:
            match _split(top, "-") or (top, Constant("0", (), 0.0)), _split(bottom, "-"):
                case (y, Constant(number=lower)), (Constant(number=upper), again):
                    if y == again and lower < upper and reads_now(y, name):
                        return y, lower, upper
    return None
