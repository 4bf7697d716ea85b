"""Tables of the effects that vary by group."""

from __future__ import annotations

import numpy as np
import pandas as pd

from tslm.estimators.base import NotApplicable
from tslm.estimators.mixed.effects import GroupEffects, HasGroups
from tslm.fitting import Fits, ModelFit, View
from tslm.tables.assemble import Part, series_table

RESIDUAL = "Residual"


def with_groups(fits: Fits, verb: str) -> Fits:
    """Return the models that have `(x | g)` terms, refusing the verb if none has."""
    found = {name: fit for name, fit in fits.items() if fit.program.recipe.groupings}
    if not found:
        raise NotApplicable(
            f"{verb} does not apply to {next(iter(fits.values())).program.plan.text}. It needs "
            "MixedLM or BayesLM with a term such as (1 | g)."
        )
    return found


def _grouped(view: View) -> HasGroups:
    assert isinstance(view.estimate, HasGroups)
    return view.estimate


def _blank(fit: ModelFit, columns: list[str], **more: None) -> Part:
    """Return a row of NaN for each effect, for a model that fitted nothing."""
    pairs = [(group, name) for group, part in fit.program.recipe.groupings for name in part.names]
    groups, terms = zip(*pairs, strict=True)
    labels = {"group": groups, **{name: [None] * len(pairs) for name in more}, "term": terms}
    return Part(dict.fromkeys(columns, np.full(1, np.nan)), labels)


def random_effects(fits: Fits, conf_level: float | None) -> pd.DataFrame:
    """Return each group's departures from the fixed coefficients."""

    def measure(view: View) -> Part:
        found = _grouped(view).group_effects(conf_level)
        rows = [
            (factor.labels.name, level, effect)
            for factor in found
            for level in factor.labels.levels
            for effect in factor.labels.effects
        ]
        columns = {
            name: np.concatenate([factor.columns[name].ravel() for factor in found])[None]
            for name in found[0].columns
        }
        return Part(
            columns, dict(zip(["group", "level", "term"], zip(*rows, strict=True), strict=True))
        )

    verb = "random_effects()"
    return series_table(
        with_groups(fits, verb),
        verb,
        measure,
        lambda fit: _blank(fit, ["estimate", "std_error"], level=None),
        by_unit=True,
    )


def variance_components(fits: Fits) -> pd.DataFrame:
    """Return the variance of each effect among groups, and of the errors."""

    def measure(view: View) -> Part:
        estimate = _grouped(view)
        found = estimate.group_effects(None)
        rows = [(f.labels.name, effect) for f in found for effect in f.labels.effects]
        groups, terms = zip(*rows, (RESIDUAL, ""), strict=True)
        variance = np.hstack(
            [*(np.diag(f.covariance) for f in found), estimate.residual_variance()]
        )
        columns = {"variance": variance, "std_dev": np.sqrt(variance)}
        widest = max(np.bincount(factor.labels.term_of).max() for factor in found)
        for place in range(max(widest - 1, 1)):
            name = f"correlation_{place + 1}" if place else "correlation"
            columns[name] = np.hstack([*(_correlations(f, place) for f in found), np.nan])
        return Part({n: v[None] for n, v in columns.items()}, {"group": groups, "term": terms})

    verb, names = "variance_components()", ["variance", "std_dev", "correlation"]
    return series_table(
        with_groups(fits, verb), verb, measure, lambda fit: _blank(fit, names), by_unit=True
    )


def _correlations(factor: GroupEffects, place: int) -> np.ndarray:
    """Return each effect's correlation with the one at `place` in its term, if that is earlier."""
    term_of = factor.labels.term_of
    partners = np.searchsorted(term_of, term_of) + place
    return factor.correlation[np.arange(len(term_of)), partners.clip(max=len(term_of) - 1)]
