"""Rebuild datasets/csv from the R packages and statsmodels: `python datasets/build.py`.

Needs pandas 3.1 or later, whose CSV reader keeps every digit by default.
"""

import gzip
import os
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from statsmodels.datasets import spector

HERE = Path(__file__).parent
LARGEST_PLAIN_FILE = 100_000


def write(name: str, frame: pd.DataFrame) -> None:
    """Write one set with the shortest digits that give back each value exactly."""
    content = frame.to_csv(index=False, lineterminator="\n").encode()
    if len(content) > LARGEST_PLAIN_FILE:
        (HERE / "csv" / f"{name}.csv.gz").write_bytes(gzip.compress(content, mtime=0))
    else:
        (HERE / "csv" / f"{name}.csv").write_bytes(content)


def main() -> None:
    """Write every set."""
    with tempfile.TemporaryDirectory() as folder:
        rscript = os.environ.get("RSCRIPT", "Rscript")
        subprocess.run([rscript, HERE / "export.R", folder], check=True)
        for path in Path(folder).glob("*.csv"):
            write(path.stem, pd.read_csv(path))
    write("spector", spector.load_pandas().data.astype({"TUCE": int, "PSI": int, "GRADE": int}))


if __name__ == "__main__":
    main()
