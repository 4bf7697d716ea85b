"""The parameters of one fitting unit's model, with their priors."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tslm.errors import TslmError, suggest
from tslm.estimators.bayes.parameters import Covariance, LinearTerms, sd_name
from tslm.estimators.bayes.priors import DEGREES_OF_FREEDOM, Prior, half_normal
from tslm.estimators.bayes.scalars import Scalar
from tslm.estimators.inputs import Sample
from tslm.estimators.mixed.rows import UnitRows, end_to_end, least_squares
from tslm.linalg import Solution

# Default priors are this many standard deviations of the response wide, or units of log sigma.
_WIDTH = 2.5
# Sigma stays above this share of the least-squares sigma: where most rows are fitted exactly, a
# Student posterior would otherwise pile up without limit at 0.
_LEAST_SIGMA = 1e-9


def sigma_names(sample: Sample) -> tuple[str, ...]:
    """Name the parameters of the errors' spread."""
    if sample.spread is None:
        return ("sigma",)
    return tuple(f"sigma[{name}]" for name in sample.spread_names)


def match_priors(priors: Mapping[str, Prior], sample: Sample, student: bool) -> dict[str, Prior]:
    """Return the user's prior for each parameter that has one, by its own or its term's name."""
    terms = {name: re.sub(r"\[.*?\]", "", name) for name in sample.names}
    others = [*sigma_names(sample), *["nu"] * student]
    others += [sd_name(g.name, effect) for g in sample.groupings for effect in g.names]
    for name in set(terms) & set(others):
        raise TslmError(f"{name!r} is both a predictor and a parameter of BayesLM; rename it.")
    matched = {}
    for key, prior in priors.items():
        term = re.sub(r"\(.*?\)", "", key)
        if key in terms or key in others:
            matched[key] = prior
        elif columns := [name for name in terms if name != terms[name] in (key, term)]:
            matched |= {name: prior for name in columns if name not in priors}
        else:
            hint = suggest(key, [*terms, *others])
            raise TslmError(f"priors names {key!r}, which is not a parameter of this model.{hint}")
    return matched


@dataclass(frozen=True)
class Model:
    """Blocks of parameters, in the order in which they lie in the sampler's position."""

    rows: UnitRows  # with only the columns that are kept
    mean: LinearTerms
    sigma: Scalar | LinearTerms  # a changing spread is linear in log sigma
    nu: Scalar | None
    covariances: tuple[Covariance, ...]
    noise: float  # a first guess of sigma

    @classmethod
    def of(
        cls,
        rows: UnitRows,
        sample: Sample,
        names: Sequence[str],
        priors: dict[str, Prior],
        nu: bool,
    ) -> Model:
        """Give each parameter the user's prior, or else a wide one on the scale of the data."""
        y, unit = rows.y, np.sqrt(rows.weights.mean())
        size = float(np.sqrt((y**2).mean())) or 1.0
        scale = float(y.std()) if y.std() > 1e-13 * size else size
        noise = _noise(rows.least_squares(), len(y)) or scale * unit
        default = (y.mean(), _WIDTH * scale) if rows.intercept else (0.0, _WIDTH * size)
        chosen = [priors.get(name) for name in names]
        mean = LinearTerms(rows.x, y, np.sqrt(rows.weights) / noise, names, chosen, default)

        sigma: Scalar | LinearTerms
        # Without an intercept, what the terms leave may be larger than the response's spread.
        scale = max(scale, noise / unit)
        if rows.spread is None:
            prior = priors.get("sigma", half_normal(_WIDTH * scale * unit))
            sigma = Scalar("sigma", prior, noise, least=_LEAST_SIGMA * noise)
        else:
            labels, level = sigma_names(sample), np.full(len(y), np.log(noise))
            chosen = [priors.get(name) for name in labels]
            # A row holds two units of information about its log sigma.
            precision = np.full(len(y), np.sqrt(2))
            sigma = LinearTerms(rows.spread, level, precision, labels, chosen, (level[0], _WIDTH))
        covariances = []
        for factor in rows.factors:
            group = factor.labels
            chosen = [priors.get(sd_name(group.name, name)) for name in group.effects]
            covariances.append(Covariance(factor, chosen, scale, noise / unit))
        tails = Scalar("nu", priors.get("nu", DEGREES_OF_FREEDOM), 4.0, least=0.0) if nu else None
        return cls(rows, mean, sigma, tails, tuple(covariances), noise)

    def places(self) -> list[slice]:
        """Return where the mean, sigma, nu and each covariance lie."""
        sizes = [self.mean.size, getattr(self.sigma, "size", 1), int(self.nu is not None)]
        return end_to_end([*sizes, *(c.size for c in self.covariances)])


def _noise(solution: Solution, n: int) -> float:
    return float(np.sqrt(solution.rss[0] / max(n - solution.rank[0], 1)))


def dependent_spread(rows: UnitRows, sample: Sample, priors: Mapping[str, Prior]) -> str | None:
    """Name a column of the spread that repeats earlier ones, and has no prior to settle it."""
    if rows.spread is None:
        return None
    ones = np.ones(len(rows.y))
    kept = least_squares(rows.spread, ones, ones, False).kept[0]
    dropped = (name for name, keep in zip(sigma_names(sample), kept, strict=True) if not keep)
    return next((name for name in dropped if name not in priors), None)
