"""Sweep: terms and models."""

from functools import partial
from importlib.util import find_spec

import tslm
from benchmarks import sweep_data as data
from benchmarks.sweep_data import FORMULA, Shape
from benchmarks.sweep_plain import Plain
from benchmarks.sweep_timing import HOW_TO_READ, Case, sweep

PANEL = Shape(sizes=(1, 500, 5_000))
DAILY = Shape(partial(data.panel, steps=400, freq="D"), (1, 100, 1_000), "series x 400 days")
FEW = Shape(sizes=(1, 50, 500))
SIMULATED = Shape(sizes=(1, 10, 100))
GROUPS = Shape(sizes=(10, 100, 1_000), unit="groups")
LONG = Shape(data.one_series, (100, 2_000, 20_000), "hours", season="hour")
GIVEN = {"x": 0.5, "z": 0.5, "group": "a"}

FORMULAS = {
    PANEL: [
        "y ~ trend(knots = c(2016, 2018))",
        "y ~ fourier(K = 3)",
        "y ~ x * group + I(z^2)",
        "y ~ lag(x, 0:3) + diff(z)",
        "y ~ lag(y, 1) + x",
        "y ~ easter() + trading_days()",
        'y ~ spike("2016-03") + step("2017-01") + event(c("2016-05", "2018-06"))',
        "y ~ poly(x, 3) + scale(z)",
        "y ~ spline(x, df = 4)",
        "log(y) ~ trend() + season()",
        "box_cox(y) ~ trend() + season()",
        "scaled_logit(y, 0, 200) ~ trend()",
        "diff(y, 12) ~ x",
    ],
    DAILY: [
        'y ~ season() + holiday("US", each = TRUE)',
        'y ~ season("year", by = "month") + C(group)',
    ],
}


def fitted(spec, shape, plain=None, then=None, label="and `forecast`"):
    """Return the case of fitting a model, and then forecasting or another verb."""
    given = {name: x for name, x in GIVEN.items() if name in spec.plan.columns(list(GIVEN))}

    def work(subject):
        fit = subject.model(spec)
        return then(fit) if then else fit.forecast(12, given or None).to_frame()

    return Case(f"`{spec!r}` {label}", shape, work, plain)


def cases():
    terms = [fitted(tslm.TSLM(text), shape) for shape in FORMULAS for text in FORMULAS[shape]]
    counts = tslm.GLM("count ~ trend() + season() + x", "poisson")
    mixed = tslm.MixedLM("y ~ trend() + x + (x | id)")
    autoregressive = tslm.TSLM("y ~ trend() + x", errors="ar(1)")
    median = tslm.QuantileLM("y ~ trend() + x", quantiles=0.5)
    models = [
        *(
            fitted(method("y"), PANEL)
            for method in (tslm.MEAN, tslm.NAIVE, tslm.SNAIVE, tslm.DRIFT)
        ),
        fitted(tslm.TSLM(FORMULA, weights="count"), PANEL),
        fitted(autoregressive, FEW, Plain.autoregressive),
        fitted(tslm.TSLM(FORMULA, errors="ar"), FEW),
        fitted(tslm.TSLM(FORMULA, errors="ar"), LONG),
        fitted(tslm.AutoTSLM("y"), SIMULATED),
        fitted(tslm.AutoTSLM("y ~ x"), LONG),
        fitted(counts, FEW, Plain.glm),
        fitted(counts, FEW, None, lambda fit: fit.marginal_effects(), "and `marginal_effects`"),
        fitted(tslm.GLM("count ~ x", "negative_binomial"), FEW),
        fitted(median, FEW, Plain.quantile, lambda fit: fit.tidy(), "and `tidy`"),
        fitted(tslm.QuantileLM("y ~ trend() + x"), SIMULATED),
        fitted(mixed, GROUPS),
        fitted(
            mixed,
            GROUPS,
            then=lambda fit: (fit.random_effects(), fit.variance_components()),
            label="with its effects and variances",
        ),
    ]
    if find_spec("nutpie"):
        models.append(fitted(tslm.BayesLM("y ~ x", draws=200, chains=2), LONG))
    return terms + models


def run(bench):
    sweep(bench, cases())
    bench.note("Series have 60 months unless stated. Forecasts are 12 steps, to intervals.")
    bench.note(HOW_TO_READ)
