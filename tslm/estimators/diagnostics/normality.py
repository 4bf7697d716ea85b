"""Tests of normality for many series at once: Anderson-Darling and Shapiro-Wilk."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy.special import ndtr, ndtri

# Royston's approximation holds up to here.
SHAPIRO_WILK_ROWS = 5_000


@dataclass(frozen=True)
class Ordered:
    """Each series' standard scores in increasing order, followed by zeros."""

    scores: np.ndarray  # (S, longest n)
    n: np.ndarray  # (S,); 0 for a series that does not vary

    @classmethod
    def of(cls, values: np.ndarray) -> Ordered:
        """Sort and standardise values (S, T), which are NaN where there is none."""
        n = values.shape[1] - np.count_nonzero(np.isnan(values), axis=1)
        scores = np.sort(values, axis=1)[:, : n.max(initial=0)]
        absent = np.nonzero(np.isnan(scores)) if (n < scores.shape[1]).any() else slice(0)
        scores[absent] = 0.0
        mean = scores.sum(axis=1) / np.maximum(n, 1)
        scores -= mean[:, None]
        scores[absent] = 0.0
        spread = np.sqrt(np.einsum("st,st->s", scores, scores) / np.maximum(n - 1, 1))
        varies = spread > 1e-14 * np.abs(mean)
        scores *= (varies / np.where(varies, spread, 1.0))[:, None]
        return cls(scores, np.where(varies, n, 0))


def anderson_darling(ordered: Ordered) -> tuple[np.ndarray, np.ndarray]:
    """Return A squared and its p-value (D'Agostino and Stephens, 1986); NaN under 8 values."""
    scores, n = ordered.scores, np.where(ordered.n >= 8, ordered.n, np.nan)
    width = scores.shape[1]
    # The smaller tail holds all the digits of both.
    tail = ndtr(-np.abs(scores))
    log_far = np.log(1 - tail)
    if tail.min(initial=1.0) > 1e-300:
        log_near = np.log(tail)
    else:
        from scipy.special import log_ndtr

        log_near = log_ndtr(-np.abs(scores))
    # With F the normal cdf, the sum of (2i - 1) log F + (2n + 1 - 2i) log(1 - F) is n times that
    # of log F(1 - F), plus that of (2i - 1 - n) logit F. The padding has F = 1/2.
    logit = np.copysign(log_far - log_near, scores)
    both = log_near.sum(axis=1) + log_far.sum(axis=1) + (width - n) * np.log(4.0)
    ranked = logit @ np.arange(1.0, 2 * width, 2) - n * logit.sum(axis=1)
    statistic = -n - both - ranked / n

    adjusted = np.minimum(statistic * (1 + 0.75 / n + 2.25 / n**2), 10.0)
    p_value = np.select(
        [adjusted < 0.2, adjusted < 0.34, adjusted < 0.6, adjusted < 10, adjusted == 10],
        [
            -np.expm1(polyval(adjusted, [-13.436, 101.14, -223.73])),
            -np.expm1(polyval(adjusted, [-8.318, 42.796, -59.938])),
            np.exp(polyval(adjusted, [0.9177, -4.279, -1.38])),
            np.exp(polyval(adjusted, [1.2937, -5.709, 0.0186])),
            3.7e-24,
        ],
        np.nan,
    )
    return statistic, p_value


def shapiro_wilk(ordered: Ordered) -> tuple[np.ndarray, np.ndarray]:
    """Return W and its p-value (Royston, 1995); NaN outside 3 to 5,000 values."""
    applies = (ordered.n >= 3) & (ordered.n <= SHAPIRO_WILK_ROWS)
    if not applies.any():
        return np.full(len(applies), np.nan), np.full(len(applies), np.nan)
    n = np.where(applies, ordered.n, 3)
    sizes, size_of = np.unique(n, return_inverse=True)
    weights = _order_weights(sizes)
    scores = ordered.scores[:, : weights.shape[1]]
    along = np.einsum("st,st->s", scores, weights if len(sizes) == 1 else weights[size_of])
    statistic = np.where(applies, np.minimum(along**2 / (n - 1), 1.0), np.nan)

    gap, log_n, few = np.log(np.maximum(1 - statistic, 1e-300)), np.log(n), np.minimum(n, 11)
    small = -np.log(np.maximum(0.459 * few - 2.273 - gap, 1e-300))
    small -= polyval(few, [0.544, -0.39978, 0.025054, -6.714e-4])
    small /= np.exp(polyval(few, [1.3822, -0.77857, 0.062767, -0.0020322]))
    large = gap - polyval(log_n, [-1.5861, -0.31082, -0.083751, 0.0038915])
    large /= np.exp(polyval(log_n, [-0.4803, -0.082676, 0.0030302]))
    of_three = np.maximum(6 / np.pi * np.arcsin(np.sqrt(statistic)) - 2, 0.0)
    return statistic, np.where(n == 3, of_three, ndtr(-np.where(n <= 11, small, large)))


def _order_weights(sizes: np.ndarray) -> np.ndarray:
    """Return the unit vector that weighs the order statistics, for each sample size."""
    n, place = sizes[:, None], np.arange(1, sizes.max() + 1)
    expected = ndtri(np.where(place <= n, (place - 0.375) / (n + 0.25), 0.5))
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    # The one or two outermost weights at each end are corrected, and the rest rescaled.
    depth = np.minimum(place, n + 1 - place)
    outer = (depth == 1) | ((depth == 2) & (n > 5))
    first = polyval(n**-0.5, [0, 0.221157, -0.147981, -2.07119, 4.434685, -2.706056])
    second = polyval(n**-0.5, [0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633])
    correction = np.where(depth == 1, first, second) * (n > 3)
    ends, middle = outer * (expected + np.sign(expected) * correction), ~outer * expected
    left = np.maximum(1 - (ends**2).sum(axis=1, keepdims=True), 0.0)
    return ends + middle * np.sqrt(left / (middle**2).sum(axis=1, keepdims=True).clip(1e-300))
