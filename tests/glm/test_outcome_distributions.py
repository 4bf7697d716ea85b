"""The forecast distributions of counts, shares and amounts, against SciPy and plain sums."""

import numpy as np
import pytest
from scipy import stats

from tslm.distributions.at_score import gamma_at_score, poisson_at_score
from tslm.distributions.compound import Compound
from tslm.distributions.outcomes import Amounts, Counts, Shares

P = np.array([0.001, 0.025, 0.1, 0.5, 0.9, 0.975, 0.999])
SCORES = np.linspace(-7, 7, 4_001)
MASS = stats.norm.pdf(SCORES) / stats.norm.pdf(SCORES).sum()


def compound(outcome, mean, scale, size, df=None):
    mean, scale, size = (np.full((1, 1, 1), float(value)) for value in (mean, scale, size))
    loc = stats.norm.ppf(mean) * np.hypot(1, scale) if isinstance(outcome, Shares) else np.log(mean)
    return Compound(outcome, mean, loc, scale, size, df)


def count_cdf(y, mean, scale, size):
    means = mean * np.exp(scale * SCORES)
    law = stats.poisson(means) if np.isinf(size) else stats.nbinom(size, size / (size + means))
    return law.cdf(np.reshape(y, (-1, 1))) @ MASS


@pytest.mark.parametrize("size", [np.inf, 40, 2, 0.2])
@pytest.mark.parametrize(
    ("mean", "scale"), [(0.01, 0.5), (0.7, 0.0), (4, 0.2), (4, 2.0), (60, 0.1), (2_000, 0.3)]
)
def test_count_quantiles_are_the_least_whole_numbers_that_reach_p(mean, scale, size):
    law = compound(Counts(), mean, scale, size)
    quantiles = law.quantile(P).ravel()
    assert (quantiles == np.rint(quantiles)).all()
    assert (quantiles >= 0).all()
    reached, before = (count_cdf(quantiles - gap, mean, scale, size) for gap in (0, 1))
    assert (reached >= P - 2e-4).all()
    assert (before <= P + 2e-4).all()
    assert law.cdf(quantiles[3]).item() == pytest.approx(reached[3], abs=2e-4)
    assert law.cdf(quantiles[3], strict=True).item() == pytest.approx(before[3], abs=2e-4)


def test_huge_counts_have_the_quantiles_of_their_mean():
    quantiles = compound(Counts(), 1e18, 0.4, np.inf).quantile(P).ravel()
    np.testing.assert_allclose(quantiles, 1e18 * np.exp(0.4 * stats.norm.ppf(P)), rtol=1e-6)


@pytest.mark.parametrize(
    ("mean", "scale", "trials"), [(0.3, 0.0, 1), (0.3, 0.2, 7), (0.98, 0.5, 49), (0.4, 0.3, 3_000)]
)
def test_share_quantiles_are_whole_successes(mean, scale, trials):
    law = compound(Shares(), mean, scale, trials)
    shares = law.quantile(P).ravel()
    successes = np.rint(shares * trials)[:, None]
    np.testing.assert_allclose(shares * trials, successes[:, 0])
    chances = stats.norm.cdf(law.loc.item() + scale * SCORES)
    assert chances @ MASS == pytest.approx(mean)
    reached = stats.binom.cdf(successes, trials, chances) @ MASS
    assert (reached >= P - 2e-4).all()
    assert (stats.binom.cdf(successes - 1, trials, chances) @ MASS <= P + 2e-4).all()
    assert law.cdf(shares[3]).item() == pytest.approx(reached[3], abs=2e-4)


@pytest.mark.parametrize("shape", [0.05, 0.6, 5, 4_000])
@pytest.mark.parametrize("scale", [0.0, 0.05, 0.4, 2.0])
def test_amount_quantiles_invert_the_mixture(shape, scale):
    quantiles = compound(Amounts(), 30, scale, shape).quantile(P).ravel()
    law = stats.gamma(shape, scale=30 * np.exp(scale * SCORES) / shape)
    np.testing.assert_allclose(law.cdf(quantiles[:, None]) @ MASS, P, atol=2e-4)


def test_an_estimated_shape_widens_amounts_as_t_widens_the_normal():
    law = compound(Amounts(), 1, 0.0, 1e8, df=np.array([6.0]))
    quantiles = law.quantile(P).ravel()
    np.testing.assert_allclose((quantiles[1:] - 1) * 1e4, stats.t.ppf(P[1:], 6), atol=2e-3)
    assert law.cdf(quantiles[1]).item() == pytest.approx(P[1], abs=1e-6)


@pytest.mark.parametrize("mean", [1e-4, 0.8, 9.9, 10, 35, 1e6])
def test_poisson_draws_have_poisson_probabilities(mean):
    p = (np.arange(20_000) + 0.5) / 20_000
    counts = poisson_at_score(stats.norm.ppf(p), np.array([mean]))
    assert (np.diff(counts) >= 0).all()
    assert (stats.poisson.cdf(counts, mean) >= p - 1e-4).all()
    assert (stats.poisson.cdf(counts - 1, mean) <= p + 1e-4).all()


def test_gamma_draws_have_gamma_probabilities():
    shape, scores = np.array([[0.02], [0.5], [3], [1e5]]), np.linspace(-4, 6, 99)
    shares = stats.gamma.cdf(gamma_at_score(scores, shape), shape, scale=1 / shape)
    assert np.abs(shares - stats.norm.cdf(scores)).max() < 5e-4
    np.testing.assert_allclose(gamma_at_score(scores, np.array([np.inf])), 1)
