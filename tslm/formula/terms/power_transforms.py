"""`box_cox()` and `scaled_logit()`, which mostly serve on the left side."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tslm.formula import maps
from tslm.formula.guerrero import guerrero_lambda
from tslm.formula.sheet import Sheet, State, value_at
from tslm.formula.terms.elementwise import defined
from tslm.formula.variable import Columns, Variable

if TYPE_CHECKING:
    from tslm.formula.call import Call


@dataclass(frozen=True)
class BoxCox(Variable):
    """The Box-Cox transformation with a given power, or else Guerrero's for each series."""

    power: float | None

    functions = ("box_cox",)
    parameters = ("x", "lambda")

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `box_cox(x, lambda)`."""
        power = call.number("lambda", None)
        if power is None:
            return GuerreroBoxCox(call.label, (call.numeric("x"),), None)
        return cls(call.label, (call.numeric("x"),), float(power))

    def map(self, state: State) -> maps.BoxCox:
        """Return the map, with its power."""
        return maps.BoxCox(state[self.label][0][:, None] if self.learns else np.array(self.power))

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the transformed values, rejecting those outside the domain."""
        x, inner = self.inputs[0].columns(sheet, state)[0], self.inputs[0].label
        with np.errstate(all="ignore"):
            result = self.map(state).forward(x)

        def reason(cell: tuple[int, ...]) -> str:
            value = value_at(x, cell)
            advice = f"; try log1p({inner})" if -1 < value <= 0 else ""
            return f"{self.label} is undefined, as {inner} is {value:g}{advice}"

        return [defined(sheet, result, [x], reason)]


@dataclass(frozen=True)
class GuerreroBoxCox(BoxCox):
    """The Box-Cox transformation whose power best evens out each series' spread."""

    learns = True

    def learn(self, sheet: Sheet, state: State) -> tuple[np.ndarray, ...]:
        """Return the power."""
        values = np.where(sheet.present, self.inputs[0].columns(sheet, state)[0], np.nan)
        period = max(2, sheet.calendar.seasonal_lag)
        return (guerrero_lambda(values, sheet.steps, period, sheet.pooled),)


@dataclass(frozen=True)
class ScaledLogit(Variable):
    """log((x - lower) / (upper - x)), which keeps forecasts between two bounds."""

    lower: float
    upper: float

    functions = ("scaled_logit",)
    parameters = ("x", "lower", "upper")
    aliases = {"lo": "lower", "hi": "upper"}  # noqa: RUF012

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `scaled_logit(x, lower, upper)`; the bounds default to 0 and 1."""
        lower, upper = float(call.number("lower", 0)), float(call.number("upper", 1))
        if lower >= upper:
            raise call.error(f"The lower bound, {lower:g}, must be under the upper, {upper:g}.")
        return cls(call.label, (call.numeric("x"),), lower, upper)

    def map(self, state: State) -> maps.Logit:
        """Return the map."""
        return maps.Logit(self.lower, self.upper)

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the transformed values, rejecting those on or past a bound."""
        x, inner = self.inputs[0].columns(sheet, state)[0], self.inputs[0].label
        with np.errstate(all="ignore"):
            result = self.map(state).forward(x)

        def reason(cell: tuple[int, ...]) -> str:
            bounds = f"not strictly between {self.lower:g} and {self.upper:g}"
            return f"{self.label} is undefined, as {inner} is {value_at(x, cell):g}, {bounds}"

        return [defined(sheet, result, [x], reason)]
