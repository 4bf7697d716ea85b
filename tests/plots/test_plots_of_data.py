"""Plots of plain frames."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from plot_helpers import band_limits, beer, beer_fit, lines, load, words
from statsmodels.regression.rolling import RollingOLS
from statsmodels.tsa.stattools import acf, pacf

import tslm


def test_autoplot_takes_frames_series_fits_and_forecasts():
    assert_allclose(tslm.autoplot(beer()["Beer"].rename(None)).lines[0].get_ydata(), beer()["Beer"])
    axes = tslm.autoplot(load("us_change").reset_index(), ["Savings", "Income"], index="Quarter")
    assert [ax.get_ylabel() for ax in axes] == ["Savings", "Income"]
    assert lines(tslm.autoplot(beer_fit()), "Fitted")
    assert not tslm.autoplot(beer_fit().forecast(4), level=None).collections


def test_a_line_breaks_at_a_gap_and_a_lone_value_is_a_dot():
    data = pd.DataFrame({"y": np.arange(7.0)}, pd.Index([1, 2, 3, 5, 7, 8, 9], name="t"))
    [line] = tslm.autoplot(data).lines
    assert_allclose(line.get_ydata(), [0, 1, 2, np.nan, 3, np.nan, 4, 5, 6])
    assert list(line.get_ydata()[line.get_markevery()]) == [3]


def test_zoned_times_are_drawn_on_the_local_clock():
    times = pd.date_range("2020-01-01", periods=30, freq="h", tz="Australia/Melbourne")
    [line] = tslm.autoplot(pd.Series(1.0, times)).lines
    assert list(line.get_xdata()) == list(times.tz_localize(None))


def test_a_season_plot_has_a_line_for_each_year_despite_gaps():
    data = beer().drop(pd.period_range("1993Q2", "1994Q2", freq="Q"))
    table = data.groupby([data.index.year, data.index.quarter])["Beer"].sum().unstack()
    paths = tslm.plot_season(data).collections[0].get_paths()
    assert_allclose([path.vertices[:, 1] for path in paths], table.astype(float))


def test_subseries_show_each_seasons_mean():
    means = [marks.get_segments()[0][0, 1] for marks in tslm.plot_subseries(beer()).collections]
    assert_allclose(means, beer()["Beer"].groupby(beer().index.quarter).mean())


def test_correlograms_agree_with_statsmodels():
    values = beer()["Beer"]
    expected = {tslm.plot_acf: acf(values, nlags=9), tslm.plot_pacf: pacf(values, 9, "ldb")}
    for draw, heights in expected.items():
        spikes = draw(beer(), lags=9).collections[0].get_segments()
        assert_allclose([spike[1, 1] for spike in spikes], heights[1:])
    spikes = tslm.plot_acf(beer_fit(), lags=3).collections[0].get_segments()
    residuals = beer_fit().to_statsmodels().resid
    assert_allclose([spike[1, 1] for spike in spikes], acf(residuals, nlags=3)[1:])


def test_a_scatter_matrix_needs_no_time():
    data = load("olympic_running").reset_index().dropna()
    axes = tslm.plot_scatter_matrix(data, ["Year", "Time"])
    assert_allclose(axes[1, 0].collections[0].get_offsets(), data[["Year", "Time"]])
    assert f"r = {data['Year'].corr(data['Time']):.2f}" in words(axes[0, 0].figure)


def test_a_scatter_matrix_leaves_out_the_index():
    data = load("eu_stock_markets")[["DAX", "SMI"]]
    assert [ax.get_xlabel() for ax in tslm.plot_scatter_matrix(data)[-1]] == ["DAX", "SMI"]


def test_rolling_coefficients_and_bands_agree_with_statsmodels():
    data = load("us_change")
    ax = tslm.plot_rolling(tslm.rolling(data, tslm.TSLM("Consumption ~ 0 + Income"), 40))
    expected = RollingOLS(data["Consumption"], data[["Income"]], 40).fit(use_t=False)
    assert_allclose(ax.lines[0].get_ydata(), expected.params["Income"][39:])
    assert_allclose(band_limits(ax.collections[0]), expected.conf_int()[39:].T)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: tslm.autoplot(beer(), "Bier"), "Did you mean 'Beer'"),
        (lambda: tslm.autoplot(beer().assign(k="a"), "k"), "use key="),
        (lambda: tslm.autoplot(beer().assign(Beer="a")), "no numeric column"),
        (lambda: tslm.autoplot(beer(), keys="k"), "Did you mean 'key'"),
        (lambda: tslm.plot_season(load("guinea_rice")), "no seasonal period"),
        (lambda: tslm.plot_subseries(beer(), period=70), "plot_season"),
        (lambda: tslm.plot_acf(beer(), lags=500), "lags"),
    ],
)
def test_bad_data_are_explained(draw, message):
    with pytest.raises(tslm.TslmError, match=message):
        draw()
