"""Writes a group's results into docs/benchmarks.md."""

from __future__ import annotations

import os
import platform
import re
import sys
from importlib import metadata
from pathlib import Path

from benchmarks.harness import Bench

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"

_INTRODUCTION = """\
# Benchmarks

Each ratio compares `tslm` with a peer timed in the same run: wall time, warm, best of a few calls.
The command under each table measures it again, and rewrites it when given `--write`.

```text
pip install ".[bench]"
python -m benchmarks            # every group; R peers need Rscript on PATH or in $RSCRIPT
```

statsforecast, Prophet and PyMC pin older libraries, so the groups that compare with them run in a
separate environment, made with `pip install ".[peers]"`. A run without any of a group's peers
leaves its section as it is.
"""
_SECTION = re.compile(r"<!-- group: (\w+) -->\n(.*?)(?=\n<!-- group: |\Z)", re.DOTALL)
_LIBRARIES = [
    "numpy",
    "pandas",
    "scipy",
    "statsmodels",
    "polars",
    "polars_ds",
    "statsforecast",
    "prophet",
    "pymc",
    "nutpie",
    "dask",
]


def section(group: str, title: str, bench: Bench) -> str:
    """Return one group's heading, table, notes, command and machine."""
    table = ["| work | tslm | peer | ratio | target | result |", "|---|---|---|---|---|---|"]
    for row in bench.rows:
        cells = (_escaped(cell).replace("MISSED", "**MISSED**") for cell in vars(row).values())
        table.append(f"| {' | '.join(cells)} |")
    footer = f"`python -m benchmarks {group}` on {_machine()}; {_versions()}."
    return "\n\n".join([f"## {title}", "\n".join(table), *bench.notes, footer]) + "\n"


def write(group: str, text: str, page: Path = PAGE, replace: bool = True) -> None:
    """Add one group's section at the end, or `replace` it, and leave the others as they are."""
    sections = dict(_SECTION.findall(page.read_text("utf-8"))) if page.exists() else {}
    if replace or group not in sections:
        sections[group] = text
    parts = [f"<!-- group: {name} -->\n{body}" for name, body in sections.items()]
    page.write_text("\n".join([_INTRODUCTION, *parts]), "utf-8")


def _escaped(cell: str) -> str:
    """Keep a bar from ending the cell; in a code span MkDocs would show the backslash."""
    return cell.replace("`", "").replace("|", "\\|") if "|" in cell else cell


def _machine() -> str:
    details = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    processor = named[1] if named else platform.processor() or platform.machine()
    return f"{processor}, {os.cpu_count()} cores, {platform.system()}"


def _versions() -> str:
    used = [f"{name} {metadata.version(name)}" for name in _LIBRARIES if name in sys.modules]
    return ", ".join([f"Python {platform.python_version()}", *used])
