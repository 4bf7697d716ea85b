"""The distribution of an outlook on the response's scale: exact where it can be, else simulated."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tslm import limits
from tslm.distributions import Combination, Distribution, Draws, back_transform
from tslm.forecasting.outlook import Outlook
from tslm.forecasting.simulation import run_sampler, shocks_for, simulate
from tslm.progress import progress

_CHUNK_VALUES = 2_000_000
# Simulation goes chunk by chunk, so its total work may be this many times the limit on memory.
_CHUNKS_ALLOWED = 100


def chunks(n_cases: int, n_series: int, size: int) -> Iterator[tuple[slice, slice]]:
    """Cut cases and series into parts that fit in cache, given the values that each one needs."""
    room = max(1, _CHUNK_VALUES // size)
    cases = min(n_cases, room)
    series = max(1, room // cases)
    for first_case in range(0, n_cases, cases):
        for first in range(0, n_series, series):
            yield slice(first_case, first_case + cases), slice(first, first + series)


@dataclass(frozen=True)
class Outcomes(Distribution):
    """An outlook's steps, or a combination of them."""

    outlook: Outlook
    combination: Combination | None = None

    @cached_property
    def _steps(self) -> Distribution | None:
        """The closed form of the steps, which holds for cases whose predictors are known."""
        inner, calibration = self.outlook.exact, self.outlook.options.calibration
        if inner is None:
            return None
        if calibration is not None:
            inner = calibration.apply(inner, self.outlook.cells.situation)
        return back_transform(inner, self.outlook.transform)

    @cached_property
    def closed_form(self) -> Distribution | None:
        """The exact distribution, for the cases that are not simulated."""
        if self._steps is None or self.outlook.options.bootstrap:
            return None
        return self._steps if self.combination is None else self._steps.combine(self.combination)

    @property
    def shape(self) -> tuple[int, int, int]:
        """(C, S, H) of the results."""
        n_cases, n_series, n_slots = self.outlook.cells.wanted.shape
        if self.combination is None:
            return n_cases, n_series, n_slots
        n_cases = n_cases if self.combination.cases is None else 1
        return n_cases, n_series, self.combination.n_buckets or n_slots

    def _by_case(self, marks: np.ndarray) -> np.ndarray:
        pair = None if self.combination is None else self.combination.cases
        return marks if pair is None else np.array([marks[list(pair)].any()])

    @cached_property
    def simulated_cases(self) -> np.ndarray:
        """The positions of the results' cases that have no closed form."""
        marks = self._by_case(self.outlook.cells.uncertain)
        return np.flatnonzero(marks | (self.closed_form is None))

    def _draws(self, cases: np.ndarray, series: slice) -> Draws:
        combination, positions = self.combination or Combination(), np.arange(self.shape[1])[series]
        if combination.cases is not None:
            cases, combination = np.array(combination.cases), replace(combination, cases=(0, 1))
        if combination.buckets is not None:
            buckets = combination.buckets
            buckets = buckets if len(buckets) == 1 else buckets[cases]
            buckets = buckets if buckets.shape[1] == 1 else buckets[:, series]
            combination = replace(combination, buckets=buckets)
        part = self.outlook.take(cases, positions)
        paths = simulate(part)
        steps, is_uncertain = Outcomes(part)._steps, part.cells.uncertain[:, None, None]
        if steps is None or is_uncertain.all():
            mean = paths.mean()
        else:
            mean = (
                np.where(is_uncertain, paths.mean(), steps.mean())
                if is_uncertain.any()
                else steps.mean()
            )
        mean = np.broadcast_to(mean, part.needed.shape)
        with np.errstate(invalid="ignore", over="ignore"):
            values = combination.apply(paths.response())
        return Draws(values, combination.apply(mean), self.outlook.block.estimate.is_discrete)

    @cached_property
    def _parts(self) -> list[tuple[np.ndarray, slice]]:
        size = self.outlook.options.times * self.outlook.needed.shape[-1]
        cases, n_series = self.simulated_cases, self.shape[1]
        limits.check(
            size * len(cases) * n_series,
            limits.SIMULATED_VALUES * _CHUNKS_ALLOWED,
            "simulated values in all",
            "Lower times=, or forecast fewer scenarios at once.",
        )
        return [(cases[some], series) for some, series in chunks(len(cases), n_series, size)]

    @cached_property
    def _only_draws(self) -> Draws:
        return self._draws(*self._parts[0])

    @cached_property
    def _means(self) -> dict[int, np.ndarray]:
        """The mean of each part, kept from whichever pass simulates it first."""
        return {}

    def evaluate(
        self, leading: tuple[int, ...], measure: Callable[[Distribution, tuple], np.ndarray]
    ) -> np.ndarray:
        """Measure the closed form and each simulated part; `measure` also gets the part's index."""
        everything = (slice(None), slice(None))
        if not len(self.simulated_cases):
            assert self.closed_form is not None
            return measure(self.closed_form, everything)
        result = np.empty(leading + self.shape)
        if self.closed_form is not None:
            result[...] = measure(self.closed_form, everything)
        for at, part in enumerate(progress(self._parts, len(self._parts), "Simulating")):
            draws = self._only_draws if len(self._parts) == 1 else self._draws(*part)
            self._means[at] = draws.mean()
            result[..., part[0], part[1], :] = measure(draws, part)
        return result

    def mean(self) -> np.ndarray:
        if self._steps is not None and not self.outlook.cells.uncertain.any():
            mean = np.broadcast_to(self._steps.mean(), self.outlook.needed.shape)
            return mean if self.combination is None else self.combination.apply(mean)
        if not len(self.simulated_cases) or len(self._means) < len(self._parts):
            return self.evaluate((), lambda distribution, _: distribution.mean())
        result = np.empty(self.shape)
        if self.closed_form is not None:
            result[...] = self.closed_form.mean()
        for at, part in enumerate(self._parts):
            result[part] = self._means[at]
        return result

    def quantile(self, p: np.ndarray) -> np.ndarray:
        return self.evaluate(p.shape, lambda distribution, _: distribution.quantile(p))

    def cdf(self, x: np.ndarray, strict: bool = False) -> np.ndarray:
        x = np.broadcast_to(x, self.shape)
        return self.evaluate((), lambda distribution, part: distribution.cdf(x[part], strict))


def generate(outlook: Outlook) -> np.ndarray:
    """Return paths of the response, (D, C, S, H), that are independent between series."""
    n_cases, n_series, n_slots = outlook.needed.shape
    times = outlook.options.times
    draws = np.empty((times, n_cases, n_series, n_slots))
    # A pool's series share their coefficients, so they are drawn together.
    room = (
        n_series
        if outlook.fit.program.pooled_keys
        else _CHUNK_VALUES // (times * n_cases * n_slots)
    )
    for first in range(0, n_series, max(room, 1)):
        positions = np.arange(first, min(first + max(room, 1), n_series))
        part = outlook.take(np.arange(n_cases), positions)
        draws[:, :, positions] = run_sampler(part, shocks_for(part, independent=True)).response()
    return np.where(outlook.lost, np.nan, draws)
