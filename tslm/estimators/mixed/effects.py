"""What any model with effects by group tells about them, and how it applies them to rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from tslm import limits
from tslm.distributions import Shocks
from tslm.estimators.inputs import Grouping
from tslm.estimators.mixed.groups import Labels, codes_and_columns


@dataclass(frozen=True)
class GroupEffects:
    """The q effects of each of the G groups of one grouping column."""

    labels: Labels
    columns: dict[str, np.ndarray]  # each (G, q); `estimate` first
    covariance: np.ndarray  # (q, q), of the population of groups

    @property
    def correlation(self) -> np.ndarray:
        """Each effect's correlations with the earlier ones of its term, (q, q); NaN elsewhere."""
        spread = np.sqrt(np.diag(self.covariance))
        spread = np.where(spread > 0, spread, np.nan)
        together = np.tril(np.equal.outer(self.labels.term_of, self.labels.term_of), -1)
        return np.where(together, (self.covariance / np.outer(spread, spread)).clip(-1, 1), np.nan)


@runtime_checkable
class HasGroups(Protocol):
    """An estimate that may have effects by group."""

    def group_effects(self, conf_level: float | None) -> list[GroupEffects]:
        """Return the effects of each grouping column; none if the formula has no such term."""

    def residual_variance(self) -> float:
        """Return the variance of a row of weight 1 about its group's line; NaN if it changes."""


def look_up(table: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return each row's entry of a table (G, ...), or zeros for a new group."""
    return np.concatenate([table, np.zeros((1, *table.shape[1:]))])[positions]


def contributions(
    means: Iterable[tuple[Labels, np.ndarray]], groupings: tuple[Grouping, ...]
) -> dict[str, np.ndarray]:
    """Return what each factor's effects (G, q) add to the rows, under a name for components."""
    parts = {}
    for (labels, mean), (codes, z) in zip(means, codes_and_columns(groupings), strict=True):
        effects = look_up(mean, labels.locate(codes))
        parts[f"effects[{labels.name}]"] = np.einsum("...q,...q->...", z, effects)
    return parts


def common_shocks(shocks: Shocks) -> Shocks:
    """Return random numbers that all the series of a pool share."""
    return shocks if shocks.n_independent is None else replace(shocks, n_independent=1)


def common_normals(shocks: Shocks, name: str, n: int) -> np.ndarray:
    """Draw standard normal values (D, n) that all the series of a pool share."""
    return common_shocks(shocks).normal(name, n)[:, 0, 0]


def drawn_effects(
    labels: Labels,
    codes: np.ndarray,
    z: np.ndarray,
    draw: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """Return what simulated effects add to rows, (D, C, S, H).

    `draw` takes the distinct groups' positions and codes, each (g,), and gives effects (D, g, q).
    """
    distinct, inverse = np.unique(codes, return_inverse=True)
    table = draw(labels.locate(distinct), distinct)
    draws = np.arange(len(table))[:, None, None, None]
    return np.einsum("...q,...q->...", z, table[draws, inverse.reshape(codes.shape)])


def group_normals(shocks: Shocks, labels: Labels, codes: np.ndarray) -> np.ndarray:
    """Draw standard normals (D, g, q). A group gets the same ones whichever others are drawn."""
    q = len(labels.effects)
    size = shocks.times * len(codes) * q
    limits.check(size, limits.SIMULATED_VALUES, "simulated effects", "Lower times=.")
    normals = np.empty((shocks.times, len(codes), q))
    for at, code in enumerate(codes.tolist()):
        normals[:, at] = common_normals(shocks, f"{labels.name} {code}", q)
    return normals
