"""Fit a model at every origin of a backtest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tslm.data import Panel, plan_blocks
from tslm.estimators.benchmarks import RandomWalk
from tslm.estimators.least_squares import LeastSquaresFit
from tslm.fitting import Block, ModelFit, Prepared, Program, fit_model, take_series
from tslm.fitting.fit import pools
from tslm.formula import State, levels
from tslm.linalg.running_fits import window_fits
from tslm.progress import progress
from tslm.workflows.stretches import Stretch, stretches
from tslm.workflows.windows import Windows, can_run, has_fixed_rows

# This many short series over the same times are fitted faster, and in less memory, origin by
# origin: each origin's matrix is then factored once for all of them.
_CROWD, _SHORT = 500, 1_000
_WALK_CELLS = 30_000


def fit_folds(program: Program, panel: Panel, windows: Windows, folds: Panel) -> ModelFit:
    """Fit every fold, by running sums where they apply. `folds` is `windows.views(panel)`."""
    estimator = program.plan.estimator
    if program.pooled_keys:
        return _fit_pools(program, panel, windows, folds)
    if isinstance(estimator, RandomWalk) and windows.length is None and has_fixed_rows(program):
        return _fit_walks(estimator, program, panel, windows, folds)
    runs = can_run(program, panel, windows) & (windows.count > 1) & ~_is_crowded(panel)
    parts: list[tuple[Block, dict[int, str]]] = []
    notes: list[str] = []
    for stretch in stretches(program, panel, windows, np.flatnonzero(runs)):
        runs[list(stretch.rejected)] = False
        parts += _running_blocks(stretch, panel, windows, folds)
        notes += stretch.laid.sheet.notes
    fit = ModelFit.assemble(program, folds, parts, notes)
    others = windows.numbers(np.flatnonzero(~runs))
    return _merged([fit, _fit_views(program, folds, others)]) if len(others) else fit


def _fit_pools(program: Program, panel: Panel, windows: Windows, folds: Panel) -> ModelFit:
    """Fit each origin to all the series of a pool, cut there, whether or not they have a fold."""
    pool, sources = np.empty(panel.n_series, dtype=np.intp), windows.sources
    for number, members in enumerate(pools(panel, program.pooled_keys)):
        pool[members] = number
    series, rows = panel.rows()
    steps, fits = panel.steps[rows], []
    ends = np.unique(folds.last)
    for origin in progress(ends, len(ends), f"Fitting {program.plan.kind}"):
        numbers = np.flatnonzero(folds.last == origin)
        stops = panel.starts + np.bincount(series[steps <= origin], minlength=panel.n_series)
        starts = panel.starts
        if windows.length is not None:
            older = series[steps < folds.first[numbers].min()]
            starts = starts + np.bincount(older, minlength=panel.n_series)
            starts = np.maximum(starts, stops - windows.length)
        members = np.flatnonzero((stops > starts) & np.isin(pool, pool[sources[numbers]]))
        fold = np.full(panel.n_series, -1)
        fold[sources[numbers]] = numbers
        cut = panel.window(members, starts[members], stops[members])
        fit = fit_model(program.plan, cut, program).covering(fold[members] >= 0)
        fits.append(_renumbered(fit, folds, fold[members]))
    return _merged(fits)


def _fit_walks(
    walk: RandomWalk, program: Program, panel: Panel, windows: Windows, folds: Panel
) -> ModelFit:
    """Fit growing folds from one pass over each series."""
    fits, chosen = [], np.flatnonzero(windows.count)
    for positions in plan_blocks(panel.take(chosen), _WALK_CELLS):
        block = chosen[positions]
        laid, numbers = Prepared.of(program, panel, block), windows.numbers(block)
        series = np.repeat(np.arange(len(block)), windows.count[block])
        is_bad = np.isin(series, list(laid.sheet.failures))
        if is_bad.any():
            fits.append(_fit_views(program, folds, numbers[is_bad]))
        numbers, series = numbers[~is_bad], series[~is_bad]
        if len(numbers):
            fitted = walk.fit_up_to(laid.sample, series, folds.last[numbers])
            part = Block(numbers, {}, fitted.estimate), fitted.failures
            fits.append(ModelFit.assemble(program, folds, [part], fitted.warnings))
    return _merged(fits)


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


def _fit_views(program: Program, views: Panel, numbers: np.ndarray) -> ModelFit:
    """Fit some windows from their rows. The result is indexed like `views`."""
    # Windows over the same times share their calendar columns, so they go side by side.
    order = numbers[np.lexsort((views.first[numbers], views.last[numbers]))]
    fit = fit_model(program.plan, views.take(order), program)
    return _renumbered(fit, views, order)


def _renumbered(fit: ModelFit, views: Panel, numbers: np.ndarray) -> ModelFit:
    """Move a fit to a panel in which its series have other numbers."""
    blocks = tuple(replace(block, series=numbers[block.series]) for block in fit.blocks)
    return _merged([replace(fit, panel=views, blocks=blocks, failed=numbers[fit.failed])])


def _merged(fits: list[ModelFit]) -> ModelFit:
    """Join the fits of one model to different series of a panel."""
    failed = np.concatenate([fit.failed for fit in fits])
    reasons, order = [reason for fit in fits for reason in fit.reasons], np.argsort(failed)
    return replace(
        fits[0],
        blocks=tuple(block for fit in fits for block in fit.blocks),
        failed=failed[order],
        reasons=tuple(reasons[at] for at in order),
        warnings=tuple(dict.fromkeys(note for fit in fits for note in fit.warnings)),
    )
