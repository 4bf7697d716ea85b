"""What a benchmark group calls to time work and record it against a target."""

from __future__ import annotations

import gc
import math
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

# Work to time, seconds already measured, or None for a peer that is not installed.
Work = Callable[[], object] | float | None

_SECONDS_FOR_REPEATS = 3.0
_SECONDS_FOR_QUICK_WORK = 0.3


@dataclass(frozen=True)
class Row:
    """One line of the results, as it is shown."""

    work: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    verdict: str = ""


class Bench:
    """Collects the rows of one group."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.notes: list[str] = []

    @property
    def lacks_every_peer(self) -> bool:
        """Whether peers were asked for and none could be timed."""
        timed = any(row.ratio.endswith(("as fast", "the time")) for row in self.rows)
        return not timed and any(row.verdict == "skipped" for row in self.rows)

    @cached_property
    def _bytecode(self) -> tempfile.TemporaryDirectory:
        return tempfile.TemporaryDirectory()

    def time(self, work: Callable[[], object], repeats: int = 5, warm: bool = True) -> float:
        """Return the best wall time of up to `repeats` calls; slow work gets fewer, quick more."""
        if warm:
            work()
        gc.collect()
        times: list[float] = []
        while True:
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
            spent = sum(times)
            enough = len(times) >= repeats and (repeats == 1 or spent > _SECONDS_FOR_QUICK_WORK)
            if enough or spent > _SECONDS_FOR_REPEATS:
                return min(times)

    def compare(
        self,
        work: str,
        ours: Callable[[], object] | float,
        peers: Mapping[str, Work],
        at_least: float | Mapping[str, float] | None = None,
        at_most: float | None = None,
        repeats: int = 5,
    ) -> float:
        """Record a row for each peer, and return our seconds.

        `at_least` is a speed-up, for all peers or by name; `at_most` caps our time over the peer's.
        """
        our_time = self.time(ours, repeats) if callable(ours) else ours
        for name, peer in peers.items():
            least = at_least.get(name) if isinstance(at_least, Mapping) else at_least
            target = _target(least, at_most, "x" if at_most is None else "x the time")
            try:
                peer_time = self.time(peer, repeats) if callable(peer) else peer
            except ImportError:
                peer_time = None
            if peer_time is None:
                self._add(Row(work, _seconds(our_time), f"{name}: absent", "", target, "skipped"))
                continue
            ratio = peer_time / our_time if at_most is None else our_time / peer_time
            shown = _digits(ratio) + ("x as fast" if at_most is None else "x the time")
            beside = f"{name}: {_seconds(peer_time)}"
            verdict = _verdict(ratio, least, at_most)
            self._add(Row(work, _seconds(our_time), beside, shown, target, verdict))
        return our_time

    def figure(
        self,
        work: str,
        value: float,
        unit: str = "",
        at_least: float | None = None,
        at_most: float | None = None,
        peer: str = "",
    ) -> None:
        """Record a plain figure, such as an accuracy; `peer` is text to show beside it."""
        target, verdict = _target(at_least, at_most, unit), _verdict(value, at_least, at_most)
        self._add(Row(work, _digits(value) + unit, peer, "", target, verdict))

    def peak_bytes(self, work: Callable[[], object]) -> int:
        """Return the most memory that one call adds.

        Traced allocations miss Arrow's, and the resident size misses reused pages: take the larger.
        """
        import psutil

        process, done = psutil.Process(), threading.Event()
        gc.collect()
        resident = [process.memory_info().rss]

        def sample() -> None:
            while not done.wait(0.002):
                resident.append(process.memory_info().rss)

        sampler = threading.Thread(target=sample)
        sampler.start()
        tracemalloc.start()
        try:
            work()
            traced = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
            done.set()
            sampler.join()
        return max(traced, max(resident) - resident[0])

    def memory(
        self,
        work: str,
        ours: Callable[[], object],
        beside: tuple[str, float],
        at_most: float | None = None,
    ) -> None:
        """Record peak added memory as a multiple of `beside`: a name and a size in bytes."""
        peak, (name, size) = self.peak_bytes(ours), beside
        self._add(
            Row(
                f"{work}: peak added memory",
                f"{_digits(peak / 1e6)} MB",
                f"{name}: {_digits(size / 1e6)} MB",
                f"{_digits(peak / size)}x the size",
                _target(None, at_most, "x the size"),
                _verdict(peak / size, None, at_most),
            )
        )

    def r(self, code: str, setup: str = "", repeats: int = 3) -> float | None:
        """Return the best seconds of R code after untimed `setup`; None without R or a package."""
        rscript = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
        if rscript is None:
            return None
        script = (
            f"tryCatch({{\n{setup}\n}}, packageNotFoundError = function(e) quit(status = 77))\n"
            f".timed <- function() {{\n.start <- Sys.time()\n{code}\n"
            "as.numeric(Sys.time() - .start, units = 'secs')\n}\n"
            f"cat('\\n', min(replicate({repeats}, .timed())), '\\n')\n"
        )
        done = subprocess.run(
            [rscript, "-"], input=script, capture_output=True, text=True, check=False
        )
        if done.returncode == 77:
            return None
        if done.returncode:
            raise RuntimeError(f"R failed:\n{done.stderr}")
        return float(done.stdout.split()[-1])

    def python(self, *arguments: str) -> Callable[[], object]:
        """Return work that runs a new interpreter with these arguments.

        The warming call caches bytecode, as an installation by pip would have.
        """
        command = [sys.executable, *arguments]
        cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": self._bytecode.name}
        env = os.environ | cached
        return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=env)

    def note(self, text: str) -> None:
        """Add a sentence under the group's table."""
        self.notes.append(text)

    def _add(self, row: Row) -> None:
        self.rows.append(row)
        print(" | ".join(cell for cell in vars(row).values() if cell), flush=True)


def _digits(value: float) -> str:
    """Show three significant digits, and every digit before the point."""
    if value == 0 or not math.isfinite(value) or abs(value) < 1e-3:
        return f"{value:.3g}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def _seconds(value: float) -> str:
    return f"{_digits(value * 1000)} ms" if value < 1 else f"{_digits(value)} s"


def _target(least: float | None, most: float | None, unit: str) -> str:
    if least is not None and most is not None:
        return f"{least:,g}{unit} to {most:,g}{unit}"
    if least is not None:
        return f"at least {least:,g}{unit}"
    return "" if most is None else f"at most {most:,g}{unit}"


def _verdict(value: float, least: float | None, most: float | None) -> str:
    if least is None and most is None:
        return ""
    met = (least is None or value >= least) and (most is None or value <= most)
    return "met" if met else "MISSED"
