"""The table of marginal effects."""

from __future__ import annotations

import numpy as np
import pandas as pd

from tslm.errors import one_of
from tslm.estimators.base import Inference, NotApplicable
from tslm.estimators.glm import GeneralisedFit, effects
from tslm.fitting import Fits, ModelFit, View
from tslm.formula import INTERCEPT
from tslm.tables.assemble import Part, series_table


def marginal_effects(fits: Fits, at: str, asked: Inference) -> pd.DataFrame:
    """Return the slope of the mean along each column but the constant."""
    one_of(at, effects.PLACES, "at")

    def measure(view: View) -> Part:
        if not isinstance(view.estimate, GeneralisedFit):
            raise NotApplicable
        found = effects.marginal_effects(view.estimate, view.sample, at, asked)
        return Part(found.columns, {"term": found.terms})

    def if_failed(fit: ModelFit) -> Part:
        blank = dict.fromkeys(["estimate", "std_error", "statistic", "p_value"], np.full(1, np.nan))
        return Part(blank, {"term": [n for n in fit.program.recipe.names if n != INTERCEPT]})

    return series_table(fits, "marginal_effects()", measure, if_failed, by_unit=True)
