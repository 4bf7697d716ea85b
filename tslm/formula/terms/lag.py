"""`lag()` and `diff()`: earlier values, found by time within the series."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from tslm import limits
from tslm.formula.constants import is_number
from tslm.formula.sheet import Sheet, State
from tslm.formula.terms.elementwise import defined
from tslm.formula.variable import Categorical, Columns, Variable

if TYPE_CHECKING:
    from tslm.formula.call import Call

_LONGEST_LAG = 10**9


def _distances(call: Call, least: int) -> tuple[tuple[int | str, ...], tuple[str, ...]]:
    """Return each `k`, in steps unless it is a duration of varying length, and as written."""
    found: dict[int | str, str] = {}
    given = call.several("k", 1)
    limits.check(len(given), limits.DESIGN_COLUMNS, "design columns", "Use fewer lags.")
    for k in given or (None,):
        distance = k
        if isinstance(k, str):
            with call.pointing_at("k"):
                steps = call.calendar.fixed_steps(k)
            distance = k if steps is None else int(steps)
        is_steps = is_number(distance) and isinstance(distance, int)
        if not (isinstance(distance, str) or (is_steps and least <= distance <= _LONGEST_LAG)):
            raise call.wrong("k", f'whole numbers of steps from {least}, or a duration like "1D"')
        found.setdefault(distance, f'"{k}"' if isinstance(k, str) else str(k))
    return tuple(found), tuple(found.values())


def _order(variable: Variable) -> int:
    return isinstance(variable, Diff) + max(map(_order, variable.inputs), default=0)


def _earlier(sheet: Sheet, distance: int | str) -> Sheet:
    if not distance:
        return sheet
    # A fit can do without the row that looks back to a skipped hour, but a forecast cannot.
    return sheet.at(sheet.calendar.shift(sheet.steps, distance, nearest=not sheet.is_history))


@dataclass(frozen=True)
class Lag(Variable):
    """The input's columns at each of some distances back."""

    distances: tuple[int | str, ...]
    distance_labels: tuple[str, ...]

    functions = ("lag",)
    parameters = ("x", "k")
    aliases = {"n": "k"}  # noqa: RUF012
    uses_time = True

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `lag(x, k)`."""
        with call.scope.looking_back():
            x = call.scope.variable(call.argument("x"))
        lag = cls(call.label, (x,), *_distances(call, least=0))
        width = len(x.names) * len(lag.distances)
        limits.check(width, limits.DESIGN_COLUMNS, "design columns", "Use fewer lags.")
        return lag

    @property
    def names(self) -> tuple[str, ...]:
        """Such as `lag(x, 1)`."""
        names = self.inputs[0].names
        return tuple(f"lag({name}, {k})" for k in self.distance_labels for name in names)

    @property
    def identities(self) -> Sequence[Hashable]:
        """`x + lag(x, 0:2)` has `x` once."""
        inner = self.inputs[0].identities
        return [("lag", key, k) if k else key for k in self.distances for key in inner]

    @property
    def factor(self) -> Categorical | None:
        """The input's factor."""
        return self.inputs[0].factor

    def with_all_levels(self) -> Variable:
        """Give the input's baseline a dummy too."""
        return replace(self, inputs=(self.inputs[0].with_all_levels(),))

    def factor_sheets(self, sheet: Sheet) -> list[Sheet]:
        """Return the earlier sheets."""
        sheets = [_earlier(sheet, k) for k in self.distances]
        return [inner for earlier in sheets for inner in self.inputs[0].factor_sheets(earlier)]

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the earlier values."""
        x = self.inputs[0]
        return [column for k in self.distances for column in x.columns(_earlier(sheet, k), state)]


@dataclass(frozen=True)
class Diff(Variable):
    """The change in the input over each of some distances."""

    distances: tuple[int | str, ...]
    distance_labels: tuple[str, ...]

    functions = ("diff", "difference")
    parameters = ("x", "k")
    aliases = {"lag": "k"}  # noqa: RUF012
    uses_time = True

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `diff(x, k)`."""
        with call.scope.looking_back():
            diff = cls(call.label, (call.numeric("x"),), *_distances(call, least=1))
        # Each level doubles the work.
        limits.check(_order(diff), limits.NESTED_DIFFERENCES, "nested differences", "Use fewer.")
        return diff

    @property
    def names(self) -> tuple[str, ...]:
        """Such as `diff(x, 1)`."""
        return tuple(f"diff({self.inputs[0].names[0]}, {k})" for k in self.distance_labels)

    @property
    def identities(self) -> Sequence[Hashable]:
        """`diff(x)` is `diff(x, 1)`."""
        return [("diff", self.inputs[0].identities[0], k) for k in self.distances]

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the changes."""
        x, changes = self.inputs[0], []
        now = x.columns(sheet, state)[0]
        for k in self.distances:
            before = x.columns(_earlier(sheet, k), state)[0]
            with np.errstate(over="ignore"):
                change = now - before
            changes.append(defined(sheet, change, [now, before], f"{self.label} is too large"))
        return changes
