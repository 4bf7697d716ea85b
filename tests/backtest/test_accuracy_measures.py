import numpy as np
import pandas as pd
import pytest
from backtest_helpers import as_panel, beer, reference, sales
from numpy.testing import assert_allclose

import tslm
from tslm import DRIFT, MEAN, NAIVE, SNAIVE, TSLM, backtest

FABLE = reference("accuracy")
POINT = ["ME", "RMSE", "MAE", "MPE", "MAPE", "MASE", "RMSSE", "ACF1"]
SCORES = ["CRPS", "winkler_95", "coverage_80", "coverage_95", "n"]
LM = TSLM("Beer ~ trend() + season()")


@pytest.fixture(scope="module")
def fit():
    return tslm.model(
        beer().loc[:"2007Q4"],
        mean=MEAN("Beer"),
        naive=NAIVE("Beer"),
        snaive=SNAIVE("Beer"),
        drift=DRIFT("Beer"),
        log_snaive=SNAIVE("log(Beer)"),
        lm=LM,
    )


def fable(part, models):
    return pd.DataFrame(FABLE[part]).set_index(".model").loc[list(models)]


def test_fitted_accuracy_equals_fable(fit):
    table = tslm.accuracy(fit)
    assert list(table.columns) == [".model", *POINT]
    assert_allclose(table[POINT], fable("training", table[".model"])[POINT], rtol=1e-8, atol=1e-9)


def test_forecast_accuracy_equals_fable(fit):
    table = fit.forecast(h=10, approx_normal=True).accuracy(beer())
    assert list(table.columns) == [".model", *POINT, *SCORES]
    theirs, is_plain = fable("test", table[".model"]), table[".model"].to_numpy() != "log_snaive"
    assert_allclose(table[SCORES[:2]], theirs[SCORES[:2]], rtol=1e-8)
    assert_allclose(table[POINT][is_plain], theirs[POINT][is_plain], rtol=1e-8)


def test_backtest_accuracy_by_horizon_equals_fable():
    result = backtest(beer(), lm=LM, snaive=SNAIVE("Beer"), h=4, init=60, step=3)
    table = result.accuracy(by=".h")
    assert list(table[".h"]) == FABLE["by_h"]["h"]
    assert_allclose(table[POINT[:5]], pd.DataFrame(FABLE["by_h"])[POINT[:5]], rtol=1e-8)


@pytest.mark.parametrize("window", [None, 12])
def test_each_fold_is_scaled_by_its_own_rows(window):
    data = sales().drop(index=pd.Period("2006Q2"))
    data["y"] **= 4
    result = backtest(data, NAIVE("y"), h=1, init=30, window=window)
    table, ratios = result.to_frame(), []
    for origin, time, mean in table[[".origin", "time", ".mean"]].to_numpy():
        y = data["y"].loc[:origin].tail(window or 99)
        ratios.append(abs(data["y"][time] - mean) / (y - y.shift(4, freq="Q")).abs().mean())
    assert_allclose(result.accuracy(by=".origin")["MASE"], ratios, rtol=1e-10)
    assert_allclose(result.accuracy()["MASE"], np.mean(ratios), rtol=1e-10)


@pytest.mark.parametrize(
    "left", ["y", "log(y)", "3 * log10(y / 2 + 5)", "sqrt(y)", "1 / y", "-log(y)", "y / 1000"]
)
def test_crps_is_twice_the_mean_pinball_loss(left):
    # The first origin has so few degrees of freedom that its percentiles are found another way.
    data, init = sales(), 9
    result = backtest(data, TSLM(f"{left} ~ trend()"), h=40, init=init, step=12)
    rows = result.quantile(np.arange(1, 100) / 100)
    gap = data["y"].to_numpy()[rows["time"].array.asi8 - data.index.asi8[0]] - rows[".quantile"]
    losses = (2 * gap * (rows[".p"] - (gap < 0))).groupby(rows[".origin"]).mean()
    assert_allclose(result.accuracy(by=".origin")["CRPS"], losses, rtol=1e-8)


def test_simulated_forecasts_are_scored_by_their_own_quantiles():
    data = sales()
    forecast = TSLM("log(y) ~ trend()").fit(data[:36]).forecast(h=12, bootstrap=True, times=200)
    table, y = forecast.to_frame(), data["y"].to_numpy()[36:]
    scores = forecast.accuracy(data, point="median").iloc[0]
    assert_allclose(scores["MAE"], np.abs(y - table[".median"]).mean())
    assert scores["coverage_80"] == ((table[".lower_80"] <= y) & (y <= table[".upper_80"])).mean()


def test_zeros_leave_the_other_measures():
    data = sales()
    data.iloc[[5, 45], 0] = 0
    fit = TSLM("y ~ trend()").fit(data[:40])
    for measure in (fit.accuracy, lambda: fit.forecast(h=8).accuracy(data)):
        with pytest.warns(tslm.TslmWarning, match="MAPE.*zero"):
            row = measure().iloc[0]
        assert list(row.index[row.isna()]) == ["MPE", "MAPE"]


def test_groups_can_pool_series():
    data = as_panel(np.random.default_rng(0).normal(10, 1, size=(3, 40)))
    result = backtest(data, NAIVE("y"), h=2, init=30)
    by_series, pooled = result.accuracy(), result.accuracy(by=".model")
    assert list(by_series["id"]) == [0, 1, 2]
    assert_allclose(pooled["MAE"], by_series["MAE"].mean())
    table = result.accuracy(by=["id", ".h"])
    assert list(table.columns[:3]) == ["id", ".model", ".h"]
    assert list(table["n"]) == [10, 9] * 3


def test_totals_are_scored_against_sums():
    data = sales()
    total = NAIVE("y").fit(data[:42]).forecast(h=6).total(by="year", actuals=True)
    errors = data["y"].groupby(data.index.year).sum().to_numpy()[-2:] - total.to_frame()[".mean"]
    row = total.accuracy(data).iloc[0]
    assert_allclose([row["ME"], row["n"]], [errors.mean(), 2])


def test_bad_use_is_named():
    data = sales()
    forecast = NAIVE("y").fit(data[:40]).forecast(h=10)
    with pytest.warns(tslm.TslmWarning, match="2 of 10 forecasts"):
        assert forecast.accuracy(data)["n"].item() == 8
    for arguments, message in [
        ({}, "actual values"),
        ({"data": data[:40]}, "none of"),
        ({"data": data[["x"]]}, "'y'"),
        ({"data": data, "by": "horizon"}, r"\.h"),
        ({"data": data, "point": "mode"}, "median"),
    ]:
        with pytest.raises(tslm.TslmError, match=message):
            forecast.accuracy(**arguments)
