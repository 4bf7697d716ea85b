"""Fit the automatic model: coefficients, weights and outliers in turn, until they settle."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from tslm.data import NO_STEP
from tslm.estimators.auto.estimate import AutomaticFit
from tslm.estimators.auto.history import History, floor_of, values_of
from tslm.estimators.auto.members import CENTRAL
from tslm.estimators.auto.outliers import find_outliers
from tslm.estimators.auto.priors import prior_for
from tslm.estimators.auto.regression import regress
from tslm.estimators.auto.scales import RAW, Units
from tslm.estimators.auto.structure import Structure
from tslm.estimators.auto.weighing import Window, weigh
from tslm.estimators.base import Estimator, Fitted, too_few_rows
from tslm.estimators.inputs import Sample

_ROUNDS = 5


@dataclass(frozen=True)
class Automatic(Estimator):
    """Regression whose errors have a drifting level, slope and season."""

    is_raw: bool = False  # keeps to the raw scale

    has_memory: ClassVar[bool] = True

    def fit(self, sample: Sample) -> Fitted:
        prior, used = prior_for(sample.calendar), np.broadcast_to(sample.used, sample.y.shape)
        may_bend = not (self.is_raw or sample.is_transformed)
        units = Units.of(values_of(sample), used, floor_of(sample), may_bend)
        history, active = History.of(sample, units), np.arange(len(used))
        member, scale = np.full(len(used), CENTRAL), np.full(len(used), RAW)
        set_aside = np.zeros((len(used), len(prior.lags)), dtype=bool)
        for number in range(_ROUNDS):
            part = history.take(active).without(_steps(history, active, prior.lags, set_aside))
            new_regression = regress(prior, part, member, scale)
            window = Window.of(prior, part, new_regression)
            new_weights = weigh(prior, window, part.is_positive)
            if number == 0:
                regression, weights = new_regression, new_weights
            else:
                _overwrite(regression, active, new_regression)
                _overwrite(weights, active, new_weights)
            # Coefficients that rest on a guessed member are found again, at most twice.
            is_stale = (new_regression.spent > 0).any(axis=1) & (new_weights.best_member != member)
            is_open = is_stale & (number < 2)
            if number < _ROUNDS - 1:
                marked = find_outliers(prior, window, new_weights)
                marked &= ~(is_open & (number == 0))[:, None]
                set_aside[active, : marked.shape[1]] |= marked
                is_open |= marked.any(axis=1)
            member, scale = new_weights.best_member[is_open], new_weights.best_scale[is_open]
            active = active[is_open]
            if not len(active):
                break
        outliers = _steps(history, np.arange(len(used)), prior.lags, set_aside)
        window = Window.of(prior, history.without(outliers), regression)
        structure = Structure(
            prior,
            units,
            regression,
            weights,
            outliers,
            window,
            history.origin,
            sample.design.intercept,
        )
        failures = {
            int(series): f"only its last value lies within {prior.lags[-1]:,} steps of its end; "
            "check its times and freq=, or end the data before the gap"
            for series in np.flatnonzero(window.observed.sum(axis=1) < 2)
        }
        needed = np.where(regression.df >= 1, 1, history.x.shape[2] + 1)
        return Fitted(AutomaticFit(structure), failures | too_few_rows(sample.n, needed))


def _steps(history: History, series: np.ndarray, lags: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Return the steps, (s, q), of some series' marked lags, padded with `NO_STEP`."""
    marks = marks[series]
    order = np.argsort(~marks, axis=1, kind="stable")[:, : marks.sum(axis=1).max()]
    steps = history.origin[series, None] - lags[order]
    return np.where(np.take_along_axis(marks, order, axis=1), steps, NO_STEP)


def _overwrite(whole: Any, series: np.ndarray, part: Any) -> None:
    """Write the arrays of a dataclass of some series into those of all."""
    for field in fields(whole):
        getattr(whole, field.name)[series] = getattr(part, field.name)
