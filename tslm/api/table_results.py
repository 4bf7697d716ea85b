"""The verbs that show what was fitted."""

from __future__ import annotations

import pandas as pd

from tslm.api.base import TableBase
from tslm.tables import fits as tables


class ResultVerbs(TableBase):
    """Coefficients, statistics and fitted values."""

    @property
    def failures(self) -> pd.DataFrame:
        """The series that could not be fitted: keys, `.model` and `reason`."""
        return tables.failures(self._fits)

    def tidy(
        self, conf_level: float | None = None, vcov: str | None = None, lags: int | None = None
    ) -> pd.DataFrame:
        """Return the coefficients: `term estimate std_error statistic p_value`.

        Args:
            conf_level: Adds `conf_low` and `conf_high` at this level, such as 0.95.
            vcov: Robust standard errors: "HC0" to "HC3", or "HAC" (Newey-West).
            lags: The lags of "HAC"; by default floor(4 (n / 100)^(2 / 9)).
        """
        return tables.tidy(self._fits, tables.inference(conf_level, vcov, lags))

    def glance(self, scale: str = "response") -> pd.DataFrame:
        """Return a row of fit statistics for each series and model.

        Args:
            scale: For a transformed response, "response" puts `log_lik`, the information criteria
                and `CV` on the response's own scale, so that rows compare. "model" gives them on
                the transformed scale, as fable does.
        """
        return tables.glance(self._fits, scale)

    def augment(self, predictors: bool = False) -> pd.DataFrame:
        """Return the response, `.fitted`, `.resid` and `.innov` for every row of the data.

        Fitted values are medians on the response's scale, and `.resid` is the response less
        them. `.innov` is the residual on the model's scale.

        Args:
            predictors: Whether to add the predictors' columns.
        """
        return tables.augment(self._fits, [".fitted", ".resid", ".innov"], predictors=predictors)

    def fitted(self) -> pd.DataFrame:
        """Return the response and `.fitted`, as in `augment`."""
        return tables.augment(self._fits, [".fitted"])

    def residuals(self) -> pd.DataFrame:
        """Return the response, `.resid` and `.innov`, as in `augment`."""
        return tables.augment(self._fits, [".resid", ".innov"])

    def components(self) -> pd.DataFrame:
        """Return a column for each term, with its part of the fit on the model's scale."""
        return tables.components(self._fits)

    def design_matrix(self) -> pd.DataFrame:
        """Return the regression's columns by row; NaN in the rows that the fit left out."""
        return tables.design_matrix(self._fits)

    def vcov(self, vcov: str | None = None, lags: int | None = None) -> pd.DataFrame:
        """Return the coefficients' covariance, with a row and a column for each `term`.

        Args:
            vcov: A robust estimate, as in `tidy`.
            lags: The lags of "HAC".
        """
        return tables.vcov(self._fits, tables.inference(None, vcov, lags))
