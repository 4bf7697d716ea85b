"""Binds models to the whole data, by way of a few rows that show all that binding looks at.

Those witnesses hold each time and level, with and without a response, and for `C()` and `spline()`
the series that have each distinct or extreme value of the argument.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tslm import limits
from tslm.api.on_dask.panels import joined, recoded, some_rows
from tslm.api.on_dask.routing import Directory
from tslm.api.on_dask.tasks import Lazy, Parts, each, fetch, kept, kept_one, task
from tslm.data import Factor, Panel
from tslm.fitting import Plan, Program
from tslm.formula.call import match_arguments
from tslm.formula.history import sheets_of
from tslm.formula.scope import Scope
from tslm.formula.sheet import learn_variables
from tslm.formula.terms import TERMS
from tslm.formula.tree import Node
from tslm.formula.variable import Variable

Plans = dict[str, Plan]


@dataclass(frozen=True)
class Bound:
    """Models bound to the whole data, and the levels by which they code keys and factors."""

    programs: dict[str, Program]
    levels: dict[str, Factor]

    def adopt(self, panel: Panel) -> Panel:
        """Return a partition's panel, coded as the programs expect."""
        return recoded(panel, self.levels)


def _read_names(panel: Panel, plans: Plans) -> list[str]:
    return list(dict.fromkeys(name for plan in plans.values() for name in plan.columns([])))


def _masks(panel: Panel, plans: Plans) -> list[np.ndarray]:
    """Mark all the flat rows, and those that have each response."""
    masks = [np.ones(len(panel.steps), dtype=bool)]
    for name in {plan.formula.response_column(plan.env) for plan in plans.values()}:
        y = panel.columns.get(name)
        if y is not None:
            is_known = y.codes >= 0 if isinstance(y, Factor) else ~np.isnan(y)
            masks += [] if is_known.all() else [is_known]
    return masks


def _firsts(values: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~pd.Series(values, copy=False).duplicated().to_numpy())


def _witness_rows(panel: Panel, plans: Plans) -> Panel:
    panel = panel if panel.is_whole else some_rows(panel, slice(None))
    groups = [g.value for p in plans.values() for _, g in p.formula.expansion((), p.env).groupings]
    keys = [name for name in _read_names(panel, plans) if name in panel.keys]
    columns: list[np.ndarray | Factor] = [
        x for n, x in panel.columns.items() if isinstance(x, Factor) or n in groups
    ]
    columns += [panel.steps, *(np.repeat(panel.keys[n].codes, panel.lengths) for n in keys)]
    chosen = []
    for mask in _masks(panel, plans):
        rows = np.flatnonzero(mask)
        for column in columns:
            values = column.codes if isinstance(column, Factor) else column
            chosen.append(rows[_firsts(values if len(rows) == len(values) else values[rows])])
    return some_rows(panel, np.unique(np.concatenate(chosen)))


def _witness(panels: list[Panel], directory: Directory, plans: Plans) -> Panel:
    panel = joined(panels)
    named = _read_names(panel, plans)
    return recoded(panel, {name: key for name, key in directory.keys.items() if name in named})


def _inspected(plans: Plans) -> Iterator[tuple[Plan, str, Node, bool]]:
    """Yield each argument whose values binding reads, and whether only their range matters."""
    for plan in plans.values():
        for formula in plan.formulas:
            for node in formula.right.walk() if formula.right else ():
                term = TERMS.get(node.value) if node.kind == "call" else None
                if term in (TERMS["C"], TERMS["spline"]) and node.value not in plan.env:
                    arguments = dict(match_arguments(formula.text, node, term))
                    if "x" in arguments and (term is TERMS["C"] or "knots" in arguments):
                        yield plan, formula.text, arguments["x"], "knots" in arguments


def _probes(witness: Panel, plans: Plans) -> list[tuple[Variable, bool]]:
    probes = []
    for plan, text, node, is_range in _inspected(plans):
        response = plan.formula.response_column(plan.env)
        variable = Scope(text, witness, plan.env, response, True).variable(node)
        if variable.factor is None:
            probes.append((variable, is_range))
    return probes


def _witness_series(panel: Panel, probes: list[tuple[Variable, bool]], plans: Plans) -> Panel:
    masks, chosen = _masks(panel, plans), [np.zeros(1, dtype=np.intp)]
    for variable, is_range in probes:
        for mask in masks:
            found = []
            for sheet in sheets_of(panel):
                values = variable.columns(sheet, learn_variables([variable], sheet))[0]
                values = np.broadcast_to(values, sheet.shape)
                at, slot = np.nonzero(sheet.grid.gather(mask, False) & ~np.isnan(values))
                found.append((values[at, slot], sheet.grid.series[at]))
            values, series = map(np.concatenate, zip(*found, strict=True))
            if is_range and len(values):
                chosen.append(series[[values.argmin(), values.argmax()]])
            else:
                # One value past the limit is enough for binding to refuse the factor.
                chosen.append(series[_firsts(values)[: limits.DESIGN_COLUMNS + 2]])
    return some_rows(panel.take(np.unique(np.concatenate(chosen))), slice(None))


def _bound(witness: Panel, plans: Plans) -> Bound:
    named = _read_names(witness, plans)
    factors = {name: key for name, key in witness.keys.items() if name in named}
    factors |= {name: x for name, x in witness.columns.items() if isinstance(x, Factor)}
    levels = {name: replace(x, codes=x.codes[:0]) for name, x in factors.items()}
    return Bound({name: Program.bind(plan, witness) for name, plan in plans.items()}, levels)


def bind(panels: Parts, directory: Lazy, plans: Plans) -> Lazy:
    """Return the lazy `Bound` of some models, raising now what a local fit would."""
    rows = list(kept(each(_witness_rows, panels, plans=plans)).values())
    witness = task(_witness, rows, directory, plans=plans)
    if any(_inspected(plans)):
        probes = task(_probes, witness, plans=plans)
        series = list(each(_witness_series, panels, probes, plans=plans).values())
        witness = task(_witness, rows + series, directory, plans=plans)
    bound = kept_one(task(_bound, witness, plans=plans))
    fetch(bound, bool)
    return bound
