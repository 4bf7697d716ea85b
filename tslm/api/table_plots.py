"""The plots of fitted models. Each loads matplotlib only when it is called."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tslm.api.base import TableBase
from tslm.errors import TslmError, one_of, whole_number
from tslm.fitting import panel_of
from tslm.tables import planning as planning_tables
from tslm.tables import single
from tslm.tables.fits import inference
from tslm.tables.forecasts import read_levels
from tslm.workflows import planning


class PlotVerbs(TableBase):
    """Plots. Each takes `ax=`, and returns the Axes or an array of them, as pandas does."""

    def plot(
        self,
        x: str | None = None,
        *,
        by: str | None = None,
        facet: str | None = None,
        given: Mapping[str, Any] | None = None,
        level: float | None = 95,
        interval: str | None = None,
        hdi: bool = False,
        ax: Any = None,
    ) -> Any:
        """Draw the data and the fit, with a panel for each of the first 16 series.

        Args:
            x: A predictor, for a scatter with the regression line and its bands; the time's name,
                for bands over time; or "fitted", for actual against fitted values. By default
                the data and fitted values are lines over time; data without a time go against
                their only predictor, or else against the fitted values.
            by: Another predictor, with a line for each of its levels or for three typical values.
            facet: Likewise, with a panel for each.
            given: Where to hold other predictors; by default at their mean or commonest level.
            level: The bands' coverage in percent, or None for no bands.
            interval: The bands: "confidence" for the line, "prediction" for new points, or
                "both". By default both for one line, and "confidence" for several.
            hdi: Whether the bands are the shortest intervals, in place of those with equal tails.
            ax: Axes to draw on, one for each panel.
        """
        from tslm.plots import fits, regression

        one_of(interval, [None, "confidence", "prediction", "both"], "interval")
        levels = read_levels(level)
        if len(levels) > 1:
            raise TslmError(f"level is one percentage here, such as 95; got {level!r}.")
        if given is not None and not isinstance(given, Mapping):
            raise TslmError(f'given is a dict such as {{"x": 0}}; got {given!r}.')
        x = regression.natural_x(self._fits) if x is None else x
        if x is None or x == "fitted":
            if by or facet or given or interval:
                raise TslmError(
                    "by=, facet=, given= and interval= need x=, the name of a predictor."
                )
            return (fits.over_time if x is None else fits.against_fitted)(self._fits, ax)
        percent = float(levels[0]) if len(levels) else None
        asked = regression.Request(x, by, facet, given or {}, percent, interval, hdi)
        return regression.scatter(self._fits, asked, ax)

    def plot_residuals(self, against: str | Sequence[str] | None = None, ax: Any = None) -> Any:
        """Draw the residuals on the model's scale: over time, by lag and as a histogram.

        Args:
            against: Draws them instead against "fitted", "predictors", "season" or the name of a
                predictor or an integer time; or a list of these.
            ax: Axes to draw on: three for each fit, or with `against` one for each panel.
        """
        from tslm.plots import residuals

        if against is None:
            return residuals.overview(self._fits, ax)
        return residuals.against(self._fits, against, ax)

    def plot_coefficients(
        self,
        terms: str | Sequence[str] | None = None,
        conf_level: float = 0.95,
        vcov: str | None = None,
        lags: int | None = None,
        ax: Any = None,
    ) -> Any:
        """Draw the coefficients with their intervals, for the first eight fits side by side.

        Args:
            terms: The coefficients, named as in `tidy()`; by default all but the constant.
            conf_level: The level of the intervals.
            vcov: Robust standard errors, as in `tidy()`.
            lags: The lags of "HAC".
            ax: The Axes to draw on.
        """
        from tslm.plots import coefficients

        return coefficients.intervals(self._fits, terms, inference(conf_level, vcov, lags), ax)

    def plot_components(self, ax: Any = None) -> Any:
        """Draw each term's contribution to the first series' fit. Constant ones are left out."""
        from tslm.plots import fits

        return fits.components(self._fits, ax)

    def plot_influence(self, ax: Any = None) -> Any:
        """Draw studentised residuals against leverage, naming the three most influential rows."""
        from tslm.plots import residuals

        return residuals.influence(self._fits, ax)

    def plot_loss_surface(
        self,
        terms: Sequence[str] | None = None,
        kind: str = "heatmap",
        points: int = 61,
        ax: Any = None,
    ) -> Any:
        """Draw the RMSE over a grid of two coefficients, for one least-squares fit.

        Args:
            terms: The two coefficients; by default the first two.
            kind: "heatmap" or "surface".
            points: The number of values of each coefficient.
            ax: The Axes to draw on; for a surface, one with `projection="3d"`.
        """
        from tslm.plots import coefficients

        one_of(kind, ["heatmap", "surface"], "kind")
        table = single.loss_surface(self._fits, terms, whole_number(points, "points", 3))
        return coefficients.loss_surface(table, kind, ax)

    def plot_sensitivity(
        self,
        given: Mapping[str, Any] | None = None,
        h: int | str = 1,
        changes: Mapping[str, Any] | None = None,
        ax: Any = None,
    ) -> Any:
        """Draw `sensitivity(given, h, changes)` as a tornado, for the first 16 series."""
        from tslm.plots import choice, drivers, style

        fits, note = self._fits, ""
        n_series = panel_of(fits).n_series
        if n_series > style.MOST_FACETS:
            count = max(style.MOST_FACETS // len(fits), 1)
            fits = {name: fit.take(np.arange(count)) for name, fit in fits.items()}
            note = style.first_of(count, n_series)
        table = planning_tables.sensitivity(fits, planning.sensitivity(fits, given, h, changes))
        span = f"{h} steps" if isinstance(h, int) else h
        name = choice.response_name(fits)
        value = f"Expected {name}" if h == 1 else f"Expected total {name} over {span}"
        return drivers.tornado(table, ax, value, note)
