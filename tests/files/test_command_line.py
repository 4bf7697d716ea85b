import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tslm
from tslm.cli import main

ROOT = Path(__file__).parents[2]
US_CHANGE = str(ROOT / "datasets" / "csv" / "us_change.csv")
FORMULA = "Consumption ~ Income + Savings + Unemployment"
PLANS = "Scenario,Income,Savings,Unemployment\nIncrease,1,0.5,0\nDecrease,-1,-0.5,0\n"
# From R's predict.lm: the mean and the 95% interval.
INCREASE, DECREASE = [0.9964352, 0.377581, 1.615290], [-0.4636629, -1.094895, 0.167569]
BOUNDS = [".mean", ".lower_95", ".upper_95"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Two shops that sell base + 2 t - 3 price, as a German spreadsheet saves them."""
    monkeypatch.chdir(tmp_path)
    rows = [
        f"{shop};{month};{price};{base + 2 * t - 3 * price}".replace(".", ",")
        for shop, base in [("007", 100), ("NA", 200)]
        for t, month in enumerate(pd.period_range("2020-01", periods=24, freq="M"), start=1)
        for price in [1.5 + t % 5]
    ]
    write("shops.csv", "\n".join(["Shops", "", "Shop;Month;Price;Sales", *rows]))


def write(name, text):
    Path(name).write_text(text, "utf-8")
    return name


@pytest.fixture
def table(capsys):
    def run(*arguments):
        status = main(arguments)
        output = capsys.readouterr()
        assert (status, output.err) == (0, "")
        return pd.read_csv(io.StringIO(output.out), dtype={"Shop": str}, keep_default_na=False)

    return run


def test_report(capsys):
    assert main(["report", US_CHANGE, "Consumption ~ Income"]) == 0
    printed = capsys.readouterr().out
    assert "0.2718" in printed
    assert "Ljung-Box" in printed
    for name in ["report.txt", "terms.csv"]:
        assert main(["report", US_CHANGE, "Consumption ~ Income", "--out", name]) == 0
    assert Path("report.txt").read_text("utf-8") == printed
    np.testing.assert_allclose(pd.read_csv("terms.csv")["estimate"], [0.5445419, 0.2718329], 1e-6)


@pytest.mark.parametrize(
    "text",
    [
        PLANS,
        "\ufeffPlans for 2020\n\n" + PLANS.replace(",", " ; ").replace(".", ","),
        PLANS.replace("Scenario,Income", "Scenario,INCOME"),
    ],
)
def test_one_row_holds_for_every_step(table, text):
    result = table("forecast", US_CHANGE, FORMULA, "--scenarios", write("s.csv", text), "--h", "2")
    assert list(result["Scenario"]) == ["Increase"] * 2 + ["Decrease"] * 2
    assert list(result["Quarter"]) == ["2019Q3", "2019Q4"] * 2
    np.testing.assert_allclose(result[BOUNDS], [INCREASE] * 2 + [DECREASE] * 2, atol=1e-6)


def test_totals_from_a_workbook_to_a_workbook():
    pd.read_csv(io.StringIO(PLANS)).to_excel("plans.xlsx", index=False)
    options = [
        "--scenarios",
        "plans.xlsx",
        "--h",
        "4",
        "--total",
        "all",
        "--level",
        "95",
        "--out",
        "total.xlsx",
    ]
    assert main(["forecast", US_CHANGE, FORMULA, *options]) == 0
    total = pd.read_excel("total.xlsx")[BOUNDS].iloc[0]
    np.testing.assert_allclose(total, [3.985741, 2.735666, 5.235816], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "means"),
    [
        ("Price\n2\n3\n", [144, 143, 244, 243]),
        ("Plan,Price\nlow,2\nhigh,3\n", [144, 244, 141, 241]),
        ("scenario,Month,Price\n1,Feb 2022,2\n", [146, 246]),
        ("scenario,Shop,Month,Price\na,NA,2022-01,3\na,007,2022-01,2\n", [144, 241]),
    ],
)
def test_keys_times_and_names_are_optional(table, text, means):
    arguments = "shops.csv", "Sales ~ trend() + Price", "--key", "Shop"
    result = table("forecast", *arguments, "--scenarios", write("s.csv", text))
    assert set(result["Shop"]) == {"007", "NA"}
    np.testing.assert_allclose(result[".mean"], means)


def test_choice_of_model_horizon_and_level(table):
    options = ["--key", "Shop", "--model", "naive", "--level", "50,90", "99"]
    result = table("forecast", "shops.csv", "Price", *options, "--h", "1 year")
    assert list(result[".mean"]) == [5.5] * 24
    assert [name for name in result if "upper" in name] == [".upper_50", ".upper_90", ".upper_99"]


def test_backtest(table):
    write("line.csv", "Year,y\n" + "".join(f"{2000 + t},{2 * t}\n" for t in range(1, 21)))
    arguments = ["backtest", "line.csv", "y", "--index", "Year", "--model", "naive"]
    accuracy = table(*arguments, "--h", "3")
    assert accuracy[[".h", "ME"]].values.tolist() == [[1, 2], [2, 4], [3, 6]]
    rows = table(*arguments, "--forecasts")
    assert (rows[".origin"].min(), rows[".h"].max()) == (2010, 2)


@pytest.mark.parametrize("command", ["report", "forecast", "backtest"])
def test_plots(command):
    assert main([command, US_CHANGE, "Consumption ~ trend()", "--plot", "plot.svg"]) == 0
    assert "<svg" in Path("plot.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv", "y"], "Cannot read absent.csv"),
        ([US_CHANGE, "Consumption ~ Incme"], "Did you mean 'Income'"),
        ([US_CHANGE, FORMULA], "Income"),
        (["shops.csv", "Sales"], "--key 'Shop'"),
        ([str(ROOT / "datasets/csv/guinea_rice.csv"), "Production ~ trend()"], "--index 'Year'"),
        (["shops.csv", "Sales", "--out", "shops.csv"], "would replace an input"),
        ([US_CHANGE, "Income", "--date-format", "%Q"], "cannot be used"),
        (["shops.csv", "Sales", "--out", "plan.doc"], "must end in"),
        ([US_CHANGE, "Income", "--h", "0"], "at least 1"),
        ([US_CHANGE, "Income", "--level", "150"], "level"),
        ([US_CHANGE, "Income", "--model", "auto", "--errors", "ar"], "does not apply"),
        ([US_CHANGE, FORMULA, "--scenarios", "unnamed.csv"], "name on each of its rows"),
        ([US_CHANGE, FORMULA, "--scenarios", "doubt.csv"], '--scenarios-decimal ","'),
    ],
)
def test_bad_input(capsys, arguments, message):
    write("unnamed.csv", PLANS.replace("Decrease", ""))
    write("doubt.csv", "Scenario;Income\nup;1,250\n")
    assert main(["forecast", *arguments]) == 2
    output = capsys.readouterr()
    assert output.out == ""
    assert output.err.startswith("tslm: error: ")
    assert message in output.err


def test_a_column_without_effect_is_named(capsys):
    plans = write("s.csv", "Scenario,Income,Savngs\nup,1,0\n")
    assert main(["forecast", US_CHANGE, "Consumption ~ Income", "--scenarios", plans]) == 0
    assert "tslm: warning: The scenarios' column 'Savngs'" in capsys.readouterr().err


def test_dates_that_read_two_ways(table, capsys):
    write("days.csv", "Date,y\n01/01/2020,1\n01/02/2020,2\n01/03/2020,4\n")
    arguments = ["forecast", "days.csv", "y", "--h", "1"]
    assert main(arguments) == 2
    assert "--date-format" in capsys.readouterr().err
    assert list(table(*arguments, "--date-format", "%d/%m/%Y")["Date"]) == ["2020-04-01"]
    assert list(table(*arguments, "--date-format", "%m/%d/%Y")["Date"]) == ["2020-01-04"]


def test_parquet_keeps_its_index(table):
    tslm.datasets.load("souvenirs").to_parquet("souvenirs.parquet")
    result = table("forecast", "souvenirs.parquet", "Sales ~ season()", "--h", "1")
    assert list(result["Month"]) == ["1994-01"]


def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, "-m", "tslm", "forecast", US_CHANGE, "Income", "--h", "900"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=ROOT, stdout=pipe, stderr=pipe) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode != 0


def test_piped_csv_is_utf8_in_any_locale(monkeypatch):
    rows = "".join(f"Süd,{year},{year % 7}\n" for year in range(2000, 2010))
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", stream)
    assert main(["forecast", write("a.csv", "Shop,Year,y\n" + rows), "y", "--key", "Shop"]) == 0
    assert "Süd".encode() in stream.buffer.getvalue()


def test_names_are_matched_whatever_their_case(table):
    rows = "".join(f"{shop},{2000 + t},{t}\n" for shop in ("1.1", "1.10") for t in range(9))
    file = write("a.csv", "SHOP,YEAR,SALES\n" + rows)
    found = table("forecast", file, "Sales ~ trend()", "--key", "Shop", "--index", "year", "--h=1")
    assert found[["Shop", "year"]].to_numpy().tolist() == [["1.1", 2009], ["1.10", 2009]]
    np.testing.assert_allclose(found[".mean"], 9)
