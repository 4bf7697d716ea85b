"""Remember which levels each series saw, since it has no coefficient for the others."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tslm.errors import listed
from tslm.formula.sheet import Sheet, State, value_at
from tslm.formula.variable import Variable


def state_key(variable: Variable) -> str:
    """Return where a factor's record is kept in the state."""
    return f"levels of {variable.label}"


def seen_levels(variable: Variable, sheet: Sheet, state: State, rows: np.ndarray) -> np.ndarray:
    """Return whether each series has each level among `rows`, (1|S, levels)."""
    factor = variable.factor
    assert factor is not None
    count = len(factor.levels)
    is_all = rows.all()
    seen: np.ndarray = np.zeros((1, count), dtype=bool)
    for inner in variable.factor_sheets(sheet):
        codes = factor.codes(inner, state)
        if not is_all and len(codes) == 1 and len(rows) > 1 and count <= 64:
            dummies = (np.arange(count) == codes.T).astype(np.float32)
            seen = seen | (rows.astype(np.float32) @ dummies > 0)
            continue
        if not is_all:
            codes = np.where(rows, codes, -1)
        # Two spare places take the codes of absent levels and of missing values.
        found = np.zeros((len(codes), count + 2), dtype=bool)
        found[np.arange(len(codes))[:, None], codes] = True
        seen = seen | found[:, :count]
    return np.asarray(seen.any(axis=0, keepdims=True)) if sheet.pooled else seen


def reject_unseen(
    variable: Variable, sheet: Sheet, state: State, rows: Callable[[], np.ndarray] | None = None
) -> np.ndarray | None:
    """Reject the cells, among `rows()`, whose level the series never saw. Return all such."""
    factor = variable.factor
    assert factor is not None
    [seen] = state[state_key(variable)]
    has_seen_all = seen.all()
    if has_seen_all and factor.has_every_level:
        return None
    found = None
    for inner in variable.factor_sheets(sheet):
        codes = factor.codes(inner, state)
        is_unseen = codes == len(factor.levels)
        if not has_seen_all:
            is_new = np.pad(~seen, ((0, 0), (0, 2)))
            is_unseen = is_unseen | is_new[np.arange(len(seen))[:, None], codes]
        if not is_unseen.any():
            continue

        def reason(cell: tuple[int, ...], inner: Sheet = inner) -> str:
            raw, labels = factor.raw_codes(inner, state)
            label = labels[value_at(raw, cell)]
            own = seen[cell[-2] if len(seen) > 1 else 0]
            known = listed(repr(factor.levels[i]) for i in np.flatnonzero(own))
            return f"{factor.stem} is {label!r}, which the fit never saw (it saw {known or 'none'})"

        inner.reject(is_unseen & rows() if rows else is_unseen, reason, factor.unseen_kind)
        found = is_unseen if found is None else found | is_unseen
    return found
