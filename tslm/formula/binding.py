"""Bind a formula to a panel: code the factors, name the columns, and find the feedback."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from tslm import limits
from tslm.data import Panel
from tslm.errors import FormulaError
from tslm.formula.expansion import Expansion, expand
from tslm.formula.formula import Env, Formula
from tslm.formula.inversion import NotInvertible, reads_now
from tslm.formula.recipe import Recipe
from tslm.formula.recursion import LinearForms, NotLinear, Recursion, lags_read
from tslm.formula.response import Response
from tslm.formula.scope import Scope
from tslm.formula.term import INTERCEPT, Term, crossed
from tslm.formula.terms.column import columns_read
from tslm.formula.tree import Node
from tslm.formula.variable import Variable

_INVERTIBLE = (
    "The left side may use + - * / ^, log, log1p, sqrt, exp, box_cox, scaled_logit, scale and "
    "diff, and name the response once."
)


def bind(
    formula: Formula, panel: Panel, env: Env = None, others: Sequence[str] | None = None
) -> Recipe:
    """Resolve what is common to a whole panel: levels, holidays, knots and names.

    Args:
        formula: From `parse`.
        panel: The training data.
        env: The user's constants and functions.
        others: The columns that `.` stands for, as given to `Formula.columns`. By default, the
            panel's.
    """
    if others is None:
        others = [name for name in panel.layout.available if name in panel.columns]
    expansion = formula.expansion(others, env)
    name = formula.response_column(env) if formula.left else ""
    scope = Scope(formula.text, panel, env or {}, name, expansion.intercept)
    response = _response(scope, formula.left) if formula.left else None
    if not (expansion.terms or expansion.intercept or expansion.offsets or expansion.groupings):
        raise FormulaError(f"The formula {formula.text!r} has no terms and no intercept.")
    return _recipe(scope, formula, expansion, response)


def _response(scope: Scope, node: Node) -> Response:
    variable = scope.numeric(node)
    if not reads_now(variable, scope.response):
        raise scope.error(node, f"The left side must hold the present value of {scope.response}.")
    try:
        return Response.of(variable, scope.response)
    except NotInvertible as problem:
        message = f"{scope.response} cannot be recovered from {problem}. {_INVERTIBLE}"
        raise scope.error(node, message) from None


def _recipe(
    scope: Scope, formula: Formula, expansion: Expansion, response: Response | None
) -> Recipe:
    for node in expansion.unused:
        if node.kind == "name" and not scope.is_known(node.value):
            raise scope.unknown_name(node)
    bound = {node: _predictor(scope, node) for node in expansion.variables}
    terms, names = _lay_out(expansion, bound)
    groupings = []
    for effects, group in expansion.groupings:
        if not scope.is_column(group.value):
            raise scope.unknown_name(group)
        inner = Formula(f"~ {effects.label}", one_sided=True)
        groupings.append(
            (group.value, _recipe(scope, inner, expand(scope.text, effects, ()), None))
        )
    offsets = tuple([bound[node] for node in expansion.offsets])
    right = [*bound.values(), *(x for _, recipe in groupings for x in recipe.variables)]
    tops = [response.variable, *right] if response else right
    parts = [part for top in tops for part in top.walk()]
    read = [name for top in tops for name in columns_read(top)] + [name for name, _ in groupings]
    reading = scope.panel.calendar.week_reading
    return Recipe(
        formula=formula,
        names=names,
        terms=terms,
        intercept=expansion.intercept,
        response=response,
        predictors=tuple(dict.fromkeys([name for name in read if name != scope.response])),
        learns=any(part.learns for part in parts),
        notes=(reading,) if reading and any(part.reads_days for part in parts) else (),
        offsets=offsets,
        groupings=tuple(groupings),
        recursion=_recursion(scope, response, terms, right) if response else None,
    )


def _predictor(scope: Scope, node: Node) -> Variable:
    variable = scope.variable(node)
    if reads_now(variable, scope.response):
        advice = f"For its earlier values, write lag({Node.named(scope.response).label})."
        raise scope.error(node, f"The response {scope.response} cannot predict itself. {advice}")
    return variable


def _coded(expansion: Expansion, bound: dict[Node, Variable]) -> list[list[Variable]]:
    """Give each term's factors a baseline where the model spans the term without them.

    This is R's rule, except that R takes `x:z` to span `x` even if z is a number, and so forces
    the baseline's slope in `x:z + x:f` to be zero.
    """
    coded, lacks_constant = [], not expansion.intercept
    for position, nodes in enumerate(expansion.terms):
        variables = [bound[node] for node in nodes]
        for i, variable in enumerate(variables):
            if variable.factor is None:
                continue
            rest = {*nodes[:i], *nodes[i + 1 :]} if len(nodes) > 1 else None
            is_spanned = not rest or any(
                rest.issubset(term) and all(x in rest or bound[x].factor for x in term)
                for term in expansion.terms[:position]
            )
            if lacks_constant or not is_spanned:
                variables[i], lacks_constant = variable.with_all_levels(), False
        coded.append(variables)
    return coded


def _lay_out(
    expansion: Expansion, bound: dict[Node, Variable]
) -> tuple[tuple[Term, ...], tuple[str, ...]]:
    """Return the terms and coefficient names, leaving out columns that repeat earlier ones."""
    terms = [Term(INTERCEPT, 0, 1)] if expansion.intercept else []
    names = dict.fromkeys(term.label for term in terms)
    taken: set[Hashable] = set()
    for nodes, variables in zip(expansion.terms, _coded(expansion, bound), strict=True):
        label, parts = ":".join([node.label for node in nodes]), [x.names for x in variables]
        width = len(names) + math.prod(map(len, parts))
        limits.check(width, limits.DESIGN_COLUMNS, "design columns", f"Simplify {label}.")
        if len(variables) == 1:
            own, keys = parts[0], variables[0].identities
        else:
            own = tuple(map(":".join, crossed(parts)))
            choices = crossed([x.identities for x in variables])
            keys = [frozenset(Counter(choice).items()) for choice in choices]
        kept = [i for i, key in enumerate(keys) if key not in taken]
        taken.update(keys)
        start = len(names)
        for i in kept:
            names[own[i] if own[i] not in names else _qualified(own[i], label, names)] = None
        if kept:
            read = tuple(dict.fromkeys([name for x in variables for name in columns_read(x)]))
            subset = None if len(kept) == len(own) else tuple(kept)
            terms.append(Term(label, start, len(names), read, tuple(variables), subset))
    return tuple(terms), tuple(names)


def _qualified(name: str, label: str, taken: dict[str, None]) -> str:
    """Tell apart columns such as those of `season(3) + season(4)`, by the term as written."""
    name = label + "".join(re.findall(r"\[.*?\]", name))
    while name in taken:
        name += "'"
    return name


def _recursion(
    scope: Scope, response: Response, terms: tuple[Term, ...], right: list[Variable]
) -> Recursion | None:
    name = response.name
    feeding = [variable for variable in right if name in columns_read(variable)]
    if not (feeding or response.is_differenced):
        return None

    def least_steps(duration: str) -> int:
        # Days and months vary in length, but never to half of what the history shows.
        steps = scope.panel.distinct_steps()
        distances = steps - scope.panel.calendar.shift(steps, duration, nearest=True)
        return max(1, int(np.min(distances, where=distances > 0, initial=2**40)) // 2 % 2**39)

    lags = {lag for x in (response.variable, *feeding) for lag in lags_read(x, name, least_steps)}
    stride = min(lags - {0})
    in_design = {id(term.variables[0]) for term in terms if len(term.variables) == 1}
    interacts = any(len(term.variables) > 1 and name in term.predictors for term in terms)
    if interacts or any(id(variable) not in in_design for variable in feeding):
        return Recursion(stride, is_linear=False)
    try:
        forms = LinearForms(response.undifferenced, name)
        [left] = forms.of(response.variable) if response.is_differenced else [{0: 1.0}]
        columns = tuple(
            (column, lag, coef)
            for term in terms
            if name in term.predictors
            for column, form in zip(
                term.columns, term.select(forms.of(term.variables[0])), strict=True
            )
            for lag, coef in sorted(form.items())
        )
    except NotLinear:
        return Recursion(stride, is_linear=False)
    own = tuple((lag, -coef / left[0]) for lag, coef in sorted(left.items()) if lag)
    return Recursion(stride, True, 1 / left[0], own, columns)
