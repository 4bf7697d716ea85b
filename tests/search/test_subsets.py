"""Subsets and stepwise search against R, and against fitting each formula."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tslm
from tslm import TSLM, TslmError, stepwise, subsets

R = json.loads((Path(__file__).parents[1] / "reference/search.json").read_text())
PREDICTORS = ["Income", "Production", "Savings", "Unemployment"]
FULL = "Consumption ~ " + " + ".join(PREDICTORS)


@pytest.fixture(scope="module")
def us_change():
    return tslm.datasets.load("us_change")


@pytest.fixture(scope="module")
def wide(us_change):
    lagged = {f"{x}{k}": us_change[x].shift(k) for x in PREDICTORS for k in range(3)}
    return us_change[["Consumption"]].assign(**lagged).dropna()


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(1)
    a, b, noise = rng.normal(size=(3, 60))
    data = pd.DataFrame(
        {"a": a, "b": b, "f": rng.choice(list("pqr"), 60), "w": rng.uniform(1, 3, 60)}
    )
    return data.assign(y=np.exp(2 + 0.3 * a + 0.2 * (data["f"] == "q") + 0.1 * noise))


@pytest.fixture(scope="module")
def panel():
    rng = np.random.default_rng(2)
    frames = []
    for name, cause, n in zip("pqr", "abc", [40, 55, 47], strict=True):
        frame = pd.DataFrame(rng.normal(size=(n, 6)), columns=list("abcdey"))
        frame["y"] += 3 * frame[cause]
        frames.append(frame.assign(id=name, t=np.arange(n) + n))
    return pd.concat(frames)


def terms_of(formula):
    return set(formula.split(" ~ ")[1].split(" + ")) - {"1"}


def chosen(fit):
    return set(fit.tidy()["term"]) - {"(Intercept)"}


def test_sixteen_subsets_equal_r(us_change):
    found = subsets(us_change, FULL)
    expected = pd.DataFrame(R["sixteen"]).sort_values("AICc")
    assert found["formula"].tolist() == expected["formula"].tolist()
    assert found["formula"][0] == FULL
    for name in expected.columns[1:]:
        assert_allclose(found[name], expected[name], rtol=1e-9, atol=1e-12)


def test_best_of_each_size_equals_leaps(wide):
    best = subsets(wide, "Consumption ~ .", min_terms=1).groupby("rank").first()
    assert_allclose(best["deviance"], R["leaps"]["rss"], rtol=1e-9)
    assert [terms_of(x) for x in best["formula"]] == list(map(set, R["leaps"]["terms"].values()))


def test_lags_equal_a_loop_in_r():
    stocks, formula = tslm.datasets.load("eu_stock_markets"), "DAX ~ SMI + CAC + FTSE"
    found = subsets(stocks, formula, "adj_r_squared", min_terms=1, lags=range(5))
    assert found["formula"][0] == "DAX ~ SMI + lag(CAC, 4) + lag(FTSE, 4)"
    assert_allclose(found["adj_r_squared"], R["lagged_adj_r_squared"], rtol=1e-10)
    assert (found["n"] == 1856).all()
    assert len(subsets(stocks, formula, min_terms=1, lags=16)) == 5831


@pytest.mark.parametrize(
    ("formula", "weights"),
    [
        ("y ~ a * f + poly(b, 2)", None),
        ("y ~ 0 + f + season(3) + a", None),
        ("log(y) ~ a + f + trend()", "w"),
        ("diff(sqrt(y)) ~ a + b", None),
        ("y ~ a + b", "w"),
    ],
)
def test_each_row_is_the_glance_of_its_formula(mixed, formula, weights):
    found = subsets(mixed, formula, weights=weights, diagnostics=True)
    for _, row in found.iterrows():
        fit = TSLM(row["formula"], weights=weights).fit(mixed)
        glance = fit.glance().iloc[0, 1:].astype(float)
        assert_allclose(
            row[glance.index].astype(float), glance, 1e-8, 1e-11, err_msg=row["formula"]
        )
        tests = fit.diagnose()
        for suffix, column in (("_stat", "statistic"), ("_pvalue", "p_value")):
            values = row[[test + suffix for test in tests["test"]]].astype(float)
            assert_allclose(values, tests[column], rtol=1e-6, err_msg=row["formula"])
        assert row["passed"] == tests["passed"].all()
        assert_allclose(row["max_vif"], fit.vif()["vif"].max(), err_msg=row["formula"])


def test_max_p_value_tests_whole_terms(us_change):
    row = subsets(us_change, FULL, diagnostics=["chow"], top=1).iloc[0]
    assert_allclose(row["max_p_value"], TSLM(FULL).fit(us_change).tidy()["p_value"][1:].max())
    seasonal = subsets(us_change, "Income ~ season()", min_terms=1, diagnostics="chow")
    assert_allclose(seasonal["max_p_value"], seasonal["p_value"])


@pytest.mark.parametrize("criterion", ["AICc", "BIC", "CV", "adj_r_squared", "pred_r_squared"])
def test_top_is_the_head_of_the_whole_table(wide, criterion, monkeypatch):
    formula = "Consumption ~ . + season()"
    whole = subsets(wide, formula, criterion, max_terms=4, keep="Savings0")
    sign = -1 if "r_squared" in criterion else 1
    assert (np.diff(sign * whole[criterion]) >= -1e-12).all()
    assert len(whole) == 1 + 12 + 66 + 220 == whole["formula"].nunique()
    monkeypatch.setattr("tslm.workflows.search.subsets._RANKED_AT_ONCE", 20)
    monkeypatch.setattr("tslm.workflows.search.tree._BATCH_VALUES", 500)
    top = subsets(wide, formula, criterion, max_terms=4, keep="Savings0", top=7)
    pd.testing.assert_frame_equal(top, whole.head(7), rtol=1e-8)


def test_differences_and_kept_terms(us_change):
    formula = "Consumption ~ Income + trend() + Savings"
    found = subsets(us_change, formula, keep=["Savings"], lags=[0, 2], diffs=True)
    forms = ["", "Income + ", "lag(Income, 2) + ", "diff(Income) + ", "lag(diff(Income), 2) + "]
    expected = {f"Consumption ~ {a}{b}Savings" for a in forms for b in ("", "trend() + ")}
    assert set(found["formula"]) == expected
    row = found.set_index("formula").loc["Consumption ~ diff(Income) + Savings"]
    alone = TSLM("Consumption ~ diff(Income) + Savings").fit(us_change.iloc[2:]).glance()
    assert_allclose(
        row[["n", "AICc", "CV"]].astype(float), alone.loc[0, ["n", "AICc", "CV"]].astype(float)
    )


def test_collinear_and_exact_data():
    a, c = np.random.default_rng(0).normal(size=(2, 30))
    data = pd.DataFrame({"a": a + 1e6, "b": 2 * (a + 1e6), "c": c, "y": 3 * (a + 1e6)})
    found = subsets(data, "y ~ a + b + c", diagnostics=True).set_index("formula")
    assert found.index[0] == "y ~ a"
    assert found.loc["y ~ a + b", ["rank", "sigma2"]].tolist() == [2, 0]
    assert chosen(stepwise(data, "y ~ a + b + c")) == {"a"}


@pytest.mark.parametrize("top", [None, 1])
def test_a_panel_equals_its_series_alone(panel, top):
    options = {"index": "t", "key": "id", "top": top, "diagnostics": ["reset", "ljung_box"]}
    together = subsets(panel, "y ~ a + b + c + d + e", **options)
    alone = pd.concat(
        subsets(x, "y ~ a + b + c + d + e", **options) for _, x in panel.groupby("id")
    )
    assert together["formula"].tolist() == alone["formula"].tolist()
    assert_allclose(together.select_dtypes("number"), alone.select_dtypes("number"), 1e-7, 1e-12)


def test_a_failed_series_is_named(panel):
    data = panel.assign(y=panel["y"].where(panel["id"] != "q"))
    with pytest.warns(tslm.TslmWarning, match="id='q'"):
        found = subsets(data, "y ~ a + b", index="t", key="id")
    assert found["id"].tolist() == list("ppppqrrrr")
    assert found["AICc"].isna().tolist() == [x == "q" for x in found["id"]]


def test_a_huge_search_is_refused_with_its_count():
    data = pd.DataFrame(np.ones((5, 41)), columns=["y", *(f"x{j}" for j in range(40))])
    with pytest.raises(TslmError, match=f"{2**40:,}.*stepwise"):
        subsets(data, "y ~ .", top=10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "aic"}, "criterion"),
        ({"keep": "Incme"}, "Incme"),
        ({"min_terms": 5}, "min_terms"),
        ({"lags": [-1]}, "lags"),
        ({"lags": range(10**12)}, "lags"),
        ({"diagnostics": ["durbin"]}, "durbin"),
        ({"top": 0}, "top"),
    ],
)
def test_bad_arguments(us_change, options, message):
    with pytest.raises(TslmError, match=message):
        subsets(us_change, FULL, **options)


@pytest.mark.parametrize("criterion", ["AIC", "BIC"])
@pytest.mark.parametrize("direction", ["both", "backward", "forward"])
def test_stepwise_equals_r(wide, criterion, direction):
    fit = stepwise(wide, "Consumption ~ .", direction, criterion)
    assert chosen(fit) == set(R["step"][criterion][direction])


def test_stepwise_keeps_an_interactions_parts(us_change):
    fit = stepwise(us_change, f"Consumption ~ ({' + '.join(PREDICTORS)})^2", criterion="BIC")
    assert chosen(fit) == set(R["step_crossed"])


def test_stepwise_with_more_terms_than_rows():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 30))).add_prefix("x")
    assert "x7" in chosen(stepwise(data.assign(y=9 * data["x7"] + data.pop("x0")), "y ~ ."))


def test_stepwise_chooses_for_each_series(panel):
    fit = stepwise(panel, "y ~ .", criterion="BIC", index="t", key="id")
    table = fit.tidy()
    for name, rows in panel.groupby("id"):
        alone = stepwise(rows, "y ~ .", criterion="BIC", index="t", key="id").tidy()
        assert table.loc[table["id"] == name, "term"].tolist() == alone["term"].tolist()
        assert_allclose(table.loc[table["id"] == name, "estimate"], alone["estimate"])
    future = tslm.new_data(panel, 2, index="t", key="id").assign(**dict.fromkeys("abcde", 0.0))
    assert fit.forecast(new_data=future).to_frame()["id"].tolist() == list("ppqqrr")


def test_slow_work_shows_progress(us_change, monkeypatch, capsys):
    subsets(us_change, FULL)
    assert not capsys.readouterr().err
    monkeypatch.setattr("tslm.progress.QUIET_SECONDS", -1)
    subsets(us_change, FULL)
    assert "Searching subsets" in capsys.readouterr().err
