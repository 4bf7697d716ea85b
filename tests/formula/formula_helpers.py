"""Evaluate formulas without fitting them."""

from types import SimpleNamespace

import numpy as np

from tslm.data import lay_out, to_panel
from tslm.formula import HistorySheet, bind, parse


def evaluate(text, frame, env=None, packed=False, pooled=False, **options):
    formula = parse(text)
    panel = to_panel(
        frame,
        columns=lambda others: formula.columns(others, env),
        as_factor=formula.factor_columns,
        **options,
    )
    recipe = bind(formula, panel, env)
    grid = lay_out(panel, packed=packed)
    sheet = HistorySheet(panel, grid, pooled)
    state = recipe.learn(sheet)
    z = recipe.response.values(sheet, state)
    design, complete = recipe.design(sheet, state)
    is_complete = grid.flatten(np.ones((1, 1), bool) if complete is None else complete)
    x = np.where(is_complete[:, None], grid.flatten(design.dense()), np.nan)
    return SimpleNamespace(
        recipe=recipe, sheet=sheet, state=state, design=design, x=x, z=z, names=list(recipe.names)
    )
