"""A precedence parser for R's formula notation. Nothing in the text is ever run."""

from __future__ import annotations

import math
import re
from typing import Any, NamedTuple

from tslm import limits
from tslm.errors import FormulaError
from tslm.formula.tree import LITERALS, NAME_PATTERN, Node, error_at

_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?)
    |(?P<name>{NAME_PATTERN})
    |(?P<quoted>`(?:[^`\\]|\\.)*`)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<symbol>\*\*|[<>=!]=|%in%|%/%|%%|[-+*/^:~|&!<>=,()\[\]])
    |(?P<other>\S)""",
    re.VERBOSE | re.DOTALL,
)
# R's order, loosest first.
_PRECEDENCE = {
    "|": 1,
    "&": 2,
    **dict.fromkeys(["<", "<=", ">", ">=", "==", "!="], 4),
    **dict.fromkeys(["+", "-"], 5),
    **dict.fromkeys(["*", "/"], 6),
    **dict.fromkeys(["%%", "%/%", "%in%"], 7),
    ":": 8,
    "^": 10,
}
_PREFIX_PRECEDENCE = {"!": 3, "+": 9, "-": 9}
_CLOSERS = {"(": ")", "[": "]"}
_BACKTICKS = "Put a name with spaces or signs in backticks, as in `my var`."


class _Token(NamedTuple):
    kind: str  # a group of _TOKEN, "end", or the symbol itself
    text: str
    start: int


def read_sides(text: str) -> tuple[Node | None, Node | None]:
    """Return the trees left and right of the `~`. Without a `~`, the right one is None."""
    limits.check(
        len(text), limits.FORMULA_CHARACTERS, "characters of formula", "Use `.` for all columns."
    )
    return _Parser(text).sides()


def _unquote(text: str) -> str:
    return re.sub(r"""\\([\\`"'])""", r"\1", text[1:-1])


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [self._token(match) for match in _TOKEN.finditer(text)]
        self.tokens.append(_Token("end", "", len(text.rstrip())))
        self.position = 0
        self.depth = 0

    def _token(self, match: re.Match[str]) -> _Token:
        kind, text = match.lastgroup or "", match.group()
        token = _Token(text.replace("**", "^") if kind == "symbol" else kind, text, match.start())
        if kind == "other" and text in "`\"'":
            raise self._error(token, f"This {text} is never closed.")
        if kind == "other":
            raise self._error(token, f"A formula cannot hold {text!r}. {_BACKTICKS}")
        return token

    @property
    def _next(self) -> _Token:
        return self.tokens[self.position]

    def _take(self) -> _Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def _error(self, token: _Token, message: str) -> FormulaError:
        return error_at(self.text, token.start, len(token.text), message)

    def _unexpected(self) -> FormulaError:
        token = self._next
        if token.kind == "end":
            return self._error(token, "The formula ends where a term should follow.")
        advice = {
            "=": "Write `~` between response and terms, and `==` to compare.",
            "~": "A formula has one `~`, outside any parentheses.",
            "|": "For `(x || g)`, write `(1 | g) + (0 + x | g)`.",
            "name": f"Join terms with `+`. {_BACKTICKS}",
            "number": f"Join terms with `+`. {_BACKTICKS}",
        }.get(token.kind, "")
        return self._error(token, f"Unexpected {token.text!r} in the formula. {advice}".strip())

    def _node(self, start: int, kind: str, value: Any = None, *parts: Any) -> Node:
        last = self.tokens[self.position - 1]
        args, marks = (*parts, (), ())[:2]
        source = self.text[start : last.start + len(last.text)]
        return Node(kind, value, tuple(args), tuple(marks), start, source)

    def sides(self) -> tuple[Node | None, Node | None]:
        if self._next.kind == "end":
            raise FormulaError('The formula is empty. Write one such as "y ~ trend() + x".')
        left = None if self._next.kind == "~" else self._expression(0)
        right = None
        if self._next.kind == "~":
            self._take()
            right = self._expression(0)
        if self._next.kind != "end":
            raise self._unexpected()
        _check_depth(max(_height(side) for side in (left, right) if side))
        return left, right

    def _expression(self, loosest: int) -> Node:
        start = self._next.start
        self.depth += 1
        _check_depth(self.depth)
        node = self._operand()
        while (level := _PRECEDENCE.get(self._next.kind, -1)) >= loosest:
            operands, operators = [node], []
            while _PRECEDENCE.get(self._next.kind) == level:
                operators.append(self._take().kind)
                # Only a power groups to the right.
                operands.append(self._expression(level + (operators[-1] != "^")))
            node = self._node(start, "chain", None, operands, operators)
        self.depth -= 1
        return node

    def _operand(self) -> Node:
        kind, text, start = token = self._next
        if kind not in ("number", "text", "name", "quoted", *_CLOSERS, *_PREFIX_PRECEDENCE):
            raise self._unexpected()
        self._take()
        if kind in _PREFIX_PRECEDENCE:
            return self._node(start, "unary", kind, [self._expression(_PREFIX_PRECEDENCE[kind])])
        if kind == "number":
            if not math.isfinite(number := float(text.rstrip("L"))):
                raise self._error(token, "This number is too large.")
            return self._node(start, "number", number)
        if kind == "text":
            return self._node(start, "literal", _unquote(text))
        if kind == "(":
            inner = self._expression(0)
            self._close(token)
            return self._node(start, "group", None, [inner])
        if kind == "[":
            return self._node(start, "call", "c", *self._arguments(token))
        name = _unquote(text) if kind == "quoted" else text
        if self._next.kind == "(":
            return self._node(start, "call", name, *self._arguments(self._take()))
        if kind == "name" and name in LITERALS:
            return self._node(start, "literal", LITERALS[name])
        return self._node(start, "dot" if text == "." else "name", name)

    def _arguments(self, opener: _Token) -> tuple[list[Node], list[str]]:
        args, keywords = [], []
        while self._next.kind not in (_CLOSERS[opener.kind], "end"):
            keyword = ""
            if self._next.kind == "name" and self.tokens[self.position + 1].kind == "=":
                keyword = self._take().text
                self._take()
            keywords.append(keyword)
            args.append(self._expression(0))
            if self._next.kind != ",":
                break
            self._take()
        self._close(opener)
        return args, keywords

    def _close(self, opener: _Token) -> None:
        if self._next.kind == "end":
            raise self._error(opener, f"This {opener.text!r} is never closed.")
        if self._next.kind != _CLOSERS[opener.kind]:
            raise self._unexpected()
        self._take()


def _check_depth(depth: int) -> None:
    advice = "Compute the inner part as a column."
    limits.check(depth, limits.FORMULA_DEPTH, "levels of nesting in a formula", advice)


def _height(node: Node) -> int:
    """Return a tree's depth, which can pass the parser's own: `a * b + c` takes no recursion."""
    height, level = 0, [node]
    while level:
        height, level = height + 1, [arg for parent in level for arg in parent.args]
    return height
