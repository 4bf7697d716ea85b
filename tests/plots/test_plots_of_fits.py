"""Plots of fits draw the numbers that statsmodels gives, or that the data were built from."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from plot_helpers import US_FORMULA, band_limits, beer, beer_fit, lines, load, panel, us_fit, words
from statsmodels.tsa.stattools import acf

import tslm
from tslm import TSLM, TslmError


@pytest.fixture(scope="module")
def ols():
    return smf.ols(US_FORMULA, load("us_change")).fit()


def test_data_and_fit_are_drawn_at_their_dates(ols):
    ax = us_fit().plot()
    [data], [fitted] = lines(ax, "Data"), lines(ax, "Fitted")
    assert list(data.get_xdata()) == list(load("us_change").index.to_timestamp())
    assert_allclose(data.get_ydata(), ols.model.endog)
    assert_allclose(fitted.get_ydata(), ols.fittedvalues)


def test_the_line_and_its_bands_hold_other_predictors_at_their_mean_or_as_given(ols):
    ax = us_fit().plot(x="Income", given={"Savings": 2}, level=90)
    x, y = ax.lines[0].get_data()
    rows = {"Income": x, "Savings": 2, "Unemployment": load("us_change")["Unemployment"].mean()}
    expected = ols.get_prediction(pd.DataFrame(rows)).summary_frame(alpha=0.1)
    assert_allclose(y, expected["mean"])
    for band, kind in zip(ax.collections[1:], ["obs", "mean"], strict=True):
        assert_allclose(band_limits(band), expected[[f"{kind}_ci_lower", f"{kind}_ci_upper"]].T)
    assert "Held: Savings = 2; Unemployment at the mean." in words(ax.figure)


def test_each_level_gets_its_own_line_or_panel():
    data = pd.DataFrame({"x": np.tile(np.arange(5.0), 2), "g": np.repeat(["a", "b"], 5)})
    data["y"] = np.where(data["g"] == "a", 1 + data["x"], 3 - 2 * data["x"])
    fit = TSLM("y ~ x * g").fit(data)
    together, apart = fit.plot(x="x", by="g"), fit.plot(x="x", facet="g")
    for drawn in (together.lines, [ax.lines[0] for ax in apart]):
        assert_allclose([np.polyfit(*line.get_data(), 1) for line in drawn], [[1, 1], [-2, 3]])
    assert_allclose(apart[1].collections[0].get_offsets(), data.loc[5:, ["x", "y"]])


def test_quantile_lines_are_those_of_rq():
    ax = tslm.QuantileLM("foodexp ~ income", quantiles=[0.1, 0.9]).fit(load("engel")).plot()
    found = [np.polyfit(*line.get_data(), 1) for line in ax.lines]
    assert_allclose(found, [[0.4017658, 110.1416], [0.6862995, 67.35087]], rtol=1e-6)


def test_a_logit_is_drawn_as_a_probability_without_a_band_for_new_points():
    ax = tslm.GLM("GRADE ~ GPA", "binomial").fit(load("spector")).plot()
    x, y = ax.lines[0].get_data()
    expected = (
        smf.logit("GRADE ~ GPA", load("spector")).fit(disp=0).predict(pd.DataFrame({"GPA": x}))
    )
    assert_allclose(y, expected, rtol=1e-6)
    assert "95% for new points" not in words(ax.figure)


def test_a_model_with_a_trend_has_no_line_against_a_predictor():
    ax = TSLM("Consumption ~ Income + trend()").fit(load("us_change")).plot(x="Income")
    assert not ax.lines
    assert len(ax.collections) == 2


def test_residual_plots(ols):
    over_time, by_lag, by_size = us_fit().plot_residuals()
    assert_allclose(over_time.lines[0].get_ydata(), ols.resid, atol=1e-10)
    spikes = [segment[1, 1] for segment in by_lag.collections[0].get_segments()]
    assert_allclose(spikes, acf(ols.resid, nlags=len(spikes))[1:])
    assert sum(bar.get_height() for bar in by_size.patches) == ols.nobs
    axes = us_fit().plot_residuals(against=["predictors", "fitted"])
    for ax, x in zip(axes, [*ols.model.exog.T[1:], ols.fittedvalues], strict=True):
        assert_allclose(ax.collections[0].get_offsets(), np.c_[x, ols.resid], atol=1e-10)


def test_residuals_of_a_logarithm_go_against_fitted_logarithms():
    sales = load("souvenirs")
    logs = smf.ols("y ~ t", pd.DataFrame({"y": np.log(sales["Sales"]), "t": range(84)})).fit()
    ax = TSLM("log(Sales) ~ trend()").fit(sales).plot_residuals("fitted")
    assert_allclose(ax.collections[0].get_offsets(), np.c_[logs.fittedvalues, logs.resid])


def test_actual_against_fitted(ols):
    points = us_fit().plot(x="fitted").collections[0].get_offsets()
    assert_allclose(points, np.c_[ols.fittedvalues, ols.model.endog])


def test_influence_names_the_rows_with_the_largest_distance(ols):
    worst = load("us_change").index[np.argsort(ols.get_influence().cooks_distance[0])[-3:]]
    named = {text.get_text().split()[0] for text in us_fit().plot_influence().texts}
    assert named == set(map(str, worst))


def test_coefficients_with_their_intervals(ols):
    ax = us_fit().plot_coefficients(conf_level=0.9)
    ends = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    assert_allclose(ends, ols.conf_int(0.1)[1:])
    assert [tick.get_text() for tick in ax.get_yticklabels()] == list(ols.params.index[1:])


def test_components_leave_out_the_constant(ols):
    axes = us_fit().plot_components()
    drawn = [ax.lines[0].get_ydata() for ax in axes]
    assert_allclose(drawn, (ols.model.exog * ols.params.to_numpy()).T[1:])


def test_the_loss_surface_marks_the_fit(ols):
    heat, surface = (us_fit().plot_loss_surface(kind=k, points=9) for k in ("heatmap", "surface"))
    assert_allclose(heat.lines[0].get_xydata()[0], ols.params[:2])
    assert_allclose(np.ravel(surface.lines[0].get_data_3d())[2], np.sqrt(ols.ssr / ols.nobs))


def test_a_tornado_has_the_widest_bar_first(ols):
    changes = {"Income": 1, "Savings": 100, "Unemployment": 1}
    order = ["Savings", "Income", "Unemployment"]
    expected = 2 * (ols.params * pd.Series(changes))[order]
    table = us_fit().sensitivity(h=2, changes=changes)
    for ax in (us_fit().plot_sensitivity(h=2, changes=changes), tslm.plot_tornado(table)):
        assert [tick.get_text() for tick in ax.get_yticklabels()] == order
        assert_allclose([bar.get_width() for bar in ax.patches], np.r_[-expected, expected])


def test_series_that_failed_are_counted_and_left_out():
    data = panel(["a", "b", "c"]).drop([("a", t) for t in range(1, 12)])
    with pytest.warns(tslm.TslmWarning):
        fit = TSLM("y ~ x").fit(data)
    axes = fit.plot()
    assert [ax.get_title() for ax in axes] == ["b", "c"]
    assert "Left out: 1 that failed." in words(axes[0].figure)
    assert "Left out: 1 that failed." in words(fit.forecast(1, {"x": 0}).plot()[0].figure)
    with pytest.raises(TslmError, match="every fit failed"):
        fit.select(key="a").plot_residuals()


def test_a_pool_is_one_fit_and_its_series_are_panels():
    pigs = tslm.MixedLM("Weight ~ Time + (Time | Pig)").fit(load("dietox"))
    assert len(pigs.plot_residuals("fitted").collections[0].get_offsets()) == len(load("dietox"))
    assert [ax.get_title() for ax in pigs.select(Pig=[4601, 4602]).plot(x="Time")] == [
        "Pig 4601",
        "Pig 4602",
    ]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: us_fit().plot(x="Incme"), "Did you mean 'Income'"),
        (lambda: us_fit().plot(by="Income"), "need x="),
        (lambda: us_fit().plot(x="Income", by="Income"), "not another predictor"),
        (lambda: us_fit().plot(x="Income", given={"Savings": "a"}), "Give one number"),
        (lambda: us_fit().plot(x="Income", level=(80, 95)), "one percentage"),
        (lambda: us_fit().plot_residuals("Savngs"), "not one of .*'Savings'"),
        (lambda: beer_fit().plot_residuals("predictors"), "no predictors"),
        (lambda: us_fit().plot_coefficients("x"), "no coefficient 'x'"),
        (lambda: us_fit().plot_loss_surface(kind="3d"), "kind must be"),
        (lambda: tslm.SNAIVE("Beer").fit(beer()).plot_influence(), "least squares"),
        (lambda: tslm.SNAIVE("Beer").fit(beer()).plot_coefficients(), "no coefficients"),
        (lambda: tslm.plot_tornado(beer()), "sensitivity"),
        (lambda: tslm.plot_rolling(us_fit().tidy()), "rolling"),
        (lambda: us_fit().plot(ax="left"), "must be a matplotlib Axes"),
    ],
)
def test_bad_requests_are_explained(draw, message):
    with pytest.raises(TslmError, match=message):
        draw()
