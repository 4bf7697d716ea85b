"""Plots of forecasts draw R's numbers, or those that the data were built from."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from plot_helpers import (
    UP,
    band_limits,
    beer,
    beer_fit,
    lines,
    load,
    panel,
    us_fit,
    us_forecast,
    words,
)

import tslm
from tslm import TSLM


def bar_ends(ax, along):
    return [segment[:, along] for bars in ax.collections for segment in bars.get_segments()]


def test_each_scenario_is_a_fan_after_the_history():
    ax = us_forecast().plot(level=95)
    assert_allclose(lines(ax, "Data")[0].get_ydata(), load("us_change")["Consumption"])
    centres = [line.get_ydata()[0] for line in lines(ax, "Forecast")]
    assert_allclose(centres, [0.9964352, -0.4636629], atol=1e-6)
    limits = [np.array(band_limits(band))[:, 0] for band in ax.collections]
    assert_allclose(limits, [[0.377581, 1.615290], [-1.094895, 0.167569]], atol=1e-6)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["Up", "Down", "95%"]


def test_one_step_is_a_bar_since_a_fan_would_have_no_width():
    ax = beer_fit().forecast(1).plot(level=95, history=False)
    assert_allclose(bar_ends(ax, 1), [[372.8900, 424.0274]], atol=1e-4)
    assert not lines(ax, "Data")


def test_highest_density_intervals_of_a_skewed_forecast_are_lower_and_shorter():
    fc = TSLM("log(Sales) ~ 1").fit(load("souvenirs")).forecast(1)
    [equal], [shortest] = (bar_ends(fc.plot(level=95, hdi=hdi), 1) for hdi in (False, True))
    assert (shortest < equal).all()
    assert np.ptp(shortest) < np.ptp(equal)


def test_totals_and_differences():
    total = us_forecast().select(scenario="Up").total().plot(level=95)
    assert_allclose(bar_ends(total, 0), [[2.735666, 5.235816]], atol=1e-6)
    gap = us_forecast().difference("Up", "Down").plot(level=95)
    assert_allclose(np.array(band_limits(gap.collections[0]))[:, 0], [1.308164, 1.612033], 1e-6)
    assert not lines(gap, "Data")


def test_yearly_totals_follow_whole_past_years_and_mark_part_years():
    ax = beer_fit().forecast(6).total("year").plot()
    years = beer()["Beer"].groupby(beer().index.year).sum(min_count=4)
    assert_allclose(ax.lines[0].get_ydata(), years.astype(float))
    [hollow] = [dots for dots in lines(ax, "Forecast") if dots.get_markerfacecolor() == "white"]
    assert list(hollow.get_xdata()) == [pd.Timestamp("2010-01-01")]


def test_later_data_continue_the_chosen_history_to_the_horizon():
    ax = TSLM("Beer ~ trend()").fit(beer()[:60]).forecast(4).plot(beer(), history=10)
    assert_allclose(lines(ax, "Data")[0].get_ydata(), beer()["Beer"][50:64])


def test_a_large_grid_is_sampled_from_end_to_end():
    grid = tslm.scenario_grid(**UP | {"Income": np.linspace(-1, 1, 5000)})
    ax = us_fit().forecast(2, grid).plot()
    assert len(lines(ax, "Forecast")) == 100
    assert_allclose(lines(ax, "Forecast")[-1].get_ydata(), 0.9964352, atol=1e-6)
    assert any("100 of 5,000 scenarios" in text for text in words(ax.figure))


def test_a_frame_without_time_is_drawn_along_its_predictor():
    fit = TSLM("y ~ x").fit(pd.DataFrame({"x": [0.0, 4, 1, 9], "y": [1.0, 9, 3, 19]}))
    ax = fit.forecast(new_data=pd.DataFrame({"x": [5.0, 2]})).plot()
    assert_allclose(lines(ax, "Forecast")[0].get_xydata(), [[5, 11], [2, 5]])


def test_a_selection_draws_its_own_series():
    data = panel(["a", "b", "c"])
    ax = tslm.MEAN("y").fit(data).forecast(2).select(key="c").plot()
    assert ax.get_title() == "c"
    assert_allclose(lines(ax, "Data")[0].get_ydata(), data.loc["c", "y"])
    assert_allclose(lines(ax, "Forecast")[0].get_ydata(), data.loc["c", "y"].mean())


def test_contributions_add_up_to_the_difference():
    gap = us_forecast().difference("Up", "Down")
    stacks, waterfall = gap.plot_components(), gap.total().plot_components()
    assert sum(bar.get_height() for bar in stacks.patches) == pytest.approx(4 * 1.460098)
    assert [tick.get_text() for tick in waterfall.get_yticklabels()] == ["Income", "Savings", "Sum"]
    ends = [bar.get_x() + bar.get_width() for bar in waterfall.patches]
    assert_allclose(ends[1:], 4 * 1.460098, rtol=1e-6)


def test_contributions_are_piled_on_the_constant():
    total, floor = beer_fit().forecast(4).plot_components().lines
    assert_allclose([total.get_ydata()[0], floor.get_ydata()[0]], [398.4587, 441.8004], 1e-6)


def test_a_backtest_shows_origins_that_do_not_overlap_and_accuracy_by_horizon():
    data = pd.DataFrame({"y": np.arange(1.0, 21)}, pd.RangeIndex(1, 21, name="t"))
    tested = tslm.backtest(data, tslm.NAIVE("y"), h=4, init=8)
    drawn = [line.get_xydata() for line in lines(tested.plot(), "Forecast")]
    assert_allclose(drawn, [[[at + h, at] for h in range(1, 5)] for at in (8, 12, 16)])
    assert_allclose(
        tested.plot_accuracy("MAE").lines[0].get_xydata(), [[h, h] for h in range(1, 5)]
    )
    with pytest.raises(tslm.TslmError, match="Did you mean 'RMSE'"):
        tested.plot_accuracy("rmse")
