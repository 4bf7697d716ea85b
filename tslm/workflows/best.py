"""Choose the best model of each series."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tslm.errors import TslmError, listed, one_of
from tslm.fitting import Fits, View, panel_of
from tslm.fitting.statistics import glance_columns

_LOWER_IS_BETTER = ("AICc", "AIC", "BIC", "CV")
_HIGHER_IS_BETTER = ("adj_r_squared", "pred_r_squared")


def best(fits: Fits, criterion: str) -> Fits:
    """Keep each series only in its best model, and drop the models that are never best."""
    one_of(criterion, _LOWER_IS_BETTER + _HIGHER_IS_BETTER, "criterion")
    _require_alike(fits, criterion)
    panel = panel_of(fits)
    shared = np.ones(len(panel.steps), dtype=bool)
    for fit in fits.values():
        for view in fit.views():
            shared[view.grid.rows] &= view.grid.flatten(view.sample.used)
    scores = np.full((len(fits), panel.n_series), np.nan)
    kinds: dict[str, str] = {}
    for row, (name, fit) in zip(scores, fits.items(), strict=True):
        for view in fit.views():
            view, failed = _on_rows(view, shared)
            summary = view.estimate.summary(view.sample)
            columns = glance_columns(view, "response", summary)
            if criterion not in columns:
                raise TslmError(f"{name} has no {criterion}. Compare the models with backtest().")
            kinds[summary.likelihood_kind] = name
            row[view.series] = columns[criterion] * (-1 if criterion in _HIGHER_IS_BETTER else 1)
            row[view.series[failed]] = np.nan
        # A model that was fitted but cannot be scored still beats one that failed.
        is_fitted = fit.covered.copy()
        is_fitted[fit.failed] = False
        row[:] = np.where(is_fitted, np.nan_to_num(row, nan=1e300, posinf=1e300), 2e300)
        row[~fit.covered] = np.inf
    if len(kinds) > 1 and criterion != "CV":
        raise TslmError(
            f"The {criterion} of {listed(kinds.values())} come from different kinds of likelihood, "
            "and do not compare. Compare the models with backtest()."
        )
    winner = scores.argmin(axis=0)
    return {
        name: fit.covering(winner == at)
        for at, (name, fit) in enumerate(fits.items())
        if (winner == at).any()
    }


def _require_alike(fits: Fits, criterion: str) -> None:
    programs = [fit.program for fit in fits.values()]
    aspects: dict[str, set[object]] = {
        "responses": {one.response.name for one in programs},
        "pools of series": {one.pooled_keys for one in programs},
    }
    if criterion in _HIGHER_IS_BETTER:
        aspects["left sides"] = {one.response.text for one in programs}
        aspects["intercepts"] = {one.recipe.intercept for one in programs}
    if criterion in (*_HIGHER_IS_BETTER, "CV"):
        aspects["weights"] = {one.plan.weights for one in programs}
    for aspect, values in aspects.items():
        if len(values) > 1:
            raise TslmError(
                f"The models differ in their {aspect} ({listed(sorted(map(str, values)))}), so "
                f"their {criterion} do not compare. select() some, or use backtest()."
            )


def _on_rows(view: View, shared: np.ndarray) -> tuple[View, list[int]]:
    """Fit a block again if it used rows that another model could not; also say which failed."""
    used = view.sample.used & view.grid.gather(shared, False)
    if (used == view.sample.used).all():
        return view, []
    sample = replace(view.sample, used=used)
    fitted = view.program.plan.estimator.fit(sample)
    return replace(view, sample=sample, estimate=fitted.estimate), list(fitted.failures)
