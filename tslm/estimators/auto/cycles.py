"""Fixed waves for long seasons. They follow the local clock, and are shrunk band by band."""

from __future__ import annotations

import numpy as np

from tslm.data import Calendar
from tslm.estimators.auto.priors import Prior

_SLAB_VALUES = 2_000_000


def wave_bands(prior: Prior) -> tuple[np.ndarray, np.ndarray]:
    """Return each wave's band, and the span that a series needs to be given it; each (w,)."""
    bands = [(band, cycle.least_span) for cycle in prior.cycles for band in cycle.bands]
    sizes = np.array([2 * len(band) for band, _ in bands], dtype=np.intp)
    return np.arange(len(bands)).repeat(sizes), np.array([span for _, span in bands]).repeat(sizes)


def waves(prior: Prior, calendar: Calendar, steps: np.ndarray) -> np.ndarray:
    """Return the cosines and sines at some steps, (*steps.shape, w)."""
    columns = [np.empty((*steps.shape, 0))]
    for cycle in prior.cycles:
        turns, inverse = np.unique(calendar.phase(steps) % cycle.period, return_inverse=True)
        angles = np.outer(turns * (2 * np.pi / cycle.period), np.concatenate(cycle.bands))
        table = np.exp(1j * angles).view(np.float64)
        columns.append(table[inverse.reshape(steps.shape)])
    return np.concatenate(columns, axis=-1)


def cycle_values(
    prior: Prior, calendar: Calendar, steps: np.ndarray, coef: np.ndarray
) -> np.ndarray:
    """Return the waves' sum, (S, R, T), at steps (S, T), for coefficients (S, R, w)."""
    values = np.zeros((*coef.shape[:2], steps.shape[1]))
    if coef.any():
        length = max(1, _SLAB_VALUES // coef[:, 0].size)
        for start in range(0, steps.shape[1], length):
            slab = slice(start, start + length)
            values[..., slab] = coef @ waves(prior, calendar, steps[:, slab]).swapaxes(1, 2)
    return values
