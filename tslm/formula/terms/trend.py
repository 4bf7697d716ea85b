"""`trend()`: a linear or piecewise linear function of time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tslm.data import NO_STEP
from tslm.formula.constants import time_text
from tslm.formula.sheet import Sheet, State
from tslm.formula.variable import Columns, Variable

if TYPE_CHECKING:
    from tslm.formula.call import Call


@dataclass(frozen=True)
class Trend(Variable):
    """Steps since the series' start, from 1, and a hinge for each knot.

    Attributes:
        origin: The step at which the trend is 1, if not each series' start.
        knots: The steps at which the slope changes, in order.
        knot_labels: The knots as written.
        has_intercept: Whether the model has one. With one, a hinge before a series' start
            repeats the trend and is dropped by the fit; without, it must be blanked.
    """

    origin: float | None
    knots: tuple[float, ...]
    knot_labels: tuple[str, ...]
    has_intercept: bool

    functions = ("trend",)
    parameters = ("knots", "origin")
    uses_time = True
    is_always_defined = True

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `trend(knots=, origin=)`."""
        labels: dict[float, str] = {}
        for time in call.several("knots", ()):
            step, (first, last) = call.position("knots", time), call.scope.step_range
            if not first <= step <= last:
                raise call.outside_data("knots", f"The knot {time_text(time)}")
            if step in labels:
                raise call.error(f"Two knots fall at {time_text(time)}.", "knots")
            labels[step] = time_text(time)
        origin = call.single("origin", None)
        start = None if origin is None else call.position("origin", origin)
        knots = tuple(sorted(labels))
        texts = tuple([labels[knot] for knot in knots])
        return cls(call.label, (), start, knots, texts, call.scope.intercept)

    @property
    def names(self) -> tuple[str, ...]:
        """The slope, and its change at each knot."""
        return ("trend()", *[f"trend[{label}]" for label in self.knot_labels])

    @property
    def identities(self) -> list[tuple[str, float | None]]:
        """`trend() + trend(knots=)` has the slope once."""
        return [("trend", self.origin), *[("knot", knot) for knot in self.knots]]

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the trend and its hinges."""
        return self.counted_from(sheet, sheet.origins)

    def counted_from(self, sheet: Sheet, origins: np.ndarray) -> list[np.ndarray]:
        """Return the columns for given starts of the series, (1|S, 1)."""
        steps = sheet.steps
        has_holes = steps.size and steps.min() == NO_STEP

        def since(start: np.ndarray | float) -> np.ndarray:
            # Steps can pass 2^53, so subtract before converting.
            elapsed = (steps - start).astype(float)
            return np.where(steps == NO_STEP, np.nan, elapsed) if has_holes else elapsed

        columns = [since((origins if self.origin is None else self.origin) - 1)]
        for knot in self.knots:
            hinge = np.maximum(since(knot), 0.0)
            is_blanked = not self.has_intercept and (origins >= knot).any()
            columns.append(hinge * (origins < knot) if is_blanked else hinge)
        return columns
