"""Ticks whose labels are easy to read and do not run together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates, ticker

_CHARACTERS_PER_INCH = 13


class FittingLocator(ticker.MaxNLocator):
    """Round numbers on an x axis; fewer, the longer they are to write."""

    def __init__(self, integer: bool = False) -> None:
        super().__init__(steps=[1, 2, 5, 10], integer=integer)

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        axes: Any = self.axis.axes  # type: ignore[union-attr]
        decimals = np.clip(np.ceil(-np.log10(abs(vmax - vmin) / 8 or 1)), 0, 6)
        length = min(len(f"{max(abs(vmin), abs(vmax)):,.{int(decimals)}f}"), 16) + 2
        room = axes.bbox.width / axes.figure.dpi * _CHARACTERS_PER_INCH
        self.set_params(nbins=int(np.clip(room // length, 2, 9)))
        return super().tick_values(vmin, vmax)


class NumberFormatter(ticker.ScalarFormatter):
    """Large numbers in full and with commas. Those of four digits may be years, and get none."""

    def __init__(self) -> None:
        super().__init__()
        self.set_powerlimits((-5, 12))

    def format_ticks(self, values: list[float]) -> list[str]:
        labels = super().format_ticks(values)
        is_whole = all(float(value).is_integer() for value in values)
        largest = np.abs(self.axis.get_view_interval()).max()  # type: ignore[union-attr]
        if is_whole and not self.get_offset() and largest >= 10_000:
            return [self.fix_minus(f"{value + 0.0:,.0f}") for value in values]
        return labels


class DateFormatter(dates.ConciseDateFormatter):
    """Short dates, whose note in the corner is of the first tick and not, as usual, the last."""

    def format_ticks(self, values: list[float]) -> list[str]:
        return super().format_ticks(values[::-1])[::-1]
