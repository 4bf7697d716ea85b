"""Forecast fitted models into given futures, warning once of each kind of doubt."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from tslm import limits
from tslm.errors import DataError, conclude, counted, is_partial, warn
from tslm.estimators.base import NotApplicable
from tslm.fitting import Block, Fits, ModelFit, panel_of
from tslm.forecasting.doubts import beyond_history, broken_ties
from tslm.forecasting.futures import Cells, Futures
from tslm.forecasting.outlook import Calibration, Options, Outlook
from tslm.forecasting.result import Piece, Result
from tslm.forecasting.settings import Situation
from tslm.forecasting.sheet import Troubles

# A block's future design is dense, so it is cut to about this many values.
_PIECE_VALUES = 1_000_000


@contextmanager
def applying(verb: str, fit: ModelFit) -> Iterator[None]:
    """Word a model's bare refusal of a verb."""
    try:
        yield
    except NotApplicable as refusal:
        if refusal.args:
            raise
        raise NotApplicable(f"{verb} does not apply to {fit.program.plan.text}.") from None


def _cells(fit: ModelFit, series: np.ndarray, futures: Futures, options: Options) -> Cells:
    program, panel = fit.program, fit.panel
    has_memory = program.plan.estimator.has_memory or options.calibration is not None
    steps = futures.slots(panel, series, has_memory or program.recipe.recursion is not None)
    situation = Situation(panel, series, steps)
    if has_memory and (situation.ahead[:, 0] < 1).any():
        at = int(np.broadcast_to(situation.ahead[:, 0] < 1, series.shape).argmax())
        where = panel.describe(int(series[at]))
        raise DataError(
            f"{program.plan.text} forecasts only after the end of the data, which is "
            f"{panel.calendar.label(int(panel.last[series[at]]))}{f' for {where}' if where else ''}"
            ", and new_data has an earlier time. Use augment() for fitted values."
        )
    weights = [] if program.plan.weights is None else [program.plan.weights]
    return futures.cells(situation, [*program.predictors, *weights])


def _parts(fit: ModelFit, block: Block, futures: Futures) -> list[Block]:
    width = futures.n_cases * futures.longest * max(len(fit.program.recipe.names), 1)
    advice = "Lower h=, or forecast fewer scenarios at once."
    limits.check(width, limits.SIMULATED_VALUES, "values in one series' future design", advice)
    return block.split(width, _PIECE_VALUES)


def forecast_models(
    fits: Fits,
    futures: Futures,
    options: Options,
    calibrations: dict[str, Calibration] | None = None,
    quiet: bool = False,
) -> Result:
    """Forecast every model. All the fits are of one panel."""
    is_panel = panel_of(fits).n_series > 1 or is_partial()
    tolerated = {"season"} if is_panel else set()
    if options.is_lenient:
        tolerated = {"season", "level", "value", "missing"}
    troubles = Troubles(frozenset(tolerated))
    pieces, outlooks = [], []
    for model, (name, fit) in enumerate(fits.items()):
        own = replace(options, calibration=calibrations[name]) if calibrations else options
        for block in (part for whole in fit.blocks for part in _parts(fit, whole, futures)):
            cells = _cells(fit, block.series, futures, own)
            outlook = Outlook(fit, block, cells, own, troubles)
            _check_abilities(outlook)
            pieces.append(Piece.of(model, cells, outlook))
            outlooks.append(outlook)
        if len(fit.failed):
            steps = futures.slots(fit.panel, fit.failed, consecutive=False)
            cells = futures.cells(Situation(fit.panel, fit.failed, steps), [])
            pieces.append(Piece.of(model, cells, None))
    if not quiet:
        _warn(outlooks, troubles, options)
    return Result(fits, tuple(pieces), futures.labels)


def _check_abilities(outlook: Outlook) -> None:
    """Refuse now, and not when a table is made, an option that the model lacks."""
    if outlook.options.interval == "confidence":
        with applying('interval="confidence"', outlook.fit):
            outlook.block.estimate.predict_line(outlook.first_future)
    if outlook.options.bootstrap:
        with applying("bootstrap=True", outlook.fit):
            view = outlook.fit.view(outlook.block)
            view.estimate.bootstrap_pool(view.sample)


def _warn(outlooks: list[Outlook], troubles: Troubles, options: Options) -> None:
    for message in dict.fromkeys(troubles.notes):
        warn(message)
    if troubles.first_lost is not None:
        count = sum(int((outlook.lost & outlook.cells.wanted).sum()) for outlook in outlooks)
        if count:
            conclude(_judge_lost, (count, troubles.first_lost))
    if not options.is_lenient:
        beyond_history(outlooks)
        broken_ties(outlooks)


def _judge_lost(parts: list[tuple[int, str]]) -> None:
    count = sum(count for count, _ in parts)
    warn(f"{counted(count, 'forecast')} came out NaN, as at {parts[0][1]}")
