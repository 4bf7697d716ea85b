import importlib.util

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tslm
from tslm import BayesLM

pytestmark = [
    pytest.mark.skipif(not importlib.util.find_spec("nutpie"), reason="needs the bayes extra"),
    # Few draws keep these quick; the tolerances follow from the effective sample sizes.
    pytest.mark.filterwarnings("ignore:The chains mixed poorly"),
]

WIDE = stats.norm(0, 10)
INFORMATIVE = {
    "x": stats.beta(8, 4),
    "(Intercept)": stats.logistic(2, 0.2),
    "sigma": stats.halfcauchy(0, 1),
}
CASES = {
    "line": ("line", "y ~ x", {}),
    "priors": ("line", "y ~ x", {"priors": INFORMATIVE}),
    "student": ("anscombe", "y3 ~ x3", {"family": "student"}),
    "quadratic": ("anscombe", "y2 ~ x2 + I(x2^2)", {}),
    "two predictors": ("line", "both ~ x + x2", {}),
    "collinear": ("line", "y ~ x + twin", {}),
    "interaction": ("line", "crossed ~ x * x2", {}),
    "unpooled": ("groups", "y ~ 0 + g + g:x", {"priors": {"g": WIDE, "g:x": WIDE}}),
    "hierarchical": ("groups", "y ~ x + (x | g)", {}),
    "hierarchical student": ("groups", "y ~ x + (x | g)", {"family": "student"}),
    "growth": ("growth", "Length ~ sqrt(Month)", {"sigma": "~ Month"}),
}


def check_against_pymc(pymc, name, **sampling):
    source, formula, options = CASES[name]
    data = (
        tslm.datasets.load(source) if source == "anscombe" else pd.DataFrame(pymc["data"][source])
    )
    fit = BayesLM(formula, **options, **sampling).fit(data)
    assert fit.glance().divergences.item() == 0
    ours, least_ess = fit.tidy().set_index("term"), fit.glance().min_ess.item()
    if "|" in formula:
        effects = fit.random_effects(conf_level=0.95)
        ours = pd.concat([ours, effects.set_index("effect " + effects.level + " " + effects.term)])
    if name == "growth":
        for label, interval in [("line", "confidence"), ("outcome", "prediction")]:
            forecast = fit.forecast(new_data=pd.DataFrame({"Month": [0.5]}), interval=interval)
            row = forecast.to_frame(level=95, hdi=True).iloc[0]
            spread = forecast.quantile((np.arange(500) + 0.5) / 500)[".quantile"].std()
            values = [row[".mean"], spread, row[".lower_95"], row[".upper_95"]]
            ours.loc[f"{label} at half a month", ours.columns[1:5]] = values
    for term, theirs in pymc["cases"][name]["parameters"].items():
        row = ours.loc[term]
        error = theirs["sd"] * np.sqrt(1 / least_ess + 1 / theirs["ess"])
        assert abs(row.estimate - theirs["mean"]) < 4 * error, term
        assert abs(row.std_error - theirs["sd"]) < 6 * error, term
        # The place of a shortest interval converges only as the cube root of the sample size.
        drift = theirs["sd"] * (least_ess ** (-1 / 3) + theirs["ess"] ** (-1 / 3))
        assert abs(row.conf_low - theirs["hdi_low"]) < 4 * drift, term
        assert abs(row.conf_high - theirs["hdi_high"]) < 4 * drift, term


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_pymc(pymc, name):
    check_against_pymc(
        pymc,
        name,
        chains=1,
        draws=250 if "hierarchical" in name else 400,
        tune=100,
        target_accept=0.9,
    )
