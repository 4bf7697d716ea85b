"""`spike()`, `step()` and `event()`: indicators of given times."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tslm import limits
from tslm.formula.constants import time_text
from tslm.formula.variable import CalendarTerm, Columns, Variable

if TYPE_CHECKING:
    from tslm.data import Calendar
    from tslm.formula.call import Call


def _spans_in_data(
    call: Call, may_be_empty: bool
) -> tuple[tuple[tuple[int, int], ...], tuple[str, ...]]:
    """Return the steps and labels of times that each get a column, so must be in the data."""
    times, (start, end) = call.several("times"), call.scope.step_range
    limits.check(len(times), limits.DESIGN_COLUMNS, "design columns", "Use event() for many times.")
    spans: dict[tuple[int, int], str] = {}
    for time in times:
        first, last = call.span("times", time, may_be_empty)
        if last < start or first > end:
            raise call.outside_data("times", time_text(time))
        spans.setdefault((first, last), time_text(time))
    return tuple(spans), tuple(spans.values())


@dataclass(frozen=True)
class Spike(CalendarTerm):
    """For each time, a column that is 1 during it. `spans` holds its first and last step."""

    spans: tuple[tuple[int, int], ...]
    time_labels: tuple[str, ...]

    functions = ("spike",)
    parameters = ("times",)
    aliases = {"time": "times"}  # noqa: RUF012
    reads_days = True

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `spike(times)` or `step(time)`."""
        return cls(call.label, (), *_spans_in_data(call, may_be_empty=cls is Step))

    @property
    def names(self) -> tuple[str, ...]:
        """Such as `spike[2020Q2]`."""
        return tuple(f"{self.functions[0]}[{label}]" for label in self.time_labels)

    def table(self, calendar: Calendar, steps: np.ndarray) -> Columns:
        """Return the indicators."""
        return [((steps >= first) & (steps <= last)).astype(float) for first, last in self.spans]


@dataclass(frozen=True)
class Step(Spike):
    """For each time, a column that is 1 from its start onwards."""

    functions = ("step",)

    def table(self, calendar: Calendar, steps: np.ndarray) -> Columns:
        """Return the indicators."""
        return [(steps >= first).astype(float) for first, _ in self.spans]


@dataclass(frozen=True)
class Event(CalendarTerm):
    """One column that is 1 around each of some times, past or future.

    Attributes:
        starts: The first step of each window, in order.
        ends: The last step of each window, in order.
    """

    starts: tuple[int, ...]
    ends: tuple[int, ...]

    functions = ("event",)
    parameters = ("times", "before", "after")
    reads_days = True

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `event(times, before=, after=)`, whose margins are steps."""
        times = call.several("times")
        before, after = call.whole("before", 0), call.whole("after", 0)
        spans = np.array([call.span("times", time, before + after > 0) for time in times])
        starts, ends = spans[:, 0] - before, spans[:, 1] + after
        first, last = call.scope.step_range
        if not ((starts <= last) & (ends >= first)).any():
            raise call.outside_data("times", "Every time of the event")
        return cls(call.label, (), tuple(sorted(starts.tolist())), tuple(sorted(ends.tolist())))

    def table(self, calendar: Calendar, steps: np.ndarray) -> Columns:
        """Return 1 where more windows have opened than closed."""
        opened = np.searchsorted(self.starts, steps, side="right")
        return [(opened > np.searchsorted(self.ends, steps, side="left")).astype(float)]
