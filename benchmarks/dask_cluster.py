"""A million series on Dask."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import tslm

FORMULA = "y ~ trend() + season()"
SERIES, MONTHS, STEPS = 1_000_000, 120, 12
FILES, WORKERS, MEMORY = 50, 2, "2GB"
SAMPLE = 2_000


def write_part(folder, number, count):
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng, step = np.random.default_rng(number), np.arange(MONTHS)
    y = rng.uniform(50, 150, (count, 1)) + rng.normal(0.1, 0.1, (count, 1)) * step
    y += rng.normal(0, 5, (count, 12))[:, step % 12] + rng.normal(size=y.shape)
    names = pa.array([f"store_{number * count + at:07d}" for at in range(count)])
    columns = {
        "id": names.take(np.repeat(np.arange(count), MONTHS)),
        "date": np.tile(pd.date_range("2010-01-01", periods=MONTHS, freq="MS"), count),
        "y": y.ravel(),
    }
    pq.write_table(
        pa.table(columns), folder / f"{number:03d}.parquet", use_dictionary=["id", "date"]
    )


def ours(source, target):
    import dask.dataframe as dd

    fit = tslm.model(dd.read_parquet(source), lm=tslm.TSLM(FORMULA), key="id")
    fit.forecast(h=STEPS).to_frame(level=95).to_parquet(target, write_index=False)


def forecast_one(rows):
    """Fit and forecast one series with statsmodels' array interface, its quickest."""
    import statsmodels.api as sm

    rows = rows.sort_values("date")
    months = pd.period_range(rows["date"].iloc[0], periods=len(rows) + STEPS, freq="M")
    x = np.column_stack([np.arange(len(months)), np.eye(12)[months.month - 1]])
    predicted = sm.OLS(rows["y"].to_numpy(), x[:-STEPS]).fit().get_prediction(x[-STEPS:])
    low, high = predicted.conf_int(obs=True).T
    dates = months[-STEPS:].to_timestamp()
    return pd.DataFrame({"date": dates, "mean": predicted.predicted_mean, "low": low, "high": high})


def by_group(source, target):
    import dask.dataframe as dd

    data = dd.read_parquet(source)
    meta = forecast_one(data.head(MONTHS)).iloc[:0]
    forecasts = data.groupby("id")[["date", "y"]].apply(forecast_one, meta=meta)
    forecasts.reset_index(drop=True).to_parquet(target, write_index=False)


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def peak_bytes():
    """Return the most memory that this process has held."""
    import resource
    import sys

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


def check(source, target):
    """Count the rows written, and compare the last series with statsmodels."""
    import pyarrow.dataset as ds

    assert ds.dataset(target).count_rows() == SERIES * STEPS
    written = pd.read_parquet(target / f"part.{len(list(target.iterdir())) - 1}.parquet")
    last = pd.read_parquet(source / f"{FILES - 1:03d}.parquet").tail(MONTHS)
    own = written[written["id"] == last["id"].iloc[0]]
    np.testing.assert_allclose(own[".upper_95"], forecast_one(last)["high"], rtol=1e-9)


def run(bench):
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        bench.note("Skipped: this needs the `dask` extra.")
        return
    # Without a dashboard the scheduler still serves its health page, by default on every address.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": scheduler}
    with (
        tempfile.TemporaryDirectory() as name,
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=MEMORY,
            local_directory=name,
            **local,
        ) as cluster,
        Client(cluster) as client,
    ):
        data, sample, out = (Path(name, part) for part in ("data", "sample", "out"))
        for folder, files, count in ((data, FILES, SERIES), (sample, WORKERS, SAMPLE)):
            folder.mkdir()
            client.gather(
                client.map(write_part, [folder] * files, range(files), count=count // files)
            )
        workers = set(client.nthreads())
        taken = seconds(ours, data, out)
        peak, n_lost = max(client.run(peak_bytes).values()), len(workers - set(client.nthreads()))
        check(data, out)
        client.run(forecast_one, pd.read_parquet(sample).head(MONTHS))
        peer = seconds(by_group, sample, Path(name, "peer")) * SERIES / SAMPLE
    work = f"{SERIES:,} series x {MONTHS}, Parquet to Parquet: fit and forecast {STEPS} steps"
    bench.compare(work, taken, {"Dask groupby-apply of statsmodels": peer})
    bench.figure("peak memory of a worker", peak / 1e9, unit=" GB", at_most=2)
    bench.figure("workers restarted", n_lost, at_most=0)
    bench.note(
        f"`{FORMULA}` with text keys, on {WORKERS} one-thread workers capped at {MEMORY} each. "
        f"The peer's time is scaled from {SAMPLE:,} series on the same cluster."
    )
