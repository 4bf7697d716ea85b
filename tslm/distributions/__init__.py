"""Forecast distributions: arrays of parameters or of draws behind one interface."""

from tslm.distributions.base import Combination, Distribution, Transform
from tslm.distributions.draws import Draws
from tslm.distributions.linear import Linear, convolve, recurse
from tslm.distributions.shocks import Shocks
from tslm.distributions.student import Student, standard_quantile
from tslm.distributions.transformed import Transformed, back_transform

__all__ = [
    "Combination",
    "Distribution",
    "Draws",
    "Linear",
    "Shocks",
    "Student",
    "Transform",
    "Transformed",
    "back_transform",
    "convolve",
    "recurse",
    "standard_quantile",
]
