"""The evaluator's only view of data: a block of series, cell by cell."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from tslm.data import NO_STEP

if TYPE_CHECKING:
    from tslm.data import Calendar
    from tslm.formula.variable import Variable

# What terms have learned, by their labels. Every array has the series, 1|S, on axis 0.
State = dict[str, tuple[np.ndarray, ...]]
Reason = str | Callable[[tuple[int, ...]], str]


class Sheet(ABC):
    """S series by T time slots. Values may have leading axes, for scenarios or draws.

    Attributes:
        calendar: What the steps mean.
        steps: The time of each cell, (1|S, T).
        origins: The step at which each series' trend is 1, (1|S, 1).
        present: The cells that count, broadcastable to (..., S, T).
        pooled: Whether terms learn once for all the series together.
        is_history: Whether the cells are rows of data, and not a future.
    """

    calendar: Calendar
    steps: np.ndarray
    origins: np.ndarray
    present: np.ndarray
    pooled: bool = False
    is_history: bool = False

    @abstractmethod
    def column(self, name: str) -> np.ndarray:
        """Return floats with NaN, or a factor's codes with -1, (..., 1|S, T)."""

    @abstractmethod
    def at(self, steps: np.ndarray) -> Sheet:
        """Return the same cells, looking at other steps of their series (NO_STEP for none)."""

    @abstractmethod
    def reject(self, mask: np.ndarray, reason: Reason, kind: str = "value") -> None:
        """Report bad cells. Those that are not `present` do not count.

        Args:
            mask: True at the bad cells, broadcastable to (..., S, T).
            reason: A clause, or a function from a cell's index in `mask` to one.
            kind: "value", or "level" or "season" for one that the series never saw.
        """

    @abstractmethod
    def note(self, message: str) -> None:
        """Ask for one warning."""

    def levels(self, name: str) -> tuple[Any, ...] | None:
        """Return what a factor's codes stand for, or None if that is as in the training data."""
        return None

    def by_step(self, key: Hashable, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return a function of the steps for each cell, or -1 at NO_STEP.

        A sheet may remember the result under `key`, so it must not be written to.
        """
        steps, index = distinct_steps(self.steps)
        values = function(steps)
        return values[None] if index is None else np.append(values, -1)[index]


def distinct_steps(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return steps to compute on, and each cell's place among them, with -1 for NO_STEP.

    The places are None if the steps are simply those of a shared row.
    """
    low = steps.min() if steps.size else NO_STEP
    if low == NO_STEP:
        is_known = steps != NO_STEP
        distinct, places = np.unique(steps[is_known], return_inverse=True)
        index = np.full(steps.shape, -1)
        index[is_known] = places
        return distinct if len(distinct) else np.zeros(1, dtype=np.int64), index
    if steps.ndim == 2 and len(steps) == 1:
        return steps[0], None
    high = steps.max()
    if high - low < steps.size:
        return np.arange(low, high + 1), steps - low
    distinct, places = np.unique(steps, return_inverse=True)
    return distinct, places.reshape(steps.shape)


def value_at(values: np.ndarray | float, index: tuple[int, ...]) -> Any:
    """Return the value at a cell of a shape that `values` broadcasts to."""
    array = np.asarray(values)
    trailing = index[len(index) - array.ndim :]
    return array[tuple(i if n > 1 else 0 for i, n in zip(trailing, array.shape, strict=True))]


def learning_rows(sheet: Sheet, values: np.ndarray) -> np.ndarray:
    """Return the values to learn from, a row for each unit that learns, with NaN elsewhere."""
    if not sheet.present.all():
        values = np.where(sheet.present, values, np.nan)
    if not sheet.pooled:
        return values
    shape = np.broadcast_shapes(values.shape, np.shape(sheet.present))
    return np.broadcast_to(values, shape).reshape(1, -1)


def learn_variables(variables: Iterable[Variable], sheet: Sheet) -> State:
    """Let every variable that learns do so, inputs first."""
    state: State = {}
    for top in variables:
        for variable in top.walk():
            if variable.learns and variable.label not in state:
                state[variable.label] = variable.learn(sheet, state)
    return state
