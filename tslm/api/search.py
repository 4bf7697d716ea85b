"""Search among least-squares models: `subsets`, `stepwise` and `find_knots`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from tslm import limits
from tslm.api.table import ModelTable
from tslm.api.tslm_spec import TSLM
from tslm.data import Panel
from tslm.errors import TslmError, one_of, whole_number
from tslm.fitting import Plan, read_panel, report_problems
from tslm.tables.search import search_table


def subsets(
    data: Any,
    formula: str,
    criterion: str = "AICc",
    min_terms: int = 0,
    max_terms: int | None = None,
    keep: str | Sequence[str] | None = None,
    lags: int | Iterable[int] | None = None,
    diffs: bool = False,
    diagnostics: bool | str | Sequence[str] = False,
    top: int | None = None,
    *,
    alpha: float = 0.05,
    weights: str | None = None,
    env: Mapping[str, Any] | None = None,
    index: Any = None,
    key: str | Sequence[str] | None = None,
    freq: Any = None,
    week_label: str | None = None,
    on_error: str = "warn",
) -> pd.DataFrame:
    """Fit every combination of a formula's terms to the same rows, and rank them.

    A term with several columns enters or leaves whole. P-values after selection are not valid.

    Args:
        data: A frame of one series or many. Each series is searched on its own.
        formula: The largest model, such as `"y ~ a + b + season()"`.
        criterion: `"AICc"`, `"AIC"`, `"BIC"`, `"CV"`, `"adj_r_squared"`, `"pred_r_squared"` or
            `"r_squared"`.
        min_terms: The fewest terms. Kept ones count, and the intercept does not.
        max_terms: The most terms, counted likewise.
        keep: Terms of the formula that every candidate has, as written.
        lags: Each predictor enters at most once, at one of these lags. A number means 0 to it.
        diffs: Whether a numeric predictor may instead enter as its change from the step before.
        diagnostics: True for all the tests of `diagnose()`, or the names of some.
        top: How many of each series' best candidates to return; by default all.
        alpha: The p-value under which a test fails a candidate.
        weights: A column of precisions.
        env: Constants and functions for the formula.
        index: The time's column or index level, as in `model`.
        key: What tells series apart.
        freq: The frequency, if not the one inferred.
        week_label: Whether a weekly date is its week's `"start"` or `"end"`.
        on_error: `"raise"` to stop at a series that fails, rather than warn.

    Returns:
        A row for each candidate, best first: the keys, `formula`, the columns of `glance()` and,
        with diagnostics, `<test>_stat`, `<test>_pvalue`, `max_vif`, `max_p_value` and `passed`.
    """
    from tslm.estimators.diagnostics.battery import TESTS, checked_alpha, named_tests
    from tslm.workflows.search.judge import CRITERIA
    from tslm.workflows.search.menu import Menu
    from tslm.workflows.search.results import report_failures
    from tslm.workflows.search.subsets import Request, rank_subsets

    one_of(criterion, CRITERIA, "criterion")
    one_of(diffs, [False, True], "diffs")
    one_of(on_error, ["warn", "raise"], "on_error")
    tests: tuple[str, ...] | None = TESTS if diagnostics is True else None
    if not isinstance(diagnostics, bool | None):
        tests = named_tests(diagnostics, "diagnostics")
    request = Request(
        criterion=criterion,
        min_terms=whole_number(min_terms, "min_terms", least=0),
        max_terms=None if max_terms is None else whole_number(max_terms, "max_terms", least=0),
        top=None if top is None else whole_number(top, "top"),
        tests=tests,
        alpha=checked_alpha(alpha),
    )
    plan, distances = TSLM(formula, weights, env=env).plan, _distances(lags)
    layout = {"index": index, "key": key, "freq": freq, "week_label": week_label}
    panel = _read(data, plan, diffs or any(distances), layout)
    menu = Menu.of(plan, panel, _texts(keep), distances, diffs)
    found, failures = rank_subsets(menu, panel, request)
    report_failures(panel, failures, "subsets", on_error)
    return search_table(panel, found, failures)


def stepwise(
    data: Any,
    formula: str,
    direction: str = "both",
    criterion: str = "AICc",
    *,
    keep: str | Sequence[str] | None = None,
    weights: str | None = None,
    env: Mapping[str, Any] | None = None,
    index: Any = None,
    key: str | Sequence[str] | None = None,
    freq: Any = None,
    week_label: str | None = None,
    on_error: str = "warn",
) -> ModelTable:
    """Add or drop one term at a time while a criterion improves, and fit the model reached.

    All steps are judged on the same rows, and an interaction is in only with its parts. P-values
    after selection are not valid.

    Args:
        data: A frame of one series or many. Each series gets its own model.
        formula: The largest model.
        direction: `"backward"` drops terms from the whole formula, and `"forward"` adds them to the
            intercept. `"both"` does either, from the whole formula if there are rows enough.
        criterion: As in `subsets`.
        keep: Terms of the formula that stay in.
        weights: A column of precisions.
        env: Constants and functions for the formula.
        index: The time's column or index level, as in `model`.
        key: What tells series apart.
        freq: The frequency, if not the one inferred.
        week_label: Whether a weekly date is its week's `"start"` or `"end"`.
        on_error: `"raise"` to stop at a series that fails, rather than warn.

    Returns:
        Each series' model, named by its text and fitted to all the rows that it can use.
    """
    from tslm.workflows.search.judge import CRITERIA
    from tslm.workflows.search.menu import Menu
    from tslm.workflows.search.stepwise import DIRECTIONS, fit_chosen, step_terms

    one_of(direction, DIRECTIONS, "direction")
    one_of(criterion, CRITERIA, "criterion")
    one_of(on_error, ["warn", "raise"], "on_error")
    spec = TSLM(formula, weights, env=env)
    panel = read_panel(data, [spec.plan], index=index, key=key, freq=freq, week_label=week_label)
    menu = Menu.of(spec.plan, panel, _texts(keep))
    active = step_terms(menu, panel, direction, criterion)
    fits = fit_chosen(menu, panel, active, lambda text: replace(spec, formula=text).plan)
    report_problems(fits, on_error)
    return ModelTable(fits)


def find_knots(
    data: Any,
    formula: str,
    max_knots: int = 3,
    *,
    min_gap: int = 1,
    weights: str | None = None,
    env: Mapping[str, Any] | None = None,
    index: Any = None,
    key: str | Sequence[str] | None = None,
    freq: Any = None,
    week_label: str | None = None,
    on_error: str = "warn",
) -> pd.DataFrame:
    """Find the times at which a trend best bends, for each number of knots.

    Args:
        data: A frame of one series or many. Each series is searched on its own.
        formula: A model whose `trend()` gets the knots. Without one, it is added.
        max_knots: The most knots.
        min_gap: The fewest steps between two knots, or a knot and an end of the series.
        weights: A column of precisions.
        env: Constants and functions for the formula.
        index: The time's column or index level, as in `model`.
        key: What tells series apart.
        freq: The frequency, if not the one inferred.
        week_label: Whether a weekly date is its week's `"start"` or `"end"`.
        on_error: `"raise"` to stop at a series that fails, rather than warn.

    Returns:
        A row for each number of knots, from 0, that a series has room for: the keys, `n_knots`,
        `knots`, `formula`, the columns of `glance()`, and `exact`, which says whether every
        combination was tried. `AIC`, `AICc` and `BIC` count a knot's place as a parameter too.
    """
    from tslm.workflows.search.knots import MOST_KNOTS, place_knots
    from tslm.workflows.search.results import report_failures

    most, gap = whole_number(max_knots, "max_knots", least=0), whole_number(min_gap, "min_gap")
    limits.check(most, MOST_KNOTS, "knots", "For a trend that keeps drifting, use AutoTSLM.")
    one_of(on_error, ["warn", "raise"], "on_error")
    plan = TSLM(formula, weights, env=env).plan
    layout = {"index": index, "key": key, "freq": freq, "week_label": week_label}
    panel = _read(data, plan, True, layout)
    found, failures = place_knots(plan, panel, most, min(gap, 2**62))
    report_failures(panel, failures, "find_knots", on_error)
    return search_table(panel, found, failures)


def _read(data: Any, plan: Plan, adds_time: bool, layout: dict[str, Any]) -> Panel:
    """Read the data, as for a formula with a time term if the search will add one."""
    timed = TSLM(f"{plan.formula.response_text} ~ trend()", env=plan.env).plan
    return read_panel(data, [plan, timed] if adds_time else [plan], **layout)


def _distances(lags: int | Iterable[int] | None) -> list[int]:
    if isinstance(lags, str) or not isinstance(lags, Iterable):
        lags = range(1 + (0 if lags is None else whole_number(lags, "lags", least=0)))
    given = list(islice(lags, limits.DESIGN_COLUMNS + 1))
    limits.check(len(given), limits.DESIGN_COLUMNS, "or more lags", "Try fewer.")
    if not given:
        raise TslmError("lags is empty. Give some, such as lags=[0, 1, 2].")
    return sorted({whole_number(lag, "Each of lags", least=0) for lag in given})


def _texts(keep: str | Sequence[str] | None) -> list[str]:
    if keep is None:
        return []
    texts = list(keep) if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]
    if not all(isinstance(text, str) for text in texts):
        raise TslmError(f'keep must be terms as text, such as ["trend()", "price"]; got {keep!r}.')
    return texts
