import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from core_helpers import BOUNDS, monthly, panel, ragged_shops
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import tslm
from tslm import TSLM, TslmError, TslmWarning, model

SHOPS = ragged_shops()
SHOP = SHOPS.query("shop == 'a'").drop(columns="shop")
FORMULAS = [
    "y ~ trend() + season() + x",
    "log(y) ~ trend():x + fourier(K=2)",
    "box_cox(y) ~ spline(x, df=3) + trend(knots=2017)",
    "diff(y) ~ lag(x) + lag(diff(y))",
    "y ~ 0 + trend() + poly(x, 2)",
]


def tables(fit):
    fc = fit.forecast(3, {"x": 10}, times=100)
    return fit.tidy(), fit.glance(), fit.augment(), fc.to_frame(), fc.total().to_frame()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("formula", FORMULAS)
def test_order_and_neighbours_change_nothing(formula, seed):
    data, spec = ragged_shops(seed), TSLM(formula)
    fit = spec.fit(data, key="shop")
    shuffled = spec.fit(data.sample(frac=1, random_state=seed).iloc[:, ::-1], key="shop")
    for found, expected in zip(tables(shuffled), tables(fit), strict=True):
        assert_frame_equal(found, expected)
    for shop in "bc":
        alone = spec.fit(data[data["shop"] == shop], key="shop")
        for found, expected in zip(tables(fit.select(shop=shop)), tables(alone), strict=True):
            assert_frame_equal(found.iloc[:, 1:], expected.iloc[:, 1:], rtol=1e-7)


@pytest.mark.parametrize("formula", [f for f in FORMULAS if "diff" not in f])
def test_the_median_on_the_training_rows_is_the_fitted_value(formula):
    fit = TSLM(formula).fit(SHOPS, key="shop")
    assert_allclose(fit.forecast(new_data=SHOPS).to_frame()[".median"], fit.augment()[".fitted"])


def test_a_fit_owns_its_data_and_its_tables_are_copies():
    data = SHOP.copy()
    fit = TSLM("y ~ x").fit(data)
    before = [table.copy() for table in tables(fit)]
    data.loc[:, ["x", "y"]] = 0.0
    for table in tables(fit):
        for name in table.select_dtypes(float):
            table.loc[:, name] = -1.0
    for found, expected in zip(tables(fit), before, strict=True):
        assert_frame_equal(found, expected)


def test_one_short_series_among_a_thousand_fails_alone():
    data = panel(y=np.random.default_rng(0).normal(size=(1000, 20)))
    data = data.drop(index=[(7, month) for month in data.loc[7].index[2:]])
    with pytest.warns(TslmWarning, match="1 of 1,000 fits failed.*id=7") as caught:
        fit = model(data, lm=TSLM("y ~ trend()"))
    assert len(caught) == 1
    assert fit.failures[["id", ".model"]].to_numpy().tolist() == [[7, "lm"]]
    fc = fit.forecast(2)
    results = [(fit.tidy(), "estimate"), (fit.glance(), "AICc"), (fit.augment(), ".fitted")]
    for table, column in [*results, (fc.to_frame(), ".mean"), (fc.total().to_frame(), ".mean")]:
        assert (table[column].isna() == (table["id"] == 7)).all()
        assert table["id"].nunique() == 1000
    with pytest.raises(TslmError, match="id=7.*2 usable rows"):
        model(data, TSLM("y ~ trend()"), on_error="raise")


def test_a_constant_series_is_an_exact_fit():
    fit = TSLM("y ~ trend() + season()").fit(monthly(30, y=0.1))
    assert_allclose(fit.forecast(3).to_frame()[BOUNDS], 0.1)
    assert fit.glance()["sigma2"][0] == 0
    assert fit.tidy()["p_value"].isna().all()
    assert "exact" in fit.report_text()


def test_as_many_terms_as_rows_is_an_error():
    with pytest.raises(TslmError, match="12 usable rows"):
        TSLM("y ~ season()").fit(monthly(12, y=np.arange(12.0) ** 2))


def test_missing_rows_stay_in_augment_and_can_be_filled():
    data = monthly(10, x=np.arange(10.0), y=1 + 2 * np.arange(10.0))
    data.iloc[3, 1] = data.iloc[5, 0] = np.nan
    fit = TSLM("y ~ x").fit(data)
    table = fit.augment(predictors=True)
    assert list(table) == [".model", "month", "y", "x", ".fitted", ".resid", ".innov"]
    assert table[".fitted"].isna().tolist() == [t == 5 for t in range(10)]
    assert table[".resid"].isna().tolist() == [t in (3, 5) for t in range(10)]
    assert_allclose(fit.interpolate()["y"], 1 + 2 * np.arange(10))


def test_refit_keeps_coefficients_and_uses_the_new_degrees_of_freedom():
    fit = TSLM("y ~ trend() + x").fit(SHOP[:30])
    longer = fit.refit(SHOP)
    coef = fit.tidy()["estimate"]
    assert_allclose(longer.tidy()["estimate"], coef)
    errors = SHOP["y"] - coef[0] - coef[1] * np.arange(1, 61) - coef[2] * SHOP["x"]
    assert longer.glance()["sigma2"][0] == pytest.approx((errors**2).sum() / 57)
    assert str(longer.forecast(1, {"x": 10}).to_frame()["month"][0]) == "2020-01"


def test_refit_and_update_keep_the_trends_origin():
    data = monthly(40, y=5 + 2 * np.arange(1.0, 41))
    fit = TSLM("y ~ trend()").fit(data[:20])
    assert_allclose(fit.refit(data[25:], reestimate=True).tidy()["estimate"], [5, 2])
    assert_allclose(fit.refit(data[25:]).augment()[".fitted"], data["y"][25:])
    spec, is_early = TSLM(FORMULAS[0]), SHOPS["month"] < "2018-01"
    updated = spec.fit(SHOPS[is_early], key="shop").update(SHOPS[~is_early])
    assert_frame_equal(updated.tidy(), spec.fit(SHOPS, key="shop").tidy())


def test_best_picks_for_each_series():
    noise = np.random.default_rng(0).normal(size=(2, 48))
    data = panel(y=noise + np.array([np.arange(48), 9 * (np.arange(48) % 12 == 3)]))
    best = model(data, line=TSLM("y ~ trend()"), season=TSLM("y ~ season()")).best("AICc")
    for table in best.glance(), best.augment(), best.forecast(2).to_frame(), best.accuracy():
        assert table[["id", ".model"]].drop_duplicates().to_numpy().tolist() == [
            [0, "line"],
            [1, "season"],
        ]


def test_best_judges_on_shared_rows():
    # The early rows are wild, and the model with a long lag never sees them.
    rng = np.random.default_rng(1)
    x, noise = rng.normal(size=(2, 80))
    data = monthly(80, x=x, y=x + noise * np.where(np.arange(80) < 12, 100, 0.5))
    fit = model(data, right=TSLM("y ~ x"), lagged=TSLM("y ~ lag(x, 12)"))
    assert fit.glance().set_index(".model")["AICc"].idxmin() == "lagged"
    assert fit.best().models == ["right"]


def test_best_prefers_ar_errors_where_they_are_real():
    y = np.random.default_rng(2).normal(size=120)
    for t in range(1, 120):
        y[t] += 0.8 * y[t - 1]
    fit = model(
        monthly(120, y=y), plain=TSLM("y ~ trend()"), ar=TSLM("y ~ trend()", errors="ar(1)")
    )
    assert fit.best("AICc").models == ["ar"]


def test_best_refuses_what_does_not_compare():
    with pytest.raises(TslmError, match="responses"):
        model(SHOP, TSLM("y ~ trend()"), TSLM("x ~ trend()")).best()
    with pytest.raises(TslmError, match="left sides"):
        model(SHOP, TSLM("y ~ x"), TSLM("log(y) ~ x")).best("adj_r_squared")
    with pytest.raises(TslmError, match="kinds of likelihood"):
        model(SHOP.round({"y": 0}), TSLM("y ~ x"), tslm.GLM("y ~ x", "poisson")).best()


def test_matrices_and_components_agree_with_statsmodels():
    fit = TSLM("y ~ trend() + season() + x", weights="w").fit(SHOP.assign(w=SHOP["x"] / 10))
    theirs = fit.to_statsmodels()
    assert_allclose(fit.tidy()["estimate"], theirs.params)
    assert_allclose(fit.vcov().iloc[:, 2:], theirs.cov_params(), atol=1e-12)
    assert_allclose(fit.design_matrix().iloc[:, 2:], theirs.model.exog)
    assert_allclose(fit.tidy(conf_level=0.9)[["conf_low", "conf_high"]], theirs.conf_int(0.1))
    assert fit.glance()["log_lik"][0] == pytest.approx(theirs.llf)
    parts = fit.components().iloc[:, 2:]
    assert list(parts) == ["(Intercept)", "trend()", "season()", "x"]
    assert_allclose(parts.sum(axis=1), theirs.fittedvalues)


def test_slopes_and_equation_of_a_broken_line():
    t = np.arange(1.0, 37)
    data = monthly(36, y=10 + 2 * t - 3 * np.maximum(t - 13, 0) + 5 * np.maximum(t - 25, 0))
    fit = TSLM("y ~ trend(knots=c(2016, 2017))").fit(data)
    assert_allclose(fit.slopes()["slope"], [2, -1, 4])
    assert list(map(str, fit.slopes()["start"])) == ["2015-01", "2016-01", "2017-01"]
    assert fit.equation() == "y = 10 + 2 trend() - 3 trend[2016] + 5 trend[2017]"
    assert r"- 3\,\text{trend[2016]}" in fit.equation(latex=True)


def test_first_principles():
    points, r = SHOP[:12], SHOP["x"][:12].corr(SHOP["y"][:12])
    assert_allclose(TSLM("scale(y) ~ scale(x)").fit(points).tidy()["estimate"], [0, r], atol=1e-12)
    surface = TSLM("y ~ x").fit(points).loss_surface()
    assert surface.loc[surface["rmse"].idxmin(), "x"] == pytest.approx(
        r * points["y"].std() / points["x"].std()
    )
    a, b, rmse = surface.iloc[100]
    assert rmse == pytest.approx(np.sqrt(((points["y"] - a - b * points["x"]) ** 2).mean()))


def test_report_shows_the_textbook_summary(capsys):
    us = tslm.datasets.load("us_change")
    tslm.report(us.pipe(model, TSLM("Consumption ~ Income + Production + Unemployment + Savings")))
    text = capsys.readouterr().out
    for expected in ["0.74058", "0.3102 on 193 degrees", "0.7683", "160 on 4 and 193", "Ljung-Box"]:
        assert expected in text


def test_displays_are_short_and_keep_text_as_text():
    data = panel(y=np.random.default_rng(0).normal(size=(500, 8))).reset_index()
    data["id"] = "<b>$" + data["id"].astype(str) + "$"
    fit = TSLM("y ~ trend()").fit(data, key="id")
    for shown in fit, fit.forecast(4), fit.forecast(4).total():
        assert len(repr(shown).splitlines()) <= 14
        assert "<b>" not in shown._repr_html_()
        assert "&lt;b&gt;" in shown._repr_html_()
    assert len(fit.report_text().splitlines()) <= 20


def test_specifications_print_as_code():
    spec = TSLM("y ~ x", weights="w", errors="ar(1)")
    assert repr(spec) == 'TSLM("y ~ x", weights="w", errors="ar(1)")'
    assert spec == pickle.loads(pickle.dumps(spec))


def test_fits_can_be_used_from_threads():
    fit = TSLM(FORMULAS[1]).fit(SHOPS, key="shop")
    expected = tables(pickle.loads(pickle.dumps(fit)))
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(tables, [fit] * 8):
            assert all(a.equals(b) for a, b in zip(found, expected, strict=True))


def test_an_interrupt_leaves_data_and_earlier_fits_usable():
    calls = []

    def stop(x):
        calls.append(x)
        if is_armed:
            raise KeyboardInterrupt
        return x

    data, is_armed, spec = SHOPS.copy(), False, TSLM("y ~ stop(x)", env={"stop": stop})
    fit = spec.fit(data, key="shop")
    expected, is_armed = tables(fit), True
    for work in (lambda: spec.fit(data, key="shop")), (lambda: tables(fit)):
        with pytest.raises(KeyboardInterrupt):
            work()
    is_armed = False
    assert data.equals(SHOPS)
    assert all(a.equals(b) for a, b in zip(tables(fit), expected, strict=True))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: model(SHOP), "at least one model"),
        (lambda: model(SHOP, "y ~ x"), r'TSLM\("y ~ x"\)'),
        (lambda: model(SHOP, TSLM("y ~ x"), keys="shop"), "keys='shop' is not a model"),
        (lambda: TSLM("y ~ x", errors="ma(1)"), "ar"),
        (lambda: TSLM("y ~ x", weights="ww").fit(SHOP.assign(w=1)), "Did you mean 'w'"),
        (lambda: TSLM("y ~ x", weights="w").fit(SHOP.assign(w=-1)), "negative"),
        (lambda: TSLM("y ~ x").fit(SHOP).select("lm"), "no model 'lm'"),
        (lambda: TSLM("y ~ x").fit(SHOPS, key="shop").to_statsmodels(), r"select\(shop='a'\)"),
        (lambda: TSLM("y ~ x").fit(SHOP).slopes(), "trend"),
        (lambda: tslm.tidy(pd.DataFrame()), "takes a ModelTable"),
    ],
)
def test_bad_calls_say_what_to_do(call, message):
    with pytest.raises(TslmError, match=message):
        call()


def test_refit_on_a_few_rows_keeps_the_original_variance():
    fit = TSLM(FORMULAS[0]).fit(SHOP[:56])
    later = fit.refit(SHOP[56:])
    assert later.glance()["sigma2"][0] == fit.glance()["sigma2"][0]
    expected = fit.forecast(5, {"x": 10}).to_frame()[BOUNDS][4:]
    assert_allclose(later.forecast(1, {"x": 10}).to_frame()[BOUNDS], expected)


@pytest.mark.parametrize("name", ["term", "rank", "estimate"])
def test_a_key_named_like_a_result_is_not_overwritten(name):
    fit = TSLM("y ~ x").fit(SHOPS.rename(columns={"shop": name}), key=name)
    table = fit.glance() if name == "rank" else fit.tidy()
    assert set(table[name]) == set("abc")
    assert f".{name}" in table


def test_interpolate_passes_through_a_run_of_missing_lags():
    y = 3 - 2 * 0.8 ** np.arange(20)
    holed = np.where(np.isin(np.arange(20), [0, 9, 10, 11]), np.nan, y)
    with pytest.warns(TslmWarning, match="1 value could not be filled"):
        table = TSLM("y ~ lag(y)").fit(monthly(20, y=holed)).interpolate()
    assert_allclose(table["y"][1:], y[1:])


def test_slopes_refuse_a_trend_that_interacts():
    with pytest.raises(TslmError, match=r"also depends on"):
        TSLM("y ~ trend() + x:trend()").fit(SHOP).slopes()


ORDERED_VERBS = [
    lambda fit: fit.ljung_box(),
    lambda fit: fit.diagnose(),
    lambda fit: fit.acf(),
    lambda fit: fit.accuracy(),
    lambda fit: fit.tidy(vcov="HAC"),
    lambda fit: fit.forecast(1, {"x": tslm.last()}),
    lambda fit: fit.forecast(1, {"x": tslm.NAIVE("x")}),
    lambda fit: fit.forecast(1, {"x": 10}, calibrate=True),
]


@pytest.mark.parametrize("verb", ORDERED_VERBS)
def test_rows_that_defy_their_text_dates_are_not_taken_as_time(verb):
    data, spec = SHOP.astype({"month": str}), TSLM("y ~ x")
    newest_first = spec.fit(data[::-1])
    with pytest.raises(TslmError, match="index='month'"):
        verb(newest_first)
    assert "index='month'" in newest_first.report_text()
    assert len(verb(spec.fit(data))) == len(verb(spec.fit(data[::-1], index=False)))


def test_a_quarterly_series_among_monthly_ones_gets_a_warning():
    data = pd.concat([SHOP.assign(k="a"), SHOP[::3].assign(k="b")])
    with pytest.warns(TslmWarning, match="k='b' has one row in every 3"):
        TSLM("y ~ trend()").fit(data, key="k")


def test_advice_names_keys_and_a_time_that_work():
    olympics = tslm.datasets.load("olympic_running").reset_index()
    with pytest.raises(TslmError, match=r"key=\['Sex', 'Length'\]"):
        TSLM("Time ~ trend()").fit(olympics, index="Year")
    numbered = pd.DataFrame({"row": range(9), "Year": range(2000, 2009), "y": np.sqrt(range(9))})
    with pytest.raises(TslmError, match="index='Year'"):
        TSLM("y ~ trend()").fit(numbered)
