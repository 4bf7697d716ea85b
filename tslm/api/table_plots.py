"""Plots."""

from tslm.api.base import TableBase


class PlotVerbs(TableBase):
    """Plots."""
