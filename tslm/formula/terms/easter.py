"""`easter()`: the share of the Easter window that falls in each period."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tslm.data.civil import year_of
from tslm.formula import working_days
from tslm.formula.variable import CalendarTerm, Columns, Variable

if TYPE_CHECKING:
    from tslm.data import Calendar
    from tslm.formula.call import Call


@dataclass(frozen=True)
class Easter(CalendarTerm):
    """A window of days around Western Easter Sunday."""

    before: int
    after: int

    functions = ("easter",)
    parameters = ("before", "after")
    reads_days = True

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `easter(before=, after=)`; the default runs from Good Friday to Easter Monday."""
        call.require_dates()
        return cls(
            call.label, (), call.whole("before", 2, most=150), call.whole("after", 1, most=150)
        )

    def table(self, calendar: Calendar, steps: np.ndarray) -> Columns:
        """Return the shares."""
        from dateutil.easter import easter

        first, last = calendar.days(steps)
        start, end = year_of(np.array([first.min(), last.max()])).tolist()
        years = range(max(start, 1), min(end + 1, 9999) + 1)
        sundays = [easter(year).toordinal() - working_days.EPOCH for year in years]
        days = working_days.widened(sundays, self.before, self.after)
        return [working_days.count_between(days, first, last) / (self.before + self.after + 1)]
