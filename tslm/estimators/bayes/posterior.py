"""The posterior draws of one fitting unit, and the outcomes that they imply.

Shapes: D draws, chain after chain; k columns; G groups with q effects each.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from tslm.distributions import Shocks
from tslm.estimators.bayes.parameters import sd_name
from tslm.estimators.inputs import Future
from tslm.estimators.mixed.effects import common_shocks, drawn_effects, group_normals
from tslm.estimators.mixed.groups import Labels, codes_and_columns

# Far outside the data a spread could overflow; this one can still be squared.
_LARGEST_LOG = 300.0


@dataclass(frozen=True)
class EffectDraws:
    """The effects of one factor's groups, and the root of their covariance."""

    labels: Labels
    values: np.ndarray  # (1, D, G, q)
    root: np.ndarray  # (1, D, q, q)

    @property
    def covariance(self) -> np.ndarray:
        """Draws of the population's covariance, (D, q, q)."""
        return self.root[0] @ self.root[0].swapaxes(1, 2)

    def parameters(self) -> dict[str, np.ndarray]:
        """Return draws of the standard deviations, and of the correlations within each term."""
        labels, covariance = self.labels, self.covariance
        spread = np.sqrt(np.einsum("djj->jd", covariance))
        named = {sd_name(labels.name, e): s for e, s in zip(labels.effects, spread, strict=True)}
        spread = np.where(spread > 0, spread, np.nan)
        for i, j in np.argwhere(np.triu(np.equal.outer(labels.term_of, labels.term_of), 1)):
            name = f"cor[{labels.effects[i]}, {labels.effects[j]} | {labels.name}]"
            named[name] = covariance[:, i, j] / (spread[i] * spread[j])
        return named

    def draw(
        self, picks: np.ndarray, shocks: Shocks, positions: np.ndarray, codes: np.ndarray
    ) -> np.ndarray:
        """Return some draws of some groups' effects; a new group's come from the population."""
        is_new = positions == len(self.labels.levels)
        effects = self.values[0][picks[:, None], np.where(is_new, 0, positions)]
        normals = group_normals(shocks, self.labels, codes[is_new])
        effects[:, is_new] = normals @ self.root[0, picks].swapaxes(1, 2)
        return effects


@dataclass(frozen=True)
class Posterior:
    """Draws of every parameter."""

    names: tuple[str, ...]
    coef: np.ndarray  # (1, D, k); 0 for a dropped column
    sigma_names: tuple[str, ...]
    sigma: np.ndarray  # (1, D, m): sigma itself, or the coefficients of its log
    nu: np.ndarray | None  # (1, D)
    effects: tuple[EffectDraws, ...]
    chains: int
    diverging: np.ndarray  # (1, D)
    energy: np.ndarray  # (1, D)

    @property
    def n_draws(self) -> int:
        """D, over all chains."""
        return self.coef.shape[1]

    @property
    def has_constant_spread(self) -> bool:
        """Whether sigma is one number."""
        return self.sigma_names == ("sigma",)

    def parameters(self) -> dict[str, np.ndarray]:
        """Return the draws, (D,), of each parameter but the groups' own effects."""
        named = dict(zip(self.names, self.coef[0].T, strict=True))
        named |= dict(zip(self.sigma_names, self.sigma[0].T, strict=True))
        if self.nu is not None:
            named["nu"] = self.nu[0]
        for effects in self.effects:
            named |= effects.parameters()
        return named

    def by_chain(self, values: np.ndarray) -> np.ndarray:
        """Split the leading axis of draws into (chains, draws)."""
        return values.reshape(self.chains, -1, *values.shape[1:])

    def pick(self, shocks: Shocks) -> np.ndarray:
        """Choose a draw for each simulated path."""
        shares = common_shocks(shocks).uniform("posterior", 1, mirrored=False).ravel()
        return (shares * self.n_draws).astype(np.intp)

    def line(self, future: Future, picks: np.ndarray, shocks: Shocks) -> np.ndarray:
        """Return the mean of a future's rows, (D, C, S, H), under the draws `picks`."""
        line = future.dot(self.coef[0, picks, None, None])
        for e, (codes, z) in zip(self.effects, codes_and_columns(future.groupings), strict=True):
            line = line + drawn_effects(e.labels, codes, z, partial(e.draw, picks, shocks))
        return line

    def scale(self, future: Future, picks: np.ndarray) -> np.ndarray:
        """Return the scale of the errors of a future's rows; it broadcasts to (D, C, S, H)."""
        sigma = self.sigma[0, picks, None, None]
        if future.spread is not None and not self.has_constant_spread:
            log_sigma = np.einsum("...hm,...m->...h", future.spread, sigma)
            sigma = np.exp(np.minimum(log_sigma, _LARGEST_LOG))
        return sigma if future.weights is None else sigma * future.weights**-0.5

    def errors(self, uniform: np.ndarray, picks: np.ndarray) -> np.ndarray:
        """Turn uniform values (D, C, S, H) into errors of unit scale."""
        from scipy.special import ndtri, stdtrit

        if self.nu is None:
            return ndtri(uniform)
        return stdtrit(self.nu[0, picks, None, None, None], uniform)

    def log_density(self, errors: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Return the log density of errors (D, C, S, H), under every draw."""
        from scipy.stats import norm, t

        if self.nu is None:
            return norm.logpdf(errors, scale=scale)
        return t.logpdf(errors, self.nu[0, :, None, None, None], scale=scale)


def highest_density(draws: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the ends of the shortest intervals that hold a share `level` of draws (D, ...)."""
    ordered = np.sort(draws, axis=0)
    span = min(int(level * len(ordered)), len(ordered) - 1)
    first = (ordered[span:] - ordered[: len(ordered) - span]).argmin(axis=0)[None]
    low, high = (np.take_along_axis(ordered, first + shift, axis=0)[0] for shift in (0, span))
    return low, high


def summarise(draws: np.ndarray, level: float | None) -> dict[str, np.ndarray]:
    """Return the mean, standard deviation and, given a level, highest-density interval."""
    # Measured from the first draw, a parameter that is certain has a spread of exactly 0.
    moved = draws - draws[0]
    columns = {"estimate": draws[0] + moved.mean(axis=0), "std_error": moved.std(axis=0, ddof=1)}
    if level is not None:
        columns["conf_low"], columns["conf_high"] = highest_density(draws, level)
    return columns
