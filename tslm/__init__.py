"""Time series regression with R's formulas: fit, diagnose, forecast and plan scenarios."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tslm import datasets
from tslm.api.forecast import Forecast
from tslm.api.scenarios import grow, last, new_data, resample, scenario_grid, scenarios
from tslm.api.specification import model
from tslm.api.table import ModelTable, load
from tslm.api.table_diagnostics import box_pierce, ljung_box
from tslm.api.tslm_spec import TSLM
from tslm.api.verbs import (
    accuracy,
    augment,
    components,
    fitted,
    forecast,
    generate,
    glance,
    hilo,
    interpolate,
    refit,
    report,
    residuals,
    tidy,
)
from tslm.errors import DataError, FitError, FormulaError, LimitError, TslmError, TslmWarning

if TYPE_CHECKING:
    from tslm.api.auto import AutoTSLM
    from tslm.api.backtest import backtest
    from tslm.api.bayes import BayesLM
    from tslm.api.benchmarks import DRIFT, MEAN, NAIVE, SNAIVE
    from tslm.api.glm import GLM
    from tslm.api.mixed import MixedLM
    from tslm.api.plots import (
        autoplot,
        plot_acf,
        plot_pacf,
        plot_rolling,
        plot_scatter_matrix,
        plot_season,
        plot_subseries,
        plot_tornado,
    )
    from tslm.api.quantile import QuantileLM
    from tslm.api.rolling import rolling
    from tslm.api.search import find_knots, stepwise, subsets
    from tslm.files.reading import read

__version__ = "0.1.0"

__all__ = [
    "DRIFT", "GLM", "MEAN", "NAIVE", "SNAIVE", "TSLM", "AutoTSLM", "BayesLM", "DataError",
    "FitError", "Forecast", "FormulaError", "LimitError", "MixedLM", "ModelTable", "QuantileLM",
    "TslmError", "TslmWarning", "accuracy", "augment", "autoplot", "backtest", "box_pierce",
    "components", "datasets", "find_knots", "fitted", "forecast", "generate", "glance", "grow",
    "hilo", "interpolate", "last", "ljung_box", "load", "model", "new_data", "plot_acf",
    "plot_pacf", "plot_rolling", "plot_scatter_matrix", "plot_season", "plot_subseries",
    "plot_tornado", "read", "refit", "report", "resample", "residuals", "rolling", "scenario_grid",
    "scenarios", "stepwise", "subsets", "tidy",
]  # fmt: skip

# These load at first use, which keeps `import tslm` close to `import pandas`.
_LAZY = {
    "AutoTSLM": "api.auto",
    "BayesLM": "api.bayes",
    "GLM": "api.glm",
    "MixedLM": "api.mixed",
    "QuantileLM": "api.quantile",
    "backtest": "api.backtest",
    "read": "files.reading",
    "rolling": "api.rolling",
    **dict.fromkeys(["DRIFT", "MEAN", "NAIVE", "SNAIVE"], "api.benchmarks"),
    **dict.fromkeys(["find_knots", "stepwise", "subsets"], "api.search"),
    **{name: "api.plots" for name in __all__ if "plot" in name},
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'tslm' has no attribute {name!r}")
    return getattr(import_module(f"tslm.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
