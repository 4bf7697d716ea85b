"""Parsing and term expansion, against R and formulaic."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from formula_helpers import evaluate

from tslm import limits
from tslm.errors import FormulaError, LimitError
from tslm.formula import parse, quoted

R_CASES = json.loads((Path(__file__).parents[1] / "reference/expansion.json").read_text())
i = np.arange(24)
FRAME = pd.DataFrame(
    {
        "a": i % 5,
        "b": i**2 % 7,
        "c": 3 * i % 11,
        "f": np.array(list("abc"))[i % 3],
        "g": np.array(list("uv"))[i // 3 % 2],
        "h": i // 6 % 2 == 1,
        "y": i,
    }
)


@pytest.mark.parametrize("case", R_CASES, ids=lambda case: case["formula"])
def test_terms_and_columns_equal_r(case):
    assert parse(case["formula"]).term_labels(list(FRAME), None) == case["labels"]
    x = evaluate(case["formula"], FRAME).x
    if x.shape[1] > len(case["sums"]):
        # R leaves a level without a slope in `a:b + a:f`.
        test_columns_span_what_formulaic_gives(case["formula"].removeprefix("y ~ "))
    else:
        np.testing.assert_allclose((i + 1) ** 2 @ x, case["sums"], rtol=1e-12)


@pytest.mark.parametrize(
    "right",
    [
        "a * b * c",
        "(a + b + c)**2",
        "f * g",
        "0 + f + a",
        "a + f + a:f",
        "(a + b):(c + f)",
        "a*f - f",
    ],
)
def test_columns_span_what_formulaic_gives(right):
    import formulaic

    ours = evaluate(f"y ~ {right}", FRAME).x
    theirs = np.asarray(formulaic.model_matrix(right, FRAME.astype({"h": str})), dtype=float)
    rank = np.linalg.matrix_rank
    assert rank(ours) == rank(theirs) == rank(np.hstack([ours, theirs]))


def test_term_labels_are_formula_text():
    others = ["y", "my var", "back`tick", "TRUE", "a.b", "Año"]
    labels = parse("y ~ .^2 + lag(a.b, 1:2):I(Año^2)").term_labels(others, None)
    again = parse("y ~ " + " + ".join(labels))
    assert again.term_labels([], None) == labels
    assert again.columns([], None) == others


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a^2 + 1", lambda d: -(d.a**2) + 1),
        ("2^a^0.5", lambda d: 2 ** (d.a**0.5)),
        ("2^-a", lambda d: 0.5**d.a),
        ("a - b - c", lambda d: d.a - d.b - d.c),
        ("a / 2 * b", lambda d: d.a / 2 * d.b),
        ("a * b %% 3", lambda d: d.a * (d.b % 3)),
        ("!a > 2 & b < 3 | h", lambda d: (~(d.a > 2) & (d.b < 3)) | d.h),
        (
            "pmax(a, b, 3) - pmin(a, 1e0)",
            lambda d: d[["a", "b"]].max(axis=1).clip(3) - d.a.clip(0, 1),
        ),
        ("(f == 'b') + (f != 'c') + f %in% ['a', 'c']", lambda d: 1 + (d.f != "c")),
        ("a %in% c(1, 3:4)", lambda d: d.a.isin([1, 3, 4])),
        ("ifelse(h, a, sin(pi * b / 4))", lambda d: d.a.where(d.h, np.sin(np.pi * d.b / 4))),
    ],
)
def test_arithmetic_has_r_precedence(text, expected):
    x = evaluate(f"y ~ 0 + I({text})", FRAME).x
    np.testing.assert_allclose(x[:, 0], expected(FRAME).astype(float), atol=1e-14)


@pytest.mark.parametrize("text", ["a > 1", "a^0", "1^a", "pmax(a, 0)", "a %in% 1", "!a", "a | 1"])
def test_missing_values_stay_missing(text):
    x = evaluate(f"y ~ 0 + I({text})", FRAME.assign(a=FRAME.a.where(i != 4))).x
    assert np.flatnonzero(np.isnan(x)).tolist() == [4]


@pytest.mark.parametrize(
    ("text", "message", "marked"),
    [
        ("y ~ a^2", "I(a^2)", "a^2"),
        ("y ~ trend()^2", "I(trend()^2)", "trend()^2"),
        ("y ~ b + a * a", "I(a^2)", "a * a"),
        ("y ~ a / b", "I(a / b)", "a / b"),
        ("y ~ 2 * a", "I(2 * a)", "2 * a"),
        ("y ~ log(a", "never closed", "("),
        ("y ~ my var", "backticks", "var"),
        ("y = a", "Write `~`", "="),
        ("y ~ a ~ b", "one `~`", "~"),
        ("y ~ a + $b", "cannot hold '$'", "$"),
        ("y ~ sesaon()", "Did you mean 'season'", "sesaon()"),
        ("y ~ np.log(a)", "Did you mean 'log'", "np.log(a)"),
        ("y ~ trend", "write trend(...)", "trend"),
        ("y ~ A + b", "Did you mean 'a'", "A"),
        ("y ~ . - cc", "Did you mean 'c'", "cc"),
        ("y ~ fourier(4, k = 2)", "Did you mean 'K'", "2"),
        ("y ~ fourier(4, K = 3)", "at most 2", "3"),
        ("y ~ poly(a, b)", "constant is needed", "b"),
        ("y ~ lag(a, -1)", "whole numbers", "-1"),
        ("y ~ log(f)", "holds categories", "f"),
        ("y ~ log(poly(a, 2))", "gives 2 columns", "poly(a, 2)"),
        ("y ~ I(f == 'z')", "no level 'z'", "'z'"),
        ("y ~ a + log(y)", "lag(y)", "log(y)"),
        ("y ~ lag(y, 0:1)", "predict itself", "lag(y, 0:1)"),
        ("abs(y) ~ a", "cannot be recovered", "abs(y)"),
        ("y * y ~ a", "cannot be recovered", "y * y"),
        ("y ~ holiday('US')", "needs dates", "holiday('US')"),
        ("y ~ holiday('AU-VI')", "Did you mean 'VIC'", "'AU-VI'"),
        ('y ~ __import__("os")', "no function '__import__'", '__import__("os")'),
        ('y ~ a.to_csv("f")', "no function 'a.to_csv'", 'a.to_csv("f")'),
    ],
)
def test_errors_point_at_the_place(text, message, marked):
    with pytest.raises(FormulaError, match=re.escape(message)) as caught:
        evaluate(text, FRAME)
    shown, marks = str(caught.value).splitlines()[-2:]
    assert shown[marks.index("^") : len(marks)] == marked


@pytest.mark.parametrize(
    "text",
    [
        "y ~ " + "(" * 5000 + "a" + ")" * 5000,
        "y ~ I(" + "-" * 5000 + "a)",
        "y ~ I(" + "a^" * 5000 + "a)",
        "y ~ a" + " " * limits.FORMULA_CHARACTERS,
        "y ~ " + " * ".join(f"x{k}" for k in range(60)),
        "y ~ (" + " + ".join(f"x{k}" for k in range(900)) + ")^900",
        "y ~ " + "diff(" * 40 + "a" + ")" * 40,
        "y" + " + 1" * 2000 + " ~ a",
        "y ~ lag(lag(a, 1:5000), 1:5000)",
        "y ~ poly(a, 30):poly(b, 30):poly(c, 30)",
    ],
    ids=lambda text: text[:16],
)
def test_past_a_limit_is_refused(text):
    with pytest.raises(LimitError):
        evaluate(text, FRAME)


def test_a_long_sum_is_not_deep():
    names = [f"x{k}" for k in range(3000)]
    assert parse("y ~ " + " + ".join(names)).term_labels([], None) == names
    np.testing.assert_allclose(
        evaluate("y ~ I(" + "+".join("a" * 2000) + ")", FRAME).x[:, 1], 2000 * FRAME.a
    )


def test_what_a_formula_knows_without_data():
    formula = parse("log(y / pop) ~ 0 + lag(x, k) + C(n) + offset(log(e)) + (t | g)")
    assert formula.columns([], {"k": 2}) == ["y", "pop", "x", "n", "e", "t", "g"]
    assert (formula.response_column({}), formula.response_text) == ("y", "log(y / pop)")
    assert set(formula.factor_columns) == {"n", "g"}
    assert formula.fixed_labels() == ["offset(log(e))", "(t | g)"]
    assert formula.uses_time and not formula.has_intercept
    assert not parse("y ~ trend").uses_time
    assert parse("y").term_labels(["x"], None) == []
    assert parse("~ x", one_sided=True).columns([], None) == ["x"]
    assert [quoted(name) for name in ("x.1", "1x", "a b")] == ["x.1", "`1x`", "`a b`"]
