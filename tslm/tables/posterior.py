"""The draws of one Bayesian fit, labelled for ArviZ and for plots."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tslm import limits
from tslm.distributions import Shocks
from tslm.errors import FitError, TslmError, counted
from tslm.estimators.base import NotApplicable
from tslm.estimators.bayes import adapter
from tslm.estimators.bayes.estimate import BayesFit
from tslm.estimators.bayes.estimator import Bayes
from tslm.estimators.bayes.predictive import as_future
from tslm.estimators.inputs import Future
from tslm.fitting import Fits, View


@dataclass(frozen=True)
class Sampled:
    """One posterior beside its data. Outcomes are on the model's scale, for the rows used."""

    view: View
    estimate: BayesFit

    @classmethod
    def only(cls, fits: Fits, verb: str) -> Sampled:
        """Find the one posterior among some models."""
        found = [fit for fit in fits.values() if isinstance(fit.program.plan.estimator, Bayes)]
        if not found:
            text = next(iter(fits.values())).program.plan.text
            raise NotApplicable(f"{verb} does not apply to {text}. It needs BayesLM.")
        blocks = [(fit, block) for fit in found for block in fit.blocks]
        if not blocks:
            raise FitError(f"There is no posterior, as the fit failed: {found[0].reasons[0]}.")
        if len(blocks) > 1:
            raise TslmError(
                f"{verb} takes one posterior, and this table has {counted(len(blocks), 'fit')} of "
                "BayesLM. Choose a model and a series with select()."
            )
        fit, block = blocks[0]
        assert isinstance(block.estimate, BayesFit)
        return cls(fit.view(block), block.estimate)

    @property
    def observed(self) -> np.ndarray:
        """The response, (n,)."""
        sample = self.view.sample
        return sample.y[np.broadcast_to(sample.used, sample.y.shape)]

    @cached_property
    def _rows(self) -> Future:
        return as_future(self.view.sample)

    def _line(self, picks: np.ndarray) -> tuple[np.ndarray, np.ndarray, Shocks]:
        size, posterior = len(picks) * len(self.observed), self.estimate.posterior
        limits.check(4 * size, limits.SIMULATED_VALUES, "simulated values", "Lower draws=.")
        shocks = Shocks((0,), len(picks), n_independent=1)
        return posterior.line(self._rows, picks, shocks), posterior.scale(self._rows, picks), shocks

    def replicates(self, picks: np.ndarray) -> np.ndarray:
        """Simulate the response again, (len(picks), n), from some of the draws."""
        line, scale, shocks = self._line(picks)
        uniform = shocks.uniform("innovations", len(self.observed))
        return (line + scale * self.estimate.posterior.errors(uniform, picks))[:, 0, 0]

    def log_likelihood(self) -> np.ndarray:
        """Return each row's log density under each draw, (D, n)."""
        posterior = self.estimate.posterior
        line, scale, _ = self._line(np.arange(posterior.n_draws))
        return posterior.log_density(self.observed - line, scale)[:, 0, 0]


def container(sampled: Sampled, predictive: bool, log_likelihood: bool) -> Any:
    """Return ArviZ's container."""
    posterior, response = sampled.estimate.posterior, sampled.view.program.response.name
    draws = {_variable(name): values for name, values in sampled.estimate.parameters().items()}
    response = _variable(response) + "_" * (response in draws)
    dims = {response: [".row"]}
    coords: dict[str, list[object]] = {}
    for effects in posterior.effects:
        labels, group = effects.labels, _variable(effects.labels.name)
        name, axes = f"effects[{group}]", [f"{group}_level", f"{group}_term"]
        draws[name], dims[name] = effects.values[0], axes
        coords |= {axes[0]: list(labels.levels), axes[1]: list(labels.effects)}
    groups = {
        "posterior": draws,
        "sample_stats": {"diverging": posterior.diverging[0], "energy": posterior.energy[0]},
    }
    if predictive:
        everything = np.arange(posterior.n_draws)
        groups["posterior_predictive"] = {response: sampled.replicates(everything)}
    if log_likelihood:
        groups["log_likelihood"] = {response: sampled.log_likelihood()}
    groups = {
        group: {name: posterior.by_chain(values).copy() for name, values in arrays.items()}
        for group, arrays in groups.items()
    }
    return adapter.container(groups | {"observed_data": {response: sampled.observed}}, dims, coords)


def _variable(name: str) -> str:
    """Avoid a slash, which xarray reads as a path, and the names of ArviZ's own axes."""
    return name.replace("/", "÷") + "_" * (name in ("chain", "draw"))
