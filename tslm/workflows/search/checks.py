"""Residual tests and collinearity of many candidates, which are fitted as if they were series."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.special import fdtrc

from tslm.estimators.diagnostics.battery import Battery
from tslm.estimators.diagnostics.influence import variance_inflation
from tslm.estimators.inputs import Sample
from tslm.estimators.least_squares import LeastSquaresFit
from tslm.linalg import Design, Slab, solve
from tslm.workflows.search.menu import Menu

_BATCH_VALUES = 600_000


def check_candidates(
    menu: Menu, sample: Sample, chosen: np.ndarray, tests: Sequence[str], alpha: float
) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
    """Test candidates (S, N, most terms). Yield each batch's flat places and columns."""
    n_series, n_each, _ = chosen.shape
    chosen = chosen.reshape(n_series * n_each, chosen.shape[2]).astype(int)
    kept = np.broadcast_to(np.arange(menu.n_kept), (len(chosen), menu.n_kept))
    terms = np.hstack([kept, np.where(chosen < 0, -1, chosen + menu.n_kept)])
    widths = np.array([*(len(term.columns) for term in menu.terms), 0])
    stops = np.array([term.stop for term in menu.terms], dtype=int)
    is_own_past = [menu.program.response.name in term.predictors for term in menu.terms]
    response_lags = (widths * [*is_own_past, False])[terms].sum(axis=1)
    rows = np.ascontiguousarray(sample.design.dense().swapaxes(1, 2))

    shapes, shape_of = np.unique(widths[terms], axis=0, return_inverse=True)
    for number, shape in enumerate(shapes):
        alike, shape = np.flatnonzero(shape_of.ravel() == number), shape[shape > 0]
        edges = np.cumsum([menu.intercept, *shape])
        spans = [np.arange(a, b) for a, b in pairwise(edges)]
        term_of = np.repeat(np.arange(len(shape)), shape)
        # A term's columns go in last first, so that a level which others make void is its baseline.
        back = np.arange(edges[0], edges[-1]) - edges[term_of] + 1
        length = max(1, _BATCH_VALUES // ((edges[-1] + 3) * max(rows.shape[2], edges[-1])))
        for start in range(0, len(alike), length):
            places = alike[start : start + length]
            part = _sample_of(
                sample, rows, places // n_each, stops[terms[places][:, term_of]] - back
            )
            fit = LeastSquaresFit(solve(part.design, part.y, part.precision), part.n)
            yield places, _columns(Battery(fit, part, response_lags[places]), spans, tests, alpha)


def _sample_of(sample: Sample, rows: np.ndarray, series: np.ndarray, columns: np.ndarray) -> Sample:
    """Return a sample of series (N,), each with its own columns (N, k) of rows (1|S, p, T)."""

    def of_series(values: np.ndarray) -> np.ndarray:
        return values if len(values) == 1 else values[series]

    first = int(sample.design.intercept)
    own = rows[series[:, None] % len(rows), columns]
    is_own = np.arange(first + columns.shape[1]) >= first

    def build(slots: slice) -> Slab:
        return Slab(rows[0, :first, slots], own[:, :, slots], is_own)

    return Sample(
        design=Design((len(series), rows.shape[2], len(is_own)), bool(first), build),
        names=(),
        y=sample.y[series],
        used=of_series(sample.used),
        steps=of_series(sample.steps),
        last=sample.last[series],
        calendar=sample.calendar,
        weights=None if sample.weights is None else sample.weights[series],
    )


def _columns(
    battery: Battery, terms: list[np.ndarray], tests: Sequence[str], alpha: float
) -> dict[str, np.ndarray]:
    fit, columns = battery.estimate, {}
    assert isinstance(fit, LeastSquaresFit)
    passed = fit.n > fit.solution.rank
    for test in tests:
        columns[f"{test}_stat"], columns[f"{test}_pvalue"] = _, p_value = battery.run(test)
        passed = passed & ~(p_value < alpha)
    inflation, _ = variance_inflation(fit.solution, terms, battery.sample.design.intercept)
    return columns | {
        "max_vif": np.fmax.reduce(inflation, axis=1, initial=np.nan),
        "max_p_value": np.fmax.reduce(_term_p_values(fit, terms), axis=1, initial=np.nan),
        "passed": passed,
    }


def _term_p_values(fit: LeastSquaresFit, terms: list[np.ndarray]) -> np.ndarray:
    """Test each term's columns together, (S, terms). For one column this is the t test."""
    solution, sigma2 = fit.solution, np.where(fit.sigma2 > 0, fit.sigma2, np.nan)
    p_values = np.empty((len(sigma2), len(terms)))
    for j, term in enumerate(terms):
        kept, coef = solution.kept[:, term], solution.coef[:, term, None]
        root = solution.root[:, term] * kept[:, :, None]
        covariance = root @ root.swapaxes(1, 2) + ~kept[:, None] * np.eye(len(term))
        gain = (coef * np.linalg.solve(covariance, coef)).sum(axis=(1, 2))
        width = np.where(kept.any(axis=1), kept.sum(axis=1), np.nan)
        p_values[:, j] = fdtrc(width, fit.df, gain / width / sigma2)
    return p_values
