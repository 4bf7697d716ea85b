"""What the groups of verbs on a model table, and on a forecast, have in common."""

from __future__ import annotations

from tslm.fitting import ModelFit
from tslm.forecasting import Result


class TableBase:
    """Holds fitted models by name. They are all of one panel."""

    def __init__(self, fits: dict[str, ModelFit]) -> None:
        self._fits = fits


class ForecastBase:
    """Holds the result of a forecast."""

    def __init__(self, result: Result) -> None:
        self._result = result
