"""Tables of residual tests, autocorrelations, variance inflation and influence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tslm import limits
from tslm.errors import TslmError, counted, whole_number
from tslm.estimators.diagnostics import autocorrelation
from tslm.estimators.diagnostics.battery import RESIDUAL_TESTS, TESTS, Battery, is_least_squares
from tslm.estimators.diagnostics.influence import MEASURES, influence, variance_inflation
from tslm.estimators.least_squares import LeastSquaresFit
from tslm.fitting import Fits, ModelFit, View, panel_of
from tslm.tables.assemble import Part, row_table, series_table

_NAN = np.full(1, np.nan)
# Partial autocorrelations cost the square of the lags; Breusch-Godfrey holds order times rows.
ACF_LAGS, LAGGED_VALUES = 50_000, 100_000_000


def battery_of(view: View, lag: int | None = None, order: int = 1) -> Battery:
    """Return the tests of a block."""
    response, terms = view.program.response.name, view.program.recipe.terms
    own_past = sum(len(term.columns) for term in terms if response in term.predictors)
    return Battery(view.estimate, view.sample, own_past, lag, order)


def _least_squares(view: View, what: str) -> LeastSquaresFit:
    if not isinstance(view.estimate, LeastSquaresFit):
        raise TslmError(
            f"{what} needs least squares with independent errors, which "
            f"{view.program.plan.text} is not. Use it on a plain TSLM; select() picks one model."
        )
    if not view.estimate.is_own_data:
        raise TslmError(
            f"{what} needs the rows that least squares was estimated from. "
            "Use the original fit, or refit(data, reestimate=True)."
        )
    return view.estimate


def _checked_lag(fits: Fits, lag: int | None, argument: str = "lag") -> int | None:
    longest = int(panel_of(fits).lengths.max(initial=0))
    return autocorrelation.checked_lag(lag, longest, argument)


def portmanteau(fits: Fits, lag: int | None, dof: int | None, ljung: bool) -> pd.DataFrame:
    """Return the Ljung-Box or else the Box-Pierce test of each series."""
    lag, names = _checked_lag(fits, lag), _portmanteau_columns(ljung)
    dof = None if dof is None else autocorrelation.checked_dof(dof, lag)

    def measure(view: View) -> dict[str, np.ndarray]:
        return dict(zip(names, battery_of(view, lag).portmanteau(dof, ljung), strict=True))

    verb = "ljung_box()" if ljung else "box_pierce()"
    panel_of(fits).calendar.require_order(verb)
    return series_table(fits, verb, measure, lambda _: Part(dict.fromkeys(names, _NAN)))


def _portmanteau_columns(ljung: bool) -> list[str]:
    prefix = "lb" if ljung else "bp"
    return [f"{prefix}_stat", f"{prefix}_pvalue", "lag", "dof"]


def portmanteau_of_values(values: object, lag: int | None, dof: int, ljung: bool) -> pd.Series:
    """Return the test of one sequence of numbers."""
    x, steps, period = _sequence(values)
    n = np.count_nonzero(~np.isnan(x), axis=1)
    lag = autocorrelation.checked_lag(lag, int(n[0]), "lag")
    dofs = np.array([autocorrelation.checked_dof(dof, lag)])
    lags = autocorrelation.default_lag(n, period, dofs) if lag is None else np.array([lag])
    found = [*autocorrelation.portmanteau(x, steps, lags, dofs, ljung), lags, dofs]
    return pd.Series(np.concatenate(found), index=_portmanteau_columns(ljung))


def _sequence(values: object) -> tuple[np.ndarray, np.ndarray, int]:
    """Return values (1, T), their steps and their seasonal period. Only dates give an order."""
    from tslm.data import to_panel

    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    try:
        is_pandas = isinstance(values, pd.Series)
        x = values.to_numpy(float, na_value=np.nan) if is_pandas else np.asarray(values, float)  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        x = np.zeros(())
    if x.ndim != 1:
        raise TslmError("values must be one sequence of numbers. For a fit, use fit.ljung_box().")
    if np.isinf(x).any():
        raise TslmError(f"Value {np.isinf(x).argmax() + 1} is infinite; use NaN if it is unknown.")
    if len(x) < 2:
        raise TslmError(f"The test needs at least 2 values; got {counted(len(x), 'value')}.")
    index = getattr(values, "index", None)
    if not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.MultiIndex):
        return x[None], np.arange(len(x))[None], 1
    panel = to_panel(pd.DataFrame({".value": x}, index=index), columns=lambda _: [".value"])
    if panel.n_series > 1:
        raise TslmError(
            f"values holds {panel.n_series:,} series. Test one, or test each with "
            'model(data, MEAN("y")).ljung_box().'
        )
    return np.asarray(panel.columns[".value"])[None], panel.steps[None], panel.calendar.seasonal_lag


def diagnose(
    fits: Fits, tests: Sequence[str] | None, alpha: float, lag: int | None, order: int
) -> pd.DataFrame:
    """Return a row for each test: those named, or else all that apply to the model."""
    lag, order = _checked_lag(fits, lag), whole_number(order, "order")
    if tests is None or {"ljung_box", "breusch_godfrey", "chow"} & set(tests):
        panel_of(fits).calendar.require_order("diagnose()")
    if order > 1:
        _checked_lag(fits, order, "order")
        limits.check(order, limits.DESIGN_COLUMNS, "lagged residuals", "Use a lower order.")
        longest = int(panel_of(fits).lengths.max())
        limits.check(order * longest, LAGGED_VALUES, "lagged values", "Use a lower order.")

    def measure(view: View) -> Part:
        names = tests or (TESTS if is_least_squares(view.estimate) else RESIDUAL_TESTS)
        for name in names:
            if name not in RESIDUAL_TESTS:
                _least_squares(view, f"The {name} test")
        statistics, p_values = zip(*map(battery_of(view, lag, order).run, names), strict=True)
        columns = {"statistic": np.column_stack(statistics), "p_value": np.column_stack(p_values)}
        return Part(columns, {"test": names})

    blank = Part({"statistic": _NAN, "p_value": _NAN}, {"test": tests or TESTS})
    table = series_table(fits, "diagnose()", measure, lambda _: blank)
    p_values = table["p_value"].to_numpy()
    return table.assign(passed=pd.arrays.BooleanArray(p_values >= alpha, np.isnan(p_values)))


def acf(fits: Fits, lags: int | None) -> pd.DataFrame:
    """Return the residuals' autocorrelations and partial autocorrelations."""
    lags, panel = _checked_lag(fits, lags, "lags"), panel_of(fits)
    panel.calendar.require_order("acf()")
    if lags is None:
        n = max(int(panel.lengths.max(initial=0)), 2)
        lags = min(max(int(10 * np.log10(n)), 2 * panel.calendar.seasonal_lag), n - 1, ACF_LAGS)
    limits.check(lags, ACF_LAGS, "lags", "Use fewer.")
    limits.check(lags * panel.n_series, limits.FORECAST_ROWS, "rows", "Use fewer lags.")
    labels: dict[str, Sequence[object]] = {"lag": range(1, lags + 1)}

    def measure(view: View) -> Part:
        values = autocorrelation.autocorrelations(view.innovations, view.sample.steps, lags)
        return Part(
            {"acf": values, "pacf": autocorrelation.partial_autocorrelations(values)}, labels
        )

    return series_table(fits, "acf()", measure, lambda _: Part({"acf": _NAN, "pacf": _NAN}, labels))


def vif(fits: Fits) -> pd.DataFrame:
    """Return the variance inflation of each term."""

    def measure(view: View) -> Part:
        recipe = view.program.recipe
        terms = recipe.terms[recipe.intercept :]
        columns = [np.array(term.columns) for term in terms]
        solution = _least_squares(view, "vif()").solution
        inflation, df = variance_inflation(solution, columns, recipe.intercept)
        values = {"vif": inflation, "df": df, "adjusted": inflation ** (0.5 / np.maximum(df, 1))}
        return Part(values, {"term": [term.label for term in terms]})

    def if_failed(fit: ModelFit) -> Part:
        labels = [term.label for term in fit.program.recipe.terms if not term.is_intercept]
        return Part(dict.fromkeys(["vif", "df", "adjusted"], _NAN), {"term": labels})

    return series_table(fits, "vif()", measure, if_failed)


def influence_by_row(fits: Fits) -> pd.DataFrame:
    """Return each row's leverage, studentised residual and Cook's distance."""

    def measure(view: View) -> dict[str, np.ndarray]:
        return influence(_least_squares(view, "influence()"), view.sample)

    return row_table(fits, "influence()", measure, always=MEASURES)
