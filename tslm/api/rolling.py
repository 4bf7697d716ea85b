"""`rolling`: coefficients over sliding or growing windows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd

from tslm.api.specification import Specification, named_plans
from tslm.errors import whole_number
from tslm.fitting import Program, read_panel
from tslm.tables.rolling import rolling_table


def rolling(
    data: Any,
    spec: Specification,
    window: int | None = None,
    inference: bool = True,
    *,
    index: str | bool | None = None,
    key: str | Sequence[str] | None = None,
    freq: str | None = None,
    week_label: str | None = None,
) -> pd.DataFrame:
    """Fit a model to every window of each series, and return its coefficients by time.

    Args:
        data: A frame, as for `model`.
        spec: The model.
        window: The number of rows in each fit. Without it, each fit starts at the first row.
        inference: Whether to add `std_error`, `statistic` and `p_value` to `estimate`.
        index: The column or index level that holds the time; False for row order.
        key: The column or columns that tell series apart.
        freq: The frequency, if it should not be inferred.
        week_label: Whether a weekly date is its week's "start" or "end".

    Returns:
        A row for each window and term, with the window's last time. `plot_rolling` draws it.
    """
    [(name, plan)] = named_plans([spec], {}).items()
    window = None if window is None else whole_number(window, "window")
    layout: dict[str, Any] = {"index": index, "key": key, "freq": freq, "week_label": week_label}
    panel = read_panel(data, [plan], needs_time=True, **layout)
    return rolling_table(name, Program.bind(plan, panel), panel, window, bool(inference))
