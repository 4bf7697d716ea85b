import numpy as np
import pandas as pd
import pytest
from core_helpers import BOUNDS, R, monthly, ragged_shops
from numpy.testing import assert_allclose
from scipy import stats

import tslm
from tslm import NAIVE, TSLM, TslmError, TslmWarning, new_data, scenario_grid, scenarios

US = tslm.datasets.load("us_change")
FIT = tslm.model(US, lm=TSLM("Consumption ~ Income + Savings + Unemployment"))
UP = {"Income": 1, "Savings": 0.5, "Unemployment": 0}
DOWN = {"Income": -1, "Savings": -0.5, "Unemployment": 0}
REST = {"Savings": 0, "Unemployment": 0}
pytestmark = pytest.mark.filterwarnings("ignore:The forecast extrapolates")


def as_table():
    rows = [new_data(US, 4).assign(Scenario=n, **v) for n, v in [("up", UP), ("down", DOWN)]]
    return scenarios(pd.concat(rows), names_to="Scenario")


FORMS = {
    "frames": scenarios(
        up=new_data(US, 4).assign(**UP), down=new_data(US, 4).assign(**DOWN), names_to="Scenario"
    ),
    "dicts": scenarios(up=UP | {"Income": [1] * 4}, down=DOWN, names_to="Scenario"),
    "mixed": scenarios(up=UP, down=new_data(US, 4).assign(**DOWN)[::-1], names_to="Scenario"),
    "table": as_table(),
}


@pytest.mark.parametrize("form", FORMS)
def test_scenarios_totals_and_differences_match_r(form):
    fc = FIT.forecast(new_data=FORMS[form])
    table = fc.to_frame()
    assert list(table)[:5] == ["Scenario", ".model", "Quarter", ".mean", ".median"]
    assert list(table["Scenario"]) == ["up"] * 4 + ["down"] * 4
    assert_allclose(table[BOUNDS], np.repeat(R["prediction"], 4, axis=0), rtol=1e-8)
    assert_allclose(fc.difference("up", "down").to_frame()[BOUNDS], [R["difference"]] * 4)
    assert_allclose(fc.total().to_frame()[BOUNDS].iloc[0], R["total"], rtol=1e-8)
    for both in fc.total().difference("up", "down"), fc.difference("up", "down").total():
        assert_allclose(both.to_frame()[BOUNDS], [R["total_difference"]], rtol=1e-8)


def test_confidence_bands_match_r():
    table = FIT.forecast(1, scenarios(up=UP, down=DOWN), interval="confidence").to_frame()
    assert_allclose(table[BOUNDS], R["confidence"], rtol=1e-8)


def test_future_weights_match_r():
    fit = TSLM("Consumption ~ Income", weights="w").fit(US.assign(w=1 + np.arange(1, 199) % 3))
    given = fit.forecast(new_data={"Income": 1, "w": [1, 4]}).to_frame()
    assert_allclose(given[BOUNDS], R["weighted"], rtol=1e-8)
    assert_allclose(fit.forecast(1, {"Income": 1}).to_frame()[BOUNDS], R["weighted"][:1])


@pytest.mark.parametrize("formula", ["y ~ x", "log(y) ~ x + lag(log(y))", "diff(y) ~ lag(x) + x"])
@pytest.mark.parametrize("x", [10, stats.norm(10, 1), tslm.resample(), NAIVE("x")])
def test_a_scenario_less_its_twin_is_exactly_zero(formula, x):
    fit = TSLM(formula).fit(ragged_shops(), key="shop")
    fc = fit.forecast(3, scenarios(a={"x": x}, b={"x": x}), times=200)
    for gap in fc.difference("a", "b"), fc.total().difference("a", "a"):
        assert (gap.to_frame()[BOUNDS] == 0).all(axis=None)


def test_known_scenarios_stay_exact_beside_uncertain_ones():
    future = scenarios(unsure=UP | {"Income": stats.norm(1, 1)}, up=UP, down=DOWN)
    fc = FIT.forecast(4, future)
    assert_allclose(fc.total().to_frame()[BOUNDS].iloc[1], R["total"], rtol=1e-8)
    assert_allclose(fc.difference("up", "down").to_frame()[BOUNDS].iloc[0], R["difference"])
    unsure, up, _ = fc.total().to_frame()[BOUNDS].to_numpy()
    assert unsure[0] == pytest.approx(up[0], abs=0.01)
    assert unsure[2] - unsure[1] > 2 * (up[2] - up[1])


def test_last_and_grow_start_from_each_series_last_observed_value():
    data = pd.concat([monthly(24, k="a", x=np.arange(24.0)), monthly(20, k="b", x=np.arange(20.0))])
    data["y"] = 3 * data["x"]
    data.iloc[-1, 1] = np.nan
    fit = TSLM("y ~ x").fit(data, key="k")

    def path(x):
        return fit.forecast(2, {"x": x}).to_frame()[".mean"] / 3

    assert_allclose(path(tslm.last()), [23, 23, 18, 18])
    assert_allclose(path(tslm.grow(0.1)), [23 * 1.1, 23 * 1.1**2, 18 * 1.1**2, 18 * 1.1**3])
    assert path(tslm.grow(0.1, per="year"))[1] == pytest.approx(23 * 1.1 ** (2 / 12))


def test_resample_keeps_rows_whole():
    rng = np.random.default_rng(0)
    a, noise = rng.normal(size=(2, 50))
    fit = TSLM("y ~ a + b").fit(monthly(50, a=a, b=a + noise / 100, y=-noise / 100))
    table = fit.forecast(2, {"a": tslm.resample(), "b": tslm.resample()}).to_frame()
    assert_allclose(table[".upper_95"], np.quantile(-noise / 100, 0.975, method="inverted_cdf"))


def test_an_ex_ante_predictor_carries_its_own_uncertainty():
    x = np.random.default_rng(1).normal(size=80).cumsum()
    data = monthly(80, x=x, y=2 * x)
    expected = 2 * NAIVE("x").fit(data).forecast(4).to_frame()[BOUNDS]
    found = TSLM("y ~ x").fit(data).forecast(4, {"x": NAIVE("x")}, times=40_000).to_frame()
    assert_allclose(found[BOUNDS], expected, atol=0.15)


def test_a_grid_keeps_its_values_and_equals_single_forecasts():
    grid = scenario_grid(Income=[-1, 1], Savings=[-0.5, 0.5], Unemployment=0)
    fc = FIT.forecast(2, grid)
    table = fc.to_frame()
    assert table[["Income", "Savings"]][::2].to_numpy().tolist() == [
        [-1, -0.5], [-1, 0.5], [1, -0.5], [1, 0.5],
    ]  # fmt: skip
    assert_allclose(table[BOUNDS].iloc[[6, 0]], R["prediction"], rtol=1e-8)
    gap = fc.difference({"Income": 1, "Savings": 0.5}, 1).to_frame()
    assert_allclose(gap[BOUNDS].iloc[0], R["difference"])


def test_factors_take_labels_in_dicts_and_grids():
    data = monthly(30, g=list("abc") * 10, on=[True, False] * 15)
    data["y"] = data["g"].map({"a": 10, "b": 20, "c": 30}) + data["on"]
    fit = TSLM("y ~ g + on").fit(data)
    assert_allclose(fit.forecast(new_data={"g": ["c", "a"], "on": 1}).to_frame()[".mean"], [31, 11])
    grid = fit.forecast(1, scenario_grid(g=["b", "c"], on=[False, True])).to_frame()
    assert_allclose(grid[".mean"], [20, 21, 30, 31])
    with pytest.raises(TslmError, match="'d'"):
        fit.forecast(1, {"g": "d", "on": True})


def test_a_lag_never_crosses_a_scenario_or_a_path():
    x = np.random.default_rng(2).normal(size=30)
    fit = TSLM("y ~ lag(x)").fit(monthly(30, x=x, y=10 * np.roll(x, 1)))
    future = scenarios(a={"x": [1, 2, 3]}, b={"x": [-1, -2, np.nan]})
    expected = [10 * x[-1], 10, 20, 10 * x[-1], -10, -20]
    assert_allclose(fit.forecast(new_data=future).to_frame()[".mean"], expected)
    paths = fit.generate(times=2, seed=0, new_data=future)
    assert_allclose(paths[".sim"], expected[:3] * 2 + expected[3:] * 2)


def test_yearly_totals_mark_part_years_and_can_add_actuals():
    fc = TSLM("y ~ trend()").fit(monthly(21, y=np.arange(1.0, 22))).forecast(18)
    table = fc.total("year").to_frame()
    assert [str(year) for year in table["month"]] == ["2016", "2017", "2018"]
    assert table[".steps"].tolist() == [3, 12, 3]
    assert table[".complete"].tolist() == [False, True, False]
    assert_allclose(table[".mean"], [sum(range(22, 25)), sum(range(25, 37)), sum(range(37, 40))])
    whole = fc.total("year", actuals=True)
    assert whole.to_frame().loc[0, [".steps", ".complete"]].tolist() == [12, True]
    assert whole.to_frame().loc[0, ".upper_95"] == pytest.approx(sum(range(13, 25)))
    assert whole.total().to_frame().loc[0, ".mean"] == pytest.approx(sum(range(13, 40)))
    assert whole.components().iloc[0, 4:].sum() == pytest.approx(sum(range(13, 25)))


@pytest.mark.parametrize(
    "formula",
    ["y ~ trend() + x", "log(y) ~ season() + x", "y ~ lag(y) + x", "diff(log(y)) ~ x", "y/10 ~ x"],
)
def test_components_of_totals_and_differences_add_up_to_the_mean(formula):
    fit = TSLM(formula).fit(ragged_shops(), key="shop")
    fc = fit.forecast(5, scenarios(a={"x": 11}, b={"x": 9}), times=50)
    for result in fc.total("year"), fc.difference("a", "b"), fc.total().difference("a", "b"):
        table, parts = result.to_frame(), result.components()
        assert_allclose(
            parts.drop(columns=table.columns, errors="ignore").sum(axis=1), table[".mean"]
        )
    assert_allclose(
        fc.total().to_frame()[".mean"], fc.to_frame()[".mean"].to_numpy().reshape(-1, 5).sum(1)
    )


def test_only_the_changed_term_contributes_to_a_difference():
    fc = FIT.forecast(1, scenarios(a=UP, b=UP | {"Income": 0}))
    row = fc.difference("a", "b").components().iloc[0]
    assert row["Income"] == pytest.approx(FIT.tidy()["estimate"][1])
    assert row[["(Intercept)", "Savings", "Unemployment"]].tolist() == [0, 0, 0]


def test_solve_matches_r():
    found = [FIT.solve("Income", target=1, prob=p, given=REST)["Income"][0] for p in (0.5, 0.8)]
    assert_allclose(found, R["income"], rtol=1e-9)


@pytest.mark.parametrize("formula", ["log(y) ~ trend() + log(x)", "y ~ x + lag(x) + lag(y)"])
@pytest.mark.parametrize("total", [False, True])
def test_a_solved_value_meets_its_target(formula, total):
    fit = TSLM(formula).fit(ragged_shops(), key="shop")
    target = 240 if total else 80
    for row in fit.solve("x", target, prob=0.7, h=3, total=total).itertuples():
        fc = fit.select(shop=row.shop).forecast(3, {"x": row.x})
        chances = (fc.total() if total else fc).probability(above=target).set_index("month")
        assert chances.loc[row.month, ".probability"] == pytest.approx(0.7, abs=1e-3)


def test_solve_says_when_nothing_reaches_the_target():
    with pytest.raises(TslmError, match="No value of 'Income'"):
        TSLM("Consumption ~ lag(Income)").fit(US).solve("Income", target=5)


def test_sensitivity_moves_each_predictor_by_its_spread():
    table = FIT.sensitivity(UP, h=4, changes={"Savings": (-1, 2)}).set_index("predictor")
    coef = FIT.tidy().set_index("term")["estimate"]
    assert list(table.index) == ["Income", "Unemployment", "Savings"]
    assert_allclose(table[".base"], R["total"][0])
    assert table.loc["Income", ".swing"] == pytest.approx(8 * US["Income"].std() * coef["Income"])
    assert table.loc["Savings", ["low", "high"]].tolist() == [-0.5, 2.5]
    assert table.loc["Savings", ".at_high"] == pytest.approx(R["total"][0] + 8 * coef["Savings"])


def test_one_warning_gives_the_predictor_its_value_and_the_range():
    future = scenarios(boom=UP | {"Income": 50}, bigger=UP | {"Income": 60, "Savings": 99})
    with pytest.warns(TslmWarning) as caught:
        FIT.forecast(4, future)
    (message,) = [str(warning.message) for warning in caught]
    assert "'Income' is 60 (scenario 'bigger')" in message
    assert f"{US['Income'].min():.6g} to {US['Income'].max():.6g}" in message
    assert "'Savings' is 99" in message


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FIT.forecast(2, UP | {"Incom": 1}), "Did you mean 'Income'"),
        (lambda: FIT.forecast(2, UP | {"Income": [1, 2, 3]}), "3 future values"),
        (lambda: FIT.forecast(2, UP | {"Income": "high"}), "'Income' is a number"),
        (lambda: FIT.forecast(2, UP | {"Income": NAIVE("Savings")}), "another column"),
        (lambda: FIT.forecast(2, UP | {"Income": np.inf}), "Income"),
        (lambda: FIT.forecast(2, scenarios(a=UP, b=REST)), "scenario 'b'.*'Income' at 2019Q3"),
        (lambda: FIT.forecast(2, new_data(US, 3).assign(**UP)), "h=2 disagrees"),
        (lambda: FIT.forecast(2, UP).difference("a", "b"), "two scenarios"),
        (lambda: FIT.forecast(2, scenarios(up=UP)).difference("up", "upp"), "Did you mean 'up'"),
        (lambda: FIT.forecast(2, UP).total("decade"), "by must be"),
        (lambda: FIT.forecast(2, UP).to_frame(level=0.95), "percent"),
        (lambda: FIT.forecast(2, scenarios(a=UP, names_to="Quarter")), "'Quarter'"),
        (lambda: scenario_grid(a=range(2000), b=range(2000)), "limit"),
        (lambda: FIT.forecast(10**9, UP), "limit"),
        (lambda: FIT.forecast(9, UP, bootstrap=True, times=10**9).to_frame(), "limit"),
    ],
)
def test_bad_requests_say_what_is_wrong(call, message):
    with pytest.raises(TslmError, match=message):
        call()


def test_a_series_of_assumptions_is_matched_by_time():
    backwards = pd.Series([-1, 1], index=new_data(US, 2).index[::-1])
    found = FIT.forecast(new_data=UP | {"Income": backwards}).to_frame()
    assert found.equals(FIT.forecast(new_data=UP | {"Income": [1, -1]}).to_frame())
    with pytest.raises(TslmError, match="past times"):
        FIT.forecast(new_data=UP | {"Income": US["Income"].tail(2)})


def test_a_solution_outside_the_history_gets_the_range_warning():
    with pytest.warns(TslmWarning, match="'Income' is .*but ranged"):
        FIT.solve("Income", target=20, given=REST)


def test_a_backtests_last_totals_are_incomplete():
    totals = tslm.backtest(US, TSLM("Consumption ~ 1"), h=2, init=195).total().to_frame()
    assert totals[".complete"].tolist() == [True, True, False]


@pytest.mark.parametrize("dated", [False, True])
def test_years_in_an_unnamed_index_are_times(dated):
    years = pd.period_range("2000", periods=20, freq="Y") if dated else range(2000, 2020)
    data = pd.DataFrame({"Year": years, "x": np.arange(20.0), "y": np.arange(20.0)})
    given = {"x": pd.Series({2021: 19.0, 2020: 1.0})}
    fit = TSLM("y ~ x").fit(data, index="Year")
    assert_allclose(fit.forecast(2, given).to_frame()[".mean"], [1, 19])
    later = pd.DataFrame(index=[2030, 2031])
    trend = TSLM("y ~ trend()").fit(data, index="Year").forecast(new_data=later)
    assert_allclose(trend.to_frame()[".mean"], [30, 31])


def test_row_labels_of_a_later_slice_are_not_times():
    data = pd.DataFrame({"t": range(1, 41), "y": np.arange(1.0, 41)})
    fit = TSLM("y ~ trend()").fit(data[:20], index="t")
    assert_allclose(fit.forecast(new_data=data[30:32][[]]).to_frame()[".mean"], [21, 22])


@pytest.mark.parametrize(
    ("freq", "per", "power"),
    [("Y", "year", 1), ("M", "month", 1), ("Q", "month", 3), ("Q", "year", 0.25), ("D", "day", 1)],
)
def test_growth_by_a_period_of_any_length(freq, per, power):
    x = np.arange(1.0, 21)
    data = pd.DataFrame({"x": x, "y": x}, pd.period_range("2000", periods=20, freq=freq))
    table = TSLM("y ~ x").fit(data).forecast(2, {"x": tslm.grow(0.02, per)}).to_frame()
    assert_allclose(table[".mean"], 20 * 1.02 ** (power * np.array([1, 2])))


@pytest.mark.parametrize("wrong", [new_data(US, 1), scenarios(up=UP), 0.1, ["Income"]])
def test_planning_arguments_that_are_not_dicts(wrong):
    for ask in (
        lambda: FIT.sensitivity(wrong),
        lambda: FIT.sensitivity(UP, changes=wrong),
        lambda: FIT.solve("Income", 1, given=wrong),
    ):
        with pytest.raises(TslmError, match="is a dict by predictor"):
            ask()


def test_planning_treats_numbers_in_c_as_levels():
    n = np.arange(30) % 3 + 1
    data = pd.DataFrame({"t": range(30), "n": n, "y": np.array([0, 20.0, 10, 30])[n]})
    fit = TSLM("y ~ C(n)").fit(data, index="t")
    row = fit.sensitivity({"n": 1}).iloc[0]
    assert_allclose(row[["low", "high", ".at_low", ".at_high"]].tolist(), [2, 3, 10, 30])
    with pytest.raises(TslmError, match="'n' is a factor"):
        fit.solve("n", 15)
