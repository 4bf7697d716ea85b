"""Sweep: verbs."""

import tempfile
from operator import methodcaller
from pathlib import Path

import tslm
from benchmarks import sweep_data as data
from benchmarks.sweep_data import FORMULA, Shape
from benchmarks.sweep_plain import Plain
from benchmarks.sweep_timing import HOW_TO_READ, Case, sweep

PANEL = Shape(sizes=(1, 500, 5_000))
FEW = Shape(sizes=(1, 50, 500))
LONG = Shape(data.one_series, (100, 10_000, 100_000), "hours", season="hour")
MENU = "y ~ trend() + season() + x + z"
PLAIN_NAMES = {"fitted": "augment", "residuals": "augment", "box_pierce": "ljung_box"}
LARGE = Shape(sizes=(1, 5_000, 50_000))
TABLE_VERBS = """report_text tidy glance augment fitted residuals ljung_box box_pierce diagnose vif
influence acf components slopes design_matrix vcov accuracy interpolate""".split()


def verb(name, ours, plain=None, shape=PANEL):
    return Case(name, shape, ours, plain, is_verb=True)


def table_verbs():
    found = []
    for name in TABLE_VERBS:
        plain = getattr(Plain, PLAIN_NAMES.get(name, name), None)
        shape = FEW if name == "diagnose" else PANEL
        found.append(verb(f"`{name}`", lambda s, name=name: getattr(s.fit, name)(), plain, shape))
    two = [tslm.TSLM(FORMULA), tslm.TSLM("y ~ trend()")]
    return [
        *found,
        verb("`design_matrix`", lambda s: s.fit.design_matrix(), Plain.design_matrix, LARGE),
        verb("`tidy`, HAC errors", lambda s: s.fit.tidy(vcov="HAC"), Plain.robust),
        verb("`select`", lambda s: s.fit.select(id="store_000000")),
        verb("two models and `best`", lambda s: s.model(*two).best()),
        verb("`refit`", lambda s: s.fit.refit(s.frame)),
        verb("`new_data` and `update`", update),
        verb("display", lambda s: (repr(s.fit), s.fit._repr_html_())),
        verb("`diagnose`", lambda s: s.fit.diagnose(), shape=LONG),
        verb("`report_text`", lambda s: s.fit.report_text(), Plain.report_text, LONG),
        *(
            verb(f"`{name}`", lambda s, name=name: getattr(s.fit, name)(), shape=LONG)
            for name in ("equation", "to_statsmodels")
        ),
        verb("`loss_surface`", lambda s: s.fit.loss_surface(["trend()", "x"]), shape=LONG),
    ]


def update(subject):
    return subject.fit.update(tslm.new_data(subject.frame, 1, **subject.layout).assign(y=90, x=0))


def forecast_verbs():
    def of_forecast(name, *arguments, shape=PANEL, **options):
        call = methodcaller(name, *arguments, **options)
        return verb(f"`forecast` and `{name}`", lambda s: call(s.forecast()), shape=shape)

    def with_option(shape, **option):
        name = f"`forecast({next(iter(option))}=True)`"
        return verb(name, lambda s: s.forecast(**option).to_frame(), shape=shape)

    def future(name, given, shape=PANEL, finish=lambda forecast: forecast):
        return verb(name, lambda s: finish(s.fit.forecast(12, given)).to_frame(), shape=shape)

    pair = tslm.scenarios(up={"x": 1}, down={"x": tslm.last()})
    simulated = Shape(sizes=(1, 10, 100))
    return [
        verb("`forecast` and `to_frame`", lambda s: s.forecast().to_frame(), Plain.forecast),
        of_forecast("quantile", [0.1, 0.9]),
        of_forecast("probability", above=100),
        of_forecast("components"),
        verb("`forecast` and `total`", lambda s: s.forecast().total("year").to_frame()),
        verb("`forecast` and `accuracy`", holdout),
        with_option(simulated, bootstrap=True),
        with_option(FEW, calibrate=True),
        verb("`generate`, 10 paths", lambda s: s.fit.generate(12, 10, 0, new_data=s.given)),
        future(
            "`scenarios` and `difference`", pair, finish=methodcaller("difference", "up", "down")
        ),
        future("`scenario_grid` of 5", tslm.scenario_grid(x=[-1, -0.5, 0, 0.5, 1])),
        future("`grow`", {"x": tslm.grow(0.01)}),
        future("`resample`", {"x": tslm.resample()}, simulated),
        future("an ex-ante predictor", {"x": tslm.NAIVE("x")}, simulated),
        verb("`sensitivity`", lambda s: s.fit.sensitivity(s.given)),
        verb("`solve`", lambda s: s.fit.solve("x", target=100, prob=0.8), shape=FEW),
    ]


def holdout(subject):
    last_year = subject.frame[subject.frame["date"] >= "2019-01-01"]
    return subject.fit.forecast(new_data=last_year).accuracy(subject.frame)


def searches():
    def search(name, shape, formula, plain=None, **options):
        function = getattr(tslm, name)
        return Case(
            f"`{name}`", shape, lambda s: function(s.frame, formula, **options, **s.layout), plain
        )

    rolled = tslm.TSLM("y ~ trend() + x")
    return [
        search("rolling", FEW, rolled, Plain.rolling, window=24),
        search("rolling", LONG, rolled, Plain.rolling, window=24),
        search("subsets", FEW, MENU, Plain.subsets),
        search("subsets", LONG, MENU, Plain.subsets),
        search("stepwise", FEW, MENU),
        search("stepwise", LONG, MENU),
        search("find_knots", FEW, "y ~ trend() + x"),
        search("find_knots", LONG, "y ~ trend() + x"),
    ]


def files(folder):
    def round_trip(subject):
        subject.fit.save(folder / "fit.tslm")
        return tslm.load(folder / "fit.tslm")

    def written(method, name):
        def work(subject):
            getattr(subject.forecast(), method)(folder / name)
            return tslm.read(folder / name)

        return work

    return [
        verb("`save` and `load`", round_trip),
        verb("`to_csv` and `read`", written("to_csv", "plan.csv"), shape=FEW),
        verb(
            "`to_excel` and `read`",
            written("to_excel", "plan.xlsx"),
            shape=Shape(sizes=(1, 10, 100)),
        ),
    ]


def cases(folder):
    return [*table_verbs(), *forecast_verbs(), *searches(), *files(Path(folder))]


def run(bench):
    with tempfile.TemporaryDirectory() as folder:
        sweep(bench, cases(folder))
    bench.note(f"The model is `{FORMULA}`, on series of 60 months. Forecasts are 12 steps.")
    bench.note(
        "Growth passes 12x where a result first outgrows the cache and the memory that the "
        "process already holds. That step comes once, as the two rows of `design_matrix` show."
    )
    bench.note(HOW_TO_READ)
