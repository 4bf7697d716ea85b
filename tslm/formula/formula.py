"""A parsed formula, and what can be known about it without data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from tslm.errors import FormulaError, suggest
from tslm.formula.call import match_arguments
from tslm.formula.constants import TIME_WRAPPERS
from tslm.formula.expansion import Expansion, expand
from tslm.formula.parser import read_sides
from tslm.formula.terms import TERMS
from tslm.formula.terms.factor import Factor
from tslm.formula.tree import Node, error_in

Env = Mapping[str, Any] | None


def parse(text: str, one_sided: bool = False) -> Formula:
    """Read a formula, refusing bad syntax.

    Args:
        text: Such as `"log(y) ~ trend() + season()"`. A bare response means `~ 1`.
        one_sided: Whether it has no response, as in `"~ Month"`.
    """
    if not isinstance(text, str):
        kind = type(text).__name__
        raise FormulaError(f'A formula is text in quotes, such as "y ~ trend() + x"; got a {kind}.')
    return _parse(text, one_sided)


@lru_cache(maxsize=512)
def _parse(text: str, one_sided: bool) -> Formula:
    formula = Formula(text, one_sided)
    formula.expansion(())
    return formula


@dataclass(frozen=True)
class Formula:
    """A formula. Its tree is derived from the text, so only the text is saved."""

    text: str
    one_sided: bool = False

    @cached_property
    def _sides(self) -> tuple[Node | None, Node | None]:
        left, right = read_sides(self.text)
        if self.one_sided and left and right:
            raise error_in(self.text, left, 'This formula takes no response; write it like "~ x".')
        if self.one_sided:
            return None, right or left
        if left is None:
            raise FormulaError(f'The formula {self.text!r} has no response; write it like "y ~ x".')
        return left, right

    @property
    def left(self) -> Node | None:
        """The tree of the response."""
        return self._sides[0]

    @property
    def right(self) -> Node | None:
        """The tree of the terms, or None for a bare response."""
        return self._sides[1]

    @property
    def response_text(self) -> str:
        """The left side as written, or "" if there is none."""
        return self.left.label if self.left else ""

    @cached_property
    def _nodes(self) -> list[Node]:
        return [node for side in self._sides if side for node in side.walk()]

    @cached_property
    def has_dot(self) -> bool:
        """Whether `.` stands for the other columns."""
        return any(node.kind == "dot" for node in self._nodes)

    @cached_property
    def _plain_expansion(self) -> Expansion:
        return expand(self.text, self.right, ())

    @property
    def has_intercept(self) -> bool:
        """Whether the model has a constant."""
        return self._plain_expansion.intercept

    @cached_property
    def uses_time(self) -> bool:
        """Whether any term depends on the time or the order of the rows."""
        terms = [TERMS.get(node.value) for node in self._nodes if node.kind == "call"]
        return any(term.uses_time for term in terms if term)

    @cached_property
    def factor_columns(self) -> tuple[str, ...]:
        """The names that are declared to be factors, in `C()` or after a bar."""
        nodes = [group for _, group in self._plain_expansion.groupings]
        for node in self._nodes:
            if node.kind == "call" and TERMS.get(node.value) is Factor:
                nodes += [
                    arg for key, arg in match_arguments(self.text, node, Factor) if key == "x"
                ]
        return tuple(dict.fromkeys(node.value for node in nodes if node.kind == "name"))

    def expansion(self, others: Sequence[str], env: Env = None) -> Expansion:
        """Return the terms, with `.` standing for those of `others` that are not on the left."""
        if not (self.has_dot and others):
            return self._plain_expansion
        taken = (
            {node.value for node in self.left.walk() if node.kind == "name"} if self.left else ()
        )
        return expand(self.text, self.right, [name for name in others if name not in taken])

    def response_column(self, env: Env = None) -> str:
        """Return the response's column: the first that the left side names."""
        if self.left is None:
            raise FormulaError(f"The formula {self.text!r} has no response.")
        if self.left.kind == "name":
            return str(self.left.value)
        names = sorted(self._data_names(self.left, env or {}), key=lambda name: name == "pi")
        if not names:
            raise error_in(self.text, self.left, "The left side must name a column of the data.")
        return names[0]

    def columns(self, others: Sequence[str], env: Env = None) -> list[str]:
        """Return the names of the data that the formula needs, the response first.

        Args:
            others: The columns that `.` may stand for.
            env: The user's constants and functions.
        """
        expansion = self.expansion(others, env)
        nodes = [*([self.left] if self.left else []), *expansion.variables]
        for effects, group in expansion.groupings:
            nodes += [*expand(self.text, effects, ()).variables, group]
        names = [name for node in nodes for name in self._data_names(node, env or {})]
        first = [self.response_column(env)] if self.left else []
        return list(dict.fromkeys(first + [x for x in names if x != "pi" or x in others]))

    def term_labels(self, others: Sequence[str], env: Env = None) -> list[str]:
        """Return the expanded terms as formula text, without the constant, offsets or groupings."""
        terms = self.expansion(others, env).terms
        return [":".join(node.label for node in term) for term in terms]

    def fixed_labels(self) -> list[str]:
        """Return the offsets and groupings as formula text, which `term_labels` leaves out."""
        expansion = self._plain_expansion
        groupings = [f"({effects.label} | {group.label})" for effects, group in expansion.groupings]
        return [node.label for node in expansion.offsets] + groupings

    def _data_names(self, node: Node, env: Mapping[str, Any]) -> Iterator[str]:
        if node.kind == "name" and (node.value not in env or callable(env[node.value])):
            yield node.value
        args = node.args
        if node.kind == "call" and not callable(env.get(node.value)):
            if node.value in ("c", *TIME_WRAPPERS):
                return
            term = TERMS.get(node.value)
            if term is None:
                raise unknown_function(self.text, node, env)
            matched = match_arguments(self.text, node, term)
            args = tuple([arg for name, arg in matched if name in term.data_parameters])
        for arg in args:
            yield from self._data_names(arg, env)


def unknown_function(text: str, node: Node, env: Mapping[str, Any]) -> FormulaError:
    """Return the error for a call of something that is no function of formulas."""
    name = str(node.value)
    known = [*TERMS, *(key for key, value in env.items() if callable(value))]
    bare = name.rpartition(".")[2]  # np.log, for log
    near = suggest(bare if bare in known else name, known).partition(" Choose")[0]
    advice = near or f' Give your own with env={{"{name}": function}}.'
    return error_in(text, node, f"Formulas have no function {name!r}.{advice}")
