"""The plain words at the end of a report: what the residuals and predictors say is amiss.

On a long series every test rejects, so a finding must be large as well as significant.
"""

from __future__ import annotations

import numpy as np

from tslm.errors import DataError, listed
from tslm.estimators.base import Inference
from tslm.estimators.diagnostics.autocorrelation import autocorrelations
from tslm.estimators.diagnostics.battery import Battery, is_least_squares
from tslm.estimators.diagnostics.influence import influence, variance_inflation
from tslm.estimators.least_squares import LeastSquaresFit
from tslm.fitting import ModelFit, View
from tslm.formula import Term
from tslm.tables.diagnostics import battery_of

# Influence takes as long as the fit, so it is left to `influence()` past this many design values.
_INFLUENCE_VALUES = 5_000_000
_FEWEST_ROWS = 8


def findings(fit: ModelFit) -> list[str]:
    """Return the Ljung-Box line and then a short paragraph for each problem, for one series."""
    if len(fit.blocks) != 1 or len(fit.blocks[0].series) != 1:
        return []
    try:
        fit.panel.calendar.require_order("Testing the residuals")
    except DataError as doubt:
        return [str(doubt)]
    view = fit.view(fit.blocks[0])
    battery, estimate = battery_of(view), view.estimate
    statistic, p_value, lag, dof = (values[0] for values in battery.portmanteau())
    if np.isnan(p_value):
        is_exact = not np.nan_to_num(battery.innovations).any()
        reason = "the fit is exact" if is_exact else "too few of them vary or follow each other"
        return [f"No Ljung-Box test of the residuals, as {reason}."]
    line = f"Ljung-Box test of the residuals: Q = {statistic:.2f} (lag {lag}, dof {dof})"
    found = [f"{line}, p {'< 0.001' if p_value < 0.001 else f'= {p_value:.3f}'}"]
    acf = autocorrelations(battery.innovations, view.sample.steps, int(lag))[0]
    if p_value < 0.05 and np.nanmax(np.abs(acf)) >= 0.1:
        found.append(_autocorrelation(view, acf))
    if is_least_squares(estimate) and view.sample.n[0] >= _FEWEST_ROWS:
        assert isinstance(estimate, LeastSquaresFit)
        found += [
            _spurious(view, estimate, acf[0]),
            _collinearity(view, estimate),
            _changing_variance(view, battery, acf[0]),
            _non_normality(battery),
            _influential_rows(view, estimate),
        ]
    return [text for text in found if text]


def _autocorrelation(view: View, acf: np.ndarray) -> str:
    worst = int(np.nanargmax(np.abs(acf)))
    seen = f"The residuals are autocorrelated ({acf[worst]:.2f} at lag {worst + 1})"
    if view.sample.calendar.is_row_order:
        seen = f"If the rows are in order of time, t{seen[1:]}"
    if not isinstance(view.estimate, LeastSquaresFit):
        return f"{seen}, so the model leaves a pattern unused. Check its intervals with backtest()."
    return (
        f"{seen}, so the p-values and forecast intervals may be too sure. Model the pattern with "
        'TSLM(..., errors="ar") or AutoTSLM, size the intervals with forecast(calibrate=True), '
        "and check them with backtest()."
    )


def _predictor_terms(view: View) -> list[Term]:
    """Return the terms that read data other than the time and the response's own past."""
    own = {view.program.response.name, view.sheet.panel.layout.time_name}
    return [x for x in view.program.recipe.terms if x.predictors and own.isdisjoint(x.predictors)]


def _spurious(view: View, fit: LeastSquaresFit, residual_acf: float) -> str:
    """Look for a significant predictor that wanders, beside residuals that wander too."""
    sample, n = view.sample, view.sample.n[0]
    # For a random walk, n (1 - r) stays small however long the series; regression raises it some.
    if not (residual_acf > 0.5 and n * (1 - residual_acf) < 40):
        return ""
    p_values = fit.coefficients(sample, Inference()).columns["p_value"][0]
    suspects = [j for term in _predictor_terms(view) for j in term.columns if p_values[j] < 0.05]
    if not suspects:
        return ""
    values = sample.design.map(lambda _, slab: slab.dense()[:, :, suspects])[0].T
    acf = autocorrelations(np.where(sample.used, values, np.nan), sample.steps, 1)[:, 0]
    is_dummy = ((values == 0) | (values == 1)).all(axis=1)
    wanders = (acf > 0.7) & (n * (1 - acf) < 25) & ~is_dummy
    if not wanders.any():
        return ""
    columns = set(np.array(suspects)[wanders].tolist())
    terms = [term for term in _predictor_terms(view) if columns.intersection(term.columns)]
    names = list(dict.fromkeys(name for term in terms for name in term.predictors))
    return (
        f"This is likely a spurious regression: {listed(names)} and the residuals drift over time "
        "without settling, and series that drift seem related even when they are not. See whether "
        f"the relation holds between changes, as in diff({view.program.response.name}) ~ "
        f"diff({names[0]})."
    )


def _collinearity(view: View, fit: LeastSquaresFit) -> str:
    """Judge together the terms that share a predictor, as x and its square are bound to overlap."""
    groups: list[tuple[list[str], list[int]]] = []
    for term in _predictor_terms(view):
        linked = [group for group in groups if not set(term.predictors).isdisjoint(group[0])]
        names = [*(name for group in linked for name in group[0]), *term.predictors]
        columns = [*(j for group in linked for j in group[1]), *term.columns]
        groups = [x for x in groups if x not in linked] + [(list(dict.fromkeys(names)), columns)]
    if not groups or not view.sample.design.intercept:
        return ""
    inflation, width = variance_inflation(fit.solution, [np.array(x) for _, x in groups], True)
    each = inflation[0] ** (1 / np.maximum(width[0], 1))
    names = [name for (own, _), high in zip(groups, each > 10, strict=True) if high for name in own]
    if not names:
        return ""
    return (
        f"Collinearity: the other terms nearly determine {listed(names)} (variance inflation up to "
        f"{np.nanmax(each):,.0f}). Separate effects are poorly measured; forecasts hold only while "
        "the predictors keep moving together. See vif()."
    )


def _changing_variance(view: View, battery: Battery, residual_acf: float) -> str:
    """Compare the residuals' spread in the first and last thirds, by fitted value and by time."""
    used = view.sample.used[0]
    sizes = np.sqrt(battery.regression.squares[0, used])
    fitted = (view.sample.y - battery.regression.residuals)[0, used]
    n, third = len(sizes), len(sizes) // 3
    # Autocorrelated residuals say less about their spread than as many independent ones.
    memory = min(np.nan_to_num(residual_acf) ** 2, 0.999)
    error = sizes.std() * np.sqrt(2 / third * (1 + memory) / (1 - memory))
    orders = {"time": np.arange(n)}
    if np.ptp(fitted) > 1e-9 * np.abs(fitted).max():
        orders = {"fitted": np.argpartition(fitted, [third, n - third])} | orders
    for by, order in orders.items():
        low, high = sizes[order[:third]].mean(), sizes[order[-third:]].mean()
        is_significant = abs(high - low) > 2.58 * error
        if is_significant and max(high, low) > 1.5 * min(high, low):
            way = "grows" if high > low else "shrinks"
            where = "over time" if by == "time" else "with the fitted value"
            may_log = by == "fitted" and high > low and not view.sample.is_transformed
            is_positive = may_log and (view.sample.y[0, used] > 0).all()
            cure = f"log({view.program.response.text}) or weights" if is_positive else "weights"
            return (
                f"The variance changes: the residuals' spread {way} {where}, so one width of "
                f'interval does not suit all rows. Try {cure}, and tidy(vcov="HC3").'
            )
    return ""


def _non_normality(battery: Battery) -> str:
    scores = battery.ordered.scores[0]
    squares = scores**2
    skewness, kurtosis = squares @ scores / len(scores), squares @ squares / len(scores)
    if (abs(skewness) < 1 and kurtosis < 5) or not battery.run("anderson_darling")[1][0] < 0.01:
        return ""
    shape = "skewed" if abs(skewness) >= 1 else "heavy-tailed"
    return (
        f"The residuals are not normal but {shape} (skewness {skewness:.1f}, kurtosis "
        f"{kurtosis:.1f}). For intervals that follow their shape, use forecast(bootstrap=True)."
    )


def _influential_rows(view: View, fit: LeastSquaresFit) -> str:
    sample = view.sample
    if np.prod(sample.design.shape) > _INFLUENCE_VALUES:
        return ""
    measures = influence(fit, sample)
    distance = measures["cooks_distance"][0]
    slots = np.flatnonzero((distance > 0.5) & (np.abs(measures["studentised_resid"][0]) > 2))
    if not len(slots):
        return ""
    times = listed((sample.calendar.label(sample.steps[0, slot]) for slot in slots), 4)
    return (
        f"Influential rows: the coefficients lean heavily on {times} (Cook's distance up to "
        f"{distance[slots].max():.2g}). Check the data there; spike() sets a one-off event aside. "
        "See influence()."
    )
