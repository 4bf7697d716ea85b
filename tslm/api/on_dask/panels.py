"""Cuts and joins the panels, and the fits, of partitions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tslm.data import Factor, Panel
from tslm.fitting import Fits, panel_of


def compact(factor: Factor) -> Factor:
    """Drop the levels that a key does not use."""
    used, codes = np.unique(factor.codes, return_inverse=True)
    return Factor(codes.astype(np.int32), tuple(factor.levels[i] for i in used), factor.dtype)


def some_rows(panel: Panel, chosen: np.ndarray | slice) -> Panel:
    """Copy some rows, given in rising order by their place in `panel.rows()`."""
    series, rows = (places[chosen] for places in panel.rows())
    series, lengths = np.unique(series, return_counts=True)
    stops = lengths.cumsum()
    return replace(
        panel,
        keys={name: compact(key.take(series)) for name, key in panel.keys.items()},
        steps=panel.steps[rows],
        columns={name: column.take(rows) for name, column in panel.columns.items()},
        starts=stops - lengths,
        stops=stops,
        origins=panel.origins[series],
    )


def _chained(columns: list) -> np.ndarray | Factor:
    if not isinstance(columns[0], Factor):
        return np.concatenate(columns)
    levels = tuple(dict.fromkeys(level for column in columns for level in column.levels))
    like = replace(columns[0], levels=levels)
    return replace(like, codes=np.concatenate([c.with_levels_of(like).codes for c in columns]))


def joined(panels: list[Panel]) -> Panel:
    """Return the series of several panels on one calendar, in the order given."""
    first, offsets = panels[0], np.cumsum([0, *(len(panel.steps) for panel in panels[:-1])])
    return replace(
        first,
        keys={name: _chained([p.keys[name] for p in panels]) for name in first.keys},  # type: ignore[misc]
        steps=np.concatenate([panel.steps for panel in panels]),
        columns={name: _chained([p.columns[name] for p in panels]) for name in first.columns},
        starts=np.concatenate([p.starts + n for p, n in zip(panels, offsets, strict=True)]),
        stops=np.concatenate([p.stops + n for p, n in zip(panels, offsets, strict=True)]),
        origins=np.concatenate([panel.origins for panel in panels]),
    )


def recoded(panel: Panel, likes: Mapping[str, Factor]) -> Panel:
    """Give some keys and factors the levels of the whole data."""

    def recode(values: dict) -> dict:
        return {n: x.with_levels_of(likes[n]) if n in likes else x for n, x in values.items()}

    return replace(panel, keys=recode(panel.keys), columns=recode(panel.columns))


def joined_fits(parts: list[Fits], keys: Mapping[str, Factor]) -> Fits:
    """Return the fits of several partitions as one, its series in the order of the whole data."""
    panel = recoded(joined([some_rows(panel_of(fits), slice(None)) for fits in parts]), keys)
    offsets = np.cumsum([0, *(panel_of(fits).n_series for fits in parts[:-1])])
    codes = [key.codes for key in panel.keys.values()]
    order = np.lexsort(codes[::-1]) if codes else np.zeros(1, dtype=np.intp)
    whole = {}
    for name, first in parts[0].items():
        own = [(fits[name], offset) for fits, offset in zip(parts, offsets, strict=True)]
        fit = replace(
            first,
            panel=panel,
            blocks=tuple(replace(b, series=b.series + n) for one, n in own for b in one.blocks),
            failed=np.concatenate([one.failed + n for one, n in own]),
            reasons=tuple(reason for one, _ in own for reason in one.reasons),
            warnings=tuple(dict.fromkeys(text for one, _ in own for text in one.warnings)),
        ).take(order)
        rising = np.argsort(fit.failed)
        reasons = tuple(fit.reasons[at] for at in rising)
        whole[name] = replace(fit, failed=fit.failed[rising], reasons=reasons)
    return whole
