"""A real cluster of local processes gives the local results, also when a worker is killed."""

import gc
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from dask_helpers import assert_equal, assert_same, dd, shops

from tslm import TSLM, backtest, model, new_data

distributed = pytest.importorskip("distributed")
DATA = shops(8)


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    # Without a dashboard the scheduler still serves its health page, by default on every address.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=2, scheduler_kwargs=scheduler, **local
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture
def stored(client, one_thread, tmp_path):
    """The data in Parquet files that are ordered by time, so every series is in all of them."""
    import dask

    dd.from_pandas(DATA.sort_values("date"), npartitions=4, sort=False).to_parquet(
        tmp_path / "data", write_index=False
    )
    with dask.config.set(scheduler=client):
        yield dd.read_parquet(tmp_path / "data")


def test_results_and_warnings_equal_the_local_ones(stored):
    def work(data):
        data = data.assign(y=data.y.mask(data.id == "s2", -1.0))
        fit = model(data, TSLM("log(y) ~ trend() + x + offer"), key="id")
        return fit.forecast(4, {"x": 9, "offer": "half"}).to_frame()

    assert len(assert_same(work, stored, DATA)) == 3
    options = {"h": 2, "init": 36, "key": "id"}
    assert_same(lambda d: backtest(d, TSLM("y ~ x"), **options).accuracy(by=".h"), stored, DATA)


def test_results_outlive_what_they_were_made_from(stored):
    def work(data):
        future = new_data(data, 2, key="id").assign(x=0.1)
        fit = model(data, TSLM("y ~ x"), key="id").select(id=["s1", "s7"])
        future = future[future.id.isin(["s1", "s7"])]
        table = fit.forecast(future if data is DATA else future.persist()).total().to_frame()
        del fit, future
        gc.collect()
        return table

    assert_same(work, stored, DATA)


def test_a_worker_dies_in_the_middle_of_the_fit(client, stored, tmp_path):
    workers = set(client.run(os.getpid).values())
    mark, fatal = str(tmp_path / "killed"), DATA.x.iloc[-1]

    def deadly(x):
        """Kill the worker that first meets the last series, while it holds other work."""
        if os.getpid() in workers and (x == fatal).any() and not os.path.exists(mark):
            with open(mark, "w"):
                pass
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return np.tanh(x)

    spec = TSLM("y ~ trend() + deadly(x)", env={"deadly": deadly})
    ours, local = (model(data, spec, key="id").forecast(3, {"x": 0}) for data in (stored, DATA))
    assert os.path.exists(mark)
    assert_equal(ours.to_frame().compute(), local.to_frame())


def test_local_work_does_not_import_dask():
    code = (
        "import sys, tslm; data = tslm.datasets.load('us_change');"
        "tslm.model(data, tslm.TSLM('Income')).forecast(tslm.new_data(data, 2)).to_frame();"
        "assert 'dask' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
