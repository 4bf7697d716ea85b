"""Carry fitted models to other data. The trend keeps its origin."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tslm.data import Factor, Panel, conform
from tslm.errors import DataError
from tslm.fitting import Fits, ModelFit, Program, fit_model, panel_of, refit_model, report_problems


def _read(fits: Fits, data: object) -> Panel:
    old = panel_of(fits)
    names = [n for fit in fits.values() for n in fit.program.columns if n in old.columns]
    rows = data if isinstance(data, Panel) else conform(data, old, names, optional=False)
    if rows.calendar.is_row_order and not old.calendar.is_row_order:
        raise DataError(f"The data need their time, {old.layout.time_name!r}.")
    if set(rows.keys) != set(old.keys):
        # Keys may be left out where they name no more than the one series that was fitted.
        sources = old.match(rows)
        if (sources < 0).any():
            raise DataError(f"The data need the keys {', '.join(map(repr, old.keys))}.")
        layout = replace(rows.layout, key_names=old.layout.key_names)
        rows = replace(rows, keys=old.take(sources).keys, layout=layout)
    return rows


def estimated(
    fits: Fits, panel: Panel, on_error: str, programs: dict[str, Program] | None = None
) -> Fits:
    """Fit again. A model that `best` chose for only some series stays with those."""
    old = panel_of(fits)
    sources = old.match(panel)
    result = {}
    for name, fit in fits.items():
        keeps = (sources < 0) | fit.covered[sources]
        result[name] = fit_model(fit.program.plan, panel, (programs or {}).get(name)).covering(
            keeps
        )
    report_problems(result, on_error)
    return result


def other_data(fits: Fits, data: object) -> Panel:
    """Read data to take the history's place. Known series keep their origins."""
    old, panel = panel_of(fits), _read(fits, data)
    sources = old.match(panel)
    return replace(panel, origins=np.where(sources < 0, panel.origins, old.origins[sources]))


def longer_data(fits: Fits, rows: object) -> Panel:
    """Return the history with some rows appended."""
    for fit in fits.values():
        fit.require_whole_pools("update()")
    return panel_of(fits).appended(_read(fits, rows))


def refit(fits: Fits, data: object, reestimate: bool, on_error: str) -> Fits:
    """Apply models to other data, with their old coefficients or with new ones."""
    panel = other_data(fits, data)
    if reestimate:
        return estimated(fits, panel, on_error)
    sources = panel_of(fits).match(panel)
    if (sources < 0).any():
        raise DataError(
            f"No model was fitted to {panel.describe(int(sources.argmin()))}. "
            "Leave that series out, or pass reestimate=True."
        )
    result = {name: refit_model(fit, panel, sources) for name, fit in fits.items()}
    report_problems(result, on_error, dropped=False)
    return result


def update(fits: Fits, rows: object, on_error: str) -> Fits:
    """Append rows to the history, and estimate again."""
    return estimated(fits, longer_data(fits, rows), on_error)


def interpolated(fit: ModelFit) -> ModelFit:
    """Return a fit whose data have fitted values in place of missing responses.

    Where the response is lagged, each filled value lets the next be filled.
    """
    name = fit.program.response.name
    while True:
        column = fit.panel.columns[name]
        if isinstance(column, Factor):
            column = column.as_floats()
        filled = column.copy()
        for view in fit.views():
            values = np.where(np.isnan(view.observed), view.fitted, view.observed)
            filled[view.grid.rows] = view.grid.flatten(values)
        is_stuck = np.isnan(filled).sum() == np.isnan(column).sum()
        fit = replace(fit, panel=replace(fit.panel, columns=fit.panel.columns | {name: filled}))
        if is_stuck or fit.program.recipe.recursion is None:
            return fit
