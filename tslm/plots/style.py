"""The one look of every plot. It is set on each Axes, so that no global style changes."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tslm.errors import TslmError
from tslm.plots.ticks import FittingLocator, NumberFormatter

MOST_FACETS = 16
_MOST_KEYS = 24

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F6A00", "#332288")
BLUE, ORANGE, GREEN = COLOURS[:3]
INK, GREY, FAINT = "#222222", "#767676", "#E6E6E6"
COLOUR_MAP = "viridis"


def colour(position: int) -> str:
    """Return the colour of the n-th line; past the palette's end, a lighter or darker one."""
    turn, at = divmod(position, len(COLOURS))
    base = np.array(to_rgb(COLOURS[at]))
    return to_hex(tuple((base, 0.5 + base / 2, base / 2)[turn % 3]))


def tint(base: Any, opacity: float) -> tuple[float, float, float, float]:
    """Return a colour that lets others show through."""
    return (*to_rgb(base), opacity)


def plain(text: object, width: int = 60, lines: int = 2) -> str:
    """Wrap and shorten the user's text, and keep matplotlib from reading it as mathematics."""
    words = " ".join(str(text).split())
    if len(words) > 4 * width * lines:
        words = words[: 2 * width * lines] + words[-width:]
    wrapped = textwrap.wrap(words, width)
    if len(wrapped) > lines:
        # Names that start alike differ at their ends, so the middle goes.
        rest = " ".join(wrapped[lines - 1 :])
        wrapped[lines - 1 :] = [f"{rest[: width // 3]}…{rest[width // 3 + 1 - width :]}"]
    return "\n".join(wrapped).replace("$", r"\$")


def dress(ax: Axes) -> None:
    """Give an Axes light grid lines and no box."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.grid(True, color=FAINT, linewidth=0.6)
    ax.set_axisbelow(True)
    # The caller's own Axes may have dates, a log scale or chosen ticks, which stay.
    if type(ax.xaxis.get_major_locator()) is ticker.AutoLocator:
        ax.xaxis.set_major_locator(FittingLocator())
    for axis in (ax.xaxis, ax.yaxis):
        if type(axis.get_major_formatter()) is ticker.ScalarFormatter:
            axis.set_major_formatter(NumberFormatter())
    ax.tick_params(color=GREY, labelsize="small")
    ax.yaxis.get_offset_text().set_fontsize("small")
    ax.xaxis.get_offset_text().set_fontsize("small")


def inches(ax: Axes) -> tuple[float, float]:
    """Return the size of an Axes, before any layout engine has moved it."""
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def label(ax: Axes, x: object = None, y: object = None, title: object = None) -> None:
    """Name the axes and the panel with the user's text, wrapped to the room there is."""
    per_inch = 130 / rcParams["font.size"]
    across, up = (max(int(size * per_inch), 12) for size in inches(ax))
    if x is not None:
        ax.set_xlabel(plain(x, across))
    if y is not None:
        ax.set_ylabel(plain(y, up))
    if title:
        is_long = len(str(title)) > across
        text = plain(title, int(across * 1.2), 3) if is_long else plain(title, across)
        ax.set_title(text, fontsize="small" if is_long else "medium")


def new_figure(width: float, height: float) -> Figure:
    """Open a figure, in inches, that keeps its labels apart."""
    from matplotlib import pyplot as plt

    return plt.figure(figsize=(width, height), layout="constrained")


class Canvas:
    """The Axes of one plot: the caller's own, or a new grid.

    Attributes:
        axes: The panels, row by row.
    """

    def __init__(self, axes: Sequence[Axes], figure: Figure | None) -> None:
        self.axes, self._own_figure = list(axes), figure
        for ax in self.axes:
            if ax.name != "3d":
                dress(ax)

    @classmethod
    def of(
        cls,
        count: int,
        ax: Any = None,
        columns: int | None = None,
        size: tuple[float, float] | None = None,
    ) -> Canvas:
        """Lay out `count` panels, or check that `ax` holds that many.

        Args:
            count: The number of panels.
            ax: The caller's Axes, or several.
            columns: Panels in a row; by default one for up to three panels, then up to four.
            size: The inches of each panel.
        """
        if ax is not None:
            given = list(np.ravel(np.array(ax, dtype=object)))
            if not all(isinstance(item, Axes) for item in given):
                raise TslmError(f"ax must be a matplotlib Axes or several; got {ax!r}.")
            if len(given) < count:
                raise TslmError(
                    f"This plot has {count} panels, but ax holds {len(given)}. Pass that many, as "
                    f"from plt.subplots({count}), or leave ax out."
                )
            return cls(given[:count], None)
        columns = min(
            count, columns or (1 if count <= 3 else 2 if count <= 8 else 3 + (count > 12))
        )
        rows = -(-count // columns)
        default = (8 / columns, 4 if rows == 1 else 2.4) if columns < 3 else (3.4, 2.4)
        width, height = size or default
        figure = new_figure(width * columns, height * rows)
        return cls([figure.add_subplot(rows, columns, at + 1) for at in range(count)], figure)

    def is_lowest(self, ax: Axes) -> bool:
        """Tell whether a panel needs its own name for the x axis, having none below it."""
        if self._own_figure is None:
            return True
        return ax in self.axes[-ax.get_gridspec().ncols :]  # type: ignore[union-attr]

    def note(self, *remarks: str) -> None:
        """Write remarks, such as what was left out, above the panels."""
        text = " ".join(dict.fromkeys(filter(None, remarks)))
        if not text:
            return
        look: dict[str, Any] = {"color": GREY, "fontsize": "small"}
        if self._own_figure is not None:
            width = int(self._own_figure.get_figwidth() * 15)
            self._own_figure.suptitle(plain(text, width, 4), **look)
        else:
            first = self.axes[0]
            text = plain(text, int(inches(first)[0] * 15), 3)
            first.annotate(text, (0.5, 1.1), xycoords=first.title, ha="center", va="bottom", **look)

    def legend(self, entries: Sequence[tuple[Artist, object]], title: object = None) -> None:
        """Add one legend for all panels; on a figure of our own it covers no data."""
        if not entries:
            return
        if len(entries) > _MOST_KEYS:
            more = f"and {len(entries) - _MOST_KEYS:,} more"
            entries = [*entries[:_MOST_KEYS], (Line2D([], [], linestyle="none"), more)]
        handles = [handle for handle, _ in entries]
        n_lines = sum(plain(text, 26, 3).count("\n") + 1 for _, text in entries)
        is_single = len(self.axes) == 1 and n_lines <= 5 * inches(self.axes[0])[1]
        texts = [plain(text, 26 if is_single else 40, 3) for _, text in entries]
        look: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small", "frameon": False}
        look["title"] = None if title is None else plain(title, 26)
        # The texts are set afterwards, as matplotlib would skip one that starts with "_".
        blanks = ["-"] * len(texts)
        if self._own_figure is None:
            legend = self.axes[0].legend(handles, blanks, **look | {"frameon": True})
        elif is_single:
            place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
            legend = self.axes[0].legend(handles, blanks, **place, **look)
        else:
            longest = max(len(line) for text in texts for line in text.split("\n"))
            fitting = int(self._own_figure.get_figwidth() / (0.7 + longest / 14))
            place = {"loc": "outside lower center", "ncols": max(min(fitting, len(texts)), 1)}
            legend = self._own_figure.legend(handles, blanks, **place, **look)
            self._own_figure.set_figheight(
                self._own_figure.get_figheight() + 0.17 * n_lines / place["ncols"]
            )
        for slot, text in zip(legend.get_texts(), texts, strict=True):
            slot.set_text(text)

    def result(self, shape: tuple[int, ...] | None = None) -> Any:
        """Return the one Axes, or an array of them, as pandas does."""
        if len(self.axes) == 1:
            return self.axes[0]
        return np.array(self.axes, dtype=object).reshape(shape or -1)


def first_of(shown: int, total: int, noun: str = "series", how: str = "select()") -> str:
    """Word the note on a cap; empty if nothing was left out."""
    if total <= shown:
        return ""
    return f"The first {shown} of {total:,} {noun}; choose others with {how}."
