"""`holiday()`: the public holidays of a country or market."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from tslm.errors import listed
from tslm.formula import working_days
from tslm.formula.sheet import Sheet, State, distinct_steps
from tslm.formula.variable import CalendarTerm, Columns, Variable

if TYPE_CHECKING:
    from tslm.data import Calendar
    from tslm.formula.call import Call

_ALL = ""


@dataclass(frozen=True)
class Holiday(CalendarTerm):
    """The number of holidays, with the days around them, in each period.

    Attributes:
        code: The calendar, such as "AU-VIC".
        before: Days ahead of a holiday that count too.
        after: Days behind it that count too.
        observed: Whether days observed in lieu count.
        each: The holidays that have a column of their own, or None for one column in all.
    """

    code: str
    before: int
    after: int
    observed: bool
    each: tuple[str, ...] | None

    functions = ("holiday",)
    parameters = ("calendar", "before", "after", "each", "observed")
    aliases = {"country": "calendar"}  # noqa: RUF012
    reads_days = True
    is_always_defined = False

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `holiday(calendar, before=, after=, each=, observed=)`."""
        code = working_days.calendar_code(call, call.word("calendar"))
        call.require_dates()
        before, after = call.whole("before", 0, most=366), call.whole("after", 0, most=366)
        term = cls(call.label, (), code, before, after, call.flag("observed", True), None)
        if not call.flag("each", False):
            return term
        names = term._names_met(call.calendar, call.scope.observed_steps())
        # With no holiday in the data, the one empty column is dropped by name at the fit.
        return replace(term, each=tuple(sorted(names)) or None)

    @property
    def names(self) -> tuple[str, ...]:
        """The term as written, or such as `holiday[Christmas Day]`."""
        return tuple(f"holiday[{name}]" for name in self.each) if self.each else (self.label,)

    def _days(self, first: np.ndarray, last: np.ndarray, by_name: bool) -> dict[str, np.ndarray]:
        """Return the days that count, over the years that some periods touch."""
        found: dict[str, list[int]] = {}
        reach = first.min() - self.after, last.max() + self.before
        for year in working_days.years_between(self.code, *reach):
            for day, name in working_days.holidays_in(self.code, self.observed, year):
                found.setdefault(name if by_name else _ALL, []).append(day)
        return {k: working_days.widened(v, self.before, self.after) for k, v in found.items()}

    def _names_met(self, calendar: Calendar, steps: np.ndarray) -> list[str]:
        if not len(steps):
            return []
        first, last = calendar.days(steps)
        first, places = np.unique(first, return_index=True)
        days = self._days(first, last, by_name=True)
        return [n for n in days if working_days.count_between(days[n], first, last[places]).any()]

    def table(self, calendar: Calendar, steps: np.ndarray) -> Columns:
        """Return the counts."""
        first, last = calendar.days(steps)
        days, none = self._days(first, last, by_name=bool(self.each)), np.zeros(0, dtype=np.int64)
        return [
            working_days.count_between(days.get(name, none), first, last)
            for name in self.each or (_ALL,)
        ]

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the counts, and note holidays that have no column."""
        working_days.reject_uncovered(sheet, self.code)
        if self.each and not sheet.is_history:
            steps, present = np.broadcast_arrays(sheet.steps, sheet.present)
            met = self._names_met(sheet.calendar, distinct_steps(steps[present])[0])
            if present.any() and (new := sorted(set(met) - set(self.each))):
                sheet.note(f"{self.label} adds 0 for holidays not in the history: {listed(new)}.")
        return super().columns(sheet, state)
