"""Whole regressions against fable and lm; tests/reference/regressions.R writes the values."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from formula_helpers import evaluate
from numpy.testing import assert_allclose

from tslm import TSLM
from tslm.datasets import load

REFERENCE = json.loads((Path(__file__).parents[1] / "reference/regressions.json").read_text())


def with_id(frame, *keys):
    """Join the keys into one, which sorts as R's does."""
    frame = frame.reset_index()
    return frame.assign(id=frame[keys[0]].astype(str) + " " + frame[keys[1]].astype(str))


@cache
def frames():
    us_change, beer, elec = load("us_change"), load("aus_production").loc["1992":], load("vic_elec")
    row = np.arange(1, len(us_change) + 1)
    daily = elec.groupby(elec.index.tz_localize(None).normalize()).agg(
        {"Demand": lambda x: x.sum() / 1000, "Temperature": "max", "Holiday": "any"}
    )
    is_weekend = daily.index.day_of_week > 4
    daily["Kind"] = np.select([daily.Holiday, is_weekend], ["holiday", "weekend"], "work")
    olympic = with_id(load("olympic_running"), "Length", "Sex").query("Length in [100, 800]")
    retail = with_id(load("aus_retail"), "State", "Industry").query(
        "State in ['Tasmania', 'Northern Territory']"
        " and Industry in ['Food retailing', 'Other specialised food retailing']"
    )
    return {
        "us_change": us_change,
        "us_change_missing": us_change.assign(
            Consumption=us_change.Consumption.mask(row % 17 == 3),
            Income=us_change.Income.mask((row % 23 == 5) & (row < 180)),
        ),
        "beer": beer,
        "beer_gaps": beer.drop(index=beer.index[[*range(8, 14), 29]]),
        "souvenirs": load("souvenirs"),
        "insurance": load("insurance"),
        "air": load("aus_airpassengers"),
        "gasoline": load("us_gasoline").loc[:"2004"],
        "stocks": load("eu_stock_markets").iloc[:400],
        "olympic": olympic.set_index(["id", "Year"])[["Time"]].sort_index(),
        "retail": retail.set_index(["id", "Month"])[["Turnover"]].sort_index(),
        "elec": elec,
        "elec_april": elec.loc["2013-03":"2013-04"],
        "daily": daily,
        "business": daily[~is_weekend & ~daily.Holiday],
    }


def by_series(table):
    return [part for _, part in table.groupby("id", observed=True)] if "id" in table else [table]


def close(actual, expected):
    assert_allclose(np.asarray(actual, float), np.asarray(expected, float), rtol=1e-8, atol=1e-11)


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: case["formula"][:60])
def test_agrees_with_r(case):
    frame = frames()[case["frame"]]
    groups = frame.index.get_level_values(0) if frame.index.nlevels > 1 else np.zeros(len(frame))
    is_future = frame.groupby(groups).cumcount(ascending=False) < case["h"]
    fit = TSLM(case["formula"]).fit(frame[~is_future])
    forecast = fit.forecast(new_data=frame[is_future], approx_normal=case["normal"])
    tables = fit.tidy(), fit.glance(scale="model"), fit.augment(), forecast.to_frame(level=95)
    for expected, *ours in zip(case["series"], *map(by_series, tables), strict=True):
        tidy, glance, augment, future = ours
        if expected["coef"] is not None:
            close(tidy.estimate, expected["coef"])
            close(tidy.std_error, expected["std_error"])
        close(glance[list(expected["glance"])].iloc[0], list(expected["glance"].values()))
        close(augment[".fitted"].iloc[expected["rows"]], expected["fitted"])
        close(future[".median"], expected["median"])
        close(future[".lower_95"], expected["lower"])
        close(future[".upper_95"], expected["upper"])


@pytest.mark.parametrize(
    ("name", "column"), [("retail", "Turnover"), ("beer", "Gas"), ("air", "Passengers")]
)
def test_guerrero_agrees_with_feasts(name, column):
    result = evaluate(f"box_cox({column})", frames()[name])
    [(_, powers)] = result.recipe.response.describe(result.state)
    # R stops searching within about 1e-4.
    assert_allclose(powers, REFERENCE["lambdas"][name], atol=2e-4)
