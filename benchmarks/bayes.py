"""Bayesian regression."""

from __future__ import annotations

import importlib.util
import logging
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Bench
from tslm import BayesLM

SEEDS = (1, 2)


def frames() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return 100 points on a line, and eight groups of which one has a single point."""
    rng = np.random.default_rng(0)
    x = rng.normal(10, 1, 100)
    line = pd.DataFrame({"x": x, "y": 2.5 + 0.9 * x + rng.normal(0, 0.5, 100)})
    g = np.append(np.repeat(np.arange(7), 20), 7)
    x = rng.normal(10, 1, len(g))
    y = rng.normal(2.5, 0.5, 8)[g] + rng.beta(6, 1, 8)[g] * x + rng.normal(0, 0.5, len(g))
    return line, pd.DataFrame({"g": np.array(list("ABCDEFGH"))[g], "x": x, "y": y})


def ours(frame: pd.DataFrame, seed: int) -> float:
    """Fit, and return the least effective sample size."""
    formula = "y ~ x + (x | g)" if "g" in frame else "y ~ x"
    return BayesLM(formula, seed=seed).fit(frame).tidy().ess_bulk.min()


def pymc(frame: pd.DataFrame, seed: int) -> float:
    """Fit the same model, with x centred and effects non-centred, as PyMC's guides advise."""
    import arviz as az
    import pymc as pm

    logging.getLogger("pymc").setLevel(logging.ERROR)
    x, y = ((frame.x - frame.x.mean()) / frame.x.std()).to_numpy(), frame.y.to_numpy()
    options: dict[str, Any] = {}
    with pm.Model():
        names, wide = ["a", "b", "sigma"], 2.5 * y.std()
        mean = pm.Normal("a", y.mean(), wide) + pm.Normal("b", 0, wide) * x
        if "g" in frame:
            spread, rho = pm.HalfNormal("sd", y.std(), shape=2), 2 * pm.Beta("rho", 2, 2) - 1
            unit, g = pm.Normal("unit", shape=(2, 8)), pd.factorize(frame.g)[0]
            slopes = spread[1] * (rho * unit[0] + pm.math.sqrt(1 - rho**2) * unit[1])
            mean = mean + spread[0] * unit[0][g] + slopes[g] * x
            names, options = [*names, "sd", "rho"], {"target_accept": 0.9}
        pm.Normal("y", mean, pm.HalfNormal("sigma", wide), observed=y)
        trace = pm.sample(
            chains=4, nuts_sampler="nutpie", random_seed=seed, progressbar=False, **options
        )
    return min(float(ess.min()) for ess in az.ess(trace, var_names=names).values())


def seconds_per_thousand(
    bench: Bench, fit: Callable[[pd.DataFrame, int], float], frame: pd.DataFrame
) -> float:
    """Return the seconds that 1,000 effective draws take, once imports and caches are warm."""
    sizes: list[float] = []
    with warnings.catch_warnings(action="ignore"):
        fit(frame, 0)
        seconds = [bench.time(lambda: sizes.append(fit(frame, seed)), 1, False) for seed in SEEDS]
    return 1000 * min(seconds) / float(np.mean(sizes))


def run(bench: Bench) -> None:
    has_pymc = importlib.util.find_spec("pymc") is not None
    for work, frame in zip(["a line", "eight groups' lines"], frames(), strict=True):
        bench.compare(
            f"{work}, for each 1,000 effective draws",
            seconds_per_thousand(bench, ours, frame),
            {"PyMC with nutpie": seconds_per_thousand(bench, pymc, frame) if has_pymc else None},
            at_least=3,
        )
    bench.note(
        "Whole calls of four chains of 1,000 draws, divided by the least bulk effective sample "
        "size of any parameter that the groups share. PyMC's compile cache is warm. Install `pymc` "
        "and `numba` to run the peer."
    )
