"""`trading_days()`: the working days in each period."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tslm.formula import working_days
from tslm.formula.sheet import Sheet, State
from tslm.formula.variable import CalendarTerm, Columns, Variable

if TYPE_CHECKING:
    from tslm.data import Calendar
    from tslm.formula.call import Call

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


@dataclass(frozen=True)
class TradingDays(CalendarTerm):
    """Working days, or with `each` the days of each weekday, less a calendar's holidays."""

    code: str | None
    each: bool

    functions = ("trading_days",)
    parameters = ("calendar", "each")
    reads_days = True
    is_always_defined = False

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `trading_days(calendar=, each=)`."""
        call.require_dates()
        code = call.word("calendar", None)
        checked = None if code is None else working_days.calendar_code(call, code)
        return cls(call.label, (), checked, call.flag("each", False))

    @property
    def names(self) -> tuple[str, ...]:
        """The term as written, or such as `trading_days[Mon]`."""
        return tuple(f"trading_days[{day}]" for day in _WEEKDAYS) if self.each else (self.label,)

    def table(self, calendar: Calendar, steps: np.ndarray) -> Columns:
        """Return the counts."""
        first, last = calendar.days(steps)
        code = self.code
        years = working_days.years_between(code, first.min(), last.max()) if code else ()
        if code and not self.each:
            days = [day for year in years for day in working_days.working_days_in(code, year)]
            return [working_days.count_between(np.array(days, dtype=np.int64), first, last)]
        closed = [day for year in years for day, _ in working_days.holidays_in(code, True, year)]
        dates = [
            np.asarray(d, dtype=np.int64).astype("datetime64[D]") for d in (first, last + 1, closed)
        ]
        return [
            np.busday_count(dates[0], dates[1], weekmask, dates[2]).astype(float)
            for weekmask in (_WEEKDAYS if self.each else ["1111100"])
        ]

    def columns(self, sheet: Sheet, state: State) -> Columns:
        """Return the counts, rejecting years that the calendar does not cover."""
        if self.code:
            working_days.reject_uncovered(sheet, self.code)
        return super().columns(sheet, state)
