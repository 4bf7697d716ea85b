"""Fit a generalised linear model to a block, and say why a series cannot be fitted."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from tslm.errors import listed
from tslm.estimators.base import Estimator, Fitted
from tslm.estimators.common import (
    no_spare_rows,
)
from tslm.estimators.glm.estimate import GeneralisedFit
from tslm.estimators.glm.newton import Status, first_guess, maximise
from tslm.estimators.glm.problem import Problem
from tslm.estimators.glm.theta import maximise_with_theta
from tslm.estimators.inputs import Sample
from tslm.linalg import solve


@dataclass(frozen=True)
class Generalised(Estimator):
    """Maximum likelihood for one family and link, given by name."""

    family: str
    link: str

    takes_offset: ClassVar[bool] = True
    block_cells: ClassVar[int] = 60_000

    def fit(self, sample: Sample) -> Fitted:
        # Trial steps may leave the range of the mean; they are then refused by their deviance.
        with np.errstate(all="ignore"):
            return self._fit(sample)

    def _fit(self, sample: Sample) -> Fitted:
        problem = Problem.of(self.family, self.link, sample)
        has_theta = self.family == "negative_binomial"
        simple = replace(problem, family_name="poisson") if has_theta else problem
        start, kept = first_guess(simple)
        found, theta = maximise(simple, start), problem.theta[:, 0]
        if has_theta:
            found, theta = maximise_with_theta(problem, found)

        is_fitted = found.status == Status.CONVERGED
        coef = np.where(is_fitted[:, None], found.coef, 0.0)
        problem = replace(problem, theta=np.where(is_fitted, theta, np.inf)[:, None])
        final = replace(problem, weights=problem.weights * is_fitted[:, None])
        point = final.at(final.eta(coef))
        solution = solve(problem.design, *final.working(point))
        # Weights that vanish take a column's information with them.
        is_degenerate = is_fitted & (solution.rank < kept.sum(axis=1))
        estimate = GeneralisedFit.of(final, replace(solution, coef=coef), point)

        failures = {
            int(series): self._unfinished()
            for series in np.flatnonzero((found.status == Status.UNFINISHED) | is_degenerate)
        }
        separated = np.flatnonzero(found.status == Status.SEPARATED)
        if len(separated):
            reasons = self._separation(problem.take(separated), found.coef[separated], sample.names)
            failures |= dict(zip(separated.tolist(), reasons, strict=True))
        failures |= no_spare_rows(sample.n, kept)
        return Fitted(estimate, failures | self._unsuitable(problem, sample))

    def _unfinished(self) -> str:
        is_bounded = self.family != "gaussian" and self.link in ("identity", "sqrt", "inverse")
        advice = (
            f"the {self.link} link can give a mean of 0 or less, so try link='log'"
            if is_bounded
            else "try fewer terms or another link, and look for extreme values"
        )
        return f"the {self.family} fit did not converge; {advice}"

    def _separation(
        self, problem: Problem, directions: np.ndarray, names: tuple[str, ...]
    ) -> list[str]:
        """Word each series' separation, naming the columns whose coefficients run away."""
        used = problem.weights > 0
        sizes = problem.design.map(
            lambda slots, slab: (np.abs(slab.dense()) * used[:, slots, None]).max(1, keepdims=True)
        )
        reach = np.abs(directions) * sizes.max(axis=1)
        involved = reach > 1e-4 * reach.max(axis=1, keepdims=True)
        involved[:, : int(problem.design.intercept)] = False
        lowest = np.where(used, problem.y, np.inf).min(axis=1)
        is_constant = lowest == np.where(used, problem.y, -np.inf).max(axis=1)
        outcomes = "outcomes" if self.family == "binomial" else "zero counts"
        return [
            f"its response is always {value:g}, a case of complete separation, so the "
            f"{self.family} model has no finite estimates; it needs outcomes that vary"
            if constant
            else f"there is separation: some {outcomes} are predicted perfectly by "
            f"{listed(names[j] for j in np.flatnonzero(columns))}, so the estimates are "
            "infinite; drop or coarsen those terms, or use more data"
            for value, constant, columns in zip(lowest, is_constant, involved, strict=True)
        ]

    def _unsuitable(self, problem: Problem, sample: Sample) -> dict[int, str]:
        """Name the first response of each series that the family cannot have."""
        refused = sample.used & (problem.weights == 0)
        failures = {}
        for series in np.flatnonzero(refused.any(axis=1)):
            slot = refused[series].argmax()
            step = np.broadcast_to(sample.steps, refused.shape)[series, slot]
            failures[int(series)] = (
                f"its response is {sample.y[series, slot]:.10g} at {sample.calendar.label(step)}, "
                f"but a {self.family} response must be {problem.family.needs}"
            )
        return failures


def is_binomial(estimator: Estimator) -> bool:
    """Tell whether a model's outcomes are yes or no, or shares of trials."""
    return isinstance(estimator, Generalised) and estimator.family == "binomial"
