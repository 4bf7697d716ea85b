"""Reads the data file and the scenario table that the options name."""

from __future__ import annotations

import re
from argparse import Namespace
from typing import Any

import pandas as pd

import tslm
from tslm.cli.options import FILE_OPTIONS, as_flags
from tslm.data import looks_like_time
from tslm.errors import DataError, TslmError, listed, suggest, warn
from tslm.formula import parse

_SCENARIO_NAMES = ("scenario", ".scenario", "scenarios")


def read_data(options: Namespace) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the data, and the arguments that name their time and keys."""
    given = options.key or []
    split = [part.strip() for name in given for part in name.split(",")]
    data = tslm.read(options.file, key=given + split, **_file_options(options, ""))
    typed = [*parse(options.formula).columns(()), *given, *split, options.index, options.weights]
    data = _with_known_names(data, [name for name in dict.fromkeys(typed) if name is not None])
    keys = given if set(given) <= {*data.columns, *data.index.names} else split
    index = options.index
    if data.index.nlevels > 1 and not keys:
        keys = [name for name in data.index.names[:-1] if name not in (index, None)]
    if index is None and options.date_format:
        parsed = {name: _parsed(data[name], options.date_format) for name in data}
        index = next((name for name in data if parsed[name].notna().mean() > 0.5), None)
        if index is None:
            raise DataError(f"No column has dates like --date-format {options.date_format}.")
    if index is None and isinstance(data.index, pd.RangeIndex) and data.index.name is None:
        dated = [name for name in data if name not in keys and looks_like_time(data[name])]
        index = dated[0] if len(dated) == 1 else None
    if options.date_format and index in data:
        data[index] = _dates(data[index], options.date_format, options.file)
    roles = {"index": index, "key": keys or None}
    return data, roles | {"freq": options.freq, "week_label": options.week_label}


def read_scenarios(options: Namespace, data: pd.DataFrame, roles: dict[str, Any]) -> Any:
    """Return the scenario table as `new_data`: named scenarios, or one plain future."""
    keys = roles["key"] or []
    labels = [*keys, *_SCENARIO_NAMES]
    try:
        table = tslm.read(options.scenarios, key=labels, **_file_options(options, "scenarios_"))
    except TslmError as error:
        raise TslmError(as_flags(str(error), "scenarios-")) from error
    if any(table.index.names):
        table = table.reset_index()
    known = [name for name in [*data.index.names, *data.columns] if name is not None]
    table = _with_known_names(table, known)
    if options.date_format and roles["index"] in table:
        times = table[roles["index"]]
        table[roles["index"]] = _dates(times, options.date_format, options.scenarios)
    column = _scenario_column(table, known, options.scenarios)
    for name in table:
        if name not in (*known, column):
            near = suggest(name, known)
            warn(f"The scenarios' column {name!r} is not in the data, so it has no effect.{near}")
    if column is None:
        return table
    if table[column].isna().any():
        raise DataError(
            f"In {options.scenarios}, row {table[column].isna().argmax() + 1} under the header "
            f"has no {column!r}. Write the scenario's name on each of its rows."
        )
    return tslm.scenarios(table, names_to=column)


def _parsed(column: pd.Series, date_format: str) -> pd.Series:
    if column.dtype.kind == "M":
        return column
    try:
        return pd.to_datetime(column.astype(str), format=date_format, errors="coerce")
    except (ValueError, re.error) as error:
        raise TslmError(f"--date-format {date_format} cannot be used: {error}") from error


def _dates(column: pd.Series, date_format: str, path: str) -> pd.Series:
    dates = _parsed(column, date_format)
    if (unread := column[dates.isna() & column.notna()]).size:
        raise DataError(
            f"In {path}, {column.name!r} holds {str(unread.iloc[0])!r}, which does not match "
            f"--date-format {date_format}."
        )
    return dates


def _file_options(options: Namespace, prefix: str) -> dict[str, Any]:
    given = {name: getattr(options, prefix + name) for name in FILE_OPTIONS}
    if given["sep"] in ("\\t", "tab"):
        given["sep"] = "\t"
    return {name: value for name, value in given.items() if value is not None}


def _with_known_names(table: pd.DataFrame, known: list[str]) -> pd.DataFrame:
    """Give a known spelling to a column whose name differs from just one only in case."""
    spellings: dict[str, str] = {}
    for name in table:
        alike = [other for other in known if str(other).casefold() == str(name).casefold()]
        if len(alike) == 1 and alike[0] not in [*table, *spellings.values()]:
            spellings[name] = alike[0]
    return table.rename(columns=spellings)


def _scenario_column(table: pd.DataFrame, known: list[str], path: str) -> str | None:
    """Find the column called scenario, or else the one column of text that the data lack."""
    others = [name for name in table if name not in known]
    found = [name for name in others if str(name).lower() in _SCENARIO_NAMES] or [
        name
        for name in others
        if table[name].dtype.kind == "O" and not looks_like_time(table[name])
    ]
    if len(found) > 1:
        raise DataError(
            f"In {path}, any of {listed(map(repr, found))} could name the scenarios. "
            "Call that one column 'scenario'."
        )
    return found[0] if found else None
