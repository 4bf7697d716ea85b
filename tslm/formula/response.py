"""The left side of a formula: the response, and the way to and from the model's scale."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.formula.inversion import Stage, stages_of
from tslm.formula.sheet import Sheet, State
from tslm.formula.terms.column import Column, columns_read
from tslm.formula.terms.power_transforms import GuerreroBoxCox
from tslm.formula.transform import Transform
from tslm.formula.variable import Variable


@dataclass(frozen=True)
class Response:
    """A left side z, reached from the column y by way of u, its part inside any `diff()`.

    Attributes:
        name: The column y.
        text: The left side as written.
        variable: The left side, z.
        inner: The stages from y to u, which are elementwise.
        outer: The stages from u to z, the first of which needs earlier values of y.
    """

    name: str
    text: str
    variable: Variable
    inner: tuple[Stage, ...]
    outer: tuple[Stage, ...]

    @classmethod
    def of(cls, variable: Variable, name: str) -> Response:
        """Take a left side apart, or raise `NotInvertible`."""
        stages = stages_of(variable, name)
        looks_back = [
            stage.other is not None
            and stage.operation != "term"
            and name in columns_read(stage.other)
            for stage in stages
        ]
        split = [*looks_back, True].index(True)
        return cls(name, variable.label, variable, tuple(stages[:split]), tuple(stages[split:]))

    @property
    def is_plain(self) -> bool:
        """Whether the model works on the column as it is."""
        return not (self.inner or self.outer)

    @property
    def is_differenced(self) -> bool:
        """Whether the left side needs earlier values of the response."""
        return bool(self.outer)

    @property
    def undifferenced(self) -> Variable:
        """The part inside any `diff()`, u."""
        return self.outer[0].source if self.outer else self.variable

    def observed(self, sheet: Sheet) -> np.ndarray:
        """Return y."""
        column = next(
            x for x in self.variable.walk() if isinstance(x, Column) and x.name == self.name
        )
        return column.values(sheet, {})

    def values(self, sheet: Sheet, state: State) -> np.ndarray:
        """Return z, rejecting the cells where it is undefined or cannot be inverted."""
        z = self.variable.values(sheet, state)
        for stage in (*self.inner, *self.outer):
            stage.check(sheet, state)
        return z

    def transform(self, sheet: Sheet, state: State) -> Transform | None:
        """Return the map from y to u, or None if they are the same."""
        return _chain(self.inner, sheet, state)

    def undifference(self, z: np.ndarray, sheet: Sheet, state: State) -> np.ndarray:
        """Return u, given z and the response's earlier values on the sheet."""
        transform = _chain(self.outer, sheet, state)
        return z if transform is None else transform.inverse(z)

    def log_jacobian(self, sheet: Sheet, state: State) -> np.ndarray | None:
        """Return log |dz/dy|, or None where that is 0 throughout."""
        stages = (*self.inner, *self.outer)
        if all(stage.operation in ("v+", "+v", "v-", "-v") for stage in stages):
            return None
        transform = _chain(stages, sheet, state)
        return None if transform is None else transform.log_slope(self.observed(sheet))

    def describe(self, state: State) -> list[tuple[str, np.ndarray]]:
        """Return what was learned that a report should show, each with values (1|S,)."""
        chosen = {x.label for x in self.variable.walk() if isinstance(x, GuerreroBoxCox)}
        return [("Box-Cox lambda", state[label][0]) for label in sorted(chosen)]


def _chain(stages: tuple[Stage, ...], sheet: Sheet, state: State) -> Transform | None:
    steps = tuple([step for stage in stages for step in stage.maps(sheet, state)])
    return Transform(steps) if steps else None
