"""The posterior predictive distribution of each row of a future."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from tslm.distributions import Distribution, Draws, Shocks
from tslm.estimators.bayes.posterior import Posterior
from tslm.estimators.common import (
    used_rows,
)
from tslm.estimators.inputs import Future, Horizon, Sample

_CHUNK_VALUES = 1_000_000
# Posterior draws are used with an error and its opposite, and again, to give this many outcomes.
_LEAST_OUTCOMES = 8_000

Part = tuple[slice, slice, slice]


@dataclass(frozen=True)
class Predictive(Distribution):
    """Outcomes are drawn a few rows at a time, and never kept.

    All rows get the same stratified errors, so that bands are smooth and a row's forecast does not
    depend on the other rows. Joint paths come from the model's sampler instead.
    """

    posterior: Posterior
    future: Future
    loc: np.ndarray  # (C, S, H)
    with_errors: bool

    @cached_property
    def _randomness(self) -> tuple[np.ndarray, Shocks, np.ndarray]:
        n_draws = self.posterior.n_draws
        picks = np.tile(np.arange(n_draws), 2 * -(-_LEAST_OUTCOMES // (2 * n_draws)))
        shocks = Shocks((0,), len(picks))
        return picks, shocks, self.posterior.errors(shocks.uniform("innovations", 1), picks)

    def _parts(self) -> Iterator[tuple[Part, Draws]]:
        picks, shocks, errors = self._randomness
        for part in parts(self.loc.shape, len(picks)):
            future = self._cut(part)
            values = self.posterior.line(future, picks, shocks)
            if self.with_errors:
                values = values + errors * self.posterior.scale(future, picks)
            yield part, Draws(values)

    def _cut(self, part: Part) -> Future:
        def cut(values: np.ndarray) -> np.ndarray:
            index = [
                at if size > 1 else slice(None)
                for at, size in zip(part, values.shape, strict=False)
            ]
            return values[tuple(index)][None]

        future = self.future
        groupings, known = [], {e.labels.name: e.labels for e in self.posterior.effects}
        for grouping in future.groupings:
            # Every new group has the same distribution, so they can share one set of draws.
            codes, labels = cut(grouping.codes), known[grouping.name]
            is_new = labels.locate(codes) == len(labels.levels)
            codes = np.where(is_new, len(grouping.levels), codes)
            groupings.append(replace(grouping, codes=codes, z=cut(grouping.z)))
        return replace(
            future,
            x=cut(future.x),
            weights=None if future.weights is None else cut(future.weights),
            groupings=tuple(groupings),
            spread=None if future.spread is None else cut(future.spread),
        )

    def _measure(
        self, leading: tuple[int, ...], measure: Callable[[Part, Draws], np.ndarray]
    ) -> np.ndarray:
        result = np.empty(leading + self.loc.shape)
        for part, draws in self._parts():
            result[(..., *part)] = measure(part, draws)
        return result

    def mean(self) -> np.ndarray:
        return self.loc

    def sample(self, shocks: Shocks) -> np.ndarray | None:
        if self.with_errors:
            return None
        return self.posterior.line(self.future, self.posterior.pick(shocks), shocks)

    def quantile(self, p: np.ndarray) -> np.ndarray:
        return self._measure(p.shape, lambda _, draws: draws.quantile(p))

    def cdf(self, x: np.ndarray, strict: bool = False) -> np.ndarray:
        limit, loc = np.broadcast_arrays(x, self.loc)
        whole = replace(self, loc=loc)
        return whole._measure((), lambda part, draws: draws.cdf(limit[part], strict))


def parts(shape: tuple[int, ...], n_draws: int) -> Iterator[Part]:
    """Cut (C, S, H) into parts whose draws fit in memory."""
    room, cuts = max(1, _CHUNK_VALUES // n_draws), []
    for size in reversed(shape):
        length = max(1, min(size, room))
        cuts.append([slice(start, start + length) for start in range(0, size, length)])
        room //= length
    for series, slots, cases in product(cuts[1], cuts[0], cuts[2]):
        yield cases, series, slots


def as_future(sample: Sample) -> Future:
    """Lay the used rows of a history in one line, as a future for a sampler."""

    def line_up(values: np.ndarray) -> np.ndarray:
        return used_rows(sample, values)[None, None, None]

    groupings = [replace(g, codes=line_up(g.codes), z=line_up(g.z)) for g in sample.groupings]
    return Future(
        Horizon(line_up(sample.steps)[0, 0], sample.calendar),
        slice(0, int(sample.n.sum())),
        line_up(sample.design.dense()),
        weights=None if sample.weights is None else line_up(sample.weights),
        groupings=tuple(groupings),
        spread=None if sample.spread is None else line_up(sample.spread),
    )
