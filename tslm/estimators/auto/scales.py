"""The three scales that a series is modelled on: raw, square root and log."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

NAMES = ("raw", "sqrt", "log")
RAW, ROOT, LOG = range(3)
POWERS = np.array([1.0, 0.5, 0.0])
_LARGEST_LOG = 200.0


def forward(scale: int, u: np.ndarray) -> np.ndarray:
    """Apply a Box-Cox transformation. What lies below its range becomes minus infinity."""
    if scale == RAW:
        return u - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(u < 0, -np.inf, 2 * np.sqrt(u) - 2 if scale == ROOT else np.log(u))


def inverse(scale: int, z: np.ndarray) -> np.ndarray:
    """Undo `forward`."""
    if scale == RAW:
        return z + 1
    return np.maximum(z / 2 + 1, 0.0) ** 2 if scale == ROOT else np.exp(np.minimum(z, _LARGEST_LOG))


@dataclass(frozen=True)
class Units:
    """Each series in relative terms, u = (y + shift) / unit. Arrays are (S, 1)."""

    unit: np.ndarray
    shift: np.ndarray  # lifts a series that has zeros, so that it has a log
    floor: np.ndarray  # the least y that may be forecast, or minus infinity
    may_bend: bool = True  # whether the root and the log are candidates

    @classmethod
    def of(cls, y: np.ndarray, used: np.ndarray, floor: np.ndarray, may_bend: bool) -> Units:
        """Choose units for values (S, T), which are zero where not used."""
        size = np.abs(y).sum(axis=1, keepdims=True) / used.sum(axis=1, keepdims=True).clip(1)
        least = np.min(y, axis=1, keepdims=True, where=used, initial=np.inf)
        step = np.min(y, axis=1, keepdims=True, where=y > 0, initial=np.inf)
        shift = np.where((least == 0) & (size > 0), np.maximum(step / 2, size / 4), 0.0)
        return cls(np.where(size > 0, size + shift, 1.0), shift, floor, may_bend)

    def relative(self, y: np.ndarray) -> np.ndarray:
        """Carry values (..., S, T) from y to u."""
        return (y + self.shift) / self.unit

    def absolute(self, u: np.ndarray) -> np.ndarray:
        """Carry values (..., S, T) from u to y, stopping at the floor."""
        return np.maximum(u * self.unit - self.shift, self.floor)


def on_scales(u: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """Return values (S, T) on every scale, (S, R, T). A series that is not positive stays raw."""
    raw, safe = forward(RAW, u), np.where(is_positive[:, None], u, 1.0)
    bent = [np.where(is_positive[:, None], forward(scale, safe), raw) for scale in (ROOT, LOG)]
    return np.stack([raw, *bent], axis=1)


def from_scales(scale: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Return u for values z, each on the scale that `scale` gives it; the two broadcast."""
    return np.choose(scale, [inverse(each, z) for each in (RAW, ROOT, LOG)])
