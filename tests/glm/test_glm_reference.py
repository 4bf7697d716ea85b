"""GLM against R's glm and MASS::glm.nb, and its marginal effects against statsmodels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tslm
from tslm import GLM, TSLM

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "glm.json").read_text())
SIMULATED = pd.DataFrame(REFERENCE["data"], dtype=float).set_index(
    pd.period_range("2000Q1", periods=84, freq="Q", name="time")
)
SPECTOR = tslm.datasets.load("spector")
GRADE = "GRADE ~ GPA + TUCE + PSI"


@pytest.mark.parametrize(
    "case", REFERENCE["cases"], ids=lambda c: f"{c['family']} {c['link']} {c['formula']}"
)
def test_fits_agree_with_r(case):
    is_spector = case["data"] == "spector"
    past, future = (SPECTOR, SPECTOR[:4]) if is_spector else (SIMULATED[:80], SIMULATED[80:])
    fit = GLM(case["formula"], case["family"], case["link"], weights=case["weights"]).fit(past)
    tidy, glance, rows = fit.tidy(), fit.glance().iloc[0], fit.augment()[:4]
    for name in ("estimate", "std_error"):
        assert_allclose(tidy[name], case[name], rtol=1e-6)
    assert_allclose(tidy["p_value"], case["p_value"], rtol=1e-6, atol=1e-9)
    assert_allclose(fit.tidy(vcov="HC0")["std_error"], case["hc0"], rtol=1e-6)
    for name in ("deviance", "null_deviance", "dispersion", "log_lik", "theta"):
        if case[name] is not None:
            assert glance[name] == pytest.approx(case[name], rel=1e-6), name
    constant = glance["n"] * (1 + np.log(2 * np.pi))
    assert glance["AIC"] + constant == pytest.approx(case["aic"], rel=1e-6)
    assert_allclose(rows[".fitted"], case["fitted"], rtol=1e-6)
    assert_allclose(rows[".innov"], case["pearson"], rtol=1e-6, atol=1e-8)
    assert_allclose(fit.forecast(new_data=future).to_frame()[".mean"], case["mean"], rtol=1e-6)


@pytest.mark.filterwarnings("ignore:The .* link function does not respect")
@pytest.mark.parametrize("case", REFERENCE["cases"][3::4], ids=lambda case: case["formula"])
def test_the_statsmodels_result_is_the_same_fit(case):
    spec = GLM(case["formula"], case["family"], case["link"], weights=case["weights"])
    result = spec.fit(SIMULATED[:80]).to_statsmodels()
    assert_allclose(result.params, case["estimate"], rtol=1e-6)
    assert_allclose(result.bse, case["std_error"], rtol=1e-6)


def test_the_equation_is_on_the_link_s_scale():
    assert GLM(GRADE, "binomial").fit(SPECTOR).equation().startswith("logit(E[GRADE]) = -13.02 + ")


def test_confidence_bands_are_r_s_limits_through_the_link():
    case = REFERENCE["cases"][0]
    fit = GLM(GRADE, "binomial").fit(SPECTOR)
    band = fit.forecast(new_data=SPECTOR[:4], interval="confidence").to_frame()
    reach = stats.norm.ppf(0.975) * np.array(case["eta_error"])
    assert_allclose(band[".lower_95"], stats.logistic.cdf(case["eta"] - reach), rtol=1e-6)
    assert_allclose(band[".upper_95"], stats.logistic.cdf(case["eta"] + reach), rtol=1e-6)


@pytest.mark.parametrize(
    ("link", "estimates", "effects"),
    [
        ("logit", [-13.02135, 2.82611, 0.09516, 2.37869], [0.53386, 0.01798, 0.44934]),
        ("probit", [-7.45232, 1.62581, 0.05173, 1.42633], [0.53335, 0.01697, 0.46791]),
    ],
)
def test_spector_s_published_figures(link, estimates, effects):
    fit = GLM(GRADE, "binomial", link).fit(SPECTOR)
    assert_allclose(fit.tidy()["estimate"], estimates, atol=6e-6)
    table = fit.marginal_effects()
    assert list(table["term"]) == ["GPA", "TUCE", "PSI"]
    assert_allclose(table["estimate"], effects, atol=6e-6)


@pytest.mark.parametrize("at", ["mean", "overall"])
@pytest.mark.parametrize(
    ("response", "family", "link", "theirs"),
    [
        ("yes", "binomial", "logit", ("Binomial", "Logit")),
        ("yes", "binomial", "probit", ("Binomial", "Probit")),
        ("yes", "binomial", "cloglog", ("Binomial", "CLogLog")),
        ("count", "poisson", "log", ("Poisson", "Log")),
        ("amount", "gamma", "log", ("Gamma", "Log")),
    ],
)
def test_marginal_effects_agree_with_statsmodels(at, response, family, link, theirs):
    import statsmodels.api as sm

    kind = getattr(sm.families, theirs[0])(getattr(sm.families.links, theirs[1])())
    other = sm.GLM(SIMULATED[response], sm.add_constant(SIMULATED[["x", "t"]]), kind).fit(tol=1e-13)
    table = GLM(f"{response} ~ x + t", family, link).fit(SIMULATED).marginal_effects(at)
    assert_allclose(table["estimate"], other.get_margeff(at).margeff, rtol=1e-5)
    assert_allclose(table["std_error"], other.get_margeff(at).margeff_se, rtol=1e-5)


def test_the_gaussian_family_is_least_squares():
    formula = "log(amount) ~ trend() + season() + lag(log(amount))"
    ours, plain = (spec.fit(SIMULATED) for spec in (GLM(formula, "gaussian"), TSLM(formula)))
    for table in (
        lambda fit: fit.tidy(vcov="HAC", conf_level=0.9),
        lambda fit: fit.glance()[["log_lik", "AICc"]],
        lambda fit: fit.forecast(h=6).to_frame(),
        lambda fit: fit.forecast(h=6).total().to_frame(),
    ):
        assert_allclose(*(table(fit).select_dtypes("number") for fit in (ours, plain)), rtol=1e-8)
