"""Finds series by their keys."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

import numpy as np

from tslm.data.arrays import Bools, Ints, as_ints
from tslm.data.factor import Factor
from tslm.data.ordering import number_combinations
from tslm.errors import DataError, listed, suggest


def match(own: dict[str, Factor], n_own: int, other: dict[str, Factor], n_other: int) -> Ints:
    """Return the first of the own series with each other series' keys, or -1."""
    shared = [own[name].followed_by(other[name]) for name in own if name in other]
    numbers, count = number_combinations(shared) if shared else (np.zeros(n_own + n_other, int), 1)
    places = np.full(count, -1)
    places[numbers[:n_own][::-1]] = np.arange(n_own)[::-1]
    absent = [repr(name) for name in own if name not in other]
    if absent and np.count_nonzero(places >= 0) < n_own:
        raise DataError(
            f"These rows do not say which series they belong to. Add the key {listed(absent)}."
        )
    return as_ints(places[numbers[n_own:]])


def has_value(key: Factor, name: str, wanted: object) -> Bools:
    """Mark the series whose key is a value, or one of several; an unknown value is an error."""
    is_several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
    values = tuple(wanted) if is_several else (wanted,)  # type: ignore[arg-type]
    codes = key.codes_of(tuple(v if isinstance(v, Hashable) else str(v) for v in values))
    is_known = np.isin(codes, key.codes)
    if not is_known.all():
        value = values[int(is_known.argmin())]
        known = [key.levels[code] for code in np.unique(key.codes)[:20_000]]
        raise DataError(f"No series has {name}={value!r}.{suggest(value, known)}")
    return np.isin(key.codes, codes)
