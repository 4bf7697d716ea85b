"""Choose the few series or fits that a plot shows, before anything is computed for them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tslm.data import Panel
from tslm.errors import FitError
from tslm.fitting import Fits, ModelFit, View
from tslm.fitting.fit import pools
from tslm.plots.marks import numbers_of
from tslm.plots.style import MOST_FACETS, first_of


def series_title(panel: Panel, series: int, without: tuple[str, ...] = ()) -> str:
    """Name a series by its keys' values; a value that is not text is given with its key."""
    values = {n: key.levels[key.codes[series]] for n, key in panel.keys.items() if n not in without}
    return ", ".join(v if isinstance(v, str) else f"{name} {v}" for name, v in values.items())


def response_name(fits: Fits) -> str:
    """Name what the models are of."""
    return ", ".join(dict.fromkeys(fit.program.response.name for fit in fits.values()))


@dataclass(frozen=True)
class Unit:
    """One model's fit to one series, or to one pool of series."""

    model: str
    fit: ModelFit  # on a panel of just those series
    title: str

    @cached_property
    def view(self) -> View:
        """The fit beside its history."""
        return self.fit.view(self.fit.blocks[0])

    def flat(self, values: np.ndarray) -> np.ndarray:
        """Turn values (1|S, T) of the view into one for each row of the data."""
        return self.view.grid.flatten(values)

    @property
    def steps(self) -> np.ndarray:
        """Each row's time."""
        return self.flat(self.view.grid.steps)

    def column(self, name: str) -> np.ndarray:
        """Return a column, key or integer time by row; for a factor, its codes."""
        return numbers_of(self.fit.panel, name, self.view.grid.rows)


def _fitted(fits: Fits) -> np.ndarray:
    """Mark, (series, models), the fits that succeeded; it is an error if none did."""
    marks = np.column_stack([fit.covered for fit in fits.values()])
    for at, fit in enumerate(fits.values()):
        marks[fit.failed, at] = False
    if not marks.any():
        reason = next(reason for fit in fits.values() for reason in fit.reasons)
        raise FitError(f"There is nothing to plot, as every fit failed: {reason}.")
    return marks


def _failure_note(fits: Fits) -> str:
    count = sum(len(fit.failed) for fit in fits.values())
    return f" Left out: {count:,} that failed." * bool(count)


def by_series(fits: Fits, most: int = MOST_FACETS) -> tuple[list[list[Unit]], str]:
    """Return the fits of each of the first series, and a note on the others."""
    marks = _fitted(fits)
    series = np.flatnonzero(marks.any(axis=1))
    shown = [
        [
            Unit(name, fit.take(np.array([one])), series_title(fit.panel, one))
            for (name, fit), is_fitted in zip(fits.items(), marks[one], strict=True)
            if is_fitted
        ]
        for one in series[:most]
    ]
    return shown, (first_of(len(shown), len(series)) + _failure_note(fits)).strip()


def first_units(fits: Fits, most: int, whole_pools: bool = True) -> tuple[list[Unit], str]:
    """Return the first fits, by series and then model, and a note on the others."""
    marks, members = _fitted(fits), {}
    for at, fit in enumerate(fits.values()):
        if whole_pools and fit.program.pooled_keys:
            for pool in pools(fit.panel, fit.program.pooled_keys):
                marks[pool[1:], at] = False
                members[pool[0], at] = pool
    series, models = np.nonzero(marks)
    units = []
    for one, at in zip(series[:most], models[:most], strict=True):
        name, fit = list(fits.items())[at]
        pooled = fit.program.pooled_keys if whole_pools else ()
        parts = [series_title(fit.panel, one, pooled), name if len(fits) > 1 else ""]
        own = fit.take(members.get((one, at), np.array([one])))
        units.append(Unit(name, own, ": ".join(filter(None, parts))))
    note = first_of(len(units), len(series), "fits") + _failure_note(fits)
    return units, note.strip()
