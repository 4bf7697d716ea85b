"""Add or drop one term at a time while a criterion improves, for each series of a panel."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from tslm.data import Panel
from tslm.fitting import Fits, Plan, Program, fit_model
from tslm.linalg.projection import Projection
from tslm.progress import progress
from tslm.workflows.search.judge import LEAVE_ONE_OUT, Judge, Sums, joined
from tslm.workflows.search.menu import Menu
from tslm.workflows.search.results import searchable_blocks

DIRECTIONS = ("both", "backward", "forward")
_BLOCK_VALUES = 1_000_000
# Criteria this close are equal, so that rounding cannot decide between the same two fits.
_TIE = 1e-11


def step_terms(menu: Menu, panel: Panel, direction: str, criterion: str) -> np.ndarray:
    """Return which options each series ends with, (S, options).

    A series that cannot be searched gets them all, so that its fit fails and says why.
    """
    active = np.ones((panel.n_series, len(menu.options)), dtype=bool)
    if not menu.options:
        return active
    inside = _nesting(menu)

    def work() -> Iterator[int]:
        cells = _BLOCK_VALUES // (len(menu.program.recipe.names) + 1)
        for laid in searchable_blocks(menu.program, panel, cells, menu.n_kept + 1, {}):
            series, left = laid.grid.series, len(menu.options)
            for state in _descend(menu, Judge(laid), inside, direction, criterion):
                active[series] = state
                yield len(series) * (left > 0)
                left -= 1
            yield len(series) * max(left, 0)

    # A search rarely takes more steps than there are terms.
    for _ in progress(work(), active.size, "Stepping", size=int):
        pass
    return active


def fit_chosen(
    menu: Menu, panel: Panel, active: np.ndarray, plan_of: Callable[[str], Plan]
) -> Fits:
    """Fit each distinct choice of options to the series that made it, and to no others."""
    choices, choice_of = np.unique(active, axis=0, return_inverse=True)
    options = np.argsort(~choices, axis=1, kind="stable")
    formulas = menu.formulas(np.where(np.take_along_axis(choices, options, axis=1), options, -1))
    order = np.argsort(choice_of.ravel(), kind="stable")
    groups = np.split(order, np.bincount(choice_of.ravel()).cumsum()[:-1])
    fits = {}
    for text, series in progress(zip(formulas, groups, strict=True), len(groups), "Fitting"):
        plan = plan_of(text)
        fit = fit_model(plan, panel.take(series), Program.bind(plan, panel))
        blocks = tuple(replace(block, series=series[block.series]) for block in fit.blocks)
        fits[plan.text] = replace(fit, panel=panel, blocks=blocks, failed=series[fit.failed])
    return fits


def _nesting(menu: Menu) -> np.ndarray:
    """Mark, (options, options), each term that is part of an interaction."""
    parts = [frozenset(x.label for x in term.variables) for term in menu.terms]
    inside = np.zeros((len(parts), len(parts)), dtype=bool)
    for j, whole in enumerate(parts):
        if len(whole) > 1:
            inside[:, j] = [part < whole for part in parts]
    return inside[menu.n_kept :, menu.n_kept :]


def _descend(
    menu: Menu, judge: Judge, inside: np.ndarray, direction: str, criterion: str
) -> Iterator[np.ndarray]:
    """Yield the terms that are in, (S, options), after each step."""
    n_kept, start = menu.kept_columns, judge.start
    start = start.waiting(slice(n_kept, None)).including(start.values[:, :n_kept])
    start = (start if criterion in LEAVE_ONE_OUT else start.compressed()).take(None)
    n_series, n_terms = len(judge.n), len(menu.widths)
    # The largest model needs rows to spare before its criterion can guide the first step.
    fits_all = judge.n > len(menu.program.recipe.names) + 2
    is_full = fits_all if direction == "both" else np.array([[direction == "backward"]])
    active = np.broadcast_to(is_full, (n_series, n_terms)).copy()
    series, needs_term = np.arange(n_series), not menu.intercept and not menu.n_kept

    for _ in range(20 * n_terms + 1):
        terms, *sides = zip(*_each_term(start, menu.widths, active), strict=True)
        order = np.argsort(np.concatenate(terms))
        without, within = (
            {name: x[:, order] for name, x in joined([*map(judge.sums, side)]).items()}
            for side in sides
        )
        now, moved = _by_side(within, without, active), _by_side(without, within, active)
        loss, current = judge.loss(moved, criterion), judge.loss(now, criterion)[:, :1]
        size = active.sum(axis=1, keepdims=True)
        may_drop = active & ~(active @ inside.T) & (direction != "forward")
        may_drop &= size > needs_term
        may_add = ~active & ~(~active @ inside) & (direction != "backward")
        allowed = may_drop | (may_add & (moved["rank"] > now["rank"]))
        loss = np.where(allowed, loss, np.nan)
        is_best = loss == np.fmin.reduce(loss, axis=1, keepdims=True)
        # A term that adds no column leaves first, and a tie goes to the smaller model.
        is_void = may_drop & (moved["rank"] == now["rank"])
        drops = np.where(
            is_void.any(axis=1)[:, None], is_void, is_best & may_drop & (loss <= current)
        )
        bar = current - _TIE * np.abs(np.where(np.isfinite(current), current, 0.0))
        adds = is_best & may_add & ((loss < bar) | (size < needs_term))
        is_drop = drops.any(axis=1)
        best = np.where(is_drop, n_terms - 1 - drops[:, ::-1].argmax(axis=1), adds.argmax(axis=1))
        moves = is_drop | adds.any(axis=1)
        active[series[moves], best[moves]] ^= True
        yield active
        if not moves.any():
            return


def _by_side(if_in: Sums, if_out: Sums, active: np.ndarray) -> Sums:
    return {name: np.where(active, if_in[name], if_out[name]) for name in if_in}


def _each_term(
    start: Projection, widths: np.ndarray, active: np.ndarray
) -> Iterator[tuple[np.ndarray, Projection, Projection]]:
    """Yield some terms, and for each the fit of all other active terms without it and with it.

    Halving shares the work: each half's fits all start from the active terms of the other half.
    A batch holds fits (S, N) in which the terms from `first` up to `stop`, each (N,), still wait.
    """
    edges = np.append(0, np.cumsum(widths))
    is_in = np.repeat(active, widths, axis=1)
    batches = [(start, np.array([0]), np.array([len(widths)]))]
    while batches:
        fits, first, stop = batches.pop()
        if stop[0] - first[0] == 1:
            without = fits.waiting(slice(-1, None))
            yield first, without, without.including(fits.values[:, :, :-1])
            continue
        middle, parent = (first + stop) // 2, np.tile(np.arange(len(first)), 2)
        own = np.array([np.append(first, middle), np.append(middle, stop)])
        other = np.roll(own, len(first), axis=1)
        # Halves of about one width go on together, padded with zeros.
        kinds = 2 * np.frexp(edges[own[1]] - edges[own[0]])[1] + (own[1] - own[0] == 1)
        for kind in np.unique(kinds):
            at = np.flatnonzero(kinds == kind)
            spans = edges[own[:, at]], edges[other[:, at]], edges[first[parent[at]], None]
            batches.append((_halved(fits, parent[at], *spans, is_in), own[0, at], own[1, at]))


def _halved(
    fits: Projection,
    parent: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
    offset: np.ndarray,
    is_in: np.ndarray,
) -> Projection:
    """Add the `other` columns that are in to some fits (N,), and leave only their `own` waiting.

    Both are spans (2, N) of all the columns, and `offset` (N, 1) is each fit's first waiting one.
    """

    def padded(span: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns = span[0, :, None] + np.arange((span[1] - span[0]).max())
        return np.minimum(columns, span[1, :, None] - 1), columns < span[1, :, None]

    columns, is_real = padded(other)
    is_added = is_in[:, columns] & is_real
    is_needed, each = is_added.any(axis=0), np.arange(len(parent))[:, None]
    order = np.argsort(~is_needed, axis=1, kind="stable")[:, : is_needed.sum(axis=1).max()]
    added = fits.values[:, parent[:, None], columns[each, order] - offset]
    added *= is_added[:, each, order, None]

    columns, is_real = padded(own)
    waiting = np.hstack([columns - offset, np.full(offset.shape, -1)])
    values = fits.values[:, parent[:, None], waiting]
    values[:, :, :-1][:, ~is_real] = 0.0
    spare = None if fits.spare is None else fits.spare[:, parent]
    return Projection(values, fits.rank[:, parent], spare).including(added)
