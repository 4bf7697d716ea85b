"""What drives a forecast: each term's contribution, and the tornado of a sensitivity table."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from tslm.errors import TslmError
from tslm.forecasting import Result
from tslm.forecasting.combine import subset
from tslm.formula import INTERCEPT
from tslm.plots import fans, marks
from tslm.plots.choice import series_title
from tslm.plots.style import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    MOST_FACETS,
    ORANGE,
    Canvas,
    colour,
    first_of,
    label,
    plain,
)
from tslm.tables import forecasts
from tslm.tables.assemble import MODEL

_MOST_BARS = 20
_MOST_STACKS = 60
_OTHERS = "Other terms"


def components(result: Result, scale: str | None, ax: Any) -> Any:
    """Draw a panel for each of the first scenarios, series and models."""
    if result.folds is not None:
        raise TslmError("plot_components() is for a forecast, not a backtest. Use components().")
    everyone, count = fans.forecast_series(result), fans.n_cases(result)
    cases = np.arange(min(count, MOST_FACETS))
    series = everyone[: max(MOST_FACETS // len(cases), 1)]
    part = subset(result, cases=cases if result.labels else None, series=series)
    table = forecasts.components(part, scale)
    table = table.iloc[:, len(forecasts.row_labels(part)) :]
    if not table.shape[1]:
        raise TslmError("There is nothing to plot, as every fit failed.")
    # A term that adds nothing, as the constant does to a difference, gets no bar.
    table = table.loc[:, table.abs().max() > 0] if table.abs().max().max() > 0 else table
    rows, names = part.rows, fans.case_names(result, cases)
    panels = np.unique([rows.case, rows.series, rows.model], axis=1).T[:MOST_FACETS]
    is_single = len(np.unique(rows.step)) == 1 or result.total_by == "horizon"
    # The constant would dwarf the other terms, so over time it is the floor that they start from.
    floor = (
        table.pop(INTERCEPT)
        if INTERCEPT in table and table.shape[1] > 1 and not is_single
        else None
    )
    table = _largest(table, _MOST_BARS if is_single else len(COLOURS))
    size = (8 if len(panels) <= 3 else 5, 1.5 + 0.32 * table.shape[1]) if is_single else None
    canvas = Canvas.of(len(panels), ax, 2 if is_single and len(panels) > 3 else None, size)
    is_plain = result.total_by is None and result.pair is None
    for axes, (case, one, model) in zip(canvas.axes, panels, strict=True):
        own = (rows.case == case) & (rows.series == one) & (rows.model == model)
        name, fit = fans.value_name(result), list(result.fits.values())[model]
        if (scale == "model" or (scale is None and is_plain)) and fit.blocks:
            name = fit.blocks[0].estimate.linear_name(fit.program.response.text)
        if is_single:
            _waterfall(axes, table[own].iloc[0])
            label(axes, name, "Term")
        else:
            x = marks.positions(result.panel.calendar, rows.step[own])
            _stacks(
                axes, x, table[own], np.zeros(len(x)) if floor is None else floor[own].to_numpy()
            )
            marks.time_axis(axes, result.panel)
            label(axes, y=name)
        title = [series_title(result.panel, one), fans.line_name(result, names[case], model)]
        label(axes, title=": ".join(filter(None, title)))
    if not is_single:
        entries: marks.Entries = [(Patch(color=colour(at)), n) for at, n in enumerate(table)]
        canvas.legend([*entries, (marks.line_key(INK, marker="o", markersize=3), "Sum")])
    total = count * len(everyone) * len(result.fits)
    is_cut = count > len(cases) or len(everyone) > len(series) or len(panels) == MOST_FACETS
    canvas.note(
        "The terms are piled on the constant, which is the grey line." * (floor is not None),
        first_of(len(panels), total, "forecasts") * is_cut,
    )
    return canvas.result()


def _largest(table: pd.DataFrame, most: int) -> pd.DataFrame:
    """Keep the largest columns, in their order, and sum the others into one."""
    if table.shape[1] <= most:
        return table
    is_kept = table.columns.isin(table.abs().max().nlargest(most - 1).index)
    return table.loc[:, is_kept].assign(**{_OTHERS: table.loc[:, ~is_kept].sum(axis=1)})


def _waterfall(ax: Axes, parts: pd.Series) -> None:
    """Draw each part from where the one before it ends, and then their sum."""
    sizes = np.r_[parts.to_numpy(), parts.sum(skipna=False)]
    starts = np.r_[0, sizes[:-2].cumsum(), 0]
    paints = [GREY if n == INTERCEPT else BLUE if v >= 0 else ORANGE for n, v in parts.items()]
    drawn = ax.barh(np.arange(len(sizes)), sizes, 0.65, starts, color=[*paints, INK])
    ax.bar_label(drawn, [_short(size, "+") for size in sizes], padding=3, fontsize="small")
    marks.name_ticks(ax.yaxis, np.arange(len(sizes)), [*parts.index, "Sum"])
    _leave_room(ax, len(sizes))
    marks.zero_line(ax, vertical=True)


def _short(value: object, sign: str = "") -> str:
    """Write a number or a factor's level at the end of a bar."""
    if not isinstance(value, float):
        return plain(value, 14, 1)
    return format(value, sign + (",.0f" if 999.5 <= abs(value) < 1e12 else ".3g"))


def _leave_room(ax: Axes, n_bars: int) -> None:
    """Run bars down the page, with space at their ends for a label."""
    ax.use_sticky_edges = False
    ax.margins(x=0.16)
    ax.set_ylim(n_bars - 0.4, -0.6)
    ax.grid(False, axis="y")


def _stacks(ax: Axes, x: np.ndarray, table: pd.DataFrame, floor: np.ndarray) -> None:
    """Pile the positive parts above a floor and the negative ones below, at each time."""
    kept = marks.extremes(table.sum(axis=1).to_numpy())
    x, parts, floor = x[kept], table.to_numpy()[kept].T, floor[kept]
    above, below = (
        floor + parts.clip(min=0).cumsum(axis=0),
        floor + parts.clip(max=0).cumsum(axis=0),
    )
    numbers = dates.date2num(x) if x.dtype.kind == "M" else x
    width = 0.75 * (np.median(np.diff(numbers)) if len(x) > 1 else 1)
    for at, part in enumerate(parts):
        if len(x) <= _MOST_STACKS:
            ax.bar(
                x, part, width, np.where(part > 0, above[at], below[at]) - part, color=colour(at)
            )
        else:
            for ends, size in ((above[at], part.clip(min=0)), (below[at], part.clip(max=0))):
                ax.fill_between(x, ends - size, ends, color=colour(at), linewidth=0)
    marker = "o" if len(x) <= _MOST_STACKS else ""
    ax.plot(x, floor + parts.sum(axis=0), color=INK, linewidth=1.1, marker=marker, markersize=3)
    ax.plot(x, floor, color=GREY, linewidth=0.8)
    ax.use_sticky_edges = False


def tornado(table: Any, ax: Any, value: str = "Expected total", note: str = "") -> Any:
    """Draw the table of `sensitivity`: a panel for each of its first series and models."""
    needed = {MODEL, "predictor", "low", "high", ".base", ".at_low", ".at_high"}
    if not isinstance(table, pd.DataFrame) or not needed <= set(table.columns) or not len(table):
        raise TslmError("plot_tornado() takes the table that sensitivity() returns.")
    keys = list(table.columns[: table.columns.get_loc(MODEL) + 1])
    number = table.groupby(keys, observed=True, sort=False).ngroup()
    panels = [table[number == at] for at in range(min(number.max() + 1, MOST_FACETS))]
    named = keys if table[MODEL].nunique() > 1 else keys[:-1]
    longest = max(map(len, panels))
    size = (8 if len(panels) <= 3 else 5, 1.5 + 0.4 * min(longest, _MOST_BARS))
    canvas = Canvas.of(len(panels), ax, 1 if len(panels) <= 3 else 2, size)
    for axes, whole in zip(canvas.axes, panels, strict=True):
        rows = whole.head(_MOST_BARS)
        y, base = np.arange(len(rows)), rows[".base"].to_numpy()
        moves = {side: rows[f".at_{side}"].to_numpy() - base for side in ("low", "high")}
        # Where both moves go one way, each takes half of the row, so neither hides the other.
        is_split = moves["low"] * moves["high"] >= 0
        for side, paint, shift in (("low", ORANGE, -0.17), ("high", BLUE, 0.17)):
            heights = np.where(is_split, 0.34, 0.68)
            drawn = axes.barh(y + shift * is_split, moves[side], heights, base, color=paint)
            texts = [_short(value) for value in rows[side]]
            axes.bar_label(drawn, texts, padding=3, fontsize="small")
        axes.axvline(base[0], color=INK, linewidth=1)
        marks.name_ticks(axes.yaxis, y, list(rows["predictor"]))
        _leave_room(axes, len(rows))
        label(axes, value, "Predictor", ", ".join(str(rows[name].iloc[0]) for name in named))
    canvas.legend(
        [
            (Patch(color=ORANGE), "Predictor low"),
            (Patch(color=BLUE), "Predictor high"),
            (marks.line_key(INK), "Baseline"),
        ]
    )
    canvas.note(
        "Each bar ends with its predictor's value.",
        note,
        first_of(len(panels), number.max() + 1, "fits"),
        f"The {_MOST_BARS} widest of {longest:,} predictors." * (longest > _MOST_BARS),
    )
    return canvas.result()
