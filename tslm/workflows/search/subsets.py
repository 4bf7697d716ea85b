"""Rank every subset of a menu's terms, for each series of a panel."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm import limits
from tslm.data import Panel
from tslm.errors import TslmError
from tslm.linalg.projection import Projection
from tslm.progress import progress
from tslm.workflows.search.judge import LEAVE_ONE_OUT, Judge, Sums, joined
from tslm.workflows.search.menu import Menu
from tslm.workflows.search.results import Rows, searchable_blocks
from tslm.workflows.search.tree import Space, walk

# For the progress bar: testing a candidate takes about as long as fitting this many.
_TEST_COST = 25
_BLOCK_VALUES, _RANKED_AT_ONCE, _GATHERED_VALUES = 200_000, 200_000, 200_000


@dataclass(frozen=True)
class Request:
    """What the user asked of `subsets`. The numbers of terms count the kept ones."""

    criterion: str
    min_terms: int
    max_terms: int | None
    top: int | None
    tests: tuple[str, ...] | None
    alpha: float


def rank_subsets(menu: Menu, panel: Panel, request: Request) -> tuple[list[Rows], dict[int, str]]:
    """Return each series' candidates, best first, and the reasons why some series have none."""
    space = _space(menu, request)
    count = space.count()
    shown = min(count, request.top or count)
    _check_size(panel, request, count, shown)
    found: list[Rows] = []
    failures: dict[int, str] = {}

    def work() -> Iterator[int]:
        cells = _BLOCK_VALUES // (len(menu.program.recipe.names) + 1)
        needed = menu.intercept + menu.n_kept + space.min_terms
        for laid in searchable_blocks(menu.program, panel, cells, needed, failures):
            search = _Search(menu, space, request, Judge(laid), shown, count)
            yield from search.run(found)

    total = panel.n_series * (count + (_TEST_COST * shown if request.tests else 0))
    for _ in progress(work(), total, "Searching subsets", size=int):
        pass
    return found, failures


def _space(menu: Menu, request: Request) -> Space:
    n_groups = len(menu.options)
    most = n_groups if request.max_terms is None else request.max_terms - menu.n_kept
    # A model needs a constant or a term.
    least = max(request.min_terms, int(not menu.intercept)) - menu.n_kept
    least, most = max(least, 0), min(most, n_groups)
    if least > most:
        raise TslmError(
            f"No candidate suits min_terms={request.min_terms} and max_terms={request.max_terms}. "
            f"They count all terms but the intercept; the formula has {n_groups + menu.n_kept}, "
            f"of which {menu.n_kept} are kept."
        )
    firsts = np.cumsum([0, *menu.options])[:-1]
    return Space(menu.options, tuple(menu.widths[firsts].tolist()), least, most)


def _check_size(panel: Panel, request: Request, count: int, shown: int) -> None:
    fewer = "Lower max_terms, keep some terms, or use stepwise()."
    n_series, n_rows = panel.n_series, int(panel.lengths.sum())
    each = f" ({count:,} for each series)" if n_series > 1 and count < 10**18 else ""
    limits.check(count * n_series, limits.SEARCH_CANDIDATES, f"candidates{each}", fewer)
    advice = f"Ask for only the best candidates, as with top=100. {fewer}"
    limits.check(shown * n_series, limits.SEARCH_TABLE_ROWS, "candidates in its table", advice)
    validated = count if request.criterion in LEAVE_ONE_OUT else shown
    what = f"leave-one-out errors, for {validated:,} candidates"
    limits.check(validated * n_rows, limits.VALIDATED_VALUES, what, f"Rank by AICc. {advice}")
    if request.tests is not None:
        what = f"residuals tested, for {shown:,} candidates"
        limits.check(shown * n_rows, limits.TESTED_VALUES, what, advice)


@dataclass(frozen=True)
class _Search:
    """The search of one block of series."""

    menu: Menu
    space: Space
    request: Request
    judge: Judge
    shown: int
    count: int

    def run(self, found: list[Rows]) -> Iterator[int]:
        """Add the block's rows to `found`, yielding how many fits each piece of work covered."""
        n_kept, start = self.menu.kept_columns, self.judge.start
        start = start.waiting(slice(n_kept, None)).including(start.values[:, :n_kept])
        # Only the leave-one-out errors need the rows, and a few candidates can get them later.
        needs_rows = self.request.criterion in LEAVE_ONE_OUT or self.shown * 20 > self.count
        leaders = _Leaders(self.judge, self.request.criterion, self.shown)
        for chosen, fits in walk(start if needs_rows else start.compressed(), self.space):
            leaders.add(chosen, self.judge.sums(fits))
            yield fits.rank.size
        chosen, sums = leaders.ranked()
        if not needs_rows:
            sums |= {k: v for k, v in self._refitted(start, chosen).items() if k not in sums}
        formulas = self.menu.formulas(chosen.reshape(chosen.shape[0] * self.shown, -1))
        columns = {"formula": formulas.reshape(chosen.shape[:2])} | self.judge.glance(sums)
        rows = Rows.of(self.judge.laid.grid.series, columns)
        if self.request.tests is not None:
            yield from self._add_checks(rows, chosen, self.request.tests)
        found.append(rows)

    def _refitted(self, start: Projection, chosen: np.ndarray) -> Sums:
        """Fit candidates (S, N, most terms) to the rows."""
        n_series, n_waiting, n_slots = start.values.shape
        # Each column's option. The response belongs to none, and -1 pads to no column.
        option_of = np.append(np.repeat(np.arange(len(self.menu.widths)), self.menu.widths), -2)
        widest = int(np.append(self.menu.widths, 0)[chosen].sum(axis=2).max())
        length = max(1, _GATHERED_VALUES // (n_series * max(widest, 1) * max(n_slots, n_waiting)))
        base, parts = start.waiting(slice(-1, None)).take(None), []
        for first in range(0, chosen.shape[1], length):
            is_in = (chosen[:, first : first + length, :, None] == option_of).any(axis=2)
            order = np.argsort(~is_in, axis=2, kind="stable")[
                :, :, : max(is_in.sum(axis=2).max(), 1)
            ]
            columns = start.values[np.arange(n_series)[:, None, None], order]
            columns[~np.take_along_axis(is_in, order, axis=2)] = 0.0
            parts.append(self.judge.sums(base.including(columns)))
        return joined(parts)

    def _add_checks(self, rows: Rows, chosen: np.ndarray, tests: tuple[str, ...]) -> Iterator[int]:
        from tslm.workflows.search.checks import check_candidates

        sample = self.judge.laid.sample
        for places, checks in check_candidates(
            self.menu, sample, chosen, tests, self.request.alpha
        ):
            for name, values in checks.items():
                if name not in rows.columns:
                    rows.columns[name] = np.empty(len(rows.series), dtype=values.dtype)
                rows.columns[name][places] = values
            yield _TEST_COST * len(places)


class _Leaders:
    """Each series' best candidates so far."""

    def __init__(self, judge: Judge, criterion: str, shown: int) -> None:
        self.judge, self.criterion, self.shown = judge, criterion, shown
        self.chosen: list[np.ndarray] = []
        self.sums: list[Sums] = []
        self.waiting = 0

    def add(self, chosen: np.ndarray, sums: Sums) -> None:
        """Consider more candidates, and now and then forget all but the best."""
        self.chosen.append(np.broadcast_to(chosen, (len(sums["rss"]), *chosen.shape)))
        self.sums.append(sums)
        self.waiting += sums["rss"].size
        if self.waiting > max(_RANKED_AT_ONCE, 2 * self.shown * len(sums["rss"])):
            chosen, sums = self.ranked()
            self.chosen, self.sums, self.waiting = [chosen], [sums], 0

    def ranked(self) -> tuple[np.ndarray, Sums]:
        """Return the best candidates in order, (S, N, most terms), and their sums.

        Of candidates that tie, the one with fewer terms, and then with earlier ones, comes first.
        """
        chosen, sums = np.concatenate(self.chosen, axis=1), joined(self.sums)
        loss, series = self.judge.loss(sums, self.criterion), np.arange(len(chosen))[:, None]
        order = np.broadcast_to(np.arange(loss.shape[1]), loss.shape)
        if loss.shape[1] > self.shown:
            cutoff = np.partition(loss, self.shown - 1, axis=1)[:, self.shown - 1, None]
            contenders = int((loss <= cutoff).sum(axis=1).max())
            order = np.argpartition(loss, contenders - 1, axis=1)[:, :contenders]
        order = order[series, np.argsort(loss[series, order], axis=1)]
        loss = loss[series, order]
        if (loss[:, 1:] == loss[:, :-1]).any():
            options = chosen[series, order]
            keys = (*np.moveaxis(options, 2, 0)[::-1], (options >= 0).sum(axis=2), loss)
            order = order[series, np.lexsort(keys, axis=1)]
        order = order[:, : self.shown]
        return chosen[series, order], {name: x[series, order] for name, x in sums.items()}
