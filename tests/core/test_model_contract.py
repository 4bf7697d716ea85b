"""What every model must do. To add a model, add it to SPECS."""

import importlib.util
from dataclasses import replace

import numpy as np
import pytest
from core_helpers import ragged_shops
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import tslm
from tslm import TslmError, scenarios

FORMULA = "y ~ trend() + fourier(K=1) + x"
SPECS = {
    "tslm": tslm.TSLM(FORMULA),
    "log": tslm.TSLM("log(y) ~ trend() + x"),
    "lagged": tslm.TSLM("y ~ lag(y) + x"),
    "ar": tslm.TSLM(FORMULA, errors="ar(1)"),
    "auto": tslm.AutoTSLM("y ~ x"),
    "mean": tslm.MEAN("y"),
    "naive": tslm.NAIVE("y"),
    "snaive": tslm.SNAIVE("y"),
    "drift": tslm.DRIFT("y"),
    "poisson": tslm.GLM(FORMULA, "poisson"),
    "gamma": tslm.GLM(FORMULA, "gamma", link="log"),
    "quantile": tslm.QuantileLM(FORMULA),
    "mixed": tslm.MixedLM(FORMULA + " + (1 | shop)"),
    "bayes": tslm.BayesLM(FORMULA, draws=300, seed=1),
}
DATA = ragged_shops().query("shop != 'c' or month < '2019-01'").round({"y": 0})
DATA.loc[30, "y"] = np.nan
LEADING = ["shop", ".model", "month"]
LEVELS = [".lower_95", ".lower_80", ".median", ".upper_80", ".upper_95"]
OPTIONAL = [
    *"acf components design_matrix diagnose equation influence interpolate loss_surface".split(),
    *"marginal_effects posterior random_effects sensitivity slopes to_statsmodels".split(),
    *"variance_components vcov vif best".split(),
]
pytestmark = [
    pytest.mark.filterwarnings("ignore:No model takes 'x'"),
    pytest.mark.filterwarnings("ignore:The forecast extrapolates"),
]


@pytest.fixture(scope="module", params=SPECS)
def name(request):
    if request.param == "bayes" and not importlib.util.find_spec("nutpie"):
        pytest.skip("needs the bayes extra")
    return request.param


@pytest.fixture(scope="module")
def fit(name):
    return tslm.model(DATA, key="shop", m=SPECS[name])


@pytest.fixture(scope="module")
def fc(fit):
    return fit.forecast(4, scenarios(low={"x": 9}, high={"x": 11}), times=500)


def test_tables_have_the_common_shape(fit):
    assert {".model", "term", "estimate"} <= set(fit.tidy())
    assert fit.glance()["n"].sum() <= len(DATA) - 1
    table = fit.augment()
    assert list(table) == [*LEADING, "y", ".fitted", ".resid", ".innov"]
    assert_allclose(table["y"], DATA["y"])
    assert_allclose(table[".resid"], table["y"] - table[".fitted"])
    assert fit.ljung_box()["lb_pvalue"].between(0, 1).all()
    assert (fit.accuracy()["RMSE"] > 0).all()
    assert "Series: y" in fit.select(shop="a").report_text()


def test_forecasts_are_ordered_distributions(fc):
    table = fc.to_frame()
    assert list(table)[:4] == [".scenario", *LEADING]
    assert len(table) == len(fc) == 2 * 3 * 4
    assert (np.diff(table[LEVELS], axis=1) > 0).all()
    assert table[".mean"].between(table[".lower_80"], table[".upper_80"]).all()
    assert_allclose(fc.probability(below=table[".upper_80"])[".probability"], 0.9, atol=0.04)


def test_totals_and_differences(name, fc):
    means = fc.to_frame()[".mean"].to_numpy().reshape(2, 3, 4)
    assert_allclose(fc.total().to_frame()[".mean"], means.sum(axis=2).ravel())
    gap = fc.total().difference("high", "low").to_frame()
    assert_allclose(gap[".mean"], (means[1] - means[0]).sum(axis=1), atol=1e-9)
    assert (gap[".mean"] > 0).all() == ("x" in SPECS[name].formula)
    assert (fc.difference("low", "low").to_frame()[LEVELS] == 0).all(axis=None)


def test_paths_agree_with_the_forecast(fit, fc):
    table = fc.select(scenario="low").to_frame()
    paths = fit.generate(4, times=1000, seed=0, new_data={"x": 9})
    inside = paths.merge(table, on=LEADING).eval("`.lower_80` <= `.sim` <= `.upper_80`")
    assert inside.mean() == pytest.approx(0.81, abs=0.05)


def test_uncertain_predictors_widen_the_intervals(name, fit):
    def width(x):
        table = fit.forecast(2, {"x": x}, times=2000).to_frame()
        return (table[".upper_95"] - table[".lower_95"]).mean()

    assert (width(tslm.resample()) > 1.02 * width(10)) == ("x" in SPECS[name].formula)


def test_a_saved_model_forecasts_identically(fit, fc, tmp_path):
    fit.save(tmp_path / "fit.tslm")
    loaded = tslm.load(tmp_path / "fit.tslm")
    again = loaded.forecast(4, scenarios(low={"x": 9}, high={"x": 11}), times=500)
    assert_frame_equal(again.to_frame(), fc.to_frame(), check_exact=True)


def test_selection_and_refit_change_no_forecast(fit, fc):
    expected = fc.select(scenario="low", shop="b").to_frame()[LEVELS]
    for other in fit.select(shop="b"), fit.refit(DATA).select(shop="b"):
        assert_allclose(
            other.forecast(4, {"x": 9}, times=500).to_frame()[LEVELS], expected, rtol=0.02
        )


def test_a_backtest_scores_it(name):
    result = tslm.backtest(
        DATA.query("month >= '2015-06'"), SPECS[name], h=2, init=42, step=20, key="shop"
    )
    assert (result.accuracy()["CRPS"] > 0).all()


def test_it_is_drawn(fit, fc):
    import matplotlib.pyplot as plt

    for axes in fc.plot(), fit.select(shop="a").plot_residuals():
        assert np.ravel(axes)[0].has_data()
    plt.close("all")


def test_other_verbs_work_or_say_that_they_do_not_apply(fit):
    one = fit.select(shop="a")
    calls = [getattr(one, verb) for verb in OPTIONAL]
    calls.append(lambda: one.forecast(2, {"x": 10}, interval="confidence").to_frame())
    calls.append(lambda: one.forecast(2, {"x": 10}, bootstrap=True, times=100).to_frame())
    calls.append(lambda: one.forecast(2, {"x": 10}).total().components())
    for call in calls:
        try:
            result = call()
        except TslmError as refusal:
            result = str(refusal)
            assert len(result) > 20
        assert result is not None


def test_scenarios_that_do_not_move_a_model_give_it_equal_probabilities(name):
    spec = replace(SPECS[name], formula=SPECS[name].formula.replace("+ x", "").replace("~ x", ""))
    fit = spec.fit(DATA if name == "mixed" else DATA.query("shop == 'a'"), key="shop")
    chances = fit.forecast(2, scenarios(a={}, b={})).probability(above=85)[".probability"]
    assert_allclose(*chances.to_numpy().reshape(2, -1))
