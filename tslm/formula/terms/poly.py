"""`poly()`: polynomials that are orthonormal over each series' training rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tslm import limits
from tslm.formula.sheet import Sheet, State, learning_rows
from tslm.formula.terms.elementwise import defined
from tslm.formula.terms.scale import moments
from tslm.formula.variable import Columns, Variable

if TYPE_CHECKING:
    from tslm.formula.call import Call

# A polynomial this much shorter than the one before it is rounding: the values have run out.
_VANISHED = 1e-9


@dataclass(frozen=True)
class Poly(Variable):
    """The polynomials p[j + 1] = ((x - a[j]) p[j] - b[j] p[j - 1]) / b[j + 1], or raw powers."""

    degree: int
    is_raw: bool

    functions = ("poly",)
    parameters = ("x", "degree", "raw")
    aliases = {"d": "degree"}  # noqa: RUF012
    learns = True
    shares_gaps = True

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `poly(x, degree, raw=)`."""
        x, degree = (
            call.numeric("x"),
            call.whole("degree", 1, least=1, most=limits.POLYNOMIAL_DEGREE),
        )
        return cls(call.label, (x,), degree, call.flag("raw", False))

    @property
    def names(self) -> tuple[str, ...]:
        """Such as `poly(x, 2)[1]`."""
        return tuple(f"{self.label}[{j + 1}]" for j in range(self.degree))

    def learn(self, sheet: Sheet, state: State) -> tuple[np.ndarray, ...]:
        """Return the input's centre and spread, and the recurrence's `a` and `b`."""
        if self.is_raw:
            return ()
        values = learning_rows(sheet, self.inputs[0].columns(sheet, state)[0])
        centre, spread = moments(values)
        is_known = ~np.isnan(values)
        x = np.where(is_known, (values - centre[:, None]) / spread[:, None], 0.0)
        a, b = np.empty((len(x), self.degree)), np.empty((len(x), self.degree + 1))
        b[:, 0] = np.sqrt(is_known.sum(axis=1).clip(1))
        previous, current = np.zeros_like(x), is_known / b[:, :1]
        is_short = np.zeros(len(x), dtype=bool)
        for j in range(self.degree):
            following = x * current
            a[:, j] = np.einsum("st,st->s", following, current)
            following -= a[:, j, None] * current
            following -= b[:, j, None] * previous
            norm = np.sqrt(np.einsum("st,st->s", following, following))
            is_short |= norm < _VANISHED
            b[:, j + 1] = np.where(is_short, 1.0, norm)
            previous, current = current, following * (1 / b[:, j + 1, None])
        if is_short.any():
            needed = f"{self.degree + 1} distinct values of {self.inputs[0].label}"
            sheet.reject(is_short[:, None], f"{self.label} needs at least {needed}")
        return centre, spread, a, b

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the polynomials of degree 1 and up."""
        values = self.inputs[0].columns(sheet, state)[0]
        with np.errstate(all="ignore"):
            if self.is_raw:
                columns = [values ** (j + 1) for j in range(self.degree)]
            else:
                columns = self._orthonormal(values, *state[self.label])
        reason = f"{self.label} is too large to compute"
        return [*columns[:-1], defined(sheet, columns[-1], [values], reason)]

    def _orthonormal(
        self,
        values: np.ndarray,
        centre: np.ndarray,
        spread: np.ndarray,
        a: np.ndarray,
        b: np.ndarray,
    ) -> list[np.ndarray]:
        x = (values - centre[:, None]) / spread[:, None]
        columns = [np.zeros((1, 1)), 1 / b[:, :1]]
        for j in range(self.degree):
            following = (x - a[:, j, None]) * columns[-1]
            following -= b[:, j, None] * columns[-2]
            following *= 1 / b[:, j + 1, None]
            columns.append(following)
        return columns[2:]
