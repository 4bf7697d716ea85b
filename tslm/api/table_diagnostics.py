"""Verbs that check a fit, and the tests of autocorrelation for any sequence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd

from tslm.api.base import TableBase


class DiagnosticVerbs(TableBase):
    """Tests of the residuals, collinearity and influence."""

    def ljung_box(self, lag: int | None = None, dof: int | None = None) -> pd.DataFrame:
        """Test the residuals for autocorrelation. They pair by time across gaps.

        Args:
            lag: The longest lag. By default twice the seasonal period, or 10 without one, and at
                most a fifth of the rows.
            dof: Degrees of freedom to subtract; by default the autoregressive coefficients.

        Returns:
            `lb_stat`, `lb_pvalue`, `lag` and `dof` for each series and model.
        """
        from tslm.tables import diagnostics

        return diagnostics.portmanteau(self._fits, lag, dof, ljung=True)

    def box_pierce(self, lag: int | None = None, dof: int | None = None) -> pd.DataFrame:
        """Like `ljung_box`, without its correction for short series; `bp_stat` and `bp_pvalue`."""
        from tslm.tables import diagnostics

        return diagnostics.portmanteau(self._fits, lag, dof, ljung=False)

    def diagnose(
        self,
        tests: str | Sequence[str] | None = None,
        alpha: float = 0.05,
        lag: int | None = None,
        order: int = 1,
    ) -> pd.DataFrame:
        """Test the model's assumptions.

        Args:
            tests: Some of `ljung_box`, `anderson_darling` and `shapiro_wilk`, which suit any model,
                and `breusch_godfrey`, `breusch_pagan`, `white`, `reset` and `chow`, which need
                least squares. By default, all that suit each model.
            alpha: The p-value under which a test fails.
            lag: The longest lag of Ljung-Box.
            order: The longest lag of Breusch-Godfrey.

        Returns:
            `test`, `statistic`, `p_value` and `passed`; missing where a test is undefined.
        """
        from tslm.estimators.diagnostics.battery import checked_alpha, named_tests
        from tslm.tables import diagnostics

        names = None if tests is None else named_tests(tests, "diagnose()")
        return diagnostics.diagnose(self._fits, names, checked_alpha(alpha), lag, order)

    def acf(self, lags: int | None = None) -> pd.DataFrame:
        """Return the residuals' autocorrelations, as `lag`, `acf` and `pacf`.

        Args:
            lags: The longest lag; by default 10 log10(n), or two seasons if that is more.
        """
        from tslm.tables import diagnostics

        return diagnostics.acf(self._fits, lags)

    def vif(self) -> pd.DataFrame:
        """Return how much the other terms inflate each term's variance, for least squares.

        Returns:
            `term`; `vif`, generalised for a term of `df` columns; and `adjusted`, which is
            `vif ** (1 / (2 * df))` and compares across terms.
        """
        from tslm.tables import diagnostics

        return diagnostics.vif(self._fits)

    def influence(self) -> pd.DataFrame:
        """Return how much each row sways a least-squares fit.

        Returns:
            `leverage`, `studentised_resid` and `cooks_distance`. They are NaN for a row that was
            not used or that fits itself, as that of a `spike()` does.
        """
        from tslm.tables import diagnostics

        return diagnostics.influence_by_row(self._fits)


def ljung_box(values: Any, lag: int | None = None, dof: int = 0) -> pd.Series:
    """Test any series for autocorrelation.

    Args:
        values: Numbers in order of time, with NaN for a gap; or a Series indexed by date.
        lag: The longest lag. By default twice the seasonal period, or 10 without one, and at most
            a fifth of the values.
        dof: Degrees of freedom to subtract, such as a model's autoregressive coefficients.

    Returns:
        `lb_stat`, `lb_pvalue`, `lag` and `dof`.
    """
    from tslm.tables import diagnostics

    return diagnostics.portmanteau_of_values(values, lag, dof, ljung=True)


def box_pierce(values: Any, lag: int | None = None, dof: int = 0) -> pd.Series:
    """Like `ljung_box`, without its correction for short series; `bp_stat` and `bp_pvalue`."""
    from tslm.tables import diagnostics

    return diagnostics.portmanteau_of_values(values, lag, dof, ljung=False)
