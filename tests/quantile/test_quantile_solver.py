"""The quantile solver reaches the optimum that a general linear programme finds."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog

from tslm.distributions.quantile_curve import QuantileCurve
from tslm.estimators.quantile.solver import check_loss, solve_quantiles
from tslm.linalg import Design, solve

LEVELS = (0.025, 0.5, 0.8, 0.999)


def solved(x, y, intercept):
    design, used = Design.from_dense(x[None], 1, intercept), np.ones((1, len(y)), dtype=bool)
    coef, is_solved = solve_quantiles(design, y[None], used, solve(design, y[None], used), LEVELS)
    assert is_solved.all()
    return coef[0]


def least_loss(x, y, level):
    dual = linprog(-y, A_eq=x.T, b_eq=(1 - level) * x.sum(axis=0), bounds=(0, 1))
    return -dual.fun - (1 - level) * y.sum()


@pytest.mark.parametrize("n", [7, 60, 1_200])
@pytest.mark.parametrize(
    "kind",
    ["heavy tails", "ties", "mostly zero", "mostly exact", "outlier", "spike", "no constant"],
)
def test_the_result_is_an_optimal_vertex(kind, n):
    rng = np.random.default_rng(n)
    x = np.column_stack([np.ones(n), rng.normal(size=(n, 3))])
    y = x.sum(axis=1) + rng.standard_t(1.5, n) * np.exp(x[:, 1])
    if kind in ("ties", "mostly zero"):
        x[:, 1:] = x[:, 1:] > 0
        y = rng.poisson(2 if kind == "ties" else 0.1, n).astype(float)
    elif kind == "mostly exact":
        y = x.sum(axis=1) + 1e3 * (np.arange(n) % 7 == 0)
    elif kind == "outlier":
        y[0] = 1e7
    elif kind == "spike":
        x[:, 3] = np.arange(n) == 2
    elif kind == "no constant":
        x = x[:, 1:]
    for level, coef in zip(LEVELS, solved(x, y, kind != "no constant"), strict=True):
        residuals = y - x @ coef
        assert check_loss(residuals, level) == pytest.approx(least_loss(x, y, level), 1e-9, 1e-9)
        on_plane = np.abs(residuals) < 1e-11 * (1 + np.abs(coef).sum())
        assert np.linalg.matrix_rank(x[on_plane]) == np.linalg.matrix_rank(x)


def test_an_outlier_moves_no_digit_however_far_it_goes():
    rng = np.random.default_rng(0)
    x, y = np.column_stack([np.ones(300), rng.normal(size=300)]), rng.normal(size=300)
    near, far = (solved(x, np.r_[size, y[1:]], True)[:3] for size in (50.0, 1e14))
    np.testing.assert_allclose(far, near, rtol=1e-10)


def test_the_curve_reproduces_a_normal_distribution():
    levels, p = (0.025, 0.1, 0.5, 0.9, 0.975), np.array([1e-4, 0.3, 0.5, 0.96, 0.9999])
    curve = QuantileCurve(levels, stats.norm.ppf(levels, 3, 2).reshape(5, 1, 1, 1), 1.5)
    np.testing.assert_allclose(curve.quantile(p).ravel(), stats.norm.ppf(p, 3, 3))
    assert curve.mean().item() == pytest.approx(3)
    for x in (-9.0, 2.0, 20.0):
        assert curve.cdf(np.array(x)).item() == pytest.approx(stats.norm.cdf(x, 3, 3))


@pytest.mark.parametrize("stretch", [1.0, 1.3])
def test_a_skewed_curve_has_the_mean_of_its_quantiles_and_its_point_mass(stretch):
    values = np.array([0.0, 0.0, 0.0, 4.0, 9.0]).reshape(5, 1, 1, 1)
    curve = QuantileCurve((0.025, 0.1, 0.5, 0.9, 0.975), values, stretch)
    quantiles = curve.quantile((np.arange(100_000) + 0.5) / 100_000)
    assert curve.mean().item() == pytest.approx(quantiles.mean(), rel=1e-4)
    assert curve.cdf(np.zeros(1)).item() == pytest.approx(0.5)
    assert curve.cdf(np.zeros(1), strict=True).item() == 0
