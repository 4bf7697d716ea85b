"""`scale()`: standard scores, by each series' own mean and standard deviation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tslm.formula import maps
from tslm.formula.sheet import Sheet, State, learning_rows
from tslm.formula.variable import Columns, Variable

if TYPE_CHECKING:
    from tslm.formula.call import Call


def moments(values: np.ndarray, centred: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's mean (or 0) and its spread about that, skipping NaN. No spread is 1."""
    is_missing = np.isnan(values)
    has_gaps = is_missing.any()
    count = values.shape[1] - (np.count_nonzero(is_missing, axis=1) if has_gaps else 0)
    centre = np.zeros(len(values))
    deviations = np.where(is_missing, 0.0, values) if has_gaps else values
    # The second pass takes out the first one's rounding, so a constant has no spread at all.
    for _ in range(2 if centred else 0):
        centre += deviations.sum(axis=1) / np.maximum(count, 1)
        deviations = values - centre[:, None]
        if has_gaps:
            np.copyto(deviations, 0.0, where=is_missing)
    with np.errstate(all="ignore"):
        norm = np.sqrt(np.einsum("st,st->s", deviations, deviations))
    is_extreme = (norm < 1e-140) | (norm > 1e140)
    norm[is_extreme] = np.hypot.reduce(deviations[is_extreme], axis=1, initial=0.0)
    return centre, np.where(norm > 0, norm / np.sqrt(np.maximum(count - 1, 1)), 1.0)


@dataclass(frozen=True)
class Scale(Variable):
    """The input less its mean, over its standard deviation."""

    is_centred: bool
    is_scaled: bool

    functions = ("scale",)
    parameters = ("x", "center", "scale")
    learns = True

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `scale(x, center=, scale=)`."""
        x = call.numeric("x")
        return cls(call.label, (x,), call.flag("center", True), call.flag("scale", True))

    def learn(self, sheet: Sheet, state: State) -> tuple[np.ndarray, ...]:
        """Return the centre and the spread."""
        values = learning_rows(sheet, self.inputs[0].columns(sheet, state)[0])
        centre, spread = moments(values, self.is_centred)
        return centre, spread if self.is_scaled else np.ones_like(spread)

    def map(self, state: State) -> maps.Affine:
        """Return the map to the scores."""
        centre, spread = state[self.label]
        return maps.Affine(plus=-centre[:, None], over=spread[:, None])

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the scores."""
        return [self.map(state).forward(self.inputs[0].columns(sheet, state)[0])]
