"""Runs benchmark groups. A group is a module here with a docstring and a `run(bench)`."""

from __future__ import annotations

import argparse
import importlib
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import page
from benchmarks.harness import Bench

HERE = Path(__file__).parent


def groups() -> list[str]:
    """Name the groups without importing them or their peers."""
    modules = sorted(HERE.glob("[!_]*.py"))
    return [path.stem for path in modules if "\ndef run(" in path.read_text("utf-8")]


def run_group(name: str, write: bool) -> None:
    """Run one group in this process."""
    module = importlib.import_module(f"benchmarks.{name}")
    title = (module.__doc__ or name).strip().splitlines()[0].rstrip(".")
    print(f"== {name}: {title}", flush=True)
    bench, start = Bench(), time.perf_counter()
    module.run(bench)
    missed = sum(row.verdict == "MISSED" for row in bench.rows)
    print(f"== {name}: {missed} missed, {time.perf_counter() - start:.0f} s\n", flush=True)
    if write:
        page.write(name, page.section(name, title, bench), replace=not bench.lacks_every_peer)


def main() -> int:
    """Run the groups asked for, each in its own process; fail if one crashes."""
    known = groups()
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("group", nargs="*", help=f"default: all of {', '.join(known)}")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    options = parser.parse_args()
    if unknown := set(options.group) - set(known):
        parser.error(f"no group named {', '.join(unknown)}; choose from {', '.join(known)}")
    if len(options.group) == 1:
        run_group(options.group[0], options.write)
        return 0
    command = [sys.executable, "-m", "benchmarks", *(["--write"] if options.write else [])]
    crashed = [
        name
        for name in options.group or known
        if subprocess.run([*command, name], cwd=HERE.parent, check=False).returncode
    ]
    if crashed:
        print(f"Crashed: {', '.join(crashed)}", file=sys.stderr)
    return 1 if crashed else 0


if __name__ == "__main__":
    sys.exit(main())
