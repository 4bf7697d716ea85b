"""Panels and grids of every shape, against plain pandas and dictionaries."""

import pickle

import numpy as np
import pandas as pd
import pytest

from tslm.data import NO_STEP, conform, lay_out, plan_blocks, to_panel
from tslm.errors import DataError

SHAPES = ["balanced", "ragged", "gappy", "staggered", "sparse"]
ORDERS = ["sorted", "grouped", "by time", "newest first", "shuffled"]


def make(shape, n_series=30, length=24):
    rng = np.random.default_rng(1)
    series, t = np.divmod(np.arange(n_series * length), length)
    if shape in ("ragged", "gappy"):
        kept = t >= rng.integers(0, 9, n_series)[series]
        kept &= (rng.random(t.size) > 0.2) | (shape == "ragged")
        series, t = series[kept], t[kept]
    t = t + {"staggered": series * 17, "sparse": (t > 9) * series * 10**9}.get(shape, 0)
    keys = {"a": [f"s{i}" for i in series // 3], "b": series % 3}
    return pd.DataFrame({**keys, "t": t, "y": rng.normal(size=t.size)})


def read(data):
    return to_panel(data, index="t", key=["a", "b"], freq=1)


def in_order(data):
    return data.sort_values(["a", "b", "t"], ignore_index=True)


def plain(panel):
    return panel.to_frame().astype({"a": object})


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_row_order_never_matters(shape, order):
    data = make(shape, n_series=150)
    given = {
        "sorted": in_order(data),
        "grouped": data[::-1].sort_values(["b", "a"], kind="stable").sort_values(["b", "a", "t"]),
        "by time": data.sort_values("t"),
        "newest first": data[::-1],
        "shuffled": data.sample(frac=1, random_state=0),
    }[order]
    pd.testing.assert_frame_equal(plain(read(given)), in_order(data).astype({"a": object}))


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("kind", ["shared", "fresh", "string", "category"])
def test_every_way_to_hold_text_keys_gives_the_same_series(kind, shuffled):
    series, t = np.divmod(np.arange(20_000), 40)
    names = np.array([f"s{i}" for i in range(500)], dtype=object)
    keys = pd.Series([f"s{i}" for i in series] if kind == "fresh" else names[series], dtype=object)
    data = pd.DataFrame({"k": keys if kind in ("shared", "fresh") else keys.astype(kind), "t": t})
    data = (
        data.assign(y=series).sample(frac=1, random_state=0) if shuffled else data.assign(y=series)
    )
    panel = to_panel(data, index="t", key="k")
    assert panel.keys["k"].levels == tuple(sorted(names))
    np.testing.assert_array_equal(panel.columns["y"], np.repeat(np.argsort(names), 40))


def test_without_a_time_each_series_keeps_its_order_of_rows():
    panel = to_panel(pd.DataFrame({"k": list("babab"), "y": range(5)}), key="k")
    assert panel.columns["y"].tolist() == [1, 3, 0, 2, 4]
    assert panel.steps.tolist() == [1, 2, 1, 2, 3]


def views(panel):
    series = np.repeat(np.arange(panel.n_series), 2)
    trimmed = np.tile([0, 3], panel.n_series)
    folds = panel.window(series, panel.starts[series] + 1, panel.stops[series] - trimmed)
    return [panel, panel.take([7, 2, 11]), panel.take([4]), folds]


@pytest.mark.parametrize("shape", SHAPES)
def test_rows_are_located_within_their_own_series(shape):
    for panel in views(read(make(shape))):
        series, rows = panel.rows()
        known = dict(zip(zip(series, panel.steps[rows], strict=True), rows, strict=True))
        np.testing.assert_array_equal(panel.distinct_steps(), np.unique(panel.steps[rows]))
        asked = np.concatenate([panel.distinct_steps(), panel.distinct_steps() + 1, [NO_STEP, -1]])
        expected = [[known.get((i, step), -1) for step in asked] for i in range(panel.n_series)]
        assert panel.locate(np.arange(panel.n_series)[:, None], asked).tolist() == expected


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_grids_hold_every_row_once(shape, packed):
    for panel in views(read(make(shape))):
        blocks = plan_blocks(panel, cells=200)
        assert sorted(np.concatenate(blocks)) == list(range(panel.n_series))
        for block in blocks:
            grid, rows = lay_out(panel, block, packed), panel.take(block).rows()[1]
            rectangle = grid.gather(panel.columns["y"], np.nan)
            assert (np.diff(block) > 0).all()
            assert (np.diff(grid.steps) > 0).all()
            assert rectangle.size <= 3 * rows.size
            assert (np.isnan(rectangle) != grid.present).all()
            np.testing.assert_array_equal(grid.flatten(rectangle), panel.columns["y"][rows])
            np.testing.assert_array_equal(grid.flatten(grid.steps), panel.steps[rows])


def test_balanced_series_share_their_steps_without_a_copy():
    panel = read(make("balanced"))
    grid = lay_out(panel, np.arange(5, 20))
    assert grid.steps.shape == grid.present.shape == (1, 24)
    assert np.shares_memory(grid.gather(panel.columns["y"], np.nan), panel.columns["y"])


def test_short_series_that_start_apart_go_into_few_full_blocks():
    lengths = np.random.default_rng(0).integers(3, 40, 5000)
    series = np.repeat(np.arange(5000), lengths)
    panel = to_panel(pd.DataFrame({"k": series, "t": np.arange(series.size)}), index="t", key="k")
    grids = [lay_out(panel, block) for block in plan_blocks(panel)]
    assert len(grids) <= 5
    assert sum(grid.shape[0] * grid.shape[1] for grid in grids) < 2 * series.size


def test_series_are_found_by_key():
    panel = read(make("balanced"))
    assert panel.where(a="s1").tolist() == [3, 4, 5]
    assert panel.where(a=["s0", "s1"], b=2).tolist() == [2, 5]
    assert panel.describe(5) == "a='s1', b=2"
    assert panel.take([5, 9]).match(panel.take([9, 0, 5])).tolist() == [1, -1, 0]
    with pytest.raises(DataError, match="Did you mean 's1'"):
        panel.where(a="S1")
    with pytest.raises(DataError, match="'c' is not a key"):
        panel.where(c=1)


def test_a_table_with_some_keys_serves_every_series_that_has_them():
    panel = read(make("balanced", n_series=6))
    by_b = conform(pd.DataFrame({"b": ["2", "0"], "y": 1.0}), panel)
    assert by_b.match(panel).tolist() == [0, -1, 1, 0, -1, 1]
    with pytest.raises(DataError, match="Add the key 'a'"):
        panel.match(by_b)


def test_keys_and_an_integer_time_serve_as_predictors():
    data = in_order(make("gappy"))
    for panel in views(read(data)):
        rows = panel.rows()[1]
        np.testing.assert_array_equal(panel.column("b")[rows], data["b"][rows])
        np.testing.assert_array_equal(panel.column("t")[rows], data["t"][rows])
        assert list(panel.column("a").to_pandas(rows)) == list(data["a"][rows])


@pytest.mark.parametrize("shape", SHAPES)
def test_appending_gives_the_panel_of_all_rows(shape):
    data = make(shape)
    is_new = (np.arange(len(data)) % 3 == 0) | (data["a"] == "s4")
    old = read(data[~is_new])
    both = old.appended(conform(data[is_new], old))
    pd.testing.assert_frame_equal(in_order(plain(both)), plain(read(data)))
    np.testing.assert_array_equal(both.origins[both.match(old)], old.origins)
    with pytest.raises(DataError, match="repeated in the series a='s0'"):
        both.appended(old)


def test_appended_rows_without_a_time_come_last():
    old = to_panel(pd.DataFrame({"y": [1, 2], "g": ["u", "v"]}))
    both = old.appended(conform(pd.DataFrame({"y": [3]}), old))
    assert (both.steps.tolist(), both.columns["g"].codes.tolist()) == ([1, 2, 3], [0, 1, -1])


def test_added_series_are_empty_and_end_where_their_future_starts():
    panel = read(make("gappy", n_series=3))
    future = conform(pd.DataFrame({"a": ["new", "s0"], "b": 1, "t": [40, 30]}), panel)
    wider = panel.with_series(future, np.flatnonzero(panel.match(future) < 0))
    assert (wider.describe(3), wider.lengths[3], wider.last[3]) == ("a='new', b=1", 0, 39)
    assert wider.locate(3, [39, 40]).tolist() == [-1, -1]
    assert not lay_out(wider, np.arange(4)).present[3].any()


def test_a_panel_survives_pickling():
    panel = read(make("gappy"))
    panel.locate(0, 5)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(panel)).to_frame(), panel.to_frame())
