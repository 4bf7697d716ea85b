"""Blocks of parameters, each a function of its part of the sampler's position.

A block returns its value, its log prior, and a function that takes the likelihood's gradient by
that value and returns the posterior's gradient by the position.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from tslm.estimators.bayes.priors import Prior, half_normal
from tslm.estimators.bayes.scalars import Scalar, Signed
from tslm.estimators.mixed.rows import GroupFactor, standardiser

Block = tuple[np.ndarray, float, Callable[[np.ndarray], np.ndarray]]

# The shape of the LKJ prior on correlations: 2 leans a little away from -1 and 1.
_LKJ = 2.0


class LinearTerms:
    """The coefficients b of columns x, as `to_coef` times a vector v that ends in 1.

    Those with normal priors are whitened together, given the others, which come last in v.
    """

    def __init__(
        self,
        x: np.ndarray,
        target: np.ndarray,
        root_precision: np.ndarray,
        names: Sequence[str],
        priors: Sequence[Prior | None],
        default: tuple[float, float],
    ) -> None:
        """`x b` is near `target`. By default its mean and spread have the given normal prior."""
        k = self.size = x.shape[1]
        is_normal = np.array([p is None or p.family == "norm" for p in priors], dtype=bool)
        order, self.n_normal = np.argsort(~is_normal, kind="stable"), int(is_normal.sum())
        prior_rows = _prior_rows(x, priors, *default)
        data_rows = np.column_stack([x, target]) * root_precision[:, None]
        upper = np.asarray(np.linalg.qr(np.vstack([data_rows, prior_rows])[:, [*order, k]], "r"))
        inverse = np.linalg.inv(upper[:k, :k])
        guess, steps = inverse @ upper[:k, k], np.sqrt((inverse**2).sum(axis=1))

        self.others: list[Scalar] = []
        for place, j in enumerate(order):
            if not is_normal[j] and (prior := priors[j]) is not None:
                self.others.append(Scalar(names[j], prior, guess[place], steps[place]))
                guess[place] = self.others[-1].guess
        normal, other = slice(self.n_normal), slice(self.n_normal, k)
        ordered = np.eye(k, k + 1)
        ordered[other, k] = guess[other]
        ordered[normal, normal] = inverse[normal, normal]
        ordered[normal, other] = -inverse[normal, normal] @ upper[normal, other]
        left = upper[normal, k] - upper[normal, other] @ guess[other]
        ordered[normal, k] = inverse[normal, normal] @ left
        self.to_coef = ordered[np.argsort(order)]
        # The normal priors say that this matrix times v is standard normal.
        self.misfit = self.residuals(prior_rows[:, :k], prior_rows[:, k])[is_normal]
        self.precision = self.misfit.T @ self.misfit

    def residuals(self, x: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return the matrix that maps v to target - x b."""
        columns = -x @ self.to_coef
        columns[:, -1] += target
        return columns

    def __call__(self, position: np.ndarray) -> Block:
        """Return v."""
        vector = np.empty(self.size + 1)
        vector[:-1], vector[-1] = position, 1.0
        log_prior, slopes = 0.0, []
        for j, scalar in enumerate(self.others, self.n_normal):
            value, slope, density, pull = scalar(float(position[j]))
            vector[j], log_prior = value - scalar.guess, log_prior + density
            slopes.append((j, slope, pull))
        shrinkage = self.precision.dot(vector)

        def back(by_vector: np.ndarray) -> np.ndarray:
            gradient = by_vector - shrinkage
            for j, slope, pull in slopes:
                gradient[j] = gradient[j] * slope + pull
            return gradient[:-1]

        return vector, log_prior - float(vector.dot(shrinkage)) / 2, back

    def draws(self, positions: np.ndarray) -> np.ndarray:
        """Return v, (D, k + 1), for many positions."""
        vectors = np.column_stack([positions, np.ones(len(positions))])
        for j, scalar in enumerate(self.others, self.n_normal):
            vectors[:, j] = scalar.draws(positions[:, j]) - scalar.guess
        return vectors


def _prior_rows(
    x: np.ndarray, priors: Sequence[Prior | None], centre: float, scale: float
) -> np.ndarray:
    """Write the priors as observations, [A t] with A b - t standard normal, one for each column.

    The default is the same on each orthogonal part of x b, so that no choice of units or origin,
    and no collinearity, changes it. A prior that is not normal gets a row only for a first guess.
    """
    n, k = x.shape
    rows = np.zeros((k, k + 1))
    default = [j for j, prior in enumerate(priors) if prior is None]
    if k and (x[:, 0] == 1).all():
        if priors[0] is None:
            rows[default.pop(0)] = np.append(x.mean(axis=0), centre) / scale
        x = x - x.mean(axis=0)
    elif default and centre:
        rows[default, k] = np.linalg.qr(x[:, default])[0].sum(axis=0) * centre / scale / np.sqrt(n)
    if default:
        rows[np.ix_(default, default)] = np.linalg.qr(x[:, default], "r") / (scale * np.sqrt(n))
    for j, prior in enumerate(priors):
        if prior is not None:
            middle = prior.loc if prior.family == "norm" else prior.frozen().median()
            rows[j, j], rows[j, k] = 1 / prior.scale, middle / prior.scale
    return rows


class Covariance:
    """The lower-triangular root L of the covariance of a factor's standardised effects.

    Row j is a standard deviation times the unit vector along (sinh w, 1).
    """

    def __init__(
        self, factor: GroupFactor, priors: Sequence[Prior | None], scale: float, noise: float
    ) -> None:
        """By default each effect may account for all of a response whose spread is `scale`."""
        # A prior of the user's is about the effect as reported, at x = 0 and not at x's mean.
        centred = tuple(priors[term.start] is None for term in factor.terms)
        self.basis = standardiser(factor, whiten=False, centred=centred)
        self.q, error = len(priors), noise * math.sqrt(len(factor.labels.levels) / len(factor.z))
        self.rows: list[tuple[Scalar | Signed, float, int, float]] = []
        for j, (prior, number) in enumerate(zip(priors, factor.labels.term_of, strict=True)):
            unit, term = float(self.basis[j, j]), factor.terms[number]
            name = sd_name(factor.labels.name, factor.labels.effects[j])
            prior, guess = prior or half_normal(scale * unit), error * unit
            scalar: Scalar | Signed
            if Signed.suits(prior):
                scalar = Signed(prior, min(guess, prior.scale))
            else:
                scalar = Scalar(name, prior, guess, least=0.0)
            self.rows.append((scalar, unit, term.start, term.stop - term.start + 2 * _LKJ - 1))
        self.size = sum(j - first + 1 for j, (_, _, first, _) in enumerate(self.rows))

    def __call__(self, position: np.ndarray) -> Block:
        """Return L."""
        root, log_prior, saved = np.zeros((self.q, self.q)), 0.0, []
        values = iter(position.tolist())
        for j, (scalar, unit, first, power) in enumerate(self.rows):
            spread, slope, density, pull = scalar(next(values))
            angles = [next(values) for _ in range(first, j)]
            along, stretch = list(map(math.sinh, angles)), list(map(math.cosh, angles))
            length = math.hypot(1.0, *along)
            size = spread / unit / length
            root[j, first : j + 1] = [size * a for a in (*along, 1.0)]
            log_prior += density - power * math.log(length) + sum(map(math.log, stretch))
            saved.append((first, slope / unit / length, pull, size, length, power, along, stretch))

        def back(by_root: np.ndarray) -> np.ndarray:
            gradient = []
            for by_row, parts in zip(by_root.tolist(), saved, strict=True):
                first, rate, pull, size, length, power, along, stretch = parts
                by_row = by_row[first:]
                radial = by_row[len(along)] + sum(map(operator.mul, by_row, along))
                gradient.append(radial * rate + pull)
                for g, a, s in zip(by_row, along, stretch, strict=False):
                    gradient.append(
                        (g * size - (radial * size + power) * a / length**2) * s + a / s
                    )
            return np.array(gradient)

        return root, log_prior, back

    def draws(self, positions: np.ndarray) -> np.ndarray:
        """Return L, (D, q, q), for many positions."""
        return np.array([self(position)[0] for position in positions])


def sd_name(group: str, effect: str) -> str:
    """Name the standard deviation of an effect among groups."""
    return f"sd[{effect} | {group}]"
