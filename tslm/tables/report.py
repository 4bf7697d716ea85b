"""The text of `report()`."""

from __future__ import annotations

import textwrap

import numpy as np

from tslm.errors import counted
from tslm.estimators.base import Inference
from tslm.estimators.least_squares import LeastSquaresFit
from tslm.fitting import Fits, ModelFit, View
from tslm.fitting.statistics import glance_columns
from tslm.tables import fits as tables
from tslm.tables.assemble import MODEL
from tslm.tables.display import aligned, first_series, heading, text_table
from tslm.tables.findings import findings
from tslm.tables.hierarchical import variance_components

_WIDTH = 88
_HEADERS = {"estimate": "Estimate", "std_error": "Std. Error", "p_value": "Pr(>|t|)"}
_COMPARED = ("n", "adj_r_squared", "sigma2", "AICc", "BIC", "CV")


def report(fits: Fits) -> str:
    """Return the summary of one fit, or a short comparison of several."""
    fit = next(iter(fits.values()))
    if sum(one.n_units for one in fits.values()) > 1:
        return _comparison(fits)
    if not fit.blocks:
        return f"{fit.program.plan.text} could not be fitted: {fit.reasons[0]}."
    view = fit.view(fit.blocks[0])
    notes = [*fit.program.recipe.notes, *view.estimate.notes(view.sample), *findings(fit)]
    sections = [_header(fit, view), _residuals(view), _coefficients(view), _statistics(view)]
    if fit.program.recipe.groupings:
        parts = variance_components(fits).astype(object).where(lambda table: table.notna(), "")
        sections.append(
            f"Variance components:\n{text_table(parts.iloc[:, parts.columns.get_loc(MODEL) + 1 :])}"
        )
    sections += [textwrap.fill(note, _WIDTH, break_on_hyphens=False) for note in notes]
    return "\n\n".join(section for section in sections if section)


def _header(fit: ModelFit, view: View) -> str:
    panel, response, series = fit.panel, fit.program.response, view.series
    where = panel.describe(int(series[0])) if len(series) == 1 else counted(len(series), "series")
    n_used, n_rows = int(view.sample.n.sum()), int(panel.lengths[series].sum())
    rows = counted(n_used, "row")
    if not panel.calendar.is_row_order:
        first, last = int(panel.first[series].min()), int(panel.last[series].max())
        span = f"{panel.calendar.label(first)} to {panel.calendar.label(last)}"
        rows += f", {panel.calendar.name}, {span}"
    if n_used < n_rows:
        rows += f" ({n_rows - n_used:,} more left out, for missing values)"
    lines = [f"Series: {response.name}{f' ({where})' if where else ''}"]
    lines += [f"Model: {fit.program.plan.text}", f"Data: {rows}"]
    if not response.is_plain:
        learned = [f", with {name} {value[0]:.4g}" for name, value in response.describe(view.state)]
        lines.append(f"Transformation: {response.text}{''.join(learned)}")
    return "\n".join(lines)


def _residuals(view: View) -> str:
    values, title = view.innovations, "Residuals:"
    if view.sample.weights is not None:
        values, title = values * np.sqrt(view.sample.precision), "Weighted residuals:"
    values = values[np.isfinite(values)]
    if not len(values):
        return ""
    quartiles = aligned(np.quantile(values, [0, 0.25, 0.5, 0.75, 1]), 4)
    columns = [
        [name, x] for name, x in zip(["Min", "1Q", "Median", "3Q", "Max"], quartiles, strict=True)
    ]
    return f"{title}\n{_grid(columns, n_left=0)}"


def _figures(value: float) -> str:
    """Round to four figures, with no exponent unless the number is very large or small."""
    return f"{float(f'{value:.4g}'):.10g}"


def _p_value(p: float) -> str:
    return "NaN" if np.isnan(p) else "< 2e-16" if p < 2e-16 else f"{p:.3g}"


def _grid(columns: list[list[str]], n_left: int) -> str:
    widths = [max(map(len, column)) for column in columns]
    padded = [
        [cell.ljust(width) if at < n_left else cell.rjust(width) for cell in column]
        for at, (column, width) in enumerate(zip(columns, widths, strict=True))
    ]
    return "\n".join(" ".join(row).rstrip() for row in zip(*padded, strict=True))


def _coefficients(view: View) -> str:
    found = view.estimate.coefficients(view.sample, Inference())
    shown = np.arange(len(found.terms)) if found.shown is None else np.flatnonzero(found.shown[0])
    if not len(shown):
        return ""
    labels = [*found.labels.items(), ("", found.terms)]
    columns = [[name, *(str(texts[i]) for i in shown)] for name, texts in labels]
    is_t = isinstance(view.estimate, LeastSquaresFit)
    headers = _HEADERS | (
        {"statistic": "t value"} if is_t else {"statistic": "Statistic", "p_value": "p-value"}
    )
    for name, array in found.columns.items():
        values = array[0, shown].astype(float)
        if not is_t and name != "estimate" and np.isnan(values).all():
            continue
        if name == "p_value":
            cells = [_p_value(p) for p in values]
        elif name in ("statistic", "r_hat", "df") or name.startswith("ess"):
            cells = [
                f"{x:.{0 if name.startswith('ess') else 3}f}".replace("nan", "NaN") for x in values
            ]
        else:
            cells = aligned(values, 4)
        columns.append([headers.get(name, name), *cells])
    legend = ""
    if any(column[0] == headers["p_value"] for column in columns):
        marks = ["***", "** ", "*  ", ".  ", "   "]
        ranks = np.searchsorted([0.001, 0.01, 0.05, 0.1], found.columns["p_value"][0, shown])
        columns.append(["", *(marks[rank] for rank in ranks)])
        legend = "\n---\nSignif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"
    kept = view.estimate.kept
    n_dropped = 0 if kept is None else int((~kept[0]).sum())
    note = f" ({n_dropped} not defined, being constant or tied to earlier columns)" * bool(
        n_dropped
    )
    return f"Coefficients:{note}\n{_grid(columns, len(labels))}{legend}"


def _statistics(view: View) -> str:
    row = {name: np.ravel(values)[0] for name, values in glance_columns(view, "response").items()}
    lines, rest = [], [name for name in row if name != "n"]
    if isinstance(view.estimate, LeastSquaresFit):
        spare, rest = int(row["df_residual"]), ["AICc", "BIC", "CV"]
        sigma = _figures(row["sigma2"] ** 0.5)
        lines.append(f"Residual standard error: {sigma} on {spare} degrees of freedom")
        slopes = int(row["rank"]) - view.sample.design.intercept
        if slopes:
            lines.append(
                f"Multiple R-squared: {row['r_squared']:.4g}, "
                f"Adjusted R-squared: {row['adj_r_squared']:.4g}"
            )
            lines.append(
                f"F-statistic: {_figures(row['statistic'])} on {slopes} and {spare} DF, "
                f"p-value: {_p_value(row['p_value'])}"
            )
    pairs = [
        f"{name}:\xa0{row[name]:.5g}" if isinstance(row[name], float) else f"{name}:\xa0{row[name]}"
        for name in rest
    ]
    return "\n".join([*lines, textwrap.fill(", ".join(pairs), _WIDTH).replace("\xa0", " ")])


def _comparison(fits: Fits) -> str:
    few = first_series(fits, max(1, 12 // len(fits)))
    table = tables.glance(few, "response")
    table = table[
        [
            *table.columns[: table.columns.get_loc(".model") + 1],
            *(n for n in _COMPARED if n in table),
        ]
    ]
    more = sum(fit.n_units for fit in fits.values()) - len(table)
    lines = [heading(fits), "", text_table(table)]
    lines += [f"... and {more:,} more; glance() has them all."] * (more > 0)
    return "\n".join([*lines, "", "For the full report of one fit, use .select(...).report()."])
