"""Coefficients with their intervals, as they roll through time, and the loss around them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from scipy.special import ndtri

from tslm.data import to_panel
from tslm.errors import TslmError, suggest
from tslm.estimators.base import Inference
from tslm.fitting import Fits
from tslm.formula import INTERCEPT
from tslm.plots import marks
from tslm.plots.choice import first_units, series_title
from tslm.plots.style import (
    COLOUR_MAP,
    COLOURS,
    MOST_FACETS,
    ORANGE,
    Canvas,
    colour,
    first_of,
    label,
    new_figure,
)
from tslm.tables import fits as tables
from tslm.tables.assemble import MODEL

_MOST_TERMS = 40
Terms = str | Sequence[str] | None


def _chosen(known: list[str], terms: Terms) -> list[str]:
    names = known if terms is None else [terms] if isinstance(terms, str) else list(terms)
    for name in names or [""]:
        if name not in known:
            raise TslmError(f"There is no coefficient {name!r}.{suggest(name, known)}")
    return names


def intervals(fits: Fits, terms: Terms, asked: Inference, ax: Any) -> Any:
    """Draw the estimates of the first fits side by side, a row for each coefficient."""
    units, note = first_units(fits, len(COLOURS))
    lines = {}
    for unit in units:
        table = tables.tidy({unit.model: unit.fit}, asked)
        if "quantile" not in table.columns[table.columns.get_loc(MODEL) :]:
            lines[unit.title] = table
            continue
        for p, rows in table.groupby("quantile"):
            lines[f"{unit.title}, quantile {p:g}".removeprefix(", ")] = rows
    cut = first_of(MOST_FACETS, len(lines), "quantiles", "quantiles=")
    lines = dict(list(lines.items())[:MOST_FACETS])
    known = list(dict.fromkeys(term for table in lines.values() for term in table["term"]))
    if not known:
        raise TslmError(f"{units[0].fit.program.plan.text} has no coefficients to plot.")
    names = _chosen(known, terms)
    if terms is None and len(names) > 1:
        # The constant's size would flatten the others.
        names = [name for name in names if name != INTERCEPT]
    shown = names[:_MOST_TERMS]
    height = np.clip(1.2 + len(shown) * (0.2 + 0.08 * len(lines)), 2.2, 14)
    canvas = Canvas.of(1, ax, size=(7.5, max(height, 0.45 * len(lines))))
    axes, keys = canvas.axes[0], []
    for at, (title, table) in enumerate(lines.items()):
        rows = table.set_index("term").reindex(shown)
        y = np.arange(len(shown)) + 0.7 * ((at + 0.5) / len(lines) - 0.5)
        if "conf_low" in rows:
            axes.hlines(y, rows["conf_low"], rows["conf_high"], color=colour(at), linewidth=1.6)
        keys.append(
            (
                axes.plot(rows["estimate"].to_numpy(), y, "o", color=colour(at), markersize=4.5)[0],
                title,
            )
        )
    marks.zero_line(axes, vertical=True)
    marks.name_ticks(axes.yaxis, np.arange(len(shown)), shown, 32)
    axes.set_ylim(len(shown) - 0.5, -0.5)
    label(axes, f"Estimate and {100 * (asked.conf_level or 0):g}% interval", "Term")
    canvas.legend(keys if len(keys) > 1 else [])
    canvas.note(note, cut, first_of(len(shown), len(names), "coefficients", "terms="))
    return canvas.result()


def rolling(table: Any, terms: Terms, conf_level: float, ax: Any) -> Any:
    """Draw the table of `rolling`: a panel for each coefficient, and a line for each series."""
    columns = list(table.columns) if isinstance(table, pd.DataFrame) else []
    if not {MODEL, "term", "estimate"} <= set(columns) or not len(table):
        raise TslmError("plot_rolling() takes the table that rolling() returns.")
    keys, time = columns[: columns.index(MODEL)], columns[columns.index(MODEL) + 1]
    if time in ("term", "quantile"):
        raise TslmError("The table has no time. plot_rolling() takes what rolling() returns.")
    keys += [MODEL] * (table[MODEL].nunique() > 1) + ["quantile"] * ("quantile" in columns)
    names = _chosen(list(table["term"].unique()), terms)
    shown, note = names[:MOST_FACETS], ""
    if keys:
        line = table.groupby(keys, observed=True, sort=False).ngroup()
        table = table[line < len(COLOURS)]
        note = first_of(len(COLOURS), line.max() + 1, how="a filter on the table")
    canvas, entries = Canvas.of(len(shown), ax), {}
    z, notes = ndtri(0.5 + conf_level / 2), [note]
    for axes, term in zip(canvas.axes, shown, strict=True):
        rows = table[table["term"] == term]
        panel = to_panel(rows, columns=["estimate", "std_error"], index=time, key=keys or None)
        for series in range(panel.n_series):
            steps, estimate = marks.history(panel, series, "estimate")
            line = marks.time_line(axes, panel.calendar, steps, estimate, color=colour(series))
            entries[series_title(panel, series)] = line
            if "std_error" in panel.columns:
                reach = z * marks.history(panel, series, "std_error")[1]
                x = marks.positions(panel.calendar, steps)
                marks.band(axes, x, estimate - reach, estimate + reach, colour(series))
        # Among several series, a large error may be no more than a larger scale.
        notes.append(_limit_early_swings(axes, rows, z) if panel.n_series == 1 else "")
        marks.time_axis(axes, panel)
        label(axes, y="Estimate", title=term)
    canvas.legend([(line, name) for name, line in entries.items() if len(entries) > 1])
    has_bands = "std_error" in columns
    bands = f"Bands: {100 * conf_level:g}% intervals, by the normal approximation." * has_bands
    canvas.note(bands, *notes, first_of(len(shown), len(names), "coefficients", "terms="))
    return canvas.result()


def _limit_early_swings(ax: Any, rows: pd.DataFrame, z: float) -> str:
    """Keep a recursive fit's wild first windows from flattening the rest; return a note if so."""
    if "std_error" not in rows:
        return ""
    error = rows["std_error"]
    is_wild = (error > 6 * error.median()) | (error.isna() | (error == 0)) & (error.median() > 0)
    low = (rows["estimate"] - z * error)[~is_wild].min()
    high = (rows["estimate"] + z * error)[~is_wild].max()
    if not np.ptp(ax.get_ylim()) > 1.5 * (high - low) > 1e-9 * abs(high):
        return ""
    ax.set_ylim(low - (high - low) / 20, high + (high - low) / 20)
    return "The least certain windows run off the scale."


def loss_surface(table: pd.DataFrame, kind: str, ax: Any) -> Any:
    """Draw the table of `loss_surface` as a heat map or a surface, with the fit marked."""
    side = round(len(table) ** 0.5)
    x, y, rmse = table.to_numpy().T.reshape(3, side, side)
    best = side // 2, side // 2
    if kind == "heatmap":
        canvas = Canvas.of(1, ax, size=(6.5, 4.8))
        axes = canvas.axes[0]
        axes.grid(False)
        mesh = axes.pcolormesh(x, y, rmse, cmap=COLOUR_MAP, shading="gouraud", rasterized=True)
        axes.contour(x, y, rmse, 8, colors="white", linewidths=0.5, alpha=0.6)
        axes.plot(x[best], y[best], "o", color=ORANGE, markeredgecolor="white")
        axes.figure.colorbar(mesh, ax=axes, label="RMSE")  # type: ignore[union-attr]
    else:
        if ax is not None and getattr(ax, "name", None) != "3d":
            raise TslmError('A surface needs 3D Axes, as from plt.subplot(projection="3d").')
        figure = new_figure(6.5, 5.2) if ax is None else None
        canvas = Canvas([ax if figure is None else figure.add_subplot(projection="3d")], figure)
        _surface(canvas.axes[0], x, y, rmse, best)
    label(canvas.axes[0], table.columns[0], table.columns[1])
    where = ", ".join(f"{name} = {v[best]:.4g}" for name, v in zip(table, (x, y), strict=False))
    canvas.note(f"The dot is the fit: {where}, RMSE = {rmse[best]:.4g}.")
    return canvas.result()


def _surface(ax: Any, x: np.ndarray, y: np.ndarray, z: np.ndarray, best: tuple[int, int]) -> None:
    ax.computed_zorder = False
    ax.plot_surface(x, y, z, cmap=COLOUR_MAP, linewidth=0, rcount=30, ccount=30, alpha=0.9)
    ax.plot([x[best]], [y[best]], [z[best]], "o", color=ORANGE, markeredgecolor="white", zorder=5)
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_major_locator(ticker.MaxNLocator(5))
    ax.tick_params(labelsize="small")
    ax.set_zlabel("RMSE", labelpad=9)
    ax.view_init(elev=28, azim=-55)
    ax.set_box_aspect(None, zoom=0.88)
