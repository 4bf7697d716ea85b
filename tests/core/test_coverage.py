"""Series simulated from a true model are covered 95% of the time, within Monte Carlo error."""

import numpy as np
import pandas as pd
import pytest
from core_helpers import covers, panel
from scipy import stats

from tslm import TSLM, scenarios

pytestmark = pytest.mark.filterwarnings("ignore:The forecast extrapolates")
N_SERIES, TIMES = 2000, 2000
# All series share their draws, in mirrored pairs, so the error of those does not average out.
NEAR_95 = pytest.approx(0.95, abs=2.5 * (0.95 * 0.05 * (1 / N_SERIES + 2 / TIMES)) ** 0.5)


def simulated(seed, n):
    return np.random.default_rng(seed).normal(size=(2, N_SERIES, n))


def test_five_points_and_a_trend():
    y = np.arange(7) + simulated(0, 7)[0]
    fit = TSLM("y ~ trend()").fit(panel(y=y[:, :5]))
    assert covers(fit.forecast(2).to_frame()[1::2], y[:, 6]) == NEAR_95
    assert covers(fit.forecast(2, approx_normal=True).to_frame()[1::2], y[:, 6]) < 0.88
    resampled = fit.forecast(2, bootstrap=True, times=400).to_frame()
    assert covers(resampled[1::2], y[:, 6]) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize(("left", "back"), [("y", lambda z: z), ("log(y)", np.exp)])
def test_totals_and_differences(left, back):
    x, noise = simulated(1, 16)
    fit = TSLM(f"{left} ~ x").fit(panel(x=x[:, :12], y=back(1 + 0.5 * x + 0.3 * noise)[:, :12]))
    high, low = (back(1 + 0.5 * value + 0.3 * noise[:, 12:]) for value in (1, -1))
    fc = fit.forecast(4, scenarios(high={"x": 1}, low={"x": -1}), times=TIMES)
    assert covers(fc.select(scenario="high").total().to_frame(), high.sum(axis=1)) == NEAR_95
    assert covers(fc.total().difference("high", "low").to_frame(), (high - low).sum(1)) == NEAR_95


def test_an_uncertain_predictor():
    x, noise = simulated(2, 62)
    y = 2 * x + noise
    fit = TSLM("y ~ x").fit(panel(x=x[:, :60], y=y[:, :60]))
    fc = fit.forecast(2, {"x": stats.norm(0, 1)}, times=TIMES)
    assert covers(fc.to_frame(), y[:, 60:].ravel()) == NEAR_95
    assert covers(fc.total().to_frame(), y[:, 60:].sum(axis=1)) == NEAR_95


@pytest.mark.parametrize(("formula", "memory"), [("y ~ lag(y)", 0.6), ("diff(y) ~ 1", 1.0)])
def test_a_response_that_feeds_back(formula, memory):
    y = simulated(3, 106)[0]
    for t in range(1, 106):
        y[:, t] += memory * y[:, t - 1]
    fc = TSLM(formula).fit(panel(y=y[:, :100])).forecast(6)
    assert covers(fc.to_frame()[5::6], y[:, -1]) == NEAR_95
    assert covers(fc.total().to_frame(), y[:, 100:].sum(axis=1)) == NEAR_95


@pytest.mark.parametrize("spread", [0.3, 1, 2, 3.7, 6])
def test_the_mean_between_bounds_follows_the_distribution(spread):
    y = stats.logistic.cdf(1.3 + spread * stats.norm.ppf((np.arange(400) + 0.5) / 400))
    fit = TSLM("scaled_logit(y, 0, 1) ~ 1").fit(pd.DataFrame({"y": y}))
    assert fit.forecast(1).to_frame()[".mean"][0] == pytest.approx(y.mean(), abs=0.01)
