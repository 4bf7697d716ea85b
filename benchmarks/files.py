"""Reading, writing and saving."""

import pickle
import tempfile
from pathlib import Path

import pandas as pd

import tslm
from benchmarks.panels import monthly_panel


def run(bench):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tables(bench, folder)
        saved_fit(bench, folder / "fit")
    bench.note("`read` checks the spelling of every cell, which `read_csv` does not.")


def tables(bench, folder):
    frame, text = monthly_panel(series=2_000), folder / "table.csv"
    frame.to_csv(text, index=False)
    peers = {"`pandas.read_csv`": lambda: pd.read_csv(text)}
    bench.compare(f"`read`, {len(frame):,} rows of CSV", lambda: tslm.read(text), peers)

    forecast = tslm.TSLM("y ~ trend()").fit(frame, key="id").forecast(h=3)
    book = folder / "table.xlsx"
    peers = {"pandas": lambda: forecast.to_frame().to_csv(text, index=False)}
    bench.compare("`to_csv`, 6,000 rows", lambda: forecast.to_csv(text), peers)
    peers = {"pandas, unformatted": lambda: forecast.to_frame().to_excel(book, index=False)}
    bench.compare("`to_excel`, 6,000 rows", lambda: forecast.to_excel(book), peers, repeats=2)
    peers = {"`pandas.read_excel`": lambda: pd.read_excel(book)}
    bench.compare("`read`, 6,000 rows of xlsx", lambda: tslm.read(book), peers, repeats=2)


def saved_fit(bench, path):
    fit = tslm.TSLM("y ~ trend() + season()").fit(monthly_panel(), key="id")
    pickled = path.with_suffix(".pickle")
    peers = {"pickle": lambda: pickled.write_bytes(pickle.dumps(fit))}
    bench.compare("`save`, 20,000 series x 120", lambda: fit.save(path), peers)
    peers = {"pickle": lambda: pickle.loads(pickled.read_bytes())}  # noqa: S301
    bench.compare("`load`, the same", lambda: tslm.load(path), peers)
    bench.figure("the saved file", path.stat().st_size / 1e6, " MB")
