"""Batched linear algebra on blocks of series."""

from tslm.linalg.design import Design, Slab
from tslm.linalg.least_squares import Solution, solve, solve_moments
from tslm.linalg.moments import Centred, Moments

__all__ = ["Centred", "Design", "Moments", "Slab", "Solution", "solve", "solve_moments"]
