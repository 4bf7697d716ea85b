"""Keeps users' text from being run as a formula when a spreadsheet opens a CSV file."""

from __future__ import annotations

import re

# Apostrophes already there are counted in, so that guarding can always be undone.
_FORMULA = re.compile(r"'*+(?![-+][0-9]+(?:\.[0-9]+)?\Z)\s*[-+=@]")


def guarded(text: str) -> str:
    """Put an apostrophe before text that starts as a formula does."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """Undo `guarded`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text
