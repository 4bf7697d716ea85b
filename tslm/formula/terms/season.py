"""`season()`: a dummy for each season of a period."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tslm import limits
from tslm.formula.constants import is_number
from tslm.formula.sheet import Sheet, State
from tslm.formula.variable import Categorical, Variable

if TYPE_CHECKING:
    from tslm.formula.call import Call


def period_argument(call: Call) -> str | float | None:
    """Return the `period` of a seasonal term, or None for the calendar's own."""
    period = call.single("period", None)
    if period is None or isinstance(period, str) or (is_number(period) and 1 < period < 1e12):
        return period
    raise call.wrong("period", 'a number of steps above 1, or "year", "week" or "day"')


@dataclass(frozen=True)
class Season(Categorical):
    """Seasonal dummies.

    Attributes:
        period: A number of steps, a named period, or None for the calendar's own.
        by: The unit of the seasons, if coarser than a step.
        all_seasons: The label of every season, whether or not the panel holds it.
    """

    period: str | float | None
    by: str | None
    all_seasons: tuple[str, ...]

    functions = ("season",)
    parameters = ("period", "by")
    uses_time = True
    is_always_defined = True
    unseen_kind = "season"

    @classmethod
    def bind(cls, call: Call) -> Variable:
        """Bind `season(period=, by=)`."""
        period, by = period_argument(call), call.word("by", None)
        if isinstance(period, int | float):
            advice = "Use fourier() for a long period."
            limits.check(period, limits.DESIGN_COLUMNS, "design columns", advice)
        with call.pointing_at("period"):
            labels = tuple(call.calendar.season_labels(period, by))
            codes = call.calendar.season_codes(call.scope.observed_steps(), period, by)
        counts = np.bincount(codes, minlength=len(labels))
        is_whole = counts.all() or not len(codes)
        levels = labels if is_whole else tuple(labels[i] for i in np.flatnonzero(counts))
        return cls(call.label, (), "season", levels, True, period, by, labels)

    @property
    def has_every_level(self) -> bool:
        """Whether the panel holds every season."""
        return len(self.levels) == len(self.all_seasons)

    def raw_codes(self, sheet: Sheet, state: State) -> tuple[np.ndarray, Sequence[str]]:
        """Return each cell's season."""
        period, by = self.period, self.by
        codes = sheet.by_step((period, by), lambda x: sheet.calendar.season_codes(x, period, by))
        return codes, self.all_seasons
