"""The best knots of a trend for each number of them, for each series of a panel."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tslm import limits
from tslm.data import Calendar, Panel
from tslm.errors import FormulaError
from tslm.estimators.least_squares import LeastSquaresFit
from tslm.fitting import Plan, Prepared, Program
from tslm.formula import parse
from tslm.linalg import solve
from tslm.linalg.projection import Projection
from tslm.linalg.widening import widened
from tslm.progress import progress
from tslm.workflows.search.hinges import Hinges, best_knots, is_exhaustive
from tslm.workflows.search.judge import Judge
from tslm.workflows.search.results import Rows, searchable_blocks

MOST_KNOTS = limits.KNOTS
_BLOCK_CELLS = 20_000

Writer = Callable[[list[str]], str]


def with_trend(plan: Plan, others: list[str]) -> tuple[Plan, Writer]:
    """Return the plan with a plain trend, and a function that writes its formula with knots."""
    formula = plan.formula
    expansion = formula.expansion([name for name in others if name != plan.weights], plan.env)
    labels = [":".join(node.label for node in term) for term in expansion.terms]
    trends = [i for i, (x, *rest) in enumerate(expansion.terms) if x.is_call("trend") and not rest]
    if not trends:
        labels, trends = ["trend()", *labels], [0]
    elif len(trends) > 1 or set(expansion.terms[trends[0]][0].marks) - {"origin"}:
        raise FormulaError(
            f"find_knots places the knots itself, so {formula.text!r} needs one plain trend()."
        )
    at, start = trends[0], f"{formula.response_text} ~ {'' if expansion.intercept else '0 + '}"
    origin = labels[at].partition("(")[2][:-1].strip()

    def write(knots: list[str]) -> str:
        arguments = [f"knots = c({', '.join(knots)})"] * bool(knots) + [origin] * bool(origin)
        terms = [*labels[:at], f"trend({', '.join(arguments)})", *labels[at + 1 :]]
        return start + " + ".join(terms + formula.fixed_labels())

    return replace(plan, formula=parse(write([]))), write


def place_knots(
    plan: Plan, panel: Panel, max_knots: int, min_gap: int
) -> tuple[list[Rows], dict[int, str]]:
    """Return a row for each series and number of knots that it has room for, and the failures."""
    plan, write = with_trend(plan, list(panel.columns))
    program = Program.bind(plan, panel)
    found: list[Rows] = []
    failures: dict[int, str] = {}

    def work() -> Iterator[int]:
        needed = len(program.recipe.names)
        for laid in searchable_blocks(program, panel, _BLOCK_CELLS, needed, failures):
            for rows in _block_rows(laid, write, max_knots, min_gap):
                found.append(rows)
                yield len(laid.grid.series)

    for _ in progress(work(), panel.n_series * (max_knots + 1), "Placing knots", size=int):
        pass
    return found, failures


def _block_rows(laid: Prepared, write: Writer, max_knots: int, min_gap: int) -> Iterator[Rows]:
    sample, judge = laid.sample, Judge(laid)
    straight = LeastSquaresFit(solve(sample.design, sample.y, sample.precision), sample.n)
    hinges = Hinges.of(straight, sample, min_gap)
    places = np.zeros((len(sample.y), 0), dtype=int)
    for n_knots in range(max_knots + 1):
        places = best_knots(hinges, places, min_gap) if n_knots else places
        steps = np.take_along_axis(hinges.steps, places, axis=1)
        has_room = (places >= 0).all(axis=1) & (sample.n > straight.solution.rank + n_knots)
        if not has_room.any():
            return
        knots, formulas = _written(sample.calendar, steps[has_room], write)
        # A knot's place is a parameter, as its change of slope is.
        glance = judge.glance(judge.sums(_bent(laid, steps)), charge=n_knots)
        columns = {"n_knots": np.full(len(knots), n_knots), "knots": knots, "formula": formulas}
        columns |= {name: values[has_room, 0] for name, values in glance.items()}
        columns["exact"] = is_exhaustive(hinges.count, n_knots)[has_room]
        yield Rows(laid.grid.series[has_room], columns)


def _bent(laid: Prepared, knots: np.ndarray) -> Projection:
    """Fit the model with knots at steps (S, n), as one fit for each series."""
    sample = laid.sample
    hinges = np.maximum(sample.steps[:, None] - knots[:, :, None], 0).astype(np.float64)
    design = widened(sample.design, hinges)
    solution = solve(design, sample.y, sample.precision)
    residuals = np.where(sample.used, sample.y - design.dot(solution.coef), 0.0)
    residuals *= np.sqrt(sample.precision * 1.0) * (solution.rss > 0)[:, None]
    spare = np.broadcast_to(1 - solution.leverage(design, sample.precision), residuals.shape)
    return Projection(residuals[:, None], solution.rank, spare).take(None)


def _written(calendar: Calendar, steps: np.ndarray, write: Writer) -> tuple[np.ndarray, np.ndarray]:
    """Return each row of steps as a tuple of times, and as a formula."""
    distinct, places = np.unique(steps, return_inverse=True)
    times = calendar.times(distinct).tolist()
    labels = [calendar.label(step) for step in distinct]
    texts = [x if x.isdecimal() else f'"{x}"' for x in labels] if calendar.is_dated else times
    rows: Any = places.reshape(steps.shape).tolist()
    knots = np.fromiter((tuple(times[i] for i in row) for row in rows), np.object_, len(rows))
    formulas = np.array([write([str(texts[i]) for i in row]) for row in rows], dtype=np.object_)
    return knots, formulas
