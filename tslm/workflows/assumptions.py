"""Read a dict of assumptions, such as {"Income": 1, "Savings": last()}, into settings."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm.data import Factor, Panel
from tslm.data.later_frames import are_future_times
from tslm.distributions import Shocks
from tslm.errors import DataError, TslmError, listed, suggest, warn
from tslm.fitting import Fits, ModelFit, Plan, Program, fit_model, panel_of, report_problems
from tslm.forecasting import Assumed, Futures, Options, Result, Setting, Situation, forecast_models
from tslm.forecasting.futures import Levels
from tslm.forecasting.settings import Random, Resample, Timed, Values
from tslm.forecasting.simulation import run_sampler


@dataclass(frozen=True)
class ExAnte(Setting):
    """A predictor forecast by a model of its own, fitted to the same series."""

    fit: ModelFit
    is_uncertain = True
    takes_factors = False

    def _forecast(self, situation: Situation) -> tuple[Result, np.ndarray]:
        """Forecast every step up to the last slot, and say where each slot is among those."""
        ahead = situation.ahead.clip(1)
        horizon = np.full(len(situation.series), ahead.max())
        fits = {"predictor": self.fit.take(situation.series)}
        return forecast_models(fits, Futures((Assumed(horizon),)), Options(), quiet=True), ahead - 1

    def expected(self, name: str, situation: Situation) -> np.ndarray:
        result, slots = self._forecast(situation)
        means = result.mean().reshape(len(situation.series), -1)
        return np.take_along_axis(means, slots, axis=1)[None]

    def draw(self, name: str, situation: Situation, shocks: Shocks) -> np.ndarray:
        result, slots = self._forecast(situation)
        draws = np.full((shocks.times, 1, len(situation.series), slots.max() + 1), np.nan)
        seed = (*shocks.seed, *name.encode())
        for at, piece in enumerate(result.pieces):
            if piece.outcomes is not None:
                own = Shocks(seed, shocks.times)
                if shocks.n_independent is not None:
                    own = Shocks((*seed, at), shocks.times, len(piece.series))
                draws[:, :, piece.series] = run_sampler(piece.outcomes.outlook, own).response()
        return np.take_along_axis(draws, slots[None, None], axis=3)


def _is_list(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes) and np.ndim(value) > 0  # type: ignore[arg-type]


def common_length(dicts: Iterable[Mapping[str, Any]]) -> int | None:
    """Return the length of the longest list among some assumptions, if there is a list."""
    lengths = [len(value) for given in dicts for value in given.values() if _is_list(value)]
    return max(lengths, default=None)


def read_choices(name: str, values: Iterable[Any], levels: Levels) -> np.ndarray:
    """Return a predictor's values as numbers, or as a factor's codes, adding any new levels."""
    items = list(values)
    if name in levels:
        present = np.array([item is not None and item == item for item in items], dtype=bool)
        labels = [getattr(x, "item", lambda x=x: x)() for x in np.array(items, object)[present]]
        distinct = tuple(dict.fromkeys(labels))
        given = Factor(np.array([distinct.index(label) for label in labels], np.int32), distinct)
        coded = given.with_levels_of(Factor(np.zeros(0, np.int32), levels[name]))
        levels[name] = coded.levels
        codes = np.full(len(items), np.nan)
        codes[present] = coded.codes
        return codes
    try:
        if not any(isinstance(item, str | bytes) for item in items):
            return np.array(items, dtype=np.float64).reshape(len(items))
    except (TypeError, ValueError):
        pass
    raise DataError(
        f"{name!r} is a number, but its future is given as {listed(map(repr, items), 3)}. Give a "
        "number, a list, last(), grow(), resample(), a SciPy distribution or a model."
    )


def read_settings(
    given: Mapping[str, Any], panel: Panel, horizon: np.ndarray, levels: Levels, quiet: bool = False
) -> dict[str, Setting]:
    """Turn each assumption into a setting for a panel's series."""
    together = tuple(name for name, value in given.items() if isinstance(value, Resample))
    settings: dict[str, Setting] = {}
    for name, value in given.items():
        setting: Setting
        if isinstance(value, Setting):
            setting = replace(value, together=together) if isinstance(value, Resample) else value
        elif isinstance(plan := getattr(value, "plan", None), Plan):
            setting = _ex_ante(
                name, plan, value if isinstance(value, Program) else None, panel, quiet
            )
        elif hasattr(value, "ppf") or hasattr(value, "icdf"):
            setting = Random(value)
        elif _is_labelled(value, panel):
            setting = _timed(name, value, panel, levels)
        elif _is_list(value):
            if len(value) != horizon.max():
                raise DataError(
                    f"{name!r} has {len(value)} future values, but the horizon is {horizon.max()} "
                    "steps. Give one value for each step, or one number for all."
                )
            setting = Values(read_choices(name, value, levels)[None, None])
        else:
            setting = Values(read_choices(name, [value], levels)[None, None])
        if name in levels and not setting.takes_factors:
            raise DataError(f"{name!r} is a factor, so give it a level, last() or resample().")
        settings[name] = setting
    return settings


def _is_labelled(value: Any, panel: Panel) -> bool:
    """Tell whether a value is a pandas Series whose index means more than its order."""
    index: Any = getattr(value, "index", None)
    if not hasattr(index, "nlevels") or not len(value):
        return False
    is_named = index.name == panel.layout.time_name
    return is_named or index.dtype.kind not in "iu" or are_future_times(index, panel)


def _timed(name: str, series: Any, panel: Panel, levels: Levels) -> Timed:
    if series.index.nlevels > 1 or series.index.has_duplicates:
        raise DataError(f"To give {name!r} for each series, pass a frame with the keys and times.")
    steps = panel.calendar.steps(series.index, f"the index of {name}")
    if steps.max() <= panel.last.min():
        raise DataError(
            f"The values of {name!r} are labelled with past times. Label them with future ones, "
            "or pass a list to take them in order."
        )
    order = np.argsort(steps)
    return Timed(steps[order], read_choices(name, series, levels)[order])


def _ex_ante(name: str, plan: Plan, program: Program | None, panel: Panel, quiet: bool) -> ExAnte:
    if plan.formula.response_column(plan.env) != name:
        raise TslmError(
            f"The future of {name!r} is given as {plan.text}, which models another column."
        )
    if plan.formula.uses_time or plan.estimator.has_memory:
        panel.calendar.require_order(plan.text)
    unread = [n for n in plan.columns([]) if n in panel.layout.available and n not in panel.columns]
    if unread := [n for n in unread if n not in (*panel.keys, panel.layout.time_name)]:
        raise DataError(
            f"{plan.text} needs {unread[0]!r}, which the fit does not hold. Forecast {name!r} "
            "by itself, and give the result as a list."
        )
    fit = fit_model(plan, panel, program)
    if not quiet:
        report_problems({plan.text: fit})
    return ExAnte(fit)


def read_assumptions(
    dicts: list[Mapping[str, Any]],
    fits: Fits,
    horizon: np.ndarray,
    levels: Levels,
    skip: Collection[str] = (),
) -> list[dict[str, Setting]]:
    """Read several scenarios, refusing unknown names and warning once of unused ones."""
    panel = panel_of(fits)
    programs = [fit.program for fit in fits.values()]
    used = {name for one in programs for name in (*one.predictors, one.plan.weights)}
    used &= set(panel.columns)
    unused = list(dict.fromkeys(name for given in dicts for name in given if name not in used))
    for name in unused:
        if name in (*panel.keys, panel.layout.time_name):
            raise DataError(f"{name!r} is the time or a key. To choose rows, pass a frame.")
        if name not in panel.layout.available:
            raise DataError(f"The model has no predictor {name!r}.{suggest(name, sorted(used))}")  # type: ignore[type-var]
    if unused:
        warn(f"No model takes {listed(map(repr, unused))} from the future, so it has no effect.")
    kept = [{n: v for n, v in given.items() if n in used and n not in skip} for given in dicts]
    return [read_settings(given, panel, horizon, levels) for given in kept]
