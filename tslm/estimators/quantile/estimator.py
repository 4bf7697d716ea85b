"""Fit a line for each quantile to a block."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tslm.estimators.base import (
    Estimator,
    Fitted,
)
from tslm.estimators.common import (
    no_spare_rows,
)
from tslm.estimators.inputs import Sample
from tslm.estimators.quantile.covariance import covariance_root
from tslm.estimators.quantile.estimate import QuantileFit
from tslm.estimators.quantile.margins import margins
from tslm.estimators.quantile.solver import solve_quantiles
from tslm.linalg import solve

# The quantiles of a default forecast table. They are always fitted, whichever others are asked for.
TABLE_QUANTILES = (0.025, 0.1, 0.5, 0.9, 0.975)


@dataclass(frozen=True)
class QuantileRegression(Estimator):
    """Least check loss at each of some increasing quantiles."""

    quantiles: tuple[float, ...]
    widen: bool

    block_cells: ClassVar[int] = 60_000

    def fit(self, sample: Sample) -> Fitted:
        levels = tuple(sorted({*self.quantiles, *TABLE_QUANTILES}))
        plain = solve(sample.design, sample.y, sample.used)
        coef, is_solved = solve_quantiles(sample.design, sample.y, sample.used, plain, levels)
        failures = dict.fromkeys(
            np.flatnonzero(~is_solved).tolist(),
            "the search for its quantiles did not converge; centre or drop nearly collinear terms",
        )
        failures |= no_spare_rows(sample.n, plain.kept)
        spare = np.where(sample.n > plain.rank, sample.n - plain.rank, np.nan)
        central = self.quantiles[0] if len(self.quantiles) == 1 else 0.5
        root = covariance_root(sample, plain, coef[:, levels.index(central)], central)
        shifts = margins(sample, levels) if self.widen else None
        estimate = QuantileFit(self.quantiles, levels, central, coef, shifts, plain, root, spare)
        return Fitted(estimate, failures)
