"""What the framework needs to know of a model before it sees data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tslm.data import Panel, to_panel
from tslm.data.layout import ROW_NAME
from tslm.errors import DataError
from tslm.estimators.base import Estimator
from tslm.formula import Formula


@dataclass(frozen=True)
class Plan:
    """A parsed formula with its estimator."""

    text: str  # the specification, as the code that made it
    formula: Formula
    estimator: Estimator
    env: dict[str, Any] = field(default_factory=dict)
    weights: str | None = None  # a column of precisions
    spread: Formula | None = None  # one-sided, for a changing spread

    @property
    def kind(self) -> str:
        """The specification's name, such as TSLM."""
        return self.text.partition("(")[0]

    @property
    def formulas(self) -> list[Formula]:
        """The formula, and that of the spread if there is one."""
        return [self.formula] if self.spread is None else [self.formula, self.spread]

    def columns(self, others: list[str]) -> list[str]:
        """Name the columns that the model reads, given those that are neither time nor key."""
        candidates = [name for name in others if name != self.weights]
        names = [name for part in self.formulas for name in part.columns(candidates, self.env)]
        return names if self.weights is None else [*names, self.weights]


def read_panel(
    data: object,
    plans: Sequence[Plan],
    also: Sequence[str] = (),
    needs_time: bool = False,
    **layout: Any,
) -> Panel:
    """Copy what some models need of a frame, and the columns in `also`, into a panel."""

    def columns(others: list[str]) -> list[str]:
        return list(dict.fromkeys([*(n for plan in plans for n in plan.columns(others)), *also]))

    formulas = [formula for plan in plans for formula in plan.formulas]
    panel = to_panel(
        data,
        columns=columns,
        as_factor=[name for formula in formulas for name in formula.factor_columns],
        responses=[plan.formula.response_column(plan.env) for plan in plans],
        needs_time=needs_time
        or any(formula.uses_time for formula in formulas)
        or any(plan.estimator.has_memory for plan in plans),
        **layout,
    )
    for name in (*panel.layout.key_names, panel.layout.time_name):
        if name.startswith(".") and name != ROW_NAME:
            raise DataError(f"Rename {name!r}: tables keep names with a leading dot for results.")
    return panel
