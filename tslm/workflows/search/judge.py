"""Score many fits to the same rows, by the statistics of `glance()`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tslm.estimators.inference import criteria, normal_log_lik
from tslm.estimators.least_squares import FULL_LEVERAGE, fit_statistics
from tslm.fitting import Prepared
from tslm.linalg import Design
from tslm.linalg.projection import Projection, dots

# The criteria that need each row's leverage, and those for which more is better.
LEAVE_ONE_OUT = ("CV", "pred_r_squared")
CRITERIA = ("AICc", "AIC", "BIC", "adj_r_squared", "r_squared", *LEAVE_ONE_OUT)
GLANCE = (
    *("r_squared", "adj_r_squared", "sigma2", "statistic", "p_value", "df", "log_lik"),
    *("AIC", "AICc", "BIC", "CV", "deviance", "df_residual", "rank", "n", "pred_r_squared"),
)
_ROUNDING = 32 * np.finfo(np.float64).eps

# `rss` and `rank`, and where the rows are at hand `CV` and the share `unpredicted`; each (S, N).
Sums = dict[str, np.ndarray]


@dataclass(frozen=True)
class Judge:
    """What all the candidates for a block of series have in common."""

    laid: Prepared

    @cached_property
    def start(self) -> Projection:
        """The fit of the constant alone, with every other column waiting."""
        sample = self.laid.sample
        return Projection.of(sample.design, sample.y, sample.precision)

    @property
    def n(self) -> np.ndarray:
        """The number of rows, (S, 1)."""
        return self.laid.sample.n[:, None]

    @cached_property
    def _rounding(self) -> np.ndarray:
        sample = self.laid.sample
        y = np.where(sample.used, sample.y, 0.0)
        return _ROUNDING**2 * dots(y * sample.precision, y)[:, None]

    @cached_property
    def _deviations(self) -> np.ndarray:
        """The weighted residuals of the constant alone, or of nothing without one; (S, T)."""
        sample = self.laid.sample
        constant = np.ones((1, sample.y.shape[1], int(sample.design.intercept)))
        design = Design.from_dense(constant, len(sample.y), sample.design.intercept)
        return Projection.of(design, sample.y, sample.precision).residuals

    @cached_property
    def tss(self) -> np.ndarray:
        """The total sum of squares, (S, 1)."""
        tss = dots(self._deviations, self._deviations)[:, None]
        return np.where(tss > self._rounding, tss, 0.0)

    def _tss_of(self, counted: np.ndarray) -> np.ndarray:
        """Return the total sum of squares, (S, N), of only some rows (S, N, T)."""
        sample, deviations = self.laid.sample, self._deviations[:, None] * counted
        if sample.design.intercept:
            root = np.sqrt(sample.precision * 1.0)[:, None] * counted
            mean = dots(deviations, root) / np.maximum(dots(root, root), 1e-300)
            deviations -= mean[:, :, None] * root
        return dots(deviations, deviations)

    @cached_property
    def _log_lik_shift(self) -> np.ndarray:
        """What weights and a transformation add to every log likelihood, (S, 1)."""
        laid, sample = self.laid, self.laid.sample
        jacobian = laid.program.response.log_jacobian(laid.sheet, laid.state)
        shift = np.zeros(sample.y.shape) if jacobian is None else jacobian
        if sample.weights is not None:
            shift = shift + np.log(np.where(sample.used, sample.weights, 1.0)) / 2
        return np.where(sample.used, shift, 0.0).sum(axis=1, keepdims=True)

    def sums(self, fits: Projection) -> Sums:
        """Reduce fits (S, N) to the sums from which their statistics follow."""
        residuals, spare = fits.residuals, fits.spare
        sums = {"rss": dots(residuals, residuals), "rank": fits.rank}
        if spare is None:
            return sums
        count, tss = self.n, self.tss
        if spare.min(initial=1.0) <= 1 - FULL_LEVERAGE:
            fits_itself = spare <= 1 - FULL_LEVERAGE
            spare, count = np.where(fits_itself, np.inf, spare), count - fits_itself.sum(axis=2)
            tss = self._tss_of(~fits_itself)
        errors = residuals / spare
        squares = dots(errors, errors)
        sums["unpredicted"] = squares / np.where(tss > self._rounding, tss, np.nan)
        if self.laid.sample.is_transformed:
            errors = np.where(np.isinf(spare), 0.0, self._on_response_scale(errors))
            squares = dots(errors, errors)
        return sums | {"CV": squares / np.maximum(count, 1)}

    def _on_response_scale(self, errors: np.ndarray) -> np.ndarray:
        laid, sample = self.laid, self.laid.sample
        root = np.sqrt(np.where(sample.used, sample.precision, 1.0))
        predicted = laid.to_response(sample.y - errors.swapaxes(0, 1) / root)
        return np.where(sample.used, (laid.observed - predicted) * root, 0.0).swapaxes(0, 1)

    def _settled(self, sums: Sums) -> Sums:
        """Make the sums of an exact fit 0, and those of one with no rows to spare NaN."""
        is_inexact = sums["rss"] > self._rounding + 1e-20 * self.tss
        factor = np.where(self.n > sums["rank"], is_inexact, np.nan)
        with np.errstate(invalid="ignore"):
            return {name: x if name == "rank" else x * factor for name, x in sums.items()}

    def _criteria(self, sums: Sums, charge: int) -> Sums:
        with np.errstate(divide="ignore", invalid="ignore"):
            log_lik = normal_log_lik(sums["rss"], self.n) + self._log_lik_shift
            return {"log_lik": log_lik} | criteria(log_lik, sums["rank"] + 1 + charge, self.n)

    def glance(self, sums: Sums, charge: int = 0) -> Sums:
        """Return the columns of `glance()`; the criteria count `charge` more parameters."""
        sums, intercept = self._settled(sums), self.laid.sample.design.intercept
        columns = fit_statistics(sums["rss"], self.tss, self.n, sums["rank"], intercept)
        columns |= self._criteria(sums, charge) | {"CV": sums["CV"], "n": self.n}
        columns["pred_r_squared"] = 1 - sums["unpredicted"]
        return {name: np.broadcast_to(columns[name], sums["rss"].shape) for name in GLANCE}

    def loss(self, sums: Sums, criterion: str) -> np.ndarray:
        """Return values (S, N) that rank fits as a criterion does, with the best lowest."""
        sums = self._settled(sums)
        if criterion == "adj_r_squared":
            loss = sums["rss"] / np.maximum(self.n - sums["rank"], 1)
        elif criterion in ("AIC", "AICc", "BIC"):
            loss = self._criteria(sums, 0)[criterion]
        else:
            loss = sums[
                {"r_squared": "rss", "pred_r_squared": "unpredicted", "CV": "CV"}[criterion]
            ]
        return np.where(np.isnan(loss), np.inf, loss)


def joined(parts: list[Sums]) -> Sums:
    """Join the sums of several batches of fits."""
    return {name: np.concatenate([part[name] for part in parts], axis=1) for name in parts[0]}
