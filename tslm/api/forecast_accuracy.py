"""Verbs."""

from tslm.api.base import ForecastBase


class ForecastAccuracy(ForecastBase):
    """Verbs."""
