import importlib.util
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tslm
from tslm import TSLM, BayesLM, TslmError, TslmWarning
from tslm.estimators.bayes import adapter

needs_sampler = pytest.mark.skipif(
    not importlib.util.find_spec("nutpie"), reason="needs the bayes extra"
)
pytestmark = pytest.mark.filterwarnings("ignore:The chains mixed poorly")
QUICK = {"chains": 1, "draws": 100, "tune": 60}


@pytest.fixture(scope="module")
def points(pymc):
    return pd.DataFrame(pymc["data"]["line"])[["x", "y"]]


@pytest.fixture(scope="module")
def line(points):
    return BayesLM("y ~ x", priors={"sigma": stats.halfnorm(0, 5)}, draws=500).fit(points)


@pytest.fixture(scope="module")
def pooled(stores):
    spec = BayesLM("sales ~ trend() + price + (price | store)", **QUICK)
    return spec.fit(stores, index="month", key="store")


@needs_sampler
def test_wide_priors_give_the_least_squares_answers(line, points):
    classical, new = TSLM("y ~ x").fit(points), pd.DataFrame({"x": [8.5, 10.0, 12.0]})
    ours, theirs = line.tidy(), classical.tidy()
    assert (ours.conf_low < [2.5, 0.9, 0.5]).all() and (ours.conf_high > [2.5, 0.9, 0.5]).all()
    assert_allclose(ours.std_error[:2], theirs.std_error, rtol=0.1)
    assert (ours.r_hat < 1.01).all() and (ours.ess_bulk > 1000).all()
    assert "mixed well" in line.report_text()
    for interval in ("prediction", "confidence"):
        pair = [fit.forecast(new_data=new, interval=interval) for fit in (line, classical)]
        for tables in ([f.to_frame() for f in pair], [f.total().to_frame() for f in pair]):
            ends = [table[[".lower_95", ".median", ".upper_95"]].to_numpy() for table in tables]
            assert (np.abs(ends[0] - ends[1]) < 0.06 * np.ptp(ends[1], axis=1)[:, None]).all()


@needs_sampler
def test_a_rows_forecast_does_not_depend_on_the_others(line):
    new = pd.DataFrame({"x": np.linspace(8, 12, 300)})
    whole, part = (line.forecast(new_data=rows).to_frame() for rows in (new, new[-1:]))
    assert_allclose(whole[".upper_95"][-1:], part[".upper_95"], rtol=1e-12)
    chance = line.forecast(new_data=new[-1:]).probability(above=part[".upper_95"].item())
    assert_allclose(chance[".probability"], 0.025, atol=1e-3)


@needs_sampler
def test_the_seed_alone_decides_the_draws(points):
    spec = BayesLM("y ~ x", seed=5, **QUICK)
    panel = pd.concat([points.assign(k="a", y=-points.y), points.assign(k="b")])
    alone, together = spec.fit(points).tidy(), spec.fit(panel, key="k").tidy()
    assert_allclose(together.estimate[3:], alone.estimate, rtol=1e-6)
    pd.testing.assert_frame_equal(spec.fit(points).tidy(), alone, check_exact=True)
    assert (BayesLM("y ~ x", seed=6, **QUICK).fit(points).tidy().estimate != alone.estimate).all()


@needs_sampler
def test_default_priors_do_not_mind_units_or_collinearity():
    rng, year = np.random.default_rng(0), np.arange(1990.0, 2020)
    data = pd.DataFrame({"t": year, "y": 1e9 + 1e-2 * ((year - 2000) ** 2 + rng.normal(size=30))})
    ours = BayesLM("y ~ t + I(t^2)", **QUICK).fit(data).tidy()
    theirs = TSLM("y ~ t + I(t^2)").fit(data).tidy()
    assert (np.abs(ours.estimate[:3] - theirs.estimate) < 0.5 * theirs.std_error).all()


@needs_sampler
def test_a_new_group_has_the_populations_mean_and_wider_intervals(pooled):
    assert "store" not in pooled.tidy() and len(pooled.glance()) == 1
    new = pd.DataFrame({"store": [*(f"s{i}" for i in range(6)), "zz"], "price": 5.0})
    table = pooled.forecast(new_data=new.assign(month=pd.Timestamp("2022-01-01"))).to_frame()
    assert_allclose(table[".mean"].iloc[-1], pooled.tidy().estimate[:3] @ [1, 25, 5])
    width = (table[".upper_95"] - table[".lower_95"]).to_numpy()
    assert width[-1] > 2 * width[:-1].max()


@needs_sampler
def test_scenarios_share_their_draws(pooled):
    forecast = pooled.forecast(2, tslm.scenarios(up={"price": 6}, base={"price": 5}), times=1000)
    assert (forecast.difference("up", "up").to_frame()[".upper_95"] == 0).all()
    effects = pooled.random_effects().query("term == 'price'").estimate
    gap = forecast.total().difference("up", "base").to_frame()
    assert_allclose(gap[".mean"], 2 * (pooled.tidy().estimate[2] + effects))


@needs_sampler
def test_a_saved_fit_needs_no_sampler(line, pooled, tmp_path, without_extra):
    for fit, given in [(line, {"x": 10}), (pooled, {"price": 5})]:
        fit.save(tmp_path / "fit.tslm")
        loaded = tslm.load(tmp_path / "fit.tslm")
        assert loaded.report_text() == fit.report_text()
        pd.testing.assert_frame_equal(*(f.forecast(1, given).to_frame() for f in (loaded, fit)))


@needs_sampler
def test_posterior_is_arvizs_container(line, pooled, points):
    trace = line.posterior(predictive=True, log_likelihood=True)
    draws = trace.posterior
    assert draws["x"].shape == (4, 500)
    assert_allclose(draws["x"].mean(), line.tidy().estimate[1])
    mean = draws["(Intercept)"].values[0, 0] + draws["x"].values[0, 0] * points.x
    expected = stats.norm(mean, draws["sigma"].values[0, 0]).logpdf(points.y)
    assert_allclose(trace.log_likelihood["y"][0, 0], expected)
    assert_allclose(trace.posterior_predictive["y"].std(), points.y.std(), rtol=0.05)
    effects = pooled.posterior().posterior["effects[store]"].mean(["chain", "draw"])
    assert_allclose(effects.values.ravel(), pooled.random_effects().estimate)


@needs_sampler
@pytest.mark.parametrize(
    ("kind", "shape"),
    [("trace", (3, 2)), ("pair", (2, 2)), ("autocorrelation", (3,)), ("predictive", ())],
)
def test_each_plot_has_its_panels(line, kind, shape):
    axes = line.plot_posterior(kind)
    assert np.shape(axes) == shape
    assert all(ax.lines for ax in np.ravel(axes) if ax.axison)


@needs_sampler
def test_the_forest_shows_tidys_intervals(line):
    ax, tidy = line.plot_posterior("forest", terms=["x", "sigma"]), line.tidy()[1:]
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert_allclose(ends, tidy[["conf_low", "conf_high"]])
    with pytest.raises(TslmError, match="Did you mean 'sigma'"):
        line.plot_posterior(terms="sigm")
    with pytest.raises(TslmError, match="kind must be"):
        line.plot_posterior("violin")


@needs_sampler
def test_trouble_is_in_a_warning_and_in_the_report():
    anscombe = tslm.datasets.load("anscombe")
    with pytest.warns(TslmWarning) as caught:
        fit = BayesLM("y3 ~ x3", "student", target_accept=0.05, **QUICK).fit(anscombe)
    for text in (" ".join(str(warning.message) for warning in caught), fit.report_text()):
        assert "divergence" in text and "mixed poorly" in text
    assert fit.glance().divergences.item() > 0


@needs_sampler
def test_exact_fits_and_dependent_columns(points):
    exact = BayesLM("y ~ x").fit(points.assign(y=1 + 2 * points.x))
    assert_allclose(exact.tidy().estimate, [1, 2, 0])
    table = exact.forecast(1, {"x": 10}).to_frame()
    assert_allclose(table[[".lower_95", ".upper_95"]], 21)
    with pytest.warns(TslmWarning, match="Dropped twice"):
        fit = BayesLM("y ~ x + twice", **QUICK).fit(points.eval("twice = 2 * x"))
    assert fit.tidy().estimate.isna().tolist() == [False, False, True, False]


@needs_sampler
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"xx": stats.norm()}}, "Did you mean 'x'"),
        ({"priors": {"nu": stats.expon()}}, "not a parameter"),
        ({"priors": {"sigma": stats.uniform(-2, 1)}}, "must be positive"),
        ({"sigma": "~ x + I(2 * x)"}, "follows from the other terms"),
    ],
)
def test_refusals_at_the_fit(points, options, message):
    with pytest.raises(TslmError, match=message):
        BayesLM("y ~ x", **options).fit(points)


@pytest.mark.parametrize(
    "options",
    [
        {"family": "poisson"},
        {"sigma": 2},
        {"sigma": "~ (1 | g)"},
        {"priors": [stats.norm()]},
        {"draws": 0},
        {"seed": -1},
        {"target_accept": 1.5},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(TslmError, match=next(iter(options))):
        BayesLM("y ~ x", **options)


@pytest.fixture
def without_extra(monkeypatch):
    for name in ("nutpie", "arviz"):
        monkeypatch.setitem(sys.modules, name, None)
    adapter._library.cache_clear()


def test_the_missing_extra_is_named(points, without_extra):
    with pytest.raises(TslmError, match=r'pip install "\.\[bayes\]"'):
        BayesLM("y ~ x").fit(points)


@needs_sampler
def test_a_prior_with_a_kink_at_the_mode_mixes_well():
    data, prior = tslm.datasets.load("us_change"), stats.laplace(0, 0.01)
    fit = BayesLM("Consumption ~ Unemployment", priors={"Unemployment": prior}).fit(data)
    slopes = np.linspace(-0.5, 0.5, 4001)
    spread = (data.Consumption.to_numpy() - slopes[:, None] * data.Unemployment.to_numpy()).var(1)
    weights = prior.pdf(slopes) * (spread / spread.min()) ** (1 - len(data) / 2)
    expected = np.average(slopes, weights=weights)
    assert fit.tidy().estimate[1] == pytest.approx(expected, abs=0.005)
