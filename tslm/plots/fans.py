"""The marks of a forecast's distribution: fans along time, and bars for single values."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tslm.forecasting import Result
from tslm.forecasting.combine import subset
from tslm.plots import marks
from tslm.plots.style import GREY
from tslm.tables.forecasts import summary

_OPACITY = 0.18


@dataclass(frozen=True)
class Request:
    """What the caller asked to see; the arguments of `Forecast.plot`."""

    levels: np.ndarray  # the widest first
    hdi: bool
    point: str
    history: int | bool | None
    data: Any


@dataclass(frozen=True)
class Fan:
    """Some rows of a forecast, as numbers to draw. The last axis of each array is the row."""

    case: np.ndarray
    series: np.ndarray
    model: np.ndarray
    step: np.ndarray
    centre: np.ndarray
    low: np.ndarray  # (levels, rows), the widest level first
    high: np.ndarray
    is_complete: np.ndarray  # false for a total of part of its period

    @classmethod
    def of(cls, result: Result, cases: np.ndarray, series: np.ndarray, asked: Request) -> Fan:
        """Compute the forecasts of some cases and series, and no others."""
        part = subset(result, cases=cases if result.labels else None, series=series)
        rows, table = part.rows, summary(part, asked.levels, asked.hdi)
        low, high = (
            table[[f".{side}_{level:g}" for level in asked.levels]].to_numpy(float).T
            for side in ("lower", "upper")
        )
        centre = table[f".{asked.point}"].to_numpy()
        is_complete = np.asarray(table.get(".complete", np.ones(len(table), dtype=bool)))
        return cls(
            cases[rows.case], rows.series, rows.model, rows.step, centre, low, high, is_complete
        )

    def where(self, rows: np.ndarray) -> Fan:
        """Return some of the rows."""
        return Fan(*(values[..., rows] for values in vars(self).values()))

    def lines(self) -> Iterator[tuple[tuple[int, int], Fan]]:
        """Yield the rows of each case and model."""
        for case, model in np.unique([self.case, self.model], axis=1).T.tolist():
            yield (case, model), self.where((self.case == case) & (self.model == model))


def shade(ax: Axes, x: np.ndarray, fan: Fan, base: Any) -> None:
    """Draw the centre as a line inside the intervals."""
    for low, high in zip(fan.low, fan.high, strict=True):
        marks.band(ax, x, low, high, base, _OPACITY)
    kept = marks.extremes(fan.centre)
    ax.plot(
        x[kept],
        fan.centre[kept],
        color=base,
        linewidth=1.4 if len(x) < 200 else 0.9,
        label="Forecast",
    )


def bars(
    ax: Axes, places: np.ndarray, fan: Fan, base: Any, across: bool = False, width: float = 7
) -> None:
    """Draw each centre as a dot on its intervals; hollow, for a total of part of a period."""
    for low, high in zip(fan.low, fan.high, strict=True):
        (ax.hlines if across else ax.vlines)(
            places, low, high, base, linewidth=width, alpha=1.5 * _OPACITY
        )
    for is_complete, face in ((True, base), (False, "white")):
        rows = fan.is_complete == is_complete
        if rows.any():
            xy = (fan.centre[rows], places[rows]) if across else (places[rows], fan.centre[rows])
            ax.plot(
                *xy,
                "o",
                color=base,
                markerfacecolor=face,
                markersize=min(width, 4.5),
                label="Forecast",
            )


def level_keys(levels: np.ndarray, base: Any = GREY) -> marks.Entries:
    """Return a legend's entries for the intervals, the narrowest first."""
    keys = [(marks.band_key(base, _OPACITY, at + 1), f"{p:g}%") for at, p in enumerate(levels)]
    return list(reversed(keys))


def case_names(result: Result, cases: np.ndarray) -> dict[int, str]:
    """Name scenarios; those of a grid by the values that differ among them."""
    if not result.labels:
        return {0: ""}
    names, *columns = result.labels
    varying = [name for name in columns if (result.labels[name] != result.labels[name][0]).any()]

    def text(value: object) -> str:
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    return {
        case: ", ".join(f"{name} = {text(result.labels[name][case])}" for name in varying)
        or str(result.labels[names][case])
        for case in cases.tolist()
    }


def line_name(result: Result, case_name: str, model: int) -> str:
    """Name the forecast of one scenario and model, or return "" if there is no other."""
    model_name = list(result.fits)[model] if len(result.fits) > 1 else ""
    return ", ".join(filter(None, [case_name, model_name]))


def forecast_series(result: Result) -> np.ndarray:
    """Return the series that have a forecast; if all failed, those."""
    pieces = [piece for piece in result.pieces if piece.outcomes is not None] or result.pieces
    return np.unique(np.concatenate([p.series[p.wanted.any(axis=(0, 2))] for p in pieces]))


def value_name(result: Result) -> str:
    """Name what is forecast."""
    name = ", ".join(dict.fromkeys(fit.program.response.name for fit in result.fits.values()))
    if result.total_by is not None:
        name = f"total {name}" + f" by {result.total_by}" * (result.total_by != "horizon")
    if result.pair is not None:
        return f"Difference in {name}"
    return name if result.total_by is None else f"T{name[1:]}"


def n_cases(result: Result) -> int:
    """Count the scenarios."""
    return len(next(iter(result.labels.values()), [0]))
