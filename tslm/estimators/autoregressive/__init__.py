"""Regression with autoregressive errors, by exact maximum likelihood."""

from tslm.estimators.autoregressive.estimator import AutoregressiveErrors

__all__ = ["AutoregressiveErrors"]
