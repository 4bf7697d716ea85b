"""Windows of rows in each series, and which of them running sums can fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.data import Panel
from tslm.data.arrays import ranges
from tslm.errors import DataError, conclude, counted, warn
from tslm.estimators.least_squares import LeastSquares
from tslm.fitting import Program
from tslm.formula.terms.lag import Diff, Lag
from tslm.formula.variable import Variable

# More rows than any series has, and few enough for 64-bit arithmetic.
_ROWS = 2**32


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
        first, step = min(first, _ROWS) if isinstance(first, int) else first, min(step, _ROWS)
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

    def numbers(self, series: np.ndarray) -> np.ndarray:
        """Return the numbers of some series' windows."""
        return ranges(self.offsets[series], self.count[series])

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
    lost = lead_in(program, windows)
    if not is_linear or not has_fixed_rows(program) or lost >= (windows.length or np.inf):
        return np.zeros(panel.n_series, dtype=bool)
    return (windows.count > 0) & ((panel.last - panel.first + 1 == panel.lengths) | (lost == 0))


def lead_in(program: Program, windows: Windows) -> float:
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
