import numpy as np
import pytest
from backtest_helpers import BANDS, ar_noise, as_panel, sales
from numpy.testing import assert_allclose
from scipy import stats

import tslm
from tslm import GLM, NAIVE, TSLM


def coverage(forecast, data):
    return forecast.accuracy(data, by=".model")["coverage_95"].item()


@pytest.mark.parametrize("left", ["y", "log(y)"])
def test_steps_and_totals_cover_under_autocorrelation(left):
    u = 0.1 * ar_noise(np.random.default_rng(0), (400, 132), 0.8)
    y = 5 + u if left == "y" else np.exp(u)
    fit, data = TSLM(f"{left} ~ trend()").fit(as_panel(y[:, :120])), as_panel(y)
    plain, calibrated = (fit.forecast(h=12, calibrate=flag, times=400) for flag in (False, True))
    assert coverage(plain.total(), data) < 0.65
    assert calibrated.accuracy(data, by=".h")["coverage_95"].between(0.92, 0.99).all()
    assert 0.92 < coverage(calibrated.total(), data) < 0.98
    assert_allclose(calibrated.to_frame()[".median"], plain.to_frame()[".median"])


def test_wide_intervals_are_narrowed():
    y = np.random.default_rng(1).normal(10, 1, size=(200, 92))
    forecast = NAIVE("y").fit(as_panel(y[:, :80])).forecast(h=12, calibrate=True)
    table = forecast.to_frame()
    assert 0.92 < coverage(forecast, as_panel(y)) < 0.98
    assert_allclose((table[".upper_95"] - table[".mean"]).mean(), 1.96 * np.sqrt(2), rtol=0.1)


def test_counts_stay_whole_and_cover():
    rng = np.random.default_rng(2)
    y = rng.poisson(rng.gamma(3, 7, size=(60, 66))).astype(float)
    fit, data = GLM("y", "poisson").fit(as_panel(y[:, :60])), as_panel(y)
    forecast = fit.forecast(h=6, calibrate=True, times=400)
    limits = forecast.to_frame()[BANDS[1:]].to_numpy()
    assert (limits == limits.round()).all()
    assert limits.min() >= 0
    assert coverage(fit.forecast(h=6), data.clip(lower=1)) < 0.7
    assert coverage(forecast, data.clip(lower=1)) > 0.9
    assert coverage(forecast.total(), data) > 0.88


def test_a_series_does_not_depend_on_its_neighbours():
    data = as_panel(ar_noise(np.random.default_rng(3), (3, 90), 0.7)).iloc[25:]
    spec = TSLM("y ~ trend()")
    together = spec.fit(data).forecast(h=5, calibrate=True).total().to_frame()
    alone = spec.fit(data.loc[0]).forecast(h=5, calibrate=True).total().to_frame()
    assert_allclose(together[BANDS][:1], alone[BANDS], rtol=1e-8)


def test_scenarios_keep_the_uncertainty_of_their_difference():
    fit = TSLM("y ~ trend() + season() + x").fit(sales())
    future = tslm.scenarios(up={"x": 1}, down={"x": -1})
    plain, calibrated = (
        fit.forecast(h=2, new_data=future, calibrate=flag).difference("up", "down").to_frame()
        for flag in (False, True)
    )
    assert_allclose(calibrated[".mean"], plain[".mean"])
    ratio = (calibrated[".upper_95"] - plain[".mean"]) / (plain[".upper_95"] - plain[".mean"])
    assert ratio.between(0.6, 2).all()


def test_an_exact_fit_stays_exact():
    fit = TSLM("y ~ trend()").fit(as_panel(2.0 * np.arange(40)[None]))
    assert_allclose(fit.forecast(h=1, calibrate=True).to_frame()[BANDS], 80)


def test_a_short_history_is_named():
    with pytest.raises(tslm.TslmError, match="Cannot calibrate"):
        TSLM("y ~ trend()").fit(sales(n=7)).forecast(h=2, calibrate=True)
    with pytest.warns(tslm.TslmWarning, match="16 steps ahead"):
        TSLM("y ~ trend()").fit(sales()).forecast(h=30, calibrate=True)


def test_shares_of_many_trials_are_not_rounded():
    successes = np.random.default_rng(0).binomial(200, 0.3, (20, 151))
    data = as_panel(successes / 200).assign(trials=200)
    is_past = np.tile(np.arange(151) < 150, 20)
    fit = GLM("y ~ 1", "binomial", weights="trials").fit(data[is_past])
    table = fit.forecast(data[~is_past], calibrate=True).to_frame()
    ends = table[[".lower_95", ".median", ".upper_95"]].mean()
    assert_allclose(ends, stats.binom.ppf([0.025, 0.5, 0.975], 200, 0.3) / 200, atol=0.01)


def test_only_binomial_outcomes_stop_at_one():
    data = as_panel((np.arange(200)[None] % 2).astype(float))
    highest = {
        family: GLM("y ~ 1", family).fit(data).forecast(h=1, calibrate=True).to_frame(level=99.99)
        for family in ("poisson", "binomial")
    }
    assert highest["poisson"][".upper_99.99"].item() > 1
    assert highest["binomial"][".upper_99.99"].item() == 1


@pytest.mark.parametrize(
    ("family", "truth"), [("poisson", stats.poisson(0.7)), ("binomial", stats.bernoulli(0.2))]
)
def test_a_true_model_of_small_counts_keeps_its_probabilities(family, truth):
    fit = GLM("y ~ 1", family).fit(as_panel(truth.rvs((60, 120), random_state=0).astype(float)))
    forecast = fit.forecast(h=12, calibrate=True, times=400)
    assert forecast.probability(above=0)[".probability"].mean() == pytest.approx(
        truth.sf(0), abs=0.02
    )
    assert forecast.total().to_frame()[".median"].mean() == pytest.approx(
        12 * truth.mean(), abs=0.6
    )


def test_calibrated_quantiles_and_probabilities_agree():
    y = np.random.default_rng(4).gamma(2, 1, (1, 90))
    forecast = GLM("y ~ 1", "gamma").fit(as_panel(y)).forecast(h=3, calibrate=True)
    for p in (0.1, 0.5, 0.9, 0.999):
        limit = forecast.quantile(p)[".quantile"]
        assert_allclose(forecast.probability(below=limit)[".probability"], p, atol=1e-8)


@pytest.mark.parametrize("spec", [TSLM, tslm.AutoTSLM])
def test_errors_from_before_a_coefficient_could_be_known_do_not_count(spec):
    is_after = np.arange(80) >= 48
    y = np.random.default_rng(5).normal(10, 1, (30, 80)) + 100 * is_after
    fit = spec("y ~ x").fit(as_panel(y).assign(x=np.tile(is_after, 30) * 1.0))
    table = fit.forecast(h=6, new_data={"x": 1}, calibrate=True).to_frame()
    assert (table[".upper_95"] - table[".median"]).mean() == pytest.approx(1.96, rel=0.25)


def test_a_modelled_spike_does_not_widen_the_intervals():
    y = np.random.default_rng(6).normal(10, 1, (30, 80)) + 100 * (np.arange(80) == 60)
    table = TSLM('y ~ spike("2005-01")').fit(as_panel(y)).forecast(h=6, calibrate=True).to_frame()
    assert (table[".upper_95"] - table[".median"]).mean() == pytest.approx(1.96, rel=0.25)
