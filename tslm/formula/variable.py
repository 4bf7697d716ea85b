"""The base classes of terms: expressions that are bound to a panel and give columns."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tslm.formula.sheet import Sheet, State, distinct_steps

if TYPE_CHECKING:
    from tslm.data import Calendar
    from tslm.formula.call import Call

Columns = Sequence[np.ndarray] | np.ndarray  # k arrays, each broadcastable to (..., 1|S, T)


@dataclass(frozen=True)
class Variable:
    """An expression that gives one or more columns.

    A subclass that formulas can call lists its `functions` and `parameters` and defines `bind`.

    Attributes:
        label: The text as written. It also keys what the variable learns.
        inputs: The variables that this one is computed from.
    """

    label: str
    inputs: tuple[Variable, ...]

    functions: ClassVar[tuple[str, ...]] = ()
    parameters: ClassVar[tuple[str, ...]] = ()  # "..." takes any number of expressions
    aliases: ClassVar[dict[str, str]] = {}  # other spellings of the parameters
    data_parameters: ClassVar[tuple[str, ...]] = ("x", "...")  # the others are constants
    uses_time: ClassVar[bool] = False
    reads_days: ClassVar[bool] = False  # whether it matters which days a week's label stands for
    learns: ClassVar[bool] = False
    shares_gaps: ClassVar[bool] = False  # whether its columns are all missing in the same cells
    is_always_defined: ClassVar[bool] = False  # never missing and never rejected, in training

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Check a call's arguments, and resolve what is common to the whole panel."""
        raise NotImplementedError

    @property
    def names(self) -> tuple[str, ...]:
        """The coefficient names of the columns."""
        return (self.label,)

    @property
    def identities(self) -> Sequence[Hashable]:
        """A key for each column. A column whose key an earlier one has is left out."""
        return [(self.label, name) for name in self.names]

    def learn(self, sheet: Sheet, state: State) -> tuple[np.ndarray, ...]:
        """Return what to keep from the training rows, if the class `learns`."""
        raise NotImplementedError

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the columns, with NaN where an input is missing."""
        raise NotImplementedError

    def values(self, sheet: Sheet, state: State) -> np.ndarray:
        """Return the only column."""
        return self.columns(sheet, state)[0]

    @property
    def factor(self) -> Categorical | None:
        """The factor whose dummies the columns are, if they are."""
        return None

    def with_all_levels(self) -> Variable:
        """Return the variable with no level left out as the baseline."""
        return self

    def factor_sheets(self, sheet: Sheet) -> list[Sheet]:
        """Return the sheets on which `factor` is read."""
        return [sheet]

    def walk(self) -> Iterator[Variable]:
        """Yield every variable below this one, inputs first, and then itself."""
        for variable in self.inputs:
            yield from variable.walk()
        yield self


@dataclass(frozen=True)
class CalendarTerm(Variable):
    """A variable that depends on the time alone, so that series share it."""

    uses_time = True
    shares_gaps = True
    is_always_defined = True

    def table(self, calendar: Calendar, steps: np.ndarray) -> Columns:
        """Return the columns, (k, n), for n steps."""
        raise NotImplementedError

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Compute the table once for the distinct steps, and spread it over the cells."""
        steps, index = distinct_steps(sheet.steps)
        table = self.table(sheet.calendar, steps)
        if index is None:
            return table[:, None] if isinstance(table, np.ndarray) else [c[None] for c in table]
        return np.column_stack([table, np.full(len(table), np.nan)]).take(index, axis=1)


@dataclass(frozen=True)
class Categorical(Variable):
    """A variable whose columns are dummies.

    Attributes:
        stem: What coefficient names start with.
        levels: The levels that the panel holds, the baseline first.
        has_baseline: Whether the baseline's dummy is left out.
    """

    stem: str
    levels: tuple[str, ...]
    has_baseline: bool

    shares_gaps = True
    unseen_kind: ClassVar[str] = "level"

    def raw_codes(self, sheet: Sheet, state: State) -> tuple[np.ndarray, Sequence[str]]:
        """Return each cell's code, -1 if missing, and the labels that the codes stand for."""
        raise NotImplementedError

    def codes(self, sheet: Sheet, state: State) -> np.ndarray:
        """Return each cell's place in `levels`: -1 if missing, and one past the end if absent."""
        codes, labels = self.raw_codes(sheet, state)
        if labels == self.levels:
            return codes
        place = {level: i for i, level in enumerate(self.levels)}
        return np.array([*(place.get(label, len(place)) for label in labels), -1])[codes]

    @property
    def has_every_level(self) -> bool:
        """Whether no level outside `levels` can occur."""
        return False

    @property
    def _first(self) -> int:
        # A lone level keeps its column, so that the fit drops it by name rather than silently.
        return int(self.has_baseline and len(self.levels) > 1)

    @property
    def names(self) -> tuple[str, ...]:
        """One name for each level but the baseline."""
        return tuple([f"{self.stem}[{level}]" for level in self.levels[self._first :]])

    @property
    def factor(self) -> Categorical:
        """The variable itself."""
        return self

    def with_all_levels(self) -> Variable:
        """Return the variable with a dummy for the baseline too."""
        return replace(self, has_baseline=False)

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the dummies."""
        codes = self.codes(sheet, state)
        levels = np.arange(self._first, len(self.levels)).reshape((-1,) + (1,) * codes.ndim)
        dummies: np.ndarray = (codes == levels).astype(float)
        if codes.size and codes.min() < 0:
            dummies += np.where(codes < 0, np.nan, 0.0)
        return dummies


def number_text(value: float) -> str:
    """Return a number as people write it: 3 rather than 3.0."""
    return f"{value:.15g}"
