"""Views of the regression itself: slopes, equation, loss surface, and statsmodels' form."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tslm.errors import FitError, TslmError, counted, suggest
from tslm.estimators.base import Inference, NotApplicable
from tslm.estimators.least_squares import LeastSquaresFit
from tslm.fitting import Fits, ModelFit, View, panel_of
from tslm.forecasting import applying
from tslm.formula import INTERCEPT
from tslm.formula.terms.trend import Trend
from tslm.tables.assemble import Part, series_table

_MOST_EQUATIONS = 50


def only_view(fits: Fits, verb: str) -> tuple[ModelFit, View]:
    """Return the one fit in a table, or say how to select one."""
    fit = next(iter(fits.values()))
    count = sum(one.n_units for one in fits.values())
    if count > 1:
        how = [f"model={next(iter(fits))!r}"] * (len(fits) > 1)
        how += [fit.panel.describe(0)] * (fit.panel.n_series > 1)
        raise TslmError(
            f"{verb} takes one fit, not {count:,}. Use .select({', '.join(how)}) first."
        )
    if not fit.blocks:
        raise FitError(f"{verb} needs a fit, but this one failed: {fit.reasons[0]}.")
    return fit, fit.view(fit.blocks[0])


def slopes(fits: Fits) -> pd.DataFrame:
    """Return the slope of the trend between its knots."""
    panel = panel_of(fits)

    def measure(view: View) -> Part:
        term = next((term for term in view.program.recipe.terms if term.is_trend), None)
        if term is None:
            raise TslmError(
                f"slopes() needs a trend() term, and {view.program.plan.text} has none."
            )
        for other in view.program.recipe.terms:
            parts = (part for variable in other.variables for part in variable.walk())
            if other is not term and any(isinstance(part, Trend) for part in parts):
                raise TslmError(
                    f"The slope also depends on {other.label}, so it is not one number between "
                    "knots. Use components() or tidy()."
                )
        order = np.argsort(term.knots)
        n_straight = len(term.columns) - len(order)
        columns = np.r_[np.arange(n_straight), n_straight + order].astype(int) + term.start
        sums = np.tri(len(order) + 1, len(columns), n_straight - 1)
        coef = view.estimate.linear_coef()[:, columns]
        try:
            block = view.estimate.covariance(view.sample, Inference())[:, columns[:, None], columns]
            error = np.sqrt(np.einsum("ij,sjk,ik->si", sums, block, sums).clip(0))
        except NotApplicable:
            error = np.full((1, len(sums)), np.nan)
        first, last = panel.first[view.series, None], panel.last[view.series, None]
        if view.program.pooled_keys:
            first, last = first.min(keepdims=True), last.max(keepdims=True)
        edges = np.clip(np.r_[-np.inf, np.sort(term.knots), np.inf], first, last)
        values = {"start": edges[:, :-1], "end": edges[:, 1:], "slope": coef @ sums.T}
        return Part(values | {"std_error": error}, shown=edges[:, 1:] > edges[:, :-1])

    table = series_table(fits, "slopes()", measure, by_unit=True)
    for name in {"start", "end"} & set(table):
        steps = table[name].fillna(panel.first[0]).to_numpy().round().astype(np.int64)
        table[name] = pd.Series(panel.calendar.times(steps)).where(table[name].notna())
    return table


class Equation(str):
    """A fitted equation as text. `latex` holds it as LaTeX, which notebooks show."""

    latex: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_latex_(self) -> str:
        return f"$${self.latex}$$"


def _latex_text(text: str) -> str:
    """Quote a name. Special signs go outside the text box, as MathJax reads no escapes in it."""
    signs = {"\\": r"\backslash ", "^": r"\hat{\ }", "~": r"\sim ", "<": r"\lt ", ">": r"\gt "}
    parts = re.findall(r"[\\^~<>_%$&#{}]|[^\\^~<>_%$&#{}]+", text)
    return "".join(
        signs.get(part, rf"\{part}") if part[0] in "\\^~<>_%$&#{}" else rf"\text{{{part}}}"
        for part in parts
    )


def equation(fits: Fits, digits: int) -> Equation:
    """Write each fit's equation, on the scale of its linear predictor."""
    count = sum(fit.n_units for fit in fits.values())
    if count > _MOST_EQUATIONS:
        raise TslmError(f"That is {counted(count, 'equation')}. Use .select() first, or tidy().")
    texts, formulas = [], []
    for name, fit in fits.items():
        extras = fit.program.plan.formula.fixed_labels()
        for where, left, terms in _equations(fit):
            places = [name] * (len(fits) > 1) + [where] * (fit.n_units > 1)
            left = f"{', '.join(places)}: {left}" if places else left
            texts.append(" + ".join([f"{left} = {_sum(terms, digits, latex=False)}", *extras]))
            written = f"{_latex_text(left)} &= {_sum(terms, digits, latex=True)}"
            formulas.append(" + ".join([written, *map(_latex_text, extras)]))
    result = Equation("\n".join(texts))
    result.latex = r"\begin{aligned}" + r" \\ ".join(formulas) + r"\end{aligned}"
    return result


def _equations(fit: ModelFit) -> Iterator[tuple[str, str, list[tuple[float, str]]]]:
    """Yield each unit's name, left side, and estimated coefficients with their names."""
    names = fit.program.recipe.names
    for block in fit.blocks:
        with applying("equation()", fit):
            coefs = block.estimate.linear_coef()
        left, kept = block.estimate.linear_name(fit.program.response.text), block.estimate.kept
        kept = np.broadcast_to(True if kept is None else kept, coefs.shape)
        # A pool has one row of coefficients for all its series.
        for series, coef, shown in zip(block.series, coefs, kept, strict=False):
            terms = [(coef[j], names[j]) for j in np.flatnonzero(shown)]
            yield fit.panel.describe(int(series)), left, terms


def _sum(terms: list[tuple[float, str]], digits: int, latex: bool) -> str:
    text = ""
    for at, (value, name) in enumerate(terms):
        number = f"{abs(value):.{digits}g}"
        if latex:
            number = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", number)
            text += r" \\ &\quad" if at and at % 4 == 0 else ""
        text += (" - " if value < 0 else " + ") if at else "-" * bool(value < 0)
        text += number
        if name != INTERCEPT:
            text += rf"\,{_latex_text(name)}" if latex else f" {name}"
    return text or "0"


def loss_surface(fits: Fits, terms: Sequence[str] | None, points: int) -> pd.DataFrame:
    """Return the RMSE over a grid of two coefficients, the others staying at their estimates."""
    fit, view = only_view(fits, "loss_surface()")
    estimate, sample = view.estimate, view.sample
    if not isinstance(estimate, LeastSquaresFit):
        raise NotApplicable(f"loss_surface() does not apply to {fit.program.plan.text}.")
    names = list(
        sample.names[:2] if terms is None else [terms] if isinstance(terms, str) else terms
    )
    for name in names:
        if name not in sample.names:
            raise TslmError(f"There is no coefficient {name!r}.{suggest(name, sample.names)}")
    if len(set(names)) != 2:
        raise TslmError(f"loss_surface() needs two coefficients; got {names}.")
    columns = [sample.names.index(name) for name in names]
    x = sample.design.map(lambda _, slab: slab.dense()[..., columns])[0]
    gram, n, rss = (x.T * sample.precision[0]) @ x, sample.n[0], estimate.solution.rss[0]
    coef = estimate.linear_coef()[0, columns]
    reach = 6 * np.sqrt(estimate.sigma2[0] * np.diag(np.linalg.pinv(gram)))
    reach = np.where(reach > 0, reach, np.maximum(np.abs(coef), 1.0))
    # An odd number of points puts the fit itself on the grid.
    axis = np.linspace(-1, 1, points | 1)
    moves = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2) * reach
    rmse = np.sqrt((rss + ((moves @ gram) * moves).sum(axis=1)) / n)
    return pd.DataFrame(dict(zip(names, (coef + moves).T, strict=True)) | {"rmse": rmse})


def to_statsmodels(fits: Fits) -> Any:
    """Fit the same model with statsmodels, on named columns and the rows that were used."""
    fit, view = only_view(fits, "to_statsmodels()")
    sample = view.sample
    used = np.broadcast_to(sample.used, sample.y.shape)
    steps = np.broadcast_to(sample.steps, used.shape)[used]
    index = fit.panel.calendar.times(steps).rename(fit.panel.layout.time_name)
    x = np.broadcast_to(sample.design.dense(), sample.design.shape)[used]
    frame = pd.DataFrame(x, index=index, columns=list(sample.names))
    if view.estimate.kept is not None:
        frame = frame.loc[:, view.estimate.kept[0]]
    y = pd.Series(sample.y[used], index=index, name=fit.program.response.text)
    with applying("to_statsmodels()", fit):
        return view.estimate.in_statsmodels(y, frame, sample)
