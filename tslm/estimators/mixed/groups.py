"""Which group each row of a history or a future is in. Shapes: G groups, q effects in each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.estimators.inputs import Grouping


@dataclass(frozen=True)
class Labels:
    """The groups of one column that have rows in a fitting unit, and the effects of each."""

    name: str
    levels: tuple[object, ...]
    seen: np.ndarray  # (1, G): the groups' codes in the whole panel, ascending
    effects: tuple[str, ...]
    term_of: tuple[int, ...]  # which `(x | g)` term each effect is from

    def locate(self, codes: np.ndarray) -> np.ndarray:
        """Return the position of each of the panel's codes among these groups; G if it is new."""
        positions = np.searchsorted(self.seen[0], codes)
        return np.where(np.append(self.seen, -1)[positions] == codes, positions, len(self.levels))


def by_factor(groupings: tuple[Grouping, ...]) -> dict[str, list[Grouping]]:
    """Collect the terms of each grouping column."""
    terms: dict[str, list[Grouping]] = {}
    for grouping in groupings:
        terms.setdefault(grouping.name, []).append(grouping)
    return terms


def codes_and_columns(groupings: tuple[Grouping, ...]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each factor's codes (..., S, T) and columns (..., S, T, q), with equal axes."""
    pairs = []
    for terms in by_factor(groupings).values():
        shape = np.broadcast_shapes(*(term.z.shape[:-1] for term in terms))
        z = np.concatenate([np.broadcast_to(t.z, (*shape, len(t.names))) for t in terms], axis=-1)
        codes = terms[0].codes
        pairs.append((codes.reshape((1,) * (len(shape) - codes.ndim) + codes.shape), z))
    return pairs
