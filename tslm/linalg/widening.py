"""Designs made from another design."""

from __future__ import annotations

import numpy as np

from tslm.linalg.design import Design, Slab


def slab_at(design: Design, slots: slice) -> Slab:
    """Return some slots of a design, without building a short one again."""
    is_one_slab = len(design.slab_slots(*design.shape[1:])) == 1
    is_whole = is_one_slab and slots == slice(0, design.shape[1])
    return next(design.slabs())[1] if is_whole else design.build(slots)


def widened(design: Design, columns: np.ndarray) -> Design:
    """Return a design with finite columns (S, m, T) after its own."""
    (n_series, n_slots, k), added = design.shape, columns.shape[1]

    def build(slots: slice) -> Slab:
        slab = slab_at(design, slots)
        own = np.concatenate([slab.own, columns[:, :, slots]], axis=1)
        is_own = np.concatenate([slab.is_own, np.ones(added, dtype=bool)])
        shift = None if slab.shift is None else np.pad(slab.shift, ((0, 0), (0, added)))
        return Slab(slab.shared, own, is_own, shift)

    return Design((n_series, n_slots, k + added), design.intercept, build)


def between(design: Design, start: int, stop: int) -> Design:
    """Return a design of only some slots."""
    n_series, n_slots, k = design.shape

    def build(slots: slice) -> Slab:
        wanted = slice(start + slots.start, start + slots.stop)
        if len(design.slab_slots(n_slots, k)) > 1:
            return design.build(wanted)
        slab = slab_at(design, slice(0, n_slots))
        return Slab(slab.shared[:, wanted], slab.own[:, :, wanted], slab.is_own, slab.shift)

    return Design((n_series, stop - start, k), design.intercept, build)
