"""Plain words on what the automatic model chose for one series."""

from __future__ import annotations

import numpy as np

from tslm.data import Calendar
from tslm.errors import counted, listed
from tslm.estimators.auto.members import members_of, window_whiteners
from tslm.estimators.auto.priors import LONGEST_REACH, Prior
from tslm.estimators.auto.regression import Regression
from tslm.estimators.auto.scales import RAW, Units
from tslm.estimators.auto.weighing import Weights

_SCALES = (
    ("raw", "swings keep their size as the level moves"),
    ("square-root", "swings grow with the level, though more slowly"),
    ("log", "swings are in proportion to the level"),
)
_ADJECTIVES = {"day": "daily", "week": "weekly", "year": "yearly"}


def _typical(weights: Weights, values: np.ndarray) -> float:
    """Return the weighted median of one value for each member."""
    shares, order = weights.scales[0] @ weights.members[0], np.argsort(values)
    return float(values[order][np.searchsorted(shares[order].cumsum(), 0.5)])


def on_scale(weights: Weights, units: Units, is_transformed: bool) -> list[str]:
    """Say which transformation carries the forecast, and whether it has a floor."""
    shares, best = weights.scales[0], int(weights.best_scale[0])
    name, meaning = _SCALES[best]
    mix = ", ".join(
        f"{share:.0%} {label}" for (label, _), share in zip(_SCALES, shares, strict=True)
    )
    if is_transformed:
        scale = "the formula's transformation is used as it is"
    elif not np.isfinite(units.floor[0, 0]):
        scale = "raw, with no transformation, as the series has negative values"
    elif shares[best] < 0.6:
        scale = f"no transformation stands out, so the forecast mixes them ({mix})"
    else:
        scale = f"mostly {name} ({mix}): {meaning}"
    floor = " The series was never negative, so no forecast is." * bool(
        np.isfinite(units.floor[0, 0])
    )
    return [f"Scale: {scale}.{floor}"]


def on_trend(prior: Prior, weights: Weights, level: float, slope: float) -> list[str]:
    """Say where the trend stands, and how readily it moves."""
    members = members_of(prior)
    # The share of a surprise that is still in the forecast two seasons, or ten steps, later.
    later = max(10, 2 * round(prior.seasons[0].period) if prior.seasons else 0)
    whiteners, everyone = window_whiteners(prior), np.arange(len(members.noise))
    n = prior.dense
    lags = later + np.arange(n)[::-1]
    covariance = -members.variogram(everyone, lags, ("level", "slope"))
    last_row = whiteners[:, n - 2, :n]
    lasting = _typical(weights, (last_row * covariance).sum(axis=1) * last_row[:, -1])
    manner = (
        "is steady, and surprises soon fade"
        if lasting < 0.1
        else f"drifts, keeping about {lasting:.0%} of each surprise"
        if lasting < 0.8
        else "follows the latest values closely"
    )
    if abs(slope) <= 1e-5 * abs(level):
        return [f"Trend: the level, now {level:.4g}, {manner}. It has no slope to speak of."]
    fading = _typical(weights, (members.slope / (members.slope + members.growth + 1e-300))[:, 0])
    course = "is expected to fade" if fading > 0.5 else "is expected mostly to last"
    direction = "rising" if slope > 0 else "falling"
    return [
        f"Trend: the level, now {level:.4g}, {manner}. It is {direction} by {abs(slope):.3g} a "
        f"step, and that slope {course}."
    ]


def on_season(
    prior: Prior,
    weights: Weights,
    season: np.ndarray,
    steps: np.ndarray,
    noise: float,
    calendar: Calendar,
) -> list[str]:
    """Say which seasons were looked for, and how large the latest cycle was."""
    if not prior.seasons:
        return [f"Season: none was looked for, as the data are {calendar.name}."]
    span = min(steps[-1] - steps[0] + 1, LONGEST_REACH)
    periods = {each.name: each.period for each in prior.seasons}
    periods |= {cycle.name: cycle.period for cycle in prior.cycles if span >= cycle.least_span}
    names = " and ".join(", ".join(_ADJECTIVES[name] for name in periods).rsplit(", ", 1))
    too_long = [cycle.name for cycle in prior.cycles if cycle.name not in periods]
    lacking = "".join(
        f" The history is too short for a {_ADJECTIVES[name]} one." for name in too_long
    )
    is_recent = steps > steps[-1] - max(periods.values())
    recent, times = season[is_recent], steps[is_recent]
    if recent.std() <= 0.3 * noise + 1e-12:
        return [f"Season: no {names} pattern stands out from the noise.{lacking}"]
    _, _, lasting, passing, _ = members_of(prior).seasons[0]
    changing = _typical(weights, (passing / (lasting + passing + 1e-300))[:, 0]) > 0.15
    low, high = (calendar.label(times[at]) for at in (recent.argmin(), recent.argmax()))
    return [
        f"Season: {names}, {'changing over time' if changing else 'fairly stable'}. Lately it ran "
        f"from {recent.min():+.3g} ({low}) to {recent.max():+.3g} ({high}).{lacking}"
    ]


def on_predictors(weights: Weights, regression: Regression) -> list[str]:
    """Say how to read the coefficients, if they are not simply additive."""
    if not regression.coef.size or weights.scales[0, RAW] > 0.9:
        return []
    return [
        "Predictors: their effects grow with the level. Each estimate is the average change in "
        "the response for one unit, over the recent history."
    ]


def on_history(
    prior: Prior, steps: np.ndarray, outliers: np.ndarray, calendar: Calendar
) -> list[str]:
    """Say which values had no say."""
    notes = []
    if len(outliers):
        times = listed(calendar.label(step) for step in outliers)
        notes.append(f"Outliers: {counted(len(outliers), 'value')} set aside, at {times}.")
    if steps[-1] - steps[0] > prior.lags[-1]:
        notes.append(
            f"History: level, slope and drift are judged on the last {prior.lags[-1] + 1:,} steps."
            + f" Steps more than {LONGEST_REACH:,} back are not used."
            * bool(steps[-1] - steps[0] >= LONGEST_REACH)
        )
    return notes
