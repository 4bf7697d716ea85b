import numpy as np
import pytest

from tslm.linalg import Design
from tslm.linalg.projection import Projection


@pytest.mark.parametrize("width", [2, 9, 40])
def test_columns_that_enter_together_give_the_least_squares_fit(width):
    rng = np.random.default_rng(width)
    x = np.concatenate([np.ones((3, 80, 1)), rng.normal(size=(3, 80, width))], axis=2)
    x[1, :, -1] = 2 * x[1, :, 1] + 1
    x[2, :, -1] = x[2, :, 1] + 1e-5 * x[2, :, -1]
    y = x.sum(axis=2) + rng.normal(size=(3, 80))
    start = Projection.of(Design.from_dense(x, 3, True), y, np.ones((1, 80)))
    fits = start.waiting(slice(-1, None)).including(start.values[:, :-1])
    assert fits.rank.tolist() == [width + 1, width, width + 1]
    for s, rank in enumerate(fits.rank):
        basis = np.linalg.svd(x[s], full_matrices=False)[0][:, :rank]
        np.testing.assert_allclose(fits.residuals[s], y[s] - basis @ (y[s] @ basis), atol=1e-9)
        np.testing.assert_allclose(fits.spare[s], 1 - (basis**2).sum(axis=1), atol=1e-9)
