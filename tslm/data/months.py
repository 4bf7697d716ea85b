"""Monthly, quarterly and yearly calendars."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.data import civil
from tslm.data.arrays import Ints, as_ints
from tslm.data.civil import DAY, MONTH_NAMES, MONTHS_IN
from tslm.data.dated import DatedCalendar
from tslm.data.durations import Duration
from tslm.data.stamps import Stamps

FIRST_BUSINESS_DAY, LAST_BUSINESS_DAY, LAST_DAY = 0, -1, 31


def anchor_days(months: Ints, day: int) -> Ints:
    """Return that day of each month; a short month stops at its last."""
    if day == FIRST_BUSINESS_DAY:
        return civil.day_of_business(civil.business_day_of(civil.first_day(months)))
    if day == LAST_BUSINESS_DAY:
        return civil.day_of_business(civil.business_day_of(civil.first_day(months + 1)) - 1)
    days = civil.first_day(months) + (day - 1)
    return days if day <= 28 else np.minimum(days, civil.first_day(months + 1) - 1)


@dataclass(frozen=True, kw_only=True)
class MonthCalendar(DatedCalendar):
    """Periods of whole months.

    Attributes:
        months: Months in a step.
        label_month: Months from a period's start to the month of its label.
        day: The label's day of the month, `FIRST_BUSINESS_DAY` or `LAST_BUSINESS_DAY`.
        clock: The label's time of day, in ticks.
    """

    months: int = 1
    label_month: int = 0
    day: int = 1
    clock: int = 0

    @property
    def name(self) -> str:
        """The frequency in words."""
        names = {1: "monthly", 3: "quarterly", 6: "half-yearly", 12: "yearly"}
        count, unit = (self.months, "months") if self.months % 12 else (self.months // 12, "years")
        return names.get(self.months, f"every {count} {unit}")

    @property
    def length(self) -> Duration:
        """The length of one step."""
        return Duration(self.months, "month")

    @property
    def default_period(self) -> str | None:
        """The period of a bare `season()`."""
        return "year" if self.months < 12 else None

    @property
    def _fiscal_shift(self) -> int:
        """Months by which the year of a fiscal period type, such as Q-MAR, starts early."""
        month = self.style.unit[-4:-1].title()
        return 11 - MONTH_NAMES.index(month) if month in MONTH_NAMES else 0

    def holding(self, local: Ints, utc: Ints | None = None) -> Ints:
        """Return the step whose period holds each local time."""
        return (civil.month_of(local // DAY) - self.offset) // self.months

    def local_starts(self, steps: Ints) -> Ints:
        """Return each step's start on the local clock."""
        return civil.first_day(steps * self.months + self.offset) * DAY

    def local_labels(self, steps: Ints) -> Ints:
        """Return each step's label on the local clock."""
        months = steps * self.months + (self.offset + self.label_month)
        return anchor_days(months, self.day) * DAY + self.clock

    def local_marks(self, steps: Ints) -> Ints:
        """Return a time in the label's month; fiscal periods go by their own quarter and year."""
        shift = self.offset + self.label_month + self._fiscal_shift
        return civil.first_day(steps * self.months + shift) * DAY

    def first_marked(self, local: Ints) -> Ints:
        """Return the first step whose mark is at or after each local time."""
        months = civil.month_of((local - 1) // DAY) + 1
        return -((self.offset + self.label_month + self._fiscal_shift - months) // self.months)

    def _covered(self, stamps: Stamps) -> tuple[Ints, Ints]:
        size = MONTHS_IN.get(stamps.grain, 0)
        if size < self.months or (self._fiscal_shift and not stamps.is_written):
            return super()._covered(stamps)
        # "2008Q3" means the step that is called so, even where its period starts in June.
        end = civil.first_day(civil.month_of(stamps.local // DAY) + size) * DAY
        return self.first_marked(stamps.local), self.first_marked(end) - 1

    def _bucket_ticks(self, steps: Ints) -> Ints:
        return self.local_labels(steps)

    def _bucket_type(self, by: str) -> str:
        if self._fiscal_shift and by in ("year", "quarter"):
            return f"period[{by[0].upper()}-{self.style.unit[-4:]}"
        return super()._bucket_type(by)

    def _label(self, step: int) -> str:
        grain = self.style.grain
        if grain not in MONTHS_IN:
            return super()._label(step)
        year, month = divmod(int(civil.month_of(self.local_marks(as_ints(step)) // DAY)), 12)
        suffix = {"year": "", "quarter": f"Q{month // 3 + 1}", "month": f"-{month + 1:02}"}
        return f"{year + 1970}{suffix[grain]}"
