"""`spline()`: a natural cubic spline, straight beyond the range of the training rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tslm import limits
from tslm.formula import natural_spline
from tslm.formula.constants import is_number
from tslm.formula.sheet import Sheet, State, learning_rows
from tslm.formula.variable import Columns, Variable

if TYPE_CHECKING:
    from tslm.formula.call import Call


@dataclass(frozen=True)
class Spline(Variable):
    """Column j is 1 at knot j and 0 at the others, counting the lowest value as knot 0.

    So a coefficient is the effect at its knot, beside that at the lowest value.

    Attributes:
        df: The number of columns.
        knots: The inner knots, or None to put them at each series' quantiles.
    """

    df: int
    knots: tuple[float, ...] | None

    functions = ("spline", "ns")
    parameters = ("x", "df", "knots")
    learns = True
    shares_gaps = True

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `spline(x, df=, knots=)`."""
        x, df = call.numeric("x"), call.whole("df", None, least=1, most=limits.SPLINE_COLUMNS)
        given = call.several("knots", ())
        if not given:
            if df is None:
                raise call.error(f"spline() needs df= or knots=, as in spline({x.label}, df=4).")
            return cls(call.label, (x,), df, None)
        if not all(map(is_number, given)) or len(set(given)) < len(given):
            raise call.wrong("knots", "distinct numbers")
        if len(given) >= limits.SPLINE_COLUMNS:
            raise call.wrong("knots", f"fewer than {limits.SPLINE_COLUMNS} numbers")
        if df not in (None, len(given) + 1):
            raise call.wrong("df", f"left out, or {len(given) + 1}, beside these knots")
        blocks = [block.ravel() for block in call.scope.values_by_block(x)]
        low = min(np.fmin.reduce(block, initial=np.inf) for block in blocks)
        high = max(np.fmax.reduce(block, initial=-np.inf) for block in blocks)
        for knot in given:
            if not low < knot < high:
                held = f"which runs from {low:g} to {high:g}"
                raise call.error(f"The knot {knot:g} is not inside {x.label}, {held}.", "knots")
        return cls(call.label, (x,), len(given) + 1, tuple(sorted(map(float, given))))

    @property
    def names(self) -> tuple[str, ...]:
        """Such as `spline(x, df=3)[1]`."""
        return tuple(f"{self.label}[{j + 1}]" for j in range(self.df))

    def learn(self, sheet: Sheet, state: State) -> tuple[np.ndarray, ...]:
        """Return the knots, with the range's ends, and the columns' coefficients."""
        values = learning_rows(sheet, self.inputs[0].columns(sheet, state)[0])
        if self.knots is None:
            knots = self._quantile_knots(sheet, values)
            is_short = np.asarray(~(np.diff(knots) > 0).all(axis=1))
        else:
            low, high = (f.reduce(values, axis=1, keepdims=True) for f in (np.fmin, np.fmax))
            # A knot outside a series' range lands on its end, where it is inactive.
            knots = np.clip(np.array([-np.inf, *self.knots, np.inf]), low, high)
            is_short = ~(high > low)[:, 0]
        if is_short.any():
            needed = f"{2 if self.knots else self.df + 1} distinct values of {self.inputs[0].label}"
            sheet.reject(is_short[:, None], f"{self.label} needs at least {needed}")
            knots[is_short] = np.arange(self.df + 1)
        return knots, natural_spline.cardinal_coefficients(knots)

    def _quantile_knots(self, sheet: Sheet, values: np.ndarray) -> np.ndarray:
        ordered = np.sort(values, axis=1)
        knots = _quantiles(ordered, self.df)
        tied = np.flatnonzero((np.diff(knots) == 0).any(axis=1))
        if len(tied):
            distinct = ordered[tied]
            distinct[:, 1:][np.diff(distinct) == 0] = np.nan
            has_enough = (~np.isnan(distinct)).sum(axis=1) > self.df
            knots[tied[has_enough]] = _quantiles(np.sort(distinct[has_enough], axis=1), self.df)
            if has_enough.any():
                sheet.note(
                    f"Some quantiles of {self.inputs[0].label} are equal, so {self.label} puts "
                    "its knots at the quantiles of the distinct values. Choose others with knots=."
                )
        return knots

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the basis."""
        values = self.inputs[0].columns(sheet, state)[0]
        return natural_spline.evaluate(values, *state[self.label])


def _quantiles(ordered: np.ndarray, parts: int) -> np.ndarray:
    """Return evenly spaced quantiles, ends included, of sorted rows with NaN last."""
    last = np.full((len(ordered), 1), ordered.shape[1] - 1)
    if np.isnan(ordered[:, -1]).any():
        last = (last - np.count_nonzero(np.isnan(ordered), axis=1, keepdims=True)).clip(0)
    below, remainder = np.divmod(last * np.arange(parts + 1), parts)
    low = np.take_along_axis(ordered, below, axis=1)
    high = np.take_along_axis(ordered, np.minimum(below + 1, last), axis=1)
    return np.asarray(low + (high - low) * (remainder / parts))
