"""Fit a model to every series of a panel, block by block."""

from tslm.fitting.block import Block, Prepared, View, take_series
from tslm.fitting.fit import Fits, ModelFit, fit_model, panel_of, refit_model, report_problems
from tslm.fitting.plan import Plan, read_panel
from tslm.fitting.program import Program

__all__ = [
    "Block",
    "Fits",
    "ModelFit",
    "Plan",
    "Prepared",
    "Program",
    "View",
    "fit_model",
    "panel_of",
    "read_panel",
    "refit_model",
    "report_problems",
    "take_series",
]
