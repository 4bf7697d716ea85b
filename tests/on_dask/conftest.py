import pytest


@pytest.fixture(autouse=True)
def one_thread():
    """Run graphs in this thread, which is quickest; the cluster's tests name their client."""
    dask = pytest.importorskip("dask")
    with dask.config.set(scheduler="sync"):
        yield
