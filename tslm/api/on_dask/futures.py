"""Splits a description of the future among the partitions of a history."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tslm.api.on_dask.binding import bind
from tslm.api.on_dask.reading import Arrival, Whole, read_later, share_of
from tslm.api.on_dask.tasks import Lazy, Parts, fetch
from tslm.fitting import Fits, Plan, panel_of
from tslm.workflows.scenarios import (
    SCENARIO,
    ScenarioGrid,
    Scenarios,
    ScenarioTable,
    needed_columns,
)


@dataclass(frozen=True)
class Slot:
    """Stands for one of the frames of a future."""

    number: int


@dataclass(frozen=True)
class Future:
    """The user's `new_data`, with a `Slot` for each frame, and those frames on their way."""

    outline: Any
    arrivals: list[Arrival]

    def inputs(self, parts: Parts) -> dict[int, list[list[Lazy]]]:
        """Return each partition's rows of every frame, each beside the frame's digest."""
        return {at: [[one.rows.get(at), one.digest] for one in self.arrivals] for at in parts}


def with_bound_models(given: Any, panels: Parts, whole: Whole) -> Any:
    """Bind the models that forecast predictors, in a dict of assumptions, to the whole data."""
    if not isinstance(given, Mapping):
        return given
    plans = {
        name: plan
        for name, value in given.items()
        if isinstance(plan := getattr(value, "plan", None), Plan)
        and name in whole.like.columns
        and plan.formula.response_column(plan.env) == name
    }
    return {**given, **(fetch(bind(panels, whole.directory, plans)).programs if plans else {})}


def read_future(new_data: Any, panels: Parts, whole: Whole) -> Future:
    """Route the frames of `new_data`, and bind its models."""
    arrivals: list[Arrival] = []

    def outline(source: Any, by: str | None = None) -> Any:
        if source is None or isinstance(source, Mapping):
            return with_bound_models(source, panels, whole)
        arrivals.append(read_later(source, whole, by))
        return Slot(len(arrivals) - 1)

    if SCENARIO in getattr(new_data, "columns", ()):
        new_data = ScenarioTable(new_data)
    if isinstance(new_data, ScenarioGrid):
        return Future(replace(new_data, fixed=outline(new_data.fixed)), arrivals)
    if isinstance(new_data, ScenarioTable):
        return Future(replace(new_data, frame=outline(new_data.frame, new_data.names_to)), arrivals)
    if isinstance(new_data, Scenarios):
        named = {name: outline(source) for name, source in new_data.named.items()}
        longest = max((one.longest for one in arrivals), default=0)
        return Future(replace(new_data, named=named, longest=longest), arrivals)
    return Future(outline(new_data), arrivals)


def own_future(outline: Any, frames: list[list[Any]], fits: Fits) -> Any:
    """Return one partition's `new_data`."""

    def filled(source: Any, by: str | None = None) -> Any:
        if not isinstance(source, Slot):
            return source
        frame, digest = frames[source.number]
        return share_of(frame, digest, panel_of(fits), needed_columns(fits), by=by)

    if isinstance(outline, ScenarioTable):
        return replace(outline, frame=filled(outline.frame, outline.names_to))
    if isinstance(outline, Scenarios):
        return replace(outline, named={name: filled(one) for name, one in outline.named.items()})
    return filled(outline)
