"""Plots."""

from tslm.api.base import ForecastBase


class ForecastPlots(ForecastBase):
    """Plots."""
