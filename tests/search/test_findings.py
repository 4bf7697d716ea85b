"""A report names what is amiss, and is quiet otherwise."""

import numpy as np
import pandas as pd
import pytest

import tslm
from tslm import TSLM

SIGNS = [
    "autocorrelated",
    "spurious",
    "Collinearity",
    "variance changes",
    "not normal",
    "Influential",
]


def found_in(data, formula):
    text = " ".join(TSLM(formula).fit(data).report_text().split())
    assert "Ljung-Box" in text
    return {sign for sign in SIGNS if sign in text}


def test_textbook_cases():
    load = tslm.datasets.load
    rice = load("aus_airpassengers").join(load("guinea_rice"), how="inner")
    assert {"spurious", "autocorrelated"} <= found_in(rice, "Passengers ~ Production")
    assert "spurious" not in found_in(
        load("aus_production").loc["1992":], "Beer ~ trend() + season()"
    )
    assert "spurious" not in found_in(load("aus_production"), "Beer ~ trend() + season()")
    for terms in ("Income", "Income + Production + Unemployment + Savings"):
        assert not {"spurious", "Collinearity"} & found_in(
            load("us_change"), f"Consumption ~ {terms}"
        )
    assert {"spurious", "Collinearity"} <= found_in(
        load("eu_stock_markets"), "DAX ~ SMI + CAC + FTSE"
    )


def test_autocorrelation_points_to_the_remedies():
    text = TSLM("Consumption ~ Income").fit(tslm.datasets.load("us_change")).report_text()
    for remedy in ('errors="ar"', "calibrate=True", "backtest", "AutoTSLM"):
        assert remedy in text


@pytest.mark.parametrize(
    ("change", "formula", "expected"),
    [
        (lambda d: d, "y ~ x + z", set()),
        (lambda d: d, "y ~ x + I(x^2)", set()),
        (lambda d: d.assign(y=2 * d.x), "y ~ x", set()),
        (lambda d: d.assign(z=d.x + 0.05 * d.z), "y ~ x + z", {"Collinearity"}),
        (lambda d: d.assign(y=d.y + 3 * np.sin(d.index)), "y ~ x", {"autocorrelated"}),
        (
            lambda d: d.assign(y=d.x + d.z * np.where(d.x > 10, 1.4, 0.6)),
            "y ~ x",
            {"variance changes"},
        ),
        (
            lambda d: d.assign(y=d.x + d.z + 7 * d.index.isin([3, 40, 71, 102, 150, 189])),
            "y ~ x",
            {"not normal"},
        ),
        (lambda d: d.assign(x=d.x.where(d.index != 7, 16)), "y ~ x", {"Influential"}),
    ],
)
def test_each_problem_is_found_alone(change, formula, expected):
    x, z, noise = np.random.default_rng(4).normal(size=(3, 200))
    data = pd.DataFrame({"x": x + 10, "z": z, "y": x + noise})
    assert found_in(change(data), formula) == expected
