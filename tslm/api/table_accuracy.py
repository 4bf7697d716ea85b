"""Verbs."""

from tslm.api.base import TableBase


class AccuracyVerbs(TableBase):
    """Verbs."""
