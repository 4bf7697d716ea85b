"""The profiled deviance of a linear mixed model, with its gradient.

A group's effects have covariance sigma^2 L L'. The factor with the most effects is integrated
out group by group: with its columns as Q R, only Q'y has a covariance other than sigma^2 I, namely
sigma^2 M, where M = I + R L L' R'. Other factors join the fixed columns, with a ridge penalty.
No step after the first touches the rows.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm import limits
from tslm.estimators.mixed.rows import GroupFactor, end_to_end, made_up_noise, split
from tslm.linalg.factor import invert_gram


@dataclass(frozen=True)
class Evaluation:
    """The model at one value of the variance parameters."""

    deviance: float
    gradient: np.ndarray
    sigma2: float
    roots: list[np.ndarray]  # each factor's L
    # Of the m dense columns: the smaller factors' effects, then the fixed coefficients.
    coef: np.ndarray  # (m,)
    error_root: np.ndarray  # (m, m); their errors are sigma times this times standard normals
    whitener: np.ndarray  # (G, q, q); W'W inverts M


class Deviance:
    """-2 log likelihood, restricted or not, as a function of the variance parameters."""

    def __init__(
        self,
        factors: list[GroupFactor],
        z: list[np.ndarray],
        x: np.ndarray,
        y: np.ndarray,
        reml: bool,
    ) -> None:
        """Summarise weighted rows: each factor's z (largest factor first), x and y."""
        from scipy.sparse import hstack

        self.factors, self.reml = factors, reml
        self.n_free = len(y) - x.shape[1] * reml
        sizes = [factor.size for factor in factors[1:]]
        self.places = end_to_end(sizes)  # of the smaller factors' effects
        self.n_penalised = n_smaller = sum(sizes)
        advice = "Use fewer groups in all but the largest grouping."
        limits.check(
            n_smaller, limits.DESIGN_COLUMNS, "effects beside the largest grouping", advice
        )
        cells = 4 * factors[0].size * (n_smaller + x.shape[1])
        limits.check(cells, limits.SIMULATED_VALUES, "products of effects", advice)

        basis, self.r = factors[0].orthogonalise(z[0])
        along, left = split(basis, np.column_stack([x, y]))
        within = left.T @ left
        if len(factors) > 1:
            others = hstack([f.spread_out(v) for f, v in zip(factors[1:], z[1:], strict=True)])
            shared, across = (basis.T @ others).toarray(), others.T @ left
            among = (others.T @ others).toarray() - shared.T @ shared
            along, within = (
                np.hstack([shared, along]),
                np.block([[among, across], [across.T, within]]),
            )
        within[-1, -1] += made_up_noise(within, y)
        self.along, self.within = along.reshape(*self.r.shape[:2], -1), within
        self.masks = [_free_entries(factor) for factor in factors]
        self.axes = [np.eye(len(mask)) for mask in self.masks]

    def start(self) -> np.ndarray:
        """Restart from the parameters at which each effect varies about as much as the noise."""
        return self.realign([np.eye(len(mask)) for mask in self.masks])

    def realign(self, roots: list[np.ndarray]) -> np.ndarray:
        """Measure each L from its principal axes, largest first; return the roots' parameters.

        A small variance ahead of a large one would leave the search a narrow, curved valley.
        """
        parts = []
        for factor, root, axes, mask in zip(
            self.factors, roots, self.axes, self.masks, strict=True
        ):
            lengths = np.empty(len(root))
            for term in factor.terms:
                axes[term, term], lengths[term], _ = np.linalg.svd(root[term, term])
            units = np.maximum(lengths, 1.0)
            axes *= units
            parts.append(np.diag(lengths / units)[mask])
        return np.concatenate(parts)

    def __call__(self, theta: np.ndarray) -> Evaluation:
        """Evaluate at the free entries of each factor's triangle; L is its `axes` times that."""
        from scipy.linalg import solve_triangular

        roots, used = [], 0
        for axes, mask in zip(self.axes, self.masks, strict=True):
            triangle = np.zeros(mask.shape)
            triangle[mask] = theta[used : used + mask.sum()]
            roots.append(axes @ triangle)
            used += mask.sum()
        n_groups, q, width = self.along.shape
        reach = (self.r.reshape(-1, q) @ roots[0]).reshape(n_groups, q, q)
        inflated = np.einsum("gab,gcb->acg", reach, reach) + np.eye(q)[:, :, None]
        inverse, _ = invert_gram(inflated, np.zeros((q, 1)))
        whitener = np.ascontiguousarray(inverse.transpose(2, 0, 1))
        white = (whitener @ self.along).reshape(-1, width)
        gram = self.within + white.T @ white

        penalised = self._scale(self._scale(gram, roots).T, roots)
        penalised[(np.arange(self.n_penalised),) * 2] += 1.0
        lower = np.linalg.cholesky(penalised)
        pivots = np.log(np.diag(lower))
        n_integrated = width - 1 if self.reml else self.n_penalised
        sigma2 = lower[-1, -1] ** 2 / self.n_free
        log_det = pivots[:n_integrated].sum() - np.log(np.einsum("jjg->jg", inverse)).sum()
        deviance = 2 * log_det + self.n_free * (1 + np.log(2 * np.pi * sigma2))

        # The last column of the inverse factor holds the coefficients. With it rescaled, the
        # columns multiply out to the derivative of the deviance by the penalised matrix.
        unit = solve_triangular(lower, np.eye(width), lower=True, check_finite=False).T
        scaled = self._scale(unit, [root.T for root in roots])
        importance = np.append(np.arange(width - 1) < n_integrated, np.sqrt(self.n_free))
        directions = scaled * importance
        white_r = whitener @ self.r
        pulled = white_r.swapaxes(1, 2) @ (white @ directions).reshape(n_groups, q, width)
        white_r, pulled = white_r.reshape(-1, q), pulled.swapaxes(0, 1).reshape(q, -1)
        slopes = [2 * (white_r.T @ white_r - pulled @ pulled.T) @ roots[0]]
        for place, root in zip(self.places, roots[1:], strict=True):
            shape = (-1, len(root), width)
            left, right = gram[place] @ directions, unit[place] * importance
            slopes.append(2 * np.einsum("gam,gbm->ab", left.reshape(shape), right.reshape(shape)))
        gradient = np.concatenate(
            [(a.T @ s)[mask] for a, s, mask in zip(self.axes, slopes, self.masks, strict=True)]
        )
        coef = -scaled[:-1, -1] * lower[-1, -1]
        return Evaluation(deviance, gradient, sigma2, roots, coef, scaled[:-1, :-1], whitener)

    def _scale(self, matrix: np.ndarray, roots: list[np.ndarray]) -> np.ndarray:
        """Multiply each group's rows by its factor's L', for the smaller factors."""
        scaled = matrix.copy()
        for place, root in zip(self.places, roots[1:], strict=True):
            rows = matrix[place].reshape(-1, len(root), matrix.shape[1])
            scaled[place] = (root.T @ rows).reshape(-1, matrix.shape[1])
        return scaled

    def effects(self, at: Evaluation) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Return each factor's predicted effects (G, q), and their errors in units of sigma.

        An error has a part (G, q, m) in common with the dense columns, and its own, (G, q, q).
        """
        root, whitener = at.roots[0], at.whitener
        reach = self.r @ root
        gain = root @ (whitener @ reach).swapaxes(1, 2) @ whitener
        response = gain @ self.along
        upper = np.linalg.qr(
            np.concatenate([reach, np.broadcast_to(np.eye(len(root)), reach.shape)], axis=1), "r"
        )
        mean = response[..., -1] - response[..., :-1] @ at.coef
        found = [(mean, -response[..., :-1] @ at.error_root, root @ np.linalg.inv(upper))]
        for place, other in zip(self.places, at.roots[1:], strict=True):
            mean = at.coef[place].reshape(-1, len(other))
            shared = at.error_root[place].reshape(*mean.shape, -1)
            found.append((mean, shared, np.zeros((*mean.shape, len(other)))))
        return found


def _free_entries(factor: GroupFactor) -> np.ndarray:
    """Mark the entries of L that are estimated: a lower triangle for each term."""
    mask = np.zeros((factor.z.shape[1],) * 2, dtype=bool)
    for term in factor.terms:
        mask[term, term] = True
    return np.tril(mask)
