"""Short previews of model tables and forecasts, as text and as HTML, whatever their size."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from tslm.errors import counted
from tslm.fitting import Fits, panel_of
from tslm.forecasting import Result
from tslm.forecasting.combine import subset
from tslm.tables import forecasts
from tslm.tables.assemble import MODEL, frame_of, leading_columns

_ROWS, _CHARACTERS = 10, 48


def aligned(values: np.ndarray, digits: int) -> list[str]:
    """Format numbers alike, showing the smallest to `digits` figures if that is not too wide."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    decimals = max(digits - 1 - int(np.floor(np.log10(sizes.min()))), 0) if len(sizes) else 0
    is_wide = len(sizes) and decimals + max(np.log10(sizes.max()), 0) > 11
    form = f".{digits - 1}e" if is_wide else f".{decimals}f"
    return [
        format(value, form) if np.isfinite(value) else str(value).replace("nan", "NaN")
        for value in values
    ]


def _shortened(table: pd.DataFrame) -> pd.DataFrame:
    def cell(value: object) -> str:
        text = f"{value:.6g}" if isinstance(value, float) else str(value)
        text = "NaN" if text == "nan" and isinstance(value, float) else text
        return text if len(text) <= _CHARACTERS else text[: _CHARACTERS - 3] + "..."

    def cells(column: pd.Series) -> list[str]:
        if column.dtype.kind == "f" and (column % 1 > 0).any():
            return aligned(column.to_numpy(dtype=float, na_value=np.nan), 5)
        # As text, a column of dates loses its midnights.
        return [cell(x) for x in (column.astype(str) if column.dtype.kind == "M" else column)]

    return frame_of({name: cells(table[name]) for name in table})


def text_table(table: pd.DataFrame) -> str:
    """Format a small frame."""
    return str(_shortened(table).to_string(index=False))


def html_block(content: str) -> str:
    """Wrap HTML so that notebooks do not typeset dollar signs in the user's text as mathematics."""
    # A dollar sign in an element of its own cannot pair with another.
    content = content.replace("$", "<span>$</span>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


@dataclass(frozen=True)
class Preview:
    """A title over the first rows of a table."""

    title: str
    table: pd.DataFrame
    footer: str

    def text(self) -> str:
        """Return it for a terminal."""
        return "\n".join(part for part in (self.title, text_table(self.table), self.footer) if part)

    def html(self) -> str:
        """Return it for a notebook."""
        table = _shortened(self.table).to_html(index=False, border=0)
        footer = f"<p><small>{escape(self.footer)}</small></p>" if self.footer else ""
        return html_block(f"<p><strong>{escape(self.title)}</strong></p>{table}{footer}")


def heading(fits: Fits) -> str:
    """Say how many models and series a table holds."""
    panel = panel_of(fits)
    n_failed = sum(len(fit.failed) for fit in fits.values())
    parts = [f"{counted(len(fits), 'model')} of {counted(panel.n_series, 'series')}"]
    parts += [] if panel.calendar.is_row_order else [panel.calendar.name]
    return ", ".join(parts + [f"{n_failed:,} failed (see .failures)"] * bool(n_failed))


def first_series(fits: Fits, count: int) -> Fits:
    """Return the fits of the first few series. Pools are kept whole."""
    n_series = panel_of(fits).n_series
    if n_series <= count or any(fit.program.pooled_keys for fit in fits.values()):
        return fits
    return {name: fit.take(np.arange(count)) for name, fit in fits.items()}


def of_models(fits: Fits) -> Preview:
    """Preview a model table."""
    panel, all_fits = panel_of(fits), list(fits.values())
    series, model = np.nonzero(np.column_stack([fit.covered for fit in all_fits]))
    more, series, model = len(series) - _ROWS, series[:_ROWS], model[:_ROWS]
    table = leading_columns(fits, series, model)
    if any(name != fit.program.plan.text for name, fit in fits.items()):
        table["specification"] = [all_fits[at].program.plan.text for at in model]
    table["rows"] = panel.lengths[series]
    if not panel.calendar.is_row_order:
        table["from"] = [panel.calendar.label(int(step)) for step in panel.first[series]]
        table["to"] = [panel.calendar.label(int(step)) for step in panel.last[series]]
    failed = [one in all_fits[at].failed for one, at in zip(series, model, strict=True)]
    if any(failed):
        table["status"] = np.where(failed, "failed", "fitted")
    footer = f"... and {more:,} more" if more > 0 else ""
    return Preview(f"ModelTable: {heading(fits)}", frame_of(table), footer)


def of_forecast(result: Result) -> Preview:
    """Preview a forecast, computing only the rows that are shown."""
    cases, series = result.first_cells(_ROWS)
    table = forecasts.summary(subset(result, cases=cases, series=series), (80, 95)).head(_ROWS)
    n_series = result.panel.n_series if result.folds is None else result.folds.panel.n_series
    parts = [f"{counted(len(result.fits), 'model')} of {counted(n_series, 'series')}"]
    if result.labels and result.pair is None:
        parts.append(counted(len(next(iter(result.labels.values()))), "scenario"))
    kind = "Forecast"
    if result.folds is not None:
        kind = (
            "Backtest (ex-post: true future predictors)" if result.folds.is_ex_post else "Backtest"
        )
        parts.append(counted(result.panel.n_series, "origin"))
    kind += " of a difference" * (result.pair is not None)
    kind += f", totals by {result.total_by}" * (result.total_by is not None)
    if len(result.fits) == 1 and len(next(iter(result.fits))) > 20:
        parts[0] = f"{next(iter(result.fits))} on {counted(n_series, 'series')}"
        table = table.drop(columns=MODEL)
    more = result.n_rows - len(table)
    footer = f"... and {counted(more, 'more row')}; to_frame() has them all." if more else ""
    return Preview(f"{kind}: {', '.join(parts)}", table, footer)
