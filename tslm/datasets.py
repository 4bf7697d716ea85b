"""The bundled data sets."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from tslm.errors import TslmError, suggest

__all__ = ["catalog", "load"]


@dataclass(frozen=True)
class _Entry:
    description: str
    frequency: str = ""
    time: str = ""
    keys: tuple[str, ...] = ()
    converters: dict[str, Callable[[pd.Series], Any]] = field(default_factory=dict)


def _periods(unit: str) -> Callable[[pd.Series], pd.Index]:
    def convert(text: pd.Series) -> pd.Index:
        codes, distinct = pd.factorize(text)
        return pd.PeriodIndex(distinct, freq=unit).take(codes)

    return convert


def _melbourne(text: pd.Series) -> pd.Series:
    # Parsing the offsets apart is ten times as fast as parsing them with each time.
    offset = pd.to_timedelta(text.str[-4:-2].astype(int), unit="h")
    universal = pd.to_datetime(text.str[:-5], format="ISO8601", utc=True) - offset
    return universal.dt.tz_convert("Australia/Melbourne")


_TIME_READERS: dict[str, Callable[[pd.Series], Any]] = {
    "quarterly": _periods("Q"),
    "monthly": _periods("M"),
    "weekly": pd.to_datetime,
    "half-hourly": _melbourne,
}

_ENTRIES = {
    "anscombe": _Entry("Anscombe's four sets with one regression line"),
    "aus_airpassengers": _Entry("Passengers of Australian airlines, millions", "yearly", "Year"),
    "aus_production": _Entry("Australian production of six commodities", "quarterly", "Quarter"),
    "aus_retail": _Entry(
        "Australian retail turnover, millions of dollars", "monthly", "Month", ("State", "Industry")
    ),
    "boston_marathon": _Entry(
        "Winning times of the Boston marathon",
        "yearly",
        "Year",
        ("Event",),
        {"Time": lambda seconds: pd.to_timedelta(seconds, unit="s")},
    ),
    "dietox": _Entry(
        "Weights of pigs on nine diets, by week of the trial",
        "steps",
        "Time",
        ("Pig",),
        {"Litter": lambda numbers: numbers.astype("category")},
    ),
    "engel": _Entry("Income and food spending of Belgian households"),
    "eu_stock_markets": _Entry("Closing prices of four European stock indices", "steps", "Day"),
    "guinea_rice": _Entry("Rice production of Guinea, millions of tonnes", "yearly", "Year"),
    "insurance": _Entry("An insurer's quotations and television advertising", "monthly", "Month"),
    "olympic_running": _Entry(
        "Winning times of Olympic track races, seconds", "four-yearly", "Year", ("Length", "Sex")
    ),
    "souvenirs": _Entry("Sales of a souvenir shop in Queensland", "monthly", "Month"),
    "spector": _Entry("Whether students' grades rose under a teaching method"),
    "us_change": _Entry("Percentage changes in the US economy", "quarterly", "Quarter"),
    "us_gasoline": _Entry("US gasoline supplied, millions of barrels a day", "weekly", "Week"),
    "vic_elec": _Entry(
        "Electricity demand and temperature in Victoria",
        "half-hourly",
        "Time",
        converters={"Date": pd.to_datetime},
    ),
}

# Before 3.1, pandas rounds the last digit of a number unless asked not to.
_RELEASE = tuple(int(part) for part in pd.__version__.split(".")[:2])
_EVERY_DIGIT: dict[str, Any] = {} if _RELEASE >= (3, 1) else {"float_precision": "round_trip"}


def load(name: str) -> pd.DataFrame:
    """Return a bundled data set, indexed by its keys and time.

    Args:
        name: One of the names in `catalog()`, such as `"us_change"`.

    Returns:
        A new frame. Quarters and months are periods, weeks are their Mondays, and years are
        integers. Sets that have no time have a default index.
    """
    if not isinstance(name, str) or name not in _ENTRIES:
        raise TslmError(f"There is no data set named {name!r}.{suggest(name, _ENTRIES)}")
    entry = _ENTRIES[name]
    frame = pd.read_csv(next(_folder().glob(f"{name}.csv*")), **_EVERY_DIGIT)
    for column, convert in entry.converters.items():
        frame[column] = convert(frame[column])
    if entry.frequency in _TIME_READERS:
        frame[entry.time] = _TIME_READERS[entry.frequency](frame[entry.time])
    return frame.set_index([*entry.keys, entry.time]) if entry.time else frame


def catalog() -> pd.DataFrame:
    """List the bundled data sets.

    Returns:
        A row for each set: `name`, `description`, `frequency`, `index` and `key`.
    """
    rows = [
        (name, entry.description, entry.frequency, entry.time, ", ".join(entry.keys))
        for name, entry in _ENTRIES.items()
    ]
    return pd.DataFrame(rows, columns=["name", "description", "frequency", "index", "key"])


def _folder() -> Path:
    """Find the files: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "_datasets"
    return installed if installed.is_dir() else package.parent / "datasets" / "csv"
