"""Ways to describe the future."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tslm import limits
from tslm.api.specification import is_dask
from tslm.data import as_frame, future_frame, to_panel
from tslm.errors import TslmError, one_of
from tslm.forecasting.settings import Grow, Last, Resample
from tslm.workflows.scenarios import SCENARIO, ScenarioGrid, Scenarios, ScenarioTable


def new_data(
    data: Any,
    h: int | str | None = None,
    *,
    index: str | bool | None = None,
    key: str | Sequence[str] | None = None,
    freq: str | None = None,
    week_label: str | None = None,
) -> pd.DataFrame:
    """Return the next times of each series, laid out like `data`, ready for predictors.

    Args:
        data: The history. A Dask frame gives a Dask frame.
        h: Steps, or a duration such as "2 years".
        index: As in `model`, like `key`, `freq` and `week_label`.
        key: The column or columns that tell series apart.
        freq: The frequency, if it should not be inferred.
        week_label: Whether a weekly date is its week's "start" or "end".
    """
    layout: dict[str, Any] = {"index": index, "key": key, "freq": freq, "week_label": week_label}
    if is_dask(data):
        from tslm.api.on_dask import entries

        return entries.new_data(data, h, layout)
    return future_frame(to_panel(data, columns=(), **layout), h)


def _own_frame(data: Any) -> Any:
    return data.copy() if is_dask(data) else as_frame(data).copy()


def scenarios(
    table: Any = None, /, names_to: str = SCENARIO, **named: Any
) -> Scenarios | ScenarioTable:
    """Name several futures, to forecast together.

    Args:
        table: In place of keywords: a dict of scenarios by name, or one frame whose column
            `names_to` says which scenario each row belongs to.
        names_to: The column of the results that holds the names.
        **named: Each a frame like `new_data`'s with the predictors added, or a dict from
            predictor to a number, a list with one value a step, `last()`, `grow()`,
            `resample()`, a SciPy distribution, or a model such as `NAIVE("x")`.
    """
    if not isinstance(names_to, str):
        raise TslmError(f"names_to must be the name of a column; got {names_to!r}.")
    if table is not None and not isinstance(table, Mapping):
        if named:
            raise TslmError("Give scenarios either as one table or by name, not both.")
        return ScenarioTable(_own_frame(table), names_to)
    named = {**(table or {}), **named}
    if not named:
        raise TslmError('Name at least one scenario, as in scenarios(up={"price": 12}).')
    limits.check(len(named), limits.SCENARIOS, "scenarios", "Use fewer.")
    # Copies, so that later edits to the user's objects change no scenario.
    copies = {n: dict(v) if isinstance(v, Mapping) else _own_frame(v) for n, v in named.items()}
    return Scenarios(copies, names_to)


def scenario_grid(values: Mapping[str, Any] | None = None, /, **named: Any) -> ScenarioGrid:
    """Cross the values of some predictors, giving a scenario for each combination.

    Results number the scenarios in `.scenario`, and keep their values as columns.

    Args:
        values: The predictors as a dict, for names that cannot be keywords.
        **named: For each predictor, a list of values to try, each held over the whole horizon;
            or one assumption for all the scenarios, as in `scenarios`.
    """
    choices, fixed = {}, {}
    size = 1
    for name, value in {**(values or {}), **named}.items():
        if isinstance(value, str | Real | np.generic):
            value = [value]
        if not hasattr(value, "__len__"):
            fixed[name] = value
            continue
        size *= len(value)
        limits.check(size, limits.SCENARIOS, "scenarios or more", "Try fewer values.")
        if not len(value):
            raise TslmError(f"The grid has no values for {name!r}.")
        choices[name] = list(value)
    if not choices:
        raise TslmError("Give values to cross, as in scenario_grid(price=[9, 10, 11]).")
    return ScenarioGrid(choices, fixed)


def last() -> Last:
    """Assume that a predictor stays at each series' last observed value."""
    return Last()


def grow(rate: float, per: str = "step") -> Grow:
    """Assume that a predictor compounds from its last observed value.

    Args:
        rate: The growth, such as 0.02 for 2%.
        per: "step", "year", "quarter", "month", "week" or "day".
    """
    if not isinstance(rate, Real) or not isfinite(rate) or float(rate) <= -1:
        raise TslmError(f"The rate must be a number above -1, such as 0.02 for 2%; got {rate!r}.")
    one_of(per, ["step", "year", "quarter", "month", "week", "day"], "per")
    return Grow(float(rate), per)


def resample() -> Resample:
    """Assume that a predictor repeats random rows of its history.

    All the predictors of a scenario that are resampled share each row, so their correlations hold.
    """
    return Resample()
