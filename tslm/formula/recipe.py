"""A formula bound to a panel: it learns from training rows, and gives columns on any sheet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from tslm.formula import levels
from tslm.formula.formula import Formula
from tslm.formula.history import HistorySheet
from tslm.formula.recursion import Recursion
from tslm.formula.response import Response
from tslm.formula.sheet import Sheet, State, learn_variables
from tslm.formula.term import Term, crossed
from tslm.formula.terms.elementwise import defined
from tslm.formula.variable import Columns, Variable
from tslm.linalg.design import Design, Slab


class _Survey(NamedTuple):
    """A first pass over training rows, which `learn` leaves on the sheet for `design`."""

    recipe: Recipe  # held so that its id, the key on the sheet, stays its own
    state: State
    complete: np.ndarray | None
    known: dict[int, Columns] | None  # the columns evaluated, by the id of their variable or term


@dataclass(frozen=True)
class Recipe:
    """Everything about a formula that is common to a panel's series.

    Attributes:
        formula: What was bound.
        names: The coefficient names, in R's order.
        terms: The terms, the intercept first.
        intercept: Whether column 0 is the constant.
        response: The left side, unless the formula is one-sided.
        predictors: The data columns, other than the response, that a future may need.
        learns: Whether any value depends on what is learned from a series' training rows.
        notes: Sentences for a report.
        offsets: What is added to the linear predictor.
        groupings: For each `(x | group)`, the group's column and the recipe of `x`.
        recursion: The feedback from the response's past, if there is any.
    """

    formula: Formula
    names: tuple[str, ...]
    terms: tuple[Term, ...]
    intercept: bool
    response: Response | None
    predictors: tuple[str, ...]
    learns: bool
    notes: tuple[str, ...]
    offsets: tuple[Variable, ...]
    groupings: tuple[tuple[str, Recipe], ...]
    recursion: Recursion | None

    @property
    def has_offset(self) -> bool:
        """Whether the formula has an `offset()`."""
        return bool(self.offsets)

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The distinct variables of the right side."""
        found = [variable for term in self.terms for variable in term.variables]
        found += [*self.offsets, *(x for _, recipe in self.groupings for x in recipe.variables)]
        return tuple({variable.label: variable for variable in found}.values())

    @cached_property
    def _factors(self) -> list[Variable]:
        return [variable for variable in self.variables if variable.factor is not None]

    def learn(self, sheet: Sheet) -> State:
        """Learn from training rows. The state serves the groupings' recipes too."""
        left = [self.response.variable] if self.response else []
        state = learn_variables([*left, *self.variables], sheet) if self.learns else {}
        if self._factors:
            assert isinstance(sheet, HistorySheet)
            # A level is seen only on a row that the fit can use.
            survey = sheet.surveys[id(self)] = self._survey(sheet, state)
            rows = self._usable(sheet, state, survey.complete)
            for variable in self._factors:
                seen = levels.seen_levels(variable, sheet, state, rows)
                state[levels.state_key(variable)] = (seen,)
        return state

    def _usable(self, sheet: Sheet, state: State, complete: np.ndarray | None) -> np.ndarray:
        rows, response = sheet.present, self.response
        if response is not None and response.is_differenced:
            rows = rows & ~np.isnan(response.variable.values(sheet, state))
        elif response is not None:
            rows = ~_is_missing(sheet.column(response.name))
        return rows if complete is None else rows & complete

    def design(self, sheet: HistorySheet, state: State) -> tuple[Design, np.ndarray | None]:
        """Return the training design, and the cells where the right side has all it needs.

        Returns:
            The design, and a mask (1|S, T), or None if no cell lacks anything.
        """
        survey = sheet.surveys.pop(id(self), None)
        if survey is None or any(state.get(key) is not x for key, x in survey.state.items()):
            survey = self._survey(sheet, state)
        complete, length = survey.complete, sheet.shape[1]
        whole = None if survey.known is None else self._slab(sheet, state, survey.known)

        def build(slots: slice) -> Slab:
            if whole is not None and slots.stop - slots.start == length:
                return whole
            return self._slab(sheet.part(slots), state, {})

        usable = partial(self._usable, sheet, state, complete)
        for variable in self._factors:
            # A new level fails the series only on rows that it would be fitted on.
            unseen = levels.reject_unseen(variable, sheet, state, usable)
            if unseen is not None:
                complete = ~unseen if complete is None else complete & ~unseen
        return Design((*sheet.shape, len(self.names)), self.intercept, build), complete

    def _survey(self, sheet: HistorySheet, state: State) -> _Survey:
        """Find the missing and the bad cells; in a long series, slab by slab."""
        parts = Design.slab_slots(sheet.shape[1], len(self.names))
        if len(parts) == 1:
            known: dict[int, Columns] = {}
            return _Survey(self, dict(state), self._complete(sheet, state, known), known)
        complete = None
        for slots in parts:
            if (mask := self._complete(sheet.part(slots), state, {})) is not None:
                complete = np.ones(sheet.shape, dtype=bool) if complete is None else complete
                complete[:, slots] = mask
        return _Survey(self, dict(state), complete, None)

    def _complete(self, sheet: Sheet, state: State, known: dict[int, Columns]) -> np.ndarray | None:
        """Evaluate what can be missing or rejected, keeping the columns in `known`."""
        gaps = [_is_missing(sheet.column(name)) for name, _ in self.groupings]
        for variable in self.variables:
            if not variable.is_always_defined:
                known[id(variable)] = columns = variable.columns(sheet, state)
                gaps += [
                    np.isnan(column) for column in columns[: 1 if variable.shares_gaps else None]
                ]
        for term in self.terms:
            if len(term.variables) > 1 and sum(x.factor is None for x in term.variables) > 1:
                known[id(term)] = self._term_columns(term, sheet, state, known)
        gaps = [gap for gap in gaps if gap.any()]
        return ~reduce(np.logical_or, gaps) if gaps else None

    def _term_columns(
        self, term: Term, sheet: Sheet, state: State, known: dict[int, Columns]
    ) -> Columns:
        if id(term) in known:
            return known[id(term)]
        if not term.variables:
            return [np.ones((1, 1))]
        parts = []
        for variable in term.variables:
            if id(variable) not in known:
                known[id(variable)] = variable.columns(sheet, state)
            parts.append(list(known[id(variable)]))
        if len(parts) == 1:
            return term.select(parts[0])
        choices, reason = term.select(list(crossed(parts))), f"{term.label} is too large to compute"
        with np.errstate(all="ignore"):
            return [defined(sheet, reduce(np.multiply, x), x, reason) for x in choices]

    def _slab(self, sheet: HistorySheet, state: State, known: dict[int, Columns]) -> Slab:
        columns: list[np.ndarray] = []
        shift = None
        can_shift = self.intercept and len(sheet.origins) > 1 and len(sheet.steps) == 1
        for term in self.terms:
            if can_shift and (trend := term.trend) and trend.origin is None and term.kept is None:
                earliest = sheet.origins.min(keepdims=True)
                shift = np.zeros((sheet.shape[0], len(self.names)))
                shift[:, term.start] = (earliest - sheet.origins)[:, 0]
                columns += trend.counted_from(sheet, earliest)
            else:
                columns.extend(self._term_columns(term, sheet, state, known))
        return Slab.of(columns, sheet.shape, shift)

    def matrix(self, sheet: Sheet, state: State) -> np.ndarray:
        """Return the dense design, (..., 1|S, T, k), with NaN where a value is missing."""
        known: dict[int, Columns] = {}
        columns = [x for term in self.terms for x in self._term_columns(term, sheet, state, known)]
        for variable in self._factors:
            levels.reject_unseen(variable, sheet, state)
        shape = np.broadcast_shapes((1, sheet.steps.shape[-1]), *{x.shape for x in columns})
        matrix = np.empty((*shape, len(columns)))
        for j, column in enumerate(columns):
            matrix[..., j] = column
        return matrix

    def offset(self, sheet: Sheet, state: State) -> np.ndarray | None:
        """Return the sum of the offsets, (..., 1|S, T), or None if there are none."""
        parts: Sequence[np.ndarray] = [x.columns(sheet, state)[0] for x in self.offsets]
        return reduce(np.add, parts) if parts else None


def _is_missing(values: np.ndarray) -> np.ndarray:
    return np.isnan(values) if values.dtype.kind == "f" else values < 0
