"""The verb of generalised linear models."""

from __future__ import annotations

import pandas as pd

from tslm.api.base import TableBase
from tslm.tables.fits import inference


class GlmVerbs(TableBase):
    """Effects on the outcome's own scale."""

    def marginal_effects(
        self,
        at: str = "mean",
        conf_level: float | None = None,
        vcov: str | None = None,
        lags: int | None = None,
    ) -> pd.DataFrame:
        """Return the slope of a `GLM`'s mean along each column, in the columns of `tidy`.

        Each is a derivative, for a dummy too, with the other columns held still. Standard errors
        are by the delta method.

        Args:
            at: "mean" for the slope at the columns' means, or "overall" for the average of the
                rows' slopes.
            conf_level: Adds `conf_low` and `conf_high` at this level, such as 0.95.
            vcov: Robust standard errors, as in `tidy`.
            lags: The lags of "HAC".
        """
        from tslm.tables.effects import marginal_effects

        return marginal_effects(self._fits, at, inference(conf_level, vcov, lags))
