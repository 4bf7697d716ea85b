"""The errors and warnings of tslm, and helpers for wording them."""

from __future__ import annotations

import difflib
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

_PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep


class TslmError(ValueError):
    """Base of every error that tslm raises."""


class DataError(TslmError):
    """The data cannot be used as they are."""


class FormulaError(TslmError):
    """A formula cannot be read, or does not suit the data."""


class FitError(TslmError):
    """A model could not be estimated."""


class LimitError(TslmError):
    """A request is past one of the stated size limits."""


class TslmWarning(UserWarning):
    """Base of every warning that tslm gives."""


@dataclass
class Held:
    """What the work on one partition has to say, kept until every partition is heard."""

    has_others: bool
    remarks: list[tuple[Callable[..., None], tuple[Any, ...], Any]] = field(default_factory=list)


HELD: ContextVar[Held | None] = ContextVar("held", default=None)


def is_partial() -> bool:
    """Tell whether the panel at hand is one of several partitions of the user's data."""
    held = HELD.get()
    return held is not None and held.has_others


def conclude(judge: Callable[..., None], facts: object, *common: object) -> None:
    """Let a module's function warn or raise about the whole data, as `judge(all_facts, *common)`.

    `all_facts` lists each partition's `facts`; local data are one partition.
    """
    if (held := HELD.get()) is None:
        judge([facts], *common)
    else:
        held.remarks.append((judge, common, facts))


def warn(message: str) -> None:
    """Give a `TslmWarning` that points at the caller's own line."""
    if (held := HELD.get()) is not None:
        held.remarks.append((warn, (message,), None))
        return
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, TslmWarning, stacklevel=level)


def listed(items: Iterable[object], most: int = 6) -> str:
    """Join items with commas, counting those past the first `most`."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggest(name: object, known: Iterable[object]) -> str:
    """Return a sentence, with a leading space, that offers near names or else lists them."""
    names = [str(item) for item in known]
    by_lower = {item.lower(): item for item in names}
    near = difflib.get_close_matches(str(name).lower(), by_lower, n=3, cutoff=0.6)
    if near:
        return f" Did you mean {' or '.join(repr(by_lower[item]) for item in near)}?"
    return f" Choose from: {listed(map(repr, names), 12)}." if names else ""


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    plural = "" if count == 1 or noun.endswith("series") else "s"
    return f"{count:,} {noun}{plural}"


def one_of(value: object, choices: Iterable[object], argument: str) -> None:
    """Refuse an argument that is not among `choices`."""
    options = list(choices)
    if not any(isinstance(value, type(option)) and value == option for option in options):
        raise TslmError(
            f"{argument} must be one of {listed(map(repr, options), 12)}; got {value!r}."
        )


def whole_number(value: object, argument: str, least: int = 1) -> int:
    """Return an argument as an int, refusing fractions, text and values under `least`."""
    is_integer = hasattr(value, "__index__") and not isinstance(value, bool)
    if is_integer or (isinstance(value, float) and value.is_integer()):
        number = int(value)  # type: ignore[call-overload]
        if number >= least:
            return int(number)
    raise TslmError(f"{argument} must be a whole number of at least {least}; got {value!r}.")
