import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import tslm
from tslm import TSLM, MixedLM, TslmError, TslmWarning

LAYOUT = {"index": "month", "key": ["region", "store"]}
SALES = "sales ~ trend() + price + (price | store)"


def grouped(seed, n_groups=8, size=7):
    rng = np.random.default_rng(seed)
    g, x = np.repeat(np.arange(n_groups), size), rng.normal(size=n_groups * size)
    y = rng.normal(1, 2, n_groups)[g] + rng.normal(2, 1, n_groups)[g] * x + rng.normal(size=len(g))
    return pd.DataFrame({"g": [f"g{i}" for i in g], "h": rng.choice(list("abcd"), len(g))}).assign(
        x=x, y=y + rng.normal(size=1)
    )


def test_balanced_groups_have_the_exact_degrees_of_freedom():
    data = grouped(0).assign(x=np.tile(np.arange(7.0) - 3, 8))
    tidy = MixedLM("y ~ x + (1 | g)").fit(data).tidy(conf_level=0.9)
    assert_allclose(tidy.df, [8 - 1, 56 - 8 - 1], rtol=1e-4)
    on_means = stats.ttest_1samp(data.groupby("g").y.mean(), 0)
    assert_allclose(tidy.p_value[0], on_means.pvalue, rtol=1e-3)
    assert_allclose([tidy.conf_low[0], tidy.conf_high[0]], on_means.confidence_interval(0.9), 1e-4)


@pytest.mark.parametrize("crossed", [False, True])
def test_forecasts_equal_kriging_on_the_full_covariance(crossed):
    data = grouped(1)
    data["y"] += data.h.map({"a": -2, "b": 0, "c": 1, "d": 2})
    fit = MixedLM("y ~ x + (x | g)" + " + (1 | h)" * crossed).fit(data)
    new = pd.DataFrame(
        {"g": ["g0", "g0", "g3", "new", "new", "other"], "h": list("abzaaz")}
    ).assign(x=[0.5, -1, 0, 1, 0.3, 1])
    parts = fit.variance_components()
    across = parts.correlation[1] * parts.std_dev[0] * parts.std_dev[1]
    psi = np.array([[parts.variance[0], across], [across, parts.variance[1]]])
    rows = pd.concat([data, new])
    x, g, h = np.column_stack([np.ones(len(rows)), rows.x]), rows.g.tolist(), rows.h.tolist()
    v = np.equal.outer(np.array(g, object), g) * (x @ psi @ x.T)
    v += crossed * parts.variance[2] * np.equal.outer(np.array(h, object), h)
    v += parts.variance.iloc[-1] * np.eye(len(rows))
    old, fresh = slice(len(data)), slice(len(data), None)
    system = np.block([[v[old, old], x[old]], [x[old].T, np.zeros((2, 2))]])
    right = np.vstack([v[old, fresh], x[fresh].T])
    weights = np.linalg.solve(system, right)
    errors = v[fresh, fresh] - right.T @ weights

    forecast, multiple = fit.forecast(new_data=new), stats.t.ppf(0.975, len(data) - 2)
    table, total = forecast.to_frame(), forecast.total().to_frame()
    assert_allclose(table[".mean"], data.y @ weights[old], rtol=1e-8)
    assert_allclose(table[".upper_95"] - table[".mean"], multiple * np.diag(errors) ** 0.5, 1e-8)
    assert_allclose(total[".upper_95"] - total[".mean"], multiple * errors.sum() ** 0.5, 1e-8)
    paths = fit.generate(new_data=new, times=20_000, seed=1)
    draws = paths.sort_values([".rep"], kind="stable")[".sim"].to_numpy().reshape(20_000, -1)
    assert_allclose(np.cov(draws.T), errors, atol=0.06 * errors.max())


def test_a_new_series_is_forecast_from_the_population(pigs, dietox):
    known = dietox.reset_index().Pig.iloc[0]
    new = pd.DataFrame({"Pig": [known, type(known)(1)], "Time": 13})
    with pytest.warns(TslmWarning, match="no rows for 71"):
        table = pigs.forecast(new_data=new).to_frame().set_index("Pig")
    assert_allclose(table.loc[new.Pig[1], ".mean"], pigs.tidy().estimate @ [1, 13])
    width = table[".upper_95"] - table[".lower_95"]
    assert width[new.Pig[1]] > 3 * width[known]


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([1e-6, 1.0, 1e6]), st.sampled_from([0.0, 2000.0]))
def test_units_origin_and_row_order_change_nothing(seed, unit, origin):
    data, spec = grouped(seed), MixedLM("y ~ x + (x | g)")
    moved = data.assign(y=data.y * unit, x=data.x + origin).sample(frac=1, random_state=seed)
    expected = spec.fit(data).fitted()[".fitted"].to_numpy()[moved.index]
    assert_allclose(spec.fit(moved).fitted()[".fitted"] / unit, expected, atol=1e-4)


def test_other_keys_separate_the_pools(stores):
    fit = MixedLM(SALES).fit(stores, **LAYOUT)
    alone = MixedLM(SALES).fit(stores[stores.region == "south"], index="month", key="store")
    for verb in ("tidy", "random_effects"):
        table = getattr(fit, verb)()
        assert "store" not in table
        assert_allclose(table.estimate[table.region == "south"], getattr(alone, verb)().estimate)


def test_scenarios_differ_by_each_groups_own_slope(stores):
    fit = MixedLM(SALES).fit(stores, index="month", key="store")
    forecast = fit.forecast(h=3, new_data=tslm.scenarios(up={"price": 6}, base={"price": 5}))
    effects = fit.random_effects().query("term == 'price'").estimate
    gap = forecast.total().difference("up", "base").to_frame()
    assert_allclose(gap[".mean"], 3 * (fit.tidy().estimate[2] + effects))
    assert (forecast.difference("up", "up").to_frame()[".upper_95"] == 0).all()
    parts = forecast.components()
    columns = ["(Intercept)", "trend()", "price", "effects[store]"]
    assert_allclose(parts[columns].sum(axis=1), forecast.to_frame()[".mean"])


def test_a_backtest_equals_explicit_refits(stores):
    spec, layout = MixedLM(SALES), {"index": "month", "key": "store"}
    folds = tslm.backtest(stores, spec, h=1, init=22, **layout).to_frame()
    for month in stores.month.unique()[22:]:
        fit = spec.fit(stores[stores.month < month], **layout)
        expected = fit.forecast(new_data=stores[stores.month == month]).to_frame()
        assert_allclose(folds[folds.month == month][".upper_95"], expected[".upper_95"], rtol=1e-6)


def test_a_saved_fit_forecasts_identically(pigs, tmp_path):
    pigs.save(tmp_path / "pigs.tslm")
    loaded = tslm.load(tmp_path / "pigs.tslm")
    pd.testing.assert_frame_equal(loaded.forecast(h=2).to_frame(), pigs.forecast(h=2).to_frame())
    pd.testing.assert_frame_equal(loaded.random_effects(), pigs.random_effects())


def test_data_without_noise():
    data = grouped(2).assign(level=lambda d: d.g.str[1].astype(float) ** 2)
    exact = MixedLM("y ~ x + (x | g)").fit(data.assign(y=1 + 2 * data.x))
    assert_allclose(exact.tidy().estimate, [1, 2])
    assert (exact.variance_components().variance == 0).all()
    shifted = MixedLM("y ~ x + (1 | g)").fit(data.assign(y=data.level + 2 * data.x))
    assert_allclose(shifted.tidy().estimate, [data.level.mean(), 2])
    assert_allclose(
        shifted.variance_components().variance, [np.var(np.arange(8) ** 2, ddof=1), 0], 1e-4, 1e-6
    )


def test_a_huge_slope_variance_hides_no_other():
    data = grouped(4, n_groups=12, size=20)
    slopes = data.g.map({f"g{i}": 1e4 * np.sin(i) for i in range(12)})
    fit = MixedLM("y ~ x + (x | g)").fit(data.assign(y=data.y + slopes * data.x))
    plain = MixedLM("y ~ g:x + (1 | g)").fit(data)
    assert_allclose(fit.glance().sigma2, plain.glance().sigma2, rtol=1e-2)
    assert_allclose(
        fit.variance_components().variance[0], plain.variance_components().variance[0], 0.02
    )


def test_a_dependent_column_is_dropped():
    with pytest.warns(TslmWarning, match="twice"):
        fit = MixedLM("y ~ x + twice + (1 | g)").fit(grouped(5).eval("twice = 2 * x"))
    expected = MixedLM("y ~ x + (1 | g)").fit(grouped(5))
    assert_allclose(fit.tidy().estimate, [*expected.tidy().estimate, np.nan], rtol=1e-6)
    assert_allclose(fit.glance().log_lik, expected.glance().log_lik)


def test_only_comparable_likelihoods_are_ranked():
    def best(reml):
        specs = {"flat": "y ~ 1 + (x | g)", "sloped": "y ~ x + (x | g)"}
        fit = tslm.model(grouped(6), **{n: MixedLM(f, reml=reml) for n, f in specs.items()})
        return fit.best("AICc").glance()[".model"].tolist()

    assert best(reml=False) == ["sloped"]
    with pytest.raises(TslmError, match="compare"):
        best(reml=True)


@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("y ~ x", {}, r"\(1 \| g\)"),
        ("y ~ x + (1 | g)", {"g": "same"}, "only one group"),
        ("y ~ x + (1 | g)", {"g": [f"r{i}" for i in range(56)]}, "cannot be told from noise"),
        ("y ~ x + (1 | g) + (x | g)", {}, r"0 \+ x \| g"),
        ("y ~ x + (1 | g)", {"y": np.nan}, "usable rows"),
    ],
)
def test_refusals(formula, change, message):
    with pytest.raises(TslmError, match=message):
        MixedLM(formula).fit(grouped(7).assign(**change))


def test_a_failed_pool_leaves_the_others(stores):
    with pytest.warns(TslmWarning, match="only one group"):
        fit = MixedLM(SALES).fit(stores[stores.store <= "s3"], **LAYOUT)
    for table, column in [
        (fit.random_effects(), "estimate"),
        (fit.variance_components(), "variance"),
    ]:
        assert table[column].isna().tolist() == (table.region == "south").tolist()
        assert set(table.region) == {"north", "south"}


def test_verbs_that_do_not_apply_say_so(pigs):
    with pytest.raises(TslmError, match=r"random_effects.*TSLM"):
        TSLM("y ~ x").fit(grouped(8)).random_effects()
    with pytest.raises(TslmError, match=r"posterior.*MixedLM"):
        pigs.posterior()


def test_the_plot_shows_each_groups_effects(pigs):
    axes, effects = pigs.plot_random_effects(), pigs.random_effects()
    for ax, term in zip(axes, ["(Intercept)", "Time"], strict=True):
        expected = effects[effects.term == term].set_index("level").estimate
        names = [int(label.get_text()) for label in ax.get_yticklabels()]
        assert_allclose(ax.lines[-1].get_xdata(), expected[names])
    with pytest.raises(TslmError, match="Did you mean 'Pig'"):
        pigs.plot_random_effects(group="pig")


def test_sensitivity_holds_a_group_that_is_not_a_key():
    rng = np.random.default_rng(3)
    x, group = rng.normal(size=90), np.arange(90) % 6
    y = 2 * x + group + rng.normal(0, 1e-3, 90)
    frame = pd.DataFrame({"t": range(90), "x": x, "g": group.astype(str), "y": y})
    fit = tslm.MixedLM("y ~ x + (1 | g)").fit(frame, index="t")
    row = fit.sensitivity({"x": 0}, changes={"x": 1}).iloc[0]
    np.testing.assert_allclose(row[[".base", ".at_low", ".at_high"]].tolist(), [5, 3, 7], atol=0.01)


def test_part_of_a_pool_is_not_estimated_again():
    data = grouped(0).assign(t=np.tile(np.arange(7), 8))
    part = MixedLM("y ~ t + (1 | g)").fit(data[data.t < 6], index="t", key="g").select(g="g0")
    for verb in (lambda: part.update(data[data.t == 6]), lambda: part.forecast(1, calibrate=True)):
        with pytest.raises(TslmError, match="select afterwards"):
            verb()
