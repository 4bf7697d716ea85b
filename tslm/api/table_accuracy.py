"""The accuracy of fitted values."""

from __future__ import annotations

import pandas as pd

from tslm.api.base import TableBase


class AccuracyVerbs(TableBase):
    """How near the fitted values are to the data."""

    def accuracy(self) -> pd.DataFrame:
        """Return `ME RMSE MAE MPE MAPE MASE RMSSE ACF1` of each series' and model's fitted values.

        MASE and RMSSE are scaled by the seasonal naive method's errors, at `season()`'s default
        period or else 1. These errors flatter a model; `backtest` measures real ones.
        """
        from tslm.tables import accuracy

        return accuracy.of_fits(self._fits)
