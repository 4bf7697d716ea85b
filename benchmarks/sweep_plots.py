"""Sweep: plots and commands."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

import matplotlib.pyplot as plt

import tslm
from benchmarks import sweep_data as data
from benchmarks.sweep_data import Shape
from benchmarks.sweep_timing import Case, sweep

LONG = Shape(data.one_series, (100, 5_000, 50_000), "hours")
PANEL = Shape(sizes=(1, 500, 5_000))
GROUPS = Shape(sizes=(10, 100, 1_000), unit="groups")
OF_FIT = ["plot", "plot_residuals", "plot_coefficients", "plot_components", "plot_influence"]
OF_FRAME = ["autoplot", "plot_season", "plot_subseries", "plot_acf", "plot_pacf"]


def plot(name, draw, shape=LONG):
    def work(subject):
        draw(subject)
        plt.gcf().canvas.draw()
        plt.close("all")

    return Case(name, shape, work, traced=False)


def plots():
    def rolled(s):
        return tslm.rolling(s.frame, tslm.TSLM("y ~ x"), window=24, **s.layout)

    mixed, bayes = tslm.MixedLM("y ~ x + (1 | id)"), tslm.BayesLM("y ~ x", draws=200, chains=2)
    found = [
        *(plot(f"`{n}`", lambda s, n=n: getattr(s.fit, n)()) for n in OF_FIT),
        plot("`plot_loss_surface`", lambda s: s.fit.plot_loss_surface(["trend()", "x"])),
        plot("`plot_sensitivity`, a tornado", lambda s: s.fit.plot_sensitivity(s.given)),
        *(
            plot(f"`{n}`", lambda s, n=n: getattr(tslm, n)(s.frame, "y", **s.layout))
            for n in OF_FRAME
        ),
        plot(
            "`plot_scatter_matrix`",
            lambda s: tslm.plot_scatter_matrix(s.frame, ["y", "x"], **s.layout),
        ),
        plot("`rolling` and `plot_rolling`", lambda s: tslm.plot_rolling(rolled(s))),
        plot("`Forecast.plot`", lambda s: s.forecast().plot()),
        plot("`Forecast.plot_components`", lambda s: s.forecast().plot_components()),
        plot("`backtest` and `plot_accuracy`", lambda s: s.backtest().plot_accuracy()),
        plot("`Forecast.plot`", lambda s: s.forecast().plot(), PANEL),
        plot(
            "fit and `plot_random_effects`", lambda s: s.model(mixed).plot_random_effects(), GROUPS
        ),
    ]
    if find_spec("nutpie"):
        found.append(plot("fit and `plot_posterior`", lambda s: s.model(bayes).plot_posterior()))
    return found


def commands(bench, folder):
    shape = Shape(sizes=(1, 200, 2_000))

    def command(name, *options):
        def work(subject):
            path = folder / f"{len(subject.frame)}.csv"
            arguments = [name, str(path), "y ~ trend() + season()", "--key", "id", *options]
            bench.python("-m", "tslm", *arguments)()

        return Case(f"`tslm {name}`, from CSV", shape, work, traced=False)

    for size in shape.sizes:
        frame = shape.at(size).frame
        frame[["id", "date", "y"]].to_csv(folder / f"{len(frame)}.csv", index=False)
    return [
        command("report"),
        command("forecast", "--h", "12"),
        command("backtest", "--h", "3", "--init", "48"),
    ]


def run(bench):
    plt.switch_backend("Agg")
    with tempfile.TemporaryDirectory() as folder:
        sweep(bench, [*plots(), *commands(bench, Path(folder))])
    bench.note(
        "A plot's time includes drawing it, and a command's includes starting Python. Memory is "
        "not traced. Times are at the three sizes named, and growth is over the last step."
    )
