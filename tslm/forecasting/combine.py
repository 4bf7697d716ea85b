"""Totals, differences and parts of a forecast. All are rebuilt from its steps, so they compose."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tslm.distributions import Combination, Linear
from tslm.errors import TslmError, suggest
from tslm.forecasting.futures import Assumed
from tslm.forecasting.outcomes import Outcomes
from tslm.forecasting.result import Piece, Result

PERIODS = ("day", "week", "month", "quarter", "year")


def total(result: Result, by: str | None, actuals: bool) -> Result:
    """Sum over the horizon, or within calendar periods."""
    if actuals and by is None:
        raise TslmError('actuals=True completes a calendar period, so it needs by=, as by="year".')
    order = [*PERIODS, "horizon"]
    if result.total_by and order.index(by or "horizon") < order.index(result.total_by):
        raise TslmError(f"Totals by {result.total_by} cannot be split by {by}. Total the steps.")
    actuals_by = by if actuals else result.actuals_by
    return _rebuilt(replace(result, total_by=by or "horizon", actuals_by=actuals_by))


def find_case(result: Result, wanted: object) -> int:
    """Find a scenario by its name, or by some of its values in a grid."""
    if not result.labels:
        raise TslmError("The forecast has no scenarios. Make some with new_data=scenarios(...).")
    column = next(iter(result.labels))
    matches = np.ones(len(result.labels[column]), dtype=bool)
    for name, value in (wanted if isinstance(wanted, Mapping) else {column: wanted}).items():
        if name not in result.labels:
            raise TslmError(f"The scenarios have no {name!r}.{suggest(name, result.labels)}")
        labels = result.labels[name]
        if labels.dtype.kind == "f" and isinstance(value, int | float):
            matches &= np.isclose(labels, value, rtol=1e-9, atol=1e-12)
        else:
            matches &= labels == value
        if not matches.any():
            raise TslmError(
                f"There is no scenario {wanted!r}.{suggest(value, dict.fromkeys(labels))}"
            )
    if matches.sum() > 1:
        raise TslmError(f"{wanted!r} fits {matches.sum()} scenarios. Give all of its values.")
    return int(matches.argmax())


def difference(result: Result, minuend: object, subtrahend: object) -> Result:
    """Subtract the second scenario from the first, under the same shocks."""
    if not result.labels or result.pair is not None:
        raise TslmError(
            "difference() compares two scenarios; forecast with new_data=scenarios(...)."
        )
    first, second = find_case(result, minuend), find_case(result, subtrahend)
    column, names = next(iter(result.labels.items()))
    for piece in result.pieces:
        if (piece.cells.wanted[first] != piece.cells.wanted[second]).any():
            raise TslmError(
                f"Scenarios {names[first]!r} and {names[second]!r} cover different times or "
                "series, so they have no difference. Give both the same rows."
            )
    labels = {column: np.array([f"{names[first]} - {names[second]}"], dtype=object)}
    return _rebuilt(replace(result, labels=labels, pair=(first, second)))


def subset(
    result: Result,
    models: list[str] | None = None,
    cases: np.ndarray | None = None,
    series: np.ndarray | None = None,
) -> Result:
    """Keep some models, cases and series. A difference keeps both of its cases."""
    names = list(result.fits)
    models = names if models is None else models
    is_cut = cases is not None and result.pair is None
    pieces = []
    for piece in result.pieces:
        positions = np.flatnonzero(
            np.isin(piece.series, piece.series if series is None else series)
        )
        if names[piece.model] not in models or not len(positions):
            continue
        own = cases if cases is not None and is_cut else np.arange(len(piece.cells.cases))
        outlook = None if piece.outcomes is None else piece.outcomes.outlook.take(own, positions)
        cells = piece.cells.take(own, positions) if outlook is None else outlook.cells
        pieces.append(Piece.of(models.index(names[piece.model]), cells, outlook))
    if not pieces:
        raise TslmError("The forecast has no rows for that choice.")
    labels = {name: values[cases] if is_cut else values for name, values in result.labels.items()}
    fits = {name: result.fits[name] for name in models}
    part = replace(result, fits=fits, pieces=tuple(pieces), labels=labels)
    return part if part.total_by is None and part.pair is None else _rebuilt(part)


def _rebuilt(result: Result) -> Result:
    return replace(result, pieces=tuple(_combined(result, piece) for piece in result.pieces))


def _combined(result: Result, piece: Piece) -> Piece:
    pair, situation = result.pair, piece.cells.situation
    wanted = piece.cells.wanted if pair is None else piece.cells.wanted[pair[0], None]
    combination, steps, columns = Combination(pair), situation.steps[None], {}
    observed: np.ndarray | float = 0.0
    if result.total_by is not None:
        buckets, starts, ends = _buckets(result, wanted, situation.steps)
        combination = Combination(pair, buckets, int(buckets.max(initial=0)) + 1)
        buckets = np.broadcast_to(buckets, wanted.shape)
        count = combination.total(wanted.astype(np.float64))

        def of_bucket(values: np.ndarray) -> np.ndarray:
            """Pick the value that a bucket's slots share; exact, unlike a sum of floats."""
            picked = np.zeros(count.shape, dtype=np.int64)
            case, series, _ = np.nonzero(wanted)
            picked[case, series, buckets[wanted]] = np.broadcast_to(values, wanted.shape)[wanted]
            return picked

        steps, length = of_bucket(starts), of_bucket(ends - starts + 1)
        if result.folds is not None and result.total_by == "horizon":
            # The data end before the horizon of a backtest's last folds does.
            asked = piece.cells.futures.groups[0]
            assert isinstance(asked, Assumed)
            length = asked.horizon[piece.series, None]
        if result.actuals_by is not None:
            observed, n_observed = _observed(result, piece, buckets, combination.n_buckets)
            count = count + n_observed
        wanted = count > 0
        columns = {".steps": count.astype(np.int64), ".complete": count >= length}
    if piece.outcomes is None:
        return replace(piece, steps=steps, wanted=wanted, columns=columns)
    outlook = piece.outcomes.outlook
    if pair is not None and outlook.options.calibration and not isinstance(outlook.exact, Linear):
        # Past errors say nothing of the gap between two scenarios.
        outlook = replace(outlook, options=replace(outlook.options, calibration=None))
    lost = combination.apply(np.where(outlook.lost, np.nan, 0.0))
    shift = lost + (observed if pair is None else 0.0)
    outcomes = Outcomes(outlook, combination)
    return Piece(piece.model, piece.cells, outcomes, steps, wanted, shift, columns)


def _buckets(
    result: Result, wanted: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the number, first step and last step of the period that holds each slot."""
    assert result.total_by is not None
    if result.total_by == "horizon":
        starts = np.where(wanted, steps, steps[:, -1:]).min(axis=2, keepdims=True)
        ends = np.where(wanted, steps, steps[:, :1]).max(axis=2, keepdims=True)
        numbers = np.zeros((1, 1, 1), dtype=np.intp)
    else:
        starts, ends = (end[None] for end in result.panel.calendar.buckets(steps, result.total_by))
        numbers = (np.diff(starts, axis=2, prepend=starts[..., :1]) > 0).cumsum(axis=2)
    buckets = np.where(wanted[:1] if (wanted == wanted[0]).all() else wanted, numbers, -1)
    return buckets, starts, ends


def _observed(
    result: Result, piece: Piece, buckets: np.ndarray, n_buckets: int
) -> tuple[np.ndarray, np.ndarray]:
    """Sum and count the history that falls in the period of each series' first forecast."""
    situation, calendar = piece.cells.situation, result.panel.calendar
    fit = list(result.fits.values())[piece.model]
    history, past = situation.history(fit.program.response.name), situation.history_steps
    wanted = buckets >= 0
    slot = wanted.argmax(axis=2)[..., None]
    first = np.take_along_axis(np.broadcast_to(situation.steps, wanted.shape), slot, axis=2)
    assert result.actuals_by is not None
    inside = (past >= calendar.buckets(first, result.actuals_by)[0]) & (past < first)
    inside = inside & np.isfinite(history) & wanted.any(axis=2, keepdims=True)
    is_first = np.arange(n_buckets) == np.take_along_axis(buckets, slot, axis=2)
    sums = np.where(inside, history, 0.0).sum(axis=2, keepdims=True)
    return is_first * sums, is_first * inside.sum(axis=2, keepdims=True)
