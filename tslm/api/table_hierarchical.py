"""Verbs."""

from tslm.api.base import TableBase


class HierarchicalVerbs(TableBase):
    """Verbs."""
