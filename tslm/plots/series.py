"""Plots of data before any model: over time, by season, by lag and against each other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import cm, colors, dates, ticker
from matplotlib.collections import LineCollection

from tslm.data import Panel, to_panel
from tslm.errors import DataError, TslmError, suggest
from tslm.estimators.diagnostics.autocorrelation import checked_lag
from tslm.plots import marks
from tslm.plots.choice import series_title
from tslm.plots.correlogram import correlogram
from tslm.plots.residuals import histogram
from tslm.plots.style import BLUE, COLOUR_MAP, INK, MOST_FACETS, Canvas, first_of, label

_MOST_CYCLES, _MOST_CYCLE_VALUES = 400, 100_000
_MOST_SUBSERIES = 60
_MOST_MATRIX_COLUMNS = 8
Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Columns:
    """Numeric columns of a panel."""

    panel: Panel
    names: list[str]

    @classmethod
    def read(cls, data: Any, y: Names, layout: dict[str, Any], needs_time: bool = True) -> Columns:
        """Read the columns in `y`, or else every numeric one."""
        if isinstance(data, pd.Series) and data.name is None:
            data = data.rename("Value")
        asked: Any = (
            None if y is None else list(y) if isinstance(y, list | tuple | pd.Index) else [y]
        )
        panel = to_panel(
            data, columns=asked, responses=asked or (), needs_time=needs_time, **layout
        )
        numeric = [name for name, values in panel.columns.items() if isinstance(values, np.ndarray)]
        if asked is None and isinstance(data, pd.DataFrame):
            # With index=False, the levels of the frame's index are read as columns.
            numeric = [name for name in numeric if name not in data.index.names]
        for name in asked or ():
            if name in panel.columns and name not in numeric:
                raise DataError(f"{name!r} holds labels, not numbers. To split by it, use key=.")
            if name not in numeric:
                roles = (panel.layout.time_name, *panel.keys)
                known = [other for other in panel.layout.available if other not in roles]
                raise DataError(f"The data have no values named {name!r}.{suggest(name, known)}")
        if not numeric:
            raise DataError("The data have no numeric column to plot.")
        return cls(panel, numeric)

    def facets(self, ax: Any) -> tuple[Canvas, list[tuple[Any, np.ndarray, np.ndarray]]]:
        """Make a labelled panel for each of the first series and columns, with steps and values."""
        panel, count = self.panel, self.panel.n_series * len(self.names)
        is_stack = panel.n_series == 1 and 3 < count <= 6
        canvas = Canvas.of(min(count, MOST_FACETS), ax, *((1, (8, 1.6)) if is_stack else ()))  # type: ignore[arg-type]
        canvas.note(first_of(MOST_FACETS, count, how="y= or a filter on the data"))
        found = []
        for at, axes in enumerate(canvas.axes):
            series, column = divmod(at, len(self.names))
            label(axes, y=self.names[column], title=series_title(panel, series))
            found.append((axes, *marks.history(panel, series, self.names[column])))
        return canvas, found


def over_time(data: Columns, ax: Any) -> Any:
    """Draw each series as a line."""
    canvas, facets = data.facets(ax)
    for axes, steps, values in facets:
        marks.time_line(axes, data.panel.calendar, steps, values)
        marks.time_axis(axes, data.panel, named=canvas.is_lowest(axes))
    return canvas.result()


def _seasons(panel: Panel, steps: np.ndarray, period: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return each step's season, and the number of the cycle that it is in."""
    codes = panel.calendar.season_codes(steps, period)
    length = panel.calendar.period_steps(period)
    # A cycle ends where its start, a row's step less its season, jumps by about a period.
    return codes, np.r_[0, (np.diff(steps - codes) > length / 2).cumsum()]


def seasons(data: Columns, period: Any, ax: Any) -> Any:
    """Draw each cycle, such as a year, as a line across the seasons."""
    panel, calendar = data.panel, data.panel.calendar
    names = calendar.season_labels(period)
    canvas, facets = data.facets(ax)

    def moment(steps: np.ndarray) -> np.ndarray:
        x = marks.positions(calendar, steps)
        return dates.date2num(x) if calendar.is_dated else x

    span = moment(np.array([min(f[1][0] for f in facets), max(f[1][-1] for f in facets)]))
    scale = cm.ScalarMappable(colors.Normalize(*span), COLOUR_MAP)
    most = min(_MOST_CYCLES, _MOST_CYCLE_VALUES // len(names))
    for axes, steps, values in facets:
        codes, cycle = _seasons(panel, steps, period)
        edges = np.flatnonzero(np.diff(cycle, prepend=-1, append=-1))
        count = len(edges) - 1
        chosen = np.unique(np.linspace(0, count - 1, min(count, most)).astype(int))
        lines = np.full((len(chosen), len(names), 2), np.nan)
        lines[..., 0] = np.arange(len(names))
        for line, start, stop in zip(lines, edges[chosen], edges[chosen + 1], strict=True):
            line[codes[start:stop], 1] = values[start:stop]
        paints = scale.to_rgba(moment(steps[edges[chosen]]), alpha=1 if count < 60 else 0.5)
        axes.add_collection(
            LineCollection(list(lines), colors=paints, linewidths=1.2 if count < 60 else 0.5)
        )
        axes.autoscale_view()
        marks.level_ticks(axes, names)
        label(axes, "Season")
        if count > len(chosen):
            label(axes, f"Season ({len(chosen)} of {count:,} cycles, evenly spaced)")
    bar = canvas.axes[0].figure.colorbar(scale, ax=canvas.axes, aspect=30)  # type: ignore[union-attr]
    bar.ax.tick_params(labelsize="small")
    if calendar.is_dated:
        marks.date_ticks(bar.ax.yaxis, 7)
    return canvas.result()


def subseries(data: Columns, period: Any, ax: Any) -> Any:
    """Draw each season's values through the years, side by side, with their means."""
    names = data.panel.calendar.season_labels(period)
    if len(names) > _MOST_SUBSERIES:
        raise TslmError(
            f"That period has {len(names):,} seasons, and at most {_MOST_SUBSERIES} fit side by "
            "side. Use a shorter period=, or plot_season()."
        )
    canvas, facets = data.facets(ax)
    for axes, steps, values in facets:
        codes = data.panel.calendar.season_codes(steps, period)
        across = 0.8 * ((steps - steps[0]) / max(steps[-1] - steps[0], 1) - 0.5)
        for code in range(len(names)):
            rows = np.flatnonzero(codes == code)
            if np.isfinite(values[rows]).any():
                axes.hlines(np.nanmean(values[rows]), code - 0.4, code + 0.4, BLUE, zorder=3)
                rows = rows[marks.extremes(values[rows])]
                axes.plot(code + across[rows], values[rows], color=INK, linewidth=0.8)
        marks.level_ticks(axes, names)
        axes.grid(False, axis="x")
        label(axes, "Season: first to last value, and their mean")
    return canvas.result()


def autocorrelations(data: Columns, lags: int | None, partial: bool, ax: Any) -> Any:
    """Draw each series' autocorrelations."""
    lags = checked_lag(lags, int(data.panel.lengths.max()), "lags")
    canvas, facets = data.facets(ax)
    for at, (axes, steps, values) in enumerate(facets):
        correlogram(axes, steps, values, data.panel.calendar.seasonal_lag, lags, partial)
        series, column = divmod(at, len(data.names))
        title = [series_title(data.panel, series), data.names[column]]
        label(axes, title=": ".join(filter(None, title)))
    return canvas.result()


def scatter_matrix(data: Columns, ax: Any) -> Any:
    """Draw scatters below the diagonal, histograms on it and correlations above it."""
    names = data.names[:_MOST_MATRIX_COLUMNS]
    count, side = len(names), min(2.4, 8.5 / len(names))
    values = [np.asarray(data.panel.columns[name]) for name in names]
    correlations = pd.DataFrame(dict(enumerate(values))).corr().to_numpy()
    canvas = Canvas.of(count**2, ax, count, (side, side * 0.9))
    notes = [first_of(count, len(data.names), "columns", "columns=")]
    for at, axes in enumerate(canvas.axes):
        row, column = divmod(at, count)
        if row < column:
            axes.set_axis_off()
            r = correlations[row, column]
            size = 9 + 5 * abs(np.nan_to_num(r))
            axes.text(
                0.5,
                0.5,
                f"r = {r:.2f}",
                ha="center",
                va="center",
                size=size,
                transform=axes.transAxes,
            )
            continue
        if row == column:
            histogram(axes, values[row])
            axes.set_yticks([])
        else:
            notes.append(
                marks.points(axes, values[column], values[row], crowd=min(8 * len(values[0]), 1500))
            )
            axes.yaxis.set_major_locator(ticker.MaxNLocator(4))
            axes.sharex(canvas.axes[column * count + column])
        axes.tick_params(labelbottom=row == count - 1, labelleft=column == 0)
        label(
            axes, names[column] if row == count - 1 else None, names[row] if column == 0 else None
        )
    canvas.note(*notes)
    return canvas.result((count, count))
