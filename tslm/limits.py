"""Size limits, set well above real use, past which a request is refused at once.

docs/limits.md states each of them.
"""

from __future__ import annotations

from tslm.errors import LimitError

# Formulas and models.
FORMULA_CHARACTERS = 100_000
FORMULA_DEPTH = 50
DESIGN_COLUMNS = 5_000
SPLINE_COLUMNS = 200
POLYNOMIAL_DEGREE = 30
NESTED_DIFFERENCES = 8
AUTOREGRESSIVE_ORDER = 100
QUANTILES = 1_000
# The sums of squares of larger values overflow.
MAGNITUDE = 1e150

# Forecasts.
HORIZON = 1_000_000
FORECAST_ROWS = 100_000_000
SIMULATED_VALUES = 200_000_000
SCENARIOS = 1_000_000

# Searches. The values are candidates times rows of data.
SEARCH_CANDIDATES = 50_000_000
SEARCH_TABLE_ROWS = 5_000_000
VALIDATED_VALUES = 100_000_000_000
TESTED_VALUES = 10_000_000_000
KNOTS = 30

# Partial autocorrelations cost the square of the lags; Breusch-Godfrey holds order times rows.
ACF_LAGS = 50_000
LAGGED_VALUES = 100_000_000
# White's test is NaN when it would need more squares and cross products than this.
WHITE_COLUMNS = 1_000

SAVED_BYTES = 8 * 2**30


def check(size: int | float, limit: int, what: str, advice: str) -> None:
    """Refuse `size` if it is over `limit`; `what` names the things counted, in the plural."""
    if size > limit:
        shown = f"{int(size):,}" if size < 10**18 else "over 10^18"
        raise LimitError(f"This needs {shown} {what}; the limit is {limit:,}. {advice}")
