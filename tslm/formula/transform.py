"""The transformation between a response and the scale on which its model works."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tslm.formula.maps import Affine, Logit, Map, Parameter


@dataclass(frozen=True)
class Transform:
    """A chain of maps from the response y to u, the scale on which a model works."""

    maps: tuple[Map, ...]

    @property
    def is_affine(self) -> bool:
        """Whether u is a straight-line function of y, so that distributions keep their shape."""
        return all(isinstance(step, Affine) for step in self.maps)

    @property
    def increasing(self) -> np.ndarray | bool:
        """Whether u rises with y: one truth value, or an array of them."""
        rises = np.asarray(True)
        for step in self.maps:
            rises = rises == step.increasing
        return bool(rises.all()) if rises.all() or not rises.any() else rises

    def forward(self, y: np.ndarray) -> np.ndarray:
        """Return u. Past the domain, it is infinite on that side, so that tails are 0 or 1."""
        with np.errstate(all="ignore"):
            for step in self.maps:
                v = step.forward(y)
                if not isinstance(step, Affine) and np.isnan(v).any():
                    # Only a logit's domain has an upper end.
                    is_past_top = y > step.upper if isinstance(step, Logit) else False
                    is_above = np.equal(is_past_top, step.increasing)
                    v = np.where(np.isnan(v) & ~np.isnan(y), np.where(is_above, np.inf, -np.inf), v)
                y = v
        return y

    def inverse(self, u: np.ndarray) -> np.ndarray:
        """Return y; past the transformation's range, its limit."""
        with np.errstate(all="ignore"):
            for step in reversed(self.maps):
                u = step.inverse(u)
        return u

    def log_slope(self, y: np.ndarray) -> np.ndarray:
        """Return log |du/dy|, in the shape of y."""
        total = np.zeros(y.shape)
        with np.errstate(all="ignore"):
            for position, step in enumerate(self.maps, 1):
                total = total + step.log_slope(y)
                if position < len(self.maps):
                    y = step.forward(y)
        return total

    def mean(self, loc: np.ndarray, var: np.ndarray) -> np.ndarray:
        """Return the mean of y for a normal u: exact under a log, and else to second order."""
        curved = [i for i, step in enumerate(self.maps) if not isinstance(step, Affine)]
        if not curved:
            return self.inverse(loc)
        is_log = self.maps[curved[0]].is_log if len(curved) == 1 else False
        with np.errstate(all="ignore"):
            if not np.any(is_log):
                return self._second_order(loc, var)
            stretch: Parameter = 1.0
            for step in self.maps[curved[0] + 1 :]:
                stretch = stretch * step.inverse_derivatives(loc)[0]
            exact = self.inverse(loc + stretch * var / 2)
            return (
                exact if np.all(is_log) else np.where(is_log, exact, self._second_order(loc, var))
            )

    def _second_order(self, loc: np.ndarray, var: np.ndarray) -> np.ndarray:
        """Adjust to second order; integrate where that leaves the bulk of the distribution."""
        mean, scale = self._expansion(loc, var), np.sqrt(var)
        ends = self.inverse(loc - scale), self.inverse(loc + scale)
        is_astray = (mean < np.minimum(*ends)) | (mean > np.maximum(*ends))
        if any(isinstance(step, Logit) for step in self.maps):
            # Between two bounds the expansion fails early; a three-point rule shows where.
            outer = self.inverse(loc - 3**0.5 * scale) + self.inverse(loc + 3**0.5 * scale)
            rough = (outer + 4 * self.inverse(loc)) / 6
            is_astray |= np.abs(mean - rough) > 0.02 * np.abs(ends[1] - ends[0])
        if not is_astray.any():
            return mean
        from scipy.special import ndtri

        points = ndtri((np.arange(99) + 0.5) / 99)
        integral = sum(self.inverse(loc + scale * z) for z in points) / len(points)
        return np.where(is_astray & np.isfinite(integral), integral, mean)

    def _expansion(self, loc: np.ndarray, var: np.ndarray) -> np.ndarray:
        slope: Parameter = 1.0
        bend: Parameter = 0.0
        for step in reversed(self.maps):
            first, second = step.inverse_derivatives(loc)
            loc, slope, bend = step.inverse(loc), first * slope, second * slope**2 + first * bend
        return np.asarray(loc + bend * var / 2)
