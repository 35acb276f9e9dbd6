"""Times clflow beside its peers on one machine, and prints the ratios.

    python benches/compare gpu    # needs PyTorch with CUDA, and CLBlast
    python benches/compare cpu    # needs SciPy, scikit-learn-intelex and CLBlast
    python benches/compare chart performance.svg gpu.json cpu.json    # from runs with --json; needs Matplotlib

Both need XGBoost and clflow's Python package: pip install xgboost-cpu ./bindings/python

Every contender's result is checked against a float64 reference first. Then they take turns, and each one's best time
counts. Each case is reported on standard error as it ends, and the table goes to standard output.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

import binning
import components
import dense
import fits
import numpy as np
import report
import streams
from arrays import Arrays
from contenders import Worker, build_worker
from measure import Outcome, measure

FAMILIES = (
    dense.products,
    streams.passes,
    dense.factorisations,
    fits.fits,
    components.decompositions,
    binning.binnings,
    streams.chains,
)


def compare(arguments: argparse.Namespace, folder: Path) -> None:
    # The worker starts first, since loading CUDA can disturb the OpenCL variables that it inherits.
    worker = Worker(arguments.worker or build_worker(), arguments.command, folder)
    device, arrays, outcomes = worker.ask("describe"), Arrays(arguments.command), []
    for family in FAMILIES:
        for precision, dtype in (("f32", np.float32), ("f64", np.float64)):
            for case in family(arrays, dtype):
                if not re.search(arguments.only, name := f"{case.label} {precision} {case.detail}"):
                    continue
                for outcome in measure(case, worker, arrays):
                    ours, theirs = map(report.milliseconds, (outcome.seconds, outcome.peer_seconds))
                    print(f"{name}: {ours} ms, {outcome.peer} {theirs}: {report.ratio(outcome)}", file=sys.stderr)
                    outcomes.append(outcome)
                arrays.release()
    worker.process.communicate()
    print(device, report.table(outcomes), sep="\n\n")
    if arguments.json:
        arguments.json.write_text(json.dumps({"device": device, "outcomes": list(map(vars, outcomes))}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    for device in ("gpu", "cpu"):
        command = commands.add_parser(device)
        command.add_argument("--only", default="", metavar="REGEX", help="run the cases whose names match")
        command.add_argument("--json", type=Path, help="save every case's times here")
        command.add_argument("--worker", help="a built benches/worker, for a machine without cargo")
    chart = commands.add_parser("chart")
    chart.add_argument("picture", type=Path)
    chart.add_argument("runs", type=Path, nargs="+")
    arguments = parser.parse_args()

    if arguments.command == "chart":
        runs = [json.loads(path.read_text()) for path in arguments.runs]
        report.draw({run["device"]: [Outcome(**each) for each in run["outcomes"]] for run in runs}, arguments.picture)
        return
    with tempfile.TemporaryDirectory() as folder:
        compare(arguments, Path(folder))


if __name__ == "__main__":
    main()
