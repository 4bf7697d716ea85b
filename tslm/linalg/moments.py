"""Weighted sums of squares and products of a centred design and its response."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.linalg.design import SLAB_VALUES, Design, Slab

# Up to here, dot products beat a matrix product for each series.
_FEW_COLUMNS = 6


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
    n_common: int = 0  # leading columns whose products are the same in every series


@dataclass(frozen=True)
class Centred:
    """A weighted least-squares problem, moved near to the origin so that sums keep their digits."""

    design: Design
    y: np.ndarray  # (S, T), finite
    weights: np.ndarray  # (1|S, T), 0 in slots that are not used
    weighted_y: np.ndarray
    centre: np.ndarray
    y_centre: np.ndarray

    @classmethod
    def of(cls, design: Design, y: np.ndarray, weights: np.ndarray) -> Centred:
        """Centre a problem. `y` may be NaN where the weight is 0."""
        n_series, _, k = design.shape
        is_mask = weights.dtype == bool
        used = weights if is_mask else weights > 0
        is_complete = bool(used.all())
        weights = weights.astype(np.float64, copy=False)
        y = y if is_complete else np.where(used, y, 0.0)
        y_centre = np.zeros(n_series)
        if design.intercept:
            y_centre = _mean(y[:, None], weights)[:, 0]
            y = y - y_centre[:, None]
        weighted_y = y if is_mask and is_complete else y * weights
        if not design.intercept:
            return cls(design, y, weights, weighted_y, np.zeros((1, k)), y_centre)
        # A long design is centred on its first slab, which saves building it twice.
        first_slots, first = next(design.slabs())
        shared_centre = first.shared.sum(axis=1) / max(first_slots.stop, 1)
        shared_centre[0] = 0.0
        if len(weights) > 1:
            # Mostly zeros, as a dummy is: near enough to the origin, and its zeros save work.
            shared_centre *= 4 * np.count_nonzero(first.shared, axis=1) > first_slots.stop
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
        return cls(centred, y, weights, weighted_y, centre, y_centre)

    def moments(self) -> Moments:
        """Sum the products over all slabs."""
        is_unweighted = len(self.weights) == 1 and bool((self.weights == 1).all())
        xx: np.ndarray | float = 0.0
        xy: np.ndarray | float = 0.0
        for slots, slab in self.design.slabs():
            part = gram(slab, None if is_unweighted else self.weights[:, slots])
            xx = xx + part if slots.start else part
            xy = xy + slab.cross(self.weighted_y[:, slots]).T
        yy = np.einsum("st,st->s", self.weighted_y, self.y)
        n_common = int(slab.is_own.argmax()) if len(self.weights) == 1 and slab.own.size else 0
        sums = np.asarray(xx), np.asarray(xy), yy
        return Moments(*sums, self.centre, self.y_centre, self.design.intercept, n_common)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted means (S, m) of values (S, m, T)."""
    if not values.size:
        return np.zeros(values.shape[:2])
    total = weights @ np.ones((weights.shape[1], 1))
    if len(weights) == 1:
        sums = (values.reshape(-1, values.shape[2]) @ weights[0]).reshape(values.shape[:2])
    else:
        sums = (values @ weights[:, :, None])[:, :, 0]
    return sums / np.where(total > 0, total, 1.0)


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
    products[at_own[:, None], at_own] = _own_gram(weighted, own)
    return products


def _own_gram(weighted: np.ndarray, own: np.ndarray) -> np.ndarray:
    if own.shape[1] > _FEW_COLUMNS:
        return (weighted @ own.swapaxes(1, 2)).transpose(1, 2, 0)
    products = np.zeros((own.shape[1], own.shape[1], len(own)))
    for j in range(own.shape[1]):
        products[j, : j + 1] = (own[:, : j + 1, None] @ weighted[:, None, j, :, None])[..., 0, 0].T
    return products


def _shared_gram(shared: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return (shared @ shared.T)[:, :, None]
    if 2 * len(weights) < len(shared) or len(weights) == 1:
        scaled = shared * np.sqrt(weights)[:, None]
        return (scaled @ scaled.swapaxes(1, 2)).transpose(1, 2, 0)
    # Products of column pairs times the weights give every series' matrix at once.
    products = np.zeros((len(shared), len(shared), len(weights)))
    nonzero = (shared != 0).astype(np.float32)
    rows, columns = np.nonzero(np.tril(nonzero @ nonzero.T))
    length = max(len(shared), SLAB_VALUES // max(shared.shape[1], 1))
    for start in range(0, len(rows), length):
        a, b = rows[start : start + length], columns[start : start + length]
        products[a, b] = (shared[a] * shared[b]) @ weights.T
    return products
