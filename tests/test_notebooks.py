"""The notebooks are committed with clean output, and still run without a warning."""

import json
import re
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell["outputs"]]


def count_pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def error_stream(notebook):
    """Return what was written to standard error, but for progress bars on a slow machine."""
    texts = ("".join(out["text"]) for out in outputs(notebook) if out.get("name") == "stderr")
    return re.sub(r"\r[^\r\n]*", "", "".join(texts)).strip()


@each_notebook
def test_the_committed_output_is_that_of_one_clean_run(path):
    notebook = json.loads(path.read_text(encoding="utf-8"))
    counts = [cell["execution_count"] for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert all(output["output_type"] != "error" for output in outputs(notebook))
    assert error_stream(notebook) == ""
    assert count_pictures(notebook) > 0


@pytest.mark.notebooks
@each_notebook
def test_it_runs_and_draws_its_pictures(path, tmp_path, monkeypatch):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    if "bayesian" in path.name:
        pytest.importorskip("nutpie")
    # The kernel must draw inline, as it does for a reader.
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(path, as_version=4)
    committed = count_pictures(notebook)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert error_stream(notebook) == ""
    assert count_pictures(notebook) == committed
