"""The code in the README and the manual runs, and every public name is documented."""

import importlib.util
import inspect
import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import tslm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS = {"bayesian.md": "nutpie", "dask.md": "distributed"}


def blocks(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_code_of_a_page_runs_without_a_warning(page, tmp_path, monkeypatch):
    if page.name in NEEDS and not importlib.util.find_spec(NEEDS[page.name]):
        pytest.skip(f"needs {NEEDS[page.name]}")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks(page):
        exec(compile(block, page.name, "exec", dont_inherit=True), names)
        plt.close("all")
    assert len(names) > 2


def test_every_public_name_has_a_docstring_and_is_in_the_manual():
    manual = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
    public = [(tslm, name) for name in tslm.__all__]
    public += [(c, n) for c in (tslm.ModelTable, tslm.Forecast) for n in dir(c) if n[0] != "_"]
    assert [name for owner, name in public if not inspect.getdoc(getattr(owner, name))] == []
    assert [name for _, name in public if not re.search(rf"\b{name}\b", manual)] == []


def test_importing_tslm_loads_no_heavy_library():
    code = "import sys, tslm; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"scipy", "statsmodels", "matplotlib", "holidays", "dask", "arviz", "tqdm"}
    assert heavy.isdisjoint(loaded.stdout.split())
