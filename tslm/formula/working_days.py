"""Holidays and working days from the `holidays` package, as days since 1970-01-01."""

from __future__ import annotations

import datetime as dt
import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from tslm.data.civil import year_of
from tslm.errors import FormulaError, suggest
from tslm.formula.sheet import Sheet, distinct_steps

if TYPE_CHECKING:
    from tslm.formula.call import Call

EPOCH = dt.date(1970, 1, 1).toordinal()
# Parts of a name that differ between years of one holiday.
_QUALIFIERS = r" \((?:estimated|substituted from [^)]*)\)|, estimated(?=\))"
# Outside these years the package warns, and leaves out the holidays of the Hindu calendar.
_FULLY_COVERED = {"IN": (2001, 2035)}


def new_year(year: int) -> int:
    """Return the day number of 1 January."""
    return dt.date(year, 1, 1).toordinal() - EPOCH


def _entity(code: str, years: tuple[int, ...] = (), observed: bool = True) -> Any:
    import holidays

    place, _, subdivision = code.partition("-")
    places = _places()
    if place not in places:
        examples = 'Give a code such as "US", "AU-VIC" or "NYSE".'
        near = suggest(place, sorted(places)).partition(" Choose")[0]
        raise FormulaError(f"There is no holiday calendar {place!r}. {examples}{near}")
    make = getattr(holidays, place)
    try:
        return make(subdiv=subdivision or None, years=years, observed=observed, language="en_US")
    except NotImplementedError:
        near = suggest(subdivision, make().subdivisions)
        raise FormulaError(f"{place} has no subdivision {subdivision!r}.{near}") from None


@lru_cache(maxsize=1)
def _places() -> frozenset[str]:
    from holidays import registry

    entries = [*registry.COUNTRIES.values(), *registry.FINANCIAL.values()]
    return frozenset(name for entry in entries for name in entry)


@lru_cache(maxsize=256)
def covered_years(code: str) -> tuple[int, int]:
    """Return the first and last year that the package knows for a calendar."""
    entity = _entity(code)
    stated = int(entity.start_year), int(entity.end_year)
    return _FULLY_COVERED.get(getattr(entity, "country", ""), stated)


def calendar_code(call: Call, code: str) -> str:
    """Return a call's `calendar` argument, once it is known to name one."""
    try:
        covered_years(code)
    except FormulaError as problem:
        raise call.error(str(problem), "calendar") from None
    return code


def reject_uncovered(sheet: Sheet, code: str) -> None:
    """Reject the cells in years for which the package would silently give no holidays."""
    start, end = covered_years(code)
    steps, index = distinct_steps(sheet.steps)
    first, last = sheet.calendar.days(np.array([steps.min(), steps.max()]))
    if first[0] < new_year(start) or last[1] >= new_year(end + 1):
        first, last = sheet.calendar.days(steps)
        outside = (first < new_year(start)) | (last >= new_year(end + 1))
        mask = outside[None] if index is None else np.append(outside, False)[index]
        sheet.reject(mask, f"the holidays package covers {code!r} only from {start} to {end}")


def years_between(code: str, first_day: int, last_day: int) -> range:
    """Return the covered years that a run of days touches."""
    start, end = covered_years(code)
    first, last = year_of(np.array([first_day, last_day]))
    return range(max(start, first), min(end, last) + 1)


@lru_cache(maxsize=4096)
def holidays_in(code: str, observed: bool, year: int) -> tuple[tuple[int, str], ...]:
    """Return a year's holidays as (day, name). A date that two share appears twice."""
    entity = _entity(code, (year,), observed)
    return tuple(
        (date.toordinal() - EPOCH, re.sub(_QUALIFIERS, "", name))
        for date in sorted(entity)
        for name in entity.get_list(date)
    )


@lru_cache(maxsize=1024)
def working_days_in(code: str, year: int) -> tuple[int, ...]:
    """Return a year's working days, by the calendar's own weekend."""
    entity = _entity(code, (year,))
    days = range(new_year(year), new_year(year + 1))
    return tuple(d for d in days if entity.is_working_day(dt.date.fromordinal(d + EPOCH)))


def count_between(days: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Count the sorted `days` that fall in each period from `first` to `last`."""
    counts = np.searchsorted(days, last, side="right") - np.searchsorted(days, first, side="left")
    return np.asarray(counts, dtype=float)


def widened(days: list[int], before: int, after: int) -> np.ndarray:
    """Return the distinct days from `before` ahead of each day to `after` behind it."""
    return np.unique(np.array(days, dtype=np.int64)[:, None] + np.arange(-before, after + 1))
