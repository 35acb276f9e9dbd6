"""Times `clflow fit` on a large CSV file beside `pyarrow.csv.read_csv`, which only reads it.

    python benches/read_csv.py target/release/clflow    # needs PyArrow, and Linux for the memory figure

The file is generated, and each side's result is checked. They take turns, and each one's best time counts. clflow's
time is that of its whole process; PyArrow's is that of the call alone.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.csv

# Runs a command and reports its peak memory. A child of this process would start from this process's peak.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
)


def generate(path: Path, size: int, features: int, decimals: int) -> int:
    """Writes y = x0 + 2·x1 + … plus noise until the file has `size` bytes, and gives the number of rows."""
    random, rows, names = np.random.default_rng(0), 0, [f"x{j}" for j in range(features)] + ["y"]
    with path.open("wb") as file:
        while file.tell() < size:
            x = random.standard_normal((features, 2_000_000 // features)).round(decimals)
            y = (np.arange(1, features + 1) @ x + random.standard_normal(x.shape[1])).round(decimals)
            options = pyarrow.csv.WriteOptions(include_header=rows == 0)
            pyarrow.csv.write_csv(pyarrow.table([*x, y], names=names), file, options)
            rows += len(y)
    return rows


def time_fit(command: str, path: Path, rows: int) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MiB."""
    start = time.perf_counter()
    arguments = [sys.executable, "-S", "-c", MEASURE, command, "fit", str(path), "--target", "y", "--json"]
    done = subprocess.run(arguments, capture_output=True, check=True)
    seconds, fit = time.perf_counter() - start, json.loads(done.stdout)
    slopes = fit["targets"][0]["coefficients"]
    np.testing.assert_equal(fit["rows"], rows)
    np.testing.assert_allclose(slopes, np.arange(1, len(slopes) + 1), atol=6 / rows**0.5)
    return seconds, int(done.stderr.split()[-1]) / 1024


def time_read(path: Path, rows: int) -> float:
    start = time.perf_counter()
    table = pyarrow.csv.read_csv(path)
    seconds = time.perf_counter() - start
    np.testing.assert_equal(table.num_rows, rows)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", help="a release build of clflow")
    parser.add_argument("--gib", type=float, default=2, help="the size of the file")
    arguments = parser.parse_args()

    print("| File | clflow fit, s | Its memory, MiB | PyArrow read, s | Ratio |\n|---|--:|--:|--:|--:|")
    for features, decimals in ((16, 15), (64, 4)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "data.csv")
            rows = generate(path, int(arguments.gib * 2**30), features, decimals)
            turns = [(*time_fit(arguments.command, path, rows), time_read(path, rows)) for _ in range(4)]
        # The first turn may compile kernels.
        (ours, _, theirs), memory = np.min(turns, axis=0), max(turn[1] for turn in turns[1:])
        label = f"{rows:,} rows of {features + 1} numbers, {decimals} decimals"
        print(f"| {label} | {ours:.2f} | {memory:.0f} | {theirs:.2f} | {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
