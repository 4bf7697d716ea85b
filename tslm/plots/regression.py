"""The response against one predictor, with the regression line and its bands."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tslm.data import Factor, Panel
from tslm.errors import TslmError, listed, suggest
from tslm.estimators.base import NotApplicable
from tslm.estimators.quantile import QuantileRegression
from tslm.fitting import ModelFit
from tslm.forecasting import Assumed, Futures, Given, Options, Result, forecast_models
from tslm.forecasting.settings import Values
from tslm.plots import marks
from tslm.plots.choice import Unit, by_series, response_name
from tslm.plots.style import COLOURS, GREY, INK, Canvas, colour, label
from tslm.tables.assemble import Fits
from tslm.tables.forecasts import summary

_GRID_POINTS = 101
_MOST_BAND_ROWS = 5_000
_OPACITY = {"prediction": 0.13, "confidence": 0.22}
_BAND_NAMES = {"prediction": "new points", "confidence": "the line"}
_DASHES = ("-", "--", ":", "-.")


@dataclass(frozen=True)
class Request:
    """What the caller asked to see."""

    x: str
    by: str | None
    given: Mapping[str, Any]
    level: float | None
    bands: tuple[str, ...] | None  # None to choose by the number of lines
    hdi: bool


def _levels(panel: Panel, name: str) -> tuple[object, ...] | None:
    column = panel.columns.get(name, panel.keys.get(name))
    return column.levels if isinstance(column, Factor) and name in panel.columns else None


def _checked(fits: Fits, asked: Request) -> Panel:
    panel = next(iter(fits.values())).panel
    predictors = list(dict.fromkeys(n for fit in fits.values() for n in fit.program.predictors))
    known = [*predictors, panel.layout.time_name]
    if asked.x not in known:
        known = ["fitted", *known]
        raise TslmError(f"x={asked.x!r} is not a predictor of the fit.{suggest(asked.x, known)}")
    others = [name for name in predictors if name != asked.x and name in panel.columns]
    for argument, names in {
        "by": [asked.by] * (asked.by is not None),
        "given": asked.given,
    }.items():
        for name in names:
            if name not in others:
                raise TslmError(
                    f"{argument} names {name!r}, which is not another predictor of the fit."
                    + suggest(name, others)
                )
    return panel


def _groups(panel: Panel, by: str | None) -> dict[str, float]:
    """Name the values of `by` that get a line: all if they are few, or else three typical ones."""
    if by is None:
        return {"": np.nan}
    levels = _levels(panel, by)
    if levels is not None:
        if len(levels) > len(COLOURS):
            raise TslmError(
                f"by={by!r} has {len(levels):,} levels, and a plot tells {len(COLOURS)} apart. "
                f"Choose one with given={{{by!r}: {levels[0]!r}}}."
            )
        return {f"{by} = {level}": float(code) for code, level in enumerate(levels)}
    column = np.asarray(panel.columns[by])
    values = np.unique(column[np.isfinite(column)])
    if len(values) > len(COLOURS):
        values = np.nanquantile(column, [0.1, 0.5, 0.9], method="nearest")
    return {f"{by} = {value:.4g}": float(value) for value in values}


def _held(unit: Unit, asked: Request) -> dict[str, float]:
    """Hold each other predictor where the caller says, or at its mean or its commonest level."""
    panel, program, held = unit.fit.panel, unit.fit.program, {}
    for name in program.predictors:
        if name in (asked.x, asked.by) or name not in panel.columns:
            continue
        levels, value = _levels(panel, name), asked.given.get(name)
        if name not in asked.given:
            known = pd.Series(unit.column(name))
            is_label = levels is not None or name in program.plan.formula.factor_columns
            held[name] = known.mode()[0] if is_label else known.mean()
        elif levels is None and isinstance(value, Real):
            held[name] = float(value)
        elif levels is not None and value in levels:
            held[name] = levels.index(value)
        else:
            hint = suggest(value, levels) if levels else " Give one number."
            raise TslmError(f"given has {name}={value!r}, which the fit does not know.{hint}")
    return held


def _depends_on_time(fit: ModelFit) -> bool:
    plan, time = fit.program.plan, fit.panel.layout.time_name
    return plan.formula.uses_time or plan.estimator.has_memory or time in fit.program.predictors


def _along(unit: Unit, asked: Request, group: float) -> tuple[np.ndarray, Futures] | None:
    """Return places on the x axis and the futures there; None if the model has no such line."""
    fit, panel = unit.fit, unit.fit.panel
    factors = {n: c.levels for n, c in panel.columns.items() if isinstance(c, Factor)}
    if asked.x == panel.layout.time_name:
        is_recursive = fit.program.plan.estimator.has_memory or fit.program.recipe.recursion
        if is_recursive or panel.lengths[0] > _MOST_BAND_ROWS:
            return None
        rows = Given(panel, np.zeros((1, 1), dtype=np.intp))
        return marks.positions(panel.calendar, unit.steps), Futures((rows,), levels=factors)
    if _depends_on_time(fit) or asked.x not in panel.columns:
        return None
    seen = unit.column(asked.x)
    if asked.x in factors or asked.x in fit.program.plan.formula.factor_columns:
        x = np.unique(seen[np.isfinite(seen)])
    else:
        x = np.linspace(np.nanmin(seen), np.nanmax(seen), _GRID_POINTS)
    values: dict[str, Any] = _held(unit, asked) | {asked.x: x}
    values |= {} if asked.by is None else {asked.by: group}
    settings: Any = {n: Values(np.reshape(v, (-1, 1, 1)).astype(float)) for n, v in values.items()}
    cases = Assumed(np.ones(1, dtype=np.int64), settings, len(x))
    return x, Futures((cases,), {".case": np.arange(len(x))}, factors, is_scenario=True)


def _predicted(unit: Unit, futures: Futures, interval: str) -> Result | None:
    options = Options(interval, is_lenient=True)
    try:
        return forecast_models({unit.model: unit.fit}, futures, options, quiet=True)
    except NotApplicable:
        return None


def _quantiles(fit: ModelFit) -> tuple[float, ...]:
    """Return the quantiles whose lines the user asked for."""
    estimator = fit.program.plan.estimator
    is_asked = isinstance(estimator, QuantileRegression) and not estimator.widen
    return estimator.quantiles if is_asked else ()  # type: ignore[attr-defined]


def _draw_model(
    ax: Axes, unit: Unit, asked: Request, group: float, look: dict[str, Any], bands: tuple[str, ...]
) -> tuple[list[str], str]:
    """Draw one line with its bands; return the bands that it has, and a note."""
    found, panel = _along(unit, asked, group), unit.fit.panel
    if found is None and asked.x == panel.layout.time_name:
        marks.time_line(ax, panel.calendar, unit.steps, unit.flat(unit.view.fitted), **look)
        return [], ""
    if found is None:
        fitted = unit.flat(unit.view.fitted)
        if asked.by is not None:
            fitted = np.where(_is_in(unit, asked.by, group), fitted, np.nan)
        marks.points(ax, unit.column(asked.x), fitted, look["color"])
        return [], "The fit also depends on time, so its values are points, not a line."
    x, futures = found
    results = {interval: _predicted(unit, futures, interval) for interval in _OPACITY}
    outcome = results["prediction"]
    assert outcome is not None
    is_factor = _levels(panel, asked.x) is not None
    look = look | ({"marker": "D", "linestyle": "none"} if is_factor else {})
    quantiles = _quantiles(unit.fit)
    if quantiles:
        for p, line in zip(quantiles, outcome.quantile(np.array(quantiles)), strict=True):
            ax.plot(x, line, **look | {"linewidth": 1.8 if p == 0.5 else 1})
            if len(quantiles) <= 11:
                side: dict[str, Any] = {"textcoords": "offset points", "va": "center"}
                ax.annotate(
                    f"{p:g}",
                    (x[-1], line[-1]),
                    (3, 0),
                    fontsize="x-small",
                    color=look["color"],
                    **side,
                )
        return [], ""
    centre = (results["confidence"] or outcome).quantile(np.array([0.5]))[0]
    ax.plot(x, centre, **look)
    is_binary = unit.view.estimate.is_discrete and np.nanmax(unit.view.observed) <= 1
    drawn = []
    for interval in bands if asked.level is not None else ():
        result = results[interval]
        if result is None or (interval == "prediction" and is_binary):
            continue
        low, high = summary(result, asked.level, asked.hdi).iloc[:, -2:].to_numpy().T
        if is_factor:
            ax.vlines(x, low, high, look["color"], linewidth=14, alpha=_OPACITY[interval])
        else:
            marks.band(ax, x, low, high, look["color"], _OPACITY[interval])
        drawn.append(interval)
    return drawn, ""


def _is_in(unit: Unit, by: str, group: float) -> np.ndarray:
    """Mark the rows whose value of `by` is nearer to this group's than to any other's."""
    centres = np.array(list(_groups(unit.fit.panel, by).values()))
    distances = np.abs(unit.column(by)[:, None] - centres)
    return np.isfinite(distances[:, 0]) & (centres[distances.argmin(axis=1)] == group)


def _draw_data(ax: Axes, unit: Unit, asked: Request, groups: dict[str, float]) -> list[str]:
    panel, y = unit.fit.panel, unit.flat(unit.view.observed)
    is_time = asked.x == panel.layout.time_name
    x = marks.positions(panel.calendar, unit.steps) if is_time else unit.column(asked.x)
    if asked.by is None:
        return [marks.points(ax, x, y)]
    members = [_is_in(unit, asked.by, group) for group in groups.values()]
    return [marks.points(ax, x[m], y[m], colour(at), len(x)) for at, m in enumerate(members)]


def _held_note(units: list[Unit], asked: Request) -> str:
    if asked.x == units[0].fit.panel.layout.time_name:
        return ""
    names = {
        n: None for unit in units if not _depends_on_time(unit.fit) for n in _held(unit, asked)
    }
    parts = [f"{n} = {asked.given[n]}" for n in names if n in asked.given]
    typical = [name for name in names if name not in asked.given]
    parts += [f"{listed(typical)} at the mean, or for a factor its commonest level"] * bool(typical)
    return f"Held: {'; '.join(parts)}." * bool(parts)


def scatter(fits: Fits, asked: Request, ax: Any) -> Any:
    """Draw each series' points, and each model's line through them."""
    panel = _checked(fits, asked)
    if asked.x == panel.layout.time_name and (asked.by or asked.given):
        raise TslmError("by= and given= need a predictor as x, not the time.")
    groups, (shown, note) = _groups(panel, asked.by), by_series(fits)
    n_lines = len(groups) * max(map(len, shown))
    bands = asked.bands or (tuple(_OPACITY) if n_lines == 1 else ("confidence",))
    size = (7.5, 4.4) if len(shown) == 1 else (3.4, 2.6)
    canvas = Canvas.of(len(shown), ax, 2 if len(shown) == 4 else 3, size)
    notes, keys, shaded = [note, _held_note(shown[0], asked)], {}, set()
    for axes, units in zip(canvas.axes, shown, strict=True):
        notes += _draw_data(axes, units[0], asked, groups)
        for unit in units:
            model = list(fits).index(unit.model)
            for at, (name, group) in enumerate(groups.items()):
                look = {"color": colour(at if asked.by else model)}
                look |= {"linestyle": _DASHES[model % len(_DASHES)]} if asked.by else {}
                drawn, remark = _draw_model(axes, unit, asked, group, look, bands)
                shaded.update(drawn)
                notes.append(remark)
                text = ", ".join(filter(None, [unit.model * (len(fits) > 1), name])) or "Fitted"
                keys[text] = marks.line_key(look.pop("color"), **look)
        label(axes, asked.x, response_name(fits), units[0].title)
        if asked.x == panel.layout.time_name:
            marks.time_axis(axes, panel)
        elif levels := _levels(panel, asked.x):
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


def natural_x(fits: Fits) -> str | None:
    """Choose the x axis: None for time; or, for data without one, a lone predictor or "fitted"."""
    panel = next(iter(fits.values())).panel
    names = {name for fit in fits.values() for name in fit.program.predictors} & set(panel.columns)
    if not panel.calendar.is_row_order or not names or any(map(_depends_on_time, fits.values())):
        return None
    return names.pop() if len(names) == 1 else "fitted"
