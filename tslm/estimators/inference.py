"""Tests and limits for coefficients, from their estimates and standard errors."""

from __future__ import annotations

import numpy as np

from tslm.distributions import standard_quantile


def wald_columns(
    estimate: np.ndarray, std_error: np.ndarray, df: np.ndarray | None, conf_level: float | None
) -> dict[str, np.ndarray]:
    """Return the columns of `tidy()` for values (S, m): t tests on `df` (S,), or else z tests."""
    from scipy.special import ndtr, stdtr

    statistic = estimate / np.where(std_error > 0, std_error, np.nan)
    lower = -np.abs(statistic)
    columns = {
        "estimate": estimate,
        "std_error": std_error,
        "statistic": statistic,
        "p_value": 2 * (ndtr(lower) if df is None else stdtr(df[:, None], lower)),
    }
    if conf_level is not None:
        reach = std_error * standard_quantile(np.array([(1 + conf_level) / 2]), df)[0, 0]
        columns |= {"conf_low": estimate - reach, "conf_high": estimate + reach}
    return columns


def criteria(log_lik: np.ndarray, n_parameters: np.ndarray, n: np.ndarray) -> dict[str, np.ndarray]:
    """Return AIC, AICc and BIC. As in fable, they omit the constant n (1 + log 2 pi)."""
    misfit = -2 * log_lik - n * (1 + np.log(2 * np.pi))
    aic = misfit + 2 * n_parameters
    spare = n - n_parameters - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        aicc = np.where(spare > 0, aic + 2 * n_parameters * (n_parameters + 1) / spare, np.inf)
        return {"AIC": aic, "AICc": aicc, "BIC": misfit + n_parameters * np.log(n)}


def normal_log_lik(rss: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Return the maximised log likelihood of n independent normal errors."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return -n / 2 * (1 + np.log(2 * np.pi * rss / n))
