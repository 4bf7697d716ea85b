"""Size limits, set well above real use, past which a request is refused at once."""

from __future__ import annotations

from tslm.errors import LimitError

FORMULA_CHARACTERS = 100_000
FORMULA_DEPTH = 50
DESIGN_COLUMNS = 5_000
HORIZON = 1_000_000
FORECAST_ROWS = 100_000_000
SIMULATED_VALUES = 200_000_000
SCENARIOS = 1_000_000
SEARCH_CANDIDATES = 50_000_000
SAVED_BYTES = 8 * 2**30


def check(size: int | float, limit: int, what: str, advice: str) -> None:
    """Refuse `size` if it is over `limit`; `what` names the things counted, in the plural."""
    if size > limit:
        shown = f"{int(size):,}" if size < 10**18 else "over 10^18"
        raise LimitError(f"This needs {shown} {what}; the limit is {limit:,}. {advice}")
