"""The regressions of chapter 7 of Forecasting: Principles and Practice, as R prints them."""

from decimal import Decimal

import pytest

import tslm
from tslm import TSLM
from tslm.datasets import load

FULL = "Consumption ~ Income + Production + Unemployment + Savings"


def assert_prints(values, text):
    """Check values to the last digit of each printed number."""
    for value, printed in zip(values, text.split(), strict=True):
        half_unit = 0.5001 * 10.0 ** Decimal(printed).as_tuple().exponent
        assert value == pytest.approx(float(printed), abs=half_unit, rel=0)


def test_consumption_on_income():
    fit = TSLM("Consumption ~ Income").fit(load("us_change"))
    assert_prints([*fit.tidy().estimate, *fit.glance().r_squared], "0.5445419 0.2718329 0.1472356")


def test_consumption_on_four_predictors():
    fit = TSLM(FULL).fit(load("us_change"))
    assert_prints(fit.tidy().estimate, "0.253105 0.740583 0.047173 -0.174685 -0.052890")
    measures = fit.glance().iloc[0][["r_squared", "adj_r_squared", "CV", "AIC", "AICc", "BIC"]]
    assert_prints(measures, "0.7682829 0.7634805 0.1038972 -456.5799 -456.1401 -436.8503")
    for dof, printed in [(5, "18.86532 0.002036"), (0, "18.86532 0.0420")]:
        assert_prints(fit.ljung_box(lag=10, dof=dof).iloc[0][["lb_stat", "lb_pvalue"]], printed)


def test_spurious_regression():
    data = load("aus_airpassengers").join(load("guinea_rice"), how="inner")
    fit = TSLM("Passengers ~ Production").fit(data)
    assert_prints([*fit.tidy().estimate, *fit.glance().r_squared], "-7.492503 40.287886 0.9578108")
    assert "spurious" in fit.report_text()


def test_beer():
    beer = load("aus_production").loc["1992":]
    fit = TSLM("Beer ~ trend() + season()").fit(beer)
    assert_prints(fit.tidy().estimate, "441.8004 -0.3402679 -34.65973 -17.82164 72.79641")
    for normal, printed in [(False, "372.8900 424.0274"), (True, "373.3384 423.5791")]:
        row = fit.forecast(h=1, approx_normal=normal).to_frame().iloc[0]
        assert str(row.Quarter) == "2010Q3"
        assert_prints(row[[".mean", ".lower_95", ".upper_95"]], f"398.4587 {printed}")
    waves = TSLM("Beer ~ trend() + fourier(K = 2)").fit(beer)
    assert_prints(waves.tidy().estimate, "446.8792 -0.3402679 8.910819 -53.72807 -13.98958")
    assert list(waves.tidy().term[2:]) == ["fourier[C1_4]", "fourier[S1_4]", "fourier[C2_4]"]
    assert list(waves.fitted()[".fitted"]) == pytest.approx(list(fit.fitted()[".fitted"]))


def test_boston_marathon():
    men = load("boston_marathon").loc["Men's open division"].loc[1924:]
    fit = tslm.model(
        men.assign(Minutes=men.Time.dt.total_seconds() / 60),
        linear=TSLM("Minutes ~ trend()"),
        exponential=TSLM("log(Minutes) ~ trend()"),
        piecewise=TSLM("Minutes ~ trend(knots = c(1950, 1980))"),
    )
    printed = "154.3209 -0.3233270 5.040918 -0.002301149 156.1355 -0.3206100 -0.2612072 0.5691921"
    assert_prints(fit.tidy().estimate, printed)
    assert_prints([*fit.glance().AICc, fit.glance().CV[1]], "296.9819 290.061 246.9019 20.44405")
    assert_prints([fit.glance(scale="model").AICc[1]], "-656.3668")
    row = fit.best("AICc").forecast(h=1).to_frame().iloc[0]
    assert (row[".model"], row.Year) == ("piecewise", 2020)
    assert_prints([row[".mean"]], "129.5195")


@pytest.mark.parametrize(
    ("period", "best", "aicc"), [("", 12, "-1917.11"), ("52,", 7, "-1887.354")]
)
def test_gasoline(period, best, aicc):
    gasoline = load("us_gasoline").loc[:"2004"]
    specs = [TSLM(f"Barrels ~ trend() + fourier({period} K = {k})") for k in range(1, 27)]
    criteria = tslm.model(gasoline, *specs).glance().AICc
    assert (len(gasoline), criteria.argmin() + 1) == (726, best)
    assert_prints([criteria.min()], aicc)
