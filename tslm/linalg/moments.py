"""Weighted sums of squares and products of a centred design and its response."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.linalg.design import Design, Slab


@dataclass(frozen=True)
class Moments:
    """Products of (X - centre) and (y - y_centre), with the series on the last axis.

    Without an intercept the centres are 0. With one they may be any values near the means, as
    the intercept absorbs the rest; the constant's own centre is 0.
    """

    xx: np.ndarray  # (k, k, 1|S), lower triangle
    xy: np.ndarray  # (k, S)
    yy: np.ndarray  # (S,)
    centre: np.ndarray  # (1|S, k)
    y_centre: np.ndarray  # (S,)
    intercept: bool


@dataclass(frozen=True)
class Centred:
    """A weighted least-squares problem, moved near to the origin so that sums keep their digits."""

    design: Design
    y: np.ndarray  # (S, T), finite
    weights: np.ndarray  # (1|S, T), 0 in slots that are not used
    centre: np.ndarray
    y_centre: np.ndarray

    @classmethod
    def of(cls, design: Design, y: np.ndarray, weights: np.ndarray) -> Centred:
        """Centre a problem. `y` may be NaN where the weight is 0."""
        n_series, _, k = design.shape
        if not weights.all():
            y = np.where(weights > 0, y, 0.0)
        weights = weights.astype(np.float64, copy=False)
        if not design.intercept:
            return cls(design, y, weights, np.zeros((1, k)), np.zeros(n_series))
        y_centre = _mean(y[:, None], weights)[:, 0]
        # A long design is centred on its first slab, which saves building it twice.
        first_slots, first = next(design.slabs())
        shared_centre = first.shared.mean(axis=1)
        shared_centre[0] = 0.0
        own_centre = _mean(first.own, weights[:, first_slots])
        centre = np.zeros((1 if first.is_shared else n_series, k))
        centre[:, ~first.is_own] = shared_centre
        centre[:, first.is_own] = own_centre[: len(centre)]
        if first.shift is not None:
            centre += first.shift

        def build(slots: slice) -> Slab:
            slab = first if slots == first_slots else design.build(slots)
            shared = slab.shared - shared_centre[:, None]
            return Slab(shared, slab.own - own_centre[:, :, None], slab.is_own)

        centred = Design(design.shape, True, build)
        return cls(centred, y - y_centre[:, None], weights, centre, y_centre)

    def moments(self) -> Moments:
        """Sum the products over all slabs."""
        is_unweighted = bool((self.weights == 1).all())
        weighted_y = self.y if is_unweighted else self.y * self.weights
        xx: np.ndarray | float = 0.0
        xy: np.ndarray | float = 0.0
        for slots, slab in self.design.slabs():
            part = gram(slab, None if is_unweighted else self.weights[:, slots])
            xx = xx + part if slots.start else part
            xy = xy + slab.cross(weighted_y[:, slots]).T
        yy = np.einsum("st,st->s", weighted_y, self.y)
        return Moments(
            np.asarray(xx), np.asarray(xy), yy, self.centre, self.y_centre, self.design.intercept
        )


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted means (S, m) of values (S, m, T)."""
    total = weights.sum(axis=1, keepdims=True)
    return (values @ weights[:, :, None])[:, :, 0] / np.where(total > 0, total, 1.0)


def gram(slab: Slab, weights: np.ndarray | None) -> np.ndarray:
    """Return the lower triangle of X'WX, (k, k, 1|S), for a slab without a shift."""
    shared, own = slab.shared, slab.own
    among_shared = _shared_gram(shared, weights)
    if not own.shape[1]:
        return among_shared
    at_shared, at_own = np.flatnonzero(~slab.is_own), np.flatnonzero(slab.is_own)
    products = np.empty((len(slab.is_own), len(slab.is_own), len(own)))
    products[at_shared[:, None], at_shared] = among_shared
    weighted = own if weights is None else own * weights[:, None]
    across = weighted.reshape(-1, own.shape[2]) @ shared.T
    across = across.reshape(*own.shape[:2], len(shared))
    products[at_own[:, None], at_shared] = across.transpose(1, 2, 0)
    products[at_shared[:, None], at_own] = across.transpose(2, 1, 0)
    products[at_own[:, None], at_own] = (weighted @ own.swapaxes(1, 2)).transpose(1, 2, 0)
    return products


def _shared_gram(shared: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return (shared @ shared.T)[:, :, None]
    if 2 * len(weights) < len(shared) or len(weights) == 1:
        scaled = shared * np.sqrt(weights)[:, None]
        return (scaled @ scaled.swapaxes(1, 2)).transpose(1, 2, 0)
    # Products of column pairs times the weights give every series' matrix at once.
    products = np.zeros((len(shared), len(shared), len(weights)))
    for j, column in enumerate(shared):
        np.matmul(shared[: j + 1] * column, weights.T, out=products[j, : j + 1])
    return products
