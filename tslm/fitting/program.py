"""A model bound to a panel: its recipes, which turn any sheet of data into arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.data import Factor, Panel
from tslm.errors import DataError, FormulaError, suggest
from tslm.estimators.inputs import Grouping
from tslm.fitting.plan import Plan
from tslm.formula import Recipe, Response, Sheet, State, bind


@dataclass(frozen=True)
class Program:
    """The same program builds the history at the fit and every future afterwards."""

    plan: Plan
    recipe: Recipe
    spread: Recipe | None
    group_levels: tuple[tuple[object, ...], ...]  # of each `(x | g)` term
    pooled_keys: tuple[str, ...]  # keys whose series are fitted together

    @classmethod
    def bind(cls, plan: Plan, panel: Panel) -> Program:
        """Resolve a plan's names against a panel."""
        others = [name for name in panel.layout.available if name in panel.columns]
        recipe = bind(plan.formula, panel, plan.env, [n for n in others if n != plan.weights])
        if recipe.groupings and not plan.estimator.takes_groupings:
            raise FormulaError(f"{plan.kind} takes no (x | g) term. Use MixedLM or BayesLM.")
        if recipe.has_offset and not plan.estimator.takes_offset:
            raise FormulaError(
                f"{plan.kind} takes no offset(). Subtract it on the left, as in y - x ~ z."
            )
        if plan.weights is not None:
            _check_weights(plan.weights, panel)
        spread = None if plan.spread is None else bind(plan.spread, panel, plan.env)
        groups = [name for name, _ in recipe.groupings]
        levels = tuple(_levels(panel.column(name)) for name in groups)
        pooled = tuple(name for name in panel.layout.key_names if name in groups)
        return cls(plan, recipe, spread, levels, pooled)

    @property
    def response(self) -> Response:
        """The formula's left side."""
        assert self.recipe.response is not None
        return self.recipe.response

    @property
    def recipes(self) -> list[Recipe]:
        """Every recipe: of the mean, of each grouping, and of the spread."""
        spread = [] if self.spread is None else [self.spread]
        return [self.recipe, *(recipe for _, recipe in self.recipe.groupings), *spread]

    @property
    def predictors(self) -> tuple[str, ...]:
        """The columns, other than the response, that a future may have to give."""
        names = [name for recipe in self.recipes for name in recipe.predictors]
        names += [name for name, _ in self.recipe.groupings]
        return tuple(name for name in dict.fromkeys(names) if name != self.response.name)

    @property
    def columns(self) -> list[str]:
        """Every column that the model reads."""
        weights = [] if self.plan.weights is None else [self.plan.weights]
        return [self.response.name, *self.predictors, *weights]

    def learn(self, sheet: Sheet) -> State:
        """Let every term learn from the history."""
        return {key: value for part in self.recipes for key, value in part.learn(sheet).items()}

    def groupings(self, sheet: Sheet, state: State) -> tuple[Grouping, ...]:
        """Evaluate the `(x | g)` terms. A missing group has code -1, and a missing value is NaN."""
        return tuple(
            Grouping(
                name, levels, _codes(sheet, name, levels), part.names, part.matrix(sheet, state)
            )
            for (name, part), levels in zip(self.recipe.groupings, self.group_levels, strict=True)
        )


def _check_weights(name: str, panel: Panel) -> None:
    if name not in panel.layout.available:
        raise DataError(
            f"weights={name!r} is not a column of the data.{suggest(name, panel.layout.available)}"
        )
    if isinstance(panel.column(name), Factor):
        raise DataError(f"The weights column {name!r} must hold numbers.")


def _levels(column: np.ndarray | Factor) -> tuple[object, ...]:
    if isinstance(column, Factor):
        return column.levels
    values = np.unique(column[np.isfinite(column)]).tolist()
    return tuple(int(value) if value.is_integer() else value for value in values)


def _codes(sheet: Sheet, name: str, levels: tuple[object, ...]) -> np.ndarray:
    """Match a sheet's groups to the fit's by label; new ones get the codes after those."""
    values = sheet.column(name)
    labels = sheet.levels(name)
    if values.dtype.kind == "f":
        distinct, inverse = np.unique(values, return_inverse=True)
        labels = tuple(distinct.tolist())
        values = np.where(np.isnan(values), -1, inverse.reshape(values.shape))
    if labels is None:
        return values
    known = {level: code for code, level in enumerate(levels)}
    return np.array([*(known.setdefault(label, len(known)) for label in labels), -1])[values]
