"""Choosing among many least-squares models: all subsets, stepwise, and the knots of a trend."""
