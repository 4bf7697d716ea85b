"""AutoTSLM through the public interface, on data whose right forecast follows from construction."""

import numpy as np
import pandas as pd
import pytest

import tslm
from tslm import AutoTSLM

BANDS = [".lower_95", ".lower_80", ".median", ".upper_80", ".upper_95"]
NUMBERS = [".mean", *BANDS]


def frame(y, freq="MS", start="2001-01-01", **columns):
    return pd.DataFrame(
        {"y": y, **columns}, pd.date_range(start, periods=len(y), freq=freq, name="t")
    )


def panel(rows, freq="MS"):
    return pd.concat({key: frame(y, freq) for key, y in enumerate(rows)}, names=["id"])


def table(data, h, formula="y"):
    return AutoTSLM(formula).fit(data).forecast(h=h).to_frame()


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.fixture(scope="module")
def priced():
    t, price = np.arange(96), 10 + 2 * noise(96, 1)
    y = 200 + noise(96).cumsum() + 10 * np.sin(np.pi * t / 6) - 5 * price + noise(96, 2)
    return AutoTSLM("y ~ price").fit(frame(y, price=price))


@pytest.mark.parametrize(
    ("freq", "truth"),
    [
        ("MS", lambda t: 5 + 2 * t + 10 * (t % 12 == 3)),
        ("QS", lambda t: 5 - 2 * t + 3 * (t % 4)),
        ("YS", lambda t: 1.05**t),
        ("MS", lambda t: 1.01**t * (1 + t % 12)),
        ("D", lambda t: 50 + 20 * (t % 7 > 4)),
        ("B", lambda t: 50 + t + 20 * (t % 5 == 4)),
        ("MS", lambda t: 1e9 + t),
    ],
)
@pytest.mark.parametrize("gaps", [[], [7, 8, 9, 30, 58, 59]])
def test_noise_free_patterns_are_continued(freq, truth, gaps):
    y = truth(np.arange(72.0)).astype(float)
    history = y[:60].copy()
    history[gaps] = np.nan
    assert table(frame(history, freq), 12)[".median"].to_numpy() == pytest.approx(y[60:], rel=1e-4)


@pytest.mark.parametrize("value", [7.0, 0.0, -3.0])
def test_a_constant_has_a_flat_forecast_without_width(value):
    fit = AutoTSLM("y").fit(frame(np.full(30, value)))
    forecast = fit.forecast(h=3)
    assert forecast.to_frame()[NUMBERS].to_numpy() == pytest.approx(value)
    assert forecast.total().to_frame()[NUMBERS].to_numpy() == pytest.approx(3 * value)
    assert fit.glance()["sigma2"].item() == 0
    assert "no slope" in fit.report_text()


def test_two_values_are_enough_and_one_is_a_named_failure():
    with pytest.warns(tslm.TslmWarning):
        fit = AutoTSLM("y").fit(panel([[3.0, 4.0], [5.0], [1.0, 3.0, 2.0], [np.nan] * 3]))
    assert fit.failures["id"].tolist() == [1, 3]
    rows = fit.forecast(h=2).to_frame().query("id in (0, 2)")
    assert (np.diff(rows[BANDS].to_numpy(), axis=1) >= 0).all()
    assert (rows[".upper_95"] > 4).all()
    assert fit.augment().query("id in (0, 2)")[".fitted"].notna().all()


@pytest.mark.parametrize("formula", ["y", "log(y + 5)", "scale(y)"])
def test_nothing_is_negative_unless_the_history_was(formula):
    falling = np.maximum(40.0 - np.arange(40) + noise(40), 0)
    counts = np.random.default_rng(0).poisson(0.3, 40)
    fit = AutoTSLM(formula).fit(panel([falling, counts, falling + 0.5]))
    forecast = fit.forecast(h=18)
    assert forecast.to_frame(level=99.9).filter(regex="mean|median|lower").min().min() >= 0
    assert fit.generate(h=18, times=50, seed=1)[".sim"].min() >= 0
    assert fit.fitted()[".fitted"].min() >= 0
    assert table(frame(falling - 3), 18, formula.replace("5", "50"))[".lower_80"].min() < -3


@pytest.mark.parametrize("formula", ["y", "y ~ x"])
def test_a_series_ignores_its_neighbours_and_the_row_order(formula):
    rng = np.random.default_rng(3)
    rows = [np.exp(0.1 * rng.normal(size=n).cumsum()) - (n == 41) for n in (9, 41, 60, 64, 200)]
    rows[2][[5, 6, 59]], rows[3][30] = np.nan, 50.0
    data = panel(rows).assign(x=lambda d: rng.normal(size=len(d)))

    def forecast(part):
        future = tslm.new_data(part, 5).assign(x=0.5)
        result = AutoTSLM(formula).fit(part).forecast(new_data=future)
        return np.concatenate(
            [
                each.to_frame()[NUMBERS].to_numpy().reshape(-1, rows, 6)
                for each, rows in ((result, 5), (result.total(), 1))
            ],
            axis=1,
        )

    together = forecast(data.sample(frac=1, random_state=0))
    for key in range(5):
        assert forecast(data.loc[[key]])[0] == pytest.approx(together[key], rel=1e-6)


@pytest.mark.parametrize("factor", [1e-9, 1e12])
def test_units_do_not_matter(factor):
    y = 20 + noise(50).cumsum()
    scaled = table(frame(y * factor), 4)[NUMBERS].to_numpy() / factor
    assert scaled == pytest.approx(table(frame(y), 4)[NUMBERS].to_numpy(), rel=1e-6)


@pytest.mark.parametrize(("walk", "most"), [(0.0, 0.97), (0.3, 0.9), (3.0, 0.9)])
def test_intervals_of_steps_and_totals_cover(walk, most):
    # Totals of pure noise are hedged against a drift that is not there.
    y = 200 + noise((150, 68)) + walk * noise((150, 68), 1).cumsum(axis=1)
    forecast = AutoTSLM("y").fit(panel(y[:, :60], "QS")).forecast(h=8, times=500)
    for result, actual in (
        (forecast, y[:, 60:].ravel()),
        (forecast.total(), y[:, 60:].sum(axis=1)),
    ):
        rows = result.to_frame()
        assert 0.72 < ((rows[".lower_80"] < actual) & (actual < rows[".upper_80"])).mean() < most
        assert ((rows[".lower_95"] < actual) & (actual < rows[".upper_95"])).mean() > 0.9


def test_an_outlier_is_set_aside_and_named_but_a_shift_is_followed():
    y = 100 + noise(60)
    spiked, shifted = y + 900 * (np.arange(60) == 55), y + 30 * (np.arange(60) >= 45)
    fit = AutoTSLM("y").fit(frame(spiked))
    assert fit.forecast(h=12).to_frame()[BANDS].to_numpy() == pytest.approx(100, abs=4)
    assert "Outliers: 1 value set aside, at 2005" in fit.report_text()
    assert fit.augment()[".resid"][55] == pytest.approx(900, abs=4)
    fit = AutoTSLM("y").fit(frame(shifted))
    assert fit.glance()["n_outliers"].item() == 0
    assert fit.forecast(h=1).to_frame()[".median"].item() == pytest.approx(130, abs=3)


def test_a_predictor_is_reported_in_the_responses_units(priced):
    row = priced.tidy(conf_level=0.99).set_index("term").loc["price"]
    assert row.conf_low < -5 < row.conf_high
    assert row.std_error < 0.2


def test_scenarios_share_their_shocks(priced):
    future = tslm.scenarios(low={"price": 9}, high={"price": 11}, same={"price": 9})
    forecast = priced.forecast(h=6, new_data=future)
    gap = forecast.difference("low", "high").to_frame()
    assert gap[BANDS].to_numpy() == pytest.approx(10, abs=1.5)
    assert (forecast.difference("low", "same").to_frame()[NUMBERS] == 0).all().all()
    total = forecast.total().difference("low", "high").to_frame()
    assert total[".mean"].item() == pytest.approx(gap[".mean"].sum())


def test_paths_agree_with_the_intervals(priced):
    future = {"price": 13}
    paths = priced.generate(h=3, new_data=future, times=8000, seed=0).groupby("t")[".sim"]
    rows = priced.forecast(h=3, new_data=future).to_frame()
    for p, column in ((0.1, ".lower_80"), (0.5, ".median"), (0.9, ".upper_80")):
        assert paths.quantile(p).to_numpy() == pytest.approx(rows[column].to_numpy(), abs=0.25)


def test_components_add_up_and_find_the_season(priced):
    forecast = priced.forecast(h=12, new_data={"price": 10})
    names = ["(Intercept)", "price", "trend()", "season()", ".other"]
    for parts, whole in (
        (priced.components(), priced.fitted()[".fitted"]),
        (forecast.components(), forecast.to_frame()[".mean"]),
    ):
        assert parts.filter(names).sum(axis=1).to_numpy() == pytest.approx(whole.to_numpy())
        season = 10 * np.sin(np.pi * np.arange(12) / 6)
        assert parts["season()"].to_numpy()[-12:] == pytest.approx(season, abs=2.5)


def test_a_dependent_predictor_is_dropped_and_named():
    x = noise(40)
    with pytest.warns(tslm.TslmWarning, match="twice"):
        fit = AutoTSLM("y ~ x + twice").fit(frame(3 * x + 0.1 * noise(40, 1), x=x, twice=2 * x))
    estimates = fit.tidy().set_index("term").estimate
    assert np.isnan(estimates["twice"])
    assert estimates["x"] == pytest.approx(3, abs=0.1)


def test_daily_data_get_a_week_a_year_and_holidays():
    days = pd.date_range("2018-01-01", "2021-12-31")
    truth = (
        100 + 15 * np.cos(2 * np.pi * np.arange(len(days)) / 365.25) - 10 * (days.day_of_week > 4)
    )
    truth = truth - 30 * ((days.month == 12) & (days.day == 25))
    data = frame(truth + noise(len(days)), "D", "2018-01-01")[:-100]
    fit = AutoTSLM("y ~ holiday('US', each=True, observed=False)").fit(data)
    assert fit.forecast(h=100).to_frame()[".median"].to_numpy() == pytest.approx(
        truth[-100:], abs=3
    )
    assert "weekly and yearly" in fit.report_text()


def test_hourly_seasons_follow_the_local_clock():
    hours = pd.date_range("2021-02-15", "2021-04-03", freq="h", tz="Europe/Berlin", name="t")
    truth = 20.0 + 100 * (hours.hour == 8) + 10 * (hours.day_of_week == 2)
    data = pd.DataFrame({"y": truth + 0.3 * noise(len(hours))}, hours)[:-168]
    assert table(data, 168)[".median"].to_numpy() == pytest.approx(truth[-168:], abs=2.5)


def test_the_report_names_scale_trend_and_season():
    t = np.arange(120)
    y = np.exp(0.02 * t + 0.3 * (t % 12 == 11) + 0.02 * noise(120))
    text = AutoTSLM("y").fit(frame(y)).report_text()
    for words in ("Scale: log", "rising", "Season: yearly", "(2010-12-01)", "never negative"):
        assert words in " ".join(text.split())
    assert "no yearly pattern" in AutoTSLM("y").fit(frame(noise(120))).report_text()


def test_refit_keeps_the_choices_and_moves_the_state():
    y = 50 + noise(80).cumsum()
    fit = AutoTSLM("y").fit(frame(y[:60]))
    pd.testing.assert_frame_equal(
        fit.refit(frame(y[:60])).forecast(h=3).to_frame(), fit.forecast(h=3).to_frame()
    )
    y[70:] -= 100
    moved = fit.refit(frame(y))
    assert moved.forecast(h=1).to_frame()[".median"].item() == pytest.approx(y[-1], abs=10)


def test_a_backtest_equals_explicit_fits():
    data = frame(50 + noise(40).cumsum(), "QS")
    folds = tslm.backtest(data, AutoTSLM("y"), h=2, init=30, step=4).to_frame()
    explicit = pd.concat([table(data[:end], 2) for end in (30, 34, 38)])
    assert folds[NUMBERS].to_numpy() == pytest.approx(explicit[NUMBERS].to_numpy(), rel=1e-7)


def test_a_saved_fit_forecasts_the_same(priced, tmp_path):
    priced.save(tmp_path / "fit.tslm")
    before, after = (
        fit.forecast(h=4, new_data={"price": 9}).to_frame()
        for fit in (priced, tslm.load(tmp_path / "fit.tslm"))
    )
    pd.testing.assert_frame_equal(before, after)


def test_a_shift_is_estimated_wherever_it_falls():
    # Quarterly histories are cut into runs of 96 steps.
    after = np.arange(150) >= np.arange(52, 58)[:, None]
    data = panel(50 + 10 * after + 0.2 * noise(after.shape), "QS").assign(x=1.0 * after.ravel())
    estimates = AutoTSLM("y ~ x").fit(data).tidy().query("term == 'x'").estimate
    assert estimates.to_numpy() == pytest.approx(10, abs=1)


def test_an_hourly_trend_is_not_taken_for_a_season():
    t = np.arange(548)
    truth = 100 + 0.05 * t + 5 * np.sin(np.pi * t / 12)
    rows = table(frame((truth + noise(548))[:500], "h"), 48)
    assert rows[".median"].to_numpy() == pytest.approx(truth[500:], abs=1.5)


def test_a_short_sub_daily_series_takes_predictors():
    x = noise(30)
    fit = AutoTSLM("y ~ x").fit(frame(3 * x + 0.1 * noise(30, 1), "h", x=x))
    assert fit.tidy().set_index("term").estimate["x"] == pytest.approx(3, abs=0.1)


def test_lags_of_the_response_keep_to_the_raw_scale():
    fit = AutoTSLM("y ~ lag(y)").fit(frame(np.exp(0.2 * noise(50).cumsum()), "QS"))
    assert fit.glance()["weight_raw"].item() == 1
    assert np.isfinite(fit.forecast(h=8, times=200).to_frame()[NUMBERS].to_numpy()).all()


@pytest.mark.parametrize("y", [[10, 20], [5, 40, 22, 61, 35]])
def test_the_mean_of_a_short_series_stays_inside_its_interval(y):
    data = pd.DataFrame({"y": y}, pd.period_range("2020-01", periods=len(y), freq="M"))
    table = AutoTSLM("y").fit(data).forecast(h=24).to_frame()
    assert table[".mean"].between(table[".lower_95"], table[".upper_95"]).all()
    assert table[".mean"].max() < 30 * max(y)
