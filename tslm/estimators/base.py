"""The contract between the framework and a model.

An `Estimator` holds a model's options and fits a block of series, which gives an `Estimate`. Both
are frozen dataclasses. Keys, times, transformations, scenarios and tables are not their business.

Every array in an estimate, at any depth, has the series on axis 0, with length S, or 1 if it is
shared. The framework relies on that to select series. No array may depend on how the block's
slots were laid out, as later calls may lay the same series out differently. A pooled model has
length 1 throughout, and its tables have one row, not S.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from tslm.distributions import Distribution, Shocks
from tslm.errors import TslmError, counted
from tslm.estimators.inputs import Future, Horizon, Sample

# Gives outcomes (D, C, S, slots) on the model's scale, for any slots of its horizon in any order.
Sampler = Callable[[Future], np.ndarray]


@dataclass(frozen=True)
class Coefficients:
    """The rows of `tidy()`: m of them for each series."""

    terms: tuple[str, ...]
    columns: dict[str, np.ndarray]  # each (S, m); `estimate` first, NaN for a dropped column
    labels: dict[str, tuple[object, ...]] = field(default_factory=dict)  # as `quantile`; each m
    shown: np.ndarray | None = None  # (S, m) bool, if some series lack some rows


@dataclass(frozen=True)
class Inference:
    """What the user asked of `tidy()`."""

    conf_level: float | None = None  # a share, such as 0.95
    vcov: str | None = None
    lags: int | None = None


@dataclass(frozen=True)
class Summary:
    """A row of `glance()` for each series, on the model's scale.

    The framework adds `n`, and `log_lik AIC AICc BIC` if there is a likelihood.
    """

    columns: dict[str, np.ndarray]  # each (S,), in the order shown
    log_lik: np.ndarray | None = None
    n_parameters: np.ndarray | None = None  # counting a variance
    # Criteria compare only between fits of one kind: a density is not a probability.
    likelihood_kind: str = "density"


@dataclass(frozen=True)
class Fitted:
    """An estimate and what went wrong, by each series' position in the block.

    A failed series may hold anything in the estimate, but must cause no NumPy warning.
    """

    estimate: Estimate
    failures: dict[int, str] = field(default_factory=dict)  # clauses, with what to try
    warnings: tuple[str, ...] = ()


class Estimator(ABC):
    """How to fit a model."""

    # Whether errors depend on earlier ones, so that a horizon must be consecutive steps.
    has_memory: ClassVar[bool] = False
    takes_offset: ClassVar[bool] = False
    takes_groupings: ClassVar[bool] = False
    is_batched: ClassVar[bool] = True  # if not, each block is one fitting unit
    block_cells: ClassVar[int] = 250_000

    @abstractmethod
    def fit(self, sample: Sample) -> Fitted:
        """Fit every series of a block. One that already failed has no used rows."""


class Estimate(ABC):
    """A model fitted to a block of series. Its methods get the block's current `Sample`."""

    @property
    def is_discrete(self) -> bool:
        """Whether outcomes are counts or shares of trials, which quantiles must not interpolate."""
        return False

    @property
    def kept(self) -> np.ndarray | None:
        """Which columns were estimated, (1|S, k); the framework warns of the others."""
        return None

    @abstractmethod
    def coefficients(self, sample: Sample, inference: Inference) -> Coefficients:
        """Return the rows of `tidy()`."""

    @abstractmethod
    def summary(self, sample: Sample) -> Summary:
        """Return the statistics of `glance()`."""

    @abstractmethod
    def fitted(self, sample: Sample) -> np.ndarray:
        """Return fitted values, (S, T), on the model's scale; also where only y is missing."""

    @abstractmethod
    def predict(self, future: Future) -> Distribution | None:
        """Return the forecast on the model's scale, or None to have it simulated."""

    @abstractmethod
    def sampler(self, horizon: Horizon, shocks: Shocks) -> Sampler:
        """Draw parameters and shocks once, for joint paths under any predictors."""

    def innovations(self, sample: Sample) -> np.ndarray:
        """Return the residuals, (S, T), that should be white noise; NaN where there is none."""
        return np.where(sample.used, sample.y - self.fitted(sample), np.nan)

    def applied_to(self, sample: Sample) -> Estimate:
        """Keep the coefficients, but take the state and residual variance from other data."""
        return self

    def n_autoregressive(self) -> np.ndarray | int:
        """Count the autoregressive coefficients of the errors, (S,), for Ljung-Box."""
        return 0

    def notes(self, sample: Sample) -> list[str]:
        """Say in plain words what was chosen or is amiss, for the report of a single series."""
        return []

    # The abilities below are optional. A model that lacks one says so.

    def linear_coef(self) -> np.ndarray:
        """Return the coefficients (1|S, k) of the linear predictor, 0 for a dropped column."""
        raise NotApplicable

    def linear_name(self, left_side: str) -> str:
        """Name what the linear predictor is of, for an equation."""
        return left_side

    def in_statsmodels(self, y: Any, x: Any, sample: Sample) -> Any:
        """Return statsmodels' fit of one unit, given its used rows as a pandas Series and frame."""
        raise NotApplicable

    def inverse_link(self, linear: np.ndarray) -> np.ndarray:
        """Carry values of the linear predictor to the model's scale."""
        return linear

    def other_components(self, sample: Sample, horizon: Horizon | None) -> dict[str, np.ndarray]:
        """Return what adds to the terms' contributions, each (S, T), or (S, H) for a horizon."""
        return {}

    def future_components(self, future: Future) -> dict[str, np.ndarray]:
        """Return further contributions that depend on a future's predictors, each (C, S, H)."""
        return {}

    def covariance(self, sample: Sample, inference: Inference) -> np.ndarray:
        """Return the covariance of `linear_coef`, (S, k, k)."""
        raise NotApplicable

    def predict_line(self, future: Future) -> Distribution:
        """Return the distribution of the regression line itself, for confidence bands."""
        raise NotApplicable

    def bootstrap_pool(self, sample: Sample) -> np.ndarray:
        """Return residuals of unit scale, (S, T) with NaN, for `Shocks.innovations` to draw."""
        raise NotApplicable

    def leave_one_out(self, sample: Sample) -> np.ndarray | None:
        """Return each row's prediction from the other rows, (S, T), if that is cheap."""
        return None

    def unpredictable(self, future: Future) -> np.ndarray | None:
        """Mark, (..., S, H, k), dropped columns that a future does not tie to the others."""
        return None


class NotApplicable(TslmError):
    """Raised bare by a model that lacks an ability; the framework names the verb and the model."""


def too_few_rows(n: np.ndarray, needed: np.ndarray | int) -> dict[int, str]:
    """Return a failure for each series that has no more than `needed` rows."""
    needed = np.broadcast_to(needed, n.shape)
    return {
        int(
            series
        ): f"it has {counted(int(n[series]), 'usable row')}, and the model needs more than "
        f"{needed[series]}; use fewer terms or more data"
        for series in np.flatnonzero(n <= needed)
    }
