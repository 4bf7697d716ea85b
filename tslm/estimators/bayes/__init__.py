"""Bayesian regression: log densities in NumPy, sampled by nutpie."""
