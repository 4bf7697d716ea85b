"""Quantile regression, solved to an exact vertex."""

from tslm.estimators.quantile.estimate import QuantileFit
from tslm.estimators.quantile.estimator import TABLE_QUANTILES, QuantileRegression

__all__ = ["TABLE_QUANTILES", "QuantileFit", "QuantileRegression"]
