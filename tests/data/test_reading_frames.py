"""Which columns become time, keys and values, in first and later frames."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tslm.data import as_frame, conform, future_frame, to_panel
from tslm.errors import DataError

MONTHS = pd.date_range("2020-01-01", periods=4, freq="MS")


def long_frame():
    return pd.DataFrame({"y": np.arange(8.0), "k": list("bbbbaaaa"), "t": np.tile(MONTHS, 2)})


def column(values, **options):
    return to_panel(pd.DataFrame({"x": values}), columns=["x"], index=False, **options).columns["x"]


@pytest.mark.parametrize(
    ("data", "time", "keys"),
    [
        (long_frame().set_index(["k", "t"]), "t", ("k",)),
        (long_frame().set_index(["t", "k"]), "t", ("k",)),
        (long_frame().set_index(["k", "y"]), "t", ("k", "y")),
        (long_frame().set_index(["k", "t"]).rename_axis([None, None]), "level_1", ("level_0",)),
        (long_frame()[:4], "t", ()),
        (pd.DataFrame({"y": 1.0}, index=MONTHS), "index", ()),
        (pd.DataFrame({"y": 1.0}, index=pd.Index([3, 4], name="Year")), "Year", ()),
        (pd.DataFrame({"y": 1.0}, index=[3, 4]), ".row", ()),
        (pd.DataFrame({"a": MONTHS, "b": MONTHS}), ".row", ()),
    ],
)
def test_time_and_keys_are_found(data, time, keys):
    layout = to_panel(data).layout
    assert (layout.time_name, layout.key_names) == (time, keys)


@pytest.mark.parametrize("levels", [[], ["t"], ["k", "t"], ["t", "k"]])
def test_frames_go_out_laid_out_as_they_came_in(levels):
    data = long_frame().sort_values(["k", "t"], ignore_index=True).astype({"k": "category"})
    data = data.set_index(levels) if levels else data
    panel = to_panel(data, key="k")
    pd.testing.assert_frame_equal(panel.to_frame(), data)
    future = future_frame(panel, 3)
    assert (len(future), future.index.names) == (6, data.index.names)
    assert list(future) == [name for name in data if name != "y"]


@pytest.mark.parametrize(
    "values",
    [
        np.array([10, 2], dtype=np.int32),
        pd.array([10, 2], dtype="Int64"),
        np.array([1.5, 0.5]),
        np.array([True, False]),
        MONTHS[[1, 0]],
        MONTHS[[1, 0]].tz_localize("Europe/Berlin"),
        MONTHS[[1, 0]].to_period("M"),
        pd.to_timedelta([2, 1], unit="D"),
        np.array([dt.date(2020, 2, 1), dt.date(2020, 1, 1)]),
        pd.Categorical(["a", "z"], categories=["z", "a"], ordered=True),
    ],
)
def test_keys_that_are_not_text_keep_their_type_and_order(values):
    data = pd.DataFrame({"k": values, "t": 1})
    panel = to_panel(data, index="t", key="k")
    pd.testing.assert_series_equal(panel.to_frame()["k"], data["k"][::-1].reset_index(drop=True))
    assert panel.where(k=data["k"][0]).tolist() == [1]


@pytest.mark.parametrize(
    "extra",
    [
        {"when": ["2020 Q1", "2020 Q2", "2020 Q3"]},
        {"when": [1990, 1991, 1993]},
        {"when": [1990.0, 1991.0, 1992.0]},
        {"when": MONTHS[:3], "until": MONTHS[1:]},
        {"Year": [1992, 1991, 1990]},
    ],
)
def test_row_order_is_not_assumed_where_a_column_could_be_the_time(extra):
    data = pd.DataFrame({"y": [1, 2, 3], **extra})
    with pytest.raises(DataError, match=f"index='{next(iter(extra))}'"):
        to_panel(data, needs_time=True, responses=["y"])
    assert to_panel(data, needs_time=True, index=False).steps.tolist() == [1, 2, 3]
    assert to_panel(data[["y"]], needs_time=True, responses=["y"]).calendar.is_row_order


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (long_frame(), {}, r"t = 2020-01-01 is repeated.*key='k'"),
        (
            long_frame().iloc[[0, 1, 4, 1]],
            {"key": "k"},
            "2020-02-01 is repeated in the series k='b'",
        ),
        (long_frame().assign(k=["a", None] * 4), {"key": "k"}, "'k' is missing in row 2"),
        (long_frame().assign(k=[[1]] * 8), {"key": "k"}, "cannot be labels"),
        (long_frame(), {"key": "K"}, "Did you mean 'k'"),
        (long_frame(), {"index": "t", "key": "t"}, "both"),
        (long_frame(), {"index": ["k", "t"]}, "one column"),
        (long_frame(), {"index": False, "freq": "M"}, "needs a time"),
        (long_frame()[:0], {}, "no rows"),
        (long_frame().set_axis(["y", "y", "t"], axis=1), {}, "More than one column is named 'y'"),
        (long_frame().pivot(index="t", columns="k"), {}, "stack"),
        (pd.Series([1.0]), {}, "rename"),
        ({"y": [1]}, {}, "pd.DataFrame"),
        ("sales.csv", {}, "tslm.read"),
    ],
)
def test_bad_frames_are_refused(data, options, message):
    with pytest.raises(DataError, match=message):
        to_panel(data, **options)


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.Table.from_pandas, lambda d: pl.from_pandas(d).lazy()]
)
def test_polars_and_arrow_frames_are_converted(convert):
    panel, expected = to_panel(convert(long_frame()), key="k"), to_panel(long_frame(), key="k")
    pd.testing.assert_frame_equal(panel.to_frame(), expected.to_frame())


def test_a_polars_categorical_has_no_order_of_its_own():
    data = pl.DataFrame({"x": ["b", "a"]}, schema={"x": pl.Categorical})
    assert to_panel(data).columns["x"].levels == ("a", "b")
    assert list(as_frame(pd.Series([1], name="y"))) == ["y"]


@pytest.mark.parametrize(
    "dtype",
    ["float32", "Float64", "Int8", "int64[pyarrow]", "double[pyarrow]", object, "Sparse[float]"],
)
def test_every_numeric_type_becomes_float64(dtype):
    values = column(pd.Series([1, None, 3], dtype="float64").astype(dtype))
    assert values.dtype == np.float64
    np.testing.assert_array_equal(values, [1, np.nan, 3])


@pytest.mark.parametrize("dtype", [object, pd.ArrowDtype(pa.decimal128(5, 2))])
def test_decimals_become_float64(dtype):
    np.testing.assert_array_equal(
        column(pd.Series([Decimal("1.25"), None], dtype=dtype)), [1.25, np.nan]
    )


@pytest.mark.parametrize(
    ("values", "levels", "codes"),
    [
        (["b", None, "a"], ("a", "b"), [1, -1, 0]),
        (pd.array(["b", None, "a"], dtype=pd.ArrowDtype(pa.string())), ("a", "b"), [1, -1, 0]),
        (pd.Categorical(["a", "c"], categories=["c", "b", "a"]), ("c", "a"), [1, 0]),
        (pd.Categorical([2, 1]), (1, 2), [1, 0]),
        ([True, True], (False, True), [1, 1]),
        ([True, None], (False, True), [1, -1]),
        (pd.array([None, False], dtype="boolean"), (False, True), [-1, 0]),
    ],
)
def test_factors(values, levels, codes):
    factor = column(values)
    assert (factor.levels, factor.codes.tolist()) == (levels, codes)
    assert factor.is_boolean == (levels[0] is False)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["950", "1,200", "1,300"], "numbers as text, such as '1,200'"),
        (["1.5", "2.5", "n/a"], "'n/a'"),
        (["$5", "$6", "7%"], "numbers as text"),
        ([1.5, 2.5, "x"], "'x'"),
        (MONTHS[:3], "dates"),
        (["2020-01-01", "2020-01-02", "2020-01-03"], "dates as text"),
        (pd.to_timedelta([1, 2, 3], unit="h"), "total_seconds"),
    ],
)
def test_misread_columns_are_refused_unless_asked_for_as_factors(values, message):
    with pytest.raises(DataError, match=f"'x'.*{message}"):
        column(values)
    assert len(column(values, as_factor=["x"]).levels) == 3
    assert to_panel(pd.DataFrame({"x": values}), index=False).columns == {}


def test_only_the_columns_asked_for_are_copied_and_they_are_owned():
    data = pd.DataFrame({"t": [1, 2], "y": [1.0, 2.0], "z": 3.0})
    panel = to_panel(data, index="t", columns=lambda names: [names[0], "t", "absent"])
    assert list(panel.columns) == ["y"]
    assert not np.shares_memory(panel.columns["y"], data["y"].to_numpy())
    assert not np.shares_memory(panel.steps, data["t"].to_numpy())


class TestLaterFrames:
    fit = to_panel(long_frame().assign(g=list("uv") * 4).set_index(["k", "t"]))

    @pytest.mark.parametrize(
        "time",
        [
            pd.Timestamp("2020-05-01").as_unit("s"),
            pd.Period("2020-05"),
            "May 2020",
            dt.date(2020, 5, 1),
        ],
    )
    def test_a_time_of_another_type_means_the_same(self, time):
        later = conform(pd.DataFrame({"k": ["b"], "t": [time]}), self.fit)
        assert (later.first - self.fit.last[1]).tolist() == [1]
        assert self.fit.match(later).tolist() == [1]

    def test_another_zone_means_the_same_instants(self):
        times = pd.date_range("2020-10-24", periods=60, freq="h", tz="Europe/Berlin")
        fit = to_panel(pd.DataFrame({"t": times}))
        later = conform(pd.DataFrame({"t": times.tz_convert("Asia/Tokyo")}), fit)
        np.testing.assert_array_equal(later.steps, fit.steps)
        with pytest.raises(DataError, match="2020-10-25 02:00"):
            conform(pd.DataFrame({"t": times.tz_localize(None)}), fit)

    def test_levels_are_matched_by_label(self):
        factor = conform(pd.DataFrame({"g": ["w", "v", None]}), self.fit).columns["g"]
        assert (factor.levels, factor.codes.tolist()) == (("u", "v", "w"), [2, 1, -1])

    def test_empty_columns_keep_their_kind(self):
        later = conform(pd.DataFrame({"g": [np.nan], "y": [None]}), self.fit)
        assert later.columns["g"].codes.tolist() == [-1]
        assert np.isnan(later.columns["y"]).all()

    def test_without_time_or_keys_rows_are_counted(self):
        later = conform(pd.DataFrame({"y": [1, 2]}), self.fit)
        assert later.calendar.is_row_order
        assert (later.steps.tolist(), later.layout.key_names) == ([1, 2], ())

    def test_an_unnamed_index_is_the_time_only_if_it_could_be(self):
        fit = to_panel(pd.DataFrame({"y": 1.0}, index=pd.Index([2019, 2020], name="Year")))
        assert conform(pd.DataFrame({"y": 1.0}, index=[2030]), fit).steps.tolist() == [2030]
        assert conform(pd.DataFrame({"y": 1.0}, index=[4]), fit).calendar.is_row_order

    def test_scenarios_keep_their_order(self):
        later = conform(
            pd.DataFrame({"s": ["up", "up", "base"], "k": ["b", "a", "a"]}), self.fit, by="s"
        )
        assert [later.describe(i) for i in range(3)] == [
            "s='up', k='a'",
            "s='up', k='b'",
            "s='base', k='a'",
        ]
        assert self.fit.match(later).tolist() == [0, 1, 0]

    @pytest.mark.parametrize(
        ("columns", "message"),
        [
            ({"t": ["2020-05-15"]}, "'t' holds '2020-05-15'.*monthly"),
            ({"t": ["2020 Q3"]}, "monthly"),
            ({"t": ["2020-05", "2020-05"]}, "Add the key 'k'"),
            ({"date": ["2020-05"]}, "Rename it to 't'"),
            ({"K ": ["a"]}, "key is 'k'"),
            ({"y": ["about 0.5", "-0.5"]}, "'y' held numbers.*'about 0.5'"),
        ],
    )
    def test_what_does_not_suit_the_fit_is_refused(self, columns, message):
        with pytest.raises(DataError, match=message):
            conform(pd.DataFrame(columns), self.fit)

    def test_a_needed_column_is_named(self):
        with pytest.raises(DataError, match="no column 'y'"):
            conform(pd.DataFrame({"g": ["u"]}), self.fit, ["y"], optional=False)
