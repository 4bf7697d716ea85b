import numpy as np
import pytest
from core_helpers import BOUNDS, monthly, ragged_shops
from numpy.testing import assert_allclose

from tslm import NAIVE, TSLM, backtest, scenarios
from tslm.distributions import convolve, recurse

SHOP = ragged_shops().query("shop == 'a'").drop(columns="shop")


def test_a_log_forecast_has_the_lognormal_mean():
    # Four residuals of this size make the squared scale 2: sigma2 (1 + 1/4).
    z = np.array([1, -1, 1, -1]) * np.sqrt(2 / 1.25 * 3 / 4)
    row = TSLM("log(y) ~ 1").fit(monthly(4, y=np.exp(z))).forecast(1).to_frame().iloc[0]
    assert_allclose(row[[".median", ".mean"]].astype(float), [1, np.e])


@pytest.mark.parametrize("left", ["y", "log(y)", "sqrt(y)", "1/y", "-y/1000", "diff(y, 12)"])
def test_probabilities_invert_quantiles(left):
    fc = TSLM(f"{left} ~ trend()").fit(SHOP).forecast(3)
    low, high = fc.quantile([0.1, 0.7])[".quantile"].to_numpy().reshape(3, 2).T
    assert_allclose(fc.probability(below=low)[".probability"], 0.1)
    assert_allclose(fc.probability(above=high)[".probability"], 0.3)
    assert_allclose(fc.probability(above=low, below=high)[".probability"], 0.6)


def test_a_rescaled_response_has_the_same_exact_total():
    plain, scaled = (TSLM(f"{y} ~ trend()").fit(SHOP).forecast(6) for y in ("y", "(y - 7) / 1000"))
    assert_allclose(scaled.total().to_frame()[BOUNDS], plain.total().to_frame()[BOUNDS], rtol=1e-11)


@pytest.mark.parametrize(
    "formula", ["y ~ trend()", "diff(y) ~ lag(diff(y))", "log(y) ~ lag(log(y), 2)"]
)
def test_simulated_paths_agree_with_the_closed_form(formula):
    fit = TSLM(formula).fit(SHOP)
    paths = fit.generate(5, times=20_000, seed=1)[".sim"].to_numpy().reshape(-1, 5)
    for fc, draws in (
        (fit.forecast(5), paths),
        (fit.forecast(5).total(), paths.sum(1, keepdims=True)),
    ):
        table = fc.to_frame()
        width = (table[".upper_80"] - table[".lower_80"]).to_numpy()
        gaps = (
            np.quantile(draws, [0.1, 0.5, 0.9], axis=0)
            - table[[".lower_80", ".median", ".upper_80"]].T
        )
        assert np.abs(gaps / width).max(axis=None) < 0.05


def test_a_lagged_response_follows_its_recursion():
    y = [1.0, 4.0]
    for t in range(2, 24):
        y.append(2 + 0.9 * y[-1] - 0.8 * y[-2] + 0.1 * t)
    fit = TSLM("y ~ trend() + lag(y, 1:2)").fit(monthly(16, y=y[:16]))
    assert_allclose(fit.forecast(8).to_frame()[BOUNDS].T, [y[16:]] * 3)
    later = monthly(24, y=0.0).iloc[[18, 22]]
    assert_allclose(fit.forecast(new_data=later).to_frame()[".mean"], [y[18], y[22]])


def test_a_nonlinear_recursion_is_followed_too():
    y = [0.2]
    for _ in range(25):
        y.append(3.3 * y[-1] * (1 - y[-1]))
    fit = TSLM("y ~ lag(y) + I(lag(y)^2)").fit(monthly(20, y=y[:20]))
    assert_allclose(fit.forecast(6, times=10).to_frame()[BOUNDS].T, [y[20:]] * 3)


def test_generated_paths_repeat_by_seed_and_are_independent_between_series():
    fit = TSLM("y ~ trend()").fit(ragged_shops(), key="shop")
    paths = fit.generate(1, times=2000, seed=3)
    assert paths.equals(fit.generate(1, times=2000, seed=3))
    assert not paths.equals(fit.generate(1, times=2000, seed=4))
    assert abs(np.corrcoef(paths[".sim"].to_numpy().reshape(3, -1))[0, 1]) < 0.1


def test_bootstrap_intervals_take_the_residuals_shape():
    y = np.random.default_rng(0).exponential(size=2000)
    fit = TSLM("y ~ 1").fit(monthly(2000, y=y))
    row = fit.forecast(1, bootstrap=True).to_frame().iloc[0]
    assert_allclose(
        row[[".lower_80", ".upper_80"]].astype(float), np.quantile(y, [0.1, 0.9]), atol=0.05
    )


def test_highest_density_intervals_are_shorter_only_where_there_is_skew():
    data = monthly(40, y=np.random.default_rng(0).lognormal(size=40))
    plain, skewed = (TSLM(f"{y} ~ 1").fit(data).forecast(1) for y in ("y", "log(y)"))
    assert_allclose(plain.to_frame(hdi=True)[BOUNDS], plain.to_frame()[BOUNDS])
    low, high = skewed.to_frame(hdi=True)[BOUNDS[1:]].iloc[0]
    assert high - low < 0.9 * np.diff(skewed.to_frame()[BOUNDS[1:]].iloc[0])[0]
    assert skewed.probability(above=low, below=high)[".probability"][0] == pytest.approx(0.95)


@pytest.mark.parametrize("n", [5, 64, 300])
def test_a_recursion_is_a_convolution_with_its_impulse(n):
    values, feedback = (
        np.random.default_rng(n).normal(size=(2, n)),
        {2: np.array([0.5]), 3: np.array([-0.3])},
    )
    expected = values.copy()
    for t in range(n):
        expected[:, t] += 0.5 * expected[:, t - 2] * (t >= 2) - 0.3 * expected[:, t - 3] * (t >= 3)
    assert_allclose(recurse(values, feedback), expected)
    assert_allclose(convolve(values, recurse(np.eye(1, n), feedback)), expected, atol=1e-12)


def test_the_mean_of_a_bounded_response_stays_within_its_bounds():
    z = np.random.default_rng(0).normal(1.5, 5, 400)
    fit = TSLM("scaled_logit(y, 0, 1) ~ 1").fit(monthly(400, y=1 / (1 + np.exp(-z))))
    assert fit.forecast(1).to_frame()[".mean"][0] == pytest.approx(
        np.mean(1 / (1 + np.exp(-z))), abs=0.03
    )


def test_calibration_ignores_a_row_under_a_spike():
    spiked = SHOP.assign(y=SHOP["y"].where(SHOP["month"] != "2018-04", 900))
    fits = [TSLM("y ~ trend() + season() + spike('2018-04')").fit(data) for data in (SHOP, spiked)]
    assert_allclose(*(fit.forecast(2, calibrate=True).to_frame()[BOUNDS] for fit in fits))


def test_mase_averages_the_folds_that_have_a_scale():
    early, later = (backtest(SHOP, NAIVE("y"), h=1, init=n).accuracy() for n in (10, 13))
    assert early["MASE"][0] == pytest.approx(later["MASE"][0])


def test_a_few_runaway_paths_neither_stop_a_forecast_nor_decide_its_mean():
    y = np.exp(np.random.default_rng(3).normal(2, 0.4, 25))
    table = TSLM("log(y) ~ lag(y)").fit(monthly(25, y=y)).forecast(24).to_frame()
    assert table[".mean"].between(table[".lower_80"], table[".upper_80"]).all()


def test_draws_past_a_transformations_range_leave_a_difference_defined():
    rng = np.random.default_rng(0)
    data = monthly(8, x=np.arange(8.0), y=rng.lognormal(0, 0.4, 8))
    fit = TSLM("box_cox(y, -0.8) ~ x").fit(data)
    gap = fit.forecast(1, scenarios(a={"x": 3}, b={"x": 4})).difference("a", "b").to_frame()
    assert np.isfinite(gap[[".median", ".lower_80", ".upper_80"]]).all(axis=None)
