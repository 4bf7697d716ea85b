"""Seeded data, and the polars-ds fit of it, that several groups share."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

# The quickest of the settings that lin_reg offers.
POLARS_FASTEST = {"add_bias": True, "solver": "choleskey", "null_policy": "ignore"}


def monthly_panel(
    series: int = 20_000,
    months: int = 120,
    predictors: int = 0,
    ragged: bool = False,
    shuffled: bool = False,
) -> pd.DataFrame:
    """Return a long frame: text key `id`, first-of-month `date`, `y`, and `x1`, `x2`, ...

    Ragged series start and end up to a fifth of the span apart, and lack 5% of their rows.
    """
    rng = np.random.default_rng(0)
    step = np.arange(months)
    y = rng.uniform(50, 150, (series, 1)) + rng.normal(0.1, 0.1, (series, 1)) * step
    y += rng.normal(0, 5, (series, 12))[:, step % 12] + rng.normal(size=y.shape)
    x = {f"x{number + 1}": rng.normal(size=y.size) for number in range(predictors)}
    frame = pd.DataFrame(
        {
            "id": np.repeat([f"store_{number:06d}" for number in range(series)], months),
            "date": np.tile(pd.date_range("2010-01-01", periods=months, freq="MS"), series),
            "y": y.ravel() + 2 * sum(x.values()),
            **x,
        }
    )
    if ragged:
        late, early = rng.integers(0, months // 5 + 1, (2, series, 1))
        kept = (step >= late) & (step < months - early) & (rng.random(y.shape) > 0.05)
        frame = frame[kept.ravel()]
    if shuffled:
        frame = frame.sample(frac=1, random_state=0)
    return frame.reset_index(drop=True)


def frame_bytes(frame: pd.DataFrame) -> int:
    """Return the memory that a frame holds."""
    return int(frame.memory_usage(deep=True).sum())


def polars_fit(frame: pd.DataFrame, predictors: Sequence[str] = ()) -> Callable[[], object] | None:
    """Return polars-ds's fit of trend, season and predictors by series, or None if it is absent.

    The conversion to polars is not part of the work; building trend and season from dates is.
    """
    try:
        import polars as pl
        import polars_ds as pds
    except ImportError:
        return None
    table = pl.from_pandas(frame)
    month = pl.col("month")
    calendar = {"trend": ((pl.col("date").dt.year() - 2010) * 12 + month).cast(pl.Float64)}
    calendar |= {f"m{number}": (month == number).cast(pl.Float64) for number in range(2, 13)}
    fit = pds.lin_reg(*calendar, *predictors, target="y", **POLARS_FASTEST)
    query = table.lazy().with_columns(month=pl.col("date").dt.month()).with_columns(**calendar)
    return query.group_by("id").agg(fit).collect
