"""Keeps BLAS on one thread during batched work.

Blocks are sized for the cache, so more threads gain little. When the cores are busy, each product
waits for a thread that is not running, and the work takes several times as long.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _Limit:
    """The setting belongs to the process, so the first user sets it and the last restores it."""

    def __init__(self) -> None:
        # Reentrant, since the garbage collector may end a loop at any moment.
        self.lock = threading.RLock()
        self.users = 0
        self.limiter: Any = None

    @contextmanager
    def held(self) -> Iterator[None]:
        with self.lock:
            if not self.users:
                self.limiter = _libraries().limit(limits=1)
            self.users += 1
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    self.limiter.restore_original_limits()


one_blas_thread = _Limit().held
