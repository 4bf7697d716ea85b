"""The automatic model: a weighted mixture of structural models, on three scales.

Shapes: S series, R scales, G members, N lags of the recent window, H steps ahead, k predictors.
"""

from tslm.estimators.auto.estimator import Automatic

__all__ = ["Automatic"]
