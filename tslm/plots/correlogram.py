"""Autocorrelations as spikes between their limits."""

from __future__ import annotations

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from scipy.special import ndtri

from tslm import limits
from tslm.estimators.diagnostics import autocorrelation
from tslm.plots.marks import zero_line
from tslm.plots.style import BLUE, INK, inches, label
from tslm.tables.diagnostics import ACF_LAGS


def correlogram(
    ax: Axes,
    steps: np.ndarray,
    values: np.ndarray,
    period: int,
    lags: int | None = None,
    partial: bool = False,
) -> None:
    """Draw the correlations of a series with its past, and the 95% limits for white noise."""
    n = max(int(np.isfinite(values).sum()), 2)
    if lags is None:
        lags = min(max(int(10 * np.log10(n)), 2 * period), n - 1, ACF_LAGS)
    limits.check(lags, ACF_LAGS, "lags", "Use fewer.")
    heights = autocorrelation.autocorrelations(values[None], steps[None], lags)
    if partial:
        heights = autocorrelation.partial_autocorrelations(heights)
    width = np.clip(36 * inches(ax)[0] / lags, 0.5, 2)
    ax.vlines(np.arange(1, lags + 1), 0, heights[0], color=INK, linewidth=width)
    zero_line(ax)
    for side in (-1, 1):
        ax.axhline(side * ndtri(0.975) / np.sqrt(n), color=BLUE, linestyle="--", linewidth=0.9)
    if 2 <= lags // period <= 8:
        ax.xaxis.set_major_locator(ticker.MultipleLocator(period))
    else:
        ax.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.set_xlim(0, lags * 1.02 + 0.5)
    label(ax, "Lag", "Partial autocorrelation" if partial else "Autocorrelation")
