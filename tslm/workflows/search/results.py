"""What a search gives for a whole panel, and the loop over its blocks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.data import Panel, plan_blocks
from tslm.errors import FitError, counted, warn
from tslm.estimators.base import too_few_rows
from tslm.fitting import Prepared, Program


@dataclass(frozen=True)
class Rows:
    """Some rows of a search's table."""

    series: np.ndarray  # (R,) indices in the panel
    columns: dict[str, np.ndarray]  # each (R,)

    @classmethod
    def of(cls, series: np.ndarray, columns: dict[str, np.ndarray]) -> Rows:
        """Flatten columns (S, N)."""
        n_each = next(iter(columns.values())).shape[1]
        return cls(series.repeat(n_each), {name: x.ravel() for name, x in columns.items()})


def searchable_blocks(
    program: Program, panel: Panel, cells: int, needed: int, failures: dict[int, str]
) -> Iterator[Prepared]:
    """Yield blocks of the series that have more than `needed` rows; add the rest to `failures`."""
    for series in plan_blocks(panel, cells):
        laid = Prepared.of(program, panel, series)
        failed = too_few_rows(laid.sample.n, needed) | laid.sheet.failures
        failures.update({int(series[at]): reason for at, reason in failed.items()})
        if not failed:
            yield laid
        elif len(failed) < len(series):
            yield Prepared.of(program, panel, np.delete(series, list(failed)))


def report_failures(panel: Panel, failures: dict[int, str], verb: str, on_error: str) -> None:
    """Raise if a lone series or every series failed, and otherwise give one warning."""
    if not failures:
        return
    series = min(failures)
    where = panel.describe(series)
    first = f"{verb} cannot search {where or 'these data'}: {failures[series]}."
    if on_error == "raise" or len(failures) == panel.n_series:
        raise FitError(first)
    count = counted(panel.n_series, "series")
    warn(f"{len(failures):,} of {count} failed, and each has one row of NaN. {first}")
