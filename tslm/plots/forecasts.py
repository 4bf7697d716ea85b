"""A forecast after its history: fans, scenarios, grids, totals and differences."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import cm, colors
from matplotlib.axes import Axes

from tslm.data import Factor, Panel, conform
from tslm.forecasting import Result
from tslm.plots import fans, marks
from tslm.plots.choice import series_title
from tslm.plots.fans import Fan, Request
from tslm.plots.style import (
    COLOUR_MAP,
    COLOURS,
    GREY,
    INK,
    MOST_FACETS,
    Canvas,
    colour,
    first_of,
    label,
    plain,
)

_MOST_LINES = 100
_MOST_BARS = 30
_LEAST_HISTORY, _HISTORY_PER_STEP = 250, 20


def forecast(result: Result, asked: Request, ax: Any) -> Any:
    """Draw a panel for each of the first series."""
    everyone, count = fans.forecast_series(result), fans.n_cases(result)
    series, is_total = everyone[:MOST_FACETS], result.total_by == "horizon"
    is_crowded = count > len(COLOURS) and not is_total
    most = _MOST_BARS if is_total else _MOST_LINES
    cases = np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(np.intp))
    levels = asked.levels[:0] if is_crowded else asked.levels
    fan = Fan.of(result, cases, series, replace(asked, levels=levels))
    later = _later_data(result, asked.data)
    names = fans.case_names(result, cases)
    lines = {line: fans.line_name(result, names[line[0]], line[1]) for line, _ in fan.lines()}
    size = (8, 1.3 + 0.32 * len(lines)) if is_total and len(series) <= 3 else None
    size = size or ((5, 1.3 + 0.32 * len(lines)) if is_total else None)
    canvas = Canvas.of(len(series), ax, 2 if is_total and len(series) > 3 else None, size)
    notes = [first_of(len(series), len(everyone))]
    n_failed = sum(len(piece.series) for piece in result.pieces if piece.outcomes is None)
    notes += [f"Left out: {n_failed:,} that failed."] * bool(n_failed)
    notes += [f"{len(cases)} of {count:,} scenarios, evenly spaced."] * (count > len(cases))
    paints = {line: colour(at) for at, line in enumerate(lines)}
    if is_crowded:
        paints = _graded(canvas, result, list(lines))
        notes.append("For intervals, select() a few scenarios.")
    predictor = _lone_predictor(result)
    for axes, one in zip(canvas.axes, series, strict=True):
        own = fan.where(fan.series == one)
        if is_total:
            _totals(axes, result, own, lines)
        elif predictor is not None:
            notes.append(_along_predictor(axes, result, one, own, predictor, paints))
        else:
            _along_time(axes, result, one, own, paints, asked, later)
        label(axes, title=series_title(result.panel, one))
    entries: marks.Entries = []
    if not is_total and not is_crowded:
        entries = [(marks.line_key(paints[at]), name or "Forecast") for at, name in lines.items()]
    entries = [(marks.line_key(INK), "Actual")] * (later is not None) + entries
    canvas.legend(
        entries + fans.level_keys(levels, colour(0) if len(lines) == 1 or is_total else GREY)
    )
    notes += ["A hollow dot is the total of only part of its period."] * (not fan.is_complete.all())
    canvas.note(*notes)
    return canvas.result()


def _graded(canvas: Canvas, result: Result, lines: list[tuple[int, int]]) -> dict[Any, Any]:
    """Colour many scenarios by a grid's first numbers that vary, or else by their order."""
    columns = list(result.labels.items())[1:]
    numeric = [(name, v) for name, v in columns if v.dtype.kind in "fi" and np.ptp(v) > 0]
    name, values = (numeric or [("Scenario", np.arange(fans.n_cases(result)) + 1)])[0]
    scale = cm.ScalarMappable(colors.Normalize(values.min(), values.max()), COLOUR_MAP)
    canvas.axes[0].figure.colorbar(scale, ax=canvas.axes, label=plain(name), aspect=30)  # type: ignore[union-attr]
    return {line: tuple(scale.to_rgba(values[line[0] : line[0] + 1])[0]) for line in lines}


def _totals(ax: Axes, result: Result, fan: Fan, lines: dict[tuple[int, int], str]) -> None:
    for line, own in fan.lines():
        fans.bars(ax, np.full(len(own.step), list(lines).index(line)), own, colour(0), True, 10)
    marks.name_ticks(ax.yaxis, np.arange(len(lines)), [n or "Forecast" for n in lines.values()], 36)
    ax.set_ylim(len(lines) - 0.5, -0.5)
    if result.pair is not None:
        marks.zero_line(ax, vertical=True)
    label(ax, fans.value_name(result), "Scenario" if result.labels else "Model")


def _has_order(result: Result) -> bool:
    """Tell whether the forecast's rows follow the data's in any sense."""
    plans = [fit.program.plan for fit in result.fits.values()]
    uses_time = any(plan.formula.uses_time or plan.estimator.has_memory for plan in plans)
    has_predictors = any(fit.program.predictors for fit in result.fits.values())
    return uses_time or not has_predictors or not result.panel.calendar.is_row_order


def _lone_predictor(result: Result) -> str | None:
    """Return the one numeric predictor of models without time, which then takes time's place."""
    names = {name for fit in result.fits.values() for name in fit.program.predictors}
    names &= set(result.panel.columns)
    if _has_order(result) or len(names) != 1 or result.pair is not None:
        return None
    return None if isinstance(result.panel.columns[min(names)], Factor) else min(names)


def _along_predictor(
    ax: Axes, result: Result, series: int, fan: Fan, name: str, paints: dict[Any, Any]
) -> str:
    response = next(iter(result.fits.values())).program.response.name
    x, y = (marks.history(result.panel, series, column)[1] for column in (name, response))
    note = marks.points(ax, x, y, GREY)
    for (case, model), own in fan.lines():
        pieces = [p for p in result.pieces if series in p.series and name in p.cells.values]
        if not pieces:
            continue
        piece = pieces[0]
        at = case, int(np.flatnonzero(piece.series == series)[0])
        x = np.broadcast_to(piece.cells.values[name], piece.wanted.shape)[at][piece.wanted[at]]
        if len(np.unique(x)) > 12:
            fans.shade(ax, np.sort(x), own.where(np.argsort(x)), paints[case, model])
        else:
            fans.bars(ax, x, own, paints[case, model])
    label(ax, name, fans.value_name(result))
    return note


def _later_data(result: Result, data: Any) -> Panel | None:
    responses = [fit.program.response.name for fit in result.fits.values()]
    return None if data is None else conform(data, result.panel, responses, optional=False)


def _along_time(
    ax: Axes,
    result: Result,
    series: int,
    fan: Fan,
    paints: dict[Any, Any],
    asked: Request,
    later: Panel | None,
) -> None:
    panel, calendar = result.panel, result.panel.calendar
    has_order = _has_order(result)
    if result.pair is not None:
        marks.zero_line(ax)
    elif has_order and asked.history is not False:
        for name in dict.fromkeys(fit.program.response.name for fit in result.fits.values()):
            steps, values = _observed(result, series, name, later, fan, asked.history)
            if result.total_by:
                ax.plot(marks.positions(calendar, steps), values, ".-", color=INK, linewidth=1.1)
            else:
                marks.time_line(ax, calendar, steps, values, label="Data")
    lines = list(fan.lines())
    for at, (line, own) in enumerate(lines):
        x = marks.positions(calendar, own.step) if has_order else own.step - panel.last[series]
        is_continuous = has_order and result.total_by is None and len(x) > 1
        if is_continuous or len(x) > 60 or (len(x) > 1 and not len(own.low)):
            fans.shade(ax, x, own, paints[line])
            continue
        before = set(ax.get_children())
        width = 7 if len(lines) <= 4 and len(x) <= 12 else 4
        fans.bars(ax, x, own, paints[line], width=width)
        if len(own.low):
            marks.nudge(
                ax, set(ax.get_children()) - before, (at - (len(lines) - 1) / 2) * (width + 1)
            )
    marks.time_axis(ax, panel)
    across = result.total_by and result.total_by.capitalize()
    label(ax, across if has_order else "Row of the new data", fans.value_name(result))


def _observed(
    result: Result,
    series: int,
    name: str,
    later: Panel | None,
    fan: Fan,
    history: int | bool | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the latest of the history, with any later values; summed, to go with totals."""
    panel = result.panel
    steps, values = marks.history(panel, series, name)
    if history is None:
        history = max(_LEAST_HISTORY, _HISTORY_PER_STEP * int(fan.step.max() - panel.last[series]))
    if history is not True:
        start = min(panel.last[series] - history + 1, fan.step.min())
        steps, values = steps[steps >= start], values[steps >= start]
    match = -1 if later is None else later.match(panel.take([series]))[0]
    if later is not None and match >= 0:
        more_steps, more = marks.history(later, match, name)
        end = fan.step.max()
        if result.total_by is not None:
            end = panel.calendar.buckets(np.array([end]), result.total_by)[1][0]
        is_new = (more_steps > panel.last[series]) & (more_steps <= end)
        steps, values = np.r_[steps, more_steps[is_new]], np.r_[values, more[is_new]]
    if result.total_by is None or not len(steps):
        return steps, values
    first, last = panel.calendar.buckets(steps, result.total_by)
    starts, rows, counts = np.unique(first, return_index=True, return_counts=True)
    is_whole = counts == (last - first + 1)[rows]
    return starts, np.where(is_whole, np.add.reduceat(values, rows), np.nan)
