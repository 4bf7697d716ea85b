"""The frozen tree that a formula's text is parsed into."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tslm.errors import FormulaError

NAME_PATTERN = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
LITERALS = {"TRUE": True, "True": True, "FALSE": False, "False": False, "NULL": None, "None": None}
_CONTEXT = 40


@dataclass(frozen=True)
class Node:
    """A piece of a formula. Nodes that differ only in place or spacing are equal.

    Attributes:
        kind: "number", "literal" (text, a truth value or None), "name", "dot", "call", "group"
            (parentheses), "unary", or "chain" (operands joined by operators of one precedence,
            kept flat so that a long sum is not a deep tree).
        value: The number, literal, name, function name or unary operator.
        args: The operands or arguments.
        marks: A chain's operators, or a call's keywords ("" where positional).
        start: The offset in the formula's text.
        source: The text as written.
    """

    kind: str
    value: Any = None
    args: tuple[Node, ...] = ()
    marks: tuple[str, ...] = ()
    start: int = field(default=0, compare=False)
    source: str = field(default="", compare=False)

    @classmethod
    def named(cls, name: str, start: int = 0) -> Node:
        """Return the node that reads a column."""
        return cls("name", name, start=start, source=quoted(name))

    @property
    def label(self) -> str:
        """The text as written, on one line."""
        if "\n" not in self.source or "`" in self.source:  # a name may hold a line break
            return self.source
        return " ".join(line.strip() for line in self.source.splitlines())

    def walk(self) -> Iterator[Node]:
        """Yield this node and all below it, in reading order."""
        yield self
        for arg in self.args:
            yield from arg.walk()

    def is_call(self, name: str) -> bool:
        """Return whether this is a call of the function `name`."""
        return self.kind == "call" and self.value == name


def quoted(name: str) -> str:
    """Return a column's name as formula text, in backticks where needed."""
    if re.fullmatch(NAME_PATTERN, name) and name not in LITERALS and name != ".":
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def error_at(text: str, start: int, length: int, message: str) -> FormulaError:
    """Return an error that shows the formula with a mark under the place at fault."""
    length = max(1, min(length, 2 * _CONTEXT))
    left, right = max(0, start - _CONTEXT), start + length + _CONTEXT
    lead, tail = "..." if left else "", "..." if right < len(text) else ""
    shown = re.sub(r"\s", " ", text[left:right])
    mark = " " * (len(lead) + start - left) + "^" * length
    return FormulaError(f"{message}\n  {lead}{shown}{tail}\n  {mark}")


def error_in(text: str, node: Node, message: str) -> FormulaError:
    """Return an error that points at a node."""
    return error_at(text, node.start, len(node.source), message)
