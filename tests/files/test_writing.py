import csv
import datetime as dt
import os

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tslm.errors import TslmError
from tslm.files.reading import read
from tslm.files.storage import save_object
from tslm.files.writing import write_csv, write_excel, write_table

TEXTS = ["=1+1", "@SUM(A1)", "-10% price", "'=x", "Año", "#N/A"]
FRAME = pd.DataFrame(
    {
        "=key": pd.Categorical(TEXTS),
        "Quarter": pd.period_range("2020Q1", periods=6, freq="Q"),
        ".mean": [-1 / 3, 2.5, np.nan, 1e9, 0.0, np.inf],
    }
)


def cells(frame, path, **options):
    write_excel(frame, path, **options)
    return openpyxl.load_workbook(path).active


def test_csv_holds_no_formula_and_reads_back(tmp_path):
    path = tmp_path / "out.csv"
    write_csv(FRAME, path)
    rows = list(csv.reader(path.read_text("utf-8-sig").splitlines()))
    assert [row[0] for row in rows[:4]] == ["'=key", "'=1+1", "'@SUM(A1)", "'-10% price"]
    assert rows[1][1:] == ["2020Q1", repr(-1 / 3)]
    back = read(path)
    assert list(back["=key"]) == TEXTS
    np.testing.assert_array_equal(back[".mean"], FRAME[".mean"])


def test_sheet_has_real_dates_numbers_and_text(tmp_path):
    sheet = cells(FRAME, tmp_path / "out.xlsx", title="Plan: 2020/21")
    assert (sheet.title, sheet.freeze_panes) == ("Plan  2020 21", "A2")
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        (text, "s") for text in ["=key", *TEXTS]
    ]
    assert (sheet["B3"].value, sheet["B3"].number_format) == (dt.datetime(2020, 4, 1), 'yyyy "Q2"')
    assert [cell.value for cell in sheet["C"][2:]] == [2.5, None, 1e9, 0, "inf"]


def test_sheet_tells_the_repeated_hour_apart_and_keeps_early_dates(tmp_path):
    times = pd.date_range("2021-10-31 00:00", periods=2, freq="h", tz="UTC")
    frame = pd.DataFrame(
        {"t": times.tz_convert("Europe/Berlin"), "y": pd.period_range("1899", periods=2, freq="Y")}
    )
    two = dt.datetime(2021, 10, 31, 2)
    assert list(cells(frame, tmp_path / "out.xlsx").values) == [
        ("t", "t UTC offset", "y"),
        (two, 2, "1899"),
        (two, 1, dt.datetime(1900, 1, 1)),
    ]


def test_what_a_sheet_cannot_hold_is_refused(tmp_path):
    with pytest.raises(TslmError, match="rows in a sheet"):
        write_excel(pd.DataFrame({"y": np.zeros(2**20)}), tmp_path / "out.xlsx")
    with pytest.raises(TslmError, match="control character"):
        write_excel(pd.DataFrame({"k": ["a\x01"]}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx", "a.parquet", "a.tslm"])
@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch, name, failure):
    def fail(descriptor):
        raise failure

    path = tmp_path / name
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(TslmError if isinstance(failure, OSError) else KeyboardInterrupt):
        save_object(np.arange(9), path) if name == "a.tslm" else write_table(FRAME, path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_replacing_keeps_a_link_and_a_mode(tmp_path):
    target, link = tmp_path / "target.csv", tmp_path / "link.csv"
    target.touch(mode=0o600)
    link.symlink_to(target)
    write_csv(pd.DataFrame({"y": [1]}), link)
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("y\n1\n", 0o600)


def test_absent_folder(tmp_path):
    with pytest.raises(FileNotFoundError, match="Cannot write .*out.csv"):
        write_csv(FRAME, tmp_path / "absent" / "out.csv")


@pytest.mark.parametrize(("name", "sep"), [("a.tsv", "\t"), ("a.csv.gz", ","), ("a.tsv.gz", "\t")])
def test_text_files_follow_their_names(tmp_path, name, sep):
    frame = pd.DataFrame({"key": ["Año"], "y": [1.5]})
    write_csv(frame, tmp_path / name)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / name, sep=sep), frame)


def test_csv_is_not_written_under_a_workbook_name(tmp_path):
    with pytest.raises(TslmError, match="to_excel"):
        write_csv(FRAME, tmp_path / "a.xlsx")
