"""The main tables of fitted models."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tslm.errors import TslmError, conclude, counted, one_of, warn, whole_number
from tslm.estimators.base import Inference
from tslm.fitting import Fits, ModelFit, View
from tslm.fitting.statistics import glance_columns
from tslm.forecasting import contributions
from tslm.tables.assemble import Part, beside, leading_columns, row_table, series_table
from tslm.workflows.refit import interpolated

_NAN = np.full(1, np.nan)


def inference(conf_level: float | None, vcov: str | None, lags: int | None) -> Inference:
    """Check the arguments of `tidy()`. A confidence level may be a share or a percentage."""
    if vcov is not None:
        one_of(vcov, ["HC0", "HC1", "HC2", "HC3", "HAC"], "vcov")
    if lags is not None:
        lags = whole_number(lags, "lags", 0)
        if vcov != "HAC":
            raise TslmError('lags= is for vcov="HAC".')
    if conf_level is not None:
        if not isinstance(conf_level, int | float) or not 0 < conf_level < 100 or conf_level == 1:
            raise TslmError(f"conf_level must be like 0.95 or 95; got {conf_level!r}.")
        conf_level = conf_level if conf_level < 1 else conf_level / 100
    return Inference(conf_level, vcov, lags)


def _for_dense_work(fits: Fits) -> Fits:
    return {name: fit.in_small_blocks() for name, fit in fits.items()}


def tidy(fits: Fits, asked: Inference) -> pd.DataFrame:
    """Return the coefficients."""

    def measure(view: View) -> Part:
        found = view.estimate.coefficients(view.sample, asked)
        return Part(found.columns, {**found.labels, "term": found.terms}, found.shown)

    def if_failed(fit: ModelFit) -> Part:
        names = ["estimate", "std_error", "statistic", "p_value"]
        return Part(dict.fromkeys(names, _NAN), {"term": fit.program.recipe.names})

    fits = fits if asked.vcov is None else _for_dense_work(fits)
    return series_table(fits, "tidy()", measure, if_failed, by_unit=True)


def glance(fits: Fits, scale: str) -> pd.DataFrame:
    """Return one row of statistics for each series and model."""
    one_of(scale, ["response", "model"], "scale")
    blank = Part(dict.fromkeys(["sigma2", "log_lik", "AIC", "AICc", "BIC", "n"], _NAN))
    return series_table(
        fits, "glance()", lambda view: glance_columns(view, scale), lambda _: blank, by_unit=True
    )


def augment(
    fits: Fits, names: Sequence[str], response: bool = True, predictors: bool = False
) -> pd.DataFrame:
    """Return some of `.fitted`, `.resid` and `.innov` for every row of the data."""

    def residuals(view: View) -> np.ndarray:
        return view.observed - view.fitted

    measures = {
        ".fitted": lambda v: v.fitted,
        ".resid": residuals,
        ".innov": lambda v: v.innovations,
    }

    def data_columns(fit: ModelFit) -> list[str]:
        return [fit.program.response.name] * response + list(fit.program.predictors) * predictors

    return row_table(
        fits, "augment()", lambda v: {n: measures[n](v) for n in names}, data_columns, names
    )


def interpolate(fits: Fits) -> pd.DataFrame:
    """Return the response, with fitted values where it is missing."""
    filled = {name: interpolated(fit) for name, fit in fits.items()}
    names = list(dict.fromkeys(fit.program.response.name for fit in fits.values()))
    table = row_table(
        filled, "interpolate()", lambda v: {v.program.response.name: v.observed}, always=names
    )
    conclude(_judge_unfilled, int(table[names].isna().all(axis=1).sum()))
    return table


def _judge_unfilled(counts: list[int]) -> None:
    if n_left := sum(counts):
        warn(f"{counted(n_left, 'value')} could not be filled, for want of a predictor or a fit.")


def components(fits: Fits) -> pd.DataFrame:
    """Return each term's contribution to the fitted values, on the model's scale."""
    return row_table(fits, "components()", contributions.of_history)


def design_matrix(fits: Fits) -> pd.DataFrame:
    """Return the columns of the regression, NaN in rows that were not used."""

    def measure(view: View) -> dict[str, np.ndarray]:
        x, sample = view.sample.design.dense(), view.sample
        x = x if sample.used.all() else np.where(sample.used[..., None], x, np.nan)
        return {name: x[..., j] for j, name in enumerate(sample.names)}

    return row_table(_for_dense_work(fits), "design_matrix()", measure)


def vcov(fits: Fits, asked: Inference) -> pd.DataFrame:
    """Return the coefficients' covariance, a row and a column for each term."""

    def measure(view: View) -> Part:
        matrix, kept = view.estimate.covariance(view.sample, asked), view.estimate.kept
        if kept is not None:
            matrix = np.where(kept[:, :, None] & kept[:, None], matrix, np.nan)
        names = view.sample.names
        columns = {".term" if n == "term" else n: matrix[:, :, j] for j, n in enumerate(names)}
        return Part(columns, {"term": names})

    fits = fits if asked.vcov is None else _for_dense_work(fits)
    return series_table(fits, "vcov()", measure, by_unit=True)


def failures(fits: Fits) -> pd.DataFrame:
    """Return the series that could not be fitted, with the reasons."""
    series = np.concatenate([fit.failed for fit in fits.values()])
    model = np.repeat(np.arange(len(fits)), [len(fit.failed) for fit in fits.values()])
    reasons = np.array([reason for fit in fits.values() for reason in fit.reasons], dtype=object)
    order = np.lexsort((model, series))
    return beside(leading_columns(fits, series[order], model[order]), {"reason": reasons[order]})
