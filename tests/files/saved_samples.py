"""Models whose forecasts are known by construction. Run this file to save them in saved/.

The committed files stand for those that users already have. Once a format version is released,
keep its files and add new ones beside them.
"""

import datetime as dt
import importlib.util
from pathlib import Path

import numpy as np
import pandas as pd
from dateutil.easter import easter
from scipy import stats

import tslm
from tslm.files.storage import FORMAT_VERSION

FOLDER = Path(__file__).parent / "saved"
PAST, AHEAD = 48, 4
ENV = {"softplus": lambda x: np.log1p(np.exp(x)), "rate": 3.0}
HAS_BAYES = importlib.util.find_spec("nutpie") is not None

months = pd.period_range("2012-01", periods=PAST + AHEAD, freq="M")
t = np.arange(1.0, len(months) + 1)
x = np.sin(1.7 * t) + 2
kind = np.array(["a", "b", "c"])[(t**2 // 3 % 3).astype(int)]
noise = np.random.default_rng(0).normal(0, 0.01, len(t)) * (t <= PAST)


def by_month(days):
    return np.array(
        [sum(day.year * 12 + day.month == m.year * 12 + m.month for day in days) for m in months]
    )


def around_easter(offsets):
    return [easter(year) + dt.timedelta(days) for year in range(2012, 2017) for days in offsets]


fixed = [(1, 1), (5, 1), (10, 3), (12, 25), (12, 26)]
german_holidays = around_easter([-2, 1, 39, 50])
german_holidays += [dt.date(year, *day) for year in range(2012, 2017) for day in fixed]
first_days = months.asi8.astype("datetime64[M]")
weekdays = np.busday_count(first_days.astype("M8[D]"), (first_days + 1).astype("M8[D]"))
recursion = [1.0]
for value in x[1:]:
    recursion.append(1 + 0.5 * recursion[-1] + value)

# Each name is a response column: its formula, and its values in the past and the future.
TERMS = {
    "knots": ("{} ~ trend(knots='2014-01')", 2 * t + 3 * np.maximum(0, t - 25)),
    "seasons": ("{} ~ season()", months.month.to_numpy() ** 2.0),
    "waves": ("{} ~ fourier(K=2)", np.sin(t * np.pi / 6) + np.cos(t * np.pi / 3)),
    "lagged": ("{} ~ lag(x, 1:2)", np.roll(x, 1) + 2 * np.roll(x, 2)),
    "changes": ("{} ~ diff(x)", 3 * (x - np.roll(x, 1))),
    "recursive": ("{0} ~ lag({0}) + x", np.array(recursion)),
    "holidays": ("{} ~ holiday('DE')", 4.0 * by_month(german_holidays)),
    "easters": ("{} ~ easter()", 2.0 * by_month(around_easter([-2, -1, 0, 1]))),
    "workdays": ("{} ~ trading_days()", 1.5 * weekdays),
    "breaks": ("{} ~ spike('2012-03') + step('2014-01')", 9.0 * (t == 3) + 5 * (t >= 25)),
    "events": ("{} ~ event(c('2013-05', '2016-02'))", 7.0 * np.isin(t, [17, 50])),
    "curved": ("{} ~ poly(x, 2)", x**2),
    "smooth": ("{} ~ spline(x, df=3)", 1 + 2 * x),
    "scaled": ("scale({}) ~ scale(x)", 1 + 2 * x),
    "levels": ("{} ~ C(kind, base='b') * x", (kind == "c") * x + 2 * (kind == "a")),
    "sums": ("{} ~ I(x^2) + log(x) + pmax(x, 2)", x**2 + np.log(x) + np.maximum(x, 2)),
    "own": ("{} ~ softplus(rate * x)", np.log1p(np.exp(3 * x))),
    "logged": ("log({} / x) ~ trend()", x * np.exp(0.02 * t)),
    "rooted": ("sqrt({} + 1) ~ trend()", (1 + t) ** 2 - 1),
    "powered": ("box_cox({}, 0.5) ~ trend()", (1 + t) ** 2),
    "bounded": ("scaled_logit({}, 0, 10) ~ x", 10 / (1 + np.exp(-x))),
    "summed": ("diff({}) ~ x", np.cumsum(x)),
}

line = 100 + 2 * t + 3 * x
PRIORS = {"x": stats.norm(0, 10)}
# Each name is again a column: a specification for it, its values, and its median forecast.
MODELS = {
    "weighted": (lambda: tslm.TSLM("weighted ~ trend() + x", weights="x"), line + noise, line),
    "ar": (lambda: tslm.TSLM("ar ~ trend() + x", errors="ar(1)"), line + noise, line),
    "guerrero": (
        lambda: tslm.TSLM("box_cox(guerrero) ~ kind"),
        50 + 9 * (kind == "a") + noise,
        50 + 9 * (kind == "a"),
    ),
    "auto": (lambda: tslm.AutoTSLM("auto ~ x"), line + noise, line),
    "mean": (lambda: tslm.MEAN("mean"), t, np.full(len(t), (PAST + 1) / 2)),
    "naive": (lambda: tslm.NAIVE("naive"), x, np.full(len(t), x[PAST - 1])),
    "snaive": (lambda: tslm.SNAIVE("snaive"), x, np.roll(x, 12)),
    "drift": (lambda: tslm.DRIFT("drift"), 2 * t + noise, 2 * t),
    "counts": (lambda: tslm.GLM("counts ~ x", "poisson"), np.round(np.exp(8 + x)), np.exp(8 + x)),
    "tails": (lambda: tslm.QuantileLM("tails ~ trend() + x"), line + noise, line),
    "mixed": (
        lambda: tslm.MixedLM("mixed ~ x + (1 | kind)"),
        50 + x + 9 * (kind == "a") + noise,
        50 + x + 9 * (kind == "a"),
    ),
}
BAYES = {
    "bayes": (
        lambda: tslm.BayesLM("bayes ~ trend() + x", priors=PRIORS, draws=200, seed=1),
        line + noise,
        line,
    ),
}


def panel(columns):
    """Two shops with the same values."""
    shop = pd.DataFrame({"month": months, "x": x, "kind": kind, **columns})
    return pd.concat({"=A": shop, "Año": shop}, names=["shop"]).reset_index("shop")


def future():
    frame = panel({})
    return frame[frame["month"] >= months[PAST]]


def fit(name):
    """Fit one of the samples: "terms", "models" or "bayes"."""
    if name == "terms":
        cases = {
            column: (tslm.TSLM(formula.format(column), env=ENV), values)
            for column, (formula, values) in TERMS.items()
        }
    else:
        chosen = MODELS if name == "models" else BAYES
        cases = {column: (make(), values) for column, (make, values, _) in chosen.items()}
    frame = panel({column: values for column, (_, values) in cases.items()})
    specs = {column: spec for column, (spec, _) in cases.items()}
    return tslm.model(frame[frame["month"] < months[PAST]], index="month", key="shop", **specs)


def expected_medians(model):
    """Return the future of both shops."""
    return np.tile((TERMS | MODELS | BAYES)[model][-1][PAST:], 2)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for sample in ["terms", "models", "bayes"]:
        fit(sample).save(FOLDER / f"{sample}-v{FORMAT_VERSION}.tslm")
