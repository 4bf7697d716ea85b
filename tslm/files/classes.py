"""The classes that a saved file may name: tslm's own dataclasses, and nothing else."""

from __future__ import annotations

import dataclasses
import importlib
from functools import cache
from pathlib import Path

LAYERS = ("data", "linalg", "formula", "estimators", "fitting", "api")


def saved_name(cls: type) -> str | None:
    """Return a name such as `formula.terms.trend.Trend`, or None if files may not name it."""
    name = f"{cls.__module__.removeprefix('tslm.')}.{cls.__name__}"
    return name if find_class(name) is cls else None


def find_class(name: str) -> type | None:
    """Return the class of this name. If it has moved, return its layer's only such class."""
    module, _, short = name.rpartition(".")
    modules = _modules(name.partition(".")[0])
    if module in modules and (found := _defined(module, short)):
        return found
    moved = [cls for other in modules if (cls := _defined(other, short))]
    return moved[0] if len(moved) == 1 else None


@cache
def _modules(layer: str) -> frozenset[str]:
    """List a layer's modules, without importing them."""
    package = Path(__file__).parent.parent
    files = (package / layer).rglob("*.py") if layer in LAYERS else ()
    names = (".".join(file.relative_to(package).with_suffix("").parts) for file in files)
    return frozenset(name.removesuffix(".__init__") for name in names)


def _defined(module: str, name: str) -> type | None:
    try:
        item = vars(importlib.import_module(f"tslm.{module}")).get(name)
    except ModuleNotFoundError:  # It needs an extra that is not installed.
        return None
    if not isinstance(item, type) or item.__module__ != f"tslm.{module}":
        return None
    return item if dataclasses.is_dataclass(item) else None
