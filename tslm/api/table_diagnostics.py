"""Verbs."""

from tslm.api.base import TableBase


class DiagnosticVerbs(TableBase):
    """Verbs."""
