"""The loop over pieces of batched work, with a bar that appears once it has proved slow."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tslm.threads import one_blas_thread

Item = TypeVar("Item")

QUIET_SECONDS = 2.0


def progress(
    iterable: Iterable[Item], total: int, label: str, size: Callable[[Item], int] | None = None
) -> Iterator[Item]:
    """Yield the items, with a bar on standard error once they have taken two seconds.

    BLAS keeps to one thread until the loop ends.

    Args:
        iterable: The pieces of work.
        total: How much work there is.
        label: What the bar says is being done.
        size: How much of the total an item is; by default 1.
    """
    with one_blas_thread():
        yield from _with_bar(iterable, total, label, size)


def _with_bar(
    iterable: Iterable[Item], total: int, label: str, size: Callable[[Item], int] | None
) -> Iterator[Item]:
    start, done, bar = time.monotonic(), 0, None
    try:
        for item in iterable:
            yield item
            amount = 1 if size is None else size(item)
            done += amount
            if bar is not None:
                bar.update(amount)
            elif done < total and time.monotonic() - start > QUIET_SECONDS:
                # The plain bar also draws in notebooks, and needs no widgets there.
                from tqdm import tqdm

                bar = tqdm(total=total, initial=done, desc=label, leave=False, unit="")
    finally:
        if bar is not None:
            bar.close()
