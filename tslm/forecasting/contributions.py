"""Split fitted values and forecasts among the terms of the model."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tslm.distributions import Combination
from tslm.fitting import View
from tslm.forecasting.outcomes import Outcomes
from tslm.forecasting.outlook import Outlook
from tslm.forecasting.result import Piece
from tslm.formula import Recipe

EARLIER, OBSERVED, OTHER = ".earlier", ".observed", ".other"
Parts = dict[str, np.ndarray]


def _by_term(recipe: Recipe, coef: np.ndarray, dot: Callable[[np.ndarray], np.ndarray]) -> Parts:
    columns = np.arange(coef.shape[1])
    return {
        term.label: dot(coef * ((columns >= term.start) & (columns < term.stop)))
        for term in recipe.terms
    }


def of_history(view: View) -> Parts:
    """Return each term's part, (S, T), of the fitted values on the model's scale."""
    sample = view.sample
    coef = np.broadcast_to(view.estimate.linear_coef(), (len(sample.y), len(sample.names)))
    parts = _by_term(view.program.recipe, coef, sample.design.dot)
    if sample.offset is not None:
        parts["offset"] = sample.offset
    _add(parts, view.estimate.other_components(sample, None))
    return {name: np.where(view.predictable, part, np.nan) for name, part in parts.items()}


def _add(parts: Parts, more: Parts) -> None:
    for name, part in more.items():
        parts[name] = parts.get(name, 0.0) + part


def _of_steps(outlook: Outlook) -> Parts:
    """Return each term's part, (C, S, H), of the forecast on the scale of u."""
    program, estimate, future = outlook.fit.program, outlook.block.estimate, outlook.first_future
    sheet = None
    if program.recipe.recursion is not None:
        if outlook.exact is None:
            median = Outcomes(outlook).quantile(np.array([0.5]))[0]
            path = median if outlook.transform is None else outlook.transform.forward(median)
        else:
            path = outlook.exact.mean()
        sheet = outlook.sheet_along(path)
        future = outlook.future(sheet)
    parts = _by_term(program.recipe, estimate.linear_coef(), future.dot)
    if future.offset is not None:
        parts["offset"] = future.offset
    sample = outlook.fit.view(outlook.block).sample
    _add(parts, estimate.other_components(sample, outlook.horizon))
    _add(parts, estimate.future_components(future))
    if sheet is not None and program.response.is_differenced:
        earlier, unit = (
            program.response.undifference(np.full((1, 1, 1), z), sheet, outlook.block.state)
            for z in (0.0, 1.0)
        )
        parts = {name: part * (unit - earlier) for name, part in parts.items()} | {EARLIER: earlier}
    return {name: np.broadcast_to(part, outlook.needed.shape) for name, part in parts.items()}


def of_forecast(piece: Piece, scale: str) -> Parts:
    """Return each term's part of a piece's results, (C, S, H).

    On the response's scale, a change in the model's sum is shared among the terms in proportion
    to their own changes, which does not depend on their order. The change is from the second
    scenario for a difference, and otherwise from the intercept alone.
    """
    assert piece.outcomes is not None
    outlook, combination = piece.outcomes.outlook, piece.outcomes.combination or Combination()
    parts = _of_steps(outlook)
    shift = 0.0 if piece.shift is None else piece.shift
    if scale == "model":
        return {name: combination.apply(part) + 0 * shift for name, part in parts.items()}

    def to_response(u: np.ndarray) -> np.ndarray:
        u = outlook.block.estimate.inverse_link(u)
        return u if outlook.transform is None else outlook.transform.inverse(u)

    whole = sum(parts.values(), np.zeros(outlook.needed.shape))
    anchor = EARLIER if EARLIER in parts else "(Intercept)"
    base = parts.get(anchor, np.zeros(whole.shape))
    if combination.cases is not None:
        base = np.broadcast_to(whole[combination.cases[1]], whole.shape)
    is_tiny = np.abs(whole - base) < 1e-7 * (1 + np.abs(base))
    change = np.where(is_tiny, 1e-6 * (1 + np.abs(base)), whole - base)
    with np.errstate(all="ignore"):
        slope = (to_response(base + change) - to_response(base)) / change
    if outlook.transform is None and to_response(base) is base:
        slope = np.ones(whole.shape)
    if combination.cases is None:
        shares = {name: part * slope for name, part in parts.items()}
        if anchor in shares:
            shares[anchor] = to_response(base)
    else:
        slope = slope[combination.cases[0], None]
        shares = {name: combination.contrast(part) * slope for name, part in parts.items()}
    shares = {name: combination.total(share) + 0 * shift for name, share in shares.items()}
    mean = piece.outcomes.mean()
    other = mean - sum(shares.values())
    size = sum(np.abs(share) for share in shares.values())
    if (np.abs(np.where(piece.wanted, other, 0.0)) > 1e-9 * size).any():
        shares[OTHER] = other
    if np.any(np.nan_to_num(shift)):
        shares[OBSERVED] = np.asarray(shift)
    return shares
