"""The table of a search: some rows for each series."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from tslm.data import Panel
from tslm.errors import DataError
from tslm.workflows.search.results import Rows


def search_table(panel: Panel, found: list[Rows], failed: Iterable[int]) -> pd.DataFrame:
    """Stack rows in the order of the series, with one row of NaN for each that failed."""
    missing = np.array(list(failed), dtype=int)
    series = np.concatenate([*(rows.series for rows in found), missing])
    order = slice(None) if (np.diff(series) >= 0).all() else np.argsort(series, kind="stable")
    columns = panel.key_columns(series[order])
    for name, first in found[0].columns.items():
        if name in columns:
            raise DataError(f"The key {name!r} has the name of a column of this table. Rename it.")
        parts = [rows.columns[name] for rows in found]
        if len(missing):
            parts.append(
                np.full(len(missing), {"b": False, "O": None}.get(first.dtype.kind, np.nan))
            )
        columns[name] = np.concatenate(parts)[order]
    return pd.DataFrame(columns, copy=False)
