"""Generalised and quantile regression."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Bench
from benchmarks.panels import monthly_panel
from tslm import GLM, QuantileLM

SERIES, MONTHS, SAMPLED_SERIES = 2_000, 120, 400
ROWS, COLUMNS = 50_000, 10
DECILES = [number / 10 for number in range(1, 10)]


def run(bench: Bench) -> None:
    """Time a panel of Poisson models, and nine quantiles of one large table."""
    _poisson(bench)
    _quantiles(bench)


def _poisson(bench: Bench) -> None:
    import statsmodels.api as sm

    frame = monthly_panel(SERIES, MONTHS)
    frame["y"] = np.random.default_rng(1).poisson(frame["y"].clip(lower=10) / 10)
    counts = frame["y"].to_numpy(dtype=float).reshape(SERIES, MONTHS)
    step = np.arange(MONTHS)
    x = np.column_stack([np.ones(MONTHS), step + 1, np.eye(12)[step % 12, 1:]])
    spec = GLM("y ~ trend() + season()", "poisson")

    def loop() -> None:
        for y in counts[:SAMPLED_SERIES]:
            sm.GLM(y, x, family=sm.families.Poisson()).fit()

    peer = {
        "statsmodels loop on ready arrays": bench.time(loop, repeats=2) * SERIES / SAMPLED_SERIES
    }
    work = f"Poisson, trend and season, {SERIES:,} series x {MONTHS}"
    bench.compare(work, lambda: spec.fit(frame, key="id"), peer, at_least=10)
    bench.compare(
        "the same, with 12 steps of count intervals (the peer only fits)",
        lambda: spec.fit(frame, key="id").forecast(h=12).to_frame(),
        peer,
    )
    bench.note(f"The statsmodels loop is scaled from {SAMPLED_SERIES} series.")


def _quantiles(bench: Bench) -> None:
    import statsmodels.api as sm

    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(ROWS, COLUMNS - 1))).add_prefix("x")
    x = sm.add_constant(frame.to_numpy())
    frame["y"] = y = x.sum(axis=1) + rng.standard_t(5, ROWS) * np.exp(0.2 * x[:, 1])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        frame.to_csv(path, index=False)
        in_r = bench.r(
            'for (tau in 1:9 / 10) rq(y ~ ., tau, d, method = "pfn")',
            setup=f'library(quantreg); d <- read.csv("{path.as_posix()}")',
        )
    bench.compare(
        f"nine quantiles, {ROWS:,} x {COLUMNS}",
        lambda: QuantileLM("y ~ .", quantiles=DECILES).fit(frame),
        {
            "statsmodels": lambda: [sm.QuantReg(y, x).fit(q) for q in DECILES],
            'R, rq(method = "pfn")': in_r,
        },
        at_least={"statsmodels": 5},
        repeats=2,
    )
    bench.note("`QuantileLM` also fits quantiles 0.025 and 0.975 in that time.")
