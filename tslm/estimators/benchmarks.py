"""The benchmark methods: the mean, and random walks with a season or a drift."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from tslm import limits
from tslm.data import Calendar, ElapsedCalendar
from tslm.distributions import Linear, Shocks, recurse
from tslm.estimators.base import (
    Coefficients,
    Estimate,
    Estimator,
    Fitted,
    Inference,
    Sampler,
    Summary,
)
from tslm.estimators.common import (
    sigma_or_one,
)
from tslm.estimators.inference import wald_columns
from tslm.estimators.inputs import Future, Horizon, Sample
from tslm.estimators.least_squares import LeastSquaresFit
from tslm.linalg import solve

_ROUNDING = 32 * np.finfo(np.float64).eps


@dataclass(frozen=True)
class Mean(Estimator):
    """The mean of the history. The design must be the constant alone."""

    def fit(self, sample: Sample) -> Fitted:
        return MeanFit.of(solve(sample.design, sample.y, sample.precision), sample.n)


@dataclass(frozen=True)
class MeanFit(LeastSquaresFit):
    """Least squares on a constant, with normal forecasts like the other benchmarks'."""

    def coefficients(self, sample: Sample, inference: Inference) -> Coefficients:
        return replace(super().coefficients(sample, inference), terms=("mean",))

    def predict_line(self, future: Future) -> Linear:
        return replace(super().predict_line(future), df=None)

    def sampler(self, horizon: Horizon, shocks: Shocks) -> Sampler:
        sigma = np.sqrt(self.sigma2)[:, None]
        level = self.solution.coef + sigma * self.solution.root[:, 0] * shocks.normal("mean", 1)
        paths = level + sigma * shocks.innovations(horizon.steps.shape[1])
        return lambda future: paths[..., future.slots]

    def applied_to(self, sample: Sample) -> MeanFit:
        applied = super().applied_to(sample)
        return MeanFit(applied.solution, applied.n, applied.original)


@dataclass(frozen=True)
class RandomWalk(Estimator):
    """Each value is the one a step or a season earlier, plus noise and perhaps a drift."""

    drift: bool = False
    is_seasonal: bool = False
    period: str | float | None = None  # None is the calendar's own
    has_memory: ClassVar[bool] = True

    def _lag(self, calendar: Calendar) -> int:
        lag = round(calendar.period_steps(self.period)) if self.is_seasonal else 1
        limits.check(lag, limits.HORIZON, "steps in a season", "Use a shorter period.")
        return lag

    def fit(self, sample: Sample) -> Fitted:
        return self.fit_up_to(sample, np.arange(len(sample.last)), sample.last)

    def fit_up_to(self, sample: Sample, series: np.ndarray, last: np.ndarray) -> Fitted:
        """Fit some series, which may repeat, each from its start to a given step."""
        lag = self._lag(sample.calendar)
        fit = RandomWalkFit.of(sample, series, last, lag, self.drift)
        short = np.flatnonzero(fit.n_changes <= self.drift).tolist()
        needed = "three values" if self.drift else "two values"
        needed += f" a multiple of {lag} steps apart" if lag > 1 else ""
        failures = dict.fromkeys(short, f"the method needs {needed}; use more data")
        has_holes = np.isnan(fit.latest).any(axis=1) & (fit.n_changes > self.drift)
        holes = ("Some seasons have no value in the history, so their forecasts are NaN.",)
        return Fitted(fit, failures, holes if has_holes.any() else ())


def _clock(calendar: Calendar, steps: np.ndarray, lag: int) -> np.ndarray:
    """Count steps so that seasons keep their local time when the clocks change."""
    if lag == 1 or not isinstance(calendar, ElapsedCalendar):
        return steps
    return np.floor(calendar.phase(steps) + 0.5).astype(np.int64)


def _earlier(sample: Sample, lag: int) -> tuple[np.ndarray, np.ndarray]:
    """Find each slot's latest earlier value in its season, (S, T), and the cycles since then."""
    clock = _clock(sample.calendar, sample.steps, lag)
    order = np.argsort(clock % lag, axis=1, kind="stable")
    clock, used = np.broadcast_arrays(clock, sample.used)
    own = np.arange(used.shape[1])
    previous = np.full(used.shape, -1)
    marks = np.where(np.take_along_axis(used, order, 1), own, -1)
    previous[:, 1:] = np.maximum.accumulate(marks, axis=1)[:, :-1]
    slots = np.empty_like(previous)
    np.put_along_axis(slots, order, np.take_along_axis(order, previous, 1), 1)
    cycles, rest = np.divmod(clock - np.take_along_axis(clock, slots, 1), lag)
    found = (rest == 0) & (slots < own) & np.take_along_axis(used, slots, 1)
    values = np.where(found, np.take_along_axis(sample.y, slots, 1), np.nan)
    return values, np.where(found, cycles.clip(1), 1)


def _slots(sample: Sample, series: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Return the slot of a step in each of some series."""
    if len(sample.steps) == 1:
        return np.searchsorted(sample.steps[0], last)
    distinct, ranks = np.unique(sample.steps, return_inverse=True)
    keys = ranks.reshape(sample.steps.shape) + len(distinct) * np.arange(len(sample.steps))[:, None]
    wanted = series * len(distinct) + np.searchsorted(distinct, last)
    return np.searchsorted(keys.ravel(), wanted) - series * sample.steps.shape[1]


def _latest(
    sample: Sample, series: np.ndarray, slots: np.ndarray, lag: int
) -> tuple[np.ndarray, np.ndarray]:
    """Find the last value, and its age, in the season of each of `lag` steps after some slots."""
    clock, (n_series, width) = _clock(sample.calendar, sample.steps, lag), sample.y.shape
    keys = (np.arange(n_series)[:, None] * lag + clock % lag) * width + np.arange(width)
    keys = np.append(-1, np.sort(keys[np.broadcast_to(sample.used, keys.shape)]))
    clock, series, slots = np.broadcast_to(clock, sample.y.shape), series[:, None], slots[:, None]
    ahead = clock[series, slots] + 1 + np.arange(lag)
    first = (series * lag + ahead % lag) * width
    found = (keys[np.searchsorted(keys, first + slots, side="right") - 1] - first).clip(-1)
    age = np.where(found < 0, 1, (ahead - clock[series, found]) // lag).clip(1)
    return np.where(found < 0, np.nan, sample.y[series, found]), age


@dataclass(frozen=True)
class RandomWalkFit(Estimate):
    """A change across a gap of c cycles has c times the drift and c times the variance."""

    lag: int
    drift: np.ndarray | None  # (S,), for each cycle
    span: np.ndarray  # (S,): the cycles that the drift was measured over
    n_changes: np.ndarray  # (S,)
    sigma2: np.ndarray  # (S,)
    latest: np.ndarray  # (S, lag): the value that each of the next steps starts from
    age: np.ndarray  # (S, lag): cycles from that value to that step

    @classmethod
    def of(
        cls,
        sample: Sample,
        series: np.ndarray,
        last: np.ndarray,
        lag: int,
        has_drift: bool,
        like: RandomWalkFit | None = None,
    ) -> RandomWalkFit:
        """Fit walks that end at the steps `last`, or apply the drifts of `like` to them."""
        earlier, cycles = _earlier(sample, lag)
        paired, slots = sample.used & ~np.isnan(earlier), _slots(sample, series, last)
        earlier = np.where(paired, earlier, 0.0)
        changes = np.where(paired, sample.y, 0.0) - earlier

        def total(values: np.ndarray) -> np.ndarray:
            return values.cumsum(axis=1)[series, slots]

        n_changes, span = total(paired), total(cycles * paired).clip(1)
        drift, measured = None, span
        if has_drift:
            # Changes are taken about the first, so that a steep drift costs no digits.
            start = np.take_along_axis(changes / cycles, paired.argmax(axis=1)[:, None], 1)
            changes -= start * cycles * paired
        squares = total(changes**2 / cycles)
        if has_drift:
            mean = total(changes) / span
            drift = start[series, 0] + mean
            squares -= span * mean**2
            if like is not None:
                squares += span * (like.drift - drift) ** 2
                drift, measured = like.drift, like.span
        spare = np.where(n_changes > has_drift, n_changes - has_drift, np.nan)
        sigma2 = np.where(squares <= _ROUNDING**2 * total(earlier**2), 0.0, squares) / spare
        return cls(lag, drift, measured, n_changes, sigma2, *_latest(sample, series, slots, lag))

    def applied_to(self, sample: Sample) -> RandomWalkFit:
        series = np.arange(len(sample.last))
        return self.of(sample, series, sample.last, self.lag, self.drift is not None, like=self)

    def _one_step(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        earlier, cycles = _earlier(sample, self.lag)
        return earlier if self.drift is None else earlier + self.drift[:, None] * cycles, cycles

    def fitted(self, sample: Sample) -> np.ndarray:
        return self._one_step(sample)[0]

    def innovations(self, sample: Sample) -> np.ndarray:
        fitted, cycles = self._one_step(sample)
        residuals = (np.where(sample.used, sample.y, np.nan) - fitted) / np.sqrt(cycles)
        residuals[self.sigma2 == 0] *= 0.0
        return residuals

    def _centred_innovations(self, sample: Sample) -> np.ndarray:
        residuals = self.innovations(sample)
        return residuals - (np.nansum(residuals, axis=1) / self.n_changes.clip(1))[:, None]

    def bootstrap_pool(self, sample: Sample) -> np.ndarray:
        return self._centred_innovations(sample) / sigma_or_one(self.sigma2)[:, None]

    def coefficients(self, sample: Sample, inference: Inference) -> Coefficients:
        terms = () if self.drift is None else ("b",)
        drift = np.empty((len(self.span), 0)) if self.drift is None else self.drift[:, None]
        std_error = np.sqrt(self.sigma2 / self.span)[:, None] * np.ones_like(drift)
        df = (self.n_changes - 1).clip(1)
        return Coefficients(terms, wald_columns(drift, std_error, df, inference.conf_level))

    def summary(self, sample: Sample) -> Summary:
        # As in fable, this is about the residuals' mean, though a walk's forecasts are about 0.
        squares = np.nansum(self._centred_innovations(sample) ** 2, axis=1)
        return Summary(
            {"sigma2": squares / np.where(self.n_changes > 1, self.n_changes - 1, np.nan)}
        )

    def _ahead(self, horizon: Horizon) -> Linear:
        cycle, season = np.divmod(np.arange(horizon.steps.shape[1]), self.lag)
        clock = _clock(
            horizon.calendar, np.hstack([horizon.steps[:, :1] - 1, horizon.steps]), self.lag
        )
        loc = np.take_along_axis(self.latest, (clock[:, 1:] - clock[:, :1] - 1) % self.lag, 1)
        age = self.age[:, season]
        parts = [np.empty((*loc.shape, 0))]
        if self.drift is not None:
            loc = loc + self.drift[:, None] * (age + cycle)
            parts.append(((age + cycle) / np.sqrt(self.span)[:, None])[:, :, None])
        # The shocks since a season's last value are common to all its future slots.
        stale = (self.age > 1).cumsum(axis=1)[:, season, None]
        parts.append(np.sqrt(age - 1)[:, :, None] * (stale == np.arange(1, stale.max() + 1)))
        loading, impulse = np.concatenate(parts, axis=2), (season == 0)[None].astype(np.float64)
        return Linear(loc[None], np.sqrt(self.sigma2), loading[None], np.ones((1, 1, 1)), impulse)

    def predict(self, future: Future) -> Linear:
        ahead = self._ahead(future.horizon)
        return replace(ahead, loc=np.broadcast_to(ahead.loc, (len(future.x), *ahead.loc.shape[1:])))

    def sampler(self, horizon: Horizon, shocks: Shocks) -> Sampler:
        n_slots = horizon.steps.shape[1]
        first = min(self.lag, n_slots)
        ahead, own = self._ahead(horizon), shocks.innovations(n_slots)
        missed = np.zeros((*own.shape[:2], len(self.age), n_slots))
        missed[..., :first] = np.sqrt(self.age[:, :first] - 1) * shocks.normal("missed", first)
        noise = recurse(own + missed, {self.lag: np.ones((1, 1))})
        if self.drift is not None:
            noise += ahead.loading[..., 0] * shocks.normal("drift", 1)
        paths = ahead.loc + ahead.sigma[:, None] * noise
        return lambda future: paths[..., future.slots]
