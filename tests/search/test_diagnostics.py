"""Residual tests, inflation, influence and robust errors against R and statsmodels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tslm
from tslm import TSLM, TslmError

R = json.loads((Path(__file__).parents[1] / "reference/diagnostics.json").read_text())
MODELS = {
    "stocks": ("eu_stock_markets", None, "DAX ~ SMI + CAC + FTSE"),
    "no_intercept": ("eu_stock_markets", None, "DAX ~ 0 + CAC + FTSE"),
    "consumption": (
        "us_change",
        None,
        "Consumption ~ Income + Production + Unemployment + Savings",
    ),
    "short": ("us_change", 21, "Consumption ~ Income"),
    "beer": ("aus_production", None, "Beer ~ trend() + season()"),
    "curved": ("aus_production", None, "log(Beer) ~ poly(Gas, 2) + season() + Cement"),
}


@pytest.fixture(scope="module", params=MODELS)
def case(request):
    name, rows, formula = MODELS[request.param]
    return TSLM(formula).fit(tslm.datasets.load(name).iloc[:rows]), R["models"][request.param]


@pytest.fixture
def us_change():
    return tslm.datasets.load("us_change")


def outcomes(fit, **options):
    table = fit.diagnose(**options)
    return dict(zip(table["test"], table[["statistic", "p_value"]].to_numpy(), strict=True))


def test_every_test_equals_r(case):
    fit, expected = case
    found = outcomes(fit, lag=4)
    for test, values in expected["tests"].items():
        assert_allclose(found[test][0], values[0] if values else np.nan, rtol=1e-7, err_msg=test)
        # R takes Ljung-Box and Chow p-values from 1, which loses the smallest.
        atol = 1e-15 if test in ("ljung_box", "chow") else 0
        assert_allclose(found[test][1], values[1] if values else np.nan, 1e-6, atol, err_msg=test)
    third = outcomes(fit, tests="breusch_godfrey", order=3)["breusch_godfrey"]
    assert_allclose(third, expected["breusch_godfrey_3"], rtol=1e-6)
    pierce = fit.box_pierce(lag=6, dof=2).loc[0, ["bp_stat", "bp_pvalue"]].astype(float)
    assert_allclose(pierce, expected["box_pierce"], rtol=1e-6, atol=1e-15)


def test_white_equals_statsmodels(case):
    from statsmodels.regression.linear_model import OLS

    fit, _ = case
    x = fit.design_matrix().iloc[:, 2:].to_numpy()
    x = x[:, x.std(axis=0) > 0]
    x = np.column_stack([np.ones(len(x)), (x - x.mean(axis=0)) / x.std(axis=0)])
    a, b = np.triu_indices(x.shape[1])
    left, size, _ = np.linalg.svd(x[:, a] * x[:, b], full_matrices=False)
    expected = OLS(fit.residuals()[".innov"] ** 2, left[:, size > 1e-9 * size[0]], hasconst=True)
    assert_allclose(outcomes(fit)["white"][0], len(x) * expected.fit().rsquared, rtol=1e-7)


def test_white_p_value_equals_statsmodels(us_change):
    from statsmodels.stats.diagnostic import het_white

    fit = TSLM("Consumption ~ Income + Savings").fit(us_change)
    x = us_change[["Income", "Savings"]].assign(constant=1.0)
    assert_allclose(outcomes(fit)["white"], het_white(fit.residuals()[".resid"], x)[:2], rtol=1e-7)


def test_acf_vif_and_influence_equal_r(case):
    fit, expected = case
    for name in ("acf", "pacf"):
        assert_allclose(fit.acf(6)[name], expected[name], rtol=1e-7)
    assert_allclose(fit.vif()["vif"], expected["vif"] or [1.0], rtol=1e-8)
    rows = fit.influence().iloc[expected["rows"]]
    for name in ("leverage", "studentised_resid", "cooks_distance"):
        assert_allclose(rows[name], expected[name], rtol=1e-7)


def test_robust_errors_equal_sandwich(case):
    fit, expected = case
    for kind, errors in expected["errors"].items():
        assert_allclose(fit.tidy(vcov=kind)["std_error"], errors, rtol=1e-7, err_msg=kind)
    assert_allclose(fit.tidy(vcov="HAC", lags=9)["std_error"], expected["hac_9"], rtol=1e-7)


def test_weighted_fit_equals_r(us_change):
    data, expected = us_change.assign(w=1 / (1 + us_change["Income"] ** 2)), R["weighted"]
    fit = TSLM("Consumption ~ Income + Savings", weights="w").fit(data)
    found = outcomes(fit)
    for test, statistic in expected["statistics"].items():
        assert_allclose(found[test][0], statistic, rtol=1e-7, err_msg=test)
    assert_allclose(fit.vif()["vif"], expected["vif"], rtol=1e-8)
    for name in ("cooks_distance", "studentised_resid"):
        assert_allclose(fit.influence()[name][:5], expected[name], rtol=1e-7)
    for kind in ("HC3", "HAC"):
        assert_allclose(fit.tidy(vcov=kind)["std_error"], expected[kind], rtol=1e-7)


def test_normality_at_every_size_equals_r(us_change):
    frames = [
        pd.DataFrame(
            {"id": i, "t": range(x["n"]), "y": us_change[x["column"]].to_numpy()[: x["n"]]}
        )
        for i, x in enumerate(R["normality"])
    ]
    fit = TSLM("y").fit(pd.concat(frames), index="t", key="id")
    for test in ("shapiro_wilk", "anderson_darling"):
        expected = [x[test] or [np.nan] * 2 for x in R["normality"]]
        assert_allclose(fit.diagnose(test)[["statistic", "p_value"]], expected, rtol=1e-6)


def test_textbook_ljung_box(us_change):
    fit = TSLM(MODELS["consumption"][2]).fit(us_change)
    row = fit.ljung_box(lag=10, dof=5).iloc[0]
    assert_allclose([row["lb_stat"], row["lb_pvalue"]], [18.86532, 0.002036], rtol=2e-4)
    assert fit.ljung_box().loc[0, ["lag", "dof"]].tolist() == [8, 0]
    plain = tslm.ljung_box(fit.residuals()[".resid"], 10, 5)
    assert_allclose([plain["lb_stat"], plain["lb_pvalue"]], [row["lb_stat"], row["lb_pvalue"]])
    assert_allclose(tslm.box_pierce([1, 2, 3, 4], 1)["bp_stat"], 4 * 0.25**2)
    assert TSLM("Consumption ~ lag(Consumption, 1:2)").fit(us_change).ljung_box()["dof"][0] == 2


@pytest.mark.parametrize("n", [20, 21, 24, 37, 200])
def test_default_ljung_box_rejects_a_four_cycle(n):
    for cycle in ([1, 0, -1, 0], [3, 0, 0, 0], [1, 2, 3, 4]):
        fit = TSLM("y").fit(pd.DataFrame({"y": np.resize(cycle, n)}))
        assert fit.ljung_box()["lb_pvalue"][0] < 0.05


@pytest.mark.parametrize("absent", [True, False])
def test_residuals_pair_by_time(us_change, absent):
    gaps = us_change.index[[4, 5, 39, *range(89, 110)]]
    data = us_change.drop(gaps) if absent else us_change.drop(gaps).reindex(us_change.index)
    fit = TSLM("Consumption ~ Income").fit(data)
    assert_allclose(outcomes(fit, lag=8)["ljung_box"], R["gapped"]["ljung_box"], rtol=1e-6)
    assert_allclose(fit.acf(8)["acf"], R["gapped"]["acf"], rtol=1e-7)

    rows = data.dropna()
    x, t = (
        np.column_stack([np.ones(len(rows)), rows["Income"]]),
        us_change.index.get_indexer(rows.index),
    )
    e = rows["Consumption"].to_numpy() - x @ np.linalg.lstsq(x, rows["Consumption"], rcond=None)[0]
    scores = np.linalg.pinv(x) * e
    covariance = scores @ np.maximum(1 - np.abs(t[:, None] - t) / 6, 0) @ scores.T
    assert_allclose(fit.tidy(vcov="HAC", lags=5)["std_error"], np.sqrt(np.diag(covariance)))
    wider = np.column_stack([x, (t[:, None] - t == 1) @ e])
    explained = wider @ np.linalg.lstsq(wider, e, rcond=None)[0]
    assert_allclose(outcomes(fit)["breusch_godfrey"][0], len(e) * (explained @ explained) / (e @ e))


def test_sparse_and_long_lags_equal_direct_sums():
    from tslm.estimators.diagnostics.autocorrelation import autocorrelations

    rng = np.random.default_rng(0)
    for strides, lags in [([1, 2, 10**12], 30), ([1], 200), ([1, 1, 3], 200), ([1, 1, 2], 5)]:
        steps, values = rng.choice(strides, (2, 250)).cumsum(axis=1), rng.normal(size=(2, 250))
        for t, x, found in zip(steps, values, autocorrelations(values, steps, lags), strict=True):
            x, apart = x - x.mean(), t[:, None] - t
            for lag in (1, 2, lags):
                pairs = np.outer(x, x)[apart == lag]
                expected = pairs.sum() / (len(pairs) + lag) / x.var() if len(pairs) else np.nan
                assert_allclose(found[lag - 1], expected, atol=1e-12)


def test_a_spike_is_left_out(us_change):
    spiked = TSLM('Consumption ~ Income + spike("1980Q2")').fit(us_change)
    without = TSLM("Consumption ~ Income").fit(us_change.drop(us_change.index[41]))
    measures = ["leverage", "studentised_resid", "cooks_distance"]
    assert spiked.influence()[measures].isna().all(axis=1).to_numpy().nonzero()[0].tolist() == [41]
    assert_allclose(spiked.influence()["leverage"].dropna(), without.influence()["leverage"])
    for kind in ("HC2", "HC3"):
        errors = spiked.tidy(vcov=kind)["std_error"]
        assert_allclose(errors[:2], without.tidy(vcov=kind)["std_error"])
    found = tslm.subsets(us_change, 'Consumption ~ Income + spike("1980Q2")', min_terms=2)
    assert_allclose(found["CV"], without.glance()["CV"])
    assert_allclose(found["pred_r_squared"], spiked.glance()["pred_r_squared"])


VERBS = [
    lambda fit: fit.diagnose(order=2),
    lambda fit: fit.ljung_box(),
    lambda fit: fit.vif(),
    lambda fit: fit.influence(),
    lambda fit: fit.acf(5),
    lambda fit: fit.tidy(vcov="HAC"),
    lambda fit: fit.tidy(vcov="HC3"),
]


@pytest.mark.parametrize("spread", [5, 4000])
def test_a_ragged_panel_equals_its_series_alone(spread):
    rng = np.random.default_rng(spread)
    frames = []
    for name, n in zip("abcd", [30, 55, 140, 41], strict=True):
        t = rng.integers(spread) + np.sort(rng.choice(n + 6, n, replace=False))
        x = rng.normal(size=n)
        frames.append(pd.DataFrame({"id": name, "t": t, "x": x, "y": x + rng.normal(size=n)}))
    spec = TSLM("y ~ trend() + season(3) + x")
    together = spec.fit(pd.concat(frames), index="t", key="id")
    alone = [spec.fit(frame, index="t", key="id") for frame in frames]
    for verb in VERBS:
        expected = pd.concat(map(verb, alone)).select_dtypes("number")
        assert_allclose(verb(together).select_dtypes("number"), expected, rtol=1e-7)


def test_a_long_series_goes_through_in_slabs(monkeypatch):
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"x": rng.normal(size=5000), "y": rng.normal(size=5000)})
    expected = [verb(TSLM("y ~ x + season(3)").fit(data)).select_dtypes("number") for verb in VERBS]
    monkeypatch.setattr("tslm.linalg.design.SLAB_VALUES", 100)
    for verb, table in zip(VERBS, expected, strict=True):
        found = verb(TSLM("y ~ x + season(3)").fit(data)).select_dtypes("number")
        assert_allclose(found, table, rtol=1e-7)


def test_tests_ignore_the_origin_of_the_data(us_change):
    spec = TSLM("Consumption ~ Income + Savings")
    near, far = spec.fit(us_change).diagnose(), spec.fit(us_change + 1e6).diagnose()
    assert_allclose(far["statistic"], near["statistic"], rtol=1e-6)


def test_exact_and_failed_fits_give_nan():
    t = np.arange(30)
    data = pd.DataFrame({"id": ["exact"] * 30 + ["short"], "t": [*t, 0], "y": [*(0.1 * t), 1]})
    with pytest.warns(tslm.TslmWarning, match="failed"):
        fit = TSLM("y ~ trend()").fit(data, index="t", key="id")
    table = fit.diagnose()
    assert len(table) == 16
    assert table[["statistic", "p_value", "passed"]].isna().all().all()
    assert fit.ljung_box()["lb_stat"].isna().tolist() == [True, True]
    assert fit.influence()["cooks_distance"].isna().all()


def test_chow_counts_only_columns_that_each_half_has(us_change):
    data = us_change.assign(late=(np.arange(198) > 150) * 1.0)
    fit = TSLM("Consumption ~ Income + late").fit(data)
    split = TSLM("Consumption ~ Income * half + late").fit(data.assign(half=np.arange(198) < 99))
    small, large = fit.glance()["deviance"][0], split.glance()["deviance"][0]
    assert_allclose(outcomes(fit)["chow"][0], (small - large) / 2 / (large / 193))


def test_other_models_have_the_residual_tests(us_change):
    fit = TSLM("Consumption ~ Income", errors="ar(2)").fit(us_change)
    assert fit.diagnose()["test"].tolist() == ["ljung_box", "anderson_darling", "shapiro_wilk"]
    assert fit.ljung_box()["dof"][0] == 2
    for verb in (fit.vif, fit.influence, lambda: fit.diagnose("reset")):
        with pytest.raises(TslmError, match="least squares"):
            verb()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.diagnose(["whte"]), "Did you mean 'white'"),
        (lambda fit: fit.diagnose(alpha=5), "alpha"),
        (lambda fit: fit.diagnose(order=10**9), "order"),
        (lambda fit: fit.ljung_box(lag=0), "lag"),
        (lambda fit: fit.ljung_box(lag=10**12), "198"),
        (lambda fit: fit.ljung_box(lag=3, dof=3), "dof"),
        (lambda fit: fit.tidy(vcov="HC9"), "vcov"),
        (lambda _: tslm.ljung_box(["a", "b"]), "numbers"),
        (lambda _: tslm.ljung_box([1, np.inf, 2]), "infinite"),
    ],
)
def test_bad_arguments(us_change, call, message):
    with pytest.raises(TslmError, match=message):
        call(TSLM("Consumption ~ Income").fit(us_change))
