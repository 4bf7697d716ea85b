"""The response against one predictor, with the regression line and its bands."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tslm.data import Panel
from tslm.errors import TslmError, listed, suggest
from tslm.estimators.glm import is_binomial
from tslm.estimators.quantile import QuantileRegression
from tslm.fitting import Fits, panel_of
from tslm.forecasting import Result
from tslm.plots import marks, profiles
from tslm.plots.choice import Unit, by_series, response_name
from tslm.plots.profiles import Slice, depends_on_time, levels_of
from tslm.plots.style import COLOURS, GREY, INK, MOST_FACETS, Canvas, colour, label
from tslm.tables.forecasts import summary

_OPACITY = {"prediction": 0.13, "confidence": 0.22}
_BAND_NAMES = {"prediction": "new points", "confidence": "the line"}
_DASHES = ("-", "--", ":", "-.")
_MOST_NAMED_QUANTILES = 11


@dataclass(frozen=True)
class Request:
    """What the caller asked to see; the arguments of `ModelTable.plot`."""

    x: str
    by: str | None
    facet: str | None
    given: Mapping[str, Any]
    level: float | None
    interval: str | None
    hdi: bool


def natural_x(fits: Fits) -> str | None:
    """Choose the x axis: None for time; or, for data without one, a lone predictor or "fitted"."""
    panel = panel_of(fits)
    names = {name for fit in fits.values() for name in fit.program.predictors} & set(panel.columns)
    if not panel.calendar.is_row_order or not names or any(map(depends_on_time, fits.values())):
        return None
    return names.pop() if len(names) == 1 else "fitted"


def _check(fits: Fits, panel: Panel, asked: Request) -> None:
    used = (name for fit in fits.values() for name in fit.program.predictors)
    others, time = [n for n in dict.fromkeys(used) if n in panel.columns], panel.layout.time_name
    if asked.x not in (*others, time):
        hint = suggest(asked.x, ["fitted", *others, time])
        raise TslmError(f"x={asked.x!r} is not a predictor of the fit.{hint}")
    named = [("by", asked.by), ("facet", asked.facet), *(("given", name) for name in asked.given)]
    for argument, name in named:
        if name is None:
            continue
        if asked.x == time:
            raise TslmError(f"{argument}= needs a predictor as x, not the time.")
        if name == asked.x or name not in others:
            hint = suggest(name, [other for other in others if other != asked.x])
            raise TslmError(f"{argument} names {name!r}, not another predictor of the fit.{hint}")
        others.remove(name)


def scatter(fits: Fits, asked: Request, ax: Any) -> Any:
    """Draw each series' points, and each model's line through them."""
    panel = panel_of(fits)
    _check(fits, panel, asked)
    groups = Slice.all_of(panel, asked.by, len(COLOURS))
    facets = Slice.all_of(panel, asked.facet, MOST_FACETS)
    shown, note = by_series(fits, MOST_FACETS // len(facets))
    panels = [(units, facet) for units in shown for facet in facets]
    interval = asked.interval or ("both" if len(groups) * len(fits) == 1 else "confidence")
    bands = [name for name in _OPACITY if interval in (name, "both") and asked.level is not None]
    columns = 2 if len(panels) == 4 else 4 if len(panels) in (7, 8) or len(panels) > 12 else 3
    canvas = Canvas.of(len(panels), ax, columns, (7.5, 4.4) if len(panels) == 1 else (3, 2.6))
    notes, keys, shaded = [note, _held_note(shown[0], asked)], {}, set()
    for axes, (units, facet) in zip(canvas.axes, panels, strict=True):
        notes += _draw_data(axes, units[0], asked, groups, facet)
        for unit in units:
            model = list(fits).index(unit.model)
            for at, group in enumerate(groups):
                look = {"color": colour(at if asked.by else model)}
                look |= {"linestyle": _DASHES[model % len(_DASHES)]} if asked.by else {}
                drawn, remark = _draw_model(axes, unit, asked, (group, facet), look, bands)
                shaded.update(drawn)
                notes.append(remark)
                text = ", ".join(filter(None, [unit.model * (len(fits) > 1), group.label]))
                keys[text or "Fitted"] = marks.line_key(look.pop("color"), **look)
        title = ", ".join(filter(None, [units[0].title, facet.label]))
        label(axes, asked.x, response_name(fits), title)
        if asked.x == panel.layout.time_name:
            marks.time_axis(axes, panel)
        elif levels := levels_of(panel, asked.x):
            marks.level_ticks(axes, levels)
    entries: marks.Entries = [(marks.line_key(INK, marker=".", linestyle="none"), "Data")]
    entries += [(handle, text) for text, handle in keys.items()]
    base = colour(0) if len(keys) == 1 else GREY
    entries += [
        (marks.band_key(base, _OPACITY[name]), f"{asked.level:g}% for {_BAND_NAMES[name]}")
        for name in reversed(_OPACITY)
        if name in shaded
    ]
    canvas.legend(entries)
    canvas.note(*notes)
    return canvas.result()


def _draw_data(
    ax: Axes, unit: Unit, asked: Request, groups: list[Slice], facet: Slice
) -> list[str]:
    panel, y = unit.fit.panel, unit.flat(unit.view.observed)
    is_time = asked.x == panel.layout.time_name
    x = marks.positions(panel.calendar, unit.steps) if is_time else unit.column(asked.x)
    here, notes = facet.holds(unit), []
    for at, group in enumerate(groups):
        rows = here & group.holds(unit)
        base = colour(at) if asked.by else INK if here.sum() < 1000 else GREY
        notes.append(marks.points(ax, x[rows], y[rows], base, int(here.sum()) * bool(asked.by)))
    return notes


def _draw_model(
    ax: Axes,
    unit: Unit,
    asked: Request,
    slices: tuple[Slice, Slice],
    look: dict[str, Any],
    bands: list[str],
) -> tuple[list[str], str]:
    """Draw one line with its bands; return the bands that it has, and a note."""
    found, panel = profiles.along(unit, asked.x, slices, asked.given), unit.fit.panel
    if found is None:
        fitted = unit.flat(unit.view.fitted)
        if asked.x == panel.layout.time_name:
            marks.time_line(ax, panel.calendar, unit.steps, fitted, **look)
            return [], ""
        rows = slices[0].holds(unit) & slices[1].holds(unit)
        marks.points(ax, unit.column(asked.x)[rows], fitted[rows], look["color"], marker="x")
        return [], "A fit that also depends on time is drawn as crosses, not as a line."
    x, futures = found
    results = {name: profiles.predicted(unit, futures, name) for name in _OPACITY}
    outcome = results["prediction"]
    assert outcome is not None
    is_factor = levels_of(panel, asked.x) is not None
    look = look | ({"marker": "D", "linestyle": "none"} if is_factor else {})
    estimator = unit.fit.program.plan.estimator
    if isinstance(estimator, QuantileRegression) and not estimator.widen:
        _draw_quantiles(ax, x, outcome, estimator.quantiles, look)
        return [], ""
    ax.plot(x, (results["confidence"] or outcome).quantile(np.array([0.5]))[0], **look)
    if is_binomial(estimator):
        # New yes-or-no outcomes would fill the whole panel.
        results["prediction"] = None
    shown = {name: result for name in bands if (result := results[name]) is not None}
    for name, result in shown.items():
        low, high = summary(result, asked.level, asked.hdi).iloc[:, -2:].to_numpy().T
        if is_factor:
            ax.vlines(x, low, high, look["color"], linewidth=14, alpha=_OPACITY[name])
        else:
            marks.band(ax, x, low, high, look["color"], _OPACITY[name])
    return list(shown), ""


def _draw_quantiles(
    ax: Axes, x: np.ndarray, result: Result, quantiles: tuple[float, ...], look: dict[str, Any]
) -> None:
    lines = result.quantile(np.array(quantiles))
    for p, line in zip(quantiles, lines, strict=True):
        ax.plot(x, line, linewidth=1.8 if p == 0.5 else 1, **look)
    if len(quantiles) <= _MOST_NAMED_QUANTILES:
        ax.margins(x=0.07)
        names = [f"{p:g}" for p in quantiles]
        marks.name_points(ax, np.full(len(lines), x[-1]), lines[:, -1], names, look["color"], 1)


def _held_note(units: list[Unit], asked: Request) -> str:
    if asked.x == units[0].fit.panel.layout.time_name:
        return ""
    free, lined = {asked.x, asked.by, asked.facet}, [u for u in units if not depends_on_time(u.fit)]
    names = {name: None for unit in lined for name in profiles.held_values(unit, free, asked.given)}
    parts = [f"{name} = {asked.given[name]}" for name in names if name in asked.given]
    for is_factor, where in ((False, "the mean"), (True, "the commonest level")):
        typical = [
            name
            for name in names
            if name not in asked.given and profiles.is_label(lined[0].fit, name) == is_factor
        ]
        parts += [f"{listed(typical)} at {where}"] * bool(typical)
    return f"Held: {'; '.join(parts)}." * bool(parts)
