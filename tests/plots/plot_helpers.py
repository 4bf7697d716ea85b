"""Read back what a plot holds."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.text import Text

import tslm

US_FORMULA = "Consumption ~ Income + Savings + Unemployment"
UP = {"Income": 1, "Savings": 0.5, "Unemployment": 0}
DOWN = {"Income": -1, "Savings": -0.5, "Unemployment": 0}
load = cache(tslm.datasets.load)


@cache
def us_fit():
    return tslm.model(load("us_change"), lm=tslm.TSLM(US_FORMULA))


@cache
def us_forecast():
    return us_fit().forecast(4, tslm.scenarios(Up=UP, Down=DOWN))


@cache
def beer_fit():
    return tslm.model(beer(), lm=tslm.TSLM("Beer ~ trend() + season()"))


def beer():
    return load("aus_production").loc["1992":, ["Beer"]]


def panel(keys, length=12):
    index = pd.MultiIndex.from_product([keys, range(length)], names=["key", "t"])
    return pd.DataFrame(np.random.default_rng(0).normal(size=(len(index), 2)), index, ["y", "x"])


def lines(ax, label):
    return [line for line in ax.lines if line.get_label() == label]


def band_limits(band):
    """Return the lower and upper edges of a shaded band, from left to right."""
    edges = pd.DataFrame(band.get_paths()[0].vertices).groupby(0)[1]
    return edges.min().to_numpy(), edges.max().to_numpy()


def words(figure):
    """Return the figure's texts as a reader sees them."""
    texts = (" ".join(text.get_text().split()) for text in figure.findobj(Text))
    return [text.replace(r"\$", "$") for text in texts if text]


def layout_faults(figure):
    """Draw a figure, and name the texts that leave it or touch another."""
    figure.draw_without_rendering()
    legends = [*figure.legends, *(ax.get_legend() for ax in figure.axes if ax.get_legend())]
    texts = [*figure.texts, *(text for legend in legends for text in legend.get_texts())]
    for ax in figure.axes:
        texts += [ax.title, *ax.texts]
        for axis in (ax.xaxis, ax.yaxis) if ax.axison else ():
            low, high = sorted(axis.get_view_interval())
            ticks = axis.get_major_ticks(len(axis.get_majorticklocs()))
            texts += [tick.label1 for tick in ticks if low <= tick.get_loc() <= high]
            texts += [axis.label, axis.get_offset_text()]
    shown = [text for text in texts if text.get_visible() and text.get_text()]
    boxes = [(text.get_text(), text.get_window_extent().padded(-1)) for text in shown]
    faults = [n for n, box in boxes if not all(figure.bbox.contains(*xy) for xy in box.corners())]
    return faults + [(a, b) for (a, one), (b, two) in combinations(boxes, 2) if one.overlaps(two)]
