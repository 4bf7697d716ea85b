"""The batched least-squares kernel, which every linear fit goes through.

Gram matrices are fast but square the condition number. So the kernel measures how many digits
each series would lose, and then refines its solution or solves it again by QR.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.linalg.design import Design, Slab
from tslm.linalg.factor import (
    diagonal,
    invert_columns,
    invert_gram,
    squared_times,
    times,
    transposed_times,
)
from tslm.linalg.moments import Centred, Moments

# Variance inflation past which the coefficients are refined, and past which QR is used.
REFINE_INFLATION = 1e3
QR_INFLATION = 1e6
# On this few values QR costs little, so it is used at the first sign of collinearity.
_SMALL_PROBLEM, _SMALL_QR_INFLATION = 20_000, 200.0
# A residual sum of squares under this share of the sums that it came from has lost digits.
CANCELLATION = 1e-5
_ROUNDING = 32 * np.finfo(np.float64).eps
_EXACT_SHARE = 1e-20


@dataclass(frozen=True)
class Solution:
    """Least-squares results for S series."""

    coef: np.ndarray  # (S, k), 0 for a dropped column
    kept: np.ndarray  # (1|S, k) bool
    centre: np.ndarray  # (1|S, k)
    root: np.ndarray  # (1|S, k, k); (X - centre) @ root has orthonormal or zero columns
    # Like root, where columns were dropped: (x - centre) @ null is 0 if x can be predicted.
    null: np.ndarray | None
    rss: np.ndarray  # (S,), weighted; exactly 0 when residuals are at rounding level
    tss: np.ndarray  # (S,), about the mean if there is an intercept

    @property
    def rank(self) -> np.ndarray:
        """The number of columns kept, (S,)."""
        return np.broadcast_to(self.kept.sum(axis=1), self.rss.shape)

    def whiten(self, x: np.ndarray) -> np.ndarray:
        """Map rows (..., 1|S, T, k) to rows z for which z z' is x (X'WX)^-1 x'."""
        # BLAS takes only matrices that lie together in memory.
        return (x - self.centre[:, None]) @ np.ascontiguousarray(self.root)

    def covariance_root(self) -> np.ndarray:
        """Return A, (1|S, k, k), with A A' = (X'WX)^-1."""
        root = np.broadcast_to(
            self.root, (max(len(self.root), len(self.centre)), *self.root.shape[1:])
        ).copy()
        root[:, :1] -= self.centre[:, None] @ self.root
        return root

    def leverage(self, design: Design, weights: np.ndarray) -> np.ndarray:
        """Return the diagonal of the hat matrix, (1|S, T), for the fit's design and weights."""
        return design.map(lambda _, slab: _white_lengths(self, slab)) * weights

    def unpredictable(self, x: np.ndarray) -> np.ndarray | None:
        """Mark, (..., S, T, k), each dropped column whose tie to the others rows x break."""
        if self.null is None:
            return None
        centred = x - self.centre[:, None]
        size = (np.abs(centred) + 1e-6 * np.abs(self.centre[:, None])) @ np.abs(self.null)
        return np.abs(centred @ self.null) > 1e-6 * size


def _white_lengths(solution: Solution, slab: Slab) -> np.ndarray:
    """Return the squared lengths of whitened rows, (1|S, T), without a dense design."""
    is_own, root = slab.is_own, solution.root
    centre = solution.centre if slab.shift is None else solution.centre - slab.shift
    shared = slab.shared - centre[0, ~is_own, None]
    on_shared = root[:, ~is_own].swapaxes(1, 2)
    # One centre serves all series: what is left of theirs moves to the constant's weight.
    if (left := (centre - centre[:1])[:, ~is_own]).any():
        on_shared = np.broadcast_to(on_shared, (len(left), *on_shared.shape[1:])).copy()
        on_shared[:, :, 0] -= np.einsum("skj,sj->sk", on_shared, left)

    def product(weights: np.ndarray) -> np.ndarray:
        flat = weights.reshape(len(weights) * weights.shape[1], len(shared)) @ shared
        return flat.reshape(*weights.shape[:2], shared.shape[1])

    first = int(np.append(is_own, True).argmax())
    # The root is triangular, so columns before the first own one are whitened without any such.
    leading = on_shared[:, :first]
    is_common = (leading[-1] == leading[0]).all() and (leading == leading[0]).all()
    white = product(leading[:1] if is_common else leading)
    lengths = np.einsum("skt,skt->st", white, white)
    if first == len(is_own):
        return lengths
    on_own = np.ascontiguousarray(root[:, is_own, first:].swapaxes(1, 2))
    white = on_own @ (slab.own - centre[:, is_own, None])
    white += product(on_shared[:, first:])
    return lengths + np.einsum("skt,skt->st", white, white)


@dataclass
class Work:
    """A solution in centred coordinates, with the series on the last axis."""

    inverse: np.ndarray  # (k, k, 1|S)
    kept: np.ndarray  # (k, 1|S)
    coef: np.ndarray  # (k, S)
    rss: np.ndarray  # (S,)
    n_common: int = 0  # leading rows of `inverse` that all series share

    def step(self, cross: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (X'X)^-1 `cross`, and the sum of squares that it explains."""
        effects = times(self.inverse, cross, self.n_common) * self.kept
        coef = transposed_times(self.inverse, effects, self.n_common)
        return coef, np.einsum("as,as->s", effects, effects)


def solve(design: Design, y: np.ndarray, weights: np.ndarray) -> Solution:
    """Fit every series of a block by weighted least squares.

    Args:
        design: The matrices, (S, T, k).
        y: Responses, (S, T); anything, even NaN, where the weight is 0.
        weights: Precisions or a boolean mask, (1|S, T), with 0 for slots to leave out.
    """
    problem = Centred.of(design, y, weights)
    moments = problem.moments()
    work, inflation, cancelled = solve_gram(moments)
    is_small = np.prod(design.shape) < _SMALL_PROBLEM
    doubtful = np.flatnonzero(inflation > (_SMALL_QR_INFLATION if is_small else QR_INFLATION))
    if len(doubtful):
        _solve_by_qr(problem, _floor(moments), work, doubtful)
    if len(doubtful) or cancelled.any() or (inflation > REFINE_INFLATION).any():
        _refine(problem, work)
    return to_solution(moments, work)


def solve_moments(moments: Moments) -> tuple[Solution, np.ndarray]:
    """Solve from sums alone, as rolling fits and searches do.

    Also returns a mask, (S,), of the results that may be good to fewer than ten digits. Fit those
    again with `solve`.
    """
    work, inflation, cancelled = solve_gram(moments)
    return to_solution(moments, work), cancelled | (inflation > QR_INFLATION / 10)


def _floor(moments: Moments) -> np.ndarray:
    """The sum of squares, (k, 1|S), that rounding alone gives each centred column."""
    if not moments.intercept:
        return np.zeros((len(moments.xx), 1))
    centre = moments.centre if moments.xx.shape[2] > 1 else np.abs(moments.centre).max(0)[None]
    return (_ROUNDING * centre.T) ** 2 * moments.xx[0, 0]


def solve_gram(moments: Moments) -> tuple[Work, np.ndarray, np.ndarray]:
    """Return the solution, each series' largest variance inflation, and where rss lost digits."""
    squares = diagonal(moments.xx)
    inverse, kept = invert_gram(moments.xx, _floor(moments), moments.n_common)
    work = Work(inverse, kept, moments.xy, moments.yy, moments.n_common)
    work.coef, explained = work.step(moments.xy)
    work.rss = moments.yy - explained
    # How much larger than each column the parts are that cancel to give what is new in it.
    parts = squared_times(inverse, squares, moments.n_common)
    if not kept.all():
        parts = np.where(kept, parts, 1e3 * parts / np.where(squares > 0, squares, np.inf))
    inflation = np.broadcast_to(parts.max(axis=0, initial=0.0), work.rss.shape)
    size = moments.yy + (work.coef**2 * squares).sum(axis=0)
    return work, inflation, work.rss < CANCELLATION * size


def _solve_by_qr(problem: Centred, floor: np.ndarray, work: Work, series: np.ndarray) -> None:
    n_series, _, k = problem.design.shape
    weights = problem.weights if len(problem.weights) == 1 else problem.weights[series]
    upper = np.zeros((len(series), 0, k + 1))
    for slots, slab in problem.design.take(series).slabs():
        rows = np.empty((len(series), slots.stop - slots.start, k + 1))
        rows[:, :, :k], rows[:, :, k] = slab.dense(), problem.y[series, slots]
        rows *= np.sqrt(weights[:, slots, None])
        upper = np.asarray(np.linalg.qr(np.concatenate([upper, rows], axis=1), mode="r"))
    floor = np.broadcast_to(floor, (k, n_series))[:, series]
    inverse, kept, effects, work.rss[series] = invert_columns(upper, floor)
    work.coef[:, series] = np.einsum("abs,as->bs", inverse, effects)
    if work.inverse.shape[2] == 1:
        work.inverse, work.kept = inverse[:, :, :1], kept[:, :1]
    else:
        work.inverse[:, :, series], work.kept[:, series] = inverse, kept
        work.n_common = 0


def _refine(problem: Centred, work: Work) -> None:
    """Take one step of iterative refinement, and get rss from the residuals themselves."""
    cross, rss = np.zeros(work.coef.shape), np.zeros(work.rss.shape)
    for slots, slab in problem.design.slabs():
        residuals = problem.y[:, slots] - slab.dot(work.coef.T)
        weighted = residuals * problem.weights[:, slots]
        cross += slab.cross(weighted).T
        rss += np.einsum("st,st->s", weighted, residuals)
    correction, explained = work.step(cross)
    work.coef, work.rss = work.coef + correction, rss - explained


def to_solution(moments: Moments, work: Work) -> Solution:
    """Move a solution back from the centre, and recognise exact fits."""
    coef, tss = np.ascontiguousarray(work.coef.T), moments.yy
    rounded = moments.yy + (work.coef**2 * diagonal(moments.xx)).sum(axis=0)
    if moments.intercept:
        total = moments.xx[0, 0]
        at_centre = coef * moments.centre
        rounded = rounded + total * (moments.y_centre**2 + (at_centre**2).sum(axis=1))
        coef[:, 0] += moments.y_centre - at_centre.sum(axis=1)
        tss = tss - moments.xy[0] ** 2 / np.where(total > 0, total, 1.0)
    noise = _ROUNDING**2 * rounded
    tss = np.where(tss > noise, tss, 0.0)
    rss = np.where(work.rss > noise + _EXACT_SHARE * tss, work.rss, 0.0)
    root, kept, null = work.inverse.transpose(2, 1, 0), work.kept.T, None
    if not kept.all():
        root, null = root * kept[:, None], root * ~kept[:, None]
    return Solution(coef, kept, moments.centre, root, null, rss, tss)
