"""Models as maps from arrays to arrays, for a whole block of series."""
