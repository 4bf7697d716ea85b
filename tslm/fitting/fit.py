"""One model fitted to all the series of a panel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from tslm.data import Panel, plan_blocks
from tslm.errors import DataError, FitError, conclude, counted, is_partial, listed, one_of, warn
from tslm.estimators.base import Fitted
from tslm.fitting.block import Block, Prepared, View
from tslm.fitting.plan import Plan
from tslm.fitting.program import Program
from tslm.progress import progress
from tslm.threads import one_blas_thread

# A block's own columns, and its k x k matrices, should stay within this many values.
_BLOCK_VALUES = 4_000_000
_DENSE_VALUES = 500_000


@dataclass(frozen=True)
class ModelFit:
    """A series is in one block, or has failed, or was left to a better model by `best`."""

    program: Program
    panel: Panel
    blocks: tuple[Block, ...]
    failed: np.ndarray  # (F,) indices in the panel, ascending
    reasons: tuple[str, ...]  # (F,)
    warnings: tuple[str, ...] = ()
    is_cut_from_pool: bool = False  # whether series that shaped the estimates are gone

    @classmethod
    def assemble(
        cls,
        program: Program,
        panel: Panel,
        parts: Iterable[tuple[Block, dict[int, str]]],
        warnings: Iterable[str] = (),
    ) -> ModelFit:
        """Gather blocks, each with its failures by position, and set the failed series aside."""
        blocks, failures = [], {}
        for block, failed in parts:
            if failed and program.pooled_keys:
                failed = dict.fromkeys(range(len(block.series)), next(iter(failed.values())))
            failures.update({int(block.series[at]): reason for at, reason in failed.items()})
            if not failed:
                blocks.append(block)
            elif len(failed) < len(block.series):
                blocks.append(block.take(np.delete(np.arange(len(block.series)), list(failed))))
        order = sorted(failures)
        reasons, notes = tuple(failures[s] for s in order), tuple(dict.fromkeys(warnings))
        return cls(program, panel, tuple(blocks), np.array(order, dtype=np.intp), reasons, notes)

    @cached_property
    def covered(self) -> np.ndarray:
        """Which series have rows in this model's tables, (all series,)."""
        marks = np.zeros(self.panel.n_series, dtype=bool)
        marks[np.concatenate([self.failed, *(block.series for block in self.blocks)])] = True
        return marks

    @property
    def n_units(self) -> int:
        """The number of separate fits: of series, or of pools."""
        if not self.program.pooled_keys:
            return int(self.covered.sum())
        return sum(bool(self.covered[p].any()) for p in pools(self.panel, self.program.pooled_keys))

    def covering(self, marks: np.ndarray) -> ModelFit:
        """Return the fit of the marked series alone, on the same panel."""
        if marks.all():
            return self
        parts = [(block, np.flatnonzero(marks[block.series])) for block in self.blocks]
        blocks = tuple(block.take(positions) for block, positions in parts if len(positions))
        still = np.flatnonzero(marks[self.failed])
        reasons = tuple(self.reasons[at] for at in still)
        return replace(self, blocks=blocks, failed=self.failed[still], reasons=reasons)

    def view(self, block: Block) -> View:
        """Lay a block beside its history."""
        laid = Prepared.of(self.program, self.panel, block.series, block.state)
        return View(self.program, laid.grid, laid.sheet, block.state, laid.sample, block.estimate)

    def views(self) -> Iterator[View]:
        """Yield each block beside its history, which is rebuilt and not kept."""
        with one_blas_thread():
            yield from map(self.view, self.blocks)

    def in_small_blocks(self) -> ModelFit:
        """Return the same fit in blocks whose dense designs stay in cache."""
        if self.program.pooled_keys:
            return self
        k, lengths = len(self.program.recipe.names), self.panel.lengths
        parts = (b.split(k * int(lengths[b.series].max()), _DENSE_VALUES) for b in self.blocks)
        return replace(self, blocks=tuple(chain.from_iterable(parts)))

    def take(self, series: np.ndarray) -> ModelFit:
        """Return the fit of some series, given as distinct indices in the panel."""
        new_index = np.full(self.panel.n_series, -1)
        new_index[series] = np.arange(len(series))
        kept = self.covering(new_index >= 0)
        blocks = tuple(replace(block, series=new_index[block.series]) for block in kept.blocks)
        is_cut = self.is_cut_from_pool or (
            bool(self.program.pooled_keys)
            and any(0 < (new_index[b.series] >= 0).sum() < len(b.series) for b in self.blocks)
        )
        panel, failed = self.panel.take(series), new_index[kept.failed]
        return replace(kept, panel=panel, blocks=blocks, failed=failed, is_cut_from_pool=is_cut)

    def require_whole_pools(self, verb: str) -> None:
        """Refuse work that would estimate a pooled model again from some of its series."""
        if self.is_cut_from_pool:
            raise DataError(
                f"{verb} estimates {self.program.plan.text} again, but select() left out series "
                "that it pools. Do this on the whole table, and select afterwards."
            )

    def with_new_groups(self, wider: Panel) -> ModelFit:
        """Extend a pooled fit to the series that a wider panel adds, each joining its pool."""
        new = np.arange(self.panel.n_series, wider.n_series)
        others = [name for name in wider.keys if name not in self.program.pooled_keys]
        peers = first_like(self.panel, wider.take(new), others)
        if (peers < 0).any():
            where = wider.describe(int(new[peers.argmin()]))
            raise DataError(f"new_data has rows for {where}, for which no model was fitted.")
        blocks = tuple(
            replace(block, series=np.append(block.series, new[np.isin(peers, block.series)]))
            for block in self.blocks
        )
        lost = new[np.isin(peers, self.failed)]
        reasons = self.reasons + ("its pool failed",) * len(lost)
        failed = np.append(self.failed, lost)
        return replace(self, panel=wider, blocks=blocks, failed=failed, reasons=reasons)

    def inactive_knots(self, series: np.ndarray) -> np.ndarray:
        """Mark, (S, k), the columns of knots that lie outside each series."""
        marks = np.zeros((len(series), len(self.program.recipe.names)), dtype=bool)
        first, last = self.panel.first[series, None], self.panel.last[series, None]
        for term in self.program.recipe.terms:
            knots = np.array(term.knots)
            marks[:, term.stop - len(knots) : term.stop] = (knots <= first) | (knots >= last)
        return marks

    def dropped_columns(self) -> tuple[list[str], int]:
        """Name the columns that depend on earlier ones, and count the series concerned."""
        names = self.program.recipe.names
        dropped, n_series = np.zeros(len(names), dtype=bool), 0
        for block in self.blocks:
            kept = block.estimate.kept
            if kept is not None and not kept.all():
                if self.panel.n_series > 1 or is_partial():
                    kept = kept | self.inactive_knots(block.series)
                dropped |= ~kept.all(axis=0)
                n_series += int(np.broadcast_to(~kept.all(axis=1), block.series.shape).sum())
        return [name for name, gone in zip(names, dropped, strict=True) if gone], n_series


# Models by name, all fitted to one panel.
Fits = dict[str, ModelFit]


def panel_of(fits: Fits) -> Panel:
    """Return the history that some fits share."""
    return next(iter(fits.values())).panel


def first_like(panel: Panel, other: Panel, keys: Sequence[str]) -> np.ndarray:
    """Return the first series of `panel` that shares these keys with each of `other`'s, or -1."""
    if not keys:
        return np.zeros(other.n_series, dtype=np.intp)
    return replace(panel, keys={name: panel.keys[name] for name in keys}).match(other)


def pools(panel: Panel, pooled_keys: Sequence[str]) -> list[np.ndarray]:
    """Group the series that differ only in the pooled keys. Folds of a backtest stay apart."""
    others = [panel.key_codes(n).codes for n in panel.layout.key_names if n not in pooled_keys]
    # A series' repeats in a panel of folds end at different origins, and are pooled by origin.
    origins = panel.last if _repeats_keys(panel) else np.zeros(panel.n_series, int)
    labels = np.column_stack([*others, origins])
    pool = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(pool, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(pool[order])) + 1)


def _repeats_keys(panel: Panel) -> bool:
    codes = np.column_stack([panel.key_codes(name).codes for name in panel.layout.key_names])
    return len(np.unique(codes, axis=0)) < panel.n_series


def plan_units(program: Program, panel: Panel) -> list[np.ndarray]:
    """Split a panel into the blocks that are fitted at once."""
    if program.pooled_keys:
        return pools(panel, program.pooled_keys)
    if program.recipe.groupings or not program.plan.estimator.is_batched:
        return list(np.arange(panel.n_series)[:, None])
    widest = _BLOCK_VALUES // max(len(program.recipe.names), 1)
    return plan_blocks(panel, min(program.plan.estimator.block_cells, widest))


def fit_model(plan: Plan, panel: Panel, program: Program | None = None) -> ModelFit:
    """Fit a model to every series. This neither warns nor raises for a series that fails."""
    bound = Program.bind(plan, panel) if program is None else program
    units = plan_units(bound, panel)
    parts, warnings = [], []
    for series in progress(units, len(units), f"Fitting {plan.kind}"):
        laid = Prepared.of(bound, panel, series)
        fitted: Fitted = plan.estimator.fit(laid.sample)
        failures = laid.sheet.failures | {
            at: reason for at, reason in fitted.failures.items() if at not in laid.sheet.failures
        }
        parts.append((Block(series, laid.state, fitted.estimate), failures))
        warnings += [*laid.sheet.notes, *fitted.warnings]
    return ModelFit.assemble(bound, panel, parts, warnings)


def refit_model(fit: ModelFit, panel: Panel, sources: np.ndarray) -> ModelFit:
    """Apply a fit's coefficients to another panel, whose series come from `sources` (S,) here."""
    target = np.full(fit.panel.n_series, -1)
    target[sources] = np.arange(len(sources))
    parts, warnings = [], []
    for block in fit.blocks:
        positions = np.flatnonzero(target[block.series] >= 0)
        if not len(positions):
            continue
        old = block.take(positions)
        series = target[old.series]
        laid = Prepared.of(fit.program, panel, series, old.state)
        failures = dict.fromkeys(
            [] if fit.program.pooled_keys else np.flatnonzero(laid.sample.n == 0).tolist(),
            "it has no usable rows",
        )
        moved = Block(series, old.state, old.estimate.applied_to(laid.sample))
        parts.append((moved, failures | laid.sheet.failures))
        warnings += laid.sheet.notes
    result = ModelFit.assemble(fit.program, panel, parts, warnings)
    failures = dict(zip(result.failed.tolist(), result.reasons, strict=True))
    failures |= dict(zip(target[fit.failed].tolist(), fit.reasons, strict=True))
    order = sorted(series for series in failures if series >= 0)
    reasons = tuple(failures[series] for series in order)
    return replace(result, failed=np.array(order, dtype=np.intp), reasons=reasons)


def _judge_failures(parts: list[tuple[int, list[tuple[int, int, str]]]], on_error: str) -> None:
    failures = [failure for _, own in parts for failure in own]
    if not failures:
        return
    first = min(failures, key=lambda failure: failure[0])[2]
    if on_error == "raise":
        raise FitError(first)
    count, total = sum(failure[1] for failure in failures), sum(size for size, _ in parts)
    warn(
        f"{count:,} of {counted(total, 'fit')} failed, with NaN in "
        f"their rows; `.failures` has the reasons. {first}"
    )


def _judge_dropped(parts: list[dict[str, tuple]], is_panel: bool) -> None:
    texts = []
    for name, (columns, _, _) in parts[0].items():
        if gone := {column for part in parts for column in part[name][1]}:
            count = sum(part[name][2] for part in parts)
            where = f" in {counted(count, 'series')}" if is_panel else ""
            texts.append(f"{listed((c for c in columns if c in gone), 12)} from {name}{where}")
    if texts:
        warn(
            f"Dropped {'; '.join(texts)}: a column that is constant or follows from earlier "
            "ones has no coefficient of its own, and is shown as NaN."
        )


def report_problems(fits: Fits, on_error: str = "warn", dropped: bool = True) -> None:
    """Raise for a lone series that failed, and give one warning for each kind of problem."""
    one_of(on_error, ["warn", "raise"], "on_error")
    n_series = panel_of(fits).n_series
    failures: list[tuple[int, int, str]] = []
    for at, (name, fit) in enumerate(fits.items()):
        if not len(fit.failed):
            continue
        where = fit.panel.describe(int(fit.failed[0]))
        first = f"{name} cannot be fitted{f' to {where}' if where else ''}: {fit.reasons[0]}."
        if not failures and on_error == "warn" and not is_partial():
            if n_series == 1:
                raise FitError(first)
            if fit.program.pooled_keys and len(pools(fit.panel, fit.program.pooled_keys)) == 1:
                raise FitError(f"{name} cannot be fitted: {fit.reasons[0]}.")
        failures.append((at, len(fit.failed), first))
    conclude(_judge_failures, (n_series * len(fits), failures), on_error)
    if dropped:
        found = {n: (fit.program.recipe.names, *fit.dropped_columns()) for n, fit in fits.items()}
        conclude(_judge_dropped, found, n_series > 1 or is_partial())
    for message in dict.fromkeys(note for fit in fits.values() for note in fit.warnings):
        warn(message)
