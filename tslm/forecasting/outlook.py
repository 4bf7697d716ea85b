"""A fitted block facing a rectangle of future cells: its exact forecast, where there is one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from tslm.distributions import Distribution, Linear, Student, Transform, recurse
from tslm.estimators.inputs import Future, Horizon
from tslm.fitting import Block, ModelFit
from tslm.forecasting.futures import Cells
from tslm.forecasting.settings import Situation
from tslm.forecasting.sheet import FutureSheet, Troubles

DEFAULT_TIMES = 5_000


class Calibration(Protocol):
    """Resizes a forecast by the model's past errors."""

    def apply(self, inner: Distribution, situation: Situation) -> Distribution:
        """Return the resized distribution; it must be able to `sample`, for totals."""


@dataclass(frozen=True)
class Options:
    """How to forecast."""

    interval: str = "prediction"
    approx_normal: bool = False
    bootstrap: bool = False
    times: int = DEFAULT_TIMES
    seed: int = 0
    calibration: Calibration | None = None  # the horizon's slots are then consecutive
    # For backtests and searches: a cell that cannot be forecast is NaN, and ranges go unchecked.
    is_lenient: bool = False


@dataclass(frozen=True)
class Outlook:
    """Scales: y is the response, u is y transformed elementwise, and z is u differenced."""

    fit: ModelFit
    block: Block
    cells: Cells
    options: Options
    troubles: Troubles

    def take(self, cases: np.ndarray, positions: np.ndarray) -> Outlook:
        """Return the outlook of some cases and series, given by position."""
        cells = self.cells.take(cases, positions)
        return replace(self, block=self.block.take(positions), cells=cells)

    @property
    def horizon(self) -> Horizon:
        """The slots, as an estimator sees them."""
        return Horizon(self.cells.situation.steps, self.fit.panel.calendar)

    @cached_property
    def needed(self) -> np.ndarray:
        """The cells wanted, and any that a recursion passes through; (C, S, H)."""
        if self.fit.program.recipe.recursion is None:
            return self.cells.wanted
        return np.logical_or.accumulate(self.cells.wanted[..., ::-1], axis=-1)[..., ::-1]

    def sheet(self, values: dict[str, np.ndarray], slots: slice | None = None) -> FutureSheet:
        """Return a sheet of some slots, or of all, on which the predictors have these values."""
        slots = slots or slice(0, self.needed.shape[-1])
        present, response = self.needed[..., slots], self.fit.program.response.name
        lost = np.zeros(present.shape, dtype=bool)
        return FutureSheet(self.cells, values, response, slots, present, self.troubles, lost)

    def future(self, sheet: FutureSheet, n_leading: int = 1) -> Future:
        """Evaluate the model's terms on a sheet. Cells that fail are marked in `sheet.lost`."""
        program, state = self.fit.program, self.block.state

        def checked(values: np.ndarray, n_trailing: int = 0) -> np.ndarray:
            values = values.reshape(
                (1,) * (n_leading + 2 + n_trailing - values.ndim) + values.shape
            )
            finite = np.isfinite(values)
            if finite.all():
                return values
            sheet.require(finite.all(axis=-1) if n_trailing else finite)
            return np.where(finite, values, 0.0)

        x = checked(program.recipe.matrix(sheet, state), 1)
        offset, spread, weights = program.recipe.offset(sheet, state), None, None
        groupings = []
        for part in program.groupings(sheet, state):
            codes = checked(np.where(part.codes < 0, np.nan, part.codes)).astype(np.intp)
            groupings.append(replace(part, codes=codes, z=checked(part.z, 1)))
        if program.spread is not None:
            spread = checked(program.spread.matrix(sheet, state), 1)
        if program.plan.weights in sheet.values:
            weights = sheet.values[program.plan.weights][..., sheet.slots]
            is_bad = (weights <= 0) | np.isinf(weights)
            sheet.reject(is_bad, f"the weight {program.plan.weights!r} must be positive and finite")
            weights = np.where(is_bad | np.isnan(weights), 1.0, weights)
        offset = None if offset is None else checked(offset)
        return Future(self.horizon, sheet.slots, x, weights, offset, tuple(groupings), spread)

    def transform_on(self, sheet: FutureSheet) -> Transform | None:
        """Return the map from y to u, refusing cells where a column on the left is absent."""
        n_before = len(sheet.looked_up)
        transform = self.fit.program.response.transform(sheet, self.block.state)
        for _, _, values in sheet.looked_up[n_before:]:
            sheet.require(np.isfinite(values))
        return transform

    @cached_property
    def _start(self) -> tuple[FutureSheet, Future, Transform | None]:
        """Evaluate the future once, with any future response held at its last value."""
        values, response = dict(self.cells.values), self.fit.program.response.name
        if self.fit.program.recipe.recursion is not None:
            latest = self.cells.situation.latest(response)[0]
            values[response] = np.broadcast_to(latest, (1, *self.needed.shape[1:]))
        sheet = self.sheet(values)
        transform = self.transform_on(sheet)
        future = self.future(sheet)
        if self.fit.program.response.is_differenced:
            sheet.require(np.isfinite(self._undifference(np.zeros((1, 1, 1)), sheet)))
        return sheet, future, transform

    @property
    def transform(self) -> Transform | None:
        """The map from y to u, at the predictors' central values."""
        return self._start[2]

    @property
    def first_future(self) -> Future:
        """The terms at the predictors' central values; lags of the response are provisional."""
        return self._start[1]

    @cached_property
    def lost(self) -> np.ndarray:
        """The cells that cannot be forecast, (C, S, H)."""
        lost = self._start[0].lost
        is_recursive = self.fit.program.recipe.recursion is not None
        return np.logical_or.accumulate(lost, axis=-1) if is_recursive else lost

    def _undifference(self, z: np.ndarray, sheet: FutureSheet) -> np.ndarray:
        return self.fit.program.response.undifference(z, sheet, self.block.state)

    def _predict(self, future: Future) -> Distribution | None:
        estimate = self.block.estimate
        is_line = self.options.interval == "confidence"
        result = estimate.predict_line(future) if is_line else estimate.predict(future)
        if self.options.approx_normal and isinstance(result, Linear | Student):
            return replace(result, df=None)
        return result

    @cached_property
    def exact(self) -> Distribution | None:
        """The distribution of u at the predictors' central values, unless it must be simulated."""
        recursion = self.fit.program.recipe.recursion
        sheet, future, transform = self._start
        provisional = self._predict(future)
        is_differenced = self.fit.program.response.is_differenced
        if recursion is None or (recursion.stride >= self.needed.shape[-1] and not is_differenced):
            return provisional
        if not (recursion.is_linear and isinstance(provisional, Linear)):
            return None
        # The recursion is linear, so the path is the provisional one plus a filtered correction.
        feedback: dict[int, np.ndarray] = {lag: np.array([coef]) for lag, coef in recursion.own}
        for column, lag, coef in recursion.columns:
            through = recursion.gain * coef * self.block.estimate.linear_coef()[:, column]
            feedback[lag] = feedback.get(lag, 0.0) + through
        held = sheet.values[sheet.response]
        held = held if transform is None else transform.forward(held)
        gap = np.nan_to_num(self._undifference(provisional.loc, sheet) - held)
        path = held + recurse(gap, {lag: coef[:, None] for lag, coef in feedback.items()})
        final = (
            self._predict(self.future(self.sheet_along(path))) if recursion.columns else provisional
        )
        assert isinstance(final, Linear)
        loading, spread = final.loading * recursion.gain, final.spread * recursion.gain
        return replace(final, loc=path, loading=loading, spread=spread).with_feedback(feedback)

    def sheet_along(self, path: np.ndarray) -> FutureSheet:
        """Return a sheet on which u follows a path (C, S, H)."""
        y = path if self.transform is None else self.transform.inverse(path)
        sheet = self.sheet(self.cells.values | {self.fit.program.response.name: y})
        # Problems were reported on the first pass.
        sheet.lost[...] = True
        return sheet
