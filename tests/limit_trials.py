"""Requests past each limit. As a script, it tries them all under caps and prints the outcomes."""

import json
import tempfile
import time
import warnings
import zipfile
from pathlib import Path

# The memory is what the trials may add: less than one float for each step of the mistyped span.
MEMORY_BYTES, CPU_SECONDS = 2**29, 60

# Each trial is an expression, with some words that its refusal must hold.
REFUSED = {
    'TSLM("y ~ " + "x + " * 10**6 + "x")': "characters of formula",
    'TSLM("y ~ " + "(" * 10**4 + "x" + ")" * 10**4)': "levels of nesting",
    'TSLM("y ~ I(" + "-" * 10**4 + "x)")': "levels of nesting",
    'TSLM("y ~ .^30").fit(wide)': "terms",
    'TSLM("y ~ season(10^9)").fit(data)': "design columns",
    'TSLM("y ~ lag(x, 1:10^9)").fit(data)': "at most 10,000 values",
    'TSLM("y ~ fourier(10^9, K = 10^8)").fit(data)': "2,500",
    'TSLM("y ~ C(x)").fit(long)': "design columns",
    'TSLM("y ~ season(1000) * C(g)").fit(long)': "design columns",
    "TSLM(\"y ~ season('week')\").fit(minutes)": "seasonal dummies",
    'TSLM("y ~ spline(x, df = 201)").fit(data)': "200",
    'TSLM("y ~ poly(x, 31)").fit(data)': "30",
    'TSLM("diff(" * 9 + "y" + ")" * 9 + " ~ 1").fit(data)': "nested differences",
    'TSLM("y ~ 1", errors="ar(101)").fit(data)': "autoregressive coefficients",
    'tslm.QuantileLM("y ~ 1", quantiles=np.linspace(0.1, 0.9, 1001))': "quantiles",
    'TSLM("y ~ x").fit(data.assign(y=data.y * 1e200))': "rescale",
    'TSLM("y ~ I(x^4)").fit(data.assign(x=data.x * 1e50))': "rescale",
    "fit.forecast(h=10**9)": "forecast steps",
    'TSLM("y ~ 1").fit(minutes).forecast(h="50 years")': "forecast steps",
    "tslm.new_data(data, 10**12)": "forecast steps",
    'TSLM("y ~ 1").fit(long, key="g").forecast(h=10**6)': "forecast rows",
    'tslm.NAIVE("y").fit(minutes).forecast(new_data=mistyped.tail(1))': "steps",
    'tslm.backtest(long, TSLM("y ~ 1"), h=10**4, init=5)': "forecasts",
    "fit.generate(h=12, times=10**10)": "simulated",
    "fit.forecast(h=12, bootstrap=True, times=10**10).to_frame()": "simulated",
    "tslm.scenario_grid(x=range(10**4), z=range(10**4))": "scenarios",
    "tslm.scenario_grid(x=range(10**12))": "scenarios",
    'tslm.subsets(wide, "y ~ .")': "stepwise",
    'tslm.subsets(wide.iloc[:, :25], "y ~ .")': "top=100",
    'tslm.subsets(tall, "y ~ .", criterion="CV", top=5)': "leave-one-out errors",
    'tslm.subsets(tall, "y ~ .", diagnostics=True, top=10**6)': "residuals tested",
    'tslm.subsets(data, "y ~ x", lags=range(10**9))': "lags",
    'tslm.find_knots(data, "y ~ trend()", max_knots=31)': "knots",
    'TSLM("y ~ 1").fit(long).acf(lags=55_000)': "lags",
    'TSLM("y ~ 1").fit(long).diagnose(order=4_000)': "lagged values",
    "tslm.load(swollen(fit, folder))": "bytes once unpacked",
}

# One time in these minutes is 180 years late. Nothing may hold the 95 million steps between.
ALLOWED = [
    "typo.report_text()",
    "typo.diagnose()",
    "typo.acf()",
    'typo.tidy(vcov="HAC")',
    "typo.accuracy()",
    "typo.forecast(h=60).to_frame()",
    'TSLM("y ~ lag(y, 1) + lag(x, 5)").fit(mistyped).augment()',
    'TSLM("y ~ x", errors="ar(1)").fit(mistyped).tidy()',
    'tslm.NAIVE("y").fit(mistyped).glance()',
    'tslm.rolling(mistyped, TSLM("y ~ x"), window=30)',
    "drawn(typo.forecast(h=60).plot())",
    "drawn(typo.plot())",
    "drawn(typo.plot_residuals())",
]


def swollen(fit, folder):
    """Save a fit, and add a member that unpacks to a thousand times its size."""
    path = Path(folder) / "fit.tslm"
    fit.save(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros.npy", bytes(40_000_000))
    return path


def drawn(axes):
    figure = (axes.flat[0] if hasattr(axes, "flat") else axes).figure
    figure.canvas.draw()


def namespace(folder):
    import matplotlib.pyplot as plt  # noqa: F401
    import numpy as np
    import pandas as pd
    import scipy.stats  # noqa: F401

    import tslm

    rng = np.random.default_rng(0)

    def frame(rows, freq="min", columns=1):
        index = pd.date_range("2024-01-01", periods=rows, freq=freq)
        names = ["y", "x", *(f"x{j}" for j in range(1, columns))]
        return pd.DataFrame(rng.normal(size=(rows, columns + 1)), index, names)

    data, minutes = frame(60, "MS"), frame(500)
    mistyped = minutes.set_axis([*minutes.index[:-1], minutes.index[-1].replace(year=2204)])
    return {
        "np": np,
        "tslm": tslm,
        "TSLM": tslm.TSLM,
        "folder": folder,
        "swollen": swollen,
        "drawn": drawn,
        "data": data,
        "minutes": minutes,
        "mistyped": mistyped,
        "wide": frame(100, columns=60),
        "tall": frame(20_000, columns=23),
        "long": frame(60_000).assign(g=np.arange(60_000) // 300),
        "fit": tslm.TSLM("y ~ trend()").fit(data),
        "typo": tslm.TSLM('y ~ trend() + fourier("day", K = 1)').fit(mistyped),
    }


def main(folder):
    import resource

    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    names = namespace(folder)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY_BYTES,) * 2)
    for trial in [*REFUSED, *ALLOWED]:
        start, outcome = time.process_time(), ["result", ""]
        try:
            eval(trial, names)  # noqa: S307
        except Exception as error:  # noqa: BLE001
            is_ours = isinstance(error, names["tslm"].TslmError)
            outcome = ["refusal" if is_ours else type(error).__name__, str(error)]
        print(json.dumps([trial, *outcome, time.process_time() - start]), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(temporary)
