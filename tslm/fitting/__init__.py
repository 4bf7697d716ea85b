"""Fit a model to every series of a panel, block by block."""

from tslm.fitting.block import Block, Prepared, View, take_series
from tslm.fitting.fit import ModelFit, fit_model, refit_model, report_problems
from tslm.fitting.plan import Plan, read_panel
from tslm.fitting.program import Program

__all__ = [
    "Block",
    "ModelFit",
    "Plan",
    "Prepared",
    "Program",
    "View",
    "fit_model",
    "read_panel",
    "refit_model",
    "report_problems",
    "take_series",
]
