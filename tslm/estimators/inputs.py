"""What the framework hands to a model: a block's history, and its future.

Shapes: S series, T or H time slots, k columns, C cases (scenarios), D draws. An axis written
`1|S` has length 1 when all series share the values.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tslm.data import Calendar
from tslm.linalg import Design


@dataclass(frozen=True)
class Grouping:
    """One `(x | g)` term. In a future, the arrays may have leading axes (D, C)."""

    name: str
    levels: tuple[object, ...]  # as at the fit
    codes: np.ndarray  # (1|S, 1|T); a code of len(levels) or more is a new group
    names: tuple[str, ...]
    z: np.ndarray  # (1|S, T, q)


@dataclass(frozen=True)
class Sample:
    """The history of a block of series. Steps increase along each row, and may have gaps."""

    design: Design
    names: tuple[str, ...]  # of the columns
    y: np.ndarray  # (S, T) on the model's scale; anything, even NaN, where not used
    used: np.ndarray  # (1|S, T) bool
    steps: np.ndarray  # (1|S, T)
    last: np.ndarray  # (S,): each series' last step, used or not; forecasts count from it
    calendar: Calendar
    weights: np.ndarray | None = None  # (S, T) precisions, positive where used
    offset: np.ndarray | None = None  # (1|S, T), finite
    groupings: tuple[Grouping, ...] = ()
    spread: np.ndarray | None = None  # (1|S, T, m): the design of a changing spread
    spread_names: tuple[str, ...] = ()
    is_transformed: bool = False  # whether the formula already transforms the response
    # Carries values of the response to the model's scale, if it is transformed but not differenced.
    to_model: Callable[[np.ndarray], np.ndarray] | None = None

    @cached_property
    def n(self) -> np.ndarray:
        """The number of rows used, (S,)."""
        return np.broadcast_to(np.count_nonzero(self.used, axis=1), self.last.shape)

    @cached_property
    def precision(self) -> np.ndarray:
        """The weights, (1|S, T), with 0 where a slot is not used."""
        return self.used if self.weights is None else np.where(self.used, self.weights, 0.0)


@dataclass(frozen=True)
class Horizon:
    """The time slots to forecast. For a model with memory they are last + 1, ..., last + H."""

    steps: np.ndarray  # (1|S, H)
    calendar: Calendar


@dataclass(frozen=True)
class Future:
    """The predictors of some slots of a horizon. All values are finite.

    The leading axes are (1|C,) for `predict`, and (1|D, 1|C) for a sampler.
    """

    horizon: Horizon
    slots: slice  # the part of the horizon that the arrays cover; all of it for `predict`
    x: np.ndarray  # (..., 1|S, H, k)
    weights: np.ndarray | None = None  # (..., 1|S, H)
    offset: np.ndarray | None = None
    groupings: tuple[Grouping, ...] = ()
    spread: np.ndarray | None = None  # (..., 1|S, H, m)

    def dot(self, coef: np.ndarray) -> np.ndarray:
        """Return x b, (..., S, H), for coefficients (..., 1|S, k)."""
        if self.x.shape[:-2] == (1,) * (self.x.ndim - 2):
            rows = self.x.reshape(self.x.shape[-2:])
            flat = coef.reshape(int(np.prod(coef.shape[:-1])), coef.shape[-1]) @ rows.T
            leading = (1,) * (self.x.ndim - 1 - coef.ndim) + coef.shape[:-1]
            return flat.reshape(*leading, len(rows))
        return np.einsum("...hk,...k->...h", self.x, coef)
