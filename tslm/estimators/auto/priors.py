"""What is believed of a series before it is seen, for each frequency.

A belief is the mean and standard deviation of a normal distribution. Variances are on the log
scale and persistences on the logit scale. The yearly, quarterly and monthly beliefs are rounded
from a fit to the forecast errors of the M3 series; the others carry them to shorter steps.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from tslm.data import Calendar

Belief = tuple[float, float]
ABSENT: Belief = (-math.inf, 0.0)
# Rows more than this many steps before a series' last value are not used.
LONGEST_REACH = 250_000
_LONG_RUN = 384


@dataclass(frozen=True)
class Season:
    """A pattern that repeats and drifts."""

    name: str
    period: float  # in steps
    size: Belief  # variance of the lasting pattern
    smoothness: Belief  # harmonic j has a variance in proportion to j ** -smoothness
    drift: Belief  # variance of the passing pattern, over the square root of `size`
    persistence: Belief  # of the passing pattern, for one step


@dataclass(frozen=True)
class Cycle:
    """Fixed waves, fitted to the whole history, for a season too long for the window."""

    name: str
    period: float
    bands: tuple[tuple[int, ...], ...]  # harmonics; those of a band are shrunk alike
    least_span: float  # steps that a series must cover


@dataclass(frozen=True)
class Prior:
    """The beliefs, the window of history that they are weighed on, and how sharply."""

    walk: Belief  # the random walk's share of the irregular variance; the rest is noise
    swing: Belief  # an AR(1) departure from the level
    swing_persistence: Belief
    slope: Belief  # an AR(1) slope, which is a damped trend
    slope_persistence: Belief
    growth: Belief  # a slope that lasts
    dense: int  # the window holds this many latest steps,
    memory: float  # and an observation's say fades by 1 / e over this many
    variance_memory: float
    sharpness: float = 1.2  # the power of the likelihood, for 20 observations
    scale_sharpness: float = 0.5  # the further power of the evidence when scales are compared
    scale_preference: tuple[float, ...] = (0.0, 0.4, 0.0)  # log weights of raw, root and log
    width: float = 0.93  # heavy tails widen a bell of unit spread; this gives part of that back
    irregular: Belief = (0.0, 0.0)
    is_smooth: bool = False  # whether the swing is smooth from step to step, as a Matern 3/2 is
    long_swing: Belief = ABSENT
    long_persistence: Belief = (0.0, 0.0)
    seasons: tuple[Season, ...] = ()
    cycles: tuple[Cycle, ...] = ()
    sparse: tuple[int, int] = (0, 1)  # the count and spacing of the window's older steps
    # Predictors are fitted to interleaved runs of steps, one of these distances apart.
    strides: tuple[int, ...] = (1,)
    n_members: int = 127

    @property
    def run(self) -> int:
        """How many evenly spaced steps are whitened at once, for coefficients and fitted values."""
        return _LONG_RUN if self.cycles else self.dense

    @property
    def lags(self) -> np.ndarray:
        """The steps back from the last value that make up the window, (N,)."""
        count, spacing = self.sparse
        older = self.dense - 1 + spacing * np.arange(1, count + 1)
        return np.concatenate([np.arange(self.dense), older])


_YEARLY = Prior(
    walk=(1.9, 3.0),
    swing=(-1.7, 2.5),
    swing_persistence=(0.1, 1.1),
    slope=(-1.7, 3.0),
    slope_persistence=(0.4, 1.1),
    growth=(-1.1, 1.6),
    dense=64,
    memory=28,
    variance_memory=20,
    sharpness=0.55,
    scale_sharpness=0.3,
    width=0.88,
    scale_preference=(0.0, 0.9, -0.6),
)
_QUARTERLY = Prior(
    walk=(0.2, 2.7),
    swing=(-1.8, 2.5),
    swing_persistence=(0.4, 1.1),
    slope=(-3.0, 2.4),
    slope_persistence=(1.2, 1.4),
    growth=(-3.2, 1.7),
    dense=96,
    memory=75,
    variance_memory=35,
    seasons=(Season("year", 4, (1.8, 3.6), (1.0, 0.7), (-1.45, 1.15), (3.3, 1.0)),),
)
_MONTHLY = Prior(
    walk=(-1.0, 3.2),
    swing=(-1.7, 2.6),
    swing_persistence=(0.4, 1.2),
    slope=(-5.9, 2.9),
    slope_persistence=(2.3, 0.9),
    growth=(-4.8, 3.0),
    dense=168,
    memory=130,
    variance_memory=40,
    width=0.86,
    seasons=(Season("year", 12, (1.0, 3.0), (1.0, 0.65), (-1.2, 1.3), (4.3, 1.0)),),
)
_WEEKLY = Prior(
    walk=(-2.5, 3.2),
    swing=(-1.0, 2.3),
    swing_persistence=(1.0, 1.4),
    slope=(-8.5, 3.2),
    slope_persistence=(2.8, 1.1),
    growth=(-8.5, 3.0),
    dense=264,
    memory=400,
    variance_memory=100,
    seasons=(Season("year", 52, (0.5, 2.8), (1.5, 1.0), (-2.0, 1.3), (5.7, 1.0)),),
)
_DAILY = Prior(
    walk=(-3.8, 3.6),
    swing=(-0.3, 2.3),
    swing_persistence=(0.6, 1.2),
    slope=(-11.0, 3.4),
    slope_persistence=(2.8, 1.1),
    growth=(-12.0, 3.4),
    long_swing=(-1.5, 2.0),
    long_persistence=(3.3, 0.8),
    dense=182,
    memory=300,
    variance_memory=60,
    width=0.9,
    seasons=(Season("week", 7, (0.5, 3.0), (0.8, 0.6), (-2.5, 1.4), (4.2, 0.9)),),
)
# Steps of unknown length may be years or days, so these beliefs are wide.
_UNDATED = replace(
    _YEARLY,
    walk=(1.0, 3.4),
    slope=(-3.2, 3.6),
    slope_persistence=(0.9, 1.3),
    swing=(-1.0, 2.5),
    swing_persistence=(0.6, 1.4),
    growth=(-3.0, 3.5),
    dense=168,
    memory=130,
    variance_memory=40,
    sharpness=1.0,
    width=0.9,
)


def prior_for(calendar: Calendar) -> Prior:
    """Return the beliefs that suit a calendar's steps."""
    if calendar.default_period is None:
        return _YEARLY if calendar.is_dated else _UNDATED
    period = calendar.period_steps()
    if calendar.default_period == "day":
        return _within_days(period, calendar.period_steps("week"), calendar.period_steps("year"))
    if calendar.default_period == "week":
        year = calendar.period_steps("year")
        prior = replace(_DAILY, cycles=(_year_cycle(year, (2, 6, 14, 26, 40)),), sparse=(80, 9))
    else:
        prior = _QUARTERLY if period < 7 else _MONTHLY if period < 25 else _WEEKLY
    seasons = (replace(prior.seasons[0], period=period),) if period >= 2 else ()
    return replace(prior, seasons=seasons)


def _year_cycle(year: float, ends: tuple[int, ...]) -> Cycle:
    return Cycle("year", year, _bands(year, ends), 1.2 * year)


def _bands(
    period: float, ends: tuple[int, ...], skip: float = math.inf
) -> tuple[tuple[int, ...], ...]:
    """Cut the harmonics into bands that finish at `ends`, leaving out multiples of `skip`."""
    bands = (
        tuple(j for j in range(start + 1, end + 1) if 2 * j <= period and j % skip)
        for start, end in zip((0, *ends), ends, strict=False)
    )
    return tuple(band for band in bands if band)


def _coprime(least: float, period: float) -> int:
    """Return a spacing of at least `least` whose multiples visit every part of the period."""
    spacing = max(1, math.ceil(least))
    while math.gcd(spacing, round(period)) > 1:
        spacing += 1
    return spacing


def _within_days(day: float, week: float, year: float) -> Prior:
    """Return the beliefs for steps shorter than a day. Variances are relative to the swings'."""
    steps, dense, n_sparse = math.log(day), 64, 384
    seasons = (
        Season("day", day, (0.0, 2.0), (2.0, 0.8), (-1.0, 1.0), (steps + 1.3, 1.0)),
        Season("week", week, (-2.0, 2.0), (1.0, 0.5), (-1.5, 1.0), (steps + 3.5, 0.7)),
    )
    cycles = (
        Cycle("day", day, _bands(day, (2, 6, 12, 24)), 3 * day),
        Cycle("week", week, _bands(week, (7, 14, 28, 49, 84), round(week / day)), 2 * week),
        _year_cycle(year, (2, 6, 16)),
    )
    reach, widest = min(5 * week, LONGEST_REACH), min(day / 3, LONGEST_REACH / _LONG_RUN)
    return Prior(
        irregular=(-2.3, 2.8),
        walk=(-steps - 2.5, 2.5),
        swing=(-0.7, 1.5),
        swing_persistence=(steps - 2.5, 1.0),
        is_smooth=True,
        long_swing=(-0.3, 1.7),
        long_persistence=(steps + 0.2, 1.3),
        slope=(-2.0 * steps - 8.5, 2.5),
        slope_persistence=(steps + 0.5, 0.8),
        growth=(-2.0 * steps - 11.0, 4.0),
        dense=dense,
        sparse=(n_sparse, _coprime((reach - dense) / n_sparse, week)),
        strides=tuple(sorted({1, *(_coprime(widest / 3**j, week) for j in range(6))})),
        sharpness=0.7,
        width=0.97,
        memory=2_000,
        variance_memory=1_000,
        seasons=tuple(season for season in seasons if season.period >= 2),
        cycles=tuple(cycle for cycle in cycles if cycle.bands),
        n_members=61,
    )
