"""A program's rows, laid end to end for running least-squares fits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tslm.data import Panel, plan_blocks
from tslm.data.arrays import ranges
from tslm.errors import DataError, conclude, counted, warn
from tslm.estimators.least_squares import LeastSquares
from tslm.fitting import ModelFit, Prepared, Program, fit_model
from tslm.formula.terms.lag import Diff, Lag
from tslm.formula.variable import Variable
from tslm.linalg.running_sums import Rows, Runs

_BLOCK_VALUES = 2_000_000


@dataclass(frozen=True)
class Windows:
    """Windows of rows that end `step` rows apart in each series, numbered in order."""

    first: np.ndarray  # (S,) the rows up to the end of a series' first window
    count: np.ndarray  # (S,) of windows
    step: int
    length: int | None  # None reaches back to the series' start

    @classmethod
    def between(
        cls, first: np.ndarray | int, last: np.ndarray, step: int, length: int | None
    ) -> Windows:
        """Return the windows that end after `first` to `last` rows of each series."""
        count = np.maximum((last - first) // step + 1, 0)
        return cls(np.broadcast_to(first, count.shape), count, step, length)

    @property
    def offsets(self) -> np.ndarray:
        """The number of each series' first window, (S,)."""
        return self.count.cumsum() - self.count

    @property
    def sources(self) -> np.ndarray:
        """The series of each window."""
        return np.repeat(np.arange(len(self.count)), self.count)

    def stops(self, panel: Panel) -> np.ndarray:
        """Return the row of a panel that follows each window."""
        stops = np.repeat(panel.starts + self.first - self.offsets * self.step, self.count)
        return stops + np.arange(len(stops)) * self.step

    def views(self, panel: Panel) -> Panel:
        """Return a panel with one series for each window."""
        sources, stops = self.sources, self.stops(panel)
        starts = panel.starts[sources] if self.length is None else stops - self.length
        return panel.window(sources, starts, stops)


def check_lengths(panel: Panel, windows: Windows, need: str, advice: str) -> None:
    """Refuse data too short for any window, and name the series that are left out."""
    short = np.flatnonzero(windows.count == 0)
    example = ""
    if len(short):
        rows = counted(int(panel.lengths[short[0]]), "row")
        example = f"{panel.describe(int(short[0]))}, which has {rows}"
    facts = (len(short), panel.n_series, int(panel.lengths.max()), example)
    conclude(_judge_lengths, facts, need, advice)


def _judge_lengths(parts: list[tuple[int, int, int, str]], need: str, advice: str) -> None:
    short, sizes, lengths, examples = zip(*parts, strict=True)
    if sum(short) == sum(sizes):
        longest = "The longest series has" if sum(sizes) > 1 else "The data have"
        raise DataError(f"{longest} {counted(max(lengths), 'row')}, but {need}. {advice}")
    if sum(short):
        example = next(filter(None, examples))
        warn(f"Left out {counted(sum(short), 'series')}, such as {example}: {need}. {advice}")


def has_fixed_rows(program: Program) -> bool:
    """Tell whether later data leave a row's values as they are. A user's function might not."""
    return not (program.recipe.learns or any(map(callable, program.plan.env.values())))


def can_run(program: Program, panel: Panel, windows: Windows) -> np.ndarray:
    """Mark the series, (S,), whose windows are just rows of the whole, for running sums to fit."""
    is_linear = type(program.plan.estimator) is LeastSquares and bool(program.recipe.names)
    lead_in = _lead_in(program, windows)
    if not is_linear or not has_fixed_rows(program) or lead_in >= (windows.length or np.inf):
        return np.zeros(panel.n_series, dtype=bool)
    return (windows.count > 0) & ((panel.last - panel.first + 1 == panel.lengths) | (lead_in == 0))


def _lead_in(program: Program, windows: Windows) -> float:
    """Count the steps that a sliding window loses to lags, which cannot reach outside it."""
    variables = [program.response.variable, *program.recipe.variables]
    return 0 if windows.length is None else max(map(_reach, variables))


def _reach(variable: Variable) -> float:
    below = max(map(_reach, variable.inputs), default=0)
    if not isinstance(variable, Lag | Diff):
        return below
    # No count of steps serves for a duration, or for the levels that a lagged factor meets.
    steps = [np.inf if isinstance(k, str) or variable.factor else k for k in variable.distances]
    return below + max(steps)


@dataclass(frozen=True)
class Stretch:
    """A block of series, end to end, with the windows of those that have no bad value."""

    laid: Prepared
    rows: Rows
    runs: Runs  # one for each such series
    rejected: dict[int, str]  # what is wrong with the others, by index in the panel

    def n_used(self, runs: Runs) -> np.ndarray:
        """Count the rows used in each of the sums of some runs."""
        stops = runs.end + 1 + np.minimum(runs.places, runs.count - 1) * runs.step
        starts = runs.start if runs.length is None else stops - runs.length
        return (self._tally[stops] - self._tally[starts]).ravel()

    @cached_property
    def _tally(self) -> np.ndarray:
        return np.append(0, np.cumsum(self.rows.weights > 0))


def stretches(
    program: Program, panel: Panel, windows: Windows, series: np.ndarray
) -> Iterator[Stretch]:
    """Evaluate a program on some series that have windows, block by block."""
    k, offsets = len(program.recipe.names), windows.offsets
    if not len(series):
        return
    length = windows.length and windows.length - int(_lead_in(program, windows))
    for positions in plan_blocks(panel.take(series), _BLOCK_VALUES // (k + 1)):
        block = series[positions]
        laid = Prepared.of(program, panel, block)
        sample, grid = laid.sample, laid.grid
        columns: np.ndarray = np.empty((k + 1, *grid.shape))
        for slots, slab in sample.design.slabs():
            columns[:k, :, slots] = slab.dense().transpose(2, 0, 1)
        columns[k] = np.where(sample.used, sample.y, 0.0)
        columns = columns.reshape(k + 1, -1)
        if not grid.is_full:
            columns = columns.compress(grid.present.ravel(), axis=1)
        rows = Rows(columns, grid.flatten(sample.precision), sample.design.intercept)
        start = panel.lengths[block].cumsum() - panel.lengths[block]
        ends = start + windows.first[block] - 1
        runs = Runs(start, ends, windows.count[block], offsets[block], windows.step, length)
        failures = laid.sheet.failures
        good = np.delete(np.arange(len(block)), list(failures))
        yield Stretch(
            laid, rows, runs.take(good), {int(block[at]): failures[at] for at in failures}
        )


def numbers_of(windows: Windows, series: np.ndarray) -> np.ndarray:
    """Return the numbers of some series' windows."""
    return ranges(windows.offsets[series], windows.count[series])


def fit_views(program: Program, views: Panel, numbers: np.ndarray) -> ModelFit:
    """Fit some windows from their rows. The result is indexed like `views`."""
    # Windows over the same times share their calendar columns, so they go side by side.
    order = numbers[np.lexsort((views.first[numbers], views.last[numbers]))]
    fit = fit_model(program.plan, views.take(order), program)
    return renumbered(fit, views, order)


def renumbered(fit: ModelFit, views: Panel, numbers: np.ndarray) -> ModelFit:
    """Move a fit to a panel in which its series have other numbers."""
    blocks = tuple(replace(block, series=numbers[block.series]) for block in fit.blocks)
    return merged([replace(fit, panel=views, blocks=blocks, failed=numbers[fit.failed])])


def merged(fits: list[ModelFit]) -> ModelFit:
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
