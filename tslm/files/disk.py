"""Opening files: whole-or-nothing writes, and system errors in plain words."""

from __future__ import annotations

import importlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

from tslm.errors import TslmError

PathLike = str | os.PathLike[str]


class FileError(TslmError, OSError):
    """The system could not read or write a file."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or its folder does not exist."""


def as_path(path: PathLike) -> Path:
    """Return a path with `~` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise TslmError(f"Expected the path of a file; got {type(path).__name__}.")
    return Path(os.path.expanduser(path))


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    """Turn the system's errors into a `FileError` that names the action and the file."""
    try:
        yield
    except (TslmError, BrokenPipeError):
        raise
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
        raise kind(f"Cannot {action} {path}: {error.strerror or error}.") from error


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` only once it is complete."""
    given = as_path(path)
    with explained("write", given):
        if given.exists() and not given.is_file():  # A pipe or a device must not be replaced.
            with given.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(given))
        draft = target.with_name(f".tslm-{os.urandom(8).hex()}.part")
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)


def optional(module: str, extra: str) -> ModuleType:
    """Import the library behind a file type, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise TslmError(
            f"{extra.title()} files need {module}. Run `pip install {module}`, or "
            f'`pip install ".[{extra}]"` in a clone of tslm.'
        ) from error
