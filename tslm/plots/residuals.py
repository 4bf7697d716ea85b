"""Plots that check a fit: its residuals, and the rows that sway it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from tslm.data import Factor
from tslm.errors import TslmError, listed
from tslm.estimators.diagnostics.autocorrelation import checked_lag
from tslm.fitting import Fits
from tslm.plots import marks
from tslm.plots.choice import Unit, first_units
from tslm.plots.correlogram import correlogram
from tslm.plots.style import (
    BLUE,
    FAINT,
    GREY,
    INK,
    MOST_FACETS,
    ORANGE,
    Canvas,
    first_of,
    label,
    new_figure,
)
from tslm.tables import diagnostics

_MOST_ROWS = 4
_MOST_BOXES = 60
_NAMED_POINTS = 3


def _residual_name(unit: Unit) -> str:
    response = unit.fit.program.response
    return "Residual" if response.is_plain else f"Residual of {response.text}"


def overview(fits: Fits, ax: Any) -> Any:
    """Draw the residuals over time, their autocorrelations and their histogram."""
    given = None if ax is None else max(np.size(ax) // 3, 1)
    units, note = first_units(fits, given or _MOST_ROWS, whole_pools=False)
    if ax is None and len(units) == 1:
        figure = new_figure(8, 5)
        canvas = Canvas([figure.add_subplot(2, 2, at) for at in ((1, 2), 3, 4)], figure)
    else:
        canvas = Canvas.of(3 * len(units), ax, columns=3)
    for at, unit in enumerate(units):
        over_time, by_lag, by_size = canvas.axes[3 * at : 3 * at + 3]
        panel, values, name = unit.fit.panel, unit.flat(unit.view.innovations), _residual_name(unit)
        marks.time_line(over_time, panel.calendar, unit.steps, values)
        marks.zero_line(over_time)
        marks.time_axis(over_time, panel)
        label(over_time, y=name, title=unit.title)
        correlogram(by_lag, unit.steps, values, panel.calendar.seasonal_lag)
        histogram(by_size, values)
        by_size.yaxis.set_major_locator(ticker.MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        label(by_size, name, "Count")
    canvas.note(note)
    return canvas.result(None if len(units) == 1 else (-1, 3))


def histogram(ax: Axes, values: np.ndarray) -> None:
    """Draw the distribution of the values that are known."""
    known = values[np.isfinite(values)]
    is_flat = not len(known) or np.ptp(known) <= 1e-12 * np.abs(known).max()
    span = (
        (known[0] - 0.5 - abs(known[0]) / 9, known[0] + 0.5 + abs(known[0]) / 9)
        if is_flat and len(known)
        else None
    )
    counts, edges = np.histogram(known, int(np.clip(1.5 * np.sqrt(len(known)), 5, 50)), span)
    ax.bar(
        edges[:-1],
        counts,
        np.diff(edges),
        align="edge",
        color=BLUE,
        edgecolor="white",
        linewidth=0.4,
    )


def against(fits: Fits, what: str | Sequence[str], ax: Any) -> Any:
    """Draw the residuals against the fitted values, the season or predictors."""
    asked = [what] if isinstance(what, str) or not isinstance(what, Sequence) else list(what)
    first = first_units(fits, 1)[0][0]
    most = MOST_FACETS // max(len(_names(first, asked)), 1)
    units, note = first_units(fits, max(most, 1))
    panels = [(unit, name) for unit in units for name in _names(unit, asked)]
    if not panels:
        raise TslmError('The model has no predictors. Use against="fitted" or against="season".')
    notes = [note, first_of(MOST_FACETS, len(panels), "panels", "against=[...]")]
    panels = panels[:MOST_FACETS]
    canvas = Canvas.of(len(panels), ax, columns=2 if len(panels) in (2, 4) else 3)
    for axes, (unit, name) in zip(canvas.axes, panels, strict=True):
        x, levels, title = _across(unit, name)
        values = unit.flat(unit.view.innovations)
        if levels is None or len(levels) > _MOST_BOXES:
            notes.append(marks.points(axes, x, values))
        else:
            _boxes(axes, x, values, len(levels))
        if levels is not None:
            marks.level_ticks(axes, levels)
        marks.zero_line(axes)
        label(axes, title, _residual_name(unit), unit.title)
    canvas.note(*notes)
    return canvas.result()


def _names(unit: Unit, asked: list[str]) -> list[str]:
    """Expand "predictors", and check the other names."""
    program, panel = unit.fit.program, unit.fit.panel
    known = ["predictors", "fitted", "season", *panel.columns, *panel.keys]
    known += [] if panel.calendar.is_dated else [panel.layout.time_name]
    for name in asked:
        if name not in known:
            raise TslmError(f"against={name!r} is not one of {listed(map(repr, known), 12)}.")
    return [n for name in asked for n in (program.predictors if name == "predictors" else [name])]


def _across(unit: Unit, name: str) -> tuple[np.ndarray, Sequence[object] | None, str]:
    """Return the values for the x axis, their levels if they are codes, and the axis' name."""
    panel = unit.fit.panel
    if name == "fitted":
        view, response = unit.view, unit.fit.program.response
        # The residuals are on the model's scale, so the fitted values are too.
        fitted = view.estimate.fitted(view.sample)
        return (
            unit.flat(fitted),
            None,
            f"Fitted {response.name if response.is_plain else response.text}",
        )
    if name == "season" and name not in panel.columns:
        return panel.calendar.season_codes(unit.steps), panel.calendar.season_labels(), "Season"
    column = panel.column(name)
    return unit.column(name), column.levels if isinstance(column, Factor) else None, name


def _boxes(ax: Axes, codes: np.ndarray, values: np.ndarray, count: int) -> None:
    groups = [values[(codes == code) & np.isfinite(values)] for code in range(count)]
    drawn = ax.boxplot(
        groups,
        positions=np.arange(count),
        widths=0.6,
        patch_artist=True,
        manage_ticks=False,
        boxprops={"facecolor": FAINT, "edgecolor": GREY},
        medianprops={"color": BLUE, "linewidth": 1.5},
        flierprops={"marker": ".", "markersize": 3, "markeredgecolor": INK},
    )
    for fliers in drawn["fliers"]:
        order = np.argsort(fliers.get_ydata())
        fliers.set_data(
            *(part[order[marks.extremes(np.arange(len(order)))]] for part in fliers.get_data())
        )


def influence(fits: Fits, ax: Any) -> Any:
    """Draw studentised residuals against leverage, and name the most influential rows."""
    units, note = first_units(fits, MOST_FACETS)
    tables = [diagnostics.influence_by_row({unit.model: unit.fit}) for unit in units]
    canvas, notes = Canvas.of(len(units), ax), [note]
    for axes, unit, table in zip(canvas.axes, units, tables, strict=True):
        x, y = table["leverage"].to_numpy(), table["studentised_resid"].to_numpy()
        distance = np.where(np.isfinite(y), table["cooks_distance"].to_numpy(), np.nan)
        notes.append(marks.points(axes, x, y))
        worst = np.argsort(-distance)[: min(_NAMED_POINTS, np.isfinite(distance).sum())]
        axes.scatter(x[worst], y[worst], 40, color=ORANGE, zorder=3)
        for side in (-2, 2):
            axes.axhline(side, color=GREY, linestyle="--", linewidth=0.8)
        marks.zero_line(axes)
        axes.margins(0.06, 0.1)
        calendar = unit.fit.panel.calendar
        names = [f"{calendar.label(unit.steps[row])} (D = {distance[row]:.2g})" for row in worst]
        marks.name_points(axes, x[worst], y[worst], names, ORANGE)
        label(axes, "Leverage", "Studentised residual", unit.title)
    canvas.note("Marked: the rows with the largest Cook's distance, D.", *notes)
    return canvas.result()


def autocorrelations(fits: Fits, lags: int | None, partial: bool, ax: Any) -> Any:
    """Draw the autocorrelations of the first fits' residuals."""
    units, note = first_units(fits, MOST_FACETS, whole_pools=False)
    lags = checked_lag(lags, max(len(unit.steps) for unit in units), "lags")
    canvas = Canvas.of(len(units), ax)
    for axes, unit in zip(canvas.axes, units, strict=True):
        period = unit.fit.panel.calendar.seasonal_lag
        correlogram(axes, unit.steps, unit.flat(unit.view.innovations), period, lags, partial)
        label(axes, title=": ".join(filter(None, [unit.title, _residual_name(unit)])))
    canvas.note(note)
    return canvas.result()
