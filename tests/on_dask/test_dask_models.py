"""Tables, warnings and errors of fits on Dask are those of the same data in pandas."""

import numpy as np
import pandas as pd
import pytest
from dask_helpers import (
    assert_equal,
    assert_same,
    assert_same_error,
    by_series,
    dd,
    heard,
    in_parts,
    scattered,
    shops,
)

import tslm
from tslm import GLM, NAIVE, TSLM, AutoTSLM, MixedLM, QuantileLM, TslmError, model
from tslm.api.on_dask import steps, table

DATA = shops()
BROKEN = DATA.assign(y=DATA.y.mask(DATA.id == "s2", -DATA.y))
MODELS = {"a": TSLM("log(y) ~ trend() + x + offer"), "b": TSLM("y ~ trend() + season()")}


def fitted(data, *specs, key="id", **named):
    return model(data, *specs, key=key, **(named if specs or named else MODELS))


@pytest.fixture(scope="module")
def pair():
    return heard(lambda: fitted(by_series(BROKEN)))[0], heard(lambda: fitted(BROKEN))[0]


VERBS = "tidy glance augment fitted residuals components design_matrix vcov slopes ljung_box"
VERBS += " box_pierce diagnose acf vif influence accuracy interpolate"


@pytest.mark.parametrize("verb", VERBS.split())
def test_every_table_equals_the_local_one(pair, verb):
    assert_same(lambda fit: getattr(fit, verb)(), *pair)


def test_no_table_verb_is_left_to_collect():
    for local, lazy in [
        (tslm.ModelTable, table.DaskModelTable),
        (tslm.Forecast, table.DaskForecast),
    ]:
        for name in dir(local):
            returns = getattr(getattr(local, name), "__annotations__", {}).get("return")
            if returns in ("pd.DataFrame", "Self", "Forecast") and name != "loss_surface":
                assert name in vars(lazy)


def test_tables_are_lazy(monkeypatch):
    fit, calls, original = fitted(by_series(DATA), MODELS["b"]), [], steps.table
    monkeypatch.setattr(steps, "table", lambda *a, **k: calls.append(1) or original(*a, **k))
    lazy = tslm.augment(fit)
    assert len(calls) == 1
    assert len(lazy.compute()) == len(DATA)
    assert len(calls) == 7


@pytest.mark.parametrize(
    "split", [by_series, scattered, lambda d: dd.from_pandas(d, npartitions=4)]
)
def test_failures_warn_once_and_rows_keep_their_order(split):
    failed, dropped = assert_same(lambda d: fitted(d).failures, split(BROKEN), BROKEN)
    assert failed.startswith("1 of 12 fits failed") and "offer[" in dropped
    ours, local = (heard(lambda d=d: fitted(d).glance())[0] for d in (split(BROKEN), BROKEN))
    assert list(ours.id) == list(local.id)


def test_errors_are_the_local_ones():
    lone, repeated = (
        BROKEN[BROKEN.id == "s2"],
        pd.concat([DATA, DATA.iloc[[70]]]).drop(columns="region"),
    )
    cases = [
        (lone, fitted),
        (BROKEN, lambda d: fitted(d, on_error="raise", **MODELS)),
        (repeated, fitted),
        (DATA.iloc[:0], fitted),
        (DATA[DATA.date == "2016-01"], lambda d: fitted(d, key=None)),
        (DATA, lambda d: fitted(d, TSLM("y ~ ofer"))),
        (DATA, lambda d: fitted(d, key="shop")),
        (DATA, lambda d: fitted(d, TSLM("y ~ trend(knots=2030)"))),
        (DATA, lambda d: fitted(d, TSLM("y ~ spline(x, knots=9)"))),
        (DATA, lambda d: fitted(d, MODELS["b"]).select(id="s9")),
        (DATA, lambda d: fitted(d, MODELS["b"]).tidy(vcov="HC9")),
        (DATA.astype({"date": str}), fitted),
    ]
    for data, work in cases:
        assert_same_error(work, scattered(data, 2), data)
    with pytest.raises(TslmError, match="In partition 2 .* missing in 1 row, first in row 11"):
        fitted(by_series(DATA.assign(date=DATA.date.mask(DATA.index == 50))))


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ trend(knots='2018-07') + spike('2015-01')",
        "y ~ C(offer, base='bulk') + I(offer == 'bulk'):x",
        "y ~ C(abs(x) > 2.5) + C(size) + spline(size * 2 + x, knots=8)",
        "y ~ x + region + I(id == 's4'):trend()",
        "y ~ lag(y, 1) + lag(offer, 1)",
        "y ~ .",
    ],
)
def test_terms_are_bound_to_the_whole_data(formula):
    data = DATA.assign(size=DATA.id.str[1].astype(int))
    key = ["region", "id"]
    assert_same(lambda d: fitted(d, TSLM(formula), key=key).tidy(), by_series(data), data)


def test_calendar_seasons_and_holidays_are_those_of_the_whole_data():
    days = {
        "a": pd.date_range("2021-01-04", periods=30, freq="7D"),
        "b": pd.date_range("2021-12-01", periods=40),
        "c": pd.bdate_range("2021-06-01", periods=40),
    }
    data = pd.concat(pd.DataFrame({"id": name, "date": own}) for name, own in days.items())
    data["y"] = np.random.default_rng(0).normal(size=len(data))
    spec = TSLM("y ~ trend() + season() + holiday('US', each=True)")
    warned = assert_same(lambda d: fitted(d, spec).tidy(), by_series(data), data)
    assert any("fill under half" in text for text in warned)


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda d: d.set_index("date"), {}),
        (lambda d: d.set_index("date").rename_axis(None), {}),
        (lambda d: d.set_index("id"), {}),
        (lambda d: d.assign(date=d.date.dt.strftime("%d/%m/%Y")), {"index": "date", "freq": "M"}),
        (lambda d: d.assign(date=d.date.dt.to_period("M"), id=d.id.str[1].astype(int)), {}),
        (lambda d: d.assign(id=pd.Categorical(d.id, [f"s{n}" for n in range(7, -1, -1)])), {}),
        (lambda d: d.drop(columns="date"), {}),
        (lambda d: d[d.id == "s1"], {"key": None}),
    ],
)
def test_layouts(change, options):
    data, options = change(DATA), {"key": "id"} | options
    lazy = in_parts(data.iloc[start : start + 100] for start in range(0, len(data), 100))
    spec = TSLM("y ~ trend() + season(4)")
    assert_same(lambda d: model(d, spec, **options).augment(), lazy, data)
    ours, local = (heard(lambda d=d: tslm.new_data(d, 2, **options))[0] for d in (lazy, data))
    assert_equal(
        ours.reset_index(drop=local.index.dtype == int),
        local.reset_index(drop=local.index.dtype == int),
    )


def test_other_models():
    data = BROKEN.assign(count=BROKEN.y.round())
    specs = {"q": QuantileLM("log(y) ~ x"), "n": NAIVE("y"), "ar": TSLM("y ~ x", errors="ar(1)")}
    fits = [heard(lambda d=d: fitted(d, **specs))[0] for d in (by_series(data), data)]
    assert_same(lambda fit: fit.tidy(), *fits)
    assert_same(lambda fit: fit.glance(), *fits)
    glm = GLM("count ~ x", "poisson")
    assert_same(lambda d: fitted(d, glm).marginal_effects(), by_series(data), data)
    two = DATA[DATA.id < "s2"]
    assert_same(lambda d: fitted(d, AutoTSLM("y")).components(), by_series(two), two)


@pytest.mark.parametrize(("key", "n_parts"), [("id", 1), (["region", "id"], 2)])
def test_pools_are_never_split(key, n_parts):
    fits = [fitted(d, MixedLM("y ~ x + (1 | id)"), key=key) for d in (by_series(DATA), DATA)]
    assert fits[0].tidy().npartitions == n_parts
    for verb in ("tidy", "random_effects", "variance_components"):
        assert_same(lambda fit, verb=verb: getattr(fit, verb)(), *fits)
    future = pd.DataFrame({"region": "N", "id": ["s0", "new"], "date": DATA.date.max(), "x": 0.0})
    assert_same(lambda fit: fit.forecast(new_data=future).to_frame(), *fits)


def test_select_and_best(pair):
    assert_same(lambda fit: fit.select("a", id=["s5", "s2"]).diagnose(), *pair)
    assert_same(lambda fit: fit.best().glance(), *pair)
    assert_same(lambda fit: fit.best().select("b").forecast(2).to_frame(), *pair)
    assert_same(lambda fit: fit.best().forecast(2, {"x": 0, "offer": "none"}).to_frame(), *pair)


def test_refit_and_update_bind_to_the_whole_new_data():
    is_early = (DATA.date < "2017-06") & (DATA.offer != "bulk") & (DATA.id != "s3")
    early, late = DATA[is_early], DATA[~is_early & (DATA.id != "s0")]
    spec = TSLM("y ~ trend(knots='2015-03') + offer")
    fits = [heard(lambda d=d: fitted(d, spec))[0] for d in (by_series(early), early)]

    def given(fit, frame):
        return scattered(frame) if fit is fits[0] else frame

    assert_same(lambda fit: fit.update(given(fit, late)).tidy(), *fits)
    assert_same(lambda fit: fit.refit(given(fit, DATA), reestimate=True).tidy(), *fits)
    assert_same(lambda fit: fit.refit(DATA[DATA.id.isin(["s1", "s4"])]).augment(), *fits)
    assert_same_error(lambda fit: fit.refit(DATA), *fits)


def test_other_verbs_collect_a_selection_or_say_what_to_do(pair, tmp_path, monkeypatch):
    lazy, local = pair
    assert lazy.select("a", id="s5").report_text() == local.select("a", id="s5").report_text()
    assert "6 series" in repr(lazy) and "1 failed" in lazy._repr_html_()
    lazy.save(tmp_path / "fits.tslm")
    pd.testing.assert_frame_equal(tslm.load(tmp_path / "fits.tslm").augment(), local.augment())
    monkeypatch.setattr(table, "MOST_COLLECTED", 3)
    with pytest.raises(TslmError, match=r"\.select\(id=\.\.\.\), or call \.collect\(\)"):
        lazy.select("b").report()


def test_many_keys_reach_parquet(tmp_path):
    data = pd.DataFrame({"id": np.repeat(np.arange(40_000), 3).astype(str), "y": 0.0})
    data["y"] = np.random.default_rng(0).normal(size=len(data))
    fit = model(dd.from_pandas(data, npartitions=2), TSLM("y"), key="id")
    fit.tidy().to_parquet(tmp_path, write_index=False)
    written = pd.read_parquet(tmp_path).set_index("id").estimate
    np.testing.assert_allclose(written, data.groupby("id").y.mean()[written.index.astype(str)])
    assert len(written) == 40_000
