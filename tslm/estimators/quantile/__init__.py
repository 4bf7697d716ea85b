"""Quantile regression, solved to an exact vertex."""

from tslm.estimators.quantile.model import TABLE_QUANTILES, QuantileFit, QuantileRegression

__all__ = ["TABLE_QUANTILES", "QuantileFit", "QuantileRegression"]
