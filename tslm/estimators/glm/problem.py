"""The likelihood of a block of series, as the quantities that a Newton step needs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tslm.estimators.glm.families import FAMILIES, Family, Point
from tslm.estimators.glm.links import Link
from tslm.estimators.inputs import Sample
from tslm.linalg import Design

# A response that every family and link can evaluate, for the slots that are not used.
_FILLER = 0.5
# A row keeps this share of its expected weight where its observed curvature is less.
_LEAST_CURVATURE = 1e-3


@dataclass(frozen=True)
class Problem:
    """The data of S series, under one family and link."""

    family_name: str
    link_name: str
    design: Design
    y: np.ndarray  # (S, T), finite
    weights: np.ndarray  # (S, T), 0 in slots that are not used
    offset: np.ndarray  # (S, T)
    theta: np.ndarray  # (S, 1)

    @classmethod
    def of(cls, family: str, link: str, sample: Sample, theta: np.ndarray | None = None) -> Problem:
        """Take a block's data, leaving out the responses that the family cannot have."""
        shape = sample.y.shape
        y = np.where(sample.used, sample.y, _FILLER)
        usable = sample.used & FAMILIES[family].suits(y, np.asarray(sample.precision, np.float64))
        weights = np.where(usable, sample.precision, 0.0)
        offset = np.broadcast_to(0.0 if sample.offset is None else sample.offset, shape)
        theta = np.full(shape[0], np.inf) if theta is None else theta
        y = np.where(usable, y, _FILLER)
        return cls(family, link, sample.design, y, weights, offset, theta[:, None])

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    @property
    def link(self) -> Link:
        return self.family.links[self.link_name]

    @property
    def is_canonical(self) -> bool:
        return self.link_name == self.family.canonical

    @property
    def is_linear(self) -> bool:
        return self.family_name == "gaussian" and self.is_canonical

    def take(self, series: np.ndarray) -> Problem:
        """Return the problem of some of the series, given by increasing index."""
        if len(series) == len(self.y):
            return self
        arrays = {name: getattr(self, name)[series] for name in ("y", "weights", "offset", "theta")}
        return replace(self, design=self.design.take(series), **arrays)

    def eta(self, coef: np.ndarray) -> np.ndarray:
        """Return the linear predictor, (S, T), with a harmless value in unused slots."""
        return np.where(self.weights > 0, self.design.dot(coef) + self.offset, _FILLER)

    def at(self, eta: np.ndarray) -> Point:
        """Evaluate the means."""
        return self.family.at(self.link, eta)

    def deviance(self, point: Point) -> np.ndarray:
        """Return the deviances, (S,): infinite where some mean is impossible."""
        rows = self.family.deviance(self.y, point, self.theta)
        total = np.einsum("st,st->s", self.weights, rows)
        return np.where(np.isfinite(total), np.maximum(total, 0.0), np.inf)

    def log_lik(self, deviance: np.ndarray) -> np.ndarray:
        """Return the log likelihoods, (S,), of fits with these deviances."""
        return self.family.log_lik(self.y, self.weights, deviance, self.theta)

    def precision(self, point: Point) -> np.ndarray:
        """Return the dispersion over each row's variance, (S, T); 0 in unused slots."""
        return self.weights / self.family.variance(point, self.theta)

    def working(self, point: Point, observed: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return the residuals and weights, (S, T), whose regression is a step in `eta`.

        The step is Fisher's scoring, or with `observed` Newton's, which converges faster.
        """
        family, slope = self.family, self.link.slope(point.eta, point.mean)
        variance = family.variance(point, self.theta)
        residuals = family.residual(self.y, point) / slope
        gain = slope / variance
        weights = self.weights * slope * gain
        if observed and not self.is_canonical:
            bend = self.link.bend(point.eta, point.mean)
            bend = bend - gain * family.variance_slope(point, self.theta)
            curvature = np.maximum(1 - residuals * bend, _LEAST_CURVATURE)
            residuals, weights = residuals / curvature, weights * curvature
        is_broken = ~np.isfinite(np.einsum("st,st->s", residuals, weights))
        residuals[is_broken], weights[is_broken] = 0.0, 0.0
        return residuals, weights
