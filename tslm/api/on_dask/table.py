"""The table of models fitted to a Dask frame."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np

from tslm.api.base import chosen_models
from tslm.api.on_dask import steps
from tslm.api.on_dask.binding import Plans, bind
from tslm.api.on_dask.forecast import DaskForecast, with_rows
from tslm.api.on_dask.frames import dask_frame
from tslm.api.on_dask.futures import Future, read_future, with_bound_models
from tslm.api.on_dask.reading import Whole, read_later
from tslm.api.on_dask.routing import Directory
from tslm.api.on_dask.selection import Census, by_partition, listed_values, narrowed, samples
from tslm.api.on_dask.tasks import Parts, each, fetch, finish, kept, kept_one, task
from tslm.api.table import ModelTable
from tslm.errors import TslmError, counted, listed, one_of
from tslm.fitting import Fits, panel_of
from tslm.tables.display import html_block
from tslm.workflows.forecast import FUTURE_TYPES, read_options

# A verb that needs the fits in one process collects at most this many series unasked.
MOST_COLLECTED = 1_000


class DaskModelTable(ModelTable):
    """Models fitted to every series of a Dask frame. They stay on the workers.

    Its tables are Dask frames. Any other verb, such as `report`, `plot` or `save`, collects the
    fits first, if they are of at most 1,000 series; `select` makes a table that small.
    """

    def __init__(self, parts: Parts, whole: Whole, plans: Plans) -> None:
        """Wait for each partition's fits, and give their errors and warnings."""
        census = finish(parts, Census.of)
        names = [name for name in plans if any(name in one.models for one in census.values())]
        if not names:
            raise TslmError("That model was not the best for any of those series.")
        if len(names) < len(plans):
            parts = each(steps.selected, parts, models=names, keys={})
        if moves := _moves(census):
            parts, whole = _moved(parts, whole, moves)
            census = finish(parts, Census.of, quiet=True)
        self._parts, self._whole, self._census = parts, whole, census
        self._plans = {name: plans[name] for name in names}

    @property
    def models(self) -> list[str]:
        """The models' names."""
        return list(self._plans)

    @property
    def _n_series(self) -> int:
        return sum(one.n_series for one in self._census.values())

    def __repr__(self) -> str:
        n_failed = sum(sum(one.failed.values()) for one in self._census.values())
        calendar = self._whole.like.calendar
        facts = [f"{counted(len(self._plans), 'model')} of {counted(self._n_series, 'series')}"]
        facts += [] if calendar.is_row_order else [calendar.name]
        facts += [f"{n_failed:,} failed (see .failures)"] * bool(n_failed)
        where = counted(len(self._parts), "Dask partition")
        return f"ModelTable in {where}: {', '.join(facts)}\nModels: {listed(self._plans)}"

    def _repr_html_(self) -> str:
        return html_block(f"<pre>{escape(repr(self))}</pre>")

    def collect(self) -> ModelTable:
        """Bring all the fits, with their data, into this process as an ordinary table."""
        parts = list(each(steps.trimmed, self._parts).values())
        return ModelTable(fetch(task(steps.merged, parts, self._whole.directory)))

    @cached_property
    def _fits(self) -> Fits:  # type: ignore[override]
        """What the verbs that are not lazy work on."""
        if self._n_series > MOST_COLLECTED:
            raise TslmError(
                f"This needs the fits in one process, and Dask holds {self._n_series:,} series. "
                f"Choose up to {MOST_COLLECTED:,} with .select({next(iter(self._whole.like.keys))}"
                "=...), or call .collect() first if they all fit in memory. Tables such as tidy() "
                "can be written with .to_parquet()."
            )
        return self.collect()._fits

    @property
    def _filled(self) -> Parts:
        """The partitions that have rows in tables; `best` and `select` can leave others."""
        return {at: part for at, part in self._parts.items() if self._census[at].models}

    def _frame(self, verb: str, arguments: tuple, options: dict, at_once: bool = False) -> Any:
        tables = each(steps.table, self._filled, verb=verb, arguments=arguments, options=options)
        return dask_frame(tables, self._whole.directory, None if at_once else samples(self._census))

    tidy = by_partition(ModelTable.tidy)
    glance = by_partition(ModelTable.glance)
    augment = by_partition(ModelTable.augment)
    fitted = by_partition(ModelTable.fitted)
    residuals = by_partition(ModelTable.residuals)
    design_matrix = by_partition(ModelTable.design_matrix)
    vcov = by_partition(ModelTable.vcov)
    slopes = by_partition(ModelTable.slopes)
    ljung_box = by_partition(ModelTable.ljung_box)
    box_pierce = by_partition(ModelTable.box_pierce)
    diagnose = by_partition(ModelTable.diagnose)
    acf = by_partition(ModelTable.acf)
    vif = by_partition(ModelTable.vif)
    influence = by_partition(ModelTable.influence)
    marginal_effects = by_partition(ModelTable.marginal_effects)
    random_effects = by_partition(ModelTable.random_effects)
    variance_components = by_partition(ModelTable.variance_components)
    accuracy = by_partition(ModelTable.accuracy, at_once=True)

    def components(self) -> Any:
        """Return a column for each term, with its part of the fit on the model's scale."""
        return self._frame("components", (), {}, steps.chooses_terms(self._plans))

    @property
    def failures(self) -> Any:
        """The series that could not be fitted: keys, `.model` and `reason`."""
        failing = {at: part for at, part in self._parts.items() if self._census[at].failed}
        parts = failing or dict([next(iter(self._parts.items()))])
        return dask_frame(each(steps.failures, parts), self._whole.directory, list(parts)[:1])

    def select(self, model: str | Sequence[str] | None = None, **keys: Any) -> DaskModelTable:
        """Return a smaller table, still on Dask; see `ModelTable.select`."""
        plans = {name: self._plans[name] for name in chosen_models(model, self._plans)}
        keys = listed_values(keys)
        parts, whole = narrowed(self._parts, self._whole, keys)
        return DaskModelTable(each(steps.selected, parts, models=plans, keys=keys), whole, plans)

    def best(self, criterion: str = "AICc") -> DaskModelTable:
        """Keep only the best model of each series; see `ModelTable.best`."""
        parts = kept(each(steps.best, self._parts, criterion=criterion))
        return DaskModelTable(parts, self._whole, self._plans)

    def refit(self, data: Any, reestimate: bool = False, on_error: str = "warn") -> DaskModelTable:
        """Apply the models to other data, Dask or local; see `ModelTable.refit`."""
        return self._carried(data, on_error, reestimate, appends=False)

    def update(self, rows: Any, on_error: str = "warn") -> DaskModelTable:
        """Append rows, Dask or local, and estimate again; see `ModelTable.update`."""
        return self._carried(rows, on_error, reestimate=True, appends=True)

    def _carried(self, data: Any, on_error: str, reestimate: bool, appends: bool) -> DaskModelTable:
        one_of(on_error, ["warn", "raise"], "on_error")
        arrival = read_later(data, self._whole, levels=True)
        parts = {at: part for at, part in self._parts.items() if appends or at in arrival.rows}
        frames = {at: arrival.rows.get(at) for at in parts}
        rows = each(steps.later_rows, parts, frames, arrival.digest)
        change = Directory.extended if appends else Directory.replaced
        directory = kept_one(task(change, self._whole.directory, arrival.directory))
        if reestimate:
            panels = kept(each(steps.new_history, parts, rows, appends=appends))
            bound = bind(panels, directory, self._plans)
            parts = each(steps.estimated, parts, panels, bound, on_error=on_error)
        else:
            parts = each(steps.applied, parts, rows, on_error=on_error)
        return DaskModelTable(kept(parts), replace(self._whole, directory=directory), self._plans)

    def interpolate(self, data: Any = None) -> Any:
        """Return the response, with fitted values where it is missing."""
        table = self if data is None else self.refit(data)
        return table._frame("interpolate", (), {}, at_once=True)

    def _future(self, new_data: Any) -> tuple[Future, Whole]:
        future = read_future(new_data, each(panel_of, self._parts), self._whole)
        directory = self._whole.directory
        if len(self._whole.together) < len(self._whole.like.keys):
            # A pooled model also forecasts groups that it has not seen.
            for arrival in future.arrivals:
                directory = kept_one(task(Directory.extended, directory, arrival.directory))
        return future, replace(self._whole, directory=directory)

    def _forecasts(self, future: Future, **options: Any) -> Parts:
        frames = future.inputs(self._parts)
        return each(steps.forecast, self._parts, frames, outline=future.outline, **options)

    def forecast(
        self,
        h: int | str | None = None,
        new_data: Any = None,
        *,
        interval: str = "prediction",
        approx_normal: bool = False,
        bootstrap: bool = False,
        calibrate: bool = False,
        times: int | None = None,
        seed: int | None = None,
    ) -> DaskForecast:
        """Forecast every series; see `ModelTable.forecast`. Frames may be Dask or local."""
        if new_data is None and (hasattr(h, "columns") or isinstance(h, FUTURE_TYPES)):
            h, new_data = None, h
        options = read_options(interval, approx_normal, bootstrap, times, seed)
        future, whole = self._future(new_data)
        parts = self._forecasts(future, h=h, options=options, calibrate=calibrate)
        # A plain forecast is quicker to make again than to hold beside its fits.
        return DaskForecast(kept(parts) if calibrate else parts, whole, self._plans)

    def generate(
        self,
        h: int | str | None = None,
        times: int = 1,
        seed: int | None = None,
        *,
        new_data: Any = None,
        bootstrap: bool = False,
    ) -> Any:
        """Simulate future paths; see `ModelTable.generate`. Each partition draws its own."""
        seed = secrets.randbits(63) if seed is None else seed
        options = read_options(bootstrap=bootstrap, times=times, seed=seed)
        future, whole = self._future(new_data)
        parts, census = with_rows(self._forecasts(future, h=h, options=options, calibrate=False))
        parts = {at: self._parts[at] for at in parts}
        streams = {at: np.random.SeedSequence([options.seed, at]) for at in parts}
        seeds = {at: int(one.generate_state(1, np.uint64)[0]) for at, one in streams.items()}
        asked = {"outline": future.outline, "h": h, "times": times, "bootstrap": bootstrap}
        tables = each(steps.paths, parts, future.inputs(parts), seeds, **asked)
        return dask_frame(tables, whole.directory, samples(census), is_heard=True)

    def _assumed(self, given: Mapping[str, Any] | None) -> Any:
        return with_bound_models(given, each(panel_of, self._parts), self._whole)

    def sensitivity(self, given: Mapping[str, Any] | None = None, *more: Any, **named: Any) -> Any:  # type: ignore[override]
        """Move one predictor at a time; see `ModelTable.sensitivity`."""
        return self._frame("sensitivity", (self._assumed(given), *more), named, at_once=True)

    def solve(
        self,
        predictor: str,
        target: float,
        prob: float = 0.5,
        given: Mapping[str, Any] | None = None,
        h: int | str = 1,
        total: bool = False,
    ) -> Any:
        """Find the value of a predictor that reaches a target; see `ModelTable.solve`."""
        arguments = (predictor, target, prob, self._assumed(given), h, total)
        return self._frame("solve", arguments, {}, at_once=True)


def _moves(census: dict[int, Census]) -> dict[int, int]:
    """Send each small partition in which a model only failed to the nearest in which it did not.

    A failed series has the rows, such as tests or quantiles, that a fitted one beside it has.
    """
    fitted = frozenset().union(*(one.fitted for one in census.values()))
    lacking = {at: fitted.intersection(one.failed) - one.fitted for at, one in census.items()}
    hosts = [at for at, names in lacking.items() if not names]
    moves = {}
    for at, names in lacking.items():
        if names and census[at].n_series <= MOST_COLLECTED:
            able = [host for host in hosts if names <= census[host].fitted]
            if able:
                moves[at] = min(able, key=lambda host: abs(host - at))
    return moves


def _moved(parts: Parts, whole: Whole, moves: dict[int, int]) -> tuple[Parts, Whole]:
    merged = {}
    for host in set(moves.values()):
        members = [part for at, part in parts.items() if moves.get(at, at) == host]
        merged[host] = task(steps.merged, members, whole.directory)
    directory = kept_one(task(Directory.moved, whole.directory, moves=moves))
    parts = {at: part for at, part in parts.items() if at not in moves} | kept(merged)
    return parts, replace(whole, directory=directory)
