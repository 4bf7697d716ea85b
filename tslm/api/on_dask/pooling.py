"""Combines the accuracy of groups that span partitions, as when it is by horizon."""

from __future__ import annotations

import numpy as np
import pandas as pd

from tslm.api.on_dask.frames import with_categories
from tslm.api.on_dask.routing import Directory
from tslm.workflows.forecast_accuracy import first_autocorrelation

_ROOTS = ("RMSE", "RMSSE")


def pooled_accuracy(tables: list[pd.DataFrame], directory: Directory) -> pd.DataFrame:
    """Return the accuracy of whole groups, from each partition's measures and moments."""
    types = directory.categories()
    rows = pd.concat([with_categories(table, types) for table in tables], ignore_index=True)
    columns = list(rows.columns)
    labels, measures = columns[: columns.index("ME")], columns[columns.index("ME") :]
    measures = measures[: measures.index("n")]
    group = rows.groupby(labels, observed=True, dropna=False).ngroup().to_numpy()
    sizes = rows["n"].to_numpy()
    n = np.bincount(group, sizes)

    def total(values: pd.Series) -> np.ndarray:
        # A part with nothing scored adds nothing; any other NaN spreads, as it does locally.
        return np.bincount(group, np.where(sizes > 0, values, 0.0))

    def mean(values: pd.Series) -> np.ndarray:
        return total(values * sizes) / np.where(n > 0, n, np.nan)

    table = rows.iloc[np.unique(group, return_index=True)[1]].reset_index(drop=True)
    with np.errstate(invalid="ignore", over="ignore"):
        for name in measures:
            table[name] = np.sqrt(mean(rows[name] ** 2)) if name in _ROOTS else mean(rows[name])
        # Each part's errors were centred on its own mean, which is this far from the group's.
        gap = rows["ME"] - table["ME"].to_numpy()[group]
        products = total(rows[".products"] + gap * rows[".sides"] + gap**2 * rows[".pairs"])
        variance, square = mean(rows[".variance"] + gap**2), mean(rows[".square"])
        table["ACF1"] = first_autocorrelation(variance, square, total(rows[".pairs"]), products)
    table["n"] = n.astype(sizes.dtype)
    return table.drop(columns=[".variance", ".square", ".pairs", ".products", ".sides"])
