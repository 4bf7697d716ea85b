"""Tests of a least-squares model that regress its residuals on something else.

Each returns a statistic and a p-value, both (S,), which are NaN where the test does not apply.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from tslm import limits
from tslm.estimators.inputs import Sample
from tslm.estimators.least_squares import LeastSquaresFit
from tslm.linalg import Design, Slab, Solution, solve
from tslm.linalg.widening import between, slab_at, widened

Outcome = tuple[np.ndarray, np.ndarray]

_WHITE_VALUES = 4_000_000


@dataclass(frozen=True)
class Regression:
    """A fit to the rows of a sample, with what all the tests need."""

    sample: Sample
    residuals: np.ndarray  # (S, T), 0 in slots that are not used
    rss: np.ndarray  # (S,); NaN for an exact or failed fit
    rank: np.ndarray

    @classmethod
    def of(cls, fit: LeastSquaresFit, sample: Sample, innovations: np.ndarray) -> Regression:
        """Gather the parts, given the fit's innovations."""
        rss, rank = fit.solution.rss, fit.solution.rank
        residuals = innovations if sample.used.all() else np.where(sample.used, innovations, 0.0)
        return cls(sample, residuals, np.where((rss > 0) & (sample.n > rank), rss, np.nan), rank)

    @property
    def squares(self) -> np.ndarray:
        """Weighted squared residuals, (S, T), whose mean should not depend on the predictors."""
        squares = self.residuals**2
        return squares if self.sample.weights is None else squares * self.sample.precision

    def with_columns(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rss and the gain in rank when finite columns (S, m, T) join the model."""
        wider = widened(self.sample.design, columns)
        solution = solve(wider, self.residuals, self.sample.precision)
        return solution.rss, solution.rank - self.rank

    def f_test(self, rss: np.ndarray, added: np.ndarray) -> Outcome:
        """Test a larger model that has `added` more columns."""
        spare = self.sample.n - self.rank - added
        rss = np.where((added > 0) & (spare > 0), rss, np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = np.maximum(self.rss - rss, 0.0) / added / (rss / spare)
        return statistic, fdtrc(added, spare, statistic)


def breusch_godfrey(regression: Regression, order: int) -> Outcome:
    """Test for autocorrelation up to `order` steps. An absent earlier residual counts as 0."""
    sample, residuals = regression.sample, regression.residuals
    if order >= residuals.shape[1]:
        return np.full(len(residuals), np.nan), np.full(len(residuals), np.nan)
    if sample.weights is None:
        earlier = _lagged(residuals, sample.steps, order)
    else:
        root = np.sqrt(sample.precision)
        earlier = _lagged(residuals * root, sample.steps, order)
        earlier /= np.where(root > 0, root, 1.0)[:, None]
    rss, added = regression.with_columns(earlier)
    applies = (added > 0) & (sample.n > regression.rank + added)
    statistic = np.where(applies, sample.n * np.maximum(1 - rss / regression.rss, 0.0), np.nan)
    return statistic, chdtrc(added, statistic)


def _lagged(values: np.ndarray, steps: np.ndarray, order: int) -> np.ndarray:
    """Return the values 1 to `order` steps earlier, (S, order, T), or 0 where there is none."""
    lagged = np.zeros((len(values), order, values.shape[1]))
    for apart in range(1, order + 1):
        lag = steps[:, apart:] - steps[:, :-apart]
        if (lag == apart).all():
            lagged[:, apart - 1, apart:] = values[:, :-apart]
            continue
        lag = np.broadcast_to(lag, values[:, apart:].shape)
        series, slot = np.nonzero((lag > 0) & (lag <= order))
        lagged[series, lag[series, slot] - 1, slot + apart] = values[series, slot]
    return lagged


def reset(regression: Regression) -> Outcome:
    """Test whether squares and cubes of the fitted values improve the fit (Ramsey)."""
    sample = regression.sample
    fitted = np.where(sample.used, sample.y - regression.residuals, 0.0)
    size = np.abs(fitted).max(axis=1, keepdims=True, initial=0.0)
    if sample.design.intercept:
        # Centring changes nothing that the powers span, and keeps them apart.
        fitted -= fitted.sum(axis=1, keepdims=True) / np.maximum(sample.n, 1)[:, None]
        fitted *= sample.used
    spread = np.sqrt(np.einsum("st,st->s", fitted, fitted) / np.maximum(sample.n, 1))[:, None]
    fitted *= 1 / np.where(spread > 1e-13 * size, spread, np.inf)
    powers = np.empty((len(fitted), 2, fitted.shape[1]))
    np.multiply(fitted, fitted, out=powers[:, 0])
    np.multiply(powers[:, 0], fitted, out=powers[:, 1])
    return regression.f_test(*regression.with_columns(powers))


def chow(regression: Regression) -> Outcome:
    """Test whether the first floor(n/2) rows and the rest have the same coefficients."""
    sample = regression.sample
    count = np.cumsum(sample.used, axis=1)
    is_early = count <= count[:, -1:] // 2

    def fit(half: np.ndarray) -> Solution:
        weights = sample.precision * half
        is_needed = weights.any(axis=0)
        start, stop = int(is_needed.argmax()), len(is_needed) - int(is_needed[::-1].argmax())
        design = between(sample.design, start, stop)
        return solve(design, regression.residuals[:, start:stop], weights[:, start:stop])

    early, late = fit(is_early), fit(~is_early)
    return regression.f_test(early.rss + late.rss, early.rank + late.rank - regression.rank)


def breusch_pagan(regression: Regression) -> Outcome:
    """Test whether the variance moves with the predictors (Koenker's studentised form)."""
    sample = regression.sample
    if not sample.design.intercept:
        return np.full(len(sample.n), np.nan), np.full(len(sample.n), np.nan)
    return _variance_test(regression, *_explained(sample.design, regression.squares, sample.used))


def white(regression: Regression) -> Outcome:
    """Test whether the variance moves with the predictors, their squares and cross products."""
    sample, squares = regression.sample, regression.squares
    share, rank = np.full(len(squares), np.nan), np.zeros(len(squares), dtype=int)
    products = _product_design(sample.design, sample.used)
    n_series, n_slots, k = products.shape
    if k <= limits.WHITE_COLUMNS:
        length = max(1, _WHITE_VALUES // (k * max(k, n_slots)))
        for start in range(0, n_series, length):
            part = np.arange(start, min(start + length, n_series))
            used = sample.used if len(sample.used) == 1 else sample.used[part]
            design = _product_design(sample.design.take(part), used)
            share[part], rank[part] = _explained(design, squares[part], used)
    return _variance_test(regression, share, rank)


def _explained(design: Design, values: np.ndarray, used: np.ndarray) -> Outcome:
    """Return R squared and the rank of a regression of values on a design."""
    solution = solve(design, values, used)
    return 1 - solution.rss / np.where(solution.tss > 0, solution.tss, np.nan), solution.rank


def _variance_test(regression: Regression, share: np.ndarray, rank: np.ndarray) -> Outcome:
    n = regression.sample.n
    applies = (rank > 1) & (n > rank) & (regression.rss > 0)
    statistic = np.where(applies, n * np.maximum(share, 0.0), np.nan)
    return statistic, chdtrc(rank - 1, statistic)


def _product_design(design: Design, used: np.ndarray) -> Design:
    """Return a constant, the columns and their products, but for those that dummies make void."""
    n_series, n_slots, k = design.shape
    is_dummy, overlap = np.ones(k, dtype=bool), np.zeros((k, k))
    total = np.zeros((n_series, k))
    for slots, slab in design.slabs():
        # Beside a constant, a shift changes nothing that the products span.
        slab = Slab(slab.shared, slab.own, slab.is_own)
        x = slab.dense().reshape(-1, k)
        is_dummy &= ((x == 0) | (x == 1)).all(axis=0)
        nonzero = (x != 0).astype(np.float32)
        overlap += nonzero.T @ nonzero
        total += slab.cross(np.broadcast_to(used[:, slots], (n_series, slab.shared.shape[1])) * 1.0)
    count = np.broadcast_to(used.sum(axis=1), n_series)
    own_centre = total / np.maximum(count, 1)[:, None] * ~is_dummy
    shared_centre = total.sum(axis=0) / max(count.sum(), 1) * ~is_dummy
    wanted = ~(is_dummy[:, None] & is_dummy & ((overlap == 0) | np.eye(k, dtype=bool)))
    first = int(design.intercept)
    pairs = np.argwhere(np.triu(wanted)[first:, first:])

    def build(slots: slice) -> Slab:
        slab = slab_at(design, slots)
        shared, own = iter(slab.shared), iter(slab.own.swapaxes(0, 1))
        columns = [
            next(own) - own_centre[:, j, None] if is_own else next(shared)[None] - shared_centre[j]
            for j, is_own in enumerate(slab.is_own)
        ][first:]
        constant = np.ones((1, slots.stop - slots.start))
        products = [columns[a] * columns[b] for a, b in pairs]
        return Slab.of([constant, *columns, *products], (n_series, constant.shape[1]))

    return Design((n_series, n_slots, 1 + k - first + len(pairs)), True, build)
