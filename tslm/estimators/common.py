"""Small steps that several models take in the same way."""

from __future__ import annotations

import numpy as np

from tslm.estimators.base import Inference, NotApplicable, too_few_rows
from tslm.estimators.inputs import Future, Sample


def no_spare_rows(n: np.ndarray, kept: np.ndarray) -> dict[int, str]:
    """Return a failure for each series with no more rows, (S,), than kept columns, (1|S, k)."""
    return too_few_rows(n, np.where(n > kept.sum(axis=1), 0, kept.shape[1]))


def refuse_vcov(
    inference: Inference, model: str, reason: str, advice: str = "Leave it out."
) -> None:
    """Raise if robust errors are asked of a model that has none; `reason` is a relative clause."""
    if inference.vcov is not None:
        raise NotApplicable(f"vcov= does not apply to {model}, {reason}. {advice}")


def used_rows(sample: Sample, values: np.ndarray) -> np.ndarray:
    """Gather values (1|S, 1|T, ...) in the used slots, series after series, as (n, ...)."""
    used = np.broadcast_to(sample.used, sample.y.shape)
    return np.broadcast_to(values, used.shape + values.shape[2:])[used]


def sigma_or_one(sigma2: np.ndarray) -> np.ndarray:
    """Return standard deviations that are safe to divide by: 1 for an exact or failed fit."""
    return np.sqrt(np.where(sigma2 > 0, sigma2, 1.0))


def noise_scale(future: Future) -> np.ndarray:
    """Return the spread of each future row's error, over that of a row of weight 1."""
    return np.ones((1, 1, 1)) if future.weights is None else future.weights**-0.5


def correlate(root: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Turn independent draws (..., 1|S, m) into errors (..., S, j), by roots (1|S, j, m)."""
    return np.einsum("...jm,...m->...j", root, normals, optimize=True)
