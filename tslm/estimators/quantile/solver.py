"""Minimise the check loss exactly, for every series of a block and several quantiles.

Weighted least squares brings a plane near the optimum. The simplex method then works on the rows
nearest to it, while the others only pull. A result stands once it is shown optimal on all rows;
until then, the band of rows widens. A problem is one series and one quantile.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.estimators.quantile.simplex import along, descend, summed
from tslm.linalg import Design, Solution, solve

_CHUNK_VALUES, _CHUNK_DESIGN_VALUES = 60_000, 4_000_000
_LONG_CHUNK_VALUES = 600_000
_BAND_ROWS = 4.0  # times sqrt(rows x columns)
_NEWTON_STEPS = 10
_MAX_ROUNDS = 8
# Ties are broken by moving each residual by this share of a typical one, for the pivots only.
_JITTER = 1e-9
# Of several optima, a pull this small picks one, the same whatever path leads there.
_PREFERENCE = 1e-6
_ROUNDING = 1e-13
_GOLDEN = (5**0.5 - 1) / 2


def check_loss(residuals: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
    """Sum the check loss over the last axis, for residuals that are 0 in unused slots."""
    return levels * residuals.sum(axis=-1) - np.minimum(residuals, 0.0).sum(axis=-1)


def masked_quantile(values: np.ndarray, used: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Return R's default quantiles, (B, P), of the used values (B, T), at p (1|B, P)."""
    ordered = np.sort(np.where(used, values, np.inf), axis=1)
    ordered[np.isinf(ordered[:, 0])] = 0.0
    last = np.maximum(used.sum(axis=1, keepdims=True) - 1, 0)
    position = np.broadcast_to(p * last, (len(values), p.shape[1]))
    low, high = (
        np.take_along_axis(ordered, end(position).astype(np.intp), 1) for end in (np.floor, np.ceil)
    )
    return low + position % 1 * (high - low)


@dataclass(frozen=True)
class _Problems:
    """B problems, with their designs both as given and whitened."""

    design: Design
    y: np.ndarray  # (B, T), 0 where not used
    used: np.ndarray  # (1|B, T)
    level: np.ndarray  # (B,)
    rows: np.ndarray  # (1|B, T, k): orthogonal columns of mean square 1, and 0 where not used
    back: np.ndarray  # (1|B, k, k): turns coefficients of `rows` into those of `design`
    kept: np.ndarray  # (1|B, k)
    size: np.ndarray  # (1|B, k): each column's largest value

    def take(self, some: np.ndarray, level: np.ndarray | None = None) -> _Problems:
        shared = (self.used, self.rows, self.back, self.kept, self.size)
        used, rows, back, kept, size = (a if len(a) == 1 else a[some] for a in shared)
        level = self.level[some] if level is None else level
        return _Problems(self.design.take(some), self.y[some], used, level, rows, back, kept, size)

    def residuals(self, coef: np.ndarray) -> np.ndarray:
        return (self.y - self.design.dot(coef)) * self.used

    def rounding(self, coef: np.ndarray) -> np.ndarray:
        """Return the size, (B, 1), under which a residual cannot be told from 0."""
        floor = 1e-9 * np.abs(self.y).max(axis=1, keepdims=True) + 1e-180
        return _ROUNDING * ((np.abs(coef) * self.size).sum(axis=1, keepdims=True) + floor)


def solve_quantiles(
    design: Design, y: np.ndarray, used: np.ndarray, start: Solution, levels: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Return coefficients (S, Q, k), and whether each series' were all shown optimal, (S,).

    `start` is the least-squares fit to the same rows.
    """
    (n_series, n_slots, k), n_levels = design.shape, len(levels)
    x, root_n = design.dense(), np.sqrt(used.sum(axis=1))[:, None, None]
    rows = start.whiten(x) * (used[:, :, None] * root_n)
    size = np.maximum(x.max(axis=1), -x.min(axis=1))
    back, y = start.covariance_root() * root_n, np.where(used, y, 0.0)
    whole = _Problems(design, y, used, np.zeros(n_series), rows, back, start.kept, size)

    coef = np.repeat(start.coef[:, None], n_levels, axis=1)
    if design.intercept:
        coef[:, :, 0] += masked_quantile(whole.residuals(start.coef), used, np.array([levels]))
    coef, is_solved = coef.reshape(n_series * n_levels, k), np.ones(n_series * n_levels, dtype=bool)
    band = int(_BAND_ROWS * np.sqrt(n_slots * k)) + 100
    band = band if 2 * band < n_slots else n_slots
    count = (_CHUNK_VALUES if band == n_slots else _LONG_CHUNK_VALUES) // n_slots
    if len(rows) > 1:
        count = min(count, _CHUNK_DESIGN_VALUES // max(n_slots * k, 1))
    for first in range(0, len(coef) if k else 0, max(count, 1)):
        some = np.arange(first, min(first + max(count, 1), len(coef)))
        problems = whole.take(some // n_levels, np.array(levels)[some % n_levels])
        near = coef[some] if band == n_slots else _approach(problems, coef[some], band)
        coef[some], is_solved[some] = _finish(problems, near, band)
    return coef.reshape(n_series, n_levels, k), is_solved.reshape(-1, n_levels).min(axis=1)


def _distances(problems: _Problems, residuals: np.ndarray) -> np.ndarray:
    """Return how far the coefficients are from carrying the plane across each row."""
    lengths = np.sqrt(np.einsum("btk,btk->bt", problems.rows, problems.rows))
    return (np.abs(residuals) + (lengths == 0) * 1e150) / np.maximum(lengths, 1e-150)


def _approach(problems: _Problems, coef: np.ndarray, band: int) -> np.ndarray:
    """Take Newton steps, whose curvature comes from the rows near the plane."""
    residuals, level = problems.residuals(coef), problems.level
    loss, reach = check_loss(residuals, level), np.ones(len(coef))
    active = np.arange(len(coef))
    for _ in range(_NEWTON_STEPS):
        gaps = np.abs(residuals)
        width = np.partition(np.where(problems.used, gaps, np.inf), band, axis=1)[:, band, None]
        width = np.where(np.isfinite(width), width, 0.0)
        # The floor keeps a step finite in directions that no near row speaks for.
        weights = (gaps <= width) + 0.05 * band / gaps.shape[1]
        response = 2 * width * (level[:, None] - (residuals < 0)) / weights
        step = solve(problems.design, response, weights * problems.used).coef * problems.kept
        trial = coef[active] + reach[:, None] * step
        moved = problems.residuals(trial)
        reached = check_loss(moved, level)
        is_better = reached < loss
        coef[active[is_better]], residuals[is_better] = trial[is_better], moved[is_better]
        # So small a change means a step that was short beside the band's width.
        rest = np.flatnonzero(np.abs(loss - reached) > 0.02 * band * width[:, 0] * reach)
        if not len(rest):
            break
        loss = np.minimum(loss, reached)[rest]
        reach = np.where(is_better, np.minimum(2 * reach, 1.0), reach / 4)[rest]
        if len(rest) < len(active):
            problems, active, residuals = problems.take(rest), active[rest], residuals[rest]
            level = problems.level
    return coef


def _finish(problems: _Problems, coef: np.ndarray, band: int) -> tuple[np.ndarray, np.ndarray]:
    """Pivot on ever wider bands of rows, until each problem's vertex is optimal on all of them."""
    is_solved, active = np.zeros(len(coef), dtype=bool), np.arange(len(coef))
    for _ in range(_MAX_ROUNDS):
        coef[active], is_solved[active] = _pivot(problems, coef[active], band)
        rest = np.flatnonzero(~is_solved[active])
        if not len(rest):
            break
        problems, active, band = problems.take(rest), active[rest], band * 3
    return coef, is_solved


def _typical(problems: _Problems, residuals: np.ndarray) -> np.ndarray:
    """Return the median size, (B, 1), of the residuals, or of a sample of a long series'."""
    some = slice(None, None, 1 + residuals.shape[1] // 2_000)
    return masked_quantile(np.abs(residuals[:, some]), problems.used[:, some], np.array([[0.5]]))


def _pivot(problems: _Problems, coef: np.ndarray, band: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the best vertex for a band of rows, and whether it is the best for all rows."""
    rows, (n_problems, k) = problems.rows, coef.shape
    each, kept = np.arange(n_problems)[:, None], np.broadcast_to(problems.kept, coef.shape)
    residuals = problems.residuals(coef)
    jitter = np.maximum(_JITTER * _typical(problems, residuals), 0.01 * problems.rounding(coef))
    shaken = residuals + jitter * (np.random.default_rng(0).random(residuals.shape[1]) - 0.5)

    total = summed(rows, np.ones((len(rows), rows.shape[1])))
    n = np.maximum(problems.used.sum(axis=1, keepdims=True), 1)
    preference = total / n + 0.1 / k * np.sin(np.arange(1, k + 1) ** 2 * _GOLDEN) * kept
    pull = problems.level[:, None] * total - _PREFERENCE * preference
    if band < residuals.shape[1]:
        near = np.argpartition(_distances(problems, shaken), band, axis=1)[:, :band]
        below = shaken < 0
        below[each, near] = False
        near_rows = rows[each if len(rows) > 1 else 0, near]
        vertex = descend(near_rows, shaken[each, near], pull - summed(rows, below), kept)
        below[each, near] = vertex.below
        basis = near[each, vertex.basis]
    else:
        vertex = descend(rows, shaken, pull, kept)
        below, basis = vertex.below, vertex.basis

    # Put the plane through the basis rows' true responses; the second pass removes rounding.
    inverse = vertex.inverse * (kept & vertex.is_optimal[:, None])[:, :, None]
    for _ in range(2):
        coef = coef + along(problems.back, summed(inverse, residuals[each, basis]))
        residuals = problems.residuals(coef)

    # The proof of optimality: every row is on its side, and dual values from 0 to 1 balance them.
    rounding = problems.rounding(coef)
    slack = 10 * (_JITTER * _typical(problems, residuals) + rounding)
    is_placed = (residuals * (2.0 * below - 1.0) <= slack).all(axis=1)
    pull = pull - summed(rows, below)
    dual = along(inverse, pull)
    dual += along(inverse, pull - summed(rows[each if len(rows) > 1 else 0, basis], dual))
    is_balanced = (np.abs(dual - 0.5) <= 0.5 + _PREFERENCE).all(axis=1)
    coef[np.abs(coef) * problems.size < 0.01 * rounding] = 0.0
    return coef, vertex.is_optimal & is_placed & is_balanced
