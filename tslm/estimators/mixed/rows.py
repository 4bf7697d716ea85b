"""The rows of one fitting unit, and what each group's rows say about its effects.

Shapes: n rows, G groups, q effects in each group, m other columns.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from tslm.errors import FitError
from tslm.estimators.common import used_rows
from tslm.estimators.inputs import Sample
from tslm.estimators.mixed.groups import Labels, by_factor
from tslm.linalg import Design, Solution, solve

# A direction with less than this share of a group's sum of squares is not seen in that group.
_UNSEEN = 1e-13
# Shares of the response's sum of squares. Data without noise are given a trace of it, as the
# ratio of the variances would otherwise be infinite.
_NO_NOISE, _MADE_UP_NOISE = 1e-14, 1e-11


@dataclass(frozen=True)
class GroupFactor:
    """All the `(x | g)` terms of one column g. Effects of different terms are independent."""

    labels: Labels
    codes: np.ndarray  # (n,), among the groups that have rows
    z: np.ndarray  # (n, q)

    @property
    def terms(self) -> list[slice]:
        """The columns of each term."""
        return end_to_end(np.bincount(self.labels.term_of).tolist())

    @property
    def size(self) -> int:
        """The number of effects, G q."""
        return len(self.labels.levels) * self.z.shape[1]

    def spread_out(self, values: np.ndarray) -> Any:
        """Put each row's values (n, q) in its own group's columns of a sparse (n, G q) matrix."""
        from scipy.sparse import csr_array

        n, q = values.shape
        columns = (self.codes[:, None] * q + np.arange(q)).ravel()
        return csr_array((values.ravel(), columns, np.arange(n + 1) * q), shape=(n, self.size))

    def orthogonalise(self, z: np.ndarray) -> tuple[Any, np.ndarray]:
        """Factor each group's rows of z as Q R; return all Q, sparse (n, G q), and R, (G, q, q).

        Where a group has too few rows to tell its effects apart, Q and R are padded with zeros.
        """
        q = z.shape[1]
        squares, axes = np.linalg.eigh((self.spread_out(z).T @ z).reshape(-1, q, q))
        seen = squares > _UNSEEN * squares[:, -1:]
        lengths = np.sqrt(np.where(seen, squares, 1.0))
        unit = np.einsum("nq,nqa->na", z, (axes * (seen / lengths)[:, None])[self.codes])
        return self.spread_out(unit), (axes * (seen * lengths)[:, None]).swapaxes(1, 2)


@dataclass(frozen=True)
class UnitRows:
    """The used rows of one fitting unit."""

    x: np.ndarray  # (n, k)
    y: np.ndarray
    weights: np.ndarray
    intercept: bool
    factors: tuple[GroupFactor, ...]
    spread: np.ndarray | None

    @classmethod
    def of(cls, sample: Sample) -> UnitRows:
        """Gather the rows of all the series of a block."""
        factors = []
        for name, terms in by_factor(sample.groupings).items():
            seen, codes = np.unique(used_rows(sample, terms[0].codes), return_inverse=True)
            levels = tuple(terms[0].levels[code] for code in seen.tolist())
            term_of = tuple(j for j, term in enumerate(terms) for _ in term.names)
            names = tuple(column for term in terms for column in term.names)
            z = np.hstack([used_rows(sample, term.z) for term in terms])
            factors.append(GroupFactor(Labels(name, levels, seen[None], names, term_of), codes, z))
        return cls(
            used_rows(sample, sample.design.dense()),
            used_rows(sample, sample.y),
            used_rows(sample, sample.precision).astype(np.float64),
            sample.design.intercept,
            tuple(factors),
            None if sample.spread is None else used_rows(sample, sample.spread),
        )

    def least_squares(self) -> Solution:
        """Fit the rows as one series, ignoring their groups."""
        return least_squares(self.x, self.y, self.weights, self.intercept)


def least_squares(x: np.ndarray, y: np.ndarray, weights: np.ndarray, intercept: bool) -> Solution:
    """Run the kernel on one matrix (n, k)."""
    return solve(Design.from_dense(x[None], 1, intercept), y[None], weights[None])


def no_solution(k: int) -> Solution:
    """Return what stands in for the fit of a unit that failed."""
    zeros = np.zeros((1, k))
    return Solution(zeros, zeros == 0, zeros, np.zeros((1, k, k)), None, np.zeros(1), np.zeros(1))


def check_factor(factor: GroupFactor) -> None:
    """Refuse effects whose variance no data could show."""
    name, effects, n = factor.labels.name, factor.labels.effects, len(factor.codes)
    if len(factor.labels.levels) < 2:
        raise FitError(
            f"{name} has only one group with usable rows, and effects by group need at least "
            f"two; leave out the term with | {name}"
        )
    if not effects:
        raise FitError(f"nothing varies by {name}; write (1 | {name}) or (x | {name})")
    kept = least_squares(factor.z, np.zeros(n), np.ones(n), _has_constant(factor.z)).kept[0]
    if not kept.all():
        raise FitError(
            f"the effect {effects[int(kept.argmin())]} by {name} repeats its other effects; "
            f"leave it out. Independent effects are written (1 | {name}) + (0 + x | {name})"
        )


def _has_constant(z: np.ndarray) -> bool:
    return bool((z[:, 0] == 1).all())


def standardiser(
    factor: GroupFactor, whiten: bool, centred: tuple[bool, ...] | None = None
) -> np.ndarray:
    """Return T, (q, q), for which z T has columns of size 1; effects on z are T times theirs.

    Columns mix only within a term. They are made orthogonal, or else just centred where the term
    has a constant, unless `centred` is False for it.
    """
    basis = np.zeros((factor.z.shape[1],) * 2)
    for number, term in enumerate(factor.terms):
        z = factor.z[:, term]
        if whiten:
            mixing = np.linalg.inv(np.linalg.qr(z, mode="r"))
        else:
            mixing = np.eye(z.shape[1])
            if _has_constant(z) and (centred is None or centred[number]):
                mixing[0, 1:] = -z[:, 1:].mean(axis=0)
        basis[term, term] = mixing / np.sqrt(((z @ mixing) ** 2).mean(axis=0))
    return basis


def split(basis: Any, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the coordinates (G q, m) of columns on the groups' Q, and what is left, (n, m)."""
    along = basis.T @ columns
    return along, columns - basis @ along


def made_up_noise(within: np.ndarray, y: np.ndarray) -> float:
    """Return a sum of squares to add to y's, the last of some products within groups.

    It is 0 unless the other columns and the groups leave no noise at all.
    """
    coef = np.linalg.lstsq(within[:-1, :-1], within[:-1, -1], rcond=1e-13)[0]
    left, total = within[-1, -1] - coef @ within[:-1, -1], float(y @ y)
    return _MADE_UP_NOISE * total if left < _NO_NOISE * total else 0.0


def end_to_end(sizes: Iterable[int], start: int = 0) -> list[slice]:
    """Return the places of parts of some sizes, laid one after another."""
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=start))]
