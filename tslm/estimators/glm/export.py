"""Restate a fit in statsmodels."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from tslm.estimators.glm.estimate import GeneralisedFit
from tslm.estimators.inputs import Sample

_LINKS = {
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "CLogLog",
    "log": "Log",
    "identity": "Identity",
    "sqrt": "Sqrt",
    "inverse": "InversePower",
}
_FAMILIES = {
    "binomial": "Binomial",
    "poisson": "Poisson",
    "negative_binomial": "Poisson",  # for an infinite theta
    "gamma": "Gamma",
    "gaussian": "Gaussian",
}


def in_statsmodels(fit: GeneralisedFit, y: Any, x: Any, sample: Sample) -> Any:
    """Fit one series' used rows again, starting from its coefficients and holding theta fixed."""
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.tools.sm_exceptions import DomainWarning

    link, theta = getattr(families.links, _LINKS[fit.link_name])(), fit.theta[0]
    family = (
        families.NegativeBinomial(link, alpha=1 / theta, check_link=False)
        if np.isfinite(theta)
        else getattr(families, _FAMILIES[fit.family_name])(link, check_link=False)
    )
    offset, weights = (
        None if values is None else values[sample.used]
        for values in (sample.offset, sample.weights)
    )
    # Our own fit has already kept the means inside the family's range.
    with warnings.catch_warnings(action="ignore", category=DomainWarning):
        model = GLM(y, x, family, offset=offset, var_weights=weights)
    return model.fit(start_params=fit.solution.coef[fit.kept])
