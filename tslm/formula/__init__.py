"""The formula interpreter: text to a frozen tree, and that to columns on any block of series."""

from tslm.formula.binding import bind
from tslm.formula.formula import Formula, parse
from tslm.formula.history import HistorySheet
from tslm.formula.recipe import Recipe
from tslm.formula.recursion import Recursion
from tslm.formula.response import Response
from tslm.formula.sheet import Sheet, State
from tslm.formula.term import INTERCEPT, Term
from tslm.formula.transform import Transform
from tslm.formula.tree import quoted

__all__ = [
    "INTERCEPT",
    "Formula",
    "HistorySheet",
    "Recipe",
    "Recursion",
    "Response",
    "Sheet",
    "State",
    "Term",
    "Transform",
    "bind",
    "parse",
    "quoted",
]
