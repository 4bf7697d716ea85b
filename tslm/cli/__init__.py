"""The `tslm` command."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Sequence

from tslm.cli.commands import COMMANDS
from tslm.cli.options import as_flags, build_parser
from tslm.cli.output import check_destinations
from tslm.errors import TslmError, TslmWarning

BAD_INPUT = 2
# What a shell reports for a program that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
BROKEN_PIPE = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    options = build_parser().parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", TslmWarning)
            warnings.showwarning = _show_warning
            check_destinations(options)
            COMMANDS[options.command](options)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output again at exit, which would fail aloud.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except (TslmError, OSError, UnicodeEncodeError) as error:
        print(f"tslm: error: {as_flags(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def _show_warning(message: Warning | str, *details: object, **more: object) -> None:
    print(f"tslm: warning: {as_flags(str(message))}", file=sys.stderr)
