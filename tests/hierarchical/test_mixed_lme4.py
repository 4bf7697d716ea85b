import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tslm import MixedLM

ROOT = Path(__file__).parents[2]
REFERENCE = json.loads((ROOT / "tests" / "reference" / "mixed.json").read_text())
DATA = {
    "dietox": pd.read_csv(ROOT / "datasets" / "csv" / "dietox.csv"),
    "made": pd.DataFrame(REFERENCE["made"]),
}


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: case["formula"])
def test_agrees_with_lme4(case):
    spec = MixedLM(case["formula"], reml=case["reml"], weights=case["weights"])
    fit = spec.fit(DATA[case["data"]], index=False)
    tidy, glance = fit.tidy(), fit.glance().iloc[0]
    assert_allclose(tidy.estimate, case["estimate"], rtol=1e-4)
    assert_allclose(tidy.std_error, case["std_error"], rtol=1e-4)
    assert_allclose(glance.log_lik, case["log_lik"], rtol=1e-8)
    assert_allclose(glance.AIC + case["n"] * (1 + np.log(2 * np.pi)), case["aic"], rtol=1e-8)
    assert glance.n == case["n"]
    assert_allclose(fit.fitted()[".fitted"].dropna()[:4], case["fitted"], rtol=1e-4)
    assert ("singular" in fit.report_text()) == case["singular"]

    parts, expected = fit.variance_components(), case["variances"]
    variances = dict(zip(zip(parts.group, parts.term, strict=True), parts.variance, strict=True))
    names = zip(expected["grp"], [term or "" for term in expected["var1"]], strict=True)
    assert_allclose([variances[name] for name in names], expected["vcov"], rtol=1e-4, atol=1e-8)
    correlations = parts.filter(like="correlation").to_numpy().ravel()
    found = np.sort(correlations[np.isfinite(correlations)])
    assert_allclose(found, sorted(case["correlations"]), atol=1e-4)

    effects, expected = fit.random_effects(), case["effects"]
    effects = effects.set_index(["group", effects.level.astype(str), "term"]).estimate
    names = list(zip(expected["grpvar"], expected["grp"], expected["term"], strict=True))
    assert_allclose(effects[names], expected["condval"], rtol=1e-4, atol=1e-5)


def test_dietox_as_a_panel_is_one_model(pigs):
    tidy, glance = pigs.tidy(), pigs.glance()
    assert "Pig" not in tidy and "Pig" not in glance
    assert_allclose(tidy.estimate, REFERENCE["cases"][0]["estimate"], rtol=1e-6)
    assert_allclose(pigs.variance_components().variance, [19.493, 0.41606, 6.0375], rtol=1e-4)
    assert glance.n.tolist() == [861]
    assert len(pigs.augment()) == 861
    assert len(pigs.random_effects()) == 144
