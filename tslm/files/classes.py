"""The classes that a saved file may name: tslm's own dataclasses, and nothing else."""

from __future__ import annotations

import dataclasses
import importlib
import pkgutil
from functools import cache

LAYERS = ("data", "linalg", "formula", "estimators", "fitting", "api")


def stable_name(cls: type) -> str | None:
    """Return a name such as `formula.Trend`, which survives a move within the layer.

    The result is None for a class that a file may not name.
    """
    layer = [*cls.__module__.split("."), ""][1]
    name = f"{layer}.{cls.__name__}"
    return name if find_class(name) is cls else None


def find_class(name: str) -> type | None:
    """Return the one class with this stable name."""
    layer, _, short = name.partition(".")
    found = layer_classes(layer).get(short, []) if layer in LAYERS else []
    return found[0] if len(found) == 1 else None


@cache
def layer_classes(layer: str) -> dict[str, list[type]]:
    """Return a layer's dataclasses by name. What is imported never depends on a file's content."""
    package = importlib.import_module(f"tslm.{layer}")
    below = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    classes: dict[str, list[type]] = {}
    for module_name in [package.__name__, *(info.name for info in below)]:
        try:
            module = importlib.import_module(module_name)
        except ModuleNotFoundError:  # It needs an extra that is not installed.
            continue
        for name, item in list(vars(module).items()):
            is_own = isinstance(item, type) and (item.__module__, item.__name__) == (
                module_name,
                name,
            )
            if is_own and dataclasses.is_dataclass(item):
                classes.setdefault(name, []).append(item)
    return classes
