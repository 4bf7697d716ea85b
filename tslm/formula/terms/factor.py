"""Factors: text, boolean and categorical columns, `C()`, and tests of a factor's level."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tslm import limits
from tslm.errors import DataError, suggest
from tslm.formula.sheet import Sheet, State
from tslm.formula.terms.column import Column
from tslm.formula.variable import Categorical, Columns, Variable, number_text

if TYPE_CHECKING:
    from tslm.formula.call import Call


def level_text(level: Any) -> str:
    """Return a level as it appears in names. 2 and 2.0 are one level."""
    return number_text(level) if isinstance(level, float) else str(level)


@dataclass(frozen=True)
class Factor(Categorical):
    """Dummies for the distinct values of its input.

    Attributes:
        stored: For a column that the data store as a factor, the label of each code.
    """

    stored: tuple[str, ...] | None

    functions = ("C", "factor", "as.factor")
    parameters = ("x", "base")

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `C(x, base=)`."""
        x = call.scope.variable(call.argument("x"))
        if isinstance(x, Categorical):
            factor = replace(x, label=call.label)
        else:
            x = call.numeric("x")
            blocks = call.scope.values_by_block(x, observed_only=True)
            values = np.unique(np.concatenate([np.unique(block) for block in blocks]))
            advice = f"{x.label} has too many distinct values for a factor."
            limits.check(len(values) - 1, limits.DESIGN_COLUMNS, "design columns", advice)
            levels = tuple(dict.fromkeys(map(number_text, values[~np.isnan(values)] + 0.0)))
            if not levels:
                raise call.error(f"{x.label} has no values.", "x")
            factor = cls(call.label, (x,), x.names[0], levels, True, None)
        base = call.single("base", None)
        if base is None:
            return factor
        if (first := level_text(base)) not in factor.levels:
            near = suggest(first, factor.levels)
            raise call.error(f"{factor.stem} has no level {first!r}.{near}", "base")
        return replace(factor, levels=(first, *(x for x in factor.levels if x != first)))

    def raw_codes(self, sheet: Sheet, state: State) -> tuple[np.ndarray, Sequence[str]]:
        """Return the stored codes, or number the distinct values."""
        source = self.inputs[0]
        if isinstance(source, Column):
            values, levels = sheet.column(source.name), sheet.levels(source.name)
            if values.dtype.kind != "f":
                labels = self.stored if levels is None else tuple(map(level_text, levels))
                if labels is None:
                    raise DataError(f"Column {source.name!r} must hold numbers, as at the fit.")
                return values, labels
        values = source.columns(sheet, state)[0]
        distinct, codes = np.unique(values, return_inverse=True)
        codes = np.where(np.isnan(values), -1, codes.reshape(values.shape))
        return codes, tuple(map(number_text, distinct + 0.0))


@dataclass(frozen=True)
class IsLevel(Variable):
    """1 where a factor takes one of some levels, as in `I(Region == "North")`."""

    wanted: tuple[str, ...]
    negated: bool

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the indicator."""
        factor = self.inputs[0].factor
        assert factor is not None
        codes, labels = factor.raw_codes(self.inputs[0].factor_sheets(sheet)[0], state)
        is_wanted = [(label in self.wanted) != self.negated for label in labels]
        return [np.array([*is_wanted, np.nan])[codes]]
