"""Fit the automatic model: coefficients, weights and outliers in turn, until they settle."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

from tslm.data import NO_STEP
from tslm.estimators.auto.estimate import AutomaticFit
from tslm.estimators.auto.history import History, floor_of, values_of
from tslm.estimators.auto.members import CENTRAL
from tslm.estimators.auto.outliers import find_outliers
from tslm.estimators.auto.priors import Prior, prior_for
from tslm.estimators.auto.regression import Regression, regress
from tslm.estimators.auto.scales import RAW, Units
from tslm.estimators.auto.structure import Structure
from tslm.estimators.auto.weighing import Weights, Window, weigh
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
        history = History.of(sample, units)
        regression, weights, outliers = _settle(prior, history)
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


def _settle(prior: Prior, history: History) -> tuple[Regression, Weights, np.ndarray]:
    """Return coefficients, weights and outliers. A round takes only the series still changing."""
    everyone = active = np.arange(len(history.origin))
    member, scale = np.full(len(active), CENTRAL), np.full(len(active), RAW)
    set_aside = np.zeros((len(active), len(prior.lags)), dtype=bool)
    # Under a guessed member, yearly waves would take up a wandering level and never give it back.
    cycles = [replace(c, least_span=np.inf) if c.name == "year" else c for c in prior.cycles]
    opening = replace(prior, cycles=tuple(cycles))
    shortest = min((cycle.least_span for cycle in prior.cycles), default=np.inf)
    has_terms = (history.span >= shortest) | (history.x.shape[2] > 0)
    for number in range(_ROUNDS):
        part = history.take(active).without(_steps(history, active, prior.lags, set_aside))
        new_regression = regress(prior if number else opening, part, member, scale)
        window = Window.of(prior, part, new_regression)
        new_weights = weigh(prior, window, part.is_positive)
        if number == 0:
            regression, weights, is_open = new_regression, new_weights, has_terms.copy()
        else:
            _overwrite(regression, active, new_regression)
            _overwrite(weights, active, new_weights)
            is_open = has_terms[active] & (new_weights.best_member != member) & (number == 1)
        if number < _ROUNDS - 1:
            marked = find_outliers(prior, window, new_weights)
            # What the first round's terms leave is too rough to judge outliers by.
            marked &= ~(is_open & (number == 0))[:, None]
            set_aside[active, : marked.shape[1]] |= marked
            is_open |= marked.any(axis=1)
        member, scale = new_weights.best_member[is_open], new_weights.best_scale[is_open]
        active = active[is_open]
        if not len(active):
            break
    return regression, weights, _steps(history, everyone, prior.lags, set_aside)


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
