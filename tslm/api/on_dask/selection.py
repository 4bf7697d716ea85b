"""What model tables and forecasts on Dask share: their census, selection and lazy verbs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import numpy as np

from tslm.api.on_dask.reading import Whole
from tslm.api.on_dask.routing import Directory
from tslm.api.on_dask.tasks import Parts, fetch, kept_one, task
from tslm.data import Panel
from tslm.fitting import Fits, panel_of


@dataclass(frozen=True)
class Census:
    """What one partition holds."""

    n_series: int
    fitted: frozenset[str]  # the models that have a fit here
    failed: dict[str, int]  # the count of failures, for the models that have any
    n_rows: int = 0  # of a forecast

    @classmethod
    def of(cls, fits: Fits) -> Census:
        """Count some fits."""
        fitted = frozenset(name for name, fit in fits.items() if fit.blocks)
        failed = {name: len(fit.failed) for name, fit in fits.items() if len(fit.failed)}
        return cls(panel_of(fits).n_series, fitted, failed)

    @property
    def models(self) -> frozenset[str]:
        """The models that have rows in this partition's tables."""
        return self.fitted.union(self.failed)


def samples(census: Mapping[int, Census]) -> list[int]:
    """Choose a partition for each mix of fitted and failed models, which settles the columns."""
    kinds = {(one.fitted, frozenset(one.failed)): at for at, one in census.items() if one.models}
    return sorted(kinds.values())


def _homes(directory: Directory) -> list[int]:
    return list(np.unique(directory.homes).tolist())


def narrowed(parts: Parts, whole: Whole, keys: Mapping[str, Any]) -> tuple[Parts, Whole]:
    """Keep the partitions that hold a series with these keys, refusing values that none has."""
    if not keys:
        return parts, whole
    directory = kept_one(task(Directory.where, whole.directory, like=whole.like, keys=keys))
    own = {at: parts[at] for at in fetch(directory, _homes) if at in parts}
    return own, replace(whole, directory=directory)


def listed_values(keys: Mapping[str, Any]) -> dict[str, tuple[Any, ...]]:
    """Return the arguments of `select` as tuples, which can be read many times."""
    return {
        name: tuple(x) if isinstance(x, Iterable) and not isinstance(x, str) else (x,)
        for name, x in keys.items()
    }


def matching(panel: Panel, keys: Mapping[str, tuple[Any, ...]]) -> np.ndarray:
    """Like `panel.where`, for a partition, which may lack some or all of the values."""
    chosen = np.ones(panel.n_series, dtype=bool)
    for name, values in keys.items():
        chosen &= np.isin(panel.keys[name].codes, panel.keys[name].codes_of(values))
    return np.flatnonzero(chosen)


def by_partition(method: Callable[..., Any], at_once: bool = False) -> Any:
    """Make a local verb give a Dask frame, by calling it on every partition.

    Args:
        method: The local verb.
        at_once: Whether to compute the table now, as it may warn or its columns depend on data.
    """

    @wraps(method)
    def verb(self: Any, *arguments: Any, **options: Any) -> Any:
        return self._frame(method.__name__, arguments, options, at_once)

    return verb
