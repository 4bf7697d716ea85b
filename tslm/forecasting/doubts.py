"""Signs that a future asks more of a model than its history supports."""

from __future__ import annotations

import numpy as np

from tslm.data import Factor
from tslm.errors import conclude, listed, warn
from tslm.forecasting.outlook import Outlook

# Later data may pass the history's range by this share of it. An assumption may not pass it.
_MARGIN = 0.5


def beyond_history(outlooks: list[Outlook]) -> None:
    """Name each predictor that leaves the range of its history, with its farthest value."""
    worst: dict[str, tuple[float, str]] = {}
    for outlook in outlooks:
        cells, situation = outlook.cells, outlook.cells.situation
        margin = 1e-9 if cells.futures.is_scenario else _MARGIN
        # Offsets, groups and columns on the left have no coefficient that could be stretched.
        terms = (term for recipe in outlook.fit.program.recipes for term in recipe.terms)
        for name in dict.fromkeys(name for term in terms for name in term.predictors):
            if name not in cells.values or isinstance(situation.panel.column(name), Factor):
                continue
            low, high = _range(outlook, name)
            values = cells.values[name]
            width = np.maximum(high - low, 1e-6 * np.abs(high) + 1e-300)
            with np.errstate(over="ignore", invalid="ignore"):
                excess = np.maximum(low - values, values - high) / width
            if not (excess > margin).any():
                continue
            excess = np.where(cells.wanted & (excess > margin), excess, 0.0)
            case, at, slot = np.unravel_index(excess.argmax(), excess.shape)
            if excess[case, at, slot] > worst.get(name, (0.0, ""))[0]:
                value = np.broadcast_to(values, excess.shape)[case, at, slot]
                places = [
                    cells.futures.describe(int(cells.cases[case])),
                    situation.panel.describe(int(situation.series[at])),
                ]
                where = ", ".join(place for place in places if place)
                text = outside(name, value, where, low[at, 0], high[at, 0])
                worst[name] = excess[case, at, slot], text
    warn_of_range(worst)


def outside(name: str, value: float, where: str, low: float, high: float) -> str:
    """Describe a value beside the range of its history."""
    place = f" ({where})" if where else ""
    return f"{name!r} is {value:.6g}{place}, but ranged from {low:.6g} to {high:.6g}"


def warn_of_range(worst: dict[str, tuple[float, str]]) -> None:
    """Give one warning, from each predictor's largest excess and its description."""
    if worst:
        conclude(_judge_range, worst)


def _judge_range(parts: list[dict[str, tuple[float, str]]]) -> None:
    names = list(dict.fromkeys(name for part in parts for name in part))[:8]
    worst = [max((part[n] for part in parts if n in part), key=lambda x: x[0]) for n in names]
    details = "; ".join(text for _, text in worst)
    warn(f"The forecast extrapolates outside the range of the history: {details}.")


def _range(outlook: Outlook, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and greatest past value, (S, 1), of each series or of its pool."""
    situation = outlook.cells.situation
    history = situation.history(name)
    axis = None if outlook.fit.program.pooled_keys else 1
    low, high = (end.reduce(history, axis=axis, keepdims=True) for end in (np.fmin, np.fmax))
    return np.broadcast_to(low, (len(history), 1)), np.broadcast_to(high, (len(history), 1))


def broken_ties(outlooks: list[Outlook]) -> None:
    """Name the dropped columns that the future no longer ties to the others."""
    names: dict[str, None] = {}
    for outlook in outlooks:
        marks = outlook.block.estimate.unpredictable(outlook.first_future)
        if marks is not None:
            counts = (outlook.cells.wanted & ~outlook.lost)[..., None]
            marks = marks & ~outlook.fit.inactive_knots(outlook.block.series)[:, None]
            columns = np.flatnonzero((marks & counts).any(axis=(0, 1, 2)))
            names |= dict.fromkeys(outlook.fit.program.recipe.names[j] for j in columns)
    if names:
        conclude(_judge_ties, list(names))


def _judge_ties(parts: list[list[str]]) -> None:
    names = dict.fromkeys(name for part in parts for name in part)
    warn(
        f"{listed(names)} had no coefficient, being constant or tied to other columns in the "
        "history, but the future breaks that tie. The forecast takes the effect as 0."
    )
