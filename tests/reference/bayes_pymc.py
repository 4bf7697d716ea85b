"""Writes bayes_pymc.json: seeded data, and PyMC's posterior summaries under BayesLM's priors.

Needs pymc and nutpie, and not tslm. Run from the project's root.
"""

import json
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm

WIDTH = 2.5


def simulate():
    rng = np.random.default_rng(314)
    x = rng.normal(10, 1, 100)
    line = {"x": x, "y": 2.5 + 0.9 * x + rng.normal(0, 0.5, 100)}
    line["x2"], line["twin"] = rng.normal(2, 1.5, 100), x + rng.normal(0, 0.01, 100)
    line["both"] = line["y"] + 1.5 * line["x2"]
    line["crossed"] = line["both"] + 0.4 * x * line["x2"]
    group = np.append(np.repeat(np.arange(7), 20), 7)
    x = rng.normal(10, 1, len(group))
    y = rng.normal(2.5, 0.5, 8)[group] + rng.beta(6, 1, 8)[group] * x
    groups = {"g": np.array(list("ABCDEFGH"))[group], "x": x, "y": y + rng.normal(0, 0.5, len(x))}
    month = rng.integers(0, 25, 200)
    length = 48 + 7.9 * np.sqrt(month) + rng.normal(size=200) * np.exp(0.8 + 0.02 * month)
    sets = {"line": line, "groups": groups, "growth": {"Month": month, "Length": length}}
    return {name: pd.DataFrame(columns).round(3) for name, columns in sets.items()}


def linear(columns, centre, scale, label="{}"):
    """Independent normal priors on the mean and on orthogonal columns of unit size."""
    x = np.column_stack(list(columns.values()))
    mixing = np.linalg.inv(np.linalg.cholesky(np.atleast_2d(np.cov(x.T, ddof=0)))).T
    mean = pm.Normal(label.format("_mean"), centre, scale)
    slopes = mixing @ pm.Normal(label.format("_white"), 0, scale, shape=len(columns))
    pm.Deterministic(label.format("(Intercept)"), mean - x.mean(axis=0) @ slopes)
    for j, name in enumerate(columns):
        pm.Deterministic(label.format(name), slopes[j])
    return mean + (x - x.mean(axis=0)) @ slopes


def parts(y, columns):
    scale = WIDTH * np.std(y)
    return linear(columns, np.mean(y), scale), pm.HalfNormal("sigma", scale)


def gaussian(y, columns):
    pm.Normal("_y", *parts(y, columns), observed=y)


def student(y, columns):
    mean, sigma = parts(y, columns)
    nu = pm.Deterministic("nu", 1 + pm.Gamma("_nu", alpha=2, beta=0.1))
    pm.StudentT("_y", nu=nu, mu=mean, sigma=sigma, observed=y)


def with_priors(d):
    slope, constant = pm.Beta("x", 8, 4), pm.Logistic("(Intercept)", 2, 0.2)
    pm.Normal("_y", constant + slope * d.x.to_numpy(), pm.HalfCauchy("sigma", 1), observed=d.y)


def unpooled(d):
    codes, levels = pd.factorize(d.g)
    a, b = pm.Normal("_a", 0, 10, shape=8), pm.Normal("_b", 0, 10, shape=8)
    for j in (0, 7):
        pm.Deterministic(f"g[{levels[j]}]", a[j])
        pm.Deterministic(f"g[{levels[j]}]:x", b[j])
    sigma = pm.HalfNormal("sigma", WIDTH * d.y.std(ddof=0))
    pm.Normal("_y", a[codes] + b[codes] * d.x.to_numpy(), sigma, observed=d.y)


def hierarchical(d, is_student=False):
    codes, x, y = pd.factorize(d.g)[0], d.x.to_numpy(), d.y.to_numpy()
    mean, sigma = parts(y, {"x": x})
    spread = pm.HalfNormal("_spread", y.std() * np.array([1, 1 / x.std()]))
    # LKJ with shape 2, for two effects, is Beta(2, 2) stretched to (-1, 1).
    rho = 2 * pm.Beta("_rho", 2, 2) - 1
    unit = pm.Normal("_unit", shape=(2, 8))
    slope = spread[1] * (rho * unit[0] + pm.math.sqrt(1 - rho**2) * unit[1])
    constant = spread[0] * unit[0] - x.mean() * slope
    moved = spread[1] * x.mean()
    at_zero = pm.math.sqrt(spread[0] ** 2 - 2 * rho * spread[0] * moved + moved**2)
    pm.Deterministic("sd[(Intercept) | g]", at_zero)
    pm.Deterministic("sd[x | g]", spread[1])
    pm.Deterministic("cor[(Intercept), x | g]", (rho * spread[0] - moved) / at_zero)
    pm.Deterministic("effect H (Intercept)", constant[7])
    pm.Deterministic("effect A x", slope[0])
    mean = mean + constant[codes] + slope[codes] * x
    if is_student:
        nu = pm.Deterministic("nu", 1 + pm.Gamma("_nu", alpha=2, beta=0.1))
        pm.StudentT("_y", nu=nu, mu=mean, sigma=sigma, observed=y)
    else:
        pm.Normal("_y", mean, sigma, observed=y)


def growth(d):
    month, y = d.Month.to_numpy(dtype=float), d.Length.to_numpy()
    mean = linear({"sqrt(Month)": np.sqrt(month)}, y.mean(), WIDTH * y.std())
    rss = np.polyfit(np.sqrt(month), y, 1, full=True)[1][0]
    log_sigma = linear({"Month": month}, np.log(rss / (len(y) - 2)) / 2, WIDTH, "sigma[{}]")
    pm.Normal("_y", mean, pm.math.exp(log_sigma), observed=y)
    named = pm.modelcontext(None)
    at_half = named["(Intercept)"] + named["sqrt(Month)"] * np.sqrt(0.5)
    spread = pm.math.exp(named["sigma[(Intercept)]"] + named["sigma[Month]"] * 0.5)
    pm.Deterministic("line at half a month", at_half)
    pm.Deterministic("outcome at half a month", at_half + spread * pm.Normal("_new"))


def summarise(build):
    with pm.Model():
        build()
        trace = pm.sample(
            5000, chains=4, nuts_sampler="nutpie", target_accept=0.97, random_seed=1, cores=1,
            progressbar=False,
        )  # fmt: skip
    rows = {}
    for name, variable in trace.posterior.items():
        if not name.startswith("_") and "[_" not in name and not name.endswith("__"):
            draws = variable.to_numpy()
            values = {"mean": draws.mean(), "sd": draws.std(), "ess": az.ess(draws, method="mean")}
            values["hdi_low"], values["hdi_high"] = az.hdi(draws.ravel(), 0.95)
            rows[name] = {key: float(f"{value:.7g}") for key, value in values.items()}
    return {"divergences": int(trace.sample_stats["diverging"].sum()), "parameters": rows}


def main():
    sets, anscombe = simulate(), pd.read_csv("datasets/csv/anscombe.csv")
    d = sets["line"]
    cases = {
        "line": lambda: gaussian(d.y, {"x": d.x}),
        "priors": lambda: with_priors(d),
        "student": lambda: student(anscombe.y3, {"x3": anscombe.x3}),
        "quadratic": lambda: gaussian(anscombe.y2, {"x2": anscombe.x2, "I(x2^2)": anscombe.x2**2}),
        "two predictors": lambda: gaussian(d.both, {"x": d.x, "x2": d.x2}),
        "collinear": lambda: gaussian(d.y, {"x": d.x, "twin": d.twin}),
        "interaction": lambda: gaussian(d.crossed, {"x": d.x, "x2": d.x2, "x:x2": d.x * d.x2}),
        "unpooled": lambda: unpooled(sets["groups"]),
        "hierarchical": lambda: hierarchical(sets["groups"]),
        "hierarchical student": lambda: hierarchical(sets["groups"], is_student=True),
        "growth": lambda: growth(sets["growth"]),
    }
    result = {
        "pymc": pm.__version__,
        "data": {name: frame.to_dict("list") for name, frame in sets.items()},
        "cases": {name: summarise(build) for name, build in cases.items()},
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(result) + "\n")


if __name__ == "__main__":
    main()
