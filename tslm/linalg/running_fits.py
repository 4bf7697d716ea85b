"""Least-squares fits to many overlapping windows, from their running sums.

Where sums would lose digits, one window of the run is solved from its rows, and the run is summed
again in the coordinates that make that window's columns orthonormal and its response a residual.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tslm.linalg.design import Design
from tslm.linalg.least_squares import (
    QR_INFLATION,
    Solution,
    Work,
    solve,
    solve_gram,
    to_solution,
)
from tslm.linalg.moments import Moments
from tslm.linalg.running_sums import Frame, Rows, Runs, common_rows, window_sums

# Plain elimination is trusted while each column keeps this share of its sum of squares.
_SAFE_PIVOT = 1e-3
_PILOT_VALUES = 2_000_000


def window_fits(rows: Rows, series: Runs) -> Iterator[tuple[Runs, Solution]]:
    """Fit all windows. Yields batches of runs, with a fit for each of their `numbers()`."""
    for runs, frame, sums in window_sums(rows, series):
        yield runs, _fit(runs, frame, sums)


def window_coefficients(rows: Rows, series: Runs) -> Iterator[tuple[Runs, np.ndarray]]:
    """Like `window_fits`, but yields only coefficients, (k, fits), NaN for a dropped column.

    A run whose first results cannot be trusted is yielded again, with better ones.
    """
    for runs, frame, sums in window_sums(rows, series):
        numbers, (coef, is_safe) = runs.numbers(), _eliminate(sums)
        if rows.intercept:
            by_run = coef.reshape(len(coef), -1, len(runs.end))
            by_run[0] += frame.centre[-1] - np.einsum("kwb,kb->wb", by_run, frame.centre[:-1])
        yield runs, coef
        unsafe = (~is_safe & (numbers >= 0)).reshape(-1, len(runs.end)).any(axis=0)
        if unsafe.any():
            runs = runs.take(unsafe)
            frame = replace(frame, centre=frame.centre[:, unsafe])
            fit = _fit(runs, frame, frame.sums(runs, frame.total(*common_rows(runs))))
            yield runs, np.where(fit.kept, fit.coef, np.nan).T


def _eliminate(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve the normal equations in place. Also returns which solutions can be trusted."""
    k = len(sums) - 1
    least = _SAFE_PIVOT * np.einsum("jjs->js", sums)[:k]
    is_safe = np.ones(sums.shape[2], dtype=bool)
    with np.errstate(all="ignore"):
        for j in range(k):
            if j:
                scaled = sums[j, :j] * np.einsum("jjs->js", sums)[:j]
                sums[j:, j] -= np.einsum("ias,as->is", sums[j:, :j], scaled)
            is_safe &= sums[j, j] > least[j]
            sums[j + 1 :, j] *= 1 / sums[j, j]
        coef = sums[k, :k]
        for j in range(k - 2, -1, -1):
            coef[j] -= np.einsum("as,as->s", sums[j + 1 : k, j], coef[j + 1 :])
    coef[:, ~is_safe] = 0.0
    return coef, is_safe


def _moments(sums: np.ndarray, centre: np.ndarray, intercept: bool) -> Moments:
    return Moments(
        sums[:-1, :-1], sums[-1, :-1], sums[-1, -1], centre[:-1].T, centre[-1], intercept
    )


def _solve(moments: Moments) -> tuple[Work, np.ndarray]:
    work, inflation, cancelled = solve_gram(moments)
    return work, cancelled | (inflation > QR_INFLATION / 10)


def _fit(runs: Runs, frame: Frame, sums: np.ndarray) -> Solution:
    moments = _moments(sums, runs.spread(frame.centre), frame.rows.intercept)
    work, doubtful = _solve(moments)
    doubtful &= runs.numbers() >= 0
    while doubtful.any():
        _mend(runs, frame, work, doubtful)
    return to_solution(moments, work)


def _mend(runs: Runs, frame: Frame, work: Work, doubtful: np.ndarray) -> None:
    """Settle the first doubtful window of some runs, and the later ones that resemble it."""
    n_runs, (lanes, depth, _), k = len(runs.end), runs.places.shape, len(work.coef)
    first = np.where(doubtful.reshape(lanes, depth, -1), runs.places, lanes * depth).min((0, 1))
    chosen = np.flatnonzero(first < lanes * depth)
    rest = runs.take(chosen).skip(first[chosen])
    most = _PILOT_VALUES // (int((rest.end - rest.begin).max() + 1) * (k + 1)) + 1
    chosen, rest = chosen[:most], rest.take(slice(most))
    centre = frame.centre[:, chosen]
    pilot = _solve_rows(frame.rows, rest, centre)

    # A dropped column stays as it is, so that each window decides its rank anew.
    basis = np.tile(np.eye(k + 1), (len(chosen), 1, 1))
    basis[:, :k, :k] = np.where(pilot.kept[:, None], pilot.inverse, basis[0, :k, :k, None]).T
    basis[:, :k, k] = -pilot.coef.T
    turned = Frame(frame.rows, centre, basis)
    sums = turned.sums(rest, turned.total(*common_rows(rest)))
    floor_centre = rest.spread(centre * np.vstack([~pilot.kept, np.zeros(len(chosen))]))
    again, unsettled = _solve(_moments(sums, floor_centre, frame.rows.intercept))
    unsettled |= (rest.spread(pilot.kept) & ~again.kept).any(axis=0) | (rest.numbers() < 0)

    def position(place: np.ndarray, run: np.ndarray) -> np.ndarray:
        return ((place % lanes) * depth + place // lanes) * n_runs + run

    settled = np.flatnonzero(~unsettled)
    run = settled % len(chosen)
    at = position(first[chosen][run] + rest.places.ravel()[settled // len(chosen)], chosen[run])
    back = basis[run, :k, :k]
    work.inverse[:, :, at] = (back @ again.inverse[:, :, settled].T).T
    work.coef[:, at] = pilot.coef[:, run] + np.einsum("sjk,ks->js", back, again.coef[:, settled])
    work.kept[:, at], work.rss[at] = again.kept[:, settled], again.rss[settled]
    doubtful[at] = False

    at = position(first[chosen], chosen)
    work.inverse[:, :, at], work.kept[:, at] = pilot.inverse, pilot.kept
    work.coef[:, at], work.rss[at] = pilot.coef, pilot.rss
    doubtful[at] = False


def _solve_rows(rows: Rows, runs: Runs, centre: np.ndarray) -> Work:
    """Solve each run's first window from its rows, in coordinates about `centre`."""
    index = runs.begin[:, None] + np.arange((runs.end - runs.begin).max() + 1)
    values = rows.columns.take(np.minimum(index, runs.end[:, None]), axis=1)
    weights = rows.weights.take(index, mode="clip") * (index <= runs.end[:, None])
    design = Design.from_dense(values[:-1].transpose(1, 2, 0), len(index), rows.intercept)
    fit = solve(design, values[-1], weights)
    shape = (len(index), *fit.root.shape[1:])
    root = np.broadcast_to(fit.root if fit.null is None else fit.root + fit.null, shape).copy()
    coef = fit.coef.T.copy()
    if rows.intercept:
        root[:, :1] += (centre[:-1].T - fit.centre)[:, None] @ root
        coef[0] += (coef * centre[:-1]).sum(axis=0) - centre[-1]
    return Work(root.T, np.broadcast_to(fit.kept, shape[:2]).T, coef, fit.rss)
