"""A fitted model along one predictor, with the others held still."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tslm.data import Factor, Panel
from tslm.errors import TslmError, suggest
from tslm.estimators.base import NotApplicable
from tslm.fitting import ModelFit
from tslm.forecasting import Assumed, Futures, Given, Options, Result, forecast_models
from tslm.forecasting.settings import Values
from tslm.plots import marks
from tslm.plots.choice import Unit

_GRID_POINTS = 101
_MOST_BAND_ROWS = 5_000


def levels_of(panel: Panel, name: str) -> tuple[object, ...] | None:
    """Return a column's levels, or None if it is no factor."""
    column = panel.columns.get(name)
    return column.levels if isinstance(column, Factor) else None


def is_label(fit: ModelFit, name: str) -> bool:
    """Tell whether a model takes a column's values as labels, be they text or numbers."""
    return bool(levels_of(fit.panel, name)) or name in fit.program.plan.formula.factor_columns


@dataclass(frozen=True)
class Slice:
    """The rows at or nearest to one value of a predictor; without a predictor, all rows."""

    label: str = ""
    name: str | None = None
    value: float = np.nan  # for a factor, a code
    limits: tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def all_of(cls, panel: Panel, name: str | None, most: int) -> list[Slice]:
        """Slice at every level or value, or at three typical values if there are over `most`."""
        if name is None:
            return [cls()]
        levels = levels_of(panel, name)
        if levels is None:
            column = np.asarray(panel.columns[name])
            values = np.sort(pd.Series(column).dropna().unique())
            if len(values) > most:
                values = np.unique(np.nanquantile(column, [0.1, 0.5, 0.9], method="nearest"))
            levels = tuple(f"{v:.0f}" if v.is_integer() else f"{v:.4g}" for v in values)
        elif len(levels) > most:
            raise TslmError(
                f"{name!r} has {len(levels):,} levels, and at most {most} can be drawn apart. "
                f"Choose one with given={{{name!r}: {levels[0]!r}}}."
            )
        else:
            values = np.arange(len(levels), dtype=float)
        edges = np.r_[-np.inf, (values[1:] + values[:-1]) / 2, np.inf]
        return [
            cls(f"{name} = {level}", name, values[at], (edges[at], edges[at + 1]))
            for at, level in enumerate(levels)
        ]

    def holds(self, unit: Unit) -> np.ndarray:
        """Mark the rows that belong here."""
        if self.name is None:
            return np.ones(len(unit.steps), dtype=bool)
        column = unit.column(self.name)
        return (column >= self.limits[0]) & (column < self.limits[1])


def depends_on_time(fit: ModelFit) -> bool:
    """Tell whether the predictors alone do not settle a fitted value."""
    plan, time = fit.program.plan, fit.panel.layout.time_name
    return plan.formula.uses_time or plan.estimator.has_memory or time in fit.program.predictors


def held_values(unit: Unit, free: set[str | None], given: Mapping[str, Any]) -> dict[str, float]:
    """Hold each predictor that is not free as given, or at its mean or its commonest level."""
    panel, program, held = unit.fit.panel, unit.fit.program, {}
    for name in program.predictors:
        if name in free or name not in panel.columns:
            continue
        levels, value = levels_of(panel, name), given.get(name)
        if name not in given:
            known = pd.Series(unit.column(name))
            held[name] = known.mode()[0] if is_label(unit.fit, name) else known.mean()
        elif levels is None and isinstance(value, Real):
            held[name] = float(value)
        elif levels is not None and value in levels:
            held[name] = levels.index(value)
        else:
            hint = suggest(value, levels) if levels else " Give one number."
            raise TslmError(f"given has {name}={value!r}, which the fit does not know.{hint}")
    return held


def along(
    unit: Unit, name: str, slices: tuple[Slice, ...], given: Mapping[str, Any]
) -> tuple[np.ndarray, Futures] | None:
    """Return places on the x axis and the futures there; None if the model has no such line."""
    fit, panel = unit.fit, unit.fit.panel
    factors = {n: c.levels for n, c in panel.columns.items() if isinstance(c, Factor)}
    if name == panel.layout.time_name:
        is_recursive = fit.program.plan.estimator.has_memory or fit.program.recipe.recursion
        if is_recursive or panel.lengths[0] > _MOST_BAND_ROWS:
            return None
        rows = Given(panel, np.zeros((1, 1), dtype=np.intp))
        return marks.positions(panel.calendar, unit.steps), Futures((rows,), levels=factors)
    if depends_on_time(fit):
        return None
    seen = unit.column(name)
    x = seen[np.isfinite(seen)]
    if not len(x):
        return None
    x = np.unique(x) if is_label(fit, name) else np.linspace(x.min(), x.max(), _GRID_POINTS)
    values: dict[str, Any] = {name: x} | {s.name: s.value for s in slices if s.name is not None}
    values |= held_values(unit, set(values), given)
    settings: Any = {n: Values(np.reshape(v, (-1, 1, 1)).astype(float)) for n, v in values.items()}
    cases = Assumed(np.ones(1, dtype=np.int64), settings, len(x))
    return x, Futures((cases,), {".case": np.arange(len(x))}, factors, is_scenario=True)


def predicted(unit: Unit, futures: Futures, interval: str) -> Result | None:
    """Return the model's distributions in some futures; None if it lacks that kind of interval."""
    options = Options(interval, is_lenient=True)
    try:
        return forecast_models({unit.model: unit.fit}, futures, options, quiet=True)
    except NotApplicable:
        return None
