"""Requests past a limit are refused within a cap on memory and CPU time."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import limit_trials
import numpy as np
import pandas as pd
import pytest

import tslm
from tslm import TSLM, limits


@pytest.fixture(scope="module")
def outcomes():
    if sys.platform != "linux":
        pytest.skip("the caps need Linux")
    # Each BLAS thread reserves address space, which the cap would count.
    child = subprocess.run(
        [sys.executable, limit_trials.__file__],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "MPLBACKEND": "Agg"},
        capture_output=True,
        text=True,
        check=False,
    )
    found = {trial: rest for trial, *rest in map(json.loads, child.stdout.splitlines())}
    return lambda trial: found.get(trial, [f"ended with {child.returncode}", child.stderr])[:2]


@pytest.mark.parametrize(("trial", "words"), limit_trials.REFUSED.items())
def test_is_refused_in_words(outcomes, trial, words):
    kind, message = outcomes(trial)
    assert kind == "refusal", message
    assert words in message


@pytest.mark.parametrize("trial", limit_trials.ALLOWED)
def test_a_mistyped_year_does_not_allocate_the_span(outcomes, trial):
    assert outcomes(trial) == ["result", ""]


def test_a_fit_too_large_to_save_leaves_no_file(tmp_path, monkeypatch):
    fit = TSLM("Beer ~ trend()").fit(tslm.datasets.load("aus_production"))
    monkeypatch.setattr(limits, "SAVED_BYTES", 1_000)
    with pytest.raises(tslm.TslmError, match="bytes in a saved file"):
        fit.save(tmp_path / "fit.tslm")
    assert not list(tmp_path.iterdir())


def test_values_just_under_the_limit_scale_exactly():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["x", "y"])
    small, large = (TSLM("y ~ x").fit(frame).tidy() for frame in (data, data * 1e149))
    np.testing.assert_allclose(large["estimate"], small["estimate"] * [1e149, 1])
    np.testing.assert_allclose(large["statistic"], small["statistic"])


def test_the_docs_state_every_limit():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text("utf-8")
    stated = dict(re.findall(r"\| `([A-Z_]+)` \| ([\d,e]+) ", page))
    known = {name: value for name, value in vars(limits).items() if name.isupper()}
    assert {name: float(text.replace(",", "")) for name, text in stated.items()} == known
