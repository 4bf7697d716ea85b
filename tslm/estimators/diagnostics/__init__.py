"""Tests and measures of residuals and designs, each for a whole block of series at once."""
