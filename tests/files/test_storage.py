import dataclasses
import datetime as dt
import io
import json
import pickle
import random
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tslm import limits
from tslm.errors import TslmError
from tslm.files.storage import load_object, save_object
from tslm.formula.tree import Node


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "saved.tslm"
    save_object(Node("call", np.arange(6.0), (Node("name", "x"),)), path)
    return path


def rewrite(path, name, change, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members.get(name))
    with zipfile.ZipFile(path, "w", method) as archive:
        for member, content in members.items():
            archive.writestr(member, content)


@pytest.mark.parametrize(
    "value",
    [
        (None, True, 2**70, 0.1, float("-inf"), "Año\ud800", (), [1, (2,)], frozenset([1])),
        {"array": 1, 2: {"object": 0}, ("a", 1): slice(1, None)},
        np.float32(0.1),
        np.datetime64("2020-01"),
        dt.date(2020, 1, 1),
        dt.datetime(2020, 1, 1, 8, 30),
        pd.Timestamp("2020-01-01 08:30", tz="Europe/Berlin"),
        pd.Period("2020Q3", "Q-JUN"),
        pd.Timedelta("90min"),
        Node("call", "log", (Node("name", "y"),)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_values_come_back(path, value):
    save_object(value, path)
    back = load_object(path)
    assert (back, type(back)) == (value, type(value))


def test_arrays_keep_type_order_and_sharing(path):
    shared = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    arrays = (shared, shared, np.array(["a", 1, None], object), np.array(["é"]), np.empty((0, 2)))
    save_object(arrays, path)
    back = load_object(path)
    for ours, theirs in zip(back, arrays, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    assert back[0] is back[1]
    assert back[0].flags.f_contiguous


def test_distribution(path):
    save_object({"x": stats.t(3, loc=1, scale=2)}, path)
    assert load_object(path)["x"].ppf(0.9) == stats.t(3, 1, 2).ppf(0.9)


def test_functions_are_saved_by_name(path):
    save_object({"f": np.sin}, path)
    assert load_object(path, env={"f": np.cos}) == {"f": np.cos}
    with pytest.raises(TslmError, match="uses the function 'f'.*env="):
        load_object(path)
    with pytest.raises(TslmError, match="two different functions"):
        save_object(({"f": np.sin}, {"f": np.cos}), path)


def test_foreign_classes_are_not_saved(path):
    for value in [dataclasses.make_dataclass("Node", [])(), object(), print]:
        with pytest.raises(TslmError, match="Cannot save"):
            save_object(value, path)
    assert load_object(path).kind == "call"


def test_a_class_that_has_moved_is_still_found(path):
    rewrite(path, "tslm.json", lambda old: old.replace(b"formula.tree.", b"formula.elsewhere."))
    assert type(load_object(path)) is Node


AS_A_KEY = b'{"dict":[[{"object":0},1]]}'


def npy(shape, dtype="<f8"):
    stream = io.BytesIO()
    header = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue() + bytes(48)


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("tslm.json", lambda old: old.replace(b'"version":1', b'"version":2'), "newer tslm"),
        ("tslm.json", lambda old: old.replace(b'"tslm"', b'"other"'), "not a file saved by"),
        ("tslm.json", lambda old: old.replace(b"formula.tree.Node", b"os.system"), "unknown class"),
        ("tslm.json", lambda old: old.replace(b"tree.Node", b"tree.Any"), "unknown class"),
        ("tslm.json", lambda old: old.replace(b'{"object":1}', AS_A_KEY), "as a key"),
        ("tslm.json", lambda old: b"[" * 100_000, "damaged"),
        ("arrays/0.npy", lambda old: npy((10**12,)), "not of the size"),
        ("arrays/0.npy", lambda old: npy((6,), "|O"), "has the type object"),
        ("arrays/0.npy", lambda old: bytes(2**25), "bytes once unpacked"),
    ],
)
def test_altered_files_are_refused(path, member, change, message):
    rewrite(path, member, change, zipfile.ZIP_DEFLATED)
    with pytest.raises(TslmError, match=message):
        load_object(path)


def test_other_files_are_refused(path):
    whole = path.read_bytes()
    empty_zip = b"PK\5\6" + bytes(18)
    for content in [b"", pickle.dumps(1), b"a,b\n1,2\n", empty_zip]:
        path.write_bytes(content)
        with pytest.raises(TslmError, match="not a file saved by tslm"):
            load_object(path)
    for content in [whole[:-30], whole.replace(np.float64(5).tobytes(), np.float64(7).tobytes())]:
        path.write_bytes(content)
        with pytest.raises(TslmError, match="damaged"):
            load_object(path)


def test_size_limit_binds_both_ways(path, monkeypatch):
    monkeypatch.setattr(limits, "SAVED_BYTES", 100)
    with pytest.raises(TslmError, match="the limit is 100"):
        load_object(path)
    with pytest.raises(TslmError, match="the limit is 100"):
        save_object(np.zeros(100), path)


def test_changed_bytes_give_the_same_value_or_an_error(path):
    rng, whole, refused = random.Random(0), path.read_bytes(), 0
    for _ in range(500):
        content = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            content[rng.randrange(len(content))] = rng.randrange(256)
        path.write_bytes(content)
        try:
            node = load_object(path)
        except TslmError:
            refused += 1
        else:
            assert (list(node.value), node.args) == (list(range(6)), (Node("name", "x"),))
    assert refused > 250


def test_any_document_gives_a_value_or_an_error(path):
    rng = random.Random(1)
    kinds = "object array function float list dict labels scalar period timestamp distribution"

    def value(depth):
        leaf = rng.choice([0, 1, -1, 10**30, None, "", "norm", "describe", 1.5])
        if depth == 0:
            return leaf
        items = [value(depth - 1) for _ in range(rng.randrange(4))]
        return rng.choice([leaf, items, {rng.choice(kinds.split()): rng.choice([leaf, items])}])

    refused = 0
    for _ in range(300):
        root = {"root": value(3)}
        rewrite(path, "tslm.json", lambda old, root=root: json.dumps(json.loads(old) | root))
        try:
            load_object(path)
        except TslmError:
            refused += 1
    assert 0 < refused < 300
