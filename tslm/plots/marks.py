"""Lines, bands and points over time, thinned to what a screen can show."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from tslm.data import Calendar, Factor, Panel
from tslm.data.civil import DAY, MINUTE
from tslm.data.dated import DatedCalendar
from tslm.plots.style import GREY, INK, inches, label, plain, tint
from tslm.plots.ticks import DateFormatter, FittingLocator, NumberFormatter

LINE_BINS = 2_000
MOST_POINTS = 20_000

Entries = list[tuple[Artist, object]]


def positions(calendar: Calendar, steps: np.ndarray) -> np.ndarray:
    """Return where steps lie on an axis: as dates on the local clock, or as numbers."""
    if isinstance(calendar, DatedCalendar):
        return calendar.local_labels(np.asarray(steps, dtype=np.int64)).astype("M8[us]")
    return np.asarray(calendar.times(steps))


def time_axis(ax: Axes, panel: Panel, named: bool = True) -> None:
    """Give the x axis as many times as fit in it, and its name."""
    room = max(int(inches(ax)[0] * 1.4), 4)
    if panel.calendar.is_dated:
        date_ticks(ax.xaxis, room)
        _name_few_steps(ax, panel.calendar)
        if room < 8 and np.ptp(ax.get_xlim()) * DAY < 10 * MINUTE:
            # The date and time in the corner would run into the axis' name.
            ax.xaxis.labelpad = 16
    else:
        ax.xaxis.set_major_locator(FittingLocator(integer=True))
        ax.xaxis.set_major_formatter(NumberFormatter())
        ax.ticklabel_format(axis="x", useOffset=False)
    if named:
        name = panel.layout.time_name
        label(ax, x="Row" if name == ".row" else "Time" if name in panel.layout.unnamed else name)


def _name_few_steps(ax: Axes, calendar: Any) -> None:
    """Where only a few days or longer steps are in view, tick those, and no times between."""
    days = np.array(ax.get_xlim())
    ends = (days * DAY).astype(np.int64) + np.datetime64(dates.get_epoch(), "us").astype(np.int64)
    first, last = calendar.holding(ends)
    step = calendar.length.mean_ticks
    if step >= DAY and last - first <= (12 if step < 360 * DAY else 3):
        steps = np.arange(first - 1, last + 2)
        places = dates.date2num(positions(calendar, steps))
        inside = np.flatnonzero((places >= days[0]) & (places <= days[1]))
        inside = inside[:: max(-(-len(inside) // max(int(inches(ax)[0] * 1.1), 1)), 1)]
        ax.set_xticks(places[inside], [calendar.label(step) for step in steps[inside]])


def date_ticks(axis: Any, room: int) -> None:
    """Put at most about `room` short dates on an axis."""
    # With fewer than 7, matplotlib has no spacing for some spans, and warns.
    locator = dates.AutoDateLocator(minticks=2 if room < 8 else 3, maxticks=max(room, 7))
    locator.intervald[dates.YEARLY] = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000]
    locator.maxticks[dates.MICROSECONDLY] = room
    locator.intervald[dates.MONTHLY] = [1, 3, 6]
    axis.set_major_locator(locator)
    axis.set_major_formatter(DateFormatter(locator))


def name_ticks(
    axis: Any, places: Sequence[float] | np.ndarray, names: Sequence[object], width: int = 28
) -> None:
    """Label places on an axis with the user's text."""
    axis.set_ticks(places, [plain(name, width) for name in names])


def numbers_of(panel: Panel, name: str, rows: Any) -> np.ndarray:
    """Return a column at some flat rows; a factor's values are its codes, NaN where missing."""
    column = panel.column(name)
    if isinstance(column, Factor):
        return np.where(column.codes[rows] < 0, np.nan, column.codes[rows])
    return column[rows]


def history(panel: Panel, series: int, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the steps and the values of one series."""
    rows = slice(panel.starts[series], panel.stops[series])
    return panel.steps[rows], numbers_of(panel, name, rows)


def extremes(*columns: np.ndarray) -> np.ndarray:
    """Choose the rows that draw the same picture: the ends, and each bin's lowest and highest."""
    n = len(columns[0])
    if n <= 2 * LINE_BINS:
        return np.arange(n)
    size = -(-n // LINE_BINS)
    chosen = [np.array([0, n - 1])]
    for values in columns:
        bins = np.pad(values.astype(float), (0, -n % size), constant_values=np.nan)
        bins = bins.reshape(-1, size)
        is_missing, starts = np.isnan(bins), np.arange(0, n, size)
        chosen.append(starts + np.where(is_missing, np.inf, bins).argmin(axis=1))
        chosen.append(starts + np.where(is_missing, -np.inf, bins).argmax(axis=1))
    return np.unique(np.concatenate(chosen))


def time_line(
    ax: Axes, calendar: Calendar, steps: np.ndarray, values: np.ndarray, **look: Any
) -> Line2D:
    """Draw a series, broken at its gaps. A value that stands alone becomes a dot."""
    kept = extremes(values)
    strides = np.diff(steps)
    # Where gaps are the rule, as in irregular data, only the unusually long ones break the line.
    is_gap = strides > (1 if 2 * (strides == 1).sum() >= len(strides) else 5 * np.median(strides))
    if len(kept) < len(steps):
        is_gap &= strides > (steps[-1] - steps[0]) / LINE_BINS
    breaks = np.flatnonzero(np.diff(np.r_[0, is_gap.cumsum()][kept])) + 1
    x = np.insert(steps[kept], breaks, steps[kept][breaks])
    y = np.insert(values[kept].astype(float), breaks, np.nan)
    is_drawn = np.r_[False, np.isfinite(y), False]
    is_alone = is_drawn[1:-1] & ~is_drawn[:-2] & ~is_drawn[2:]
    if is_alone.any():
        look = {"marker": "o", "markersize": 2.5, "markevery": is_alone.tolist(), **look}
    look = {"color": INK, "linewidth": 1.1 if len(kept) < 1000 else 0.6, **look}
    return ax.plot(positions(calendar, x), y, **look)[0]


def band(
    ax: Axes, x: np.ndarray, low: np.ndarray, high: np.ndarray, base: Any, opacity: float = 0.18
) -> None:
    """Shade between two curves."""
    kept = extremes(low, high)
    ax.fill_between(x[kept], low[kept], high[kept], color=tint(base, opacity), linewidth=0)


def points(
    ax: Axes, x: np.ndarray, y: np.ndarray, base: Any = INK, crowd: int = 0, marker: str = "o"
) -> str:
    """Draw a scatter, fainter the fuller it is, and return a note if it had to be sampled.

    Args:
        ax: Where to draw.
        x: The points' places across.
        y: Their heights.
        base: Their colour.
        crowd: The number of points in the panel, if others are drawn by other calls.
        marker: "o" for dots, or "x" for crosses.
    """
    rows = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    count, note = max(len(rows), crowd), ""
    if count > MOST_POINTS and len(rows):
        # A regular stride could fall in step with a season.
        sample = np.random.default_rng(0).choice(rows, len(rows) * MOST_POINTS // count, False)
        ends = [order(values[rows]) for values in (x, y) for order in (np.argmin, np.argmax)]
        rows = np.union1d(sample, rows[ends])
        note = f"A sample of {MOST_POINTS:,} of {count:,} points, with the extremes."
    size, opacity = (24, 0.85) if count <= 60 else (12, 0.6) if count <= 1500 else (4, 0.3)
    ax.scatter(
        x[rows],
        y[rows],
        size,
        color=tint(base, opacity),
        marker=marker,
        linewidths=0.8 * (marker == "x"),
        rasterized=count > 1500,
    )
    return note


def zero_line(ax: Axes, vertical: bool = False) -> None:
    """Mark zero."""
    (ax.axvline if vertical else ax.axhline)(0, color=GREY, linewidth=0.8, zorder=1.5)


def line_key(base: Any, **look: Any) -> Line2D:
    """Return a legend's sample of a line."""
    return Line2D([], [], color=base, **look)


def band_key(base: Any, opacity: float = 0.18, layers: int = 1) -> Patch:
    """Return a legend's sample of some bands that lie on one another."""
    return Patch(color=tint(base, 1 - (1 - opacity) ** layers), linewidth=0)


def level_ticks(ax: Axes, levels: Sequence[object]) -> None:
    """Name the codes 0, 1, ... on the x axis; only every few, if they would run together."""
    room = int(inches(ax)[0] * 13)
    longest = min(max(len(str(level)) for level in levels), 12)
    stride = -(-len(levels) * (longest + 1) // room)
    # A stride that divides the levels gives round labels, such as the start of each day of a week.
    even = [len(levels) // parts for parts in (12, 7, 8, 6, 4) if len(levels) % parts == 0]
    stride = next((size for size in even if size >= stride > 1), stride)
    places = np.arange(0, len(levels), stride)
    width = max(room // len(places) - 1, longest)
    name_ticks(ax.xaxis, places, levels[::stride], width)
    ax.set_xlim(-0.6, len(levels) - 0.4)


def nudge(ax: Axes, artists: Iterable[Artist], points: float) -> None:
    """Move artists sideways on the page, so that marks at one time stand side by side."""
    shift = ScaledTranslation(points / 72, 0, ax.figure.dpi_scale_trans)
    ax.autoscale_view()
    for artist in artists:
        artist.set_transform(ax.transData + shift)


def name_points(
    ax: Axes, x: np.ndarray, y: np.ndarray, names: list[str], base: Any, side: int = 0
) -> None:
    """Write beside points, moving a name up from the one below it if they would touch.

    Args:
        ax: Where the points are drawn.
        x: Their places across.
        y: Their heights.
        names: What to write.
        base: The text's colour.
        side: 1 to write on the right of each; by default towards the middle of the panel.
    """
    low, high = ax.get_ylim()
    heights, free = (y - low) / (high - low) * inches(ax)[1] * 72, -np.inf
    order = np.argsort(heights)[: np.isfinite(heights).sum()]
    for rank, at in enumerate(order):
        ceiling = inches(ax)[1] * 72 + 6 - 12 * (len(order) - rank)
        free = min(max(heights[at], free + 12), ceiling)
        way = side or (-1 if x[at] > np.mean(ax.get_xlim()) else 1)
        ax.annotate(
            plain(names[at]),
            (x[at], y[at]),
            (5 * way, free - heights[at]),
            textcoords="offset points",
            ha="left" if way > 0 else "right",
            va="center",
            fontsize="small",
            color=base,
        )
