"""Runs the command line as `python -m tslm`."""

import sys

from tslm.cli import main

if __name__ == "__main__":
    sys.exit(main())
