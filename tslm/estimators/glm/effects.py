"""Marginal effects: the slope of the outcome's mean along each column of the design."""

from __future__ import annotations

import numpy as np

from tslm.estimators.base import Coefficients, Inference
from tslm.estimators.glm.estimate import GeneralisedFit
from tslm.estimators.inference import wald_columns
from tslm.estimators.inputs import Sample

PLACES = ("mean", "overall")


def marginal_effects(
    fit: GeneralisedFit, sample: Sample, at: str, inference: Inference
) -> Coefficients:
    """Return slopes at the columns' means, or averaged over the rows, with delta-method errors."""
    coef, link = fit.solution.coef, fit.link
    shares = np.broadcast_to(sample.precision, sample.y.shape).astype(np.float64)
    shares /= shares.sum(axis=1, keepdims=True)
    eta = sample.design.dot(coef) + (0.0 if sample.offset is None else sample.offset)
    centre = np.einsum("st,st->s", shares, eta)[:, None]
    eta = centre if at == "mean" else np.where(sample.used, eta, centre)
    mean = link.inverse(eta)
    slopes = shares * link.slope(eta, mean)
    slope = slopes.sum(axis=1, keepdims=True)
    # An effect is slope * coef, and the slope itself moves with the coefficients by `drift`.
    drift = sample.design.cross(slopes * link.bend(eta, mean))
    covariance = fit.covariance(sample, inference)
    with_drift = np.einsum("sjk,sk->sj", covariance, drift)
    variance = (
        slope**2 * np.einsum("sjj->sj", covariance)
        + 2 * slope * coef * with_drift
        + coef**2 * (with_drift * drift).sum(axis=1, keepdims=True)
    )
    first = int(sample.design.intercept)
    estimate, variance = (
        np.where(fit.kept, a, np.nan)[:, first:] for a in (slope * coef, variance)
    )
    columns = wald_columns(estimate, np.sqrt(variance.clip(0.0)), fit.df, inference.conf_level)
    return Coefficients(sample.names[first:], columns)
