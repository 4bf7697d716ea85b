"""Diagnostics and model search."""

import numpy as np
import pandas as pd

import tslm
from benchmarks.panels import monthly_panel, polars_fit

TESTS = ["breusch_godfrey", "breusch_pagan", "reset", "anderson_darling", "shapiro_wilk", "chow"]
R_SAMPLE, STATSMODELS_SAMPLE = 500, 3_000
R_SETUP = f"""
suppressMessages({{ library(lmtest); library(strucchange); library(nortest); library(car) }})
stocks <- as.data.frame(EuStockMarkets)
rows <- 17:1860
d <- data.frame(DAX = stocks$DAX[rows])
for (name in names(stocks)[-1]) for (k in 0:16) d[[paste0(name, k)]] <- stocks[[name]][rows - k]
options <- lapply(names(stocks)[-1], function(name) c(NA, paste0(name, 0:16)))
grid <- as.matrix(expand.grid(options, stringsAsFactors = FALSE))[-1, ]
set.seed(1)
candidates <- lapply(sample(nrow(grid), {R_SAMPLE}), function(i) c(na.omit(grid[i, ])))
"""
R_LOOP = """
for (terms in candidates) {
  formula <- reformulate(terms, "DAX")
  fit <- lm(formula, d)
  e <- residuals(fit)
  summary(fit); bgtest(fit); bptest(fit); resettest(fit); ad.test(e); shapiro.test(e)
  sctest(formula, data = d, type = "Chow", point = 922)
  if (length(terms) > 1) vif(fit)
}
"""


def run(bench):
    lagged_stocks(bench)
    all_subsets(bench)
    panel_tables(bench)
    bench.note(
        f"The R loop is scaled from {R_SAMPLE} random candidates. The statsmodels loop is scaled "
        f"from {STATSMODELS_SAMPLE:,}, is given ready arrays, and computes only AIC."
    )


def lagged_stocks(bench):
    stocks = tslm.datasets.load("eu_stock_markets")
    seconds = bench.r(R_LOOP, setup=R_SETUP, repeats=2)
    peers = {"R loop of `lm` and the tests": seconds and seconds * 5831 / R_SAMPLE}

    def search(diagnostics):
        formula = "DAX ~ SMI + CAC + FTSE"
        return tslm.subsets(stocks, formula, min_terms=1, lags=range(17), diagnostics=diagnostics)

    work = "`subsets`, 5,831 candidates x 1,844 rows, with VIF and six tests"
    bench.compare(work, lambda: search(TESTS), peers, at_least=15)
    bench.compare("the same, ranked without tests", lambda: search(False), peers, at_least=300)


def all_subsets(bench):
    from statsmodels.regression.linear_model import OLS

    rng = np.random.default_rng(0)
    x = np.column_stack([np.ones(500), rng.normal(size=(500, 20))])
    y = x[:, :6].sum(axis=1) + rng.normal(size=500)
    frame = pd.DataFrame(x[:, 1:]).add_prefix("x").assign(y=y)
    sample = rng.random((STATSMODELS_SAMPLE, 21)) < [1, *[0.5] * 20]
    loop = bench.time(lambda: [OLS(y, x[:, s], hasconst=True).fit().aic for s in sample], repeats=2)
    bench.compare(
        "`subsets`, all 1,048,576 of 20 predictors x 500 rows, `top=100`",
        lambda: tslm.subsets(frame, "y ~ .", top=100),
        {"statsmodels loop": loop * 2**20 / STATSMODELS_SAMPLE},
        at_least=200,
    )


def panel_tables(bench):
    frame = monthly_panel()
    spec = tslm.TSLM("y ~ trend() + season()")
    fit = tslm.model(frame, spec, index="date", key="id")
    peer = polars_fit(frame, [])
    peers = {"polars-ds, the fit alone": peer and bench.time(peer, repeats=3)}
    for verb in ("glance", "tidy", "augment", "ljung_box"):
        bench.compare(f"`{verb}`, 20,000 series x 120", getattr(fit, verb), peers, at_least=2)
