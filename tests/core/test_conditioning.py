"""On hard problems the coefficients are within a digit of R's, both against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from core_helpers import R

from tslm import TSLM


def exact_coefficients(x, y):
    x = np.vectorize(Fraction, otypes=[object])(x)
    system = np.column_stack([x.T @ x, x.T @ np.array([Fraction(v) for v in y], dtype=object)])
    for j in range(len(system)):
        system[j] /= system[j, j]
        for i in set(range(len(system))) - {j}:
            system[i] -= system[i, j] * system[j]
    return system[:, -1].astype(float)


@pytest.mark.parametrize("copies", [1, 400])
@pytest.mark.parametrize(
    ("case", "formula"),
    [
        ("longley", "y ~ x1 + x2 + x3 + x4 + x5 + x6"),
        ("quintic", "y ~ x + I(x^2) + I(x^3) + I(x^4) + I(x^5)"),
        ("large", "y ~ x"),
    ],
)
def test_within_one_digit_of_r(case, formula, copies):
    data = pd.DataFrame(R[case]["data"]).astype(float)
    x = TSLM(formula).fit(data, index=False).design_matrix().iloc[:, 2:].to_numpy()
    exact = exact_coefficients(x, data["y"])
    many = pd.concat([data.assign(copy=i) for i in range(copies)], ignore_index=True)
    ours = TSLM(formula).fit(many, index=False, key="copy").tidy()["estimate"].to_numpy()
    r_error = np.abs([float.fromhex(b) for b in R[case]["coef"]] / exact - 1).max()
    assert np.abs(ours.reshape(copies, -1) / exact - 1).max() <= 10 * max(r_error, 1e-15)


def test_unit_noise_on_a_large_level_is_not_an_exact_fit():
    data = pd.DataFrame(R["large"]["data"])
    near_zero = data.assign(y=data["y"] - 1e9)
    sigma2 = [TSLM("y ~ x").fit(d, index=False).glance()["sigma2"][0] for d in (data, near_zero)]
    assert sigma2[0] == pytest.approx(sigma2[1], rel=1e-9)
