"""The log posterior row by row, for Student errors, a changing spread or several groupings.

Here the sampler moves the groups' effects too. Each group's effects are written as the mean plus
the root of the covariance of a normal approximation to their conditional posterior, times new
parameters. That change of variables is exact whatever the errors, and leaves those parameters
near standard normal for groups of any size, which neither centring nor non-centring does.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tslm.estimators.bayes.model import Model
from tslm.estimators.bayes.scalars import Scalar
from tslm.estimators.mixed.rows import GroupFactor, end_to_end

_DENSE_VALUES = 40_000


class _Effects:
    """One factor's effects, given what the fixed terms and earlier factors leave of y."""

    def __init__(
        self, factor: GroupFactor, z: np.ndarray, precision: np.ndarray, later: list[Any]
    ) -> None:
        """`later` maps standard normals to what each later factor adds, which here is noise."""
        from scipy.sparse import bsr_array

        root, q = np.sqrt(precision)[:, None], z.shape[1]
        basis, r = factor.orthogonalise(z * root)
        project, self.identity = basis.multiply(root).T.tocsr(), np.eye(q)
        noise = np.tile(self.identity, (len(r), 1, 1))
        for reach in (project @ matrix for matrix in later):
            for a, b in np.ndindex(q, q):
                noise[:, a, b] += reach[a::q].multiply(reach[b::q]).sum(axis=1)
        whitener, blocks = np.linalg.inv(np.linalg.cholesky(noise)), np.arange(len(r) + 1)
        self.r, project = whitener @ r, bsr_array((whitener, blocks[:-1], blocks)) @ project
        self.project, self.unproject = _with_transpose(project)
        self.apply, self.collect = _with_transpose(factor.spread_out(z))
        self.lower_half = np.tril(np.ones_like(self.identity)) - self.identity / 2

    def __call__(
        self, position: np.ndarray, root: np.ndarray, residuals: np.ndarray
    ) -> tuple[np.ndarray, float, Callable[[np.ndarray], tuple[np.ndarray, ...]]]:
        """Return the effects (G, q), their log prior, and the way back for gradients."""
        n_groups, q, _ = self.r.shape
        free = position.reshape(n_groups, q, 1)
        between = self.project.dot(residuals).reshape(free.shape)
        reach = self.r @ root
        reach_t = reach.swapaxes(1, 2)
        precision = reach_t @ reach + self.identity
        inverse = precision**-0.5 if q == 1 else np.linalg.inv(np.linalg.cholesky(precision))
        inverse_t = inverse.swapaxes(1, 2)
        centre = inverse @ (reach_t @ between)
        unit = (inverse_t @ (centre + free))[..., 0]
        log_prior = np.log(inverse.diagonal(0, 1, 2)).sum() - np.vdot(unit, unit) / 2

        def back(by_residuals: np.ndarray) -> tuple[np.ndarray, ...]:
            """Take the gradient by what this factor leaves; give those by the three inputs."""
            by_effects = -self.collect.dot(by_residuals).reshape(n_groups, q)
            by_free = inverse @ (by_effects.dot(root) - unit)[..., None]
            by_pull = inverse_t @ by_free
            inner = free * by_free.swapaxes(1, 2) * self.lower_half
            inner += by_free * centre.swapaxes(1, 2)
            by_precision = inverse_t @ (inner + inner.swapaxes(1, 2) + self.identity) @ inverse
            by_reach = between * by_pull.swapaxes(1, 2) - reach @ by_precision
            by_root = self.r.reshape(-1, q).T.dot(by_reach.reshape(-1, q)) + by_effects.T.dot(unit)
            by_input = by_residuals + self.unproject.dot((reach @ by_pull).ravel())
            return by_free.ravel(), by_root, by_input

        return unit.dot(root.T), log_prior, back


def _with_transpose(matrix: Any) -> tuple[Any, Any]:
    """Return a sparse matrix and its transpose in the form that multiplies fastest."""
    if matrix.shape[0] * matrix.shape[1] < _DENSE_VALUES:
        dense = matrix.toarray()
        return dense, dense.T
    return matrix.tocsr(), matrix.T.tocsr()


class Rowwise:
    """Log density and gradient, of the shared parameters followed by each factor's effects."""

    def __init__(self, model: Model) -> None:
        from scipy.special import digamma

        rows, self.model, self.digamma = model.rows, model, digamma
        self.places = model.places()
        self.n_shared = self.places[-1].stop
        sizes = [factor.size for factor in rows.factors]
        self.size, self.effect_places = self.n_shared + sum(sizes), end_to_end(sizes, self.n_shared)
        # Small factors go first, so that finer groups adjust to the coarser ones' effects.
        self.order = sorted(range(len(rows.factors)), key=lambda j: rows.factors[j].size)
        self.columns = np.asfortranarray(model.mean.residuals(rows.x, rows.y))
        if rows.spread is not None and not isinstance(model.sigma, Scalar):
            self.spread = rows.spread @ model.sigma.to_coef
        self._approximate(np.zeros(self.size), rows.weights / model.noise**2)

    def _approximate(self, position: np.ndarray, precision: np.ndarray) -> None:
        self.factors: dict[int, _Effects] = {}
        later: list[Any] = []
        for j in reversed(self.order):
            factor, covariance = self.model.rows.factors[j], self.model.covariances[j]
            z = factor.z @ covariance.basis
            self.factors[j] = _Effects(factor, z, precision, later)
            later.append(factor.spread_out(z @ covariance(position[self.places[3 + j]])[0]))

    def adapt(self, position: np.ndarray) -> None:
        """Base the normal approximation on how much each row counts at this position."""
        self(position)
        self._approximate(position, self._precision)

    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        """Evaluate at a position."""
        model, places = self.model, self.places
        vector, total, mean_back = model.mean(position[places[0]])
        residuals, backs = self.columns.dot(vector), []
        for j in self.order:
            root, log_prior, root_back = model.covariances[j](position[places[3 + j]])
            factor = self.factors[j]
            effects, density, back = factor(position[self.effect_places[j]], root, residuals)
            residuals = residuals - factor.apply.dot(effects.ravel())
            total += log_prior + density
            backs.append((j, back, root_back))

        gradient = np.empty(self.size)
        log_lik, by_residuals = self._errors(position, residuals, gradient)
        for j, back, root_back in reversed(backs):
            gradient[self.effect_places[j]], by_root, by_residuals = back(by_residuals)
            gradient[places[3 + j]] = root_back(by_root)
        gradient[places[0]] = mean_back(by_residuals.dot(self.columns))
        return float(total + log_lik), gradient

    def _errors(
        self, position: np.ndarray, residuals: np.ndarray, gradient: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Return the log density of sigma, nu and the residuals, and its gradient by the last.

        The gradient by sigma and nu is written to `gradient`.
        """
        model, n, (_, at_sigma, at_nu, *_) = self.model, len(residuals), self.places
        if isinstance(model.sigma, Scalar):
            sigma, slope, total, pull = model.sigma(position.item(at_sigma.start))
            precision, total = model.rows.weights / sigma**2, total - n * math.log(sigma)
        else:
            vector, total, spread_back = model.sigma(position[at_sigma])
            log_sigma = self.spread.dot(vector)
            precision, total = model.rows.weights * np.exp(-2 * log_sigma), total - log_sigma.sum()
        squares = precision * residuals * residuals

        if model.nu is None:
            total -= squares.sum() / 2
        else:
            nu, nu_slope, density, nu_pull = model.nu(position.item(at_nu.start))
            half, surprise = (nu + 1) / 2, np.log1p(squares / nu).sum()
            constant = math.lgamma(half) - math.lgamma(nu / 2) - math.log(nu) / 2
            total += density + n * constant - half * surprise
            trust = (nu + 1) / (nu + squares)
            precision, squares = precision * trust, squares * trust
            by_constant = self.digamma(half) - self.digamma(nu / 2) - 1 / nu
            by_nu = (n * by_constant - surprise + squares.sum() / nu) / 2
            gradient[at_nu] = by_nu * nu_slope + nu_pull

        if isinstance(model.sigma, Scalar):
            gradient[at_sigma] = (squares.sum() - n) / sigma * slope + pull
        else:
            gradient[at_sigma] = spread_back((squares - 1).dot(self.spread))
        self._precision = precision
        return total, -precision * residuals

    def vectors(self, positions: np.ndarray, roots: list[np.ndarray]) -> np.ndarray:
        """Return the mean's v, (D, k + 1), at the sampler's positions."""
        return self.model.mean.draws(positions[:, self.places[0]])

    def effects(
        self, positions: np.ndarray, vectors: np.ndarray, roots: list[np.ndarray], seed: int
    ) -> list[np.ndarray]:
        """Return each factor's standardised effects, (D, G, q), at the sampler's positions."""
        found = [
            np.empty((len(positions), *self.factors[j].r.shape[:2])) for j in sorted(self.order)
        ]
        for draw in range(len(positions) if found else 0):
            residuals = self.columns @ vectors[draw]
            for j in self.order:
                position, factor = positions[draw, self.effect_places[j]], self.factors[j]
                found[j][draw] = factor(position, roots[j][draw], residuals)[0]
                residuals = residuals - factor.apply.dot(found[j][draw].ravel())
        return found
