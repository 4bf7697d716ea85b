"""Expand the right side of a formula into terms, by R's rules."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tslm import limits
from tslm.errors import FormulaError
from tslm.formula.tree import Node, error_in

# A term is the set of the variables that it multiplies, held as the bits of an integer.
_Terms = list[int]


@dataclass(frozen=True)
class Expansion:
    """The terms of a right side: main effects first, then interactions by their order."""

    terms: tuple[tuple[Node, ...], ...]
    intercept: bool
    offsets: tuple[Node, ...]
    groupings: tuple[tuple[Node, Node], ...]  # (left of the bar, the group's name)
    unused: tuple[Node, ...]  # variables that are in no term, as in `. - x`

    @property
    def variables(self) -> list[Node]:
        """The distinct variables of the terms and offsets."""
        return list(dict.fromkeys([node for term in self.terms for node in term] + [*self.offsets]))


def expand(text: str, right: Node | None, others: Sequence[str]) -> Expansion:
    """Expand a right side, with `.` standing for the columns `others`."""
    expander = _Expander(text, others)
    masks = expander.terms(right) if right is not None else []
    nodes = list(expander.bits)
    terms = [tuple(nodes[i] for i in _set_bits(mask)) for mask in sorted(masks, key=int.bit_count)]
    for term in terms:
        for node in term:
            if len(term) > 1 and (node.is_call("offset") or _is_bar(node)):
                raise error_in(text, node, f"{node.label} cannot be part of an interaction.")
    used = {node for term in terms for node in term}
    return Expansion(
        terms=tuple(t for t in terms if not (t[0].is_call("offset") or _is_bar(t[0]))),
        intercept=expander.intercept,
        offsets=tuple(term[0] for term in terms if term[0].is_call("offset")),
        groupings=tuple(_sides_of_bar(text, term[0]) for term in terms if _is_bar(term[0])),
        unused=tuple(node for node in nodes if node not in used),
    )


def _set_bits(mask: int) -> Iterable[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def _is_bar(node: Node) -> bool:
    return node.kind == "group" and node.args[0].kind == "chain" and "|" in node.args[0].marks


def _sides_of_bar(text: str, node: Node) -> tuple[Node, Node]:
    left, *rest = node.args[0].args
    if len(rest) > 1 or rest[0].kind != "name":
        raise error_in(text, rest[-1], "One column must follow the bar, as in (Time | Pig).")
    if any(_is_bar(part) or part.kind == "dot" or part.is_call("offset") for part in left.walk()):
        raise error_in(text, left, "Only plain terms may stand before the bar, as in (Time | Pig).")
    return left, rest[0]


def _distinct(terms: Iterable[int]) -> _Terms:
    """Return the terms without repeats, stopping as soon as there are too many."""
    found: dict[int, None] = {}
    for term in terms:
        found[term] = None
        if len(found) > limits.DESIGN_COLUMNS:
            limits.check(len(found), limits.DESIGN_COLUMNS, "or more terms", "Use fewer terms.")
    return list(found)


class _Expander:
    def __init__(self, text: str, others: Sequence[str]) -> None:
        self.text = text
        self.others = others
        self.bits: dict[Node, int] = {}
        self.intercept = True
        self.pairs = 0

    def _bit(self, node: Node) -> int:
        return self.bits.setdefault(node, 1 << len(self.bits))

    def _needs_protection(self, node: Node, problem: str) -> FormulaError:
        return error_in(self.text, node, f"{problem} For arithmetic, write I({node.label}).")

    def terms(self, node: Node, adding: bool = True) -> _Terms:
        if node.kind in ("name", "call") or _is_bar(node):
            return [self._bit(node)]
        if node.kind == "dot":
            return _distinct(self._bit(Node.named(name, node.start)) for name in self.others)
        if node.kind == "group":
            return self.terms(node.args[0], adding)
        if node.kind == "number" and node.value in (0, 1):
            self.intercept = (node.value == 1) == adding
            return []
        if node.kind == "number":
            advice = "Only 0 and 1, for the intercept, stand alone; put arithmetic inside I()."
            raise error_in(self.text, node, f"{node.label} is not a term. {advice}")
        if node.kind == "literal":
            advice = "Write a column's name bare, or in backticks."
            raise error_in(self.text, node, f"{node.label} is not a term. {advice}")
        if node.kind == "unary" and node.value == "+":
            return self.terms(node.args[0], adding)
        if node.kind == "unary" and node.value == "-":
            self.terms(node.args[0], not adding)
            return []
        operators = set(node.marks) or {node.value}
        if operators <= {"+", "-"}:
            return self._sum(node, adding)
        if operators in ({"*"}, {":"}):
            return self._product(node, adding)
        if operators == {"^"}:
            return self._power(node, adding)
        if operators == {"|"}:
            raise error_in(self.text, node, "Put a grouping in parentheses: y ~ x + (x | group).")
        unknown = min(operators - {"*"})
        nested = " To nest b in a, write a + a:b." if unknown in ("/", "%in%") else ""
        raise self._needs_protection(node, f"`{unknown}` does not join terms.{nested}")

    def _sum(self, node: Node, adding: bool) -> _Terms:
        found = dict.fromkeys(self.terms(node.args[0], adding))
        for operator, operand in zip(node.marks, node.args[1:], strict=True):
            if operator == "+":
                found.update(dict.fromkeys(self.terms(operand, adding)))
                limits.check(len(found), limits.DESIGN_COLUMNS, "or more terms", "Use fewer terms.")
            else:
                for term in self.terms(operand, not adding):
                    found.pop(term, None)
        return list(found)

    def _product(self, node: Node, adding: bool) -> _Terms:
        if any(operand.kind == "number" for operand in node.args):
            raise self._needs_protection(node, "A number cannot be part of an interaction.")
        left = self.terms(node.args[0], adding)
        for operand in node.args[1:]:
            right = self.terms(operand, adding)
            if len(left) == 1 and left == right:
                advice = f"For its square, write I({operand.label}^2)."
                raise error_in(self.text, node, f"A term crossed with itself is itself. {advice}")
            crossed = self._cross(left, right)
            left = crossed if node.marks[0] == ":" else _distinct(left + right + crossed)
        return left

    def _cross(self, left: _Terms, right: _Terms) -> _Terms:
        self.pairs += len(left) * len(right)
        limits.check(self.pairs, 400 * limits.DESIGN_COLUMNS, "pairs of terms", "Use fewer terms.")
        return _distinct(a | b for a in left for b in right)

    def _power(self, node: Node, adding: bool) -> _Terms:
        base_node, power = node.args
        if power.kind != "number" or power.value < 1 or not power.value.is_integer():
            raise self._needs_protection(node, "`^` crosses terms, a whole number of times.")
        base = terms = self.terms(base_node, adding)
        has_dot = any(part.kind == "dot" for part in base_node.walk())
        if len(base) < 2 and power.value > 1 and not has_dot:
            raise self._needs_protection(node, "`^` crosses terms, so this power would vanish.")
        for _ in range(min(int(power.value), len(base) + 1) - 1):
            terms = self._cross(base, terms)
        return terms
