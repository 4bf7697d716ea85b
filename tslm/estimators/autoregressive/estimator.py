"""Fit autoregressive errors of a given order, or choose each series' order."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tslm import limits
from tslm.estimators.autoregressive.estimate import AutoregressiveFit, State, on_grid
from tslm.estimators.autoregressive.likelihood import Problem, first_guess, maximise, process_root
from tslm.estimators.autoregressive.process import Grid
from tslm.estimators.base import Estimator, Fitted, too_few_rows
from tslm.estimators.inference import criteria
from tslm.estimators.inputs import Sample
from tslm.linalg import solve

HIGHEST_SEARCHED = 5
_UNFINISHED = "the search for its autoregressive coefficients did not converge; try a lower order"


@dataclass(frozen=True)
class AutoregressiveErrors(Estimator):
    """Regression whose errors are a stationary autoregression; None chooses the order by AICc."""

    order: int | None = None
    has_memory: ClassVar[bool] = True
    block_cells: ClassVar[int] = 30_000

    def __post_init__(self) -> None:
        advice = "Put long seasons in the formula, with season(), fourier() or lag()."
        limits.check(
            self.order or 0, limits.AUTOREGRESSIVE_ORDER, "autoregressive coefficients", advice
        )

    def fit(self, sample: Sample) -> Fitted:
        n, width = sample.n, HIGHEST_SEARCHED if self.order is None else self.order
        plain = solve(sample.design, sample.y, sample.precision)
        needed = np.where(n > plain.rank, plain.rank, plain.coef.shape[1]) + (self.order or 0)
        failures = too_few_rows(n, needed)
        # Orthonormal columns and least-squares residuals keep the search well conditioned.
        grid, places = Grid.of(sample, width)
        problem = Problem(grid, on_grid(sample, grid, places, plain, plain.coef), n)
        best = problem.at(np.zeros((len(n), width)))
        order = np.zeros(len(n), dtype=np.int64)
        guess = first_guess(best.errors, width)
        for tried in range(1, width + 1) if self.order is None else [width] * (width > 0):
            spare = n - plain.rank - tried - (2 if self.order is None else 0)
            series = np.flatnonzero((spare > 0) & (plain.rss > 0))
            if not len(series):
                break
            point, unfinished = maximise(problem.take(series), guess[series, :tried])
            chosen = np.ones(len(series), dtype=bool)
            if self.order is None:
                rank, rows = plain.rank[series], n[series]
                before = _aicc(best.deviance[series], rank + order[series], rows)
                chosen = _aicc(point.deviance, rank + tried, rows) < before
                chosen[unfinished] = False
                guess[series, :tried] = point.angles
            else:
                failures |= dict.fromkeys(series[unfinished].tolist(), _UNFINISHED)
            best.put(series[chosen], point, chosen)
            order[series[chosen]] = tried
        coef = plain.coef + np.einsum("...jk,...k->...j", plain.covariance_root(), best.coef)
        coef = np.where((order > 0)[:, None], coef, plain.coef)
        fit = AutoregressiveFit(
            plain=plain,
            coef=coef,
            angles=best.angles,
            order=order if self.order is None else np.full(len(n), width),
            is_searched=self.order is None,
            line_root=best.root,
            process_root=process_root(problem, best, order),
            state=State.of(sample, plain, coef, best.angles),
        )
        return Fitted(fit, failures)


def _aicc(deviance: np.ndarray, n_coefficients: np.ndarray, n: np.ndarray) -> np.ndarray:
    return criteria(-deviance / 2, n_coefficients + 1, n)["AICc"]
