"""The percentile score: twice the mean pinball loss at percentiles 1 to 99, which estimates CRPS.

For a t distribution the score is a sum of the standard quantiles, weighted by which side of them
the outcome is on. So it can be read from running sums, and so can its power series under a log.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from tslm.distributions import Distribution, Linear, Student, Transformed
from tslm.formula.maps import Affine
from tslm.formula.transform import Transform

PERCENTILES = np.arange(1, 100) / 100
_CHUNK_VALUES = 2_000_000
# From this many degrees of freedom on, a polynomial in 1 / df gives t quantiles to rounding.
_SMOOTH_DF, _DEGREE = 10.0, 12
# The power series pays while its argument is this small, and a table serves this many cells.
_WIDEST_EXPONENT, _CELLS_PER_TABLE = 5.0, 20


def percentile_score(distribution: Distribution, y: np.ndarray) -> np.ndarray:
    """Score outcomes y, (C, S, H); NaN where y or the forecast is."""
    inner, transform = distribution, None
    if isinstance(distribution, Transformed):
        inner, transform = distribution.inner, distribution.transform
    if isinstance(inner, Linear):
        inner = inner.marginal
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        if isinstance(inner, Student) and (transform is None or isinstance(transform, Transform)):
            return _student_score(inner, transform, y) * (2 / len(PERCENTILES))
        total = sum(_pinball(distribution.quantile(p), p, y) for p in _in_chunks(PERCENTILES, y))
    return np.asarray(total) * (2 / len(PERCENTILES))


def _in_chunks(values: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    return np.array_split(values, min(len(values), len(values) * y.size // _CHUNK_VALUES + 1))


def _pinball(quantiles: np.ndarray, p: np.ndarray, y: np.ndarray) -> np.ndarray:
    gap = y - quantiles
    return (gap * (p[:, None, None, None] - (gap < 0))).sum(axis=0)


@cache
def _quantile_polynomial() -> np.ndarray:
    from scipy.special import stdtrit

    nodes = chebyshev.chebpts1(_DEGREE + 1)
    values = stdtrit(2 * _SMOOTH_DF / (nodes[:, None] + 1), PERCENTILES)
    return chebyshev.chebfit(nodes, values, _DEGREE)


def _standard_percentiles(df: np.ndarray) -> np.ndarray:
    """Return the percentiles of t, (n, 99), for n degrees of freedom that may be infinite."""
    from scipy.special import stdtrit

    position = 2 * _SMOOTH_DF / np.maximum(df, _SMOOTH_DF) - 1
    table = chebyshev.chebvander(position, _DEGREE) @ _quantile_polynomial()
    table[df < _SMOOTH_DF] = stdtrit(df[df < _SMOOTH_DF, None], PERCENTILES)
    table[:, 49] = 0.0
    return table


def _student_score(student: Student, transform: Transform | None, y: np.ndarray) -> np.ndarray:
    """Sum the pinball losses of a t distribution, back-transformed or not."""
    df, row = np.unique(np.inf if student.df is None else student.df, return_inverse=True)
    table, row = _standard_percentiles(df), row.reshape(1, -1, 1)
    loc, scale = student.loc, student.scale
    if transform is None:
        place = _rank(table, row, (y - loc) / scale)
        return _below_less_above(place, y - loc) - scale * _weighted_sums(table).take(place)
    rate = _log_rate(transform)
    growth = scale * (np.nan if rate is None else rate)
    widest = np.fmax.reduce(growth * table[row, -1], axis=None)
    if widest <= _WIDEST_EXPONENT and y.size >= _CELLS_PER_TABLE * len(df):
        median = transform.inverse(loc)
        place = _rank(table, row, (transform.forward(y) - loc) / scale)
        height = median - transform.inverse(np.full((1, 1, 1), -np.inf))
        series = _exponential_sums(table, place, growth, float(widest))
        return _below_less_above(place, y - median) - height * series
    total = np.zeros(y.shape)
    for some in _in_chunks(np.arange(len(PERCENTILES)), y):
        standard = np.where(transform.increasing, 1.0, -1.0) * table.T[some][:, row]
        total += _pinball(transform.inverse(loc + scale * standard), PERCENTILES[some], y)
    return total


def _log_rate(transform: Transform) -> np.ndarray | float | None:
    """Return c if the response is a + b exp(c u) with b and c positive."""
    curved = [at for at, step in enumerate(transform.maps) if not isinstance(step, Affine)]
    if len(curved) != 1 or not np.all(transform.maps[curved[0]].is_log):
        return None
    if not all(np.all(step.increasing) for step in transform.maps):
        return None
    rate: np.ndarray | float = 1.0
    for step in transform.maps[curved[0] + 1 :]:
        rate = rate * step.inverse_derivatives(np.zeros(()))[0]
    return rate


def _rank(table: np.ndarray, row: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Return 128 times each cell's row, plus the count of that row's percentiles below z."""
    padded = np.full((len(table), 128), np.inf)
    padded[:, 1:100] = table
    place = np.broadcast_to(row * 128, z.shape).copy()
    for stride in (64, 32, 16, 8, 4, 2, 1):
        place += stride * (padded.ravel()[stride:].take(place) < z)
    return place


def _weighted_sums(values: np.ndarray) -> np.ndarray:
    """Sum values (n, 99) with the weights p - [y < quantile], for each rank of y; (n, 128)."""
    sums = np.zeros((len(values), 128))
    np.cumsum(values, axis=1, out=sums[:, 1:100])
    sums += (values @ (PERCENTILES - 1))[:, None]
    return sums


def _below_less_above(place: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """Multiply a gap by the sum of the weights."""
    return ((place & 127) - 49.5) * gap


def _exponential_sums(
    table: np.ndarray, place: np.ndarray, growth: np.ndarray, widest: float
) -> np.ndarray:
    """Sum the weights times exp(growth t) - 1 over the standard percentiles t."""
    terms, size = [table], 1.0
    while size > 1e-14:
        terms.append(terms[-1] * table / (len(terms) + 1))
        size *= widest / len(terms)
    total = np.zeros(place.shape)
    for term in reversed(terms):
        total += _weighted_sums(term).take(place)
        total *= growth
    return total
