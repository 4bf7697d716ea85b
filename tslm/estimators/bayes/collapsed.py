"""The log posterior for normal errors of constant spread and at most one grouping column.

The rows reduce to sums of products. The groups' effects integrate out, and are drawn afterwards
from their exact conditional. Beside groups, the sampler sees coefficients with normal priors
standardised by their own conditional. So it meets few dimensions, and no funnel.
"""

from __future__ import annotations

import math

import numpy as np

from tslm.estimators.bayes.adapter import LogDensity
from tslm.estimators.bayes.model import Model
from tslm.estimators.bayes.scalars import Scalar
from tslm.estimators.mixed.rows import made_up_noise, split

_ADJUGATE_SIGNS = np.array([[1.0, -1.0], [-1.0, 1.0]])
_CHUNK_VALUES = 500_000


class Collapsed:
    """Log density and gradient, of the parameters that all groups share."""

    def __init__(self, model: Model, sigma: Scalar) -> None:
        from scipy.linalg import lapack

        rows, self.model, self.sigma, self._lapack = model.rows, model, sigma, lapack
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
        self.products = self.within.T @ self.within

    def __call__(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        """Evaluate at a position."""
        model, k = self.model, self.model.mean.size
        sigma, slope, total, pull = self.sigma(position.item(k))
        gradient, at_mean, by_sigma = np.empty(self.size), position[:k], -self.n_within / sigma
        if model.covariances:
            root, density, root_back = model.covariances[0](position[k + 1 :])
            inverse, log_det, solved, at_mean, spread = self._condition(at_mean, sigma, root)
            total += density - log_det / 2
        vector, density, mean_back = model.mean(at_mean)
        residuals = self.within.dot(vector)
        misfit = float(residuals.dot(residuals)) / sigma**2
        total += density - misfit / 2 - self.n_within * math.log(sigma)
        by_vector = residuals.dot(self.within) * -(sigma**-2)
        by_sigma += misfit / sigma
        if not model.covariances:
            gradient[:k], gradient[k] = mean_back(by_vector), by_sigma * slope + pull
            return total, gradient

        # The gradient by the variances averages over the coefficients' conditional spread.
        n, q = model.mean.n_normal, len(root)
        between, free = solved.dot(vector), position[:n]
        total -= float(self.along.dot(vector).dot(between) + free.dot(free)) / 2
        moves = solved[:, :n].dot(spread).reshape(len(inverse), q, n)
        moves = np.concatenate([between.reshape(-1, q, 1), moves], axis=2)
        surprise = (moves @ moves.swapaxes(1, 2) - inverse).ravel()
        within = self.within[:, :n].dot(spread).ravel()
        by_sigma += sigma * float(surprise.dot(self.diagonals)) + within.dot(within) / sigma**3
        gradient[:k] = mean_back(by_vector - between.dot(self.along))
        gradient[:n], gradient[k] = -free, by_sigma * slope + pull
        gradient[k + 1 :] = root_back(surprise.dot(self.pairs).reshape(q, q).dot(root))
        return total, gradient

    def _condition(
        self, position: np.ndarray, sigma: float, root: np.ndarray
    ) -> tuple[np.ndarray, float, np.ndarray, np.ndarray, np.ndarray]:
        """Find the conditional posterior of the coefficients that have normal priors.

        Returns the inverse covariances of the groups' Q'y, (G, q, q); the log determinant of
        those covariances and of the coefficients' precision; the inverses times `along`; the
        mean's position with the coefficients at their centre; and the root of their covariance.
        """
        mean, n, q = self.model.mean, self.model.mean.n_normal, len(root)
        variance = self.pairs.dot(root.dot(root.T).ravel()) + sigma**2 * self.diagonals
        inverse, log_det = _invert(variance.reshape(-1, q, q))
        solved = (inverse @ self.along.reshape(len(inverse), q, -1)).reshape(self.along.shape)
        centred = position.copy()
        if not n:
            return inverse, log_det, solved, centred, np.empty((0, 0))
        precision = (self.along.T.dot(solved) + self.products / sigma**2 + mean.precision)[:n]
        upper, failure = self._lapack.dpotrf(precision[:, :n], clean=1)
        if failure:
            raise np.linalg.LinAlgError
        spread = self._lapack.dtrtri(upper)[0]
        pull = precision[:, n:].dot(mean(position)[0][n:]) if mean.others else precision[:, -1]
        centred[:n] = -spread.dot(pull.dot(spread))
        log_det += 2 * sum(map(math.log, upper.diagonal().tolist()))
        return inverse, log_det, solved, centred, spread

    def vectors(self, positions: np.ndarray, roots: list[np.ndarray]) -> np.ndarray:
        """Return the mean's v, (D, k + 1), at the sampler's positions."""
        mean, at_mean = self.model.mean, positions[:, self.places[0]].copy()
        for draw, root in enumerate(roots[0] if roots else []):
            sigma = self.sigma(positions.item(draw, mean.size))[0]
            *_, centred, spread = self._condition(at_mean[draw], sigma, root)
            centred[: mean.n_normal] += spread.dot(at_mean[draw, : mean.n_normal])
            at_mean[draw] = centred
        return mean.draws(at_mean)

    def in_coordinates(self, origin: np.ndarray, axes: np.ndarray) -> LogDensity | None:
        """Return the density at origin + axes p in a few array operations, if it is that simple.

        Without groups and with normal priors, it needs just two quadratic forms and sigma.
        """
        mean, size = self.model.mean, self.size
        if self.model.covariances or mean.others:
            return None
        to_vector = np.vstack([np.column_stack([axes, origin])[:-1], np.eye(size + 1)[-1]])
        forms = np.zeros((3, size + 1, size + 1))
        for form, rows in zip(forms, (self.within, mean.misfit), strict=False):
            form[...] = (rows @ to_vector).T @ (rows @ to_vector)
        forms[2, :, -1] = np.append(axes[-1], 2 * origin[-1])
        square, linear = forms[:, :-1, :-1].reshape(-1, size), forms[:, :-1, -1].copy()
        at_origin, n, scalar = forms[:, -1, -1].copy(), self.n_within, self.sigma

        def log_density(point: np.ndarray) -> tuple[float, np.ndarray]:
            slopes = square.dot(point).reshape(3, size) + linear
            rss, misfit, twice = ((slopes + linear).dot(point) + at_origin).tolist()
            try:
                sigma, slope, density, pull = scalar(twice / 2)
                rss, density = rss / sigma**2, density - n * math.log(sigma)
                by_form = [-(sigma**-2), -1.0, (rss - n) / sigma * slope + pull]
            except (ArithmeticError, ValueError):
                return -math.inf, np.zeros(size)
            return density - (rss + misfit) / 2, np.dot(by_form, slopes)

        return log_density

    def adapt(self, position: np.ndarray) -> None:
        """Do nothing: this density has no approximation to improve."""

    def effects(
        self, positions: np.ndarray, vectors: np.ndarray, roots: list[np.ndarray], seed: int
    ) -> list[np.ndarray]:
        """Draw standardised effects, (D, G, q), given the other parameters."""
        if not roots:
            return []
        k, generator = self.model.mean.size, np.random.default_rng(seed)
        sigmas = self.sigma.draws(positions[:, k])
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
