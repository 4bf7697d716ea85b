"""GLM through the public interface: panels, failures, forecasts, scenarios and files."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import linprog

import tslm
from tslm import GLM, TslmError, TslmWarning

LIMITS = [".lower_95", ".lower_80", ".median", ".upper_80", ".upper_95"]
FAMILIES = ["binomial", "poisson", "negative_binomial", "gamma", "gaussian"]


def simulated(family, n_series=1, n=60, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"id": np.repeat(np.arange(n_series), n), "t": np.tile(range(n), n_series)}
    )
    frame["x"] = rng.normal(size=len(frame))
    mean = np.exp(2.5 + 0.3 * frame["x"] + 0.005 * frame["t"])
    frame["y"] = {
        "binomial": lambda: rng.random(len(frame)) < mean / (mean + 15),
        "poisson": lambda: rng.poisson(mean),
        "negative_binomial": lambda: rng.negative_binomial(3, 3 / (3 + mean)),
        "gamma": lambda: rng.gamma(4, mean / 4),
        "gaussian": lambda: rng.normal(mean, 2),
    }[family]()
    return frame


def spec_of(family, formula="y ~ trend() + x"):
    return GLM(formula, family, "logit" if family == "binomial" else "log")


def fitted(family, formula="y ~ trend() + x", **options):
    return spec_of(family, formula).fit(simulated(family, **options), index="t", key="id")


def numbers(table):
    return table.select_dtypes("number").to_numpy(dtype=float)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_series_is_the_same_alone_as_in_a_ragged_shuffled_panel(family):
    panel = simulated(family, 5).sample(frac=0.85, random_state=1)
    together, alone = (
        spec_of(family).fit(frame, index="t", key="id")
        for frame in (panel, panel[panel["id"] == 3])
    )
    for table in (
        lambda fit: fit.tidy(),
        lambda fit: fit.glance(),
        lambda fit: fit.marginal_effects("overall"),
        lambda fit: fit.forecast(h=3, new_data={"x": 1}).to_frame(),
        lambda fit: fit.forecast(h=3, new_data={"x": 1}).total().to_frame(),
    ):
        assert_allclose(numbers(table(together).query("id == 3")), numbers(table(alone)), rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_intervals_cover_outcomes_beyond_the_history(family):
    frame = simulated(family, 1_500, n=60)
    past, future = frame[frame["t"] < 30], frame[frame["t"] == 59]
    fit = spec_of(family).fit(past, index="t", key="id")
    with pytest.warns(TslmWarning, match="x"):
        table = fit.forecast(new_data=future).to_frame()
    y = future["y"].to_numpy()
    is_inside = (table[".lower_95"] <= y) & (y <= table[".upper_95"])
    assert 0.93 < is_inside.mean() < 0.98


@pytest.mark.parametrize("family", FAMILIES)
def test_paths_follow_the_forecast_s_distribution(family):
    fit, future = fitted(family, n=25), pd.DataFrame({"id": 0, "t": [45], "x": 1.0})
    forecast = fit.forecast(new_data=future)
    paths = fit.generate(new_data=future, times=20_000, seed=1)[".sim"]
    for value in paths.quantile([0.05, 0.5, 0.95], interpolation="lower"):
        exact = forecast.probability(above=value)[".probability"].item()
        assert (paths > value).mean() == pytest.approx(exact, abs=0.012)


@pytest.mark.parametrize("family", FAMILIES[:3])
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + lag(log1p(y))"])
def test_count_limits_are_whole_ordered_and_repeatable(family, formula):
    forecast = fitted(family, formula).forecast(h=4, new_data={"x": -1})
    for table in (forecast.to_frame(), forecast.total().to_frame()):
        limits = table[LIMITS].to_numpy()
        assert (limits == np.rint(limits)).all()
        assert (np.diff(limits, prepend=0) >= 0).all()
    again = fitted(family, formula).forecast(h=4, new_data={"x": -1})
    pd.testing.assert_frame_equal(again.to_frame(), forecast.to_frame())


def test_a_yes_no_mean_is_its_probability_for_booleans_as_for_numbers():
    frame = simulated("binomial")[["x", "y"]]
    for kind in (bool, "boolean", int):
        fit = GLM("y ~ x", "binomial").fit(frame.astype({"y": kind}))
        forecast = fit.forecast(new_data=frame[["x"]])
        chance = forecast.to_frame()[".mean"]
        assert_allclose(chance, fit.fitted()[".fitted"])
        assert_allclose(chance, forecast.probability(above=0.5)[".probability"])
        assert chance.mean() == pytest.approx(frame["y"].mean())


def test_shares_are_forecast_for_the_future_number_of_trials():
    frame = pd.DataFrame({"share": [0.3, 0.2, 0.4, 0.3], "n": 1e7})
    fit = GLM("share ~ 1", "binomial", weights="n").fit(frame)
    table = fit.forecast(new_data=pd.DataFrame({"n": [40]})).to_frame()
    expected = stats.binom.ppf([0.025, 0.1, 0.5, 0.9, 0.975], 40, 0.3) / 40
    assert_allclose(table[LIMITS].iloc[0], expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_scenarios_share_their_shocks(family):
    plans = tslm.scenarios(up={"x": 1.5}, down={"x": -1.5})
    forecast = fitted(family, n=200).forecast(h=3, new_data=plans)
    assert (forecast.difference("up", "up").to_frame()[[".mean", *LIMITS]] == 0).all(axis=None)
    gap, means = forecast.total().difference("up", "down").to_frame(), forecast.to_frame()[".mean"]
    assert gap[".mean"].item() == pytest.approx(means[:3].sum() - means[3:].sum())
    assert gap[".lower_80"].item() >= 0


def test_a_backtest_is_a_refit_at_each_origin():
    frame, spec = simulated("negative_binomial").drop(columns="id"), spec_of("negative_binomial")
    folds = tslm.backtest(frame, spec, h=2, init=50, step=4, index="t").to_frame()
    direct = spec.fit(frame[:54], index="t").forecast(new_data=frame[54:56]).to_frame()
    columns = [".mean", *LIMITS]
    assert_allclose(folds[folds[".origin"] == 53][columns], direct[columns], rtol=1e-7)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_saved_fit_forecasts_the_same(family, tmp_path):
    fit = fitted(family, n_series=2)
    fit.save(tmp_path / "fit.tslm")
    pair = (fit, tslm.load(tmp_path / "fit.tslm"))
    pd.testing.assert_frame_equal(*(f.forecast(h=2, new_data={"x": 0}).to_frame() for f in pair))


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_separation_is_found_exactly_where_a_linear_programme_finds_it(link):
    frame = simulated("binomial", 60, n=9)
    frame["group"] = (frame["t"] % 3 == 0) * 1.0
    with pytest.warns(TslmWarning, match="separation"):
        fit = GLM("y ~ x + group", "binomial", link).fit(frame, index="t", key="id")
    separated = []
    for series, rows in frame.groupby("id"):
        signed = np.c_[np.ones(9), rows[["x", "group"]]] * (2 * rows[["y"]].to_numpy() - 1)
        if linprog(-signed.sum(axis=0), -signed, np.zeros(9), bounds=(-1, 1)).fun < -1e-7:
            separated.append(series)
    assert 10 < len(separated) < 50
    assert list(fit.failures["id"]) == separated
    assert fit.failures.iloc[:, -1].str.contains("separation").all()


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_a_season_of_zero_counts_is_named(family):
    frame = simulated(family).set_index(pd.period_range("2000-01", periods=60, freq="M"))
    frame.loc[frame.index.month == 8, "y"] = 0
    with pytest.raises(TslmError, match=r"separation.*by season\[Aug\], so"):
        GLM("y ~ trend() + season()", family).fit(frame)


@pytest.mark.parametrize(
    ("family", "value", "message"),
    [
        ("binomial", 2, "is 2 at 7.*0 or 1"),
        ("binomial", 0.5, "is 0.5 at 7.*weights="),
        ("poisson", -1, "is -1 at 7.*whole number"),
        ("negative_binomial", 2.5, "is 2.5 at 7.*whole number"),
        ("gamma", 0, "is 0 at 7.*above 0"),
    ],
)
def test_an_unsuitable_response_fails_only_its_series(family, value, message):
    frame = simulated(family, 3).astype({"y": float})
    frame.loc[67, "y"] = value
    with pytest.warns(TslmWarning, match=message):
        fit = spec_of(family).fit(frame, index="t", key="id")
    table = fit.forecast(h=1, new_data={"x": 0}).to_frame()
    assert list(table[".mean"].isna()) == [False, True, False]
    assert list(fit.marginal_effects().groupby("id")["estimate"].count()) == [2, 0, 2]


def test_refit_keeps_the_coefficients_and_checks_the_response():
    fit, other = fitted("gamma"), simulated("gamma", n=90, seed=1)
    moved = fit.refit(other)
    assert_allclose(moved.tidy()["estimate"], fit.tidy()["estimate"])
    ratio = other["y"] / moved.fitted()[".fitted"]
    assert moved.glance()["dispersion"].item() == pytest.approx(((ratio - 1) ** 2).sum() / 87)
    with pytest.raises(TslmError, match="above 0"):
        fit.refit(other.assign(y=-other["y"]))


def test_other_failures_are_named():
    frame = pd.DataFrame({"x": np.arange(8.0), "y": [0, 0, 0, 0, 1, 3, 9, 30], "none": 0})
    with pytest.raises(TslmError, match=r"did not converge.*link='log'"):
        GLM("y ~ x", "poisson", "identity").fit(frame)
    with pytest.raises(TslmError, match="always 0"):
        GLM("none ~ x", "poisson").fit(frame)
    with pytest.raises(TslmError, match="2 usable rows"):
        GLM("y ~ x", "poisson").fit(frame[-2:])


def test_an_impossible_mean_gives_no_forecast():
    frame = pd.DataFrame({"y": 1 / (1.05 - np.arange(10) / 10) * np.tile([0.99, 1.01], 5)})
    with pytest.warns(TslmWarning, match="link='log'"):
        table = GLM("y ~ trend()", "gamma").fit(frame).forecast(h=2).to_frame()
    assert (table[[".mean", *LIMITS]].iloc[0] > 0).all()
    assert table[[".mean", *LIMITS]].iloc[1].isna().all()


@pytest.mark.parametrize("family", ["gamma", "gaussian"])
def test_an_exact_fit_has_intervals_without_width(family):
    frame = pd.DataFrame({"y": np.exp(np.arange(12) / 7)})
    table = GLM("y ~ trend()", family, "log").fit(frame).forecast(h=1).to_frame()
    assert_allclose(table[[".mean", *LIMITS]], np.exp(12 / 7))


def test_counts_that_are_not_over_dispersed_give_the_poisson_fit():
    frame = pd.DataFrame({"y": np.tile([4, 5, 6, 5], 10) + np.arange(40) // 10})
    fit, poisson = (GLM("y ~ trend()", f).fit(frame) for f in ("negative_binomial", "poisson"))
    assert fit.glance()["theta"].item() == np.inf
    assert_allclose(numbers(fit.tidy()), numbers(poisson.tidy()), rtol=1e-8)
    assert "not over-dispersed" in " ".join(fit.report_text().split())


def test_a_poisson_report_points_out_over_dispersion():
    clumped = GLM("y ~ x", "poisson").fit(simulated("negative_binomial"), index="t")
    assert "negative_binomial" in clumped.report_text()
    assert "dispersed" not in fitted("poisson").report_text()


def test_a_dependent_column_is_dropped():
    frame = simulated("poisson").assign(twice=lambda rows: 2 * rows["x"])
    with pytest.warns(TslmWarning, match="twice"):
        fit = GLM("y ~ x + twice", "poisson").fit(frame, index="t")
    plain = GLM("y ~ x", "poisson").fit(frame, index="t")
    assert_allclose(fit.tidy()["std_error"], [*plain.tidy()["std_error"], np.nan])


def test_bad_options_are_refused_at_once():
    with pytest.raises(TslmError, match="poisson"):
        GLM("y ~ x", "poison")
    with pytest.raises(TslmError, match="cloglog"):
        GLM("y ~ x", "binomial", "inverse")
    with pytest.raises(TslmError, match="overall"):
        fitted("poisson").marginal_effects("middle")
    with pytest.raises(TslmError, match="marginal_effects"):
        tslm.TSLM("y ~ x").fit(simulated("poisson"), index="t").marginal_effects()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_refit_to_two_rows_keeps_the_forecast(family):
    counts = np.random.default_rng(0).negative_binomial(5, 0.2, 80) + 1
    y = counts % 2 if family == "binomial" else counts
    data = pd.DataFrame({"y": y}, index=pd.period_range("2000-01", periods=80, freq="M"))
    fit = GLM("y ~ trend()", family).fit(data)
    again = fit.refit(data[-2:]).refit(data[-2:])
    assert_allclose(*(each.forecast(h=3).to_frame()[LIMITS] for each in (again, fit)))


def test_a_gamma_fit_goes_to_statsmodels_without_a_warning():
    fit = GLM("Sales ~ trend()", "gamma").fit(tslm.datasets.load("souvenirs"))
    np.testing.assert_allclose(fit.to_statsmodels().params, fit.tidy().estimate, rtol=1e-6)
