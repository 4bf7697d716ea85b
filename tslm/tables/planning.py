"""The tables of `sensitivity()` and `solve()`."""

from __future__ import annotations

import numpy as np
import pandas as pd

from tslm.fitting import Fits
from tslm.forecasting import Result
from tslm.tables.assemble import beside, leading_columns
from tslm.tables.forecasts import row_labels
from tslm.workflows.planning import Swing


def sensitivity(fits: Fits, found: dict[str, tuple[np.ndarray, list[Swing]]]) -> pd.DataFrame:
    """Return a row for each series, model and predictor, the widest swing first."""
    parts = []
    for model, (name, (base, swings)) in enumerate(found.items()):
        series = np.flatnonzero(fits[name].covered)
        for swing in swings:
            columns = {"series": series, "model": model, "predictor": swing.predictor}
            columns |= {"low": swing.values[0][series], "high": swing.values[1][series]}
            low, high = (total[series] for total in swing.totals)
            totals = {
                ".base": base[series],
                ".at_low": low,
                ".at_high": high,
                ".swing": abs(high - low),
            }
            parts.append(pd.DataFrame(columns | totals))
    table = pd.concat(parts).sort_values(
        ["series", "model", ".swing"], ascending=[True, True, False]
    )
    leading = leading_columns(fits, table.pop("series").to_numpy(), table.pop("model").to_numpy())
    return beside(leading, {name: table[name].array for name in table})


def solution(result: Result, name: str, values: np.ndarray) -> pd.DataFrame:
    """Return the solved values beside the rows that they belong to."""
    return beside(row_labels(result), {name: values})
