"""A backtest: forecasts from past origins over the data, and their accuracy by horizon."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker

from tslm.errors import TslmError, suggest
from tslm.forecasting import Result
from tslm.plots import fans, marks
from tslm.plots.choice import series_title
from tslm.plots.style import GREY, INK, MOST_FACETS, Canvas, colour, first_of, label
from tslm.tables.assemble import MODEL

_MOST_FANS = 30
_MOST_SINGLE_STEPS = 500


def _spaced(origins: np.ndarray, horizon: int, end: int) -> np.ndarray:
    """Choose the latest origins whose forecasts are whole and apart; return their places."""
    chosen: list[int] = []
    at = max(int(np.searchsorted(origins, end - horizon, side="right")) - 1, 0)
    while at >= 0 and len(chosen) < (_MOST_FANS if horizon > 1 else _MOST_SINGLE_STEPS):
        chosen.append(at)
        at = int(np.searchsorted(origins, origins[at] - horizon, side="right")) - 1
    return np.array(chosen[::-1])


def origins(result: Result, asked: fans.Request, ax: Any) -> Any:
    """Draw the data of the first series, and the forecasts from some of their origins."""
    assert result.folds is not None
    if result.total_by is not None:
        raise TslmError("A backtest's totals have no plot. Plot its steps, or use accuracy().")
    whole, sources, last = result.folds.panel, result.folds.sources, result.panel.last
    folds = fans.forecast_series(result)
    everyone = np.unique(sources[folds])
    horizon = max(piece.wanted.shape[2] for piece in result.pieces)
    by_series = {one: folds[sources[folds] == one] for one in everyone[:MOST_FACETS]}
    shown = {
        one: own[_spaced(last[own], horizon, whole.last[one])] for one, own in by_series.items()
    }
    chosen = np.concatenate(list(shown.values()))
    fan = fans.Fan.of(result, np.zeros(1, dtype=np.intp), chosen, asked)
    canvas = Canvas.of(len(shown), ax)
    for axes, (one, own) in zip(canvas.axes, shown.items(), strict=True):
        reach = max(last[own[-1]] - last[own[0]] + horizon, 60) // 3
        history = reach if asked.history is None else asked.history
        for name in dict.fromkeys(fit.program.response.name for fit in result.fits.values()):
            steps, values = marks.history(whole, one, name)
            rows = (steps > last[own[0]] - history) | (history is True)
            marks.time_line(
                axes, whole.calendar, steps[rows], values[rows], zorder=3, linewidth=0.8
            )
        for group in [own] if horizon == 1 else own[:, None]:
            for (_, model), line in fan.where(np.isin(fan.series, group)).lines():
                draw = fans.shade if len(line.step) > 1 else fans.bars
                draw(axes, marks.positions(whole.calendar, line.step), line, colour(model))
        marks.time_axis(axes, whole)
        label(axes, y=fans.value_name(result), title=series_title(whole, one))
    is_lone = len(result.fits) == 1
    entries: marks.Entries = [(marks.line_key(INK), "Data")]
    entries += [
        (marks.line_key(colour(at)), "Forecast" if is_lone else name)
        for at, name in enumerate(result.fits)
    ]
    canvas.legend(entries + fans.level_keys(asked.levels, colour(0) if is_lone else GREY))
    count = sum(map(len, by_series.values()))
    canvas.note(
        f"Forecasts from {len(chosen):,} of {count:,} origins." * (count > len(chosen)),
        "Ex-post: they use the true future predictors." * result.folds.is_ex_post,
        first_of(len(shown), len(everyone)),
    )
    return canvas.result()


def accuracy(table: pd.DataFrame, measures: str | Sequence[str], ax: Any) -> Any:
    """Draw a table of accuracy by `.h`: a panel for each measure, and a line for each model."""
    columns = list(table.columns)
    known = [name for name in columns[columns.index(".h") + 1 :] if name != ".type"]
    names = [measures] if isinstance(measures, str) else list(measures)
    for name in names or [""]:
        if name not in known:
            raise TslmError(f"There is no measure {name!r}.{suggest(name, known)}")
    labels = [name for name in (columns[0], MODEL) if table[name].nunique() > 1] or [MODEL]
    lines = list(table.groupby(list(dict.fromkeys(labels)), observed=True))
    size = (7.5, 3.8) if len(names) == 1 else (4, 3.2)
    canvas = Canvas.of(len(names), ax, 2 if len(names) == 4 else 3, size)
    for axes, name in zip(canvas.axes, names, strict=True):
        for at, (_, rows) in enumerate(lines[:MOST_FACETS]):
            marker = "o" if len(rows) <= 30 else ""
            axes.plot(
                *rows[[".h", name]].to_numpy(float).T,
                color=colour(at),
                marker=marker,
                markersize=3.5,
            )
        if name.startswith("coverage_"):
            axes.axhline(float(name[9:]) / 100, color=GREY, linestyle="--", linewidth=1)
            axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda y, _: f"{100 * y:.4g}%"))
        axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, min_n_ticks=1))
        label(axes, "Steps ahead", name)
    shown = [", ".join(map(str, key)) for key, _ in lines[:MOST_FACETS]]
    canvas.legend([(marks.line_key(colour(at)), name) for at, name in enumerate(shown)])
    is_ex_post = ".type" in table and (table[".type"] == "ex-post").any()
    canvas.note(
        "Ex-post: the true future predictors were used." * bool(is_ex_post),
        first_of(len(shown), len(lines), "forecasts"),
    )
    return canvas.result()
