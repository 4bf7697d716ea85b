"""What the groups of verbs on a model table, and on a forecast, have in common."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from tslm.errors import TslmError, suggest
from tslm.fitting import Fits
from tslm.forecasting import Result


class TableBase:
    """Holds fitted models by name. They are all of one panel."""

    def __init__(self, fits: Fits) -> None:
        self._fits = fits


class ForecastBase:
    """Holds the result of a forecast."""

    def __init__(self, result: Result) -> None:
        self._result = result


def chosen_models(model: str | Sequence[str] | None, known: Collection[str]) -> list[str]:
    """Check the `model` argument of `select`."""
    names = list(known) if model is None else [model] if isinstance(model, str) else list(model)
    for name in names or [""]:
        if name not in known:
            raise TslmError(f"There is no model {name!r}.{suggest(name, known)}")
    return names
