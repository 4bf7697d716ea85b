"""Scenarios as the user wrote them, and their reading against a fit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from tslm import limits
from tslm.data import Factor, Panel, conform
from tslm.errors import DataError, TslmError, conclude, counted, listed, warn
from tslm.fitting import Fits, panel_of
from tslm.fitting.fit import first_like
from tslm.forecasting import Assumed, Futures, Given
from tslm.forecasting.futures import Levels
from tslm.forecasting.settings import Values
from tslm.workflows.assumptions import common_length, read_assumptions, read_choices

SCENARIO = ".scenario"


@dataclass(frozen=True)
class Scenarios:
    """Named futures, each a frame or a dict of assumptions. Made by `tslm.scenarios`."""

    named: dict[str, Any]
    names_to: str = SCENARIO
    longest: int = 0  # the most rows of a series in any frame, if these are only parts of them

    def __repr__(self) -> str:
        return f"<{counted(len(self.named), 'scenario')}: {listed(self.named)}>"


@dataclass(frozen=True)
class ScenarioGrid:
    """Every combination of some predictors' values. Made by `tslm.scenario_grid`."""

    choices: dict[str, list[Any]]  # crossed, the last varying fastest
    fixed: dict[str, Any]  # assumptions common to all the scenarios

    def __len__(self) -> int:
        return prod(len(values) for values in self.choices.values())

    def __repr__(self) -> str:
        sizes = " x ".join(f"{len(values)} {name}" for name, values in self.choices.items())
        return f"<grid of {counted(len(self), 'scenario')}: {sizes}>"


@dataclass(frozen=True)
class ScenarioTable:
    """A frame in which one column names each row's scenario."""

    frame: Any
    names_to: str = SCENARIO


def read_futures(fits: Fits, h: object, new_data: object) -> tuple[Fits, Futures]:
    """Read `h` and `new_data`. The fits come back with any new groups that a pooled model takes."""
    panel = panel_of(fits)
    levels: Levels = {n: c.levels for n, c in panel.columns.items() if isinstance(c, Factor)}
    if isinstance(new_data, ScenarioGrid):
        return fits, _grid(fits, h, new_data, levels)
    if SCENARIO in getattr(new_data, "columns", ()):
        new_data = ScenarioTable(new_data)
    labels: dict[str, np.ndarray] = {}
    by = new_data.names_to if isinstance(new_data, ScenarioTable) else None
    if isinstance(new_data, Scenarios):
        labels = {new_data.names_to: np.array(list(new_data.named), dtype=object)}
        sources = list(new_data.named.values())
    else:
        sources = [new_data.frame if by else {} if new_data is None else new_data]  # type: ignore[attr-defined]

    tables = {
        at: _read_rows(source, panel, fits, levels, by)
        for at, source in enumerate(sources)
        if not isinstance(source, Mapping)
    }
    for rows in tables.values():
        fits = _with_new_groups(fits, rows)
    panel = panel_of(fits)
    groups: dict[int, Assumed | Given] = {
        at: _given(rows, panel, h, by) for at, rows in tables.items()
    }
    _warn_of_absent_series([group for group in groups.values() if isinstance(group, Given)], panel)
    dicts = {at: source for at, source in enumerate(sources) if at not in tables}
    if dicts:
        if h is None:
            h = common_length(dicts.values())
        if h is None and tables:
            lengths = [int(rows.lengths.max()) for rows in tables.values()]
            h = max(*lengths, getattr(new_data, "longest", 0))
        horizon = _horizon(panel, h, len(dicts) * len(fits))
        settings = read_assumptions(list(dicts.values()), fits, horizon, levels)
        groups |= {at: Assumed(horizon, own) for at, own in zip(dicts, settings, strict=True)}
    if by is not None:
        labels = {by: np.array(tables[0].key_codes(by).levels, dtype=object)}
    _check_labels(labels, panel)
    ordered = tuple(groups[at] for at in range(len(sources)))
    return fits, Futures(ordered, labels, levels, is_scenario=bool(labels or dicts))


def _horizon(panel: Panel, h: object, repeats: int) -> np.ndarray:
    horizon = panel.calendar.horizon(h, panel.last)
    advice = "Lower h=, or forecast fewer series or scenarios at once."
    limits.check(int(horizon.sum()) * repeats, limits.FORECAST_ROWS, "forecast rows", advice)
    return horizon


def _check_labels(labels: dict[str, np.ndarray], panel: Panel) -> None:
    name = next(iter(labels), None)
    if name in (*panel.layout.key_names, panel.layout.time_name, ".model"):
        raise TslmError(f"The scenarios cannot be named in {name!r}, which tables already have.")


def _grid(fits: Fits, h: object, grid: ScenarioGrid, levels: Levels) -> Futures:
    panel, n_cases = panel_of(fits), len(grid)
    horizon = _horizon(panel, h, n_cases * len(fits))
    named = dict.fromkeys(grid.choices, 0) | grid.fixed
    settings = read_assumptions([named], fits, horizon, levels, skip=grid.choices)[0]
    labels = {SCENARIO: np.arange(1, n_cases + 1)}
    picks = np.indices([len(values) for values in grid.choices.values()]).reshape(-1, n_cases)
    for (name, values), pick in zip(grid.choices.items(), picks, strict=True):
        labels[name] = np.array(values, dtype=object if name in levels else None)[pick]
        settings[name] = Values(read_choices(name, values, levels)[pick, None, None])
    return Futures((Assumed(horizon, settings, n_cases),), labels, levels, is_scenario=True)


def needed_columns(fits: Fits) -> list[str]:
    """Name the columns that a future may give to these models."""
    names = [name for fit in fits.values() for name in fit.program.predictors]
    names += [fit.program.plan.weights for fit in fits.values() if fit.program.plan.weights]
    return list(dict.fromkeys(names))


def _read_rows(frame: object, panel: Panel, fits: Fits, levels: Levels, by: str | None) -> Panel:
    if hasattr(frame, "__len__") and not len(frame):  # type: ignore[arg-type]
        raise DataError("new_data has no rows. Make some with tslm.new_data(data, h).")
    rows = frame if isinstance(frame, Panel) else conform(frame, panel, needed_columns(fits), by=by)
    columns = dict(rows.columns)
    for name, column in columns.items():
        if isinstance(column, Factor) and name in levels:
            columns[name] = recoded = column.with_levels_of(replace(column, levels=levels[name]))
            levels[name] = recoded.levels
    return replace(rows, columns=columns)


def _with_new_groups(fits: Fits, rows: Panel) -> Fits:
    """Give pooled models the series that only the future has; for other models that is an error."""
    panel = panel_of(fits)
    shared = [name for name in panel.keys if name in rows.keys]
    if not shared:
        return fits
    new = np.flatnonzero(first_like(panel, rows, shared) < 0)
    if not len(new):
        return fits
    if len(shared) < len(panel.keys) or not all(f.program.pooled_keys for f in fits.values()):
        where = replace(rows, keys={n: rows.keys[n] for n in shared}).describe(int(new[0]))
        raise DataError(
            f"new_data has rows for {where}, which the model was not fitted to. "
            "Remove those rows, or check the spelling."
        )
    codes = np.column_stack([rows.keys[name].codes[new] for name in shared])
    wider = panel.with_series(rows, new[np.unique(codes, axis=0, return_index=True)[1]])
    return {name: fit.with_new_groups(wider) for name, fit in fits.items()}


def _given(rows: Panel, panel: Panel, h: object, by: str | None) -> Given | Assumed:
    cases = [np.arange(rows.n_series)]
    if by is not None:
        codes = rows.key_codes(by).codes
        cases = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    index = np.empty((len(cases), panel.n_series), dtype=np.intp)
    if set(rows.keys) <= {by}:
        index[:] = np.concatenate(cases)[:, None]
    else:
        for case, members in zip(index, cases, strict=True):
            own = rows.take(members)
            own = replace(own, keys={n: key for n, key in own.keys.items() if n != by})
            case[:] = np.append(members, -1)[own.match(panel)]
    index[rows.lengths[index] == 0] = -1
    is_relative = rows.calendar.is_row_order
    if h is None:
        return Given(rows, index, is_relative)
    horizon = _horizon(panel, h, len(cases))
    if is_relative and (rows.lengths == 1).all() and (index >= 0).all():
        # One row without a time holds for every step.
        held = {}
        for name, column in rows.columns.items():
            if isinstance(column, Factor):
                column = column.as_floats()
            held[name] = Values(column[rows.starts[index], None])
        return Assumed(horizon, dict(held), len(cases))
    if ((rows.lengths[index] != horizon) & (index >= 0)).any():
        raise TslmError(f"h={h!r} disagrees with the rows of new_data. Leave h out.")
    return Given(rows, index, is_relative)


def _warn_of_absent_series(groups: list[Given], panel: Panel) -> None:
    absent = np.zeros(panel.n_series, dtype=bool)
    for group in groups:
        absent |= (group.index < 0).any(axis=0)
    if absent.any():
        series = np.flatnonzero(absent)
        conclude(_judge_absent, (len(series), [panel.describe(int(one)) for one in series[:4]]))


def _judge_absent(parts: list[tuple[int, list[str]]]) -> None:
    count = sum(count for count, _ in parts)
    names = "; ".join([name for _, some in parts for name in some][:4])
    more = f"; and {count - 4:,} more" if count > 4 else ""
    warn(
        f"new_data has no rows for {counted(count, 'fitted series')}, which get no "
        f"forecast: {names}{more}."
    )
