"""Autocorrelations of many series, pairing values by time across gaps, and the tests on them."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tslm.errors import TslmError, whole_number

# Past this many lags, a Fourier transform beats direct sums.
_DIRECT_LAGS = 160
# Gaps are filled with zeros while that makes a series at most this many times longer.
_MOST_PADDING = 4


def autocorrelations(values: np.ndarray, steps: np.ndarray, lags: int) -> np.ndarray:
    """Return autocorrelations at lags 1 to `lags`, (S, lags), as R's `acf(na.action = na.pass)`.

    A lag without a pair of values, or a series that does not vary, gives NaN.

    Args:
        values: (S, T), NaN where there is none.
        steps: Each slot's time, (1|S, T), increasing along a row.
        lags: The longest lag.
    """
    present = ~np.isnan(values)
    is_complete = bool(present.all())
    if not is_complete:
        values = np.where(present, values, 0.0)
    n = np.maximum(np.count_nonzero(present, axis=1), 1)
    mean = values.sum(axis=1) / n
    centred = values - mean[:, None]
    if not is_complete:
        centred *= present
    variance = np.einsum("st,st->s", centred, centred) / n
    variance = np.where(variance > (1e-14 * mean) ** 2, variance, np.nan)
    mask = present[:1] if is_complete and len(steps) == 1 else present
    pairs = np.rint(_lagged_products(mask.astype(np.float64), steps, lags))
    divisor = np.where(pairs > 0, pairs + np.arange(1, lags + 1), np.nan)
    return np.clip(_lagged_products(centred, steps, lags) / divisor / variance[:, None], -1.0, 1.0)


def partial_autocorrelations(acf: np.ndarray) -> np.ndarray:
    """Turn autocorrelations (S, lags) into partial ones, by the Durbin-Levinson recursion."""
    partial, coef = np.empty_like(acf), np.zeros_like(acf)
    unexplained = np.ones(len(acf))
    for lag in range(acf.shape[1]):
        earlier = coef[:, :lag]
        new = acf[:, lag] - np.einsum("sj,sj->s", earlier[:, ::-1], acf[:, :lag])
        new /= np.where(unexplained > 1e-14, unexplained, np.nan)
        # With gaps, the autocorrelations need not be those of any process.
        new[np.abs(new) > 1 + 1e-9] = np.nan
        earlier -= new[:, None] * earlier[:, ::-1]
        partial[:, lag] = coef[:, lag] = new
        unexplained *= 1 - new**2
    return partial


def _lagged_products(values: np.ndarray, steps: np.ndarray, lags: int) -> np.ndarray:
    """Sum the products of finite values (S, T) that are 1 to `lags` steps apart, (S, lags)."""
    if not values.size or not lags:
        return np.zeros((len(values), lags))
    grid = _on_grid(values, steps, lags)
    return _sparse_products(values, steps, lags) if grid is None else _grid_products(grid, lags)


def _on_grid(values: np.ndarray, steps: np.ndarray, reach: int) -> np.ndarray | None:
    """Fill gaps with zeros in values (S, T), or return None if they are mostly gaps.

    A gap longer than `reach` is shortened to one that still separates its two sides.
    """
    strides = np.clip(np.diff(steps, axis=1), 1, reach + 1)
    if (strides == 1).all():
        return values
    places = np.zeros(steps.shape, dtype=np.intp)
    np.cumsum(strides, axis=1, out=places[:, 1:])
    width = int(places[:, -1].max()) + 1
    if width > _MOST_PADDING * steps.shape[1]:
        return None
    grid = np.zeros((len(values), width))
    if len(steps) == 1:
        grid[:, places[0]] = values
    else:
        np.put_along_axis(grid, places, values, axis=1)
    return grid


def _grid_products(grid: np.ndarray, lags: int) -> np.ndarray:
    n_series, width = grid.shape
    sums, reach = np.zeros((n_series, lags)), min(lags, width - 1)
    if reach > _DIRECT_LAGS:
        from scipy import fft

        size = fft.next_fast_len(width + reach, real=True)
        spectrum = fft.rfft(grid, size)
        sums[:, :reach] = fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[:, 1 : reach + 1]
    elif reach:
        padded = np.concatenate([grid[:, 1:], np.zeros((n_series, reach))], axis=1)
        later = sliding_window_view(padded, width, axis=1)
        sums[:, :reach] = (later[:, :, None] @ grid[:, None, :, None])[:, :, 0, 0]
    return sums


def _sparse_products(values: np.ndarray, steps: np.ndarray, lags: int) -> np.ndarray:
    """Pair each slot with the next, the one after and so on, until all are too far apart."""
    sums = np.zeros(len(values) * lags)
    for apart in range(1, min(lags + 1, values.shape[1])):
        lag = np.broadcast_to(steps[:, apart:] - steps[:, :-apart], values[:, apart:].shape)
        series, slot = np.nonzero((lag > 0) & (lag <= lags))
        if not len(series):
            break
        products = values[series, slot] * values[series, slot + apart]
        sums += np.bincount(series * lags + lag[series, slot] - 1, products, len(sums))
    return sums.reshape(len(values), lags)


def portmanteau(
    values: np.ndarray, steps: np.ndarray, lag: np.ndarray, dof: np.ndarray, ljung: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return the Ljung-Box or else the Box-Pierce statistic, and its p-value, each (S,).

    `lag` and `dof` are (S,). A lag at which gaps leave no pair of values is left out, with its
    degree of freedom. A series with no more than `lag` values gives NaN.
    """
    from scipy.special import chdtrc

    n = values.shape[1] - np.count_nonzero(np.isnan(values), axis=1)
    lag = np.where(lag < n, lag, 0)
    lags = np.arange(1, lag.max(initial=0) + 1)
    acf = autocorrelations(values, steps, len(lags))
    counts = (lags <= lag[:, None]) & ~np.isnan(acf)
    squares = np.where(counts, acf**2, 0.0)
    if ljung:
        squares *= (n[:, None] + 2) / np.maximum(n[:, None] - lags, 1)
    statistic = np.where(counts.any(axis=1), n * squares.sum(axis=1), np.nan)
    df = counts.sum(axis=1) - dof
    return statistic, np.where(df > 0, chdtrc(np.maximum(df, 1), statistic), np.nan)


def default_lag(n: np.ndarray, period: int, dof: np.ndarray | int = 0) -> np.ndarray:
    """Return two seasons, or else 10, but at most n/5 and enough to leave a degree of freedom."""
    return np.maximum(np.minimum(2 * period if period > 1 else 10, n // 5), dof + 1)


def checked_lag(lag: object, n: int, argument: str) -> int | None:
    """Check a lag, if one is given, against the rows of the longest series."""
    number = None if lag is None else whole_number(lag, argument)
    if number is not None and number >= n:
        raise TslmError(
            f"{argument} must be less than the number of values, {n:,}; got {number:,}."
        )
    return number


def checked_dof(dof: object, lag: int | None) -> int:
    """Check the degrees of freedom to subtract."""
    number = whole_number(dof, "dof", least=0)
    if lag is not None and number >= lag:
        raise TslmError(f"dof={number} leaves nothing to test at lag={lag}. Use a longer lag.")
    return min(number, 2**62)
