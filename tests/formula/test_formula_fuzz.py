"""Any text gives a result or a TslmError."""

import random

import numpy as np
import pandas as pd
import pytest
from formula_helpers import evaluate

from tslm.errors import TslmError
from tslm.formula.terms import TERMS

NAMES = ["x", "x", "w", "y", "f", "b", "id", "t", "pi", "k", "dates", "`no such`", "."]
CONSTANTS = [
    *("0", "1", "2", "3", "-1", "0.5", "12", "2021", "1e9", "1e300", "1e-300", "TRUE", "NULL"),
    *("c()", "1:3", "[0, 2]", "c('a', 1)", "''", "'a'", "'US'", "'year'", "'week'", "'month'"),
    *("'1D'", "'1 month'", "'2020-03'", "'2020-03-02'", "'9999-12-31'"),
]
OPERATORS = [*"+++-**:^/<|&", "==", "%%", "%in%"]
FUNCTIONS = [*TERMS, *["lag", "diff", "I", "log", "spline", "C"] * 3, "twice", "c"]
ENV = {"k": 2, "dates": [pd.Timestamp("2020-03-02")], "twice": lambda x: 2 * x}


def frames():
    rng = np.random.default_rng(0)
    times = {
        "months": pd.period_range("2019-06", periods=30, freq="M"),
        "hours": pd.date_range("2020-03-28", periods=30, freq="2h", tz="Europe/Berlin"),
        "days": pd.bdate_range("2020-02-20", periods=30),
        "counts": np.arange(0, 60, 2),
    }
    for time in times.values():
        frame = pd.DataFrame({"t": time, "id": ["p"] * 18 + ["q"] * 12}).drop(index=[4, 20])
        yield frame.assign(
            y=rng.uniform(1, 9, 28),
            x=np.where(rng.random(28) < 0.1, np.nan, rng.normal(size=28)),
            w=rng.integers(0, 3, 28),
            f=rng.choice(["a", "b", None], 28),
            b=rng.random(28) < 0.5,
        )


def expression(rng, depth):
    draw = rng.random()
    if depth == 0 or draw < 0.2:
        return rng.choice(NAMES if rng.random() < 0.8 else CONSTANTS)
    if draw < 0.4:
        text = f"{expression(rng, depth - 1)} {rng.choice(OPERATORS)} {expression(rng, depth - 1)}"
        return rng.choice(["{}", "({})", "I({})", "I(-({}))"]).format(text)
    name = rng.choice(FUNCTIONS)
    parameters = TERMS[name].parameters if name in TERMS else ("...",)
    args = []
    for position, parameter in enumerate(parameters):
        if parameter in ("x", "..."):
            args += [expression(rng, depth - 1) for _ in range(1 + (rng.random() < 0.1))]
        elif rng.random() < (0.3 if position > 1 else 0.7):
            args.append(f"{parameter} = {rng.choice([*CONSTANTS, 'k', 'dates'])}")
    return f"{name}({', '.join(args)})"


def formula(rng):
    text = f"{expression(rng, 2) if rng.random() < 0.25 else 'y'} ~ {expression(rng, 3)}"
    if rng.random() < 0.15:
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice([*"()[]`'\"\\,=~ \n\0é²٣", ""]) + text[at + 1 :]
    return text


def try_formula(text, frame, packed):
    try:
        result = evaluate(text, frame, ENV, packed=packed, index="t", key="id")
        recipe, sheet, state = result.recipe, result.sheet, result.state
        matrix = recipe.matrix(sheet, state)
        recipe.response.log_jacobian(sheet, state)
        if transform := recipe.response.transform(sheet, state):
            transform.mean(recipe.response.undifference(result.z, sheet, state), np.ones(1))
    except TslmError:
        return False
    assert matrix.shape[-1] == len(set(recipe.names)) == result.design.shape[2], text
    is_complete = ~np.isnan(result.x).any(axis=1)
    if not sheet.failures:
        rows = sheet.grid.flatten(matrix)[is_complete]
        np.testing.assert_allclose(rows, result.x[is_complete], rtol=1e-9, atol=1e-9, err_msg=text)
    return True


@pytest.mark.parametrize(("seed", "frame"), list(enumerate(frames())), ids=range(4))
def test_random_formulas(seed, frame):
    rng = random.Random(seed)
    results = [try_formula(formula(rng), frame, rng.random() < 0.5) for _ in range(300)]
    assert 15 < sum(results) < 270
