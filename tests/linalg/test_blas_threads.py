from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.special  # noqa: F401  SciPy has its own BLAS, which must be loaded before it is set.
from threadpoolctl import threadpool_info, threadpool_limits

from tslm import TSLM
from tslm.progress import progress


def threads():
    return {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def _two_threads():
    with threadpool_limits(2, user_api="blas"):
        if threads() != {2}:
            pytest.skip("this BLAS has no threads to set")
        yield


def test_the_last_of_overlapping_loops_restores_the_setting():
    first, second = progress(range(2), 2, ""), progress(range(2), 2, "")
    next(first), next(second)
    list(first)
    assert 1 in threads()
    list(second)
    assert threads() == {2}


def test_an_interrupt_restores_the_setting():
    def work():
        for _ in progress(range(2), 2, ""):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as kept:
        work()
    assert kept.traceback
    assert threads() == {2}


def test_fits_in_several_threads_restore_the_setting():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["x", "y"])
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(lambda _: TSLM("y ~ x").fit(data).tidy(), range(24)))
    assert all(table.equals(tables[0]) for table in tables)
    assert threads() == {2}
