"""The only module that touches nutpie and ArviZ. It works with ArviZ 0.23 and 1.x."""

from __future__ import annotations

import importlib
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from tslm.errors import FitError, TslmError

# Gives a log density, up to a constant, and its gradient.
LogDensity = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True)
class Chains:
    """D draws, chain after chain, without those used for tuning."""

    positions: np.ndarray  # (D, size)
    diverging: np.ndarray  # (D,) bool
    energy: np.ndarray  # (D,)


@cache
def _library(name: str) -> Any:
    try:
        with warnings.catch_warnings():
            # ArviZ 0.23 announces its successor on import, and nutpie imports ArviZ.
            warnings.simplefilter("ignore", FutureWarning)
            warnings.simplefilter("ignore", DeprecationWarning)
            return importlib.import_module(name)
    except ImportError as error:
        raise TslmError(
            f"BayesLM needs nutpie and ArviZ, and {name} cannot be imported. In a clone of tslm, "
            'run: pip install ".[bayes]"'
        ) from error


def require() -> None:
    """Raise, with the install command, if sampling is not possible."""
    _library("nutpie")
    _library("arviz")


def run_nuts(
    log_density: LogDensity,
    size: int,
    draws: int,
    tune: int,
    chains: int,
    seed: int,
    target_accept: float,
) -> Chains:
    """Sample a density that is near standard normal, from overdispersed starting points."""
    nutpie = _library("nutpie")
    compiled = _library("nutpie.compiled_pyfunc").from_pyfunc(
        size,
        lambda: log_density,
        lambda *_: lambda point: {"position": point.copy()},
        [np.dtype(np.float64)],
        [(size,)],
        ["position"],
        make_initial_point_fn=lambda start: np.random.default_rng(start).uniform(-2, 2, size),
    )
    # Chains in parallel would only queue for the interpreter. Waiting here, and not inside
    # nutpie, lets an interrupt through, which nutpie would turn into a short trace.
    running = nutpie.sample(
        compiled,
        draws=draws,
        tune=tune,
        chains=chains,
        cores=1,
        seed=seed,
        target_accept=target_accept,
        progress_bar=False,
        return_raw_trace=True,
        blocking=False,
    )
    try:
        values, statistics = running.wait().get_arrow_trace()
    except RuntimeError as error:
        raise FitError(f"the sampler stopped ({error}); check the priors") from error
    except BaseException:
        running.cancel()
        raise
    positions = _column(values, "position", draws)
    return Chains(positions, *(_column(statistics, s, draws) for s in ("diverging", "energy")))


def _column(batches: Sequence[Any], name: str, draws: int) -> np.ndarray:
    """Join the last `draws` values of each chain's Arrow column."""
    import pyarrow as pa

    parts = []
    for batch in batches:
        column = pa.array(batch.column(name))[-draws:]
        if hasattr(column, "flatten"):
            parts.append(column.flatten().to_numpy().reshape(draws, -1))
        else:
            parts.append(column.to_numpy(zero_copy_only=False))
    return np.concatenate(parts)


def diagnose(draws: np.ndarray) -> np.ndarray:
    """Return rank-normalised R-hat, bulk ESS and tail ESS, (3, P), of draws (chains, D, P)."""
    arviz = _library("arviz")
    found = np.full((3, draws.shape[2]), np.nan)
    for j in np.flatnonzero(np.ptp(draws, axis=(0, 1)) > 0):
        # ArviZ takes values within 1e-15 of each other to be constant, whatever their units.
        values = (draws[..., j] - draws[..., j].mean()) / draws[..., j].std()
        with np.errstate(all="ignore"):
            found[0, j] = arviz.rhat(values) if len(values) > 1 else np.nan
            found[1, j] = arviz.ess(values, method="bulk")
            found[2, j] = arviz.ess(values, method="tail", prob=(0.05, 0.95))
    return found


def container(
    groups: Mapping[str, Mapping[str, np.ndarray]],
    dims: Mapping[str, list[str]],
    coords: Mapping[str, Any],
) -> Any:
    """Return ArviZ's container: `InferenceData` before version 1, and a `DataTree` since."""
    arviz = _library("arviz")
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, dims=dims, coords=coords)
    return arviz.from_dict(groups, dims=dims, coords=coords)
