"""The forecast distribution: one heavy-tailed bell on each scale, mixed, and stopped at a floor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.distributions import Distribution
from tslm.estimators.auto.scales import POWERS, Units, forward, inverse

# Johnson's S_U tails, much like those of t on 7 degrees of freedom but far cheaper to invert.
_TAIL = 0.45
_MEAN_SCORES = np.linspace(-3.0, 3.0, 25)
_TOLERANCE = 1e-11
_MOST_STEPS = 200


def stretch(score: np.ndarray) -> np.ndarray:
    """Turn normal scores into heavier-tailed errors."""
    return np.sinh(_TAIL * score) / _TAIL


@dataclass(frozen=True)
class Mixture(Distribution):
    """With probability `weights[r]`, the outcome is loc + spread * error on scale r."""

    weights: np.ndarray  # (R, 1, S, 1)
    loc: np.ndarray  # (R, C, S, H)
    spread: np.ndarray  # (R, C, S, H); may be 0
    units: Units

    def _each(self, score: np.ndarray) -> np.ndarray:
        """Return each scale's own outcome at a normal score, as u; (R, C, S, H)."""
        z = self.loc + self.spread * stretch(score)
        return np.stack([inverse(scale, values) for scale, values in enumerate(z)])

    def mean(self) -> np.ndarray:
        # Under the log the far tail has no mean, so the average stops at three normal scores.
        shares = np.exp(-(_MEAN_SCORES**2) / 2)
        total = np.zeros(self.loc.shape)
        for score, share in zip(_MEAN_SCORES, shares / shares.sum(), strict=True):
            total += share * self.units.absolute(self._each(score))
        return np.maximum((self.weights * total).sum(axis=0), self.units.floor)

    def cdf(self, x: np.ndarray, strict: bool = False) -> np.ndarray:
        u = self.units.relative(x)
        # A point mass sits at its location only up to rounding.
        u = u + (-1e-12 if strict else 1e-12) * np.maximum(np.abs(u).clip(None, 1e300), 1.0)
        share = _share_below(u, self.weights, self.loc, self.spread)[0]
        return np.where(x <= self.units.floor if strict else x < self.units.floor, 0.0, share)

    def quantile(self, p: np.ndarray) -> np.ndarray:
        from scipy.special import ndtri

        shape = self.loc.shape
        weights, loc, spread = (
            np.broadcast_to(values, shape).reshape(shape[0], -1)
            for values in (self.weights, self.loc, self.spread)
        )
        floor = np.broadcast_to(self.units.relative(self.units.floor), shape[1:]).ravel()
        at_floor = _share_below(floor, weights, loc, spread)[0]
        counts, heaviest = weights > 0, weights.argmax(axis=0)[None]
        result = np.empty((len(p), *shape[1:]))
        for row, share in zip(result, p, strict=True):
            each = np.maximum(self._each(ndtri(share)).reshape(loc.shape), floor)
            low = np.min(each, axis=0, where=counts, initial=np.inf)
            high = np.where(
                at_floor >= share, low, np.max(each, axis=0, where=counts, initial=-np.inf)
            )
            start = np.take_along_axis(each, heaviest, axis=0)[0]
            u = _solve(share, np.minimum(start, high), low, high, (weights, loc, spread))
            row[...] = self.units.absolute(np.where(u <= floor, -np.inf, u).reshape(shape[1:]))
        return result


def _share_below(
    u: np.ndarray, weights: np.ndarray, loc: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distribution function and the density at u, without regard to the floor."""
    from scipy.special import ndtr

    share, density = np.zeros((2, *np.broadcast_shapes(u.shape, loc.shape[1:])))
    with np.errstate(all="ignore"):
        for scale, power in enumerate(POWERS):
            width = np.maximum(spread[scale], 1e-100)
            error = _TAIL * (forward(scale, u) - loc[scale]) / width
            score = np.arcsinh(error) / _TAIL
            share += weights[scale] * ndtr(score)
            height = np.exp(-score * score / 2) / (width * np.sqrt(2 * np.pi * (1 + error * error)))
            density += np.where(height > 0, weights[scale] * height * u ** (power - 1), 0.0)
    return share, density


def _solve(
    p: float, u: np.ndarray, low: np.ndarray, high: np.ndarray, parts: tuple[np.ndarray, ...]
) -> np.ndarray:
    """Find where the distribution function is p, by Newton's steps kept inside brackets."""
    result = u.copy()
    at = np.flatnonzero(high - low > _TOLERANCE * np.abs(u))
    u, low, high = u[at], low[at], high[at]
    moved = high - low
    for _ in range(_MOST_STEPS):
        if not len(at):
            break
        share, density = _share_below(u, *(values.take(at, axis=1) for values in parts))
        low, high = np.where(share < p, u, low), np.where(share < p, high, u)
        with np.errstate(all="ignore"):
            step = (p - share) / density
        is_safe = (
            (u + step >= low) & (u + step <= high) & (np.abs(step) < moved) & (density < np.inf)
        )
        # Under the log a bracket can span many orders of magnitude.
        middle = np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2)
        step = np.where(is_safe, step, middle - u)
        result[at] = u = u + step
        is_open = (np.abs(step) > _TOLERANCE * (np.abs(u) + 1e-3)) & ~(
            is_safe & (np.abs(share - p) < 1e-7 * p * (1 - p))
        )
        at, u, low, high, moved = (values[is_open] for values in (at, u, low, high, np.abs(step)))
    return result
