"""Where a frame kept its time and keys, so that frames go out as they came in."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

ROW_NAME = ".row"


@dataclass(frozen=True)
class Layout:
    """The shape of the user's frame.

    Attributes:
        time_name: The time's name in tables; ".row" for row order.
        key_names: The keys' names.
        index_names: Those of the time and keys that sat in the index, in its order.
        unnamed: Those index levels that had no name of their own.
        available: Every name in the frame: named index levels, then columns.
    """

    time_name: str
    key_names: tuple[str, ...] = ()
    index_names: tuple[str, ...] = ()
    unnamed: tuple[str, ...] = ()
    available: tuple[str, ...] = ()

    def with_time_name(self, name: str) -> Layout:
        """Return the layout with its time renamed."""
        names = tuple(name if old == self.time_name else old for old in self.index_names)
        return replace(self, time_name=name, index_names=names)

    def frame(self, values: dict[str, Any], n_rows: int) -> pd.DataFrame:
        """Build a frame of these columns, in the input's order and with its index."""
        names = [None if name in self.unnamed else name for name in self.index_names]
        levels = [values[name] for name in self.index_names]
        if len(levels) > 1:
            index = pd.MultiIndex.from_arrays(levels, names=names)
        else:
            index = pd.Index(levels[0], name=names[0]) if levels else pd.RangeIndex(n_rows)
        ordered = [name for name in self.available if name in values] + list(values)
        columns = {name: values[name] for name in ordered if name not in self.index_names}
        return pd.DataFrame(columns, index=index)
