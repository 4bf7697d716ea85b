"""Times one piece of work at three sizes, beside the plain way, and records it as one row."""

from __future__ import annotations

import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

import tslm
from benchmarks.harness import Bench, Row
from benchmarks.sweep_data import Shape, Subject
from benchmarks.sweep_plain import Plain, each_series

MOST_GROWTH = 12
_PLAIN_SERIES = 4
_SECONDS_FOR_REPEATS = 0.1

HOW_TO_READ = (
    "Times are at the three sizes named. Growth is that of time and of peak memory over the last "
    "step, which is ten times the data. The plain way is statsmodels on each series, gathered by "
    f"pandas, and is scaled from {_PLAIN_SERIES} series; its ratios are at the smallest size and "
    "the largest (for one long series, the middle one). A verb is compared together with its fit "
    "at the smallest size, and alone at the other."
)


@dataclass(frozen=True)
class Case:
    """Work to time. With `is_verb`, it starts from a fit."""

    name: str
    shape: Shape
    ours: Callable[[Subject], object]
    plain: Callable[[Plain], object] | None = None
    is_verb: bool = False
    traced: bool = True  # whether to measure memory too


def sweep(bench: Bench, cases: list[Case]) -> None:
    """Record every case, and free each shape's data after its last one."""
    last_use = {id(case.shape): case for case in cases}
    for case in cases:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", tslm.TslmWarning)
            row = _measure(case)
        bench.rows.append(row)
        print(" | ".join(cell for cell in vars(row).values() if cell), flush=True)
        if last_use[id(case.shape)] is case:
            case.shape.subjects.clear()


def _measure(case: Case) -> Row:
    sizes = case.shape.sizes
    subjects = [case.shape.at(size) for size in sizes]
    for subject in subjects if case.is_verb else ():
        _ = subject.fit
    case.ours(subjects[0])
    peaks = [_peak_bytes(case, subject) for subject in subjects[1:] if case.traced]
    times = [_best(lambda subject=subject: case.ours(subject)) for subject in subjects]
    growth = [times[2] / times[1], *([peaks[1] / peaks[0]] if peaks else [])]
    gains = [] if case.plain is None else _gains(case, times)
    return Row(
        f"{case.name}; {' / '.join(f'{size:,}' for size in sizes)} {case.shape.unit}",
        " / ".join(_shown(seconds * 1000) for seconds in times) + " ms",
        f"plain way: {' / '.join(f'{_shown(gain)}x' for gain in gains)} our time" if gains else "",
        f"growth {', '.join(f'{factor:.1f}x' for factor in growth)}",
        f"at most {MOST_GROWTH}x{', not slower' if gains else ''}",
        "met" if max(growth) <= MOST_GROWTH and min(gains, default=1) >= 1 else "MISSED",
    )


def _gains(case: Case, times: list[float]) -> list[float]:
    """Return the plain way's time over ours, at the smallest size and at a larger one."""
    shape, small = case.shape, case.shape.at(case.shape.sizes[0])
    ours = times[0] + (_best(small.model) if case.is_verb else 0)
    _plain_seconds(case, small, False)
    first = _plain_seconds(case, small, False) / ours
    if not small.keys:
        return [first, _plain_seconds(case, shape.at(shape.sizes[1]), case.is_verb) / times[1]]
    each = _plain_seconds(case, shape.at(_PLAIN_SERIES), case.is_verb) / _PLAIN_SERIES
    return [first, each * shape.sizes[2] / times[2]]


def _plain_seconds(case: Case, subject: Subject, is_fitted: bool) -> float:
    """Time the plain way from new fits, as statsmodels remembers what it has computed."""
    start = time.perf_counter()
    series = each_series(subject)
    if is_fitted:
        _ = [one.fit for one in series]
        start = time.perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pd.concat({number: case.plain(one) for number, one in enumerate(series)})
    return time.perf_counter() - start


def _best(work: Callable[[], object]) -> float:
    """Return the best of the calls that fit in a tenth of a second; slow work gets one or two."""
    times: list[float] = []
    while sum(times) < _SECONDS_FOR_REPEATS * (3 if len(times) < 2 else 1) and len(times) < 10:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def _peak_bytes(case: Case, subject: Subject) -> int:
    tracemalloc.start()
    try:
        case.ours(subject)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _shown(value: float) -> str:
    return f"{value:,.1f}" if value < 10 else f"{value:,.0f}"
