"""The verbs of models with effects by group, and of Bayesian models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd

from tslm.api.base import TableBase
from tslm.tables.fits import inference


def _level(conf_level: float) -> float:
    return inference(conf_level, None, None).conf_level or 0.95


class HierarchicalVerbs(TableBase):
    """Effects by group, and posterior draws. Models that lack them are left out of the results."""

    def random_effects(self, conf_level: float | None = None) -> pd.DataFrame:
        """Return each group's departures from the fixed coefficients.

        Args:
            conf_level: Adds `conf_low` and `conf_high`, as at 0.95.

        Returns:
            `group level term estimate std_error`: the grouping column's name, its value, and the
            predicted effect (for `BayesLM`, the posterior mean).
        """
        from tslm.tables.hierarchical import random_effects

        return random_effects(self._fits, inference(conf_level, None, None).conf_level)

    def variance_components(self) -> pd.DataFrame:
        """Return the variance of each effect among groups, then that of the errors.

        Returns:
            `group term variance std_dev correlation`. The last row's group is "Residual". The
            correlation is with the first effect of the same `(x | g)` term, `correlation_2` with
            the second, and so on.
        """
        from tslm.tables.hierarchical import variance_components

        return variance_components(self._fits)

    def plot_random_effects(
        self, group: str | None = None, conf_level: float = 0.95, ax: Any = None
    ) -> Any:
        """Draw each group's effects with their intervals, in order of size.

        Args:
            group: The grouping column to draw, if there are several; by default all.
            conf_level: The level of the intervals.
            ax: Axes to draw on, one for each effect.

        Returns:
            The Axes, or an array of them for several effects.
        """
        from tslm.plots.random_effects import plot_random_effects

        return plot_random_effects(self._fits, group, _level(conf_level), ax)

    def posterior(self, predictive: bool = False, log_likelihood: bool = False) -> Any:
        """Return the draws of one `BayesLM` fit in ArviZ's container, named as in `tidy()`.

        Args:
            predictive: Whether to add replicates of the data, for `arviz.plot_ppc` and the like.
            log_likelihood: Whether to add each row's, for `arviz.loo`.

        Returns:
            An `InferenceData`, or with ArviZ 1 a `DataTree`. Outcomes are on the model's scale.
        """
        from tslm.tables.posterior import Sampled, container

        return container(Sampled.only(self._fits, "posterior()"), predictive, log_likelihood)

    def plot_posterior(
        self,
        kind: str = "trace",
        terms: str | Sequence[str] | None = None,
        conf_level: float = 0.95,
        ax: Any = None,
    ) -> Any:
        """Draw the posterior of one `BayesLM` fit.

        Args:
            kind: "trace", "pair", "forest", "autocorrelation", or "predictive" to set replicates
                of the data beside the data.
            terms: The parameters to draw, named as in `tidy()`; by default the first few.
            conf_level: The level of highest-density intervals.
            ax: Axes to draw on, as many as the plot has.

        Returns:
            The Axes, or an array of them.
        """
        from tslm.plots.posterior import plot_posterior

        return plot_posterior(self._fits, kind, terms, _level(conf_level), ax)
