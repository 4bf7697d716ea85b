import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import saved_samples as samples

import tslm

NAMES = ["terms", "models", *(["bayes"] if samples.HAS_BAYES else [])]
IN_A_NEW_PROCESS = """
import sys
import saved_samples as samples
import tslm
for path in sys.argv[1:]:
    fit = tslm.load(path, env=samples.ENV)
    fit.forecast(new_data=samples.future()).to_frame().to_pickle(path + ".table")
"""


@pytest.fixture(scope="module")
def fits():
    return {name: samples.fit(name) for name in NAMES}


@pytest.mark.parametrize("name", NAMES)
def test_committed_files_forecast_what_was_constructed(name):
    fit = tslm.load(samples.FOLDER / f"{name}-v1.tslm", env=samples.ENV)
    table = fit.forecast(new_data=samples.future()).to_frame()
    models = {"terms": samples.TERMS, "models": samples.MODELS, "bayes": samples.BAYES}[name]
    tolerance = 1e-8 if name == "terms" else 1e-3  # The models' data have noise.
    assert set(table[".model"]) == set(models)
    for model, rows in table.groupby(".model", observed=True):
        expected = samples.expected_medians(model)
        np.testing.assert_allclose(rows[".median"], expected, tolerance, 1e-8, err_msg=model)


def test_a_new_process_forecasts_identically(fits, tmp_path):
    paths = [str(tmp_path / name) for name in fits]
    for fit, path in zip(fits.values(), paths, strict=True):
        fit.save(path)
    command = [sys.executable, "-c", IN_A_NEW_PROCESS, *paths]
    subprocess.run(command, cwd=Path(__file__).parent, check=True)
    for fit, path in zip(fits.values(), paths, strict=True):
        ours = fit.forecast(new_data=samples.future()).to_frame()
        pd.testing.assert_frame_equal(pd.read_pickle(path + ".table"), ours, check_exact=True)


def test_other_verbs_survive(fits, tmp_path):
    fits["models"].save(tmp_path / "fit")
    for copy in [tslm.load(tmp_path / "fit"), pickle.loads(pickle.dumps(fits["models"]))]:
        assert copy.report_text() == fits["models"].report_text()
        for verb in ["tidy", "glance", "augment"]:
            pd.testing.assert_frame_equal(getattr(copy, verb)(), getattr(fits["models"], verb)())


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2021-10-29", periods=96, freq="h", tz="Europe/Berlin"),
        pd.date_range("2021-10-29", periods=96, freq="30min", tz="+05:30"),
        pd.date_range("2021-03-01", periods=96, freq="B"),
        pd.date_range("2021-03-01", periods=96, freq="W-SUN").date,
        pd.date_range("2021-03-01", periods=96, freq="BME").as_unit("s"),
        pd.period_range("2000Q1", periods=96, freq="Q-JUN"),
        [f"{2000 + step // 4} Q{step % 4 + 1}" for step in range(96)],
        range(1900, 1996),
    ],
    ids=["zoned", "offset", "business", "dates", "month-ends", "fiscal", "text", "int"],
)
def test_times_and_keys_keep_their_types(times, tmp_path):
    one = pd.DataFrame({"time": times, "y": np.sqrt(np.arange(96)), "on": np.arange(96) % 5 > 1})
    keys = [(1, pd.Timestamp("2020"), 0.5), (2, pd.Timestamp("2021"), 1.5)]
    frame = pd.concat([one.assign(a=a, b=b, c=c) for a, b, c in keys])
    fit = tslm.TSLM("y ~ trend() + on").fit(frame, index="time", key=["a", "b", "c"])
    fit.save(tmp_path / "fit")
    loaded = tslm.load(tmp_path / "fit")
    ours, theirs = (f.forecast(h=3, new_data={"on": True}).to_frame() for f in (loaded, fit))
    pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def test_functions_must_be_given_again():
    with pytest.raises(tslm.TslmError, match="'softplus'"):
        tslm.load(samples.FOLDER / "terms-v1.tslm")
