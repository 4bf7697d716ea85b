"""Whiten a log posterior about its mode, and sample it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.errors import FitError
from tslm.estimators.bayes import adapter
from tslm.estimators.bayes.collapsed import Collapsed
from tslm.estimators.bayes.rowwise import Rowwise

_STEP = 1e-4
_ROUNDS = 12
_FLAT = 0.2
# Shorter steps cost more evaluations, and follow a curved posterior without diverging.
_CAREFUL_ACCEPTANCE, _CAREFUL_THINNING = 0.98, 2


@dataclass(frozen=True)
class Settings:
    """How much to sample. `draws` and `tune` are for each chain."""

    draws: int = 1000
    tune: int | None = None
    chains: int = 4
    seed: int = 0
    target_accept: float | None = None


class _Whitened:
    """A density in coordinates where the shared parameters are near standard normal."""

    def __init__(self, density: Collapsed | Rowwise) -> None:
        self.density, self.n_shared = density, density.n_shared
        self.mode, self.root = np.zeros(self.n_shared), np.eye(self.n_shared)
        self.has_effects = density.size > self.n_shared

    def original(self, points: np.ndarray) -> np.ndarray:
        """Map points (..., size) to the density's own coordinates."""
        shared = self.mode + points[..., : self.n_shared] @ self.root.T
        return np.concatenate([shared, points[..., self.n_shared :]], axis=-1)

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the log density and its gradient; where they overflow, the density is 0."""
        try:
            with np.errstate(all="ignore"):
                if not self.has_effects:
                    value, gradient = self.density(self.mode + self.root.dot(point))
                    return value, gradient.dot(self.root)
                value, gradient = self.density(self.original(point))
                gradient[: self.n_shared] = gradient[: self.n_shared].dot(self.root)
                return value, gradient
        except (ArithmeticError, ValueError):
            return -math.inf, np.zeros(len(point))

    def settle(self) -> None:
        """Move to the mode and its curvature, with the effects held at their approximate means."""
        from scipy.optimize import minimize

        origin, effects = np.zeros(self.n_shared), np.zeros(self.density.size - self.n_shared)
        if self._loss(origin)[0] == math.inf:
            raise FitError("its priors give the data no probability; widen them")
        for _ in range(_ROUNDS):
            # A first step of at most one unit cannot leap to where the density overflows.
            with np.errstate(all="ignore"):
                moved = minimize(self._loss, origin, jac=True, method="L-BFGS-B", tol=1e-10).x
            self.mode = self.mode + self.root @ moved
            self.density.adapt(np.concatenate([self.mode, effects]))
            self._whiten(self._hessian(_STEP))
            if np.abs(moved).max() < 0.5:
                break
        # A kink at the mode, as of a Laplace prior, looks far sharper than the posterior is.
        for _ in range(_ROUNDS):
            broad = self._hessian(1.0)
            if not np.diag(broad).min() > 0 or np.abs(np.linalg.eigvalsh(broad)).min() > _FLAT:
                return
            self._whiten(broad)

    def _loss(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = self(np.append(point, np.zeros(self.density.size - self.n_shared)))
        if not np.isfinite(value + gradient.sum()):
            return math.inf, np.zeros(self.n_shared)
        return -value, -gradient[: self.n_shared]

    def _hessian(self, step: float) -> np.ndarray:
        moves = step * np.eye(self.n_shared)
        hessian = np.array([self._loss(s)[1] - self._loss(-s)[1] for s in moves]) / (2 * step)
        # Past the coefficients all scales are logarithmic, so no spread is far over 1.
        logarithmic = self.root[self.density.model.mean.size :]
        return (hessian + hessian.T) / 2 + logarithmic.T @ logarithmic

    def _whiten(self, hessian: np.ndarray) -> None:
        scale = np.maximum(np.abs(np.diag(hessian)), 1e-4) ** -0.5
        curvature, axes = np.linalg.eigh(hessian * np.outer(scale, scale))
        # A symmetric root keeps each axis near one parameter, whose scale NUTS then tunes.
        self.root = self.root * scale @ (axes / np.abs(curvature).clip(1e-6) ** 0.5) @ axes.T


def runs(density: Collapsed | Rowwise, settings: Settings) -> Iterator[adapter.Chains]:
    """Yield a run of NUTS, and then, unless the user chose the step, a slower and surer one."""
    whitened = _Whitened(density)
    whitened.settle()
    target: adapter.LogDensity = whitened
    tune, accept = 300, 0.85
    if isinstance(density, Collapsed):
        target = density.in_coordinates(whitened.mode, whitened.root) or whitened
        tune, accept = (300, 0.8) if density.model.covariances else (150, 0.75)
    plans = [(accept, 1), (_CAREFUL_ACCEPTANCE, _CAREFUL_THINNING)]
    for accept, every in [(settings.target_accept, 1)] if settings.target_accept else plans:
        lengths = (settings.draws * every, settings.tune or tune, settings.chains)
        run = adapter.run_nuts(target, density.size, *lengths, settings.seed, accept)
        # A divergence counts even if its draw is not kept.
        diverging = run.diverging.reshape(-1, every).max(axis=1)
        positions = whitened.original(run.positions[::every])
        yield adapter.Chains(positions, diverging, run.energy[::every].copy())
