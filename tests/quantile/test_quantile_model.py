"""QuantileLM against R's rq, and through the public interface."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tslm
from tslm import QuantileLM, TslmError, TslmWarning

CASES = json.loads((Path(__file__).parents[1] / "reference" / "quantile.json").read_text())
ENGEL = tslm.datasets.load("engel")
LIMITS = [".lower_95", ".lower_80", ".median", ".upper_80", ".upper_95"]


def simulated(n_series=1, n=60):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"id": np.repeat(np.arange(n_series), n), "t": np.tile(range(n), n_series)}
    )
    frame["x"] = rng.uniform(1, 3, len(frame))
    frame["y"] = 0.1 * frame["t"] + frame["x"] * rng.normal(2, 1, len(frame))
    return frame


def lines(fit, income):
    coef = fit.tidy()["estimate"].to_numpy().reshape(-1, 2)
    return coef[:, 0] + coef[:, 1] * np.reshape(income, (-1, 1))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["formula"])
def test_fits_agree_with_rq(case):
    data = tslm.datasets.load(case["data"])
    tidy = QuantileLM(case["formula"], [fit["quantile"] for fit in case["fits"]]).fit(data).tidy()
    for expected in case["fits"]:
        single = QuantileLM(case["formula"], expected["quantile"]).fit(data)
        glance = single.glance(scale="model").iloc[0]
        assert glance["pinball_loss"] * glance["n"] == pytest.approx(expected["loss"], rel=1e-11)
        assert glance["log_lik"] == pytest.approx(expected["log_lik"], rel=1e-11)
        if expected["is_unique"]:
            rows = tidy[tidy["quantile"] == expected["quantile"]]
            assert_allclose(rows["estimate"], expected["estimate"], rtol=1e-10, atol=1e-12)
            assert_allclose(rows["std_error"], expected["std_error"], rtol=1e-8)
            assert_allclose(rows["p_value"], expected["p_value"], atol=1e-8)


def test_engel_s_published_figures():
    tidy = QuantileLM("foodexp ~ income", quantiles=[0.9, 0.1, 0.5]).fit(ENGEL).tidy()
    assert list(tidy["quantile"]) == [0.1, 0.1, 0.5, 0.5, 0.9, 0.9]
    expected = [110.1416, 0.4017658, 81.48225, 0.5601806, 67.35087, 0.6862995]
    assert_allclose(tidy["estimate"], expected, rtol=5e-7)


@pytest.mark.parametrize("quantiles", [0.5, 0.9, [0.25, 0.75], np.arange(0.1, 1, 0.1)])
def test_the_default_table_holds_regression_quantiles_whichever_were_asked_for(quantiles):
    future = pd.DataFrame({"income": [700.0, 1500.0]})
    table = (
        QuantileLM("foodexp ~ income", quantiles).fit(ENGEL).forecast(new_data=future).to_frame()
    )
    expected = lines(QuantileLM("foodexp ~ income").fit(ENGEL), future["income"])
    assert_allclose(table[LIMITS], expected, rtol=1e-10)


def test_other_levels_lie_between_their_neighbours_by_normal_score():
    fit = QuantileLM("foodexp ~ income", widen=False).fit(ENGEL)
    forecast = fit.forecast(new_data=pd.DataFrame({"income": [900.0]}))
    knots = stats.norm.ppf([0.025, 0.1, 0.5, 0.9, 0.975])
    expected = np.interp(stats.norm.ppf(0.75), knots, lines(fit, 900)[0])
    assert forecast.to_frame(level=50)[".upper_50"].item() == pytest.approx(expected)
    assert forecast.probability(below=expected)[".probability"].item() == pytest.approx(0.75)


def test_default_intervals_cover_new_outcomes_where_the_bare_lines_do_not():
    frame = simulated(250, 52)
    past, future = frame[frame["t"] < 40], frame[frame["t"] >= 40].assign(x=2.0)
    y = 0.1 * future["t"].to_numpy() + np.random.default_rng(1).normal(4, 2, len(future))

    def coverage(**options):
        fit = QuantileLM("y ~ trend() + x + fourier(8, K=1)", **options).fit(
            past, index="t", key="id"
        )
        table = fit.forecast(new_data=future).to_frame()
        return ((table[".lower_95"] <= y) & (y <= table[".upper_95"])).mean()

    assert coverage(widen=False) < 0.85
    assert 0.93 < coverage() < 0.98


def test_lines_that_cross_are_sorted():
    fit = QuantileLM("foodexp ~ income", [0.2, 0.4, 0.6, 0.8]).fit(ENGEL)
    income = np.linspace(-3_000, 600, 40)
    with pytest.warns(TslmWarning, match="income"):
        forecast = fit.forecast(new_data=pd.DataFrame({"income": income}))
    assert (np.diff(lines(fit, income)) < 0).any()

    def at(p):
        return forecast.quantile(p).pivot(index=".row", columns=".p", values=".quantile")

    assert_allclose(at([0.2, 0.4, 0.6, 0.8]), np.sort(lines(fit, income)))
    assert (np.diff(at(np.linspace(0.001, 0.999, 200))) >= 0).all()


def test_fitted_values_are_the_only_quantile_s_or_else_the_median_s():
    for quantiles, level in ((0.9, 0.9), ([0.1, 0.9], 0.5)):
        fitted = QuantileLM("foodexp ~ income", quantiles).fit(ENGEL).fitted()[".fitted"]
        line = lines(QuantileLM("foodexp ~ income", level).fit(ENGEL), ENGEL["income"])
        assert_allclose(fitted, line[:, 0])


def test_tied_optima_do_not_depend_on_the_panel_or_the_order_of_rows():
    frame = simulated(6, 48).round().assign(group=lambda rows: (rows["t"] % 4).astype(str) + "a")
    frame = frame[frame["t"] >= 4 * frame["id"]]
    spec, own = QuantileLM("y ~ group + x"), frame[frame["id"] == 2]
    together = spec.fit(frame, index="t", key="id").tidy().query("id == 2")
    alone = spec.fit(own.sample(frac=1, random_state=0), index=False).tidy()
    columns = ["estimate", "std_error"]
    assert_allclose(together[columns], alone[columns], atol=1e-9)


@pytest.mark.parametrize("widen", [False, True])
def test_paths_follow_the_forecast_s_distribution(widen):
    fit = QuantileLM("y ~ trend() + x", widen=widen).fit(simulated(n=40), index="t")
    future = pd.DataFrame({"t": [60], "x": 2.0})
    paths = fit.generate(new_data=future, times=20_000, seed=1)[".sim"].to_numpy()
    table = fit.forecast(new_data=future).to_frame()
    shares = (paths[:, None] <= table[LIMITS].to_numpy()).mean(axis=0)
    assert_allclose(shares, [0.025, 0.1, 0.5, 0.9, 0.975], atol=0.01)
    assert paths.mean() == pytest.approx(table[".mean"].item(), abs=0.08)


def test_scenarios_share_their_shocks():
    fit = QuantileLM("y ~ trend() + x + lag(y)", widen=False).fit(simulated(n=300), index="t")
    forecast = fit.forecast(h=3, new_data=tslm.scenarios(up={"x": 2.5}, down={"x": 1.5}))
    assert (forecast.difference("up", "up").to_frame()[[".mean", *LIMITS]] == 0).all(axis=None)
    gap = forecast.total().difference("up", "down").to_frame()
    assert gap[".lower_80"].item() < 6 < gap[".upper_80"].item()


def test_a_backtest_is_a_refit_at_each_origin():
    frame, spec = simulated().drop(columns="id"), QuantileLM("y ~ trend() + x")
    folds = tslm.backtest(frame, spec, h=2, init=50, step=4, index="t").to_frame()
    direct = spec.fit(frame[:54], index="t").forecast(new_data=frame[54:56]).to_frame()
    assert_allclose(folds[folds[".origin"] == 53][LIMITS], direct[LIMITS], rtol=1e-9)


def test_a_saved_fit_gives_the_same_tables(tmp_path):
    fit = QuantileLM("y ~ trend()", [0.3, 0.7]).fit(simulated(2), index="t", key="id")
    fit.save(tmp_path / "fit.tslm")
    loaded = tslm.load(tmp_path / "fit.tslm")
    pd.testing.assert_frame_equal(fit.tidy(), loaded.tidy())
    pd.testing.assert_frame_equal(fit.forecast(h=2).to_frame(), loaded.forecast(h=2).to_frame())


def test_a_short_series_fails_alone_and_a_constant_one_is_flat():
    frame = simulated(3).query("id > 0 or t < 2").copy()
    frame.loc[frame["id"] == 1, "y"] = 7.0
    with pytest.warns(TslmWarning, match="2 usable rows"):
        fit = QuantileLM("y ~ trend()").fit(frame, index="t", key="id")
    table = fit.forecast(h=1).to_frame()
    assert list(table[".mean"].isna()) == [True, False, False]
    assert_allclose(table[[".mean", *LIMITS]].iloc[1], 7)


def test_a_dependent_column_is_dropped():
    with pytest.warns(TslmWarning, match="twice"):
        fit = QuantileLM("foodexp ~ income + twice", 0.5).fit(ENGEL.assign(twice=2 * ENGEL.income))
    plain = QuantileLM("foodexp ~ income", 0.5).fit(ENGEL).tidy()
    for name in ("estimate", "std_error"):
        assert_allclose(fit.tidy()[name], [*plain[name], np.nan])


@pytest.mark.parametrize("quantiles", [0, 1, 50, [0.5, np.nan], [], "median", True, [[0.5]]])
def test_bad_quantiles_are_refused_at_once(quantiles):
    with pytest.raises(TslmError, match="quantiles"):
        QuantileLM("y ~ x", quantiles)
