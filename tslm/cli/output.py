"""Sends tables, text and plots to the terminal, a pipe or a file."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tslm.errors import TslmError
from tslm.files.disk import atomic_write
from tslm.files.writing import TABLE_ENDINGS, print_csv, require_writer, write_table

_PLOT_ENDINGS = (".png", ".svg", ".pdf")
_TERMINAL_ROWS = 200


def check_destinations(options: Namespace) -> None:
    """Refuse, before any work, a file that cannot be written or that is one of the inputs."""
    inputs = [path for path in (options.file, getattr(options, "scenarios", None)) if path]
    tables = (*TABLE_ENDINGS, ".txt") if options.command == "report" else TABLE_ENDINGS
    for flag, endings in {"out": tables, "plot": _PLOT_ENDINGS}.items():
        if getattr(options, flag) is None:
            continue
        path = Path(getattr(options, flag))
        if path.suffix.lower() not in endings:
            raise TslmError(f"--{flag} {path} must end in one of {', '.join(endings)}.")
        require_writer(path.suffix.lower())
        if path.exists() and any(os.path.exists(item) and path.samefile(item) for item in inputs):
            raise TslmError(f"--{flag} {path} would replace an input. Choose another name.")


def show_table(table: pd.DataFrame, path: str | None, title: str) -> None:
    """Write a table to a file, print it aligned on a terminal, or else print it as CSV."""
    if path is not None:
        write_table(table, path, title)
    elif sys.stdout.isatty():
        shown = table.head(_TERMINAL_ROWS)
        if ".model" in table and table[".model"].nunique() == 1:
            shown = shown.drop(columns=".model")
        print(shown.to_string(index=False))
        if len(table) > len(shown):
            print(f"... and {len(table) - len(shown):,} more rows. For all, use --out or a pipe.")
    else:
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        print_csv(table, sys.stdout)


def show_text(text: str, path: str | None) -> None:
    """Print text, or write it to a file."""
    if path is None:
        print(text)
        return
    with atomic_write(path) as stream:
        stream.write(f"{text}\n".encode())


def show_plot(draw: Callable[[], Any], path: str | None) -> None:
    """Draw into a file, if one is named."""
    if path is None:
        return
    import matplotlib as mpl

    mpl.use("agg")
    from matplotlib import pyplot as plt

    figure = np.ravel(draw())[0].figure
    try:
        with atomic_write(path) as stream:
            figure.savefig(stream, format=Path(path).suffix[1:].lower(), dpi=150)
    finally:
        plt.close(figure)
