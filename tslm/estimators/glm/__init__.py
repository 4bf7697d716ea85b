"""Generalised linear models, fitted by reweighted least squares."""

from tslm.estimators.glm.families import FAMILIES
from tslm.estimators.glm.fit import GeneralisedFit
from tslm.estimators.glm.model import Generalised

__all__ = ["FAMILIES", "Generalised", "GeneralisedFit"]
