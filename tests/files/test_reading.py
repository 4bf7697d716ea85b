import datetime as dt
import gzip
import random
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tslm.errors import TslmError, TslmWarning
from tslm.files.reading import read

CLEAN = {"Month": ["2020-01", "2020-02", "2020-03"], "Sales": [1200.5, -3.25, 7.0], "n": [1, 2, 3]}
BODY = "2020-01,1200.5,1\n2020-02,-3.25,2\n2020-03,7,3\n"
PLAIN = "Month,Sales,n\n" + BODY


@pytest.fixture
def read_text(tmp_path):
    def run(text, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(path, **options)

    return run


@pytest.fixture
def read_rows(tmp_path):
    def run(*sheets, **options):
        book = openpyxl.Workbook()
        for number, rows in enumerate(sheets):
            sheet = book.create_sheet(f"S{number}")
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return read(tmp_path / "data.xlsx", **options)

    return run


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.rstrip(),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " | "),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", ";").replace(".", ","),
        "sep=;\n" + PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        PLAIN.replace(",", ";").replace(".", ",").replace("1200", "1\u202f200"),
        PLAIN.replace("1200.5", '"1,200.50"'),
        PLAIN.replace("1200.5", '"1200,5"').replace("-3.25", '"-3,25"'),
        PLAIN.replace("1200.5", "1'200.5"),
        PLAIN.replace("1200.5", '"$1,200.50"').replace("-3.25", "($3.25)"),
        PLAIN.replace("-3.25", "\u22123.25"),
        PLAIN.replace("-3.25", "3.25-"),
        PLAIN.replace("1200.5", "1.2005E+03"),
        PLAIN.replace(",", " ,\u00a0"),
        PLAIN.replace("\n", "\n\n"),
        PLAIN.replace("\n", ",,\n") + ",,,,\n",
        "," + PLAIN.replace("\n", "\n,"),
        "Sales by month\n" + PLAIN,
        "Sales, by month\nYear:,2020\n\n" + PLAIN,
        "Sales by month,,\n,,\n" + PLAIN,
        "Sales, by month, in euros\n\n" + PLAIN,
        "Sales, by month\n" + PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace("2020-03", "Month,Sales,n\n2020-03"),
    ],
)
def test_spellings_of_one_table(read_text, text):
    frame = read_text(text)
    assert frame.to_dict("list") == CLEAN
    assert [frame["Sales"].dtype, frame["n"].dtype] == [np.float64, np.int64]


@pytest.mark.parametrize("footer", ["Total,1204.25,6\n", "Source: us\n", ",,\nSource: us,,\n"])
def test_footers_are_left_out_aloud(read_text, footer):
    with pytest.warns(TslmWarning, match="totals or notes"):
        assert read_text(PLAIN + footer).to_dict("list") == CLEAN


def test_rows_that_only_resemble_footers_stay(read_text):
    assert len(read_text(PLAIN + "2020-04,,\n")) == 4
    assert len(read_text("k,t,y\na,1,1\nTotal,1,1\na,2,2\nTotal,2,2\n")) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        (BODY, "row 1 holds numbers"),
        ("y\n1,5\n2,5\n", "row 2 holds numbers"),
        ("a,b,a\n1,2,3\n", "more than one column 'a'"),
        (PLAIN.replace("1200.5", "1,200.5"), "row 2.* 4 fields where the header has 3"),
        (PLAIN.replace(",-3.25", ""), "row 3.* 2 fields"),
        (PLAIN.replace("7", '"7'), "quotation mark"),
        ("Month,Sales,n\nmonth,euros,count\n" + BODY, "rows 1 and 2"),
        ('t,y\n1,950\n2,"1,200"\n', "'1,200' in column 'y', row 3.* for 1200.* for 1.2"),
        ("t;y\n1;1.200\n2;950\n", "two ways"),
        ("Año,y\n1,2\n".encode("cp1252"), "encoding="),
        (PLAIN.encode("utf-16"), "encoding="),
        (PLAIN.encode("utf-16-le"), "encoding="),
    ],
)
def test_refusals_name_the_cause(read_text, text, message):
    with pytest.raises(TslmError, match=f"data.csv: .*{message}"):
        read_text(text)


def test_options_settle_doubts(read_text):
    assert list(read_text("t;y\n1;1.200\n", decimal=",")["y"]) == [1200]
    assert list(read_text("t;y\n1;1.200\n", decimal=".")["y"]) == [1.2]
    assert list(read_text("x;y\n0,5;1.200\n")["y"]) == [1200]
    assert list(read_text("y\n1,5\n2,5\n", sep=";")["y"]) == [1.5, 2.5]
    assert list(read_text("k,2019,2020\na,1,2\n", header=1)) == ["k", "2019", "2020"]
    assert list(read_text("Año,y\n1,2\n".encode("cp1252"), encoding="cp1252")) == ["Año", "y"]
    assert read_text(PLAIN.encode("utf-16"), encoding="utf-16").to_dict("list") == CLEAN
    with pytest.raises(TslmError, match="does not suit column 'Sales'"):
        read_text(PLAIN, decimal=",")


def test_names_stay_text(read_text):
    long = "1" * 25
    frame = read_text(f"a,b,c,d,e,y\n007,NA,{long},1.1,1,NA\n7,DE,2,1.10,2,2\n", key=["d", "e"])
    assert frame.drop(columns="y").values.tolist() == [
        ["007", "NA", long, "1.1", 1],
        ["7", "DE", "2", "1.10", 2],
    ]
    np.testing.assert_array_equal(frame["y"], [np.nan, 2])


def test_slips_are_pointed_out(read_text):
    with pytest.warns(TslmWarning, match=r"'Sales' was read as text.*'#DIV/0!' \(row 2\)"):
        assert read_text(PLAIN.replace("1200.5", "#DIV/0!"))["Sales"][0] == "#DIV/0!"
    with pytest.warns(TslmWarning, match=r"'North' \(row 2\) and 'NORTH' \(row 4\)"):
        read_text("k,y\nNorth,1\nNorth,2\nNORTH,3\n")
    assert read_text("k,y\nAn\u0303o,1\nAño,2\n")["k"].nunique() == 1


def test_empty_rows_where_order_may_be_the_time(read_text, read_rows):
    for frame in [read_text("y\n1\n\n3\n4\n\n"), read_rows([["y"], [1], [], [3], [4]])]:
        np.testing.assert_array_equal(frame["y"], [1, np.nan, 3, 4])
    with pytest.warns(TslmWarning, match="Skipped the empty row 3"):
        read_text("x,y\n0.5,1.5\n,\n0.2,3.5\n")
    assert list(read_text("Year,y\n2001,1.5\n,\n2002,3.5\n")["Year"]) == [2001, 2002]


@pytest.mark.parametrize("above", ["", "Sales\n", "Sales,\n,\n"])
def test_one_column_beside_row_names(read_text, above):
    frame = read_text(above + pd.Series([1.5, 2.5], [2020, 2021], name="y").to_csv())
    assert frame.to_dict("list") == {"column_1": [2020, 2021], "y": [1.5, 2.5]}


def test_percentages_truth_values_and_row_names(read_text):
    with pytest.warns(TslmWarning, match="5% is 0.05"):
        frame = read_text(",p,on\na,5%,TRUE\nb,12.5 %,FALSE\n")
    assert frame.to_dict("list") == {
        "column_1": ["a", "b"],
        "p": [0.05, 0.125],
        "on": [True, False],
    }


def test_every_digit_is_kept(tmp_path):
    values = np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-250, 250)
    path = tmp_path / "digits.csv.gz"
    path.write_bytes(gzip.compress("\n".join(["y", *map(repr, values.tolist())]).encode()))
    np.testing.assert_array_equal(read(path)["y"], values)


def test_workbook(read_rows):
    days = [dt.datetime(2020, 1, 1), dt.datetime(2020, 2, 1)]
    header = [None, " Month ", "Shop", "Sales"]
    frame = read_rows(
        [["Plan"], [], header, [None, days[0], "007", 1.5], [], [None, days[1], 8, " 2.5"]]
    )
    assert list(frame) == ["Month", "Shop", "Sales"]
    assert frame.values.tolist() == [[days[0], "007", 1.5], [days[1], "8", 2.5]]
    assert frame["Month"].dtype.kind == "M"


def test_workbook_sheets_and_formulas(read_rows):
    sheets = [["a", "b"], [1, 2]], [["a", "b"], [3, 4]]
    with pytest.warns(TslmWarning, match="'S0' and not 'S1'"):
        assert list(read_rows(*sheets)["a"]) == [1]
    assert list(read_rows(*sheets, sheet="S1")["a"]) == [3]
    assert list(read_rows([["Notes"], ["on the data"]], sheets[1])["a"]) == [3]
    with pytest.raises(TslmError, match="no sheet named 'S3'"):
        read_rows(*sheets, sheet="S3")
    with pytest.raises(TslmError, match="B2 holds a formula that was never calculated"):
        read_rows([["a", "b"], [1, "=A2*2"]])


def test_parquet(tmp_path):
    pd.DataFrame(CLEAN).to_parquet(tmp_path / "data.parquet")
    assert read(tmp_path / "data.parquet").to_dict("list") == CLEAN


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.xls", "a.csv.gz"])
def test_absent_and_mislabelled_files(tmp_path, name):
    with pytest.raises(TslmError, match=name):
        read(tmp_path / name)
    (tmp_path / name).write_text(PLAIN)
    with pytest.raises(TslmError, match=name):
        read(tmp_path / name)


def test_any_text_gives_a_frame_or_a_clear_error(read_text):
    rng = random.Random(0)
    pieces = [*',,,;;\n\n\n\t". -%$()019e', "NA", "Total", "a", "b", "1,234", "TRUE", "9" * 20]
    read_count = 0
    for _ in range(600):
        noise = "".join(rng.choices(pieces, k=rng.randrange(12)))
        at = rng.randrange(len(PLAIN))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TslmWarning)
            try:
                read_count += (
                    len(read_text(rng.choice([noise, PLAIN[:at] + noise + PLAIN[at:]]))) > 0
                )
            except TslmError:
                continue
    assert 0 < read_count < 600


@pytest.mark.parametrize("text", ["t\ty\n1\t1.200\n2\t950\n", "y\n1.200\n950\n"])
def test_dots_that_may_group_thousands(read_text, text):
    with pytest.raises(TslmError, match="can be read two ways"):
        read_text(text)
    assert list(read_text(text, decimal=",")["y"]) == [1200, 950]
