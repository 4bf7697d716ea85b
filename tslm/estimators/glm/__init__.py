"""Generalised linear models, fitted by reweighted least squares."""

from tslm.estimators.glm.estimate import GeneralisedFit
from tslm.estimators.glm.estimator import Generalised, is_binomial
from tslm.estimators.glm.families import FAMILIES

__all__ = ["FAMILIES", "Generalised", "GeneralisedFit", "is_binomial"]
