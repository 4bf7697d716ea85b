"""The distribution of an outcome whose mean is itself uncertain."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from tslm.distributions.base import Distribution
from tslm.distributions.inversion import least_whole, positive_root
from tslm.distributions.outcomes import Outcome
from tslm.distributions.student import standard_quantile

# Past this normal score, a probability cannot be told from 1 closely enough to invert it.
_FARTHEST = 7.0
_CHUNK = 50_000


@cache
def _normal_rule(n_nodes: int) -> list[tuple[float, float]]:
    """Return Gauss-Hermite nodes and weights for a standard normal variable."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(n_nodes)
    return list(zip(nodes, weights / weights.sum(), strict=True))


@dataclass(frozen=True)
class Compound(Distribution):
    """An outcome, averaged over a mean that is normal on the outcome's working scale.

    Probabilities come from quadrature, so they are repeatable, and good to about four decimals.
    """

    outcome: Outcome
    fitted: np.ndarray  # (C, S, H): the mean at the estimates; NaN where there is no forecast
    loc: np.ndarray  # on the working scale; this and the next two broadcast to `fitted`
    scale: np.ndarray
    size: np.ndarray
    # (S,), if the size was estimated: normal scores are then stretched to those of Student's t.
    df: np.ndarray | None = None

    def _flat(self, values: np.ndarray | float) -> np.ndarray:
        return np.broadcast_to(values, self.fitted.shape).ravel()

    @cached_property
    def _cells(self) -> tuple[np.ndarray, ...]:
        return tuple(self._flat(a) for a in (self.fitted, self.loc, self.scale, self.size))

    def mean(self) -> np.ndarray:
        return self.fitted

    def _probability(self, y: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Return P(Y <= y) at flat positions, integrating over the narrower source of error."""
        from scipy.special import ndtr

        outcome = self.outcome
        _, loc, scale, size = (values[at] for values in self._cells)
        width = outcome.width(y, size)
        route = (scale > 0).astype(np.int8) + (scale > np.minimum(width, 1.0) / 2)
        route += scale > 1.5 * width
        result = np.zeros(len(y))
        for number, n_nodes in enumerate((1, 5, 20, 12)):
            part = np.flatnonzero(route == number)
            if not len(part):
                continue
            value, centre, spread, sizes = y[part], loc[part], scale[part], size[part]
            total = np.zeros(len(part))
            for node, weight in _normal_rule(n_nodes):
                if number < 3:
                    mean = outcome.mean_at(centre + spread * node)
                    total += weight * outcome.cdf(value, mean, sizes)
                else:
                    threshold = outcome.threshold(value, ndtr(node), sizes)
                    total += weight * ndtr((threshold - centre) / spread)
            result[part] = total
        return result

    def quantile(self, p: np.ndarray) -> np.ndarray:
        shape = (len(p), *self.fitted.shape)
        scores = np.clip(standard_quantile(p, self.df), -_FARTHEST, _FARTHEST)
        scores, result = np.broadcast_to(scores, shape).ravel(), np.empty(np.prod(shape))
        with np.errstate(all="ignore"):
            for first in range(0, len(result), _CHUNK):
                some = np.arange(first, min(first + _CHUNK, len(result)))
                which, cells = np.divmod(some, self.fitted.size)
                result[some] = self._invert(p[which], scores[some], cells)
        return result.reshape(shape) / self.outcome.units(self.size)

    def _invert(self, p: np.ndarray, scores: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Return one quantile for each of some flat positions."""
        fitted, _, scale, size = (values[cells] for values in self._cells)
        guess = self.outcome.guess(scores, fitted, scale, size)

        def cdf(y: np.ndarray, at: np.ndarray) -> np.ndarray:
            return self._probability(y, cells[at])

        if self.outcome.is_discrete:
            return least_whole(cdf, p, guess)
        width = np.hypot(scale, self.outcome.width(guess, size))
        return np.where(np.isinf(size), fitted, positive_root(cdf, scores, guess, width))

    def cdf(self, x: np.ndarray, strict: bool = False) -> np.ndarray:
        from scipy.special import ndtri, stdtr

        shape = np.broadcast_shapes(np.shape(x), self.fitted.shape)
        if shape != self.fitted.shape:
            return replace(self, fitted=np.broadcast_to(self.fitted, shape)).cdf(x, strict)
        fitted, _, _, size = self._cells
        y = self._flat(x * self.outcome.units(self.size))
        if self.outcome.is_discrete:
            # A share times its trials is whole only up to rounding.
            y = np.ceil(y - 1e-9) - 1 if strict else np.floor(y + 1e-9)
        result = np.where(np.isnan(y + fitted), np.nan, y > 0)
        at = np.flatnonzero(np.isfinite(y + fitted) & (y >= 0))
        with np.errstate(all="ignore"):
            result[at] = self._probability(y[at], at).clip(0.0, 1.0)
        if self.df is None:
            return result.reshape(self.fitted.shape)
        is_past = y > fitted * (1 + 1e-12) if strict else y >= fitted * (1 - 1e-12)
        result = np.where(np.isinf(size), is_past, result).reshape(self.fitted.shape)
        return stdtr(self.df[:, None], ndtri(result))
