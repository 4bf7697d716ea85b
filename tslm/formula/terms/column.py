"""The leaves of expressions: columns of numbers, and constants."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm import limits
from tslm.errors import DataError
from tslm.formula.sheet import Sheet, State
from tslm.formula.variable import Columns, Variable


@dataclass(frozen=True)
class Column(Variable):
    """A column of the data, read as numbers.

    Attributes:
        name: The column.
        numbers: If it is stored as a factor, the number that each code stands for.
    """

    name: str
    numbers: tuple[float, ...] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The column's name, without backticks."""
        return (self.name,)

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the column, rejecting infinite values and those whose squares would overflow."""
        values = sheet.column(self.name)
        if values.dtype.kind != "f":
            numbers = sheet.levels(self.name) or self.numbers
            if numbers is None or any(isinstance(level, str) for level in numbers):
                raise DataError(f"Column {self.name!r} must hold numbers, as it did at the fit.")
            values = np.array([*numbers, np.nan], dtype=float)[values]
        if not is_modest(values) and (too_large := np.abs(values) > limits.MAGNITUDE).any():
            sheet.reject(np.isinf(values), f"{self.name} is infinite; use NaN for an unknown value")
            sheet.reject(too_large, f"{self.name} is over {limits.MAGNITUDE:g} in size; rescale it")
            values = np.where(too_large, np.nan, values)
        return [values]


@dataclass(frozen=True)
class Constant(Variable):
    """A number."""

    number: float

    is_always_defined = True

    def values(self, sheet: Sheet, state: State) -> np.ndarray:
        """Return the number, without axes."""
        return np.array(self.number)

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the number in every slot."""
        return [np.full((1, sheet.steps.shape[-1]), self.number)]


def is_modest(values: np.ndarray) -> bool:
    """Tell in one quick pass that no value is missing or too large. False proves nothing."""
    return bool(values.flags.c_contiguous and np.vdot(values, values) < limits.MAGNITUDE**2)


def columns_read(variable: Variable) -> list[str]:
    """Return the data columns that a variable reads, in order."""
    return [part.name for part in variable.walk() if isinstance(part, Column)]
