import numpy as np
import pytest
from backtest_helpers import BANDS, ar_noise, as_panel, reference, sales
from numpy.testing import assert_allclose
from scipy.linalg import toeplitz
from scipy.stats import multivariate_normal

import tslm
from tslm import TSLM

ARIMA = reference("autoregressive")


@pytest.mark.parametrize("case", ARIMA["cases"], ids=lambda c: f"{c['formula']} {c['order']}")
def test_agrees_with_arima(case):
    data = tslm.datasets.load(case["data"]).astype(float)
    response = case["formula"].split()[0]
    data.iloc[np.array(case["missing"], int) - 1, data.columns.get_loc(response)] = np.nan
    fit = TSLM(case["formula"], errors=f"ar({case['order']})").fit(data.iloc[:-6])
    tidy, glance = fit.tidy(), fit.glance()
    assert tidy["term"].iloc[-1] == f"ar{case['order']}"
    assert_allclose(tidy["estimate"], case["estimate"], rtol=1e-4)
    assert_allclose(tidy["std_error"], case["std_error"], rtol=1e-3)
    assert_allclose(glance["log_lik"], case["log_lik"], atol=1e-6)
    assert_allclose(glance["sigma2"], case["sigma2"], rtol=1e-5)
    assert_allclose(fit.augment()[".innov"], np.array(case["innovations"], float), atol=1e-3)
    assert fit.ljung_box()["dof"].item() == case["order"]
    forecast = fit.forecast(new_data=data.iloc[-6:]).to_frame()
    assert_allclose(forecast[".mean"], case["mean"], rtol=1e-5)


@pytest.mark.parametrize("search", ARIMA["searches"], ids=lambda search: search["data"])
def test_the_order_is_chosen_by_aicc(search):
    data, formula = tslm.datasets.load(search["data"]), search["formula"]
    glance = TSLM(formula, errors="ar").fit(data).glance()
    assert glance["ar_order"].item() == np.argmin(search["AICc"])
    assert_allclose(glance["AICc"], min(search["AICc"]), atol=1e-3)
    assert_allclose(TSLM(formula).fit(data).glance()["AICc"], search["AICc"][0], atol=1e-3)


def test_best_picks_the_autoregressive_fit():
    data = as_panel(ar_noise(np.random.default_rng(0), (3, 100), 0.9))
    fit = tslm.model(data, plain=TSLM("y ~ trend()"), ar=TSLM("y ~ trend()", errors="ar(1)"))
    assert set(fit.best("AICc").glance()[".model"]) == {"ar"}


def test_weighted_likelihood_across_gaps_is_the_normal_density():
    data = sales().sample(frac=0.7, random_state=1).sort_index()
    fit = TSLM("y ~ x", weights="w", errors="ar(1)").fit(data)
    (constant, slope, phi), glance = fit.tidy()["estimate"], fit.glance().iloc[0]
    steps, scale = data.index.asi8 - data.index.asi8[0], data["w"].to_numpy() ** -0.5
    covariance = toeplitz(phi ** np.arange(steps[-1] + 1))[np.ix_(steps, steps)] / (1 - phi**2)
    covariance *= glance["sigma2"] * np.outer(scale, scale)
    density = multivariate_normal(constant + slope * data["x"], covariance).logpdf(data["y"])
    assert_allclose(glance["log_lik"], density, rtol=1e-10)


@pytest.mark.parametrize("errors", ["ar(2)", "ar"])
def test_a_ragged_panel_equals_its_series_alone(errors):
    rng = np.random.default_rng(1)
    y = np.vstack([ar_noise(rng, (1, 70), phi) for phi in (0, 0.8, [1.2, -0.6])])
    data = as_panel(y).iloc[9:-5].sample(frac=0.9, random_state=0)
    spec = TSLM("y ~ trend()", errors=errors)
    fit = spec.fit(data)
    table, tidy = fit.forecast(h=5).to_frame(), fit.tidy()
    for key in range(3):
        alone = spec.fit(data.loc[key])
        expected = alone.forecast(h=5).to_frame()[BANDS]
        assert_allclose(table.loc[table["id"] == key, BANDS], expected, atol=1e-4)
        assert list(tidy.loc[tidy["id"] == key, "term"]) == list(alone.tidy()["term"])


def test_steps_and_totals_cover():
    y = ar_noise(np.random.default_rng(2), (600, 106), 0.6)
    history = y[:, :100].copy()
    history[::2, -1] = np.nan
    forecast = TSLM("y ~ trend()", errors="ar(1)").fit(as_panel(history)).forecast(h=6)
    assert forecast.accuracy(as_panel(y), by=".h")["coverage_95"].between(0.915, 0.975).all()
    assert 0.915 < forecast.total().accuracy(as_panel(y), by=".model")["coverage_95"].item() < 0.975


def test_simulated_paths_match_the_intervals():
    data = sales()
    data.iloc[-2, 0] = np.nan
    fit = TSLM("y ~ trend() + season()", errors="ar(2)").fit(data)
    table = fit.forecast(h=4).to_frame()
    paths = fit.generate(h=4, times=5000, seed=0).groupby("time")[".sim"]
    assert_allclose(paths.quantile(0.9), table[".upper_80"], atol=0.3)
    assert_allclose(paths.quantile(0.1), table[".lower_80"], atol=0.3)


def test_future_weights_scale_the_errors():
    fit = TSLM("y ~ trend() + season()", weights="w", errors="ar(1)").fit(sales())
    exact = fit.forecast(h=2, new_data={"w": 4}).to_frame()[BANDS]
    simulated = fit.forecast(new_data={"w": [4, 1]}).to_frame()[BANDS]
    assert_allclose(simulated[:1], exact[:1], atol=0.15)
    assert_allclose(simulated[1:], fit.forecast(h=2).to_frame()[BANDS][1:], atol=0.3)


def test_order_zero_forecasts_as_least_squares():
    data = as_panel(np.random.default_rng(1).normal(size=(1, 30)))
    plain, zero = (TSLM("y ~ trend()", errors=e).fit(data) for e in (None, "ar"))
    assert zero.glance()["ar_order"].item() == 0
    assert_allclose(zero.forecast(h=3).to_frame()[BANDS], plain.forecast(h=3).to_frame()[BANDS])


def test_hard_series_give_finite_forecasts():
    step = np.arange(60.0)
    noise = np.random.default_rng(3).normal(size=60)
    y = np.vstack([2 * step, 0 * step, np.sin(step), step**3, 1e9 + noise, noise.cumsum().cumsum()])
    table = TSLM("y ~ trend()", errors="ar(2)").fit(as_panel(y)).forecast(h=1).to_frame()
    assert np.isfinite(table[BANDS]).all(axis=None)
    assert_allclose(table.loc[0, BANDS].astype(float), 120)
    assert_allclose(table[".mean"][2], np.sin(60), atol=1e-3)


def test_bad_use_is_named():
    with pytest.raises(tslm.TslmError, match="usable rows"):
        TSLM("y ~ x", errors="ar(3)").fit(sales(n=5))
    with pytest.raises(tslm.TslmError, match="limit"):
        TSLM("y ~ x", errors="ar(500)").fit(sales())
    with pytest.raises(tslm.TslmError, match="vcov"):
        TSLM("y ~ x", errors="ar(1)").fit(sales()).tidy(vcov="HAC")


def test_a_refit_to_two_rows_keeps_the_forecast():
    # An AR(1) forecast starts from the last row alone, and two rows cannot give a new variance.
    data = as_panel(ar_noise(np.random.default_rng(0), (2, 60), 0.6))
    fit = TSLM("y ~ trend()", errors="ar(1)").fit(data)
    again = fit.refit(data.groupby("id").tail(2))
    assert_allclose(*(each.forecast(h=3).to_frame()[BANDS] for each in (again, fit)))
