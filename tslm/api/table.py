"""The table of fitted models."""

from __future__ import annotations

from os import PathLike
from typing import Any

from tslm.api.table_accuracy import AccuracyVerbs
from tslm.api.table_diagnostics import DiagnosticVerbs
from tslm.api.table_future import FutureVerbs
from tslm.api.table_glm import GlmVerbs
from tslm.api.table_hierarchical import HierarchicalVerbs
from tslm.api.table_plots import PlotVerbs
from tslm.api.table_refit import RefitVerbs
from tslm.api.table_results import ResultVerbs
from tslm.errors import TslmError
from tslm.fitting import ModelFit
from tslm.tables import display


class ModelTable(
    ResultVerbs,
    FutureVerbs,
    RefitVerbs,
    PlotVerbs,
    DiagnosticVerbs,
    AccuracyVerbs,
    GlmVerbs,
    HierarchicalVerbs,
):
    """Models fitted to every series of a frame. Made by `tslm.model`; it never changes."""

    @property
    def models(self) -> list[str]:
        """The models' names."""
        return list(self._fits)

    def __repr__(self) -> str:
        return display.of_models(self._fits).text()

    def _repr_html_(self) -> str:
        return display.of_models(self._fits).html()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the models and their data to one file, for `tslm.load`.

        The write is atomic. Functions in a model's `env` are saved by name only.
        """
        from tslm.files.storage import save_object

        save_object(self._fits, path)


def load(path: str | PathLike[str], env: dict[str, Any] | None = None) -> ModelTable:
    """Open models written by `ModelTable.save`. No code in the file is run.

    Args:
        path: The file.
        env: The functions that the models' formulas use, by name.
    """
    from tslm.files.storage import load_object

    fits = load_object(path, env=env)
    if not (
        isinstance(fits, dict) and fits and all(isinstance(f, ModelFit) for f in fits.values())
    ):
        raise TslmError(f"{path} is damaged: it holds no fitted models.")
    return ModelTable(fits)
