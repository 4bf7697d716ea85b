"""The log posterior for normal errors of constant spread and at most one grouping column.

The rows reduce to sums of products, and the groups' effects integrate out, so the sampler meets
few dimensions and no funnel. The effects are drawn afterwards from their exact conditional.
"""

from __future__ import annotations

import math

import numpy as np

from tslm.estimators.bayes.model import Model
from tslm.estimators.bayes.priors import Scalar
from tslm.estimators.mixed.groups import made_up_noise, split

_ADJUGATE_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])
_CHUNK_VALUES = 500_000


class Collapsed:
    """Log density and gradient, of the parameters that all groups share."""

    def __init__(self, model: Model, sigma: Scalar) -> None:
        rows, self.model, self.sigma = model.rows, model, sigma
        self.places = model.places()
        self.size = self.n_shared = self.places[-1].stop
        root_weights = np.sqrt(rows.weights)[:, None]
        left = model.mean.residuals(rows.x, rows.y) * root_weights
        self.n_within, floor = len(left), 0.0
        for factor, covariance in zip(rows.factors, model.covariances, strict=True):
            basis, self.r = factor.orthogonalise(factor.z @ covariance.basis * root_weights)
            whole, (self.along, left) = left[:, -1], split(basis, left)
            floor = made_up_noise(left.T @ left, whole)
            self.n_within -= factor.size
            # Maps the covariance of the effects to that of each group's Q'y, both flattened.
            self.pairs = np.einsum("gai,gbj->gabij", self.r, self.r).reshape(-1, covariance.q**2)
            self.diagonals = np.tile(np.eye(covariance.q).ravel(), len(self.r))
        # A triangular root keeps the digits that the sums of products would lose.
        self.within = np.vstack([np.linalg.qr(left, "r"), np.zeros(left.shape[1])])
        self.within[-1, -1] = math.sqrt(floor)

    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        """Evaluate at a position."""
        model, k = self.model, self.model.mean.size
        vector, total, mean_back = model.mean(position[:k])
        sigma, slope, density, pull = self.sigma(position.item(k))
        residuals = self.within.dot(vector)
        misfit = float(residuals.dot(residuals)) / sigma**2
        total += density - misfit / 2 - self.n_within * math.log(sigma)
        by_vector = residuals.dot(self.within) * -(sigma**-2)
        by_sigma = (misfit - self.n_within) / sigma
        gradient = np.empty(self.size)
        for covariance in model.covariances:
            root, density, root_back = covariance(position[k + 1 :])
            q = covariance.q
            variance = self.pairs.dot(root.dot(root.T).ravel()) + sigma**2 * self.diagonals
            inverse, log_det = _invert(variance.reshape(-1, q, q))
            between = self.along.dot(vector)
            solved = inverse @ between.reshape(-1, q, 1)
            surprise = (solved * solved.swapaxes(1, 2) - inverse).ravel()
            total += density - (log_det + float(between.dot(solved.ravel()))) / 2
            by_vector -= solved.ravel().dot(self.along)
            by_sigma += sigma * float(surprise.dot(self.diagonals))
            gradient[k + 1 :] = root_back(surprise.dot(self.pairs).reshape(q, q).dot(root))
        gradient[:k] = mean_back(by_vector)
        gradient[k] = by_sigma * slope + pull
        return total, gradient

    def adapt(self, position: np.ndarray) -> None:
        """Do nothing: this density has no approximation to improve."""

    def effects(
        self, positions: np.ndarray, roots: list[np.ndarray], seed: int
    ) -> list[np.ndarray]:
        """Draw standardised effects, (D, G, q), given the other parameters."""
        if not roots:
            return []
        k, generator = self.model.mean.size, np.random.default_rng(seed)
        vectors = self.model.mean.draws(positions[:, :k])
        sigmas = np.array([self.sigma(x)[0] for x in positions[:, k].tolist()])
        n_groups, q, _ = self.r.shape
        effects = np.empty((len(positions), n_groups, q))
        length = max(1, _CHUNK_VALUES // self.r.size)
        for start in range(0, len(positions), length):
            part = slice(start, start + length)
            root, sigma = roots[0][part, None], sigmas[part, None, None, None]
            # Simulate effects and data from the prior, then correct by the data's real values.
            prior, noise = generator.standard_normal((2, len(root), n_groups, q, 1))
            reach = self.r @ root
            between = (vectors[part] @ self.along.T).reshape(prior.shape)
            variance = reach @ reach.swapaxes(2, 3) + sigma**2 * np.eye(q)
            gap = np.linalg.solve(variance, between - reach @ prior - sigma * noise)
            effects[part] = (root @ (prior + reach.swapaxes(2, 3) @ gap))[..., 0]
        return [effects]


def _invert(matrices: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the inverses of positive definite matrices (G, q, q), and their total log det."""
    q = matrices.shape[1]
    if q > 2:
        return np.linalg.inv(matrices), float(np.linalg.slogdet(matrices)[1].sum())
    if q == 1:
        return 1 / matrices, float(np.log(matrices).sum())
    determinants = matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] ** 2
    inverses = matrices[:, ::-1, ::-1] * _ADJUGATE_SIGNS / determinants[:, None, None]
    return inverses, float(np.log(determinants).sum())
