"""fable's verbs as functions, for `report(fit)` and `frame.pipe(model, ...)`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tslm.api.forecast import Forecast
from tslm.api.table import ModelTable
from tslm.errors import TslmError


def _function(verb: str) -> Callable[..., Any]:
    owners = tuple(owner for owner in (ModelTable, Forecast) if hasattr(owner, verb))

    def call(subject: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(subject, owners):
            wanted = " or ".join(owner.__name__ for owner in owners)
            raise TslmError(
                f"{verb}() takes a {wanted}, not a {type(subject).__name__}. Fit a model first, "
                'as in model(data, TSLM("y ~ trend()")).'
            )
        return getattr(subject, verb)(*args, **kwargs)

    call.__name__ = call.__qualname__ = verb
    call.__doc__ = getattr(owners[0], verb).__doc__ if owners else None
    return call


report = _function("report")
tidy = _function("tidy")
glance = _function("glance")
augment = _function("augment")
fitted = _function("fitted")
residuals = _function("residuals")
components = _function("components")
forecast = _function("forecast")
generate = _function("generate")
interpolate = _function("interpolate")
refit = _function("refit")
accuracy = _function("accuracy")
hilo = _function("hilo")
