"""Response transformations, their inverses, and the feedback from a lagged response."""

import numpy as np
import pandas as pd
import pytest
from formula_helpers import evaluate
from numpy.testing import assert_allclose

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {"y": rng.uniform(2, 8, 30), "pop": rng.uniform(1, 3, 30), "x": rng.normal(size=30)},
    index=pd.period_range("2020", periods=30, freq="Q"),
)
Y = FRAME.y.to_numpy()[None]
ELEMENTWISE = [
    *("log(y)", "log2(y + 1)", "log10(2 * y) / 3", "log1p(y)", "sqrt(y)", "exp(-y)", "y / 1000"),
    *("box_cox(y, 0.3)", "box_cox(y, -0.5)", "box_cox(y, 0)", "box_cox(y)", "scale(y)", "1 / y"),
    *("scaled_logit(y, 1, 9)", "log((y - 1) / (9 - y))", "log(y / pop)", "I((y - 5)^3)", "2^y"),
    *("10 - y", "y * x", "sqrt(log(y))", "y^-0.5", "y - lag(pop, 0)"),
]


def transform_of(left):
    fit = evaluate(f"{left} ~ 1", FRAME)
    return fit, fit.recipe.response.transform(fit.sheet, fit.state)


@pytest.mark.parametrize("left", ELEMENTWISE)
def test_the_map_its_inverse_and_its_slope_agree(left):
    fit, transform = transform_of(left)
    assert_allclose(transform.forward(Y), fit.z, rtol=1e-12, atol=1e-14)
    assert_allclose(transform.inverse(np.stack([fit.z] * 2))[1], Y, rtol=1e-11)
    slope = (transform.forward(Y + 1e-6) - transform.forward(Y - 1e-6)) / 2e-6
    assert (transform.increasing == (slope > 0)).all()
    jacobian = fit.recipe.response.log_jacobian(fit.sheet, fit.state)
    assert_allclose(0 if jacobian is None else jacobian, np.log(abs(slope)), atol=1e-6)


@pytest.mark.parametrize("left", ELEMENTWISE)
def test_the_mean_matches_quadrature_for_a_small_variance(left):
    fit, transform = transform_of(left)
    points, weights = np.polynomial.hermite_e.hermegauss(20)
    sd = 1e-3 * np.abs(transform.forward(Y + 0.01) - fit.z) / 0.01
    exact = np.tensordot(weights, transform.inverse(fit.z + points[:, None, None] * sd), 1)
    shift = exact / weights.sum() - Y
    assert_allclose(transform.mean(fit.z, sd**2) - Y, shift, rtol=2e-2, atol=1e-12)


@pytest.mark.parametrize(
    ("left", "mean"),
    [
        ("log(y)", np.e),
        ("log1p(y)", np.e - 1),
        ("box_cox(y, 0)", np.e),
        ("2 * log(y / 3)", 3 * np.e**0.25),
    ],
)
def test_the_mean_under_a_log_is_exact(left, mean):
    assert_allclose(transform_of(left)[1].mean(np.zeros(1), np.full(1, 2.0)), mean)


@pytest.mark.parametrize(
    ("left", "past", "limit"),
    [
        ("sqrt(y)", -1, 0),
        ("box_cox(y, 0.5)", -3, 0),
        ("box_cox(y, -0.5)", 3, np.inf),
        ("1 / y", -1, np.inf),
    ],
)
def test_past_the_range_is_the_limit(left, past, limit):
    assert transform_of(left)[1].inverse(np.array([past], dtype=float)) == limit


def test_past_the_domain_is_infinite_on_that_side():
    outside = np.array([-1.0, 10.0])
    assert transform_of("scaled_logit(y, 1, 9)")[1].forward(outside).tolist() == [-np.inf, np.inf]
    assert transform_of("1 / y")[1].forward(outside).tolist() == [np.inf, 0.1]


@pytest.mark.parametrize(
    "left", ["diff(y)", "100 * diff(log(y), 4)", "diff(diff(sqrt(y), 4))", "log(y / lag(y))"]
)
def test_undifferencing_returns_to_the_response(left):
    fit = evaluate(f"{left} ~ 1", FRAME)
    response = fit.recipe.response
    u = response.undifference(fit.z, fit.sheet, fit.state)
    transform = response.transform(fit.sheet, fit.state)
    assert response.is_differenced
    assert_allclose((transform.inverse(u) if transform else u)[:, 5:], Y[:, 5:])


@pytest.mark.parametrize(
    ("text", "stride", "gain", "own", "columns"),
    [
        ("y ~ x + lag(y, c(2, 4))", 2, 1, (), ((2, 2, 1), (3, 4, 1))),
        ("log(y) ~ log(lag(y)) + lag(log(y), '1 year')", 1, 1, (), ((1, 1, 1), (2, 4, 1))),
        ("y / 10 ~ I(x - 2 * lag(y))", 1, 1, (), ((1, 1, -20),)),
        ("diff(diff(y, 4)) ~ 1", 1, 1, ((1, 1), (4, 1), (5, -1)), ()),
        ("4 * diff(log(y)) ~ lag(diff(log(y)))", 1, 0.25, ((1, 1),), ((1, 1, 1), (1, 2, -1))),
    ],
)
def test_linear_feedback(text, stride, gain, own, columns):
    found = evaluate(text, FRAME).recipe.recursion
    assert found.is_linear
    assert (found.stride, found.gain, found.own, found.columns) == (stride, gain, own, columns)


@pytest.mark.parametrize(
    "text",
    [
        *("log(y) ~ lag(y)", "y ~ I(lag(y)^2)", "y ~ x:lag(y)", "y ~ I(x * lag(y))"),
        *("y ~ offset(lag(y))", "y / lag(y) ~ 1", "y / pop ~ lag(y)", "y ~ spline(lag(y), df = 2)"),
    ],
)
def test_other_feedback_is_not_linear(text):
    found = evaluate(text, FRAME).recipe.recursion
    assert (found.stride, found.is_linear) == (1, False)
