"""The predictors' and the waves' coefficients, by generalised least squares on the whole history.

The history is cut into runs, each with a level of its own, so that one small whitener serves a
series of any length.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tslm.estimators.auto.cycles import cycle_values, wave_bands, waves
from tslm.estimators.auto.history import History
from tslm.estimators.auto.members import run_whitener
from tslm.estimators.auto.priors import LONGEST_REACH, Prior
from tslm.estimators.auto.scales import NAMES
from tslm.estimators.auto.whitening import correlation_root, groups_of, whiten
from tslm.linalg.factor import diagonal, invert_gram

_CHUNK_VALUES = 2_000_000
_SHORTEST_RUN = 48
# The member was chosen to suit these very rows, which flatters it by about this many of them.
_CHOICE_ROWS = 8
_SHRINKING_ROUNDS = 8
_R = len(NAMES)


@dataclass(frozen=True)
class Regression:
    """Coefficients on every scale."""

    coef: np.ndarray  # (S, R, k)
    wave_coef: np.ndarray  # (S, R, w)
    kept: np.ndarray  # (S, k) bool
    root: np.ndarray  # (S, k, k): times its transpose and sigma squared, the covariance of `coef`
    sigma: np.ndarray  # (S, R)
    df: np.ndarray  # (S,): the rows left over
    spent: np.ndarray  # (S, 2): the shares of the rows spent on predictors and on waves

    def explained(
        self, prior: Prior, history: History, slots: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the predictors' and the waves' part, each (S, R, n), at slots (S, n)."""
        series = np.arange(len(slots))[:, None]
        cycles = cycle_values(prior, history.calendar, history.steps[series, slots], self.wave_coef)
        return self.coef @ history.x[series, slots].swapaxes(1, 2), cycles


def regress(prior: Prior, history: History, member: np.ndarray, scale: np.ndarray) -> Regression:
    """Fit each series with one member's errors. Waves are shrunk as is best on one scale."""
    count, _, k = history.x.shape
    bands, least_span = wave_bands(prior)
    has_wave = np.minimum(history.span, LONGEST_REACH)[:, None] >= least_span
    width = k + len(bands)
    coef, kept = np.zeros((count, _R, width)), np.ones((count, k), dtype=bool)
    root, sigma, spent = np.zeros((count, k, k)), np.zeros((count, _R)), np.zeros((count, 2))
    df = history.used.sum(axis=1) - 1.0
    needy = np.flatnonzero(has_wave.any(axis=1) | (k > 0))
    size = max(1, _CHUNK_VALUES // (width + _R) ** 2)
    for some, stride in _batches(prior, history, needy, size):
        products, rows = _products(prior, history.take(some), member[some], stride)
        gram, cross = products[:, _R:, _R:], products[:, _R:, :_R]
        squares = np.einsum("sjj->sj", products[:, :_R, :_R])
        own = gram[:, :k, :k].transpose(1, 2, 0)
        if k:
            kept[some] = invert_gram(own, 1e-11 * diagonal(own))[1].T
        is_free = np.concatenate([kept[some], has_wave[some]], axis=1)
        chosen = np.arange(len(some)), scale[some]
        target = cross.swapaxes(1, 2)[chosen]
        inverse, freedom = _shrunk_inverse(gram, target, squares[chosen], rows, is_free, bands)
        solved = inverse @ cross
        left = squares - np.einsum("sjr,sjr->sr", solved, 2 * cross - gram @ solved)
        coef[some] = solved.swapaxes(1, 2)
        used_up = np.column_stack([freedom[:, :k].sum(axis=1), freedom[:, k:].sum(axis=1)])
        spent[some], df[some] = used_up / rows.clip(1)[:, None], rows - used_up.sum(axis=1)
        left = np.where(left > 1e-14 * squares, left, 0.0)
        spare = df[some, None].clip(1)
        sigma[some] = np.sqrt(left * stride / spare * (1 + _CHOICE_ROWS / spare))
        spread, lower = correlation_root(inverse[:, :k, :k])
        root[some] = spread[..., None] * lower
    return Regression(coef[..., :k], coef[..., k:], kept, root, sigma, df, spent)


def _batches(
    prior: Prior, history: History, series: np.ndarray, size: int
) -> Iterator[tuple[np.ndarray, int]]:
    """Yield at most `size` series at a time, with the widest stride that keeps runs long."""
    rows = (history.used & (history.ages < LONGEST_REACH))[series].sum(axis=1)
    choice = np.searchsorted(prior.strides[1:], rows / _SHORTEST_RUN, side="right")
    for group in groups_of(choice):
        for start in range(0, len(group), size):
            yield series[group[start : start + size]], prior.strides[choice[group[0]]]


def _products(
    prior: Prior, history: History, member: np.ndarray, stride: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the whitened cross products of responses, predictors and waves, and their rows."""
    length = prior.run
    owner, slots = _runs(history, length, stride)
    z, width = history.z, _R + history.x.shape[2] + len(wave_bands(prior)[0])
    products = np.zeros((len(member), width, width))
    size = max(1, _CHUNK_VALUES // (width * length))
    for group in groups_of(member[owner]):
        whitener = run_whitener(prior, int(member[owner[group[0]]]), length, stride)
        for start in range(0, len(group), size):
            runs = group[start : start + size]
            at = owner[runs, None], slots[runs]
            columns = [
                z[at[0], :, at[1]],
                history.x[at],
                waves(prior, history.calendar, history.steps[at]),
            ]
            values = np.concatenate(columns, axis=2).swapaxes(1, 2)
            for chunk in whiten(whitener, values, slots[runs] >= 0):
                errors, owners = chunk.errors[0], owner[runs[chunk.series]]
                firsts = np.flatnonzero(np.diff(owners, prepend=-1))
                products[owners[firsts]] += np.add.reduceat(errors @ errors.swapaxes(1, 2), firsts)
    rows = np.bincount(owner, (slots >= 0).sum(axis=1) - 1, len(member))
    # Interleaved runs largely repeat one another, so together they count as one.
    return products / stride, rows


def _runs(history: History, length: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each run's series, (B,) ascending, and its slots, (B, length), -1 where missing."""
    ages = history.ages
    series, slot = np.nonzero(history.used & (ages < LONGEST_REACH))
    place, offset = np.divmod(ages[series, slot], stride)
    stretch, place = np.divmod(place, length - 1)
    number = stretch * stride + offset
    # Neighbouring runs share a step, or a shift of level just there would go unseen.
    shared = np.flatnonzero((place == 0) & (stretch > 0))
    series, slot = np.append(series, series[shared]), np.append(slot, slot[shared])
    number = np.append(number, number[shared] - stride)
    place = np.append(place, np.full(len(shared), length - 1))
    most = int(number.max()) + 1
    labels, run = np.unique(series * most + number, return_inverse=True)
    slots = np.full((len(labels), length), -1)
    slots[run, place] = slot
    return labels // most, slots


def _shrunk_inverse(
    gram: np.ndarray,
    cross: np.ndarray,
    squares: np.ndarray,
    rows: np.ndarray,
    is_free: np.ndarray,
    bands: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Invert Gram matrices under a ridge on the waves, sized by MacKay's evidence updates.

    Returns the inverses, zero for columns that are not free, and each column's degrees of freedom.
    """
    width = gram.shape[1]
    k, eye = width - len(bands), np.eye(width)
    in_band = bands[:, None] == np.unique(bands)
    size = np.einsum("sjj->sj", gram)
    # Waves share one unit, so that a wave that the data cannot see stays at zero.
    band_size = (size[:, k:] @ in_band / in_band.sum(axis=0))[:, bands]
    size = np.concatenate([size[:, :k], band_size], axis=1)
    unit = is_free / np.sqrt(np.where(size > 0, size, 1.0))
    gram, cross = gram * unit[:, None] * unit[..., None], cross * unit
    ridge = np.where(is_free, 0.0, 1.0)
    ridge[:, k:] += 0.01
    for remaining in range(_SHRINKING_ROUNDS if len(bands) else 0, -1, -1):
        inverse = np.linalg.inv(gram + eye * ridge[:, None])
        freedom = (1 - ridge * np.einsum("sjj->sj", inverse)) * is_free
        if remaining:
            coef = np.einsum("sjk,sk->sj", inverse, cross)
            left = (squares - ((cross + ridge * coef) * coef).sum(axis=1)).clip(0)
            variance = left / np.maximum(rows - freedom.sum(axis=1), rows / 4).clip(1)
            wanted = variance[:, None] * (freedom[:, k:] @ in_band)
            found = coef[:, k:] ** 2 @ in_band
            ratio = wanted / np.maximum(found, 1e-6 * wanted).clip(1e-200)
            ridge[:, k:] = np.where(is_free[:, k:], ratio[:, bands].clip(1e-8), 1.0)
    return inverse * unit[:, None] * unit[..., None], freedom
