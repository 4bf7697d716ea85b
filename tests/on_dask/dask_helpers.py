"""Panels whose partitions differ, and the comparison of a Dask run with a local one."""

import warnings

import numpy as np
import pandas as pd
import pytest

dd = pytest.importorskip("dask.dataframe")
LABELS = (".scenario", "region", "id", ".model")


def shops(count=6, months=40):
    """Return ragged monthly series, sorted by key. Only the last has the offer "bulk"."""
    rng = np.random.default_rng(3)
    parts = []
    for number in range(count):
        dates = pd.date_range("2015-01-01", periods=months + 2 * number, freq="MS")[number:]
        x, step = rng.normal(size=len(dates)), np.arange(len(dates))
        offer = np.resize(["none", "half", "none"] + ["bulk"] * (number == count - 1), len(dates))
        y = 50 + 3 * number + 0.2 * step + 2 * x + (offer == "half") + rng.normal(size=len(dates))
        keys = {"region": "NS"[number % 2], "id": f"s{number}"}
        parts.append(pd.DataFrame(keys | {"date": dates, "y": y, "x": x, "offer": offer}))
    return pd.concat(parts, ignore_index=True)


def in_parts(frames):
    """Make a Dask frame with exactly these partitions."""
    frames = list(frames)
    return dd.from_map(lambda frame: frame, frames, meta=frames[0].iloc[:0])


def by_series(frame, key="id"):
    """Give each series a partition of its own, with an empty one first."""
    return in_parts([frame.iloc[:0], *(rows for _, rows in frame.groupby(key, observed=True))])


def scattered(frame, count=3):
    """Deal the rows out at random."""
    mixed = frame.sample(frac=1, random_state=0)
    return in_parts(mixed.iloc[at::count] for at in range(count))


def heard(work):
    """Return what some work gives, computed, and the sorted texts of its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = work()
        if isinstance(table, dd.DataFrame):
            lazy, table = table, table.compute()
            assert list(lazy.dtypes.items()) == list(table.dtypes.items())
    return table, sorted(str(one.message) for one in caught)


def assert_equal(ours, local):
    """Compare values, types and categories. Rows may be grouped in another order."""

    def ordered(table):
        labels = [name for name in LABELS if name in table]
        return table.sort_values(labels, kind="stable").reset_index(drop=True)

    pd.testing.assert_frame_equal(ordered(ours), ordered(local), rtol=1e-6, atol=1e-10)


def assert_same(work, lazy, local):
    """Check that work gives the same table and warnings on Dask as locally; return the latter."""
    made = []
    ours, said = heard(lambda: made.append(work(lazy)) or made[0])
    expected, warned = heard(lambda: work(local))
    assert isinstance(made[0], dd.DataFrame)
    assert_equal(ours, expected)
    assert said == warned, (said, warned)
    return warned


def assert_same_error(work, lazy, local):
    with pytest.raises(ValueError) as expected:
        work(local)
    with pytest.raises(type(expected.value)) as ours:
        work(lazy)
    assert str(ours.value) == str(expected.value), (ours.value, expected.value)
