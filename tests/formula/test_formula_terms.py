"""The columns of each term, against their construction."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from formula_helpers import evaluate
from numpy.testing import assert_allclose, assert_array_equal

from tslm.errors import FormulaError
from tslm.formula import HistorySheet


def dated(start, periods, freq, **options):
    index = pd.date_range(start, periods=periods, freq=freq, name="time", **options)
    rng = np.random.default_rng(0)
    return pd.DataFrame({"y": rng.uniform(1, 2, periods), "x": rng.normal(size=periods)}, index)


def ragged_panel():
    parts = {"a": dated("2020", 40, "MS"), "b": dated("2020-06", 30, "MS").iloc[::-1] * 3}
    frame = pd.concat(parts, names=["id"]).sort_index()
    return frame.drop(index=frame.index[[7, 8, 55]])


TERMS = [
    "trend(knots = '2021-02') + season() + fourier(5, K = 2)",
    "lag(x, c(1, 12)) + diff(exp(x)):lag(y) + lag(season())",
    "poly(x, 3) + spline(x, df = 4) + spline(trend(), knots = 9) + scale(lag(x))",
    "holiday('US') + easter() + trading_days('GB-ENG') + step('2021-03') + I(trend()^2)",
]


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("right", TERMS)
def test_a_series_has_the_same_columns_alone_and_in_a_panel(right, packed):
    frame, text = ragged_panel(), "box_cox(y) ~ " + right
    together = evaluate(text, frame, packed=packed)
    alone = [evaluate(text, frame.loc[key]) for key in "ab"]
    assert_allclose(together.x, np.vstack([part.x for part in alone]), atol=1e-10)
    z = together.sheet.grid.flatten(together.z)
    assert_allclose(z, np.hstack([part.z[0] for part in alone]), atol=1e-6)


@pytest.mark.parametrize("right", TERMS)
def test_columns_broadcast_over_leading_axes(right):
    frame, text = ragged_panel(), "y ~ " + right
    fit = evaluate(text, frame)

    class Scaled(HistorySheet):
        factors = np.array([1.0, 2.0, -1.0])[:, None, None]

        def column(self, name):
            return self.factors * super().column(name)

    sheet = Scaled(fit.sheet.panel, fit.sheet.grid)
    stacked = fit.recipe.matrix(sheet, fit.state)
    for k, factor in enumerate([1.0, 2.0, -1.0]):
        sheet.factors = factor
        one = fit.recipe.matrix(sheet, fit.state)
        assert_allclose(np.broadcast_to(stacked, (3, *one.shape))[k], one, atol=1e-12)


def test_a_long_series_is_the_same_slab_by_slab():
    frame = dated("2019", 12_000, "h", tz="Europe/Berlin")
    frame = frame.drop(index=frame.index[[4000, 9000]])
    fit = evaluate("y ~ trend() + fourier('year', K = 40) + season() + lag(x, c(1, '1D'))", frame)
    assert len(list(fit.design.slabs())) > 1
    whole = fit.recipe.matrix(fit.sheet, fit.state)[0]
    is_complete = ~np.isnan(whole).any(axis=1)
    assert_array_equal(np.isnan(fit.x[:, 0]), ~is_complete)
    assert_allclose(fit.x[is_complete], whole[is_complete], atol=1e-13)


@pytest.mark.parametrize("period", [24, 168, 8766, 52.1775, 365.25 / 7])
def test_fourier_keeps_its_digits_far_from_the_origin(period):
    from fractions import Fraction

    frame = dated("2200", 3000, "h")
    harmonics = min(40, int(period - 1) // 2)
    x = evaluate(f"y ~ 0 + fourier({period!r}, K = {harmonics})", frame).x
    first = (frame.index[0] - pd.Timestamp("1970")) // pd.Timedelta("1h")
    exact = Fraction(period).limit_denominator(10_000)
    turns = [
        [float(k * (first + t) / exact % 1) for k in range(1, harmonics + 1)] for t in (0, 2999)
    ]
    assert_allclose(x[[0, -1], ::2], np.cos(2 * np.pi * np.array(turns)), atol=3e-14)
    assert_allclose(x[[0, -1], 1::2], np.sin(2 * np.pi * np.array(turns)), atol=3e-14)


def test_origins_move_trend_and_phase():
    text = "y ~ 0 + trend(origin = '2020-04') + fourier(K = 1, origin = '2020-04')"
    x = evaluate(text, dated("2020", 12, "MS")).x
    assert_allclose(x[3], [1, 1, 0], atol=1e-15)
    assert_array_equal(x[:, 0], np.arange(12) - 2)


def test_a_knot_may_fall_between_integer_times():
    frame = pd.DataFrame({"y": 1.0}, index=pd.Index(range(1940, 1961, 4), name="Year"))
    assert_array_equal(evaluate("y ~ trend(knots = 1950)", frame).x[:, 2], [0, 0, 0, 0.5, 1.5, 2.5])


def test_names_follow_the_documented_forms():
    frame = dated("2020", 30, "QS").assign(f=list("ab") * 15, **{"my var": 1.0})
    text = (
        "y ~ trend() + trend(knots = c('2022Q3', 2021)) + x + lag(x, 0:1) + diff(x) + `my var`"
        " + season(2) + season(3) + spike('2021Q2') + step(2023) + poly(x, 1) + C(f, base = 'b'):x"
    )
    assert evaluate(text, frame).names == [
        *("(Intercept)", "trend()", "trend[2021]", "trend[2022Q3]", "x", "lag(x, 1)"),
        *("diff(x, 1)", "my var", "season[2]", "season(3)[2]", "season[3]", "spike[2021Q2]"),
        *("step[2023]", "poly(x, 1)[1]", "x:f[a]"),
    ]


def test_a_day_back_is_the_same_local_time():
    frame = dated("2021-03-26", 120, "h", tz="Europe/Berlin")
    lagged = pd.Series(evaluate("y ~ 0 + lag(x, '1D')", frame).x[:, 0], frame.index)
    assert lagged["2021-03-28 08:00"] == frame.x["2021-03-27 08:00"]
    assert np.isnan(lagged["2021-03-29 02:00"])


def test_calendar_counts():
    text = "y ~ 0 + easter() + trading_days() + trading_days('US') + holiday('US', observed = F)"
    x = evaluate(text, dated("2024", 12, "MS")).x
    # Good Friday to Easter Monday ran from 29 March to 1 April.
    assert_array_equal(x[:4, 0], [0, 0, 0.75, 0.25])
    assert_array_equal(x[0], [0, 23, 21, 2])
    each = evaluate("y ~ 0 + trading_days('US', each = TRUE)", dated("2024", 2, "MS"))
    assert_array_equal(each.x[0], [3, 5, 5, 4, 4, 4, 4])


def test_a_holiday_window_reaches_across_the_year():
    fit = evaluate(
        "y ~ 0 + holiday('GB-ENG', before = 2, each = TRUE)", dated("2024-12-27", 5, "D")
    )
    assert fit.names == ["holiday[New Year's Day]"]
    assert_array_equal(fit.x[:, 0], [0, 0, 0, 1, 1])


def test_years_without_holiday_data_are_refused():
    fit = evaluate("y ~ holiday('US')", dated("2099", 30, "MS"))
    assert "2101-01" in fit.sheet.failures[0] and "to 2100" in fit.sheet.failures[0]


def test_interventions():
    dates = [pd.Timestamp("2020-01-03"), "2020-01-04", "2030-01-01"]
    text = "y ~ 0 + spike('2020-01-02') + step('2020-01-05') + event(dates, after = 1)"
    x = evaluate(text, dated("2020", 6, "D"), {"dates": dates}).x
    assert_array_equal(x.T, [[0, 1, 0, 0, 0, 0], [0, 0, 0, 0, 1, 1], [0, 0, 1, 1, 1, 0]])
    assert evaluate("y ~ spike('2020-01-02')", dated("2020", 72, "h")).x[:, 1].sum() == 24
    with pytest.raises(FormulaError, match="outside the data, which run from 2020-01-01"):
        evaluate("y ~ step(2021)", dated("2020", 6, "D"))


def test_spline_is_accurate_with_crowded_knots():
    from scipy.interpolate import CubicSpline

    frame = dated("2020", 400, "D").assign(x=lambda d: 1e6 + np.exp(3 * d.x))
    x = evaluate("y ~ 0 + spline(x, df = 12)", frame).x
    knots = np.quantile(frame.x, np.linspace(0, 1, 13))
    expected = CubicSpline(knots, np.eye(13)[:, 1:], bc_type="natural")(frame.x)
    assert_allclose(x, expected, atol=1e-9 * np.abs(expected).max())


def test_a_spline_knot_outside_one_series_is_inactive_there():
    frame = ragged_panel().assign(x=lambda d: d.y)
    fit = evaluate("y ~ 0 + spline(x, knots = c(1.5, 4))", frame)
    alone = evaluate("y ~ 0 + spline(x, knots = 1.5)", frame.loc["a"]).x
    assert_allclose(fit.x[: len(alone)], np.insert(alone, 1, 0, axis=1), atol=1e-12)


def test_tied_quantiles_fall_back_on_distinct_values():
    frame = dated("2020", 60, "D").assign(x=lambda d: d.x.clip(0.3))
    fit = evaluate("y ~ spline(x, df = 4)", frame)
    assert np.linalg.matrix_rank(fit.x) == 5 and len(fit.sheet.notes) == 1


@pytest.mark.parametrize("term", ["poly(x, 3)", "spline(x, df = 3)"])
def test_too_few_distinct_values_fail_the_series(term):
    frame = dated("2020", 30, "D").assign(x=np.arange(30) % 2)
    assert evaluate(f"y ~ {term}", frame).sheet.failures == {
        0: f"{term} needs at least 4 distinct values of x"
    }


def test_pooled_series_learn_together():
    frame = ragged_panel()
    x = evaluate("y ~ 0 + scale(x)", frame, pooled=True).x[:, 0]
    assert_allclose(x, (frame.x - frame.x.mean()) / frame.x.std())


def test_bad_cells_fail_only_their_series_and_name_the_time():
    frame = ragged_panel().assign(w=1.0)
    frame.loc[("b", "2021-03-01"), ["y", "x", "w"]] = 0.0, np.inf, 0.0
    for text, reason in {
        "log(y) ~ 1": "log(y) is undefined, as y is 0; try log1p(y)",
        "y ~ lag(x)": "x is infinite",
        "y ~ I(1 / w)": "divides by zero",
        "(y - 1)^2 ~ 1": "cannot be inverted",
    }.items():
        [(series, message)] = evaluate(text, frame).sheet.failures.items()
        assert series == 1 and message.startswith("at 2021-03") and reason in message


def test_functions_and_constants_from_env():
    frame = dated("2020", 20, "D")
    env = {
        "cool": lambda x, base: np.maximum(x - base, 0),
        "b": 0.2,
        "centre": lambda x: x - x.mean(),
    }
    assert_allclose(evaluate("y ~ cool(x, base = b)", frame, env).x[:, 1], (frame.x - 0.2).clip(0))
    with pytest.raises(FormulaError, match="depends on other rows"):
        evaluate("y ~ centre(x)", frame, env)
    with pytest.raises(FormulaError, match="both a column and in env"):
        evaluate("y ~ x", frame, {"x": 1})


def test_a_recipe_holds_only_plain_values():
    def check(value):
        if dataclasses.is_dataclass(value):
            assert value.__dataclass_params__.frozen
            value = tuple(getattr(value, field.name) for field in dataclasses.fields(value))
        if isinstance(value, tuple):
            return all(map(check, value))
        return value is None or type(value) in (str, int, float, bool)

    text = "diff(box_cox(y)) ~ event(2021) + (x | id) + " + " + ".join(TERMS)
    assert check(evaluate(text, ragged_panel()).recipe)
