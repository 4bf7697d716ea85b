"""Plots of data and of tables. Each loads matplotlib only when it is called.

Those that take raw data also take `index=`, `key=`, `freq=` and `week_label=`, as `model` does.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from tslm.api.forecast import Forecast
from tslm.api.table import ModelTable
from tslm.errors import TslmError, suggest
from tslm.tables.fits import inference

if TYPE_CHECKING:
    from tslm.plots.series import Columns

Names = str | Sequence[str] | None
Period = str | int | None
_LAYOUT = ("index", "key", "freq", "week_label")


def _columns(data: Any, y: Names, layout: dict[str, Any], needs_time: bool = True) -> Columns:
    from tslm.plots.series import Columns

    for name in layout:
        if name not in _LAYOUT:
            raise TslmError(f"There is no argument {name!r}.{suggest(name, _LAYOUT)}")
    return Columns.read(data, y, layout, needs_time)


def autoplot(subject: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Draw a fit or a forecast by its own `plot`, or a frame's series over time.

    Args:
        subject: A `ModelTable`, a `Forecast`, a frame or a Series.
        *args: Passed to `plot`. For a frame, `y`: the columns; by default all numeric ones.
        **kwargs: Passed to `plot`. For a frame, `y=`, `ax=`, `index=`, `key=` and `freq=`.

    Returns:
        The Axes, or an array with one for each of the first 16 series and columns.
    """
    if isinstance(subject, ModelTable | Forecast):
        return subject.plot(*args, **kwargs)
    return _plot_frame(subject, *args, **kwargs)


def _plot_frame(data: Any, y: Names = None, *, ax: Any = None, **layout: Any) -> Any:
    from tslm.plots import series

    return series.over_time(_columns(data, y, layout), ax)


def plot_season(
    data: Any, y: Names = None, period: Period = None, *, ax: Any = None, **layout: Any
) -> Any:
    """Draw each cycle of a series, such as each year, as a line across its seasons.

    Args:
        data: A frame or a Series.
        y: The columns; by default all numeric ones.
        period: "year", "week", "day" or a number of steps; by default that of `season()`.
        ax: Axes to draw on, one for each series and column.
        **layout: `index=`, `key=`, `freq=` and `week_label=`, as for `model`.
    """
    from tslm.plots import series

    return series.seasons(_columns(data, y, layout), period, ax)


def plot_subseries(
    data: Any, y: Names = None, period: Period = None, *, ax: Any = None, **layout: Any
) -> Any:
    """Draw each season's values through time, side by side, with their means.

    The arguments are those of `plot_season`.
    """
    from tslm.plots import series

    return series.subseries(_columns(data, y, layout), period, ax)


def plot_acf(
    data: Any, y: Names = None, lags: int | None = None, *, ax: Any = None, **layout: Any
) -> Any:
    """Draw autocorrelations, with the limits that 95% of those of white noise stay within.

    Args:
        data: A frame or a Series; or a `ModelTable`, for its residuals.
        y: The columns; by default all numeric ones.
        lags: The longest lag; by default 10 log10(n), or two seasons if that is more.
        ax: Axes to draw on, one for each series and column.
        **layout: `index=`, `key=`, `freq=` and `week_label=`, as for `model`.
    """
    return _correlogram(data, y, lags, False, ax, layout)


def plot_pacf(
    data: Any, y: Names = None, lags: int | None = None, *, ax: Any = None, **layout: Any
) -> Any:
    """Draw partial autocorrelations. The arguments are those of `plot_acf`."""
    return _correlogram(data, y, lags, True, ax, layout)


def _correlogram(
    data: Any, y: Names, lags: int | None, partial: bool, ax: Any, layout: dict[str, Any]
) -> Any:
    from tslm.plots import residuals, series

    if not isinstance(data, ModelTable):
        return series.autocorrelations(_columns(data, y, layout), lags, partial, ax)
    if y is not None or layout:
        raise TslmError("For a fit's residuals, give only lags= and ax=.")
    return residuals.autocorrelations(data._fits, lags, partial, ax)


def plot_scatter_matrix(data: Any, columns: Names = None, *, ax: Any = None, **layout: Any) -> Any:
    """Draw each pair of columns as a scatter with its correlation, and each one's histogram.

    Args:
        data: A frame. The series of a panel are pooled.
        columns: Up to eight columns; by default the first eight numeric ones.
        ax: A square array of Axes to draw on.
        **layout: `index=`, `key=`, `freq=` and `week_label=`, as for `model`.
    """
    from tslm.plots import series

    # The rows' order plays no part, so a frame whose times repeat needs no key.
    layout = {"index": False} | layout
    return series.scatter_matrix(_columns(data, columns, layout, needs_time=False), ax)


def plot_rolling(
    table: pd.DataFrame, terms: Names = None, conf_level: float = 0.95, ax: Any = None
) -> Any:
    """Draw the coefficients from `rolling` over time, with bands if it has standard errors.

    Args:
        table: What `rolling` returned, or some of its rows. Each series is a line.
        terms: The coefficients, a panel for each; by default the first 16.
        conf_level: The level of the bands, which use normal quantiles.
        ax: Axes to draw on, one for each coefficient.
    """
    from tslm.plots import coefficients

    return coefficients.rolling(
        table, terms, inference(conf_level, None, None).conf_level or 0.95, ax
    )


def plot_tornado(table: pd.DataFrame, ax: Any = None) -> Any:
    """Draw the table from `ModelTable.sensitivity`: how far each predictor moves the forecast.

    Args:
        table: What `sensitivity` returned, or some of its rows.
        ax: Axes to draw on, one for each series and model.
    """
    from tslm.plots import drivers

    return drivers.tornado(table, ax)
