"""Plain words on what the automatic model chose for one series."""

from __future__ import annotations

import numpy as np

from tslm.errors import counted, listed
from tslm.estimators.auto.hindsight import Hindsight
from tslm.estimators.auto.members import members_of, window_whiteners
from tslm.estimators.auto.priors import LONGEST_REACH
from tslm.estimators.auto.scales import RAW
from tslm.estimators.auto.structure import Structure
from tslm.estimators.inputs import Sample

_SCALES = {
    "raw": "swings keep their size as the level moves",
    "square root": "swings grow with the level, though more slowly",
    "log": "swings are in proportion to the level",
}
_ADJECTIVES = {"day": "daily", "week": "weekly", "year": "yearly"}


def describe(fit: Structure, sample: Sample) -> list[str]:
    """Return a few sentences on each choice."""
    past, calendar = Hindsight.of(fit, sample), sample.calendar
    notes = [_on_scale(fit, sample), _on_trend(fit), _on_season(fit, sample, past)]
    if fit.regression.coef.size and fit.weights.scales[0, RAW] < 0.9:
        notes.append(
            "Predictors: their effects may grow with the level. Each estimate is the average "
            "change in the response for one unit, over the recent history."
        )
    outliers = sample.steps[0, past.is_outlier[0]]
    if len(outliers):
        times = listed(calendar.label(step) for step in outliers)
        notes.append(f"Outliers: {counted(len(outliers), 'value')} set aside, at {times}.")
    span, reach = fit.history(sample).span[0], fit.prior.lags[-1] + 1
    if span > reach:
        notes.append(f"History: level, slope and drift are judged on the last {reach:,} steps.")
    if span > LONGEST_REACH:
        notes[-1] += f" Steps more than {LONGEST_REACH:,} back are not used."
    return notes


def _typical(fit: Structure, values: np.ndarray) -> float:
    """Return the weighted median of one value for each member."""
    shares, order = fit.weights.scales[0] @ fit.weights.members[0], np.argsort(values)
    return float(values[order][np.searchsorted(shares[order].cumsum(), 0.5)])


def _on_scale(fit: Structure, sample: Sample) -> str:
    shares, has_floor = fit.weights.scales[0], np.isfinite(fit.units.floor[0, 0])
    name, meaning = list(_SCALES.items())[fit.weights.best_scale[0]]
    mix = ", ".join(f"{share:.0%} {label}" for label, share in zip(_SCALES, shares, strict=True))
    if sample.is_transformed:
        scale = "the formula's transformation is used as it is"
    elif not fit.units.may_bend:
        scale = "raw, with no transformation, as the formula uses earlier values of the response"
    elif not has_floor:
        scale = "raw, with no transformation, as the series has negative values"
    elif shares.max() < 0.6:
        scale = f"no transformation stands out, so the forecast mixes them ({mix})"
    elif shares.max() > 0.99:
        scale = f"{name}, as {meaning}"
    else:
        scale = f"mostly {name} ({mix}), as {meaning}"
    floor = " The series was never negative, so no forecast is." if has_floor else ""
    return f"Scale: {scale}.{floor}"


def _on_trend(fit: Structure) -> str:
    prior, members = fit.prior, members_of(fit.prior)
    level, slope = (float(values[0, 0]) for values in fit.level_and_slope())
    # The share of a surprise that is still in the forecast two seasons, or ten steps, later.
    later = max(10, 2 * round(prior.seasons[0].period) if prior.seasons else 0)
    lags, everyone = later + np.arange(prior.dense)[::-1], np.arange(len(members.noise))
    newest = window_whiteners(prior)[:, prior.dense - 2, : prior.dense]
    covariance = -(newest * members.variogram(everyone, lags, ("level", "slope"))).sum(axis=1)
    kept = _typical(fit, covariance * newest[:, -1])
    if kept < 0.1:
        manner = "is steady, and surprises soon fade"
    elif kept < 0.8:
        manner = f"drifts, keeping about {kept:.0%} of each surprise"
    else:
        manner = "follows the latest values closely"
    opening = f"Trend: the level, now {_rounded(level, 4)}, {manner}."
    size = fit.window.u[fit.window.observed].std() + 1e-11
    if abs(slope) <= 1e-3 * size * fit.units.unit[0, 0]:
        return f"{opening} It has no slope to speak of."
    fading = _typical(fit, (members.slope / (members.slope + members.growth + 1e-300))[:, 0])
    course = "to fade" if fading > 0.5 else "mostly to last"
    change = f"{'rising' if slope > 0 else 'falling'} by {_rounded(abs(slope), 3)} a step"
    return f"{opening} It is {change}, and that slope is expected {course}."


def _on_season(fit: Structure, sample: Sample, past: Hindsight) -> str:
    prior, calendar = fit.prior, sample.calendar
    if not prior.seasons:
        return f"Season: none was looked for, as the data are {calendar.name}."
    span = min(fit.history(sample).span[0], LONGEST_REACH)
    periods = {each.name: each.period for each in prior.seasons}
    periods |= {cycle.name: cycle.period for cycle in prior.cycles if span >= cycle.least_span}
    names = " and ".join(", ".join(_ADJECTIVES[name] for name in periods).rsplit(", ", 1))
    too_long = [_ADJECTIVES[cycle.name] for cycle in prior.cycles if cycle.name not in periods]
    lacking = "".join(f" The history is too short for a {name} one." for name in too_long)
    if span <= min(periods.values()):
        return "Season: the history is too short to show one."
    is_recent = sample.used[0] & (sample.steps[0] > fit.origin[0] - max(periods.values()))
    recent, steps = (past.with_season - past.trend)[0, is_recent], sample.steps[0, is_recent]
    noise = np.nanmedian(np.abs(past.innovations)) / 0.6745
    if recent.std() <= 0.35 * noise + 1e-9 * fit.units.unit[0, 0]:
        return f"Season: no {names} pattern stands out from the noise.{lacking}"
    _, _, lasting, passing, _ = members_of(prior).seasons[0]
    is_changing = _typical(fit, (passing / (lasting + passing + 1e-300))[:, 0]) > 0.15
    low, high = (
        f"{_rounded(recent[at], 3)} ({calendar.label(steps[at])})"
        for at in (recent.argmin(), recent.argmax())
    )
    manner = "changing over time" if is_changing else "fairly stable"
    return f"Season: {names}, {manner}. Lately it ran from {low} to {high}.{lacking}"


def _rounded(value: float, digits: int) -> str:
    """Write a number with a few significant digits, but all of those before the point."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"
