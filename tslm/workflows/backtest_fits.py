"""Fit a model at every origin of a backtest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tslm.data import Panel
from tslm.estimators.least_squares import LeastSquaresFit
from tslm.fitting import Block, ModelFit, Prepared, Program, take_series
from tslm.formula import State, levels
from tslm.linalg.running_fits import window_fits
from tslm.workflows.windows import Stretch, Windows, can_run, fit_views, numbers_of, stretches

# This many short series over the same times are fitted faster, and in less memory, origin by
# origin: each origin's matrix is then factored once for all of them.
_CROWD, _SHORT = 500, 1_000


def fit_folds(program: Program, panel: Panel, windows: Windows, folds: Panel) -> ModelFit:
    """Fit every fold, by running sums where they apply. `folds` is `windows.views(panel)`."""
    runs = can_run(program, panel, windows) & (windows.count > 1) & ~_is_crowded(panel)
    parts: list[tuple[Block, dict[int, str]]] = []
    notes: list[str] = []
    for stretch in stretches(program, panel, windows, np.flatnonzero(runs)):
        runs[list(stretch.rejected)] = False
        parts += _running_blocks(stretch, panel, windows, folds)
        notes += stretch.laid.sheet.notes
    fit = ModelFit.assemble(program, folds, parts, notes)
    others = numbers_of(windows, np.flatnonzero(~runs))
    if not len(others):
        return fit
    rest = fit_views(program, folds, others)
    failed, reasons = np.concatenate([fit.failed, rest.failed]), fit.reasons + rest.reasons
    order = np.argsort(failed)
    return replace(
        fit,
        blocks=fit.blocks + rest.blocks,
        failed=failed[order],
        reasons=tuple(reasons[at] for at in order),
        warnings=tuple(dict.fromkeys(fit.warnings + rest.warnings)),
    )


def describe_failure(name: str, fit: ModelFit, at: int) -> str:
    """Say which fold is the one at some place among the failures, and why it failed."""
    fold = int(fit.failed[at])
    where, origin = fit.panel.describe(fold), fit.panel.calendar.label(int(fit.panel.last[fold]))
    return f"{name} cannot be fitted to {where or 'the data'} up to {origin}: {fit.reasons[at]}."


def _is_crowded(panel: Panel) -> np.ndarray:
    if panel.n_series < _CROWD:
        return np.zeros(panel.n_series, dtype=bool)
    _, group, sizes = np.unique(panel.first, return_inverse=True, return_counts=True)
    return (sizes[group] >= _CROWD) & (panel.lengths <= _SHORT)


def _running_blocks(
    stretch: Stretch, panel: Panel, windows: Windows, folds: Panel
) -> Iterator[tuple[Block, dict[int, str]]]:
    runs, sources = stretch.runs, windows.sources
    # From a row of the panel to the same row in the stretch, by series.
    moves = np.zeros(panel.n_series, dtype=np.int64)
    moves[sources[runs.number]] = runs.start - panel.starts[sources[runs.number]]
    tallies = _level_tallies(stretch.laid)
    for batch, solution in window_fits(stretch.rows, runs):
        numbers = batch.numbers()
        real = np.flatnonzero(numbers >= 0)
        real = real[np.argsort(numbers[real])]
        numbers = numbers[real]
        starts, stops = (
            end[numbers] + moves[sources[numbers]] for end in (folds.starts, folds.stops)
        )
        fitted = LeastSquaresFit.of(take_series(solution, real), stretch.n_used(batch)[real])
        state: State = {}
        for key, tally in tallies.items():
            seen = tally[stops] > tally[starts]
            state[key] = (seen[:1] if (seen == seen[0]).all() else seen,)
        yield Block(numbers, state, fitted.estimate), fitted.failures


def _level_tallies(laid: Prepared) -> dict[str, np.ndarray]:
    """Count each factor's levels before each row, (N + 1, levels), as a fit would see them."""
    tallies, grid = {}, laid.grid
    is_observed = grid.flatten(~np.isnan(laid.observed))[:, None]
    for variable in laid.program.recipe.variables:
        if variable.factor is None:
            continue
        every = np.arange(len(variable.factor.levels))
        tally = np.zeros((len(is_observed) + 1, len(every)), dtype=np.int32)
        for sheet in variable.factor_sheets(laid.sheet):
            codes = grid.flatten(variable.factor.codes(sheet, laid.state))
            tally[1:] += (codes[:, None] == every) & is_observed
        tallies[levels.state_key(variable)] = tally.cumsum(axis=0, dtype=np.int32)
    return tallies
