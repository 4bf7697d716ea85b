"""The batched algebra of the automatic model, against dense textbook formulas."""

import numpy as np
import pytest
from scipy import linalg, stats

from tslm.estimators.auto import priors
from tslm.estimators.auto.members import Members, members_of, window_whiteners
from tslm.estimators.auto.mixture import Mixture
from tslm.estimators.auto.one_step import one_step
from tslm.estimators.auto.paths import correlated
from tslm.estimators.auto.prediction import Predictor
from tslm.estimators.auto.scales import Units
from tslm.estimators.auto.weighing import Weights, Window
from tslm.estimators.auto.whitening import whiten

PRIOR = priors._QUARTERLY
N_MEMBERS = len(members_of(PRIOR).noise)
RANDOM_WALK = PRIOR.n_members + 3


def covariance(member, times):
    """Of the changes since times[0]."""
    lags = times[:, None] - times
    gamma = members_of(PRIOR).variogram(np.array([member]), lags)[0]
    return gamma[1:, :1] + gamma[:1, 1:] - gamma[1:, 1:]


def predictor_of(member, values, observed, first, n_steps):
    rest = np.repeat((values * observed)[None, None], 3, axis=1)
    window = Window(observed[None], rest, np.zeros((1, len(values), 0)), np.ones((1, len(values))))
    members = np.broadcast_to(np.arange(N_MEMBERS) == member, (1, 3, N_MEMBERS)).astype(float)
    weights = Weights(np.array([[1.0, 0, 0]]), members)
    return Predictor(PRIOR, window, weights, np.array([first]), n_steps)


def conditional(member, values, observed, future):
    past = -np.flatnonzero(observed)
    joint, n = covariance(member, np.concatenate([past, future])), len(past) - 1
    gain = np.linalg.solve(joint[:n, :n], joint[:n, n:]).T
    changes = values[observed][1:] - values[0]
    return values[0] + gain @ changes, joint[n:, n:] - gain @ joint[:n, n:]


def test_a_damped_slope_has_the_variogram_of_a_summed_ar1():
    zero, phi = np.zeros((1, 1)), 0.8
    members = Members(zero, zero, (), zero + 2.0, zero + phi, zero, ())
    expected = [linalg.toeplitz(2.0 * phi ** np.arange(k)).sum() / 2 for k in range(1, 9)]
    assert members.variogram(np.array([0]), np.arange(1, 9))[0] == pytest.approx(expected)


def test_whitening_gives_the_exact_likelihood_with_gaps_and_ragged_lengths():
    rng = np.random.default_rng(0)
    values, whiteners = rng.normal(size=(12, 1, 40)).cumsum(axis=2), window_whiteners(PRIOR)[:6]
    observed = (rng.random((12, 40)) > 0.2) & (np.arange(40) < rng.integers(9, 41, (12, 1)))
    seen = []
    for chunk in whiten(whiteners, values, observed):
        for at, series in enumerate(chunk.series):
            kept, n = values[series, 0, observed[series]], chunk.inside[at].sum()
            seen.append(series)
            for member in range(6):
                matrix = covariance(member, -np.flatnonzero(observed[series]))
                expected = stats.multivariate_normal(cov=matrix).logpdf(kept[1:] - kept[0])
                log_det = -2 * np.log(np.diagonal(whiteners[member], 1)[:n]).sum()
                misfit = (chunk.errors[member, at] ** 2).sum() + chunk.gap_log_det[member, at].sum()
                constant = (len(kept) - 1) * np.log(2 * np.pi)
                assert -(misfit + log_det + constant) / 2 == pytest.approx(expected, rel=1e-8)
    assert sorted(seen) == list(range(12))


@pytest.mark.parametrize("member", [0, 17, 90])
def test_one_member_forecasts_as_the_conditional_normal(member):
    rng = np.random.default_rng(member)
    values, observed = rng.normal(size=30).cumsum(), ~np.isin(np.arange(30), [1, 2, 11])
    predictor = predictor_of(member, values, observed, 3, 6)
    mean, variance = (each[0, 0] for each in predictor.moments())
    expected, joint = conditional(member, values, observed, np.arange(3, 9))
    assert mean == pytest.approx(expected)
    assert variance / variance[0] == pytest.approx(np.diag(joint) / joint[0, 0])
    root = correlated(predictor, np.eye(6)[:, None])[:, 0]
    size = np.sqrt(np.diag(joint))
    assert root.T @ root == pytest.approx(joint / np.outer(size, size), abs=1e-7)


def test_paths_stay_correlated_across_slabs_of_a_long_horizon():
    predictor = predictor_of(RANDOM_WALK, np.arange(10.0), np.ones(10, bool), 1, 1100)
    root = correlated(predictor, np.eye(1100)[:, None])[:, 0]
    steps = np.arange(1, 1101)
    expected = np.sqrt(np.minimum.outer(steps, steps) / np.maximum.outer(steps, steps))
    assert np.abs(root.T @ root - expected).max() < 1e-6


def test_fitted_values_are_one_step_predictions():
    values = np.random.default_rng(1).normal(size=(1, 130)).cumsum(axis=1)
    weights = np.eye(N_MEMBERS)[[5]]
    fitted = one_step(PRIOR, weights, values, np.ones((1, 130), bool), np.arange(130)[None])
    for t in (12, 60, 129):
        past = values[0, :t][::-1][: PRIOR.run - 1]
        expected, _ = conditional(5, past, np.ones(len(past), bool), np.array([1]))
        assert fitted[0, 0, t] == pytest.approx(expected[0])


def test_the_mixture_inverts_the_distribution_of_its_johnson_parts():
    rng = np.random.default_rng(2)
    weights = rng.dirichlet([0.5] * 3, 200).T[:, None, :, None]
    loc, spread = rng.normal(0, 0.4, (3, 1, 200, 1)), np.exp(rng.normal(-2, 1.5, (3, 1, 200, 1)))
    one = np.ones((200, 1))
    mixture, p = Mixture(weights, loc, spread, Units(50 * one, 0 * one, 0 * one)), [0.01, 0.5, 0.99]
    for share, y in zip(p, mixture.quantile(np.array(p)), strict=True):
        u = np.maximum(y / 50, 1e-300)
        z = np.stack([u - 1, 2 * np.sqrt(u) - 2, np.log(u)])
        below = (weights * stats.johnsonsu.cdf(z, 0, 1 / 0.45, loc, spread / 0.45)).sum(axis=0)
        is_inner = (y > 1e-6) & (y < 1e80)
        assert below[is_inner] == pytest.approx(share, abs=1e-6)
        assert mixture.cdf(y)[is_inner] == pytest.approx(share, abs=1e-6)
        assert (below[y == 0] >= share - 1e-3).all()
