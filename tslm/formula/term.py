"""A term of a model: one variable or a product of several, and its place in the design."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

from tslm.formula.terms.trend import Trend
from tslm.formula.variable import Variable

INTERCEPT = "(Intercept)"
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Term:
    """Some adjacent columns of the design.

    Attributes:
        label: The term as formula text, or "(Intercept)".
        start: Its first column.
        stop: One past its last column.
        predictors: The data columns that it reads, the response among them if it is lagged.
        variables: What is multiplied; none for the intercept.
        kept: Which of the product's columns are in the design, if an earlier term has others.
    """

    label: str
    start: int
    stop: int
    predictors: tuple[str, ...] = ()
    variables: tuple[Variable, ...] = ()
    kept: tuple[int, ...] | None = None

    @property
    def columns(self) -> range:
        """The term's columns in the design."""
        return range(self.start, self.stop)

    @property
    def is_intercept(self) -> bool:
        """Whether the term is the constant."""
        return not self.variables

    @property
    def trend(self) -> Trend | None:
        """The term's variable, if it is a bare `trend()`."""
        only = self.variables[0] if len(self.variables) == 1 else None
        return only if isinstance(only, Trend) else None

    @property
    def is_trend(self) -> bool:
        """Whether the term is a bare `trend()`. Its last columns are then its knots' hinges."""
        return self.trend is not None

    @property
    def knots(self) -> tuple[float, ...]:
        """The steps of a trend's knots."""
        return tuple(self._of_hinges(self.trend.knots)) if self.trend else ()

    @property
    def knot_labels(self) -> tuple[str, ...]:
        """A trend's knots as written."""
        return tuple(self._of_hinges(self.trend.knot_labels)) if self.trend else ()

    def _of_hinges(self, items: Sequence[_Item]) -> Sequence[_Item]:
        return items if self.kept is None else [items[i - 1] for i in self.kept if i]

    def select(self, items: Sequence[_Item]) -> Sequence[_Item]:
        """Return those of the product's columns that are in the design."""
        return items if self.kept is None else [items[i] for i in self.kept]


def crossed(parts: Sequence[Sequence[_Item]]) -> Iterator[tuple[_Item, ...]]:
    """Yield every choice of one item from each part, the first varying fastest, as in R."""
    return (choice[::-1] for choice in product(*parts[::-1]))
