"""Charts. Importing any module here loads matplotlib, so callers import them when drawing."""
