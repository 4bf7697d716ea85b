"""Data beside their fit, and the fit split among its terms."""

from __future__ import annotations

from typing import Any

import numpy as np

from tslm.fitting import Fits
from tslm.forecasting import applying, contributions
from tslm.plots import marks
from tslm.plots.choice import by_series, first_units, response_name
from tslm.plots.style import BLUE, INK, MOST_FACETS, Canvas, colour, first_of, label


def model_keys(fits: Fits, shown: set[str], lone: str) -> marks.Entries:
    """Return a legend's entry for each model that is drawn; a lone model has a plain name."""
    return [
        (marks.line_key(colour(at)), name if len(fits) > 1 else lone)
        for at, name in enumerate(fits)
        if name in shown
    ]


def over_time(fits: Fits, ax: Any) -> Any:
    """Draw each series with the fitted values of every model."""
    shown, note = by_series(fits)
    canvas = Canvas.of(len(shown), ax)
    for axes, units in zip(canvas.axes, shown, strict=True):
        panel = units[0].fit.panel
        for name in dict.fromkeys(unit.fit.program.response.name for unit in units):
            marks.time_line(axes, panel.calendar, *marks.history(panel, 0, name), label="Data")
        for unit in units:
            look = {"color": colour(list(fits).index(unit.model)), "label": "Fitted", "alpha": 0.9}
            marks.time_line(axes, panel.calendar, unit.steps, unit.flat(unit.view.fitted), **look)
        marks.time_axis(axes, panel)
        label(axes, y=response_name(fits), title=units[0].title)
    drawn = {unit.model for units in shown for unit in units}
    canvas.legend([(marks.line_key(INK), "Data"), *model_keys(fits, drawn, "Fitted")])
    canvas.note(note)
    return canvas.result()


def against_fitted(fits: Fits, ax: Any) -> Any:
    """Draw the response against its fitted values, with the line of a perfect fit."""
    units, note = first_units(fits, MOST_FACETS)
    size = (5, 4.6) if len(units) == 1 else (3.4, 3)
    canvas, notes = Canvas.of(len(units), ax, 2 if len(units) == 4 else 3, size), [note]
    for axes, unit in zip(canvas.axes, units, strict=True):
        fitted, name = unit.flat(unit.view.fitted), unit.fit.program.response.name
        notes.append(marks.points(axes, fitted, unit.flat(unit.view.observed)))
        middle = float(np.nanmedian(fitted))
        axes.axline((middle, middle), slope=1, color=BLUE, linewidth=1.2)
        label(axes, f"Fitted {name}", f"Actual {name}", unit.title)
    canvas.note(*notes)
    return canvas.result()


def components(fits: Fits, ax: Any) -> Any:
    """Draw each term's part of the first series' fit, a panel for each term."""
    [units], note = by_series(fits, 1)
    parts = {}
    for unit in units:
        with applying("plot_components()", unit.fit):
            found = contributions.of_history(unit.view)
        parts[unit.model] = {name: unit.flat(values) for name, values in found.items()}
    terms = list(dict.fromkeys(name for own in parts.values() for name in own))
    varying = [
        term
        for term in terms
        if any(
            np.fmax.reduce(o[term]) > np.fmin.reduce(o[term]) for o in parts.values() if term in o
        )
    ]
    terms = varying or terms
    shown, panel = terms[:MOST_FACETS], units[0].fit.panel
    columns = 1 if len(shown) <= 6 else 2
    canvas = Canvas.of(len(shown), ax, columns, (8 / columns, 3.5 if len(shown) == 1 else 1.6))
    for axes, term in zip(canvas.axes, shown, strict=True):
        for unit in units:
            if term in parts[unit.model]:
                base = colour(list(fits).index(unit.model))
                marks.time_line(
                    axes, panel.calendar, unit.steps, parts[unit.model][term], color=base
                )
        marks.time_axis(axes, panel, named=canvas.is_lowest(axes))
        label(axes, y="Contribution", title=term)
    if len(fits) > 1:
        canvas.legend(model_keys(fits, set(parts), ""))
    scales = (u.view.estimate.linear_name(u.fit.program.response.text) for u in units)
    whose = f" for {units[0].title}" * bool(units[0].title)
    canvas.note(
        f"Parts of the fitted {', '.join(dict.fromkeys(scales))}{whose}.",
        note,
        first_of(len(shown), len(terms), "terms", "components()"),
    )
    return canvas.result()
