"""Makes one Dask frame of the tables of all the partitions, with common columns and types."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dask.dataframe.utils import UNKNOWN_CATEGORIES
from distributed import warn

from tslm.api.on_dask.routing import Directory
from tslm.api.on_dask.tasks import (
    Attempt,
    Lazy,
    Outcome,
    Parts,
    fetch,
    finish,
    kept,
    kept_one,
    speak,
    task,
)
from tslm.errors import TslmError, TslmWarning, listed

# Past this many, the categories of a key stay on the workers. Dask then sees only so many, marked
# as incomplete, which is enough for it to choose 32-bit codes in a Parquet file.
_LISTED_CATEGORIES = 2**15 + 1
Types = dict[str, pd.CategoricalDtype]


def _listed(types: Types) -> Types:
    def cut(dtype: pd.CategoricalDtype) -> pd.CategoricalDtype:
        labels = dtype.categories
        if len(labels) <= _LISTED_CATEGORIES or labels.inferred_type != "string":
            return dtype
        some = pd.Index(
            [*labels[:_LISTED_CATEGORIES].tolist(), UNKNOWN_CATEGORIES], dtype=labels.dtype
        )
        return pd.CategoricalDtype(some, dtype.ordered)

    return {name: cut(dtype) for name, dtype in types.items()}


def _recategorised(values: pd.Categorical, dtype: pd.CategoricalDtype) -> pd.Categorical:
    # Looking up the few in the many would build a large hash table, unsafely for threads.
    many, few = dtype.categories, values.categories
    if many.inferred_type == few.inferred_type == "string":
        found = pc.index_in(pa.array(many.array), pa.array(few.array)).fill_null(-1).to_numpy()
    else:
        found = few.get_indexer(many)
    places = np.full(len(few) + 1, -1)
    places[found[found >= 0]] = np.flatnonzero(found >= 0)
    return pd.Categorical.from_codes(places[values.codes], dtype=dtype, validate=False)


def with_categories(table: pd.DataFrame, types: Types) -> pd.DataFrame:
    """Give a table's keys the categories of the whole data."""
    table = table.copy(deep=False)
    for name, dtype in types.items():
        if name in table:
            table[name] = _recategorised(table[name].array, dtype)
        elif table.index.name == name:
            table.index = pd.CategoricalIndex(_recategorised(table.index.array, dtype), name=name)
    return table


def _empty(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:0].copy()


def _common_type(types: list[Any], is_everywhere: bool) -> Any:
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in types):
        return np.result_type(*types, *([] if is_everywhere else [np.float64]))
    # Where a partition has only missing values, their type is float or object.
    return next((dtype for dtype in types if dtype not in (np.float64, object)), types[0])


def _meta(samples: list[pd.DataFrame], types: Types) -> pd.DataFrame:
    samples = sorted(samples, key=lambda table: -table.shape[1])
    columns = {}
    for name in dict.fromkeys(name for table in samples for name in table):
        own = [table[name].dtype for table in samples if name in table]
        dtype = types[name] if name in types else _common_type(own, len(own) == len(samples))
        columns[name] = pd.Series(dtype=dtype, index=samples[0].index)
    return with_categories(pd.DataFrame(columns, index=samples[0].index), types)


def _partition(made: Outcome, types: Outcome, dtypes: dict[str, Any], is_heard: bool) -> Any:
    """Return one partition's table in the common form."""
    if made.error is not None:
        raise made.error
    if made.remarks and not is_heard:
        _forward(made)
    table = with_categories(made.value, types.value)
    if extra := [name for name in table if name not in dtypes]:
        raise TslmError(f"Only some partitions have {listed(extra)}. select() one model at a time.")
    table = table.reindex(columns=list(dtypes))
    changes = {n: t for n, t in dtypes.items() if t is not None and table[n].dtype != t}
    return table.astype(changes) if changes else table


def _forward(made: Outcome) -> None:
    """Send a warning that only the making of a lazy table brought out to the user's process."""
    for _, (message,), _ in Attempt(speak, {}).run([made.remarks]).remarks:
        warn(message, TslmWarning)


def dask_frame(
    tables: Parts, directory: Lazy, samples: Iterable[int] | None = None, is_heard: bool = False
) -> Any:
    """Return the Dask frame of some lazy tables.

    Args:
        tables: Each partition's table.
        directory: The series, for their keys' categories.
        samples: Partitions that between them show every column and type, and any bad argument.
            With None, all are computed now and kept, so that their warnings can be given.
        is_heard: Whether the user has had the tables' warnings already.
    """
    if samples is None:
        tables = kept(tables)
    empties = finish({at: tables[at] for at in samples or tables}, _empty, quiet=bool(samples))
    is_heard = is_heard or samples is None
    types = kept_one(task(Directory.categories, directory))
    known = fetch(types, _listed)
    meta = _meta(list(empties.values()), known)
    dtypes = {name: None if name in known else meta[name].dtype for name in meta}
    make = dask.delayed(
        partial(_partition, dtypes=dtypes, is_heard=is_heard), name="tslm-table", pure=False
    )
    # Dask would otherwise turn columns of dates, or of mixed values, into text.
    with dask.config.set({"dataframe.convert-string": False}):
        partitions = [make(table, types) for table in tables.values()]
        return dd.from_delayed(partitions, meta=meta, verify_meta=False)
