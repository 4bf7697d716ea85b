"""The verbs that make a new model table from an old one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import pandas as pd

from tslm.api.base import TableBase, chosen_models
from tslm.errors import TslmError
from tslm.fitting import panel_of
from tslm.tables import fits as tables
from tslm.workflows import best, refit


class RefitVerbs(TableBase):
    """Selection, and fitting again."""

    def select(self, model: str | Sequence[str] | None = None, **keys: Any) -> Self:
        """Return a smaller table.

        Args:
            model: The name of a model to keep, or several.
            **keys: The value, or list of values, that each key must have.
        """
        fits = {name: self._fits[name] for name in chosen_models(model, self._fits)}
        if keys:
            series = panel_of(fits).where(**keys)
            fits = {name: fit.take(series) for name, fit in fits.items()}
            fits = {name: fit for name, fit in fits.items() if fit.covered.any()}
        if not fits:
            raise TslmError("That model was not the best for any of those series.")
        return type(self)(fits)

    def best(self, criterion: str = "AICc") -> Self:
        """Keep only the best model of each series.

        Models that use different rows, as with lags, are judged on the rows that they all share.
        Fits whose criteria do not compare are refused.

        Args:
            criterion: "AICc", "AIC", "BIC", "CV", "adj_r_squared" or "pred_r_squared".
        """
        return type(self)(best.best(self._fits, criterion))

    def refit(self, data: Any, reestimate: bool = False, on_error: str = "warn") -> Self:
        """Apply the models to other data. The trend keeps its origin.

        Args:
            data: A frame with the same time, keys and columns.
            reestimate: Whether to estimate the coefficients again. If not, only the residual
                variance, and any state such as the last errors, come from the new data.
            on_error: As in `model`.
        """
        return type(self)(refit.refit(self._fits, data, reestimate, on_error))

    def update(self, rows: Any, on_error: str = "warn") -> Self:
        """Append rows to the data, and estimate the models again. The trend keeps its origin."""
        return type(self)(refit.update(self._fits, rows, on_error))

    def interpolate(self, data: Any = None) -> pd.DataFrame:
        """Return the response, with fitted values where it is missing.

        Args:
            data: A frame to fill in place of the training data.
        """
        return tables.interpolate((self if data is None else self.refit(data))._fits)
