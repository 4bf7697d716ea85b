"""Time series regression with R's formulas: fit, diagnose, forecast and plan scenarios."""

from importlib import import_module

from tslm import datasets
from tslm.api.forecast import Forecast
from tslm.api.scenarios import grow, last, new_data, resample, scenario_grid, scenarios
from tslm.api.specification import model
from tslm.api.table import ModelTable, load
from tslm.api.tslm_spec import TSLM
from tslm.errors import TslmError, TslmWarning

_LAZY = {
    "MEAN NAIVE SNAIVE DRIFT": "api.benchmarks",
    "AutoTSLM": "api.auto",
    "GLM": "api.glm",
    "QuantileLM": "api.quantile",
    "MixedLM": "api.mixed",
    "BayesLM": "api.bayes",
    "backtest": "api.backtest",
    "rolling": "api.rolling",
    "read": "files.reading",
    "subsets stepwise find_knots": "api.search",
    "ljung_box box_pierce": "api.table_diagnostics",
    "report tidy glance augment fitted residuals components forecast generate interpolate refit accuracy hilo": "api.verbs",
    "autoplot plot_rolling plot_season plot_subseries plot_acf plot_pacf plot_scatter_matrix": "api.plots",
}


def __getattr__(name: str) -> object:
    for names, module in _LAZY.items():
        if name in names.split():
            return getattr(import_module(f"tslm.{module}"), name)
    raise AttributeError(f"module 'tslm' has no attribute {name!r}")
