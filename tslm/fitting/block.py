"""A block of series: its arrays before the fit, and its results after."""

from __future__ import annotations

from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from tslm.data import Grid, Panel, lay_out
from tslm.distributions import Transform
from tslm.estimators.base import Estimate
from tslm.estimators.inputs import Sample
from tslm.fitting.program import Program
from tslm.formula import HistorySheet, State

T = TypeVar("T")


def take_series(holder: T, positions: np.ndarray) -> T:
    """Select series from every array in a tree of dataclasses, dicts and tuples."""
    value: Any = holder
    if isinstance(value, np.ndarray):
        value = value if value.ndim == 0 or len(value) == 1 else value[positions]
    elif isinstance(value, dict):
        value = {key: take_series(item, positions) for key, item in value.items()}
    elif isinstance(value, tuple):
        value = tuple(take_series(item, positions) for item in value)
    elif is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in fields(value) if field.init]
        value = replace(value, **{n: take_series(getattr(value, n), positions) for n in names})
    return value


@dataclass(frozen=True)
class Block:
    """What a fit keeps of some series."""

    series: np.ndarray  # (S,), indices in the panel
    state: State
    estimate: Estimate

    def take(self, positions: np.ndarray) -> Block:
        """Return the block of some of the series, given by position here."""
        state, estimate = take_series((self.state, self.estimate), positions)
        return Block(self.series[positions], state, estimate)

    def split(self, width: int, most: int) -> list[Block]:
        """Cut the block into parts of about `most` values, where a series has `width` of them."""
        n_parts = min(len(self.series), len(self.series) * width // most + 1)
        if n_parts == 1:
            return [self]
        return [self.take(part) for part in np.array_split(np.arange(len(self.series)), n_parts)]


@dataclass(frozen=True)
class Prepared:
    """The arrays of some series, ready for an estimator. Shapes are as in `Sample`."""

    program: Program
    grid: Grid
    sheet: HistorySheet
    state: State
    sample: Sample

    @classmethod
    def of(
        cls, program: Program, panel: Panel, series: np.ndarray, state: State | None = None
    ) -> Prepared:
        """Evaluate a program on some series; without `state`, its terms first learn from them.

        A series with a bad value has no used rows, and its reason is in `sheet.failures`.
        """
        grid = lay_out(panel, series)
        sheet = HistorySheet(panel, grid, pooled=bool(program.pooled_keys))
        state = program.learn(sheet) if state is None else state
        recipe = program.recipe
        y = program.response.values(sheet, state)
        design, complete = recipe.design(sheet, state)
        offset, groupings = recipe.offset(sheet, state), program.groupings(sheet, state)
        spread = None if program.spread is None else program.spread.matrix(sheet, state)
        weights = _weights(program.plan.weights, sheet)

        masks = [grid.present, complete, None if offset is None else np.isfinite(offset)]
        masks += [None if weights is None else weights > 0]
        masks += [None if spread is None else np.isfinite(spread).all(axis=-1)]
        masks += [(part.codes >= 0) & np.isfinite(part.z).all(axis=-1) for part in groupings]
        used = np.isfinite(y)
        for mask in masks:
            if mask is not None:
                used &= mask
        used[list(sheet.failures)] = False
        if (used[-1] == used[0]).all() and (used == used[0]).all():
            used = used[:1]
        response = program.response
        transform = None if response.is_differenced else response.transform(sheet, state)
        sample = Sample(
            design=design,
            names=recipe.names,
            y=y,
            used=used,
            steps=grid.steps,
            last=panel.last[series],
            calendar=panel.calendar,
            weights=None if weights is None else np.broadcast_to(weights, y.shape),
            offset=None if offset is None else np.nan_to_num(offset),
            groupings=tuple(replace(part, z=np.nan_to_num(part.z)) for part in groupings),
            spread=None if spread is None else np.nan_to_num(spread),
            spread_names=() if program.spread is None else program.spread.names,
            is_transformed=not response.is_plain,
            to_model=None if transform is None else transform.forward,
        )
        return cls(program, grid, sheet, state, sample)

    @cached_property
    def observed(self) -> np.ndarray:
        """The response on its own scale, (S, T)."""
        return self.program.response.observed(self.sheet)

    @cached_property
    def transform(self) -> Transform | None:
        """The elementwise part of the response's transformation."""
        return self.program.response.transform(self.sheet, self.state)

    def to_response(self, z: np.ndarray) -> np.ndarray:
        """Carry values (S, T) from the model's scale to the response's."""
        u = self.program.response.undifference(z, self.sheet, self.state)
        return u if self.transform is None else self.transform.inverse(u)


def _weights(name: str | None, sheet: HistorySheet) -> np.ndarray | None:
    if name is None:
        return None
    weights = sheet.column(name)
    bad = (weights < 0) | np.isinf(weights)
    sheet.reject(bad, f"the weight {name!r} is negative or infinite")
    return weights


@dataclass(frozen=True)
class View(Prepared):
    """A fitted block beside its history, from which every table is made."""

    estimate: Estimate

    @property
    def series(self) -> np.ndarray:
        """The series' indices in the panel, (S,)."""
        return self.grid.series

    @cached_property
    def predictable(self) -> np.ndarray:
        """Where the predictors are all present, whether or not the response is; (1|S, T)."""
        if (self.sample.used | ~self.grid.present).all():
            return self.sample.used
        _, complete = self.program.recipe.design(self.sheet, self.state)
        known = self.grid.present if complete is None else self.grid.present & complete
        offset = self.program.recipe.offset(self.sheet, self.state)
        for part in self.program.groupings(self.sheet, self.state):
            known = known & (part.codes >= 0) & np.isfinite(part.z).all(axis=-1)
        return known if offset is None else known & np.isfinite(offset)

    @cached_property
    def fitted(self) -> np.ndarray:
        """Fitted values on the response's scale, (S, T)."""
        values = self.estimate.fitted(self.sample)
        if not self.predictable.all():
            values = np.where(self.predictable, values, np.nan)
        return self.to_response(values)

    @cached_property
    def innovations(self) -> np.ndarray:
        """Residuals on the model's scale, (S, T), NaN where a slot was not used."""
        return self.estimate.innovations(self.sample)
