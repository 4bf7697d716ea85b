"""Priors and gradients, which need no sampler."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tslm.errors import TslmError
from tslm.estimators.bayes.collapsed import Collapsed
from tslm.estimators.bayes.model import Model
from tslm.estimators.bayes.posterior import highest_density
from tslm.estimators.bayes.priors import Prior
from tslm.estimators.bayes.rowwise import Rowwise
from tslm.estimators.bayes.scalars import Scalar
from tslm.estimators.inputs import Grouping, Sample
from tslm.estimators.mixed.rows import UnitRows
from tslm.linalg import Design

FAMILIES = [
    stats.norm(1, 2), stats.halfnorm(scale=3), stats.expon(1, 2), stats.uniform(-1, 4),
    stats.laplace(0, 2), stats.cauchy(1, 2), stats.halfcauchy(0, 5), stats.t(df=3, scale=2),
    stats.gamma(2.5, scale=2), stats.invgamma(3, scale=2), stats.lognorm(0.5, scale=2),
    stats.beta(2, b=5), stats.truncnorm(-1, 2, 1, 3), stats.logistic(1, 2), stats.weibull_max(2),
]  # fmt: skip


@pytest.mark.parametrize("frozen", FAMILIES, ids=lambda frozen: frozen.dist.name)
def test_a_prior_has_scipys_density(frozen):
    scalar = Scalar("b", Prior.of(frozen, "b"), guess=frozen.ppf(0.4))
    x = np.array([-1.0, 0.2, 1.3])
    value, slope, density, pull = np.array([scalar(at) for at in x]).T
    expected = frozen.logpdf(value) + np.log(np.abs(slope))
    assert_allclose(density - density[0], expected - expected[0], atol=1e-10)
    change = np.array([np.subtract(scalar(at + 1e-5), scalar(at - 1e-5)) for at in x]) / 2e-5
    assert_allclose(change[:, [0, 2]].T, [slope, pull], atol=1e-5)


@pytest.mark.parametrize(
    "prior", [3.0, "normal", stats.norm, stats.poisson(2), stats.norm(0, -1), stats.norm([0, 1], 1)]
)
def test_what_is_no_prior_is_refused(prior):
    with pytest.raises(TslmError, match="prior for 'b'"):
        Prior.of(prior, "b")


def make_model(widths=(), student=False, spread=False, priors=None):
    rng, n = np.random.default_rng(0), 40
    x, names = np.dstack([np.ones((1, n)), rng.normal(2, 1, (1, n, 2))]), ("(Intercept)", "a", "b")
    groupings = []
    for name, q in zip("gh", widths, strict=False):
        codes = np.append(rng.integers(4, size=n - 1), 4)[None]
        groupings.append(Grouping(name, tuple(range(5)), codes, names[:q], x[..., :q]))
    sample = Sample(
        Design.from_dense(x, 1, True), names, rng.normal(size=(1, n)), np.ones((1, n), bool),
        np.arange(n)[None], np.array([n]), None, rng.uniform(1, 2, (1, n)), None, tuple(groupings),
        x[..., :2] if spread else None, names[:2],
    )  # fmt: skip
    chosen = {name: Prior.of(prior, name) for name, prior in (priors or {}).items()}
    return Model.of(UnitRows.of(sample), sample, names, chosen, student)


@pytest.mark.parametrize(
    "options",
    [
        {"priors": {"a": stats.gamma(2), "(Intercept)": stats.t(3), "b": stats.norm(1, 2)}},
        {"widths": (1,)},
        {"widths": (2,), "priors": {"sd[(Intercept) | g]": stats.gamma(2)}},
        {"widths": (3,), "priors": {"a": stats.gamma(2)}},
        {"widths": (1,), "priors": dict.fromkeys(["(Intercept)", "a", "b"], stats.t(3))},
        {"widths": (3, 1), "student": True},
        {"widths": (2,), "spread": True, "priors": {"sigma[a]": stats.halfnorm()}},
    ],
)
def test_gradients_equal_differences(options):
    model = make_model(**options)
    densities = [Rowwise(model)]
    if not {"student", "spread"} & set(options):
        densities.append(Collapsed(model, model.sigma))
    for density in densities:
        point = np.random.default_rng(1).normal(0, 0.5, density.size)
        steps = 1e-6 * np.eye(density.size)
        expected = [(density(point + s)[0] - density(point - s)[0]) / 2e-6 for s in steps]
        assert_allclose(density(point)[1], expected, atol=1e-5, rtol=1e-6)


def test_the_short_form_is_the_same_density():
    model, rng = make_model(priors={"a": stats.norm(1, 0.1)}), np.random.default_rng(3)
    density = Collapsed(model, model.sigma)
    origin, point, axes = rng.normal(size=4), rng.normal(size=4), rng.normal(0, 0.3, (4, 4))
    value, gradient = density(origin + axes @ point)
    assert_allclose(
        np.append(*density.in_coordinates(origin, axes)(point)), [value, *gradient @ axes]
    )


@pytest.mark.parametrize("q", [1, 2, 3])
def test_integrating_out_the_effects_gives_the_marginal_normal_density(q):
    model, gaps = make_model(widths=(q,)), []
    density, rows, factor = Collapsed(model, model.sigma), model.rows, model.rows.factors[0]
    for point in np.random.default_rng(2).normal(0, 0.5, (3, density.size)):
        sigma, _, sigma_prior, _ = model.sigma(point[3])
        root, root_prior, _ = model.covariances[0](point[4:])
        # The coefficients are affine in their positions, so differences give the Jacobian.
        moved = point + np.eye(4, density.size, -1)
        vector, *others = density.vectors(moved, [np.tile(root, (4, 1, 1))])
        mean_prior = model.mean(vector[:3])[1] + np.linalg.slogdet((others - vector)[:, :3])[1]
        z = factor.z @ model.covariances[0].basis @ root
        v = np.equal.outer(factor.codes, factor.codes) * (z @ z.T) + np.diag(
            sigma**2 / rows.weights
        )
        log_lik = stats.multivariate_normal(rows.x @ model.mean.to_coef @ vector, v).logpdf(rows.y)
        gaps.append(density(point)[0] - log_lik - mean_prior - sigma_prior - root_prior)
    assert np.ptp(gaps) < 1e-9


def test_the_highest_density_interval_of_an_exponential_starts_at_zero():
    draws = stats.expon.ppf((np.arange(10_000) + 0.5) / 10_000)
    assert_allclose(highest_density(draws, 0.9), [0, np.log(10)], atol=1e-3)
