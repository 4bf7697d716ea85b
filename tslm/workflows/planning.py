"""A planner's questions: what moves the forecast most, and what would reach a target."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tslm import limits
from tslm.data import Factor
from tslm.errors import DataError, TslmError, conclude, counted, suggest, warn
from tslm.fitting import Fits, ModelFit
from tslm.forecasting import Assumed, Futures, Options, Result, Situation, combine, forecast_models
from tslm.forecasting.doubts import outside, warn_of_range
from tslm.forecasting.settings import Last, Resample, Shifted, Values
from tslm.workflows.roots import nearest_root
from tslm.workflows.scenarios import read_futures


def _by_predictor(values: object, argument: str) -> dict[str, Any]:
    if values is not None and not isinstance(values, Mapping):
        raise TslmError(
            f'{argument} is a dict by predictor, as in {argument}={{"price": 10}}; '
            f"got {type(values).__name__}."
        )
    return dict(values or {})


def _baseline(fits: Fits, given: dict[str, Any], h: object) -> tuple[Futures, Assumed]:
    futures = read_futures(fits, h, given)[1]
    assert isinstance(futures.groups[0], Assumed)
    return replace(futures, source="given"), futures.groups[0]


def _own_predictors(fit: ModelFit) -> list[str]:
    groups = [name for name, _ in fit.program.recipe.groupings]
    return [n for n in fit.program.predictors if n in fit.panel.columns and n not in groups]


def _levels(fit: ModelFit, name: str) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the values and labels of a predictor that is a factor, in the data or by `C()`."""
    column = fit.panel.columns[name]
    if isinstance(column, Factor):
        return np.arange(float(len(column.levels))), np.array(column.levels, dtype=object)
    if name not in fit.program.plan.formula.factor_columns:
        return None
    values = np.unique(column[~np.isnan(column)])
    return values, values


def _history(fit: ModelFit, name: str) -> np.ma.MaskedArray:
    everyone = np.arange(fit.panel.n_series)
    situation = Situation(fit.panel, everyone, fit.panel.last[:, None] + 1)
    return np.ma.masked_invalid(situation.history(name))


def _numbered(futures: Futures, groups: list[Assumed]) -> Futures:
    count = sum(group.n_cases for group in groups)
    return replace(futures, groups=tuple(groups), labels={".scenario": np.arange(1, count + 1)})


def _totals(fit: ModelFit, futures: Futures, options: Options) -> np.ndarray:
    """Return the expected total over the horizon, (C, S)."""
    result = combine.total(forecast_models({"": fit}, futures, options, quiet=True), None, False)
    totals = np.full((futures.n_cases, fit.panel.n_series), np.nan)
    totals[result.rows.case, result.rows.series] = result.mean()
    return totals


@dataclass(frozen=True)
class Swing:
    """One predictor at a low and a high value; arrays are by series."""

    predictor: str
    values: tuple[np.ndarray, np.ndarray]  # over the horizon, on average; labels for a factor
    totals: tuple[np.ndarray, np.ndarray]


def sensitivity(
    fits: Fits, given: Mapping[str, Any] | None, h: object, changes: Mapping[str, Any] | None
) -> dict[str, tuple[np.ndarray, list[Swing]]]:
    """Return each model's baseline total, (S,), and the swing that each predictor causes."""
    names = list(dict.fromkeys(name for fit in fits.values() for name in _own_predictors(fit)))
    if not names:
        raise TslmError("sensitivity() moves predictors, and the model has none.")
    given, changes = _by_predictor(given, "given"), _by_predictor(changes, "changes")
    for name in changes:
        if name not in names:
            raise DataError(f"The model has no predictor {name!r}.{suggest(name, names)}")
    # A mixed model's groups are not moved, but still need a value.
    held = [n for fit in fits.values() for n in fit.program.predictors if n in fit.panel.columns]
    futures, base = _baseline(fits, dict.fromkeys(held, Last()) | given, h)
    found = {}
    for model, fit in fits.items():
        total = _totals(fit, _numbered(futures, [base]), Options())[0]
        swings = [_swing(fit, futures, base, n, changes.get(n)) for n in _own_predictors(fit)]
        found[model] = total, swings
    return found


def _swing(fit: ModelFit, futures: Futures, base: Assumed, name: str, change: Any) -> Swing:
    panel = fit.panel

    def totals(setting: Values | Shifted, n_cases: int) -> np.ndarray:
        moved = Assumed(base.horizon, base.settings | {name: setting}, n_cases)
        return _totals(fit, _numbered(futures, [moved]), Options(is_lenient=True))

    if (levels := _levels(fit, name)) is not None:
        each = totals(Values(levels[0][:, None, None]), len(levels[0]))
        ends = np.ma.masked_invalid(each).argmin(axis=0), np.ma.masked_invalid(each).argmax(axis=0)
        labels, series = levels[1], np.arange(panel.n_series)
        low, high = ((labels[end], each[end, series]) for end in ends)
        return Swing(name, (low[0], high[0]), (low[1], high[1]))
    ahead = np.arange(1, base.horizon.max() + 1)
    situation = Situation(panel, np.arange(panel.n_series), panel.last[:, None] + ahead)
    centre = base.settings[name].expected(name, situation)[0].mean(axis=-1)
    amounts = _amounts(fit, name, centre, change)
    both = totals(Shifted(base.settings[name], Values(amounts[:, :, None])), 2)
    return Swing(name, (centre + amounts[0], centre + amounts[1]), (both[0], both[1]))


def _amounts(fit: ModelFit, name: str, centre: np.ndarray, change: Any) -> np.ndarray:
    """Return how far a predictor moves down and up, (2, S)."""
    if change is None:
        history = _history(fit, name)
        spread, least = history.std(axis=1, ddof=1).filled(0.0), history.min(axis=1).filled(np.nan)
        # What was never negative stops at its least value, as a term may be undefined below it.
        stops = (centre <= spread) & (least >= 0)
        return np.stack([-np.where(stops, np.clip(centre - least, 0, spread), spread), spread])
    try:
        pair = np.array(change, dtype=np.float64)
        amounts = pair * [-1, 1] if pair.ndim == 0 else pair.reshape(2)
    except (TypeError, ValueError):
        raise TslmError(f"changes[{name!r}] is an amount, or a pair as in (-1, 2).") from None
    return np.broadcast_to(amounts[:, None], (2, fit.panel.n_series))


def solve(
    fits: Fits,
    name: str,
    target: float,
    prob: float,
    given: Mapping[str, Any] | None,
    h: object,
    total: bool,
) -> tuple[Result, np.ndarray]:
    """Return the rows of a forecast, and for each the value of a predictor that meets a target."""
    if not isinstance(target, int | float | np.number) or not np.isfinite(target):
        raise TslmError(f"target must be a number; got {target!r}.")
    if not isinstance(prob, int | float) or not 0 < prob < 1:
        raise TslmError(f"prob must be between 0 and 1, as in 0.8; got {prob!r}.")
    for model, fit in fits.items():
        if name not in _own_predictors(fit):
            raise DataError(
                f"{model} has no predictor {name!r}.{suggest(name, _own_predictors(fit))}"
            )
        if _levels(fit, name) is not None:
            raise DataError(f"{name!r} is a factor. Compare its levels with scenario_grid().")
    futures, base = _baseline(fits, _by_predictor(given, "given") | {name: Resample()}, h)
    layout = forecast_models(fits, futures, Options(), quiet=True)
    layout = combine.total(layout, None, False) if total else layout
    rows, values = layout.rows, np.empty(layout.n_rows)
    case = 0 * rows.step if total else rows.step - layout.panel.last[rows.series] - 1
    for at, fit in enumerate(fits.values()):
        own = rows.model == at
        found = _solve_one(fit, futures, base, name, target, prob, total)
        values[own] = found[case[own], rows.series[own]]
    history = _history(next(iter(fits.values())), name)
    low, high = (end.filled(np.nan)[rows.series] for end in (history.min(1), history.max(1)))
    excess = np.nan_to_num(np.maximum(low - values, values - high))
    if (excess > 1e-9 * np.nan_to_num(high - low)).any():
        at = int(excess.argmax())
        where = layout.panel.describe(int(rows.series[at]))
        warn_of_range({name: (excess[at], outside(name, values[at], where, low[at], high[at]))})
    missed = int(np.isnan(values).sum())
    reason = f"No value of {name!r} reaches {target:g} with probability {prob:g}"
    conclude(_judge_missed, (missed, len(values)), reason)
    return layout, values


def _judge_missed(parts: list[tuple[int, int]], reason: str) -> None:
    missed, total = map(sum, zip(*parts, strict=True))
    if missed == total:
        raise TslmError(f"{reason}. Its effect may be too weak or too uncertain, or lagged past h.")
    if missed:
        warn(f"{reason} in {counted(missed, 'row')}, shown as NaN.")


def _solve_one(
    fit: ModelFit,
    futures: Futures,
    base: Assumed,
    name: str,
    target: float,
    prob: float,
    total: bool,
) -> np.ndarray:
    """Solve for every step and series at once, (C, S): case j holds its value to meet step j."""
    n_cases = 1 if total else int(base.horizon.max())
    limits.check(n_cases * base.horizon.sum(), limits.FORECAST_ROWS, "trial forecasts", "Lower h=.")
    shape = (n_cases, fit.panel.n_series)

    def excess(x: np.ndarray) -> np.ndarray:
        trial = Assumed(base.horizon, base.settings | {name: Values(x[:, :, None])}, n_cases)
        options = Options(is_lenient=True)
        result = forecast_models({"": fit}, _numbered(futures, [trial]), options, quiet=True)
        result = combine.total(result, None, False) if total else result
        rows, gaps = result.rows, np.full(shape, np.nan)
        own = total | (rows.step - fit.panel.last[rows.series] - 1 == rows.case)
        gaps[rows.case[own], rows.series[own]] = result.quantile(np.array([1 - prob]))[0, own]
        return gaps - target

    history = _history(fit, name)
    start = np.broadcast_to(history.mean(axis=1).filled(np.nan), shape)
    spread = history.std(axis=1).filled(0.0)
    with np.errstate(all="ignore"):
        return nearest_root(excess, start, np.where(spread > 0, spread, 1.0) / 2)
