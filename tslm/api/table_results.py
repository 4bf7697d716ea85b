"""The verbs that show what was fitted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd

from tslm.api.base import TableBase
from tslm.errors import whole_number
from tslm.tables import fits as tables
from tslm.tables import single


class ResultVerbs(TableBase):
    """Coefficients, statistics and fitted values."""

    @property
    def failures(self) -> pd.DataFrame:
        """The series that could not be fitted: keys, `.model` and `reason`."""
        return tables.failures(self._fits)

    def report(self) -> None:
        """Print a regression summary with plain words on what is amiss, or compare many fits."""
        print(self.report_text())

    def report_text(self) -> str:
        """Return the text that `report` prints."""
        from tslm.tables.report import report

        return report(self._fits)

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

    def slopes(self) -> pd.DataFrame:
        """Return the trend's `slope` a step, and its `std_error`, from `start` to `end`.

        There is a row for each stretch between knots. The slope is on the model's scale.
        """
        return single.slopes(self._fits)

    def equation(self, digits: int = 4, latex: bool = False) -> str:
        """Return the fitted equation as text, which notebooks typeset.

        Args:
            digits: The significant figures of the coefficients.
            latex: Whether to return LaTeX source.
        """
        written = single.equation(self._fits, whole_number(digits, "digits"))
        return written.latex if latex else written

    def loss_surface(self, terms: Sequence[str] | None = None, points: int = 61) -> pd.DataFrame:
        """Return the `rmse` over a grid of two coefficients, for one least-squares fit.

        Args:
            terms: The two coefficients; by default the first two. Others keep their estimates.
            points: The number of values of each, around its estimate.
        """
        return single.loss_surface(self._fits, terms, whole_number(points, "points", 3))

    def to_statsmodels(self) -> Any:
        """Return the same fit as a statsmodels result, on the model's scale."""
        return single.to_statsmodels(self._fits)
