"""Run residual tests by name on a fitted block."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tslm.errors import TslmError, suggest
from tslm.estimators.base import Estimate
from tslm.estimators.diagnostics import normality, specification
from tslm.estimators.diagnostics.autocorrelation import default_lag, portmanteau
from tslm.estimators.diagnostics.specification import Outcome, Regression
from tslm.estimators.inputs import Sample
from tslm.estimators.least_squares import LeastSquaresFit

TESTS = (
    "ljung_box",
    "breusch_godfrey",
    "breusch_pagan",
    "white",
    "reset",
    "anderson_darling",
    "shapiro_wilk",
    "chow",
)
# These need only residuals; the others need a least-squares fit.
RESIDUAL_TESTS = ("ljung_box", "anderson_darling", "shapiro_wilk")


def named_tests(tests: object, argument: str) -> tuple[str, ...]:
    """Check a test's name, or a list of them."""
    names = list(tests) if isinstance(tests, Iterable) and not isinstance(tests, str) else [tests]
    for name in names or [""]:
        if not isinstance(name, str) or name not in TESTS:
            raise TslmError(f"{argument} has no test {name!r}.{suggest(name, TESTS)}")
    return tuple(dict.fromkeys(map(str, names)))


def checked_alpha(alpha: object) -> float:
    """Check a significance level."""
    if not isinstance(alpha, float | np.floating) or not 0 < alpha < 1:
        raise TslmError(f"alpha must be between 0 and 1, such as 0.05; got {alpha!r}.")
    return float(alpha)


def is_least_squares(estimate: Estimate) -> bool:
    """Tell whether the residuals are those of least squares on the sample's own rows."""
    return isinstance(estimate, LeastSquaresFit) and estimate.is_own_data


@dataclass(frozen=True)
class Battery:
    """The tests of one block, sharing their intermediate results.

    Attributes:
        estimate: The fit.
        sample: Its rows.
        response_lags: How many columns of the design are the response's own past.
        lag: For Ljung-Box; None for the default.
        order: For Breusch-Godfrey.
    """

    estimate: Estimate
    sample: Sample
    response_lags: np.ndarray | int = 0
    lag: int | None = None
    order: int = 1

    @cached_property
    def innovations(self) -> np.ndarray:
        """The residuals that should be white noise, (S, T)."""
        return self.estimate.innovations(self.sample)

    @cached_property
    def regression(self) -> Regression:
        """What the tests of a least-squares fit work on."""
        assert isinstance(self.estimate, LeastSquaresFit)
        return Regression.of(self.estimate, self.sample, self.innovations)

    @cached_property
    def ordered(self) -> normality.Ordered:
        """The residuals in order, scaled to one variance if least squares weighted them."""
        if self.sample.weights is None or not isinstance(self.estimate, LeastSquaresFit):
            return normality.Ordered.of(self.innovations)
        return normality.Ordered.of(self.innovations * np.sqrt(self.sample.precision))

    def portmanteau(self, dof: int | None = None, ljung: bool = True) -> tuple[np.ndarray, ...]:
        """Return the Ljung-Box or Box-Pierce statistic, its p-value, lag and dof, each (S,)."""
        n = np.count_nonzero(~np.isnan(self.innovations), axis=1)
        fitted = self.estimate.n_autoregressive() + self.response_lags
        used_dof = np.broadcast_to(fitted if dof is None else dof, n.shape)
        lag = default_lag(n, self.sample.calendar.seasonal_lag, used_dof)
        lag = lag if self.lag is None else np.full(n.shape, self.lag)
        outcome = portmanteau(self.innovations, self.sample.steps, lag, used_dof, ljung)
        return (*outcome, lag, used_dof)

    def run(self, test: str) -> Outcome:
        """Return a test's statistic and p-value, each (S,)."""
        if test == "ljung_box":
            statistic, p_value, _, _ = self.portmanteau()
            return statistic, p_value
        if test == "breusch_godfrey":
            return specification.breusch_godfrey(self.regression, self.order)
        if test in _OF_ORDERED:
            return _OF_ORDERED[test](self.ordered)
        return _OF_REGRESSION[test](self.regression)


_OF_ORDERED = {
    "anderson_darling": normality.anderson_darling,
    "shapiro_wilk": normality.shapiro_wilk,
}
_OF_REGRESSION = {
    "breusch_pagan": specification.breusch_pagan,
    "white": specification.white,
    "reset": specification.reset,
    "chow": specification.chow,
}
