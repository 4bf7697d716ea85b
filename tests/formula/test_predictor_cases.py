"""Predictors on which other forecasting tools go wrong. The data are noise-free."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import tslm
from tslm import TSLM, TslmError, TslmWarning

MONTHS = pd.period_range("2020-01", periods=40, freq="M", name="Month")
X = np.random.default_rng(0).integers(1, 50, 40).astype(float)


def history(**columns):
    return pd.DataFrame({name: values[:36] for name, values in columns.items()}, MONTHS[:36])


def future(**columns):
    return pd.DataFrame(columns).set_axis(MONTHS[36:][: len(next(iter(columns.values())))])


def means(fit, new_data=None, **options):
    return fit.forecast(new_data=new_data, **options).to_frame()[".mean"].to_numpy()


def test_a_lag_reaches_back_into_the_history():
    fit = TSLM("y ~ lag(x)").fit(history(x=X, y=10 * np.roll(X, 1)))
    assert_allclose(means(fit, h=1), [10 * X[35]])
    with pytest.raises(TslmError, match=r"\bx\b.*2023-01|2023-01.*\bx\b"):
        fit.forecast(h=2)
    assert_allclose(means(fit, future(x=[7, np.nan])), [10 * X[35], 70])


def test_a_lag_never_crosses_a_series_or_a_gap():
    parts = {key: history(x=X + k, y=10 * np.roll(X + k, 1)) for k, key in enumerate("ab")}
    data = pd.concat(parts, names=["id"]).drop(index=[("a", MONTHS[9])])
    fit = TSLM("y ~ lag(x)").fit(data)
    assert list(fit.glance().n) == [33, 35]
    assert_allclose(means(fit, h=1), 10 * (X[35] + np.arange(2)))


def test_a_lagged_response_ignores_true_values_in_the_future():
    y = np.random.default_rng(1).normal(size=40).cumsum()
    fit = TSLM("y ~ lag(y)").fit(history(y=y))
    (constant, slope), table = (
        fit.tidy().estimate,
        fit.forecast(new_data=future(y=y[36:])).to_frame(),
    )
    assert_allclose(table[".mean"], constant + slope * np.r_[y[35], table[".mean"][:-1]])
    assert (np.diff(table[".upper_95"] - table[".lower_95"]) > 0).all()


def test_a_lagged_true_or_false_response_is_a_number():
    data, spec = history(y=X > 20), TSLM("y ~ lag(y)")
    assert_allclose(means(spec.fit(data), h=3), means(spec.fit(data.astype(float)), h=3))


LEVELS = history(f=list("abc") * 12, y=[10, 20, 30] * 12)


@pytest.mark.parametrize("dtype", [object, "category", pd.CategoricalDtype(list("cba"))])
def test_levels_match_by_label(dtype):
    fit = TSLM("y ~ f").fit(LEVELS)
    assert_allclose(means(fit, future(f=["c"]).astype(dtype)), [30])
    assert_allclose(means(fit, future(f=list("cab")).astype(dtype)), [30, 10, 20])
    assert_allclose(
        fit.refit(LEVELS[LEVELS.f != "a"].astype({"f": dtype})).residuals()[".resid"], 0, atol=1e-9
    )


def test_a_new_level_is_an_error():
    with pytest.raises(TslmError, match="'d'"):
        TSLM("y ~ f").fit(LEVELS).forecast(new_data=future(f=list("ad")))
    with pytest.raises(TslmError, match="'4'"):
        TSLM("y ~ C(n)").fit(LEVELS.assign(n=[1, 2, 3] * 12)).forecast(new_data=future(n=[4]))


def test_a_level_without_a_response_is_new_too():
    fit = TSLM("y ~ f").fit(LEVELS.assign(y=LEVELS.y.where(LEVELS.f != "b")))
    assert list(fit.tidy().term) == ["(Intercept)", "f[c]"]
    with pytest.raises(TslmError, match="'b'"):
        fit.forecast(new_data=future(f=["b"]))


@pytest.mark.parametrize("text", ["y ~ f + lag(x)", "diff(y) ~ f"])
def test_a_level_only_on_an_incomplete_row_is_new_too(text):
    with pytest.warns(TslmWarning, match=r"f\[d\]"):
        fit = TSLM(text).fit(LEVELS.assign(f=["d", *LEVELS.f[1:]], x=X[:36]))
    with pytest.raises(TslmError, match="'d'"):
        fit.forecast(new_data=future(f=["d"]))


def test_a_level_that_only_another_series_saw_is_an_error():
    data = pd.concat({"p": LEVELS, "q": LEVELS[LEVELS.f != "a"]}, names=["id"])
    with pytest.warns(TslmWarning):
        fit = TSLM("y ~ f").fit(data)
    assert_allclose(means(fit, tslm.new_data(data, 1).assign(f="b")), [20, 20])
    with pytest.raises(TslmError, match="'q'.*'a'|'a'.*'q'"):
        fit.forecast(new_data=tslm.new_data(data, 1).assign(f="a"))


@pytest.mark.parametrize("right", ["poly(t, 2)", "scale(t) + I(scale(t)^2)", "poly(trend(), 2)"])
def test_the_training_basis_continues(right):
    t = np.arange(1.0, 41)
    fit = TSLM(f"y ~ {right}").fit(history(t=t, y=t**2))
    assert_allclose(means(fit, future(t=t[36:])), t[36:] ** 2)


def test_future_columns_and_rows_may_come_in_any_order():
    fit = TSLM("y ~ a + lag(b)").fit(history(a=X, b=X[::-1], y=X + 2 * np.roll(X[::-1], 1)))
    rows = future(a=[5, 6, 7], b=[10, 20, 30])
    table = fit.forecast(new_data=rows.iloc[[2, 0, 1], ::-1]).to_frame().sort_values("Month")
    assert_allclose(table[".mean"], [5 + 2 * X[4], 26, 47])


def test_an_absent_predictor_is_not_taken_from_the_caller():
    x = X
    fit = TSLM("y ~ x").fit(history(x=x, y=2 * x))
    with pytest.raises(TslmError, match=r"\bx\b"):
        fit.forecast(new_data=future(other=[1, 2]))
    with pytest.raises(TslmError, match="no column 'X'"):
        TSLM("y ~ X").fit(history(y=x))


def test_a_missing_future_value_or_series_is_named():
    data = pd.concat(dict.fromkeys(["north", "south"], history(x=X, y=2 * X)), names=["id"])
    fit, rows = TSLM("y ~ x").fit(data), tslm.new_data(data, 2)
    with pytest.raises(TslmError) as caught:
        fit.forecast(new_data=rows.assign(x=[1, 2, 3, np.nan]))
    assert all(word in str(caught.value) for word in ("x", "south", "2023-02"))
    with pytest.warns(TslmWarning, match="south") as warned:
        assert_allclose(means(fit, rows[:2].assign(x=5)), [10, 10])
    assert len(warned) == 1


def test_a_dependent_column_is_named_and_watched():
    with pytest.warns(TslmWarning, match=r"\bb\b"):
        fit = TSLM("y ~ a + b").fit(history(a=X, b=2 * X, y=3 * X))
    assert_allclose(fit.tidy().estimate, [0, 3, np.nan], atol=1e-10)
    assert_allclose(means(fit, future(a=[10], b=[20])), [30])
    with pytest.warns(TslmWarning, match=r"\bb\b"):
        fit.forecast(new_data=future(a=[10], b=[21]))


@pytest.mark.parametrize("name", ["trend", "season", "class", "`my var`", "Año", "a.b", "pi", "T"])
def test_any_name_is_usable(name):
    column = name.strip("`")
    data = history(y=3 * X + np.arange(1, 41), **{column: X})
    fit = TSLM(f"y ~ {name} + trend()").fit(data)
    assert list(fit.tidy().term) == ["(Intercept)", column, "trend()"]
    assert_allclose(means(fit, future(**{column: [10]})), [67])


@pytest.mark.parametrize(
    "values", [[f"{x:,.0f}" for x in 100 * X], pd.date_range("2001", periods=40, freq="D")]
)
def test_numbers_as_text_and_dates_are_not_factors(values):
    with pytest.raises(TslmError, match="'price'"):
        TSLM("y ~ price").fit(history(y=X, price=values))


@pytest.mark.parametrize("dtype", ["Int64", "Float64", "int64[pyarrow]", "float32", "uint8"])
def test_every_number_type_gives_the_same_fit(dtype):
    data, spec = history(x=X, y=X[::-1]), TSLM("log(y) ~ I(x^2) + diff(x)")
    pd.testing.assert_frame_equal(spec.fit(data.astype(dtype)).tidy(), spec.fit(data).tidy())


def test_each_series_is_inverted_with_its_own_lambda():
    t = np.arange(40)
    wave = np.cos(np.pi * t / 6) + X / 200
    parts = {"a": history(y=np.exp(t / 20 + wave / 5)), "b": history(y=30 + t + wave)}
    spec = TSLM("box_cox(y) ~ trend() + season()")
    alone = np.concatenate([means(spec.fit(part), h=3) for part in parts.values()])
    assert_allclose(means(spec.fit(pd.concat(parts, names=["id"])), h=3), alone, rtol=1e-6)
