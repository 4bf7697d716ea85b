"""The terms that a search chooses from, and one design that holds the columns of them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tslm import limits
from tslm.data import Panel
from tslm.errors import FormulaError
from tslm.fitting import Plan, Program
from tslm.formula import Recipe, Term, bind, parse
from tslm.formula.terms.column import columns_read
from tslm.formula.variable import Variable


@dataclass(frozen=True)
class Menu:
    """Terms that are always in, and groups from each of which a candidate takes one or none.

    Each term is coded as if it stood alone, so any set of them spans what its formula does.

    Attributes:
        program: Its terms are the constant, the kept terms, and then the options in order.
        n_kept: How many terms are always in.
        options: How many options each group has.
        places: The place in the user's formula of each term but the constant.
    """

    program: Program
    n_kept: int
    options: tuple[int, ...]
    places: tuple[int, ...]

    @classmethod
    def of(
        cls,
        plan: Plan,
        panel: Panel,
        keep: Sequence[str] = (),
        lags: Sequence[int] = (0,),
        diffs: bool = False,
    ) -> Menu:
        """Offer each term of a plan's formula, and each predictor at some lags and differenced."""
        program = Program.bind(plan, panel)
        others = [name for name in panel.columns if name != plan.weights]
        expansion = plan.formula.expansion(others, plan.env)
        labels = {frozenset(term): ":".join(x.label for x in term) for term in expansion.terms}
        kept = _kept_terms(plan, keep, labels)
        start = f"{plan.formula.response_text} ~ {'' if expansion.intercept else '0 + '}"
        recipes: list[Recipe] = []

        def alone(label: str) -> Term:
            recipes.append(bind(parse(start + label), panel, plan.env))
            return recipes[-1].terms[-1]

        terms, options = [alone(label) for label in kept], []
        places = [list(labels.values()).index(label) for label in kept]
        for place, label in enumerate(labels.values()):
            if label not in kept:
                term = alone(label)
                forms = _forms(term, panel, lags, diffs)
                width = sum(len(x.columns) for x in terms) + len(forms) * len(term.columns)
                limits.check(width, limits.DESIGN_COLUMNS, "design columns", "Try fewer lags.")
                terms += [term if form == label else alone(form) for form in forms]
                options.append(len(forms))
                places += [place] * len(forms)
        recipe = _side_by_side(program.recipe, terms, recipes)
        return cls(replace(program, recipe=recipe), len(kept), tuple(options), tuple(places))

    @property
    def intercept(self) -> bool:
        """Whether every candidate has a constant."""
        return self.program.recipe.intercept

    @property
    def terms(self) -> tuple[Term, ...]:
        """The kept terms and then the options."""
        return self.program.recipe.terms[self.intercept :]

    @property
    def kept_columns(self) -> int:
        """The number of columns in the kept terms."""
        return sum(len(term.columns) for term in self.terms[: self.n_kept])

    @cached_property
    def widths(self) -> np.ndarray:
        """The number of columns in each option."""
        return np.array([len(term.columns) for term in self.terms[self.n_kept :]], dtype=int)

    def formulas(self, chosen: np.ndarray) -> np.ndarray:
        """Write candidates (N, most terms), given as options followed by -1, as formula text."""
        kept = np.broadcast_to(np.arange(self.n_kept), (len(chosen), self.n_kept))
        terms = np.hstack([kept, np.where(chosen < 0, -1, chosen + self.n_kept)])
        if self.n_kept:
            places = np.array([*self.places, len(self.places)])[terms]
            terms = np.take_along_axis(terms, np.argsort(places, axis=1), axis=1)
        labels = np.array([*(term.label for term in self.terms), ""], dtype=object)
        start = f"{self.program.response.text} ~ {'' if self.intercept else '0 + '}"
        texts, sizes = np.full(len(terms), start + "1", dtype=object), (terms >= 0).sum(axis=1)
        for size in np.unique(sizes[sizes > 0]):
            rows = labels[terms[sizes == size, :size]].tolist()
            texts[sizes == size] = [start + " + ".join(row) for row in rows]
        return texts


def _kept_terms(plan: Plan, keep: Sequence[str], labels: dict[frozenset, str]) -> list[str]:
    """Return the kept terms as the formula spells them."""
    kept = []
    for text in keep:
        for term in parse(f"~ {text}", one_sided=True).expansion(()).terms:
            if frozenset(term) not in labels:
                label = ":".join(node.label for node in term)
                raise FormulaError(
                    f"keep names {label}, which is no term of {plan.formula.text!r}. "
                    f"Add it to the formula, or choose from: {', '.join(labels.values())}."
                )
            kept.append(labels[frozenset(term)])
    return list(dict.fromkeys(kept))


def _forms(term: Term, panel: Panel, lags: Sequence[int], diffs: bool) -> list[str]:
    """Return the ways in which a term may enter. One that looks at the time has only its own."""

    def is_predictor(variable: Variable) -> bool:
        reads_data = any(name in panel.columns for name in columns_read(variable))
        return reads_data and not any(part.uses_time for part in variable.walk())

    if not any(map(is_predictor, term.variables)):
        return [term.label]
    forms = [
        ":".join(
            f"lag({x.label}, {k})" if k and is_predictor(x) else x.label for x in term.variables
        )
        for k in lags
    ]
    if diffs and len(term.variables) == len(term.columns) == 1 and not term.variables[0].factor:
        forms += [f"lag(diff({term.label}), {k})" if k else f"diff({term.label})" for k in lags]
    return forms


def _side_by_side(whole: Recipe, terms: list[Term], recipes: list[Recipe]) -> Recipe:
    """Return a recipe of these terms, each of which was bound alone."""
    placed = list(whole.terms[: whole.intercept])
    names = list(whole.names[: whole.intercept])
    for term in terms:
        placed.append(replace(term, start=len(names), stop=len(names) + len(term.columns)))
        names += [term.label] * len(term.columns)
    learns = whole.learns or any(recipe.learns for recipe in recipes)
    return replace(whole, terms=tuple(placed), names=tuple(names), learns=learns, recursion=None)
