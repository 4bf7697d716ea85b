"""The arguments of one call in a formula, matched to its parameters and checked."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from tslm.errors import FormulaError, LimitError, TslmError, listed, suggest
from tslm.formula.constants import is_number
from tslm.formula.tree import Node, error_in

if TYPE_CHECKING:
    from tslm.data import Calendar
    from tslm.formula.scope import Scope
    from tslm.formula.variable import Variable

_REQUIRED: Any = object()


def match_arguments(text: str, node: Node, term: type[Variable]) -> list[tuple[str, Node]]:
    """Pair a call's arguments with the term's parameters: by keyword, then in order."""
    if not node.args:
        return []
    keywords = [term.aliases.get(mark, mark) for mark in node.marks]
    free = [name for name in term.parameters if name == "..." or name not in keywords]
    matched = []
    for position, (keyword, arg) in enumerate(zip(keywords, node.args, strict=True)):
        if keyword and (keyword == "..." or keyword not in term.parameters):
            near = suggest(keyword, [name for name in term.parameters if name != "..."])
            raise error_in(text, arg, f"{node.value}() has no argument {keyword!r}.{near}")
        if keyword and keyword in keywords[:position]:
            raise error_in(text, arg, f"{node.value}() is given {keyword!r} twice.")
        if not keyword and not free:
            usage = f"{node.value}({listed(term.parameters)})"
            raise error_in(text, arg, f"There are too many arguments for {usage}.")
        matched.append((keyword or (free[0] if free[0] == "..." else free.pop(0)), arg))
    return matched


class Call:
    """What a term's `bind` is given."""

    def __init__(self, scope: Scope, node: Node, term: type[Variable]) -> None:
        self.scope = scope
        self.node = node
        self.function: str = node.value
        self.label = node.label
        self.calendar: Calendar = scope.panel.calendar
        self.arguments = match_arguments(scope.text, node, term)
        self._nodes = dict(self.arguments)

    def error(self, message: str, parameter: str = "") -> FormulaError:
        """Return an error that points at an argument, or else at the call."""
        return error_in(self.scope.text, self._nodes.get(parameter, self.node), message)

    @contextmanager
    def pointing_at(self, parameter: str) -> Iterator[None]:
        """Turn the calendar's complaints into errors that point at an argument."""
        try:
            yield
        except (FormulaError, LimitError):
            raise
        except TslmError as problem:
            raise self.error(f"In {self.label}: {problem}", parameter) from None

    def argument(self, parameter: str) -> Node:
        """Return the tree of a required argument."""
        if parameter not in self._nodes:
            raise self.error(f"{self.function}() needs its argument {parameter!r}.")
        return self._nodes[parameter]

    def numeric(self, parameter: str) -> Variable:
        """Return an argument that is one column of numbers."""
        return self.scope.numeric(self.argument(parameter))

    def constant(self, parameter: str, default: Any = _REQUIRED) -> Any:
        """Return an argument that does not depend on the data."""
        if default is not _REQUIRED and parameter not in self._nodes:
            return default
        value = self.scope.constant(self.argument(parameter))
        if value is None and default is _REQUIRED:
            raise self.wrong(parameter, "a value")
        return default if value is None else value

    def wrong(self, parameter: str, expected: str) -> FormulaError:
        """Return an error that says what an argument must be."""
        got = self._nodes[parameter].label
        return self.error(
            f"{parameter} in {self.function}() must be {expected}; got {got}.", parameter
        )

    def single(self, parameter: str, default: Any = _REQUIRED) -> Any:
        """Return a constant that is one value, not a list."""
        value = self.constant(parameter, default)
        if isinstance(value, tuple) and len(value) != 1:
            raise self.wrong(parameter, "one value")
        return value[0] if isinstance(value, tuple) else value

    def several(self, parameter: str, default: Any = _REQUIRED) -> tuple[Any, ...]:
        """Return a constant as a list of values; a required one cannot be empty."""
        value = self.constant(parameter, default)
        if isinstance(value, tuple) and not value and default is _REQUIRED:
            raise self.wrong(parameter, "at least one value")
        return value if isinstance(value, tuple) else (value,)

    def number(self, parameter: str, default: Any = _REQUIRED) -> Any:
        """Return a constant number."""
        value = self.single(parameter, default)
        if value is not default and not is_number(value):
            raise self.wrong(parameter, "a number")
        return value

    def whole(
        self, parameter: str, default: Any = _REQUIRED, least: int = 0, most: int = 10**9
    ) -> Any:
        """Return a constant whole number."""
        value = self.single(parameter, default)
        if value is default:
            return value
        if not (is_number(value) and value == int(value) and least <= value <= most):
            raise self.wrong(parameter, f"a whole number from {least} to {most:,}")
        return int(value)

    def flag(self, parameter: str, default: bool) -> bool:
        """Return a constant truth value."""
        value = self.single(parameter, default)
        if not isinstance(value, bool):
            raise self.wrong(parameter, "TRUE or FALSE")
        return value

    def word(self, parameter: str, default: Any = _REQUIRED) -> Any:
        """Return a constant text."""
        value = self.single(parameter, default)
        if value is not default and not isinstance(value, str):
            raise self.wrong(parameter, "text in quotes")
        return value

    def span(self, parameter: str, time: Any, may_be_empty: bool = False) -> tuple[int, int]:
        """Return the first and last step of a time that an argument gives.

        A time between steps, such as a weekend, has the next as its first, if it may be empty.
        """
        with self.pointing_at(parameter):
            first, last = self.calendar.span(time)
        if first > last and not may_be_empty:
            raise self.error(f"No step of the data's calendar falls at {time}.", parameter)
        return int(first), int(last)

    def position(self, parameter: str, time: Any) -> float:
        """Return the step of a time that an argument gives; between integer times, a fraction."""
        with self.pointing_at(parameter):
            step = float(self.calendar.position(time))
        return int(step) if step.is_integer() and abs(step) < 2**62 else step

    def outside_data(self, parameter: str, what: str) -> FormulaError:
        """Return an error about a time that no series covers."""
        first, last = map(self.calendar.label, self.scope.step_range)
        return self.error(
            f"{what} is outside the data, which run from {first} to {last}.", parameter
        )

    def require_dates(self) -> None:
        """Refuse a calendar that has no dates."""
        if not self.calendar.is_dated:
            advice = "Name a column of dates with index=."
            raise self.error(f"{self.function}() needs dates, but time is only a count. {advice}")
