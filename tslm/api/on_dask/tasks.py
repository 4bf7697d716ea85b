"""Runs work on every partition, then gives its errors and warnings once, in the user's process."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any
from uuid import uuid4

import cloudpickle
import dask
from distributed import as_completed, futures_of

from tslm.errors import HELD, Held, TslmError, warn

# A `dask.delayed` value, which is usually an `Outcome`.
Lazy = Any
# Lazy values by the number of their partition.
Parts = dict[int, Lazy]
Remark = tuple[Callable[..., None], tuple[Any, ...], Any]


@dataclass
class Outcome:
    """What a task made, or the error that stopped it, and what it had to say."""

    value: Any = None
    remarks: list[Remark] = field(default_factory=list)
    error: TslmError | None = None

    @cached_property
    def _bytes(self) -> int:
        arrays: list[Any] = []
        rest = cloudpickle.dumps(self.value, protocol=5, buffer_callback=arrays.append)
        return len(rest) + sum(memoryview(array).nbytes for array in arrays)

    def __sizeof__(self) -> int:
        """Tell a worker how much it holds, so that it knows when to spill to disk."""
        return self._bytes


def _opened(value: Any) -> Any:
    if isinstance(value, list):
        return [_opened(item) for item in value]
    if not isinstance(value, Outcome):
        return value
    if value.error is not None:
        raise value.error
    return value.value


@dataclass(frozen=True)
class Attempt:
    """A function with its fixed options, in a form that Dask neither searches nor hashes."""

    function: Callable[..., Any]
    options: Mapping[str, Any]
    has_others: bool = False

    def run(self, *inputs: Any) -> Outcome:
        """Call the function on the inputs' values, holding back what it says."""
        held = Held(self.has_others)
        token = HELD.set(held)
        try:
            return Outcome(self.function(*map(_opened, inputs), **self.options), held.remarks)
        except TslmError as error:
            return Outcome(error=error.with_traceback(None))
        finally:
            HELD.reset(token)

    def on(self, *inputs: Any) -> Lazy:
        """Return the lazy outcome."""
        # Lazy values go in one by one: inside a list, Dask lets go of those that are kept.
        flat: list[Any] = []
        nesting = _flatten(list(inputs), flat)
        key = f"tslm-{self.function.__name__.strip('_')}-{uuid4().hex}"
        call = dask.delayed(partial(self._run_flat, nesting), pure=False, traverse=False)
        return call(*flat, dask_key_name=key)

    def _run_flat(self, nesting: list[Any], *flat: Any) -> Outcome:
        return self.run(*_nested(nesting, flat))


def _flatten(value: Any, flat: list[Any]) -> Any:
    """Move the items of nested lists to `flat`, leaving their places there."""
    if isinstance(value, list):
        return [_flatten(item, flat) for item in value]
    flat.append(value)
    return len(flat) - 1


def _nested(places: Any, flat: tuple[Any, ...]) -> Any:
    return [_nested(item, flat) for item in places] if isinstance(places, list) else flat[places]


def task(function: Callable[..., Any], /, *inputs: Any, **options: Any) -> Lazy:
    """Put off `function(*inputs, **options)`; each input is lazy, or a list of lazy values."""
    return Attempt(function, options).on(*inputs)


def each(function: Callable[..., Any], parts: Parts, /, *inputs: Any, **options: Any) -> Parts:
    """Put off a function of each partition. An input that is a dict is by partition too."""
    attempt = Attempt(function, options, has_others=len(parts) > 1)
    return {
        at: attempt.on(part, *(x[at] if isinstance(x, dict) else x for x in inputs))
        for at, part in parts.items()
    }


def kept(parts: Parts) -> Parts:
    """Start the work, and leave its results on the workers."""
    results = dask.persist(*parts.values())
    if futures := futures_of(results):
        # A scheduler forgets inputs that are released before it has read the graph that uses them.
        next(as_completed(futures, loop=futures[0].client.loop, raise_errors=False))
    return dict(zip(parts, results, strict=True))


def kept_one(lazy: Lazy) -> Lazy:
    """Like `kept`, for one value."""
    return kept({0: lazy})[0]


def _brief(outcome: Outcome, measure: Callable[[Any], Any] | None) -> Outcome:
    if measure is None or outcome.error is not None:
        return outcome
    return Outcome(measure(outcome.value), outcome.remarks)


def finish(
    parts: Parts, measure: Callable[[Any], Any] | None = None, quiet: bool = False
) -> dict[int, Any]:
    """Wait for some work, raise its first error, give its warnings, and fetch a measure of it."""
    brief = dask.delayed(lambda outcome: _brief(outcome, measure), name="tslm-brief", pure=False)
    outcomes = list(dask.compute(*map(brief, parts.values())))
    values = _opened(outcomes)
    if not quiet:
        speak(outcome.remarks for outcome in outcomes)
    return dict(zip(parts, values, strict=True))


def fetch(lazy: Lazy, measure: Callable[[Any], Any] | None = None) -> Any:
    """Return one value, or a measure of it, without its warnings."""
    return finish({0: lazy}, measure, quiet=True)[0]


def speak(partitions: Iterable[list[Remark]]) -> None:
    """Let each judge hear the facts of all the partitions. Equal warnings are given once."""
    topics: dict[tuple, tuple[Callable[..., None], tuple, list]] = {}
    for remarks in partitions:
        times_met: Counter[tuple] = Counter()
        for judge, common, facts in remarks:
            topic = (judge, repr(common))
            times_met[topic] += 1
            topics.setdefault((*topic, times_met[topic]), (judge, common, []))[2].append(facts)
    for judge, common, facts in topics.values():
        if judge is warn:
            warn(*common)
        else:
            judge(facts, *common)
