"""Find the variance parameters of a mixed model, and how well the data determine them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.errors import FitError
from tslm.estimators.mixed.likelihood import Deviance, Evaluation

# Entries of L under this are 0: the effect's variance is under 1e-10 of the noise's.
_NEGLIGIBLE = 1e-5
# A fit has converged if a Newton step would lower the deviance by less than this.
_CONVERGED = 1e-6
_STEP = 1e-4
_ROUNDS = 10


@dataclass(frozen=True)
class Optimum:
    """The best fit, with Satterthwaite's degrees of freedom for each fixed coefficient."""

    at: Evaluation
    df: np.ndarray

    @property
    def is_singular(self) -> bool:
        """Whether some combination of effects has no variance."""
        return any(np.linalg.svd(root, compute_uv=False)[-1] < 1e-4 for root in self.at.roots)


def minimise(deviance: Deviance, to_coefficients: np.ndarray) -> Optimum:
    """Minimise a deviance; `to_coefficients` (k, m) maps its dense columns to those reported."""
    found: list[Optimum] = []
    # A variance of 0 is often a local optimum only, so such a result is tried from other starts.
    for size in (1.0, 30.0, 0.1):
        try:
            with np.errstate(all="ignore"):
                optimum = _descend(deviance, np.arcsinh(size * deviance.start()), to_coefficients)
        except np.linalg.LinAlgError:
            continue
        if optimum is not None:
            found.append(optimum)
            if not optimum.is_singular:
                break
    if not found:
        raise FitError(
            "the variances of the effects did not converge; let fewer terms vary by group, or use "
            "BayesLM"
        )
    return min(found, key=lambda optimum: optimum.at.deviance)


def _descend(deviance: Deviance, point: np.ndarray, to_coefficients: np.ndarray) -> Optimum | None:
    """Find a local optimum, or return None.

    The search has no bounds, on which it could stick: a column of L may change sign freely. It
    runs on asinh(L), which is linear near a variance of 0 and logarithmic for large ones.
    """
    from scipy.optimize import minimize

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        try:
            at = deviance(np.sinh(point))
        except np.linalg.LinAlgError:
            return np.inf, np.zeros(len(point))
        gradient = at.gradient * np.cosh(point)
        if not np.isfinite(at.deviance + gradient.sum()):
            return np.inf, np.zeros(len(point))
        return at.deviance / len(deviance.r), gradient / len(deviance.r)

    for attempt in range(_ROUNDS):
        options = {"gtol": 1e-7, "maxiter": 25 + 5 * len(point)}
        search = minimize(objective, point, jac=True, method="BFGS", options=options)
        point = np.arcsinh(deviance.realign(deviance(np.sinh(search.x)).roots))
        if search.nit == options["maxiter"]:
            continue
        point = np.where(point < _NEGLIGIBLE, 0.0, point)
        at = deviance(np.sinh(point))
        hessian, sensitivity = _derivatives(deviance, point, to_coefficients)
        # Measured against each parameter's own curvature, a steep one hides no flat one.
        scale = np.maximum(np.abs(np.diag(hessian)), 1.0) ** -0.5
        curvature, axes = np.linalg.eigh(hessian * np.outer(scale, scale))
        axes = axes * scale[:, None]
        if curvature[0] < -1e-3:  # a saddle, where a variance is wrongly 0
            point = point + 0.3 * axes[:, 0]
            continue
        is_curved = curvature > 1e-7
        root = axes[:, is_curved] / np.sqrt(curvature[is_curved])
        # The last round settles for what rounding allows, when variances differ by many digits.
        enough = _CONVERGED if attempt < _ROUNDS - 1 else _CONVERGED**0.5
        slope = at.gradient * np.cosh(point) @ root
        if slope @ slope / 2 < enough:
            at = deviance(np.sinh(point - root @ slope))
            # The variance of the log of each squared standard error is 2 / df.
            spread = ((sensitivity @ root) ** 2).sum(axis=1) + 1 / deviance.n_free
            return Optimum(at, 1 / spread)
    return None


def _derivatives(
    deviance: Deviance, point: np.ndarray, to_coefficients: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the Hessian, and the gradients (k, p) of the coefficients' log variances."""

    def measure(moved: np.ndarray) -> np.ndarray:
        at = deviance(np.sinh(moved))
        variances = at.sigma2 * ((to_coefficients @ at.error_root) ** 2).sum(axis=1)
        return np.append(at.gradient * np.cosh(moved), np.log(np.maximum(variances, 1e-300)))

    steps = _STEP * np.eye(len(point))
    slopes = np.column_stack([measure(point + s) - measure(point - s) for s in steps]) / (2 * _STEP)
    hessian = slopes[: len(point)]
    return (hessian + hessian.T) / 2, slopes[len(point) :]
