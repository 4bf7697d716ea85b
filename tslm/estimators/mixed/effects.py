"""What any model with effects by group tells about them, and how it applies them to rows."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from tslm import limits
from tslm.distributions import Shocks
from tslm.estimators.base import Estimate
from tslm.estimators.inputs import Future, Horizon, Sample
from tslm.estimators.mixed.groups import Labels, codes_and_columns
from tslm.linalg import Solution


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


class GroupedEstimate(Estimate):
    """The fit of one unit, whose line is fixed terms plus the effects of each row's groups."""

    pooled: Solution  # least squares without groups, which decides rank; with our coefficients

    @abstractmethod
    def effect_means(self) -> list[tuple[Labels, np.ndarray]]:
        """Return each grouping column's estimated effects, (G, q)."""

    @property
    def kept(self) -> np.ndarray:
        return self.pooled.kept

    def linear_coef(self) -> np.ndarray:
        return self.pooled.coef

    def unpredictable(self, future: Future) -> np.ndarray | None:
        return self.pooled.unpredictable(future.x)

    def _by_group(self, rows: Sample | Future) -> dict[str, np.ndarray]:
        """Return what each grouping column's effects add to the rows, named as components."""
        parts, columns = {}, codes_and_columns(rows.groupings)
        for (labels, mean), (codes, z) in zip(self.effect_means(), columns, strict=True):
            effects = look_up(mean, labels.locate(codes))
            parts[f"effects[{labels.name}]"] = np.einsum("...q,...q->...", z, effects)
        return parts

    def other_components(self, sample: Sample, horizon: Horizon | None) -> dict[str, np.ndarray]:
        return self._by_group(sample) if horizon is None else {}

    def future_components(self, future: Future) -> dict[str, np.ndarray]:
        return self._by_group(future)

    def fixed_part(self, sample: Sample) -> np.ndarray:
        """Return the line without the groups' effects, (S, T)."""
        return sample.design.dot(np.broadcast_to(self.pooled.coef, sample.design.shape[::2]))

    def fitted(self, sample: Sample) -> np.ndarray:
        return self.fixed_part(sample) + sum(self._by_group(sample).values())

    def future_mean(self, future: Future) -> np.ndarray:
        """Return the line at a future's rows, (C, S, H)."""
        return future.dot(self.pooled.coef) + sum(self._by_group(future).values())
