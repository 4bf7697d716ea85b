"""What holds for every plot: it is legible, keeps text as text, and draws no more than it shows."""

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from plot_helpers import (
    beer,
    beer_fit,
    layout_faults,
    lines,
    load,
    panel,
    us_fit,
    us_forecast,
    words,
)

import tslm
from tslm import TSLM
from tslm.fitting import ModelFit
from tslm.plots import marks
from tslm.plots.style import MOST_FACETS, plain

PLOTS = {
    "line": lambda **ax: us_fit().plot(x="Income", by="Savings", **ax),
    "residuals": lambda **ax: beer_fit().plot_residuals(**ax),
    "influence": lambda **ax: us_fit().plot_influence(**ax),
    "coefficients": lambda **ax: beer_fit().plot_coefficients(**ax),
    "tornado": lambda **ax: us_fit().plot_sensitivity(**ax),
    "scenarios": lambda **ax: us_forecast().plot(**ax),
    "waterfall": lambda **ax: us_forecast().total().plot_components(**ax),
    "season": lambda **ax: tslm.plot_season(load("souvenirs"), **ax),
}


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_is_legible_takes_axes_and_changes_no_global_style(name):
    plt.figure()  # Choosing a backend sets one of the global values.
    before = dict(mpl.rcParams)
    axes = np.ravel(PLOTS[name]())
    assert layout_faults(axes[0].figure) == []
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in axes)
    assert dict(mpl.rcParams) == before

    own, open_figures = plt.subplots(len(axes))[1], plt.get_fignums()
    assert list(np.ravel(PLOTS[name](ax=own))) == list(np.ravel(own))
    assert plt.get_fignums() == open_figures


def test_too_few_axes_are_refused():
    with pytest.raises(tslm.TslmError, match="3 panels, but ax holds 1"):
        beer_fit().plot_residuals(ax=plt.subplot())


@pytest.mark.parametrize(
    ("freq", "periods"),
    [("s", 100), ("30min", 300), ("B", 9), ("D", 130), ("W", 110), ("QS", 6), ("YS", 200)],
)
def test_dates_are_legible_in_a_narrow_panel(freq, periods):
    series = pd.Series(np.arange(periods), pd.date_range("2001", periods=periods, freq=freq))
    figure, ax = plt.subplots(figsize=(3.2, 2.4), layout="constrained")
    tslm.autoplot(series, ax=ax)
    assert layout_faults(figure) == []
    assert len(ax.get_xticks()) >= 2


def test_the_corner_names_the_month_that_the_axis_starts_in():
    ax = tslm.autoplot(pd.Series(1.0, pd.date_range("2014-01-01", "2014-01-31")))
    ax.figure.draw_without_rendering()
    assert ax.xaxis.get_offset_text().get_text() == "2014-Jan"


@pytest.mark.parametrize("size", [1e-4, 1e5, 1e8])
def test_long_numbers_do_not_run_together(size):
    axes = TSLM("y ~ x").fit((panel(["a"]) + 5) * size).plot_residuals(["x", "fitted", "t"])
    assert layout_faults(axes[0].figure) == []


def test_the_users_text_stays_text():
    keys, names = [r"$\bad{$", "_a"], ["_first", "$5 or $6"]
    data = panel(keys).rename(columns={"y": "$y^$"})
    fit = TSLM("`$y^$` ~ x").fit(data)
    future = tslm.scenarios(**{name: {"x": 0} for name in names})
    figure = fit.forecast(3, future).plot()[0].figure
    assert layout_faults(figure) == []
    assert {*keys, *names, "$y^$"} <= set(words(figure))


def test_long_names_keep_the_ends_that_tell_them_apart():
    assert plain("same " * 500 + "one", 20) != plain("same " * 500 + "two", 20)
    assert max(map(len, plain("x" * 10_000, 20).split("\n"))) <= 20


def test_a_large_panel_is_capped_before_any_work(monkeypatch):
    fit = TSLM("y ~ trend()").fit(panel([f"s{at:04}" for at in range(2000)]))
    laid_out, view = [], ModelFit.view
    monkeypatch.setattr(ModelFit, "view", lambda f, b: laid_out.extend(b.series) or view(f, b))
    axes = fit.plot()
    assert len(axes) == len(laid_out) == MOST_FACETS
    assert any(f"first {MOST_FACETS} of 2,000 series" in text for text in words(axes[0].figure))


def test_a_long_series_is_thinned_without_losing_a_peak():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(100_000, 2)), columns=["y", "x"]).rename_axis("t")
    data.loc[[12_345, 77_777], "y"] = [50, -50]
    fit = TSLM("y ~ x").fit(data)
    y = lines(fit.plot(), "Data")[0].get_ydata()
    assert len(y) <= 2 * marks.LINE_BINS + 2
    points = fit.plot(x="x").collections[0].get_offsets()
    assert len(points) <= marks.MOST_POINTS + 4
    assert [y.min(), y.max()] == [points[:, 1].min(), points[:, 1].max()] == [-50, 50]


def test_many_models_keep_distinct_colours_and_a_legend_that_fits():
    specs = [TSLM(f"Beer ~ trend(knots = {year}) + season()") for year in range(1995, 2007)]
    ax = tslm.model(beer(), *specs).plot()
    assert len({line.get_color() for line in lines(ax, "Fitted")}) == len(specs)
    assert layout_faults(ax.figure) == []
