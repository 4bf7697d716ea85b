"""The base of all model specifications, and `model`, which fits them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from html import escape
from typing import Any

from tslm.api.table import ModelTable
from tslm.errors import FormulaError, TslmError, one_of
from tslm.estimators.base import Estimator
from tslm.fitting import Plan, fit_model, read_panel, report_problems
from tslm.formula import parse
from tslm.tables.display import html_block


@dataclass(frozen=True, repr=False, eq=False)
class Specification(ABC):
    """A model that is not yet fitted. It prints as the code that made it.

    A subclass is a dataclass with the same options, and gives its `_estimator`.
    """

    formula: str
    env: Mapping[str, Any] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.formula, str):
            raise FormulaError(f'A formula is text, as in "y ~ trend()"; got {self.formula!r}.')
        if self.env is not None and not isinstance(self.env, Mapping):
            raise TslmError(f"env must be a dict of constants and functions; got {self.env!r}.")
        # Building the plan checks the formula and the options at once.
        _ = self.plan

    @abstractmethod
    def _estimator(self) -> Estimator:
        """Check the options, and return what fits the model."""

    def _plan_options(self) -> dict[str, Any]:
        """Return any further fields of the `Plan`."""
        return {}

    @cached_property
    def plan(self) -> Plan:
        """What the framework needs to fit the model."""
        parts: dict[str, Any] = {"formula": parse(self.formula), "env": dict(self.env or {})}
        return Plan(repr(self), estimator=self._estimator(), **(parts | self._plan_options()))

    def __repr__(self) -> str:
        arguments = [_shown(self.formula)]
        for option in sorted(fields(self)[1:], key=lambda option: option.name == "env"):
            value = getattr(self, option.name)
            if option.default is MISSING or _shown(value) != _shown(option.default):
                arguments.append(f"{option.name}={_shown(value)}")
        return f"{type(self).__name__}({', '.join(arguments)})"

    def _repr_html_(self) -> str:
        return html_block(f"<code>{escape(repr(self))}</code>")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    def fit(self, data: Any, **options: Any) -> ModelTable:
        """Fit this model to every series; short for `model(data, spec, **options)`."""
        return model(data, self, **options)


def _shown(value: object) -> str:
    """Write a value as code, without the addresses that would differ from run to run."""
    if isinstance(value, str):
        return f'"{value}"' if '"' not in value and value.isprintable() else repr(value)
    if isinstance(value, Mapping):
        return (
            "{" + ", ".join(f"{_shown(key)}: {_shown(item)}" for key, item in value.items()) + "}"
        )
    if hasattr(value, "dist") and hasattr(value, "kwds"):
        arguments = [*map(repr, value.args), *(f"{k}={v!r}" for k, v in value.kwds.items())]  # type: ignore[attr-defined]
        return f"{value.dist.name}({', '.join(arguments)})"
    return getattr(value, "__name__", type(value).__name__) if callable(value) else repr(value)


def is_dask(data: object) -> bool:
    """Tell whether data are a Dask frame or series, without importing Dask."""
    return hasattr(type(data), "__dask_graph__") and hasattr(type(data), "map_partitions")


def named_plans(specs: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Plan]:
    """Name each specification, an unnamed one by its text."""
    plans: dict[str, Plan] = {}
    for name, spec in [*((None, spec) for spec in specs), *named.items()]:
        if not isinstance(spec, Specification):
            hint = (
                f'TSLM("{spec}")'
                if isinstance(spec, str) and "~" in spec
                else 'TSLM("y ~ trend()")'
            )
            given = f"{name}={spec!r}" if name else repr(spec)
            raise TslmError(
                f"{given[:200]} is not a model or a known option. A model is like {hint}."
            )
        label = repr(spec) if name is None else name
        if label in plans:
            raise TslmError(
                f"Two models are named {label}. Name each, as in model(data, a=..., b=...)."
            )
        plans[label] = spec.plan
    if not plans:
        raise TslmError('Give at least one model, as in model(data, TSLM("y ~ trend()")).')
    return plans


def model(
    data: Any,
    /,
    *specs: Specification,
    index: str | bool | None = None,
    key: str | Sequence[str] | None = None,
    freq: str | None = None,
    week_label: str | None = None,
    on_error: str = "warn",
    **named_specs: Specification,
) -> ModelTable:
    """Fit each model to every series of the data.

    Args:
        data: A pandas frame or named Series, a polars frame, an Arrow table or a Dask frame.
        *specs: Models, named by their text.
        index: The column or index level that holds the time; False for row order.
        key: The column or columns that tell series apart.
        freq: The frequency, such as "M" or "30min", if it should not be inferred.
        week_label: Whether a weekly date is its week's "start" or "end".
        on_error: In a panel, "warn" goes on past a series that fails, and "raise" stops.
        **named_specs: Models, named by their keyword.

    Returns:
        The fitted models. For a Dask frame they stay on the workers, and give Dask frames.
    """
    plans = named_plans(specs, named_specs)
    one_of(on_error, ["warn", "raise"], "on_error")
    layout: dict[str, Any] = {"index": index, "key": key, "freq": freq, "week_label": week_label}
    if is_dask(data):
        from tslm.api.on_dask import entries

        return entries.model(data, plans, layout, on_error)
    panel = read_panel(data, list(plans.values()), **layout)
    fits = {name: fit_model(plan, panel) for name, plan in plans.items()}
    report_problems(fits, on_error)
    return ModelTable(fits)
