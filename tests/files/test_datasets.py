import numpy as np
import pandas as pd
import pytest

from tslm import datasets
from tslm.errors import TslmError

# Rows, then the index and the columns, as R prints them.
SHAPES = {
    "anscombe": (11, [None], "x1 x2 x3 x4 y1 y2 y3 y4"),
    "aus_airpassengers": (47, ["Year"], "Passengers"),
    "aus_production": (218, ["Quarter"], "Beer Tobacco Bricks Cement Electricity Gas"),
    "aus_retail": (64532, ["State", "Industry", "Month"], "Series ID Turnover"),
    "boston_marathon": (265, ["Event", "Year"], "Champion Country Time"),
    "dietox": (861, ["Pig", "Time"], "Evit Cu Litter Start Weight Feed"),
    "engel": (235, [None], "income foodexp"),
    "eu_stock_markets": (1860, ["Day"], "DAX SMI CAC FTSE"),
    "guinea_rice": (42, ["Year"], "Production"),
    "insurance": (40, ["Month"], "Quotes TVadverts"),
    "olympic_running": (312, ["Length", "Sex", "Year"], "Time"),
    "souvenirs": (84, ["Month"], "Sales"),
    "spector": (32, [None], "GPA TUCE PSI GRADE"),
    "us_change": (198, ["Quarter"], "Consumption Income Production Savings Unemployment"),
    "us_gasoline": (1355, ["Week"], "Barrels"),
    "vic_elec": (52608, ["Time"], "Demand Temperature Date Holiday"),
}


def test_catalog_lists_every_set():
    assert list(datasets.catalog()["name"]) == list(SHAPES)


@pytest.mark.parametrize("name", SHAPES)
def test_shape(name):
    frame = datasets.load(name)
    assert (len(frame), list(frame.index.names), " ".join(frame.columns)) == SHAPES[name]
    assert frame.index.is_unique


def test_values_keep_every_digit():
    first = datasets.load("us_change").loc[pd.Period("1970Q1")]
    assert first["Consumption"] == 0.61856639950867987
    assert first["Unemployment"] == 0.90000000000000036


def test_time_types():
    assert datasets.load("souvenirs").index[0] == pd.Period("1987-01", "M")
    assert len(datasets.load("us_gasoline").loc[:"2004"]) == 726
    assert list(datasets.load("eu_stock_markets").index[[0, -1]]) == [1, 1860]
    marathon = datasets.load("boston_marathon")
    assert marathon.loc[("Men's open division", 1897), "Time"] == pd.Timedelta("2:55:10")


def test_vic_elec_is_half_hourly_across_clock_changes():
    frame = datasets.load("vic_elec")
    assert str(frame.index.tz) == "Australia/Melbourne"
    assert (frame.index[1:] - frame.index[:-1] == pd.Timedelta("30min")).all()
    assert (frame.index.tz_localize(None).normalize() == frame["Date"]).all()
    assert frame["Holiday"].dtype == np.bool_


def test_unknown_name_offers_a_near_one():
    with pytest.raises(TslmError, match="Did you mean 'us_change'"):
        datasets.load("uschange")
