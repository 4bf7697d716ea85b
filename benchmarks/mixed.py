"""Mixed models."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Bench
from tslm import MixedLM


def grouped(n_groups: int, size: int) -> pd.DataFrame:
    """Return groups `g` with their own lines, crossed with 50 groups `h` that shift them."""
    rng = np.random.default_rng(0)
    g, h = np.repeat(np.arange(n_groups), size), rng.integers(50, size=n_groups * size)
    x = rng.normal(size=len(g))
    y = (
        rng.normal(1, 1, n_groups)[g]
        + rng.normal(2, 0.5, n_groups)[g] * x
        + rng.normal(size=len(g))
    )
    frame = pd.DataFrame({"g": [f"g{i:05d}" for i in g], "h": [f"h{i}" for i in h], "x": x, "y": y})
    return frame.assign(shifted=y + rng.normal(size=50)[h])


def run(bench: Bench) -> None:
    works = [
        ("random intercept and slope, 2,000 groups x 50", "y ~ x + (x | g)", (2_000, 50), 2),
        ("the same, crossed with 50 groups", "shifted ~ x + (x | g) + (1 | h)", (2_000, 50), None),
        ("random intercept and slope, 20 groups x 10", "y ~ x + (x | g)", (20, 10), None),
    ]
    for work, formula, shape, target in works:
        frame = grouped(*shape)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "groups.csv")
            frame.to_csv(path, index=False)
            lme4 = bench.r(
                f"lmer({formula}, d, control = lmerControl(calc.derivs = FALSE))",
                setup=f"library(lme4); d <- read.csv('{path.as_posix()}', stringsAsFactors = TRUE)",
            )
        bench.compare(work, lambda: MixedLM(formula).fit(frame).tidy(), {"lme4": lme4}, target)
    bench.note(
        "Our time includes coding text groups and `tidy()` with Satterthwaite's degrees of "
        "freedom. lme4 is given factors, and skips its convergence check."
    )
