"""The statistics of `glance()` that the framework adds to a model's own."""

from __future__ import annotations

import numpy as np

from tslm.estimators.base import Summary
from tslm.estimators.inference import criteria
from tslm.fitting.block import View

_TEXTBOOK_ORDER = (
    "r_squared adj_r_squared sigma2 statistic p_value df log_lik AIC AICc BIC CV deviance "
    "df_residual rank n pred_r_squared"
).split()


def glance_columns(view: View, scale: str, summary: Summary | None = None) -> dict[str, np.ndarray]:
    """Return a block's statistics, each (S,), or (1,) for a pool.

    With `scale="response"`, the likelihood and CV are those of the untransformed response.
    """
    sample = view.sample
    summary = view.estimate.summary(sample) if summary is None else summary
    axis = None if view.program.pooled_keys else 1
    n = np.atleast_1d(sample.n.sum()) if axis is None else sample.n
    columns = summary.columns | {"n": n}
    on_response = scale == "response" and not view.program.response.is_plain
    if summary.log_lik is not None:
        log_lik = summary.log_lik
        slopes = view.program.response.log_jacobian(view.sheet, view.state) if on_response else None
        if slopes is not None and summary.likelihood_kind == "density":
            log_lik = log_lik + np.where(sample.used, slopes, np.zeros(sample.y.shape)).sum(axis)
        columns["log_lik"] = log_lik
        if summary.n_parameters is not None:
            columns |= criteria(log_lik, summary.n_parameters, n)
    predicted = view.estimate.leave_one_out(sample)
    if predicted is not None:
        columns |= _cross_validation(view, predicted, on_response)
    known = [name for name in _TEXTBOOK_ORDER if name in columns]
    return {name: columns[name] for name in known} | columns if "CV" in columns else columns


def _cross_validation(
    view: View, predicted: np.ndarray, on_response: bool
) -> dict[str, np.ndarray]:
    """Return CV and predicted R squared, leaving out any row that fits itself."""
    sample, errors = view.sample, view.sample.y - predicted
    counted = np.isfinite(errors)
    weights = counted if sample.weights is None else np.where(counted, sample.weights, 0.0)
    is_whole = bool(counted.all())

    def sum_of_squares(values: np.ndarray) -> np.ndarray:
        values = values if is_whole else np.where(counted, values, 0.0)
        weighted = values if sample.weights is None else values * weights
        return np.einsum("st,st->s", weighted, values)

    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        press, y = sum_of_squares(errors), sample.y
        if sample.design.intercept:
            y = y if is_whole else np.where(counted, y, 0.0)
            weighted = y if sample.weights is None else y * weights
            y = y - (weighted.sum(axis=1) / weights.sum(axis=1))[:, None]
        explained = 1 - press / sum_of_squares(y)
        if on_response:
            press = sum_of_squares(view.observed - view.to_response(predicted))
        return {"CV": press / np.count_nonzero(counted, axis=1), "pred_r_squared": explained}
