"""How far fitted quantile lines must move outwards to hold their share of new outcomes.

Lines hug the rows that they were fitted to, the outer ones most. Cross-validation measures by how
much, as in conformal quantile regression.
"""

from __future__ import annotations

import numpy as np

from tslm.estimators.inputs import Sample
from tslm.estimators.quantile.solver import masked_quantile, solve_quantiles
from tslm.linalg import solve

_FOLDS = 5


def margins(sample: Sample, levels: tuple[float, ...]) -> np.ndarray:
    """Return the shift, (S, Q), of each line: down under the median, and up over it."""
    design, y = sample.design, sample.y
    # An irrational stride deals rows evenly among the folds, in step with no season.
    fold = (sample.used.cumsum(axis=1) * (5**0.5 - 1) / 2 % 1 * _FOLDS).astype(np.intp)
    errors, is_judged = np.zeros((len(levels), *y.shape)), np.zeros(y.shape, dtype=bool)
    for number in range(_FOLDS):
        training = sample.used & (fold != number)
        plain = solve(design, y, training)
        coef, is_solved = solve_quantiles(design, y, training, plain, levels)
        held = sample.used & ~training & is_solved[:, None]
        if plain.null is not None:
            untied = plain.unpredictable(design.dense())
            assert untied is not None
            held = held & ~untied.any(axis=-1)
        lines = np.sort([design.dot(coef[:, at]) for at in range(len(levels))], axis=0)
        errors, is_judged = np.where(held, y - lines, errors), is_judged | held
    n = is_judged.sum(axis=1, keepdims=True)
    shifts = []
    for level, level_errors in zip(levels, errors, strict=True):
        # The order statistic that a new error falls under with this probability.
        position = np.clip((level * (n + 1) - 1) / np.maximum(n - 1, 1), 0.0, 1.0)
        outwards = np.sign(level - 0.5)
        shift = masked_quantile(level_errors, is_judged, position)
        shifts.append(outwards * np.maximum(outwards * shift, 0.0))
    return np.hstack(shifts)
