"""Plots of a posterior's draws. They need only matplotlib, so they look alike with any ArviZ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from tslm.errors import TslmError, one_of, suggest
from tslm.estimators.bayes.posterior import Posterior, highest_density
from tslm.estimators.diagnostics.autocorrelation import autocorrelations
from tslm.fitting import Fits
from tslm.plots import style
from tslm.tables.posterior import Sampled

# The most parameters that each kind draws.
_MOST = {"trace": 8, "pair": 6, "forest": 60, "autocorrelation": style.MOST_FACETS, "predictive": 0}
_ARVIZ_NAMES = {"autocorr": "autocorrelation", "ppc": "predictive"}
_BINS, _LAGS, _REPLICATES, _MOST_POINTS = 256, 30, 50, 2_000

Entries = list[tuple[Artist, object]]


def plot_posterior(
    fits: Fits, kind: str, terms: str | Sequence[str] | None, level: float, ax: Any
) -> Any:
    """Draw one kind of plot."""
    kind = _ARVIZ_NAMES.get(str(kind), kind)
    one_of(kind, _MOST, "kind")
    sampled = Sampled.only(fits, "plot_posterior()")
    if kind == "predictive":
        return _predictive(sampled, ax)
    named = sampled.estimate.parameters()
    chosen = list(named) if terms is None else [terms] if isinstance(terms, str) else list(terms)
    for name in chosen:
        if name not in named:
            raise TslmError(f"{name!r} is not a parameter of this fit.{suggest(name, named)}")
    if len(set(chosen)) < (least := 2 if kind == "pair" else 1):
        raise TslmError(f"A {kind} plot needs {least} or more parameters in terms=.")
    # An exact fit has no correlations.
    draws = {n: np.nan_to_num(named[n]) for n in list(dict.fromkeys(chosen))[: _MOST[kind]]}
    plot = _Plot(sampled.estimate.posterior, draws, level, ax)
    canvas, shape = getattr(plot, kind)()
    canvas.note(style.first_of(len(draws), len(set(chosen)), "parameters", "terms="))
    return canvas.result(shape)


@dataclass(frozen=True)
class _Plot:
    """Each method draws one kind, and returns its canvas with the shape of its grid."""

    posterior: Posterior
    draws: dict[str, np.ndarray]
    level: float
    ax: Any

    def _lines(self, ax: Axes, curves: Any, **look: Any) -> Entries:
        """Draw a curve (x, y) for each chain."""
        return [
            (ax.plot(x, y, color=style.colour(at), **look)[0], f"chain {at + 1}")
            for at, (x, y) in enumerate(curves)
        ]

    def trace(self) -> tuple[style.Canvas, tuple[int, ...]]:
        canvas = style.Canvas.of(2 * len(self.draws), self.ax, 2, (4.2, 1.8))
        diverged = np.nonzero(self.posterior.by_chain(self.posterior.diverging[0]))[1] + 1
        for row, (name, draws) in enumerate(self.draws.items()):
            left, right = canvas.axes[2 * row : 2 * row + 2]
            chains = self.posterior.by_chain(draws)
            entries = self._lines(left, map(_density, chains), linewidth=1)
            bar = left.plot(highest_density(draws, self.level), [0, 0], color=style.INK, lw=3)[0]
            entries.append((bar, f"{100 * self.level:g}% interval"))
            left.set_yticks([])
            left.xaxis.set_major_locator(MaxNLocator(5))
            style.label(left, "value", "density", name)
            steps = np.arange(1, chains.shape[1] + 1)
            self._lines(right, ((steps, chain) for chain in chains), linewidth=0.4, alpha=0.6)
            if len(diverged):
                place: dict[str, Any] = {
                    "transform": right.get_xaxis_transform(),
                    "color": style.INK,
                }
                marks = right.plot(diverged, np.full(len(diverged), 0.03), "|", **place)[0]
                entries.append((marks, "divergence"))
            style.label(right, "draw", "value", name)
        canvas.legend(entries)
        return canvas, (len(self.draws), 2)

    def pair(self) -> tuple[style.Canvas, tuple[int, ...]]:
        names, diverging = list(self.draws), self.posterior.diverging[0]
        side, every = len(names) - 1, -(-len(diverging) // _MOST_POINTS)
        inches = {1: 4.5, 2: 3.0}.get(side, 2.1)
        canvas, entries = style.Canvas.of(side**2, self.ax, side, (inches, inches)), []
        for (row, column), ax in zip(np.ndindex(side, side), canvas.axes, strict=True):
            if column > row:
                ax.set_axis_off()
                continue
            x, y = self.draws[names[column]], self.draws[names[row + 1]]
            ax.plot(x[::every], y[::every], ".", color=style.BLUE, alpha=0.25, ms=4, mew=0)
            if diverging.any():
                marks = ax.plot(x[diverging], y[diverging], "x", color=style.ORANGE, ms=4)[0]
                entries = [(marks, "divergence")]
            ax.xaxis.set_major_locator(MaxNLocator(3))
            is_bottom = row == side - 1
            ax.tick_params(labelbottom=is_bottom, labelleft=column == 0)
            style.label(
                ax, names[column] if is_bottom else None, None if column else names[row + 1]
            )
        canvas.legend(entries)
        return canvas, (side, side)

    def forest(self) -> tuple[style.Canvas, None]:
        canvas = style.Canvas.of(1, self.ax, size=(7, max(2.0, 0.9 + 0.28 * len(self.draws))))
        ax, draws = canvas.axes[0], np.column_stack(list(self.draws.values()))
        places, entries = np.arange(len(self.draws)), []
        ax.axvline(0, color=style.GREY, linewidth=0.8)
        for level, width in zip(sorted({self.level, 0.5}, reverse=True), (1.2, 4), strict=False):
            bars = ax.hlines(places, *highest_density(draws, level), color=style.BLUE, lw=width)
            entries.append((bars, f"{100 * level:g}% interval"))
        means = ax.plot(draws.mean(axis=0), places, "o", color=style.BLUE, mfc="white", ms=5)[0]
        ax.set_yticks(places, [style.plain(name, 36, 1) for name in self.draws])
        ax.set_ylim(len(places) - 0.5, -0.5)
        style.label(ax, "posterior value", "parameter")
        canvas.legend([(means, "mean"), *entries])
        return canvas, None

    def autocorrelation(self) -> tuple[style.Canvas, None]:
        canvas = style.Canvas.of(
            len(self.draws), self.ax, 2 if len(self.draws) == 4 else 3, (3.2, 2.4)
        )
        for ax, (name, draws) in zip(canvas.axes, self.draws.items(), strict=True):
            chains = self.posterior.by_chain(draws)
            length = chains.shape[1]
            lags = np.arange(1, min(_LAGS, length // 2) + 1)
            found = autocorrelations(chains, np.arange(length)[None], len(lags))
            entries = self._lines(ax, ((lags, row) for row in found), linewidth=0.9)
            band = ax.axhspan(-1.96 / length**0.5, 1.96 / length**0.5, color=style.FAINT, zorder=0)
            ax.set_ylim(min(-0.5, np.nan_to_num(found).min() - 0.05), 1)
            style.label(ax, "lag", "autocorrelation", name)
        canvas.legend([*entries, (band, "independent draws")])
        return canvas, None


def _predictive(sampled: Sampled, ax: Any) -> Any:
    """Draw the data's density among those of data simulated from the posterior."""
    canvas, observed = style.Canvas.of(1, ax), sampled.observed
    axes, n_draws = canvas.axes[0], sampled.estimate.posterior.n_draws
    replicates = sampled.replicates(np.linspace(0, n_draws - 1, _REPLICATES).astype(np.intp))
    # One bandwidth for all curves, so that they differ only as their data do.
    width = _bandwidth(observed)
    ends = [*np.quantile(replicates, [0.005, 0.995]), observed.min(), observed.max()]
    span = (min(ends) - 3 * width, max(ends) + 3 * width)
    for values in replicates:
        faint = axes.plot(*_density(values, span, width), color=style.BLUE, alpha=0.2, lw=0.8)[0]
    line = axes.plot(*_density(observed, span, width), color=style.INK, linewidth=2)[0]
    axes.set_ylim(bottom=0)
    style.label(axes, sampled.view.program.plan.formula.response_text, "density")
    canvas.legend([(line, "data"), (faint, f"{_REPLICATES} replicates")])
    return canvas.result()


def _bandwidth(values: np.ndarray) -> float:
    """Silverman's rule; values that are all equal get a sliver."""
    quartiles = np.ptp(np.quantile(values, [0.25, 0.75])) / 1.34
    spread = min(values.std(), quartiles or np.inf)
    return float(max(0.9 * spread * len(values) ** -0.2, 1e-12 * np.abs(values).max())) or 1e-3


def _density(
    values: np.ndarray, span: tuple[float, float] | None = None, width: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return a smoothed histogram. It is reflected at its ends, as a parameter may be bounded."""
    from scipy.ndimage import gaussian_filter1d

    width = width or _bandwidth(values)
    span = span or (values.min(), max(values.max(), values.min() + width))
    counts, edges = np.histogram(values, _BINS, span)
    step = (span[1] - span[0]) / _BINS
    return edges[:-1] + step / 2, gaussian_filter1d(counts / (len(values) * step), width / step)
