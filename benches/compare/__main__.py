"""Times clflow beside its peers on one machine, and prints the ratios.

    python benches/compare gpu --json benches/results/gpu.json    # needs PyTorch, CuPy and JAX with CUDA, and CLBlast
    python benches/compare cpu --json benches/results/cpu.json    # needs SciPy, scikit-learn-intelex and CLBlast
    python benches/compare docs    # remakes docs/performance.md's tables and chart from those; needs Matplotlib

Runs need XGBoost and clflow's Python package: pip install xgboost-cpu ./bindings/python

Fits of many kinds of data come first. They are timed through Python, and have names such as "Python fit 4e6x64 f32
weighted portable". Factorisations and stacks follow, with names such as "linalg.qr 1024 f64", and then other models,
such as "model.Poisson". On the CPU their peers are statsmodels, glum, pyfixest and R's fixest. With --python-only those
are the whole run, which then needs neither CLBlast nor cargo.

Every contender's result is checked against a float64 reference first. Then they take turns, and each one's best time
counts. Each case is reported on standard error and saved as it ends, and the tables go to standard output. A wrong
result is recorded as such, and makes the exit status 1.
"""

from __future__ import annotations

import argparse
import itertools
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import binning
import chart
import components
import dense
import fits
import report
import streams
from arrays import Arrays
from case import PRECISIONS
from contenders import Worker
from measure import measure
from results import Outcome, Run, merged

ROOT = Path(__file__).resolve().parents[2]
FAMILIES = (
    dense.products,
    streams.passes,
    dense.factorisations,
    fits.fits,
    components.decompositions,
    binning.binnings,
    streams.chains,
)


def outcomes(arrays: Arrays, worker: Worker, only: str) -> Iterator[Outcome]:
    for family in FAMILIES:
        for precision, dtype in PRECISIONS.items():
            for case in family(arrays, dtype):
                if re.search(only, f"{case.label} {precision} {case.detail}"):
                    yield from measure(case, worker, arrays)
                    arrays.release()


def compare(arguments: argparse.Namespace, folder: Path) -> Run:
    # Imported here, so that the docs can be made without clflow's package.
    import linalg
    import models
    import ordinary

    # These come before PyTorch, since loading CUDA can disturb the OpenCL variables.
    handles = ordinary.open_variants(arguments.command)
    worker = Worker(arguments.worker, folder)
    run, arrays = Run(handles["default"].device), Arrays(arguments.command)

    def announce(line: str) -> None:
        print(line, file=sys.stderr)
        if arguments.json:
            run.save(arguments.json)

    for fit in ordinary.fits(arrays, handles, arguments.only):
        run.fits.append(fit)
        announce(report.fit_line(fit))
    in_rust = () if arguments.python_only else outcomes(arrays, worker, arguments.only)
    in_python = (family.outcomes(arrays, handles, arguments.only) for family in (linalg, models))
    for outcome in itertools.chain(*in_python, in_rust):
        run.outcomes.append(outcome)
        announce(report.outcome_line(outcome))
    worker.stop()
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    for device in ("gpu", "cpu"):
        command = commands.add_parser(device)
        command.add_argument("--only", default="", metavar="REGEX", help="run the cases whose names match")
        command.add_argument("--python-only", action="store_true", help="run only what is timed through Python")
        command.add_argument("--json", type=Path, help="save every case's times here")
        command.add_argument("--worker", help="a built benches/worker, for a machine without cargo")
    docs = commands.add_parser("docs", description=report.rewrite.__doc__)
    docs.add_argument("--page", type=Path, default=ROOT / "docs/performance.md", help="the chart goes beside it")
    docs.add_argument("runs", type=Path, nargs="*", help="by default, benches/results/*.json")
    picture = commands.add_parser("chart")
    picture.add_argument("picture", type=Path)
    picture.add_argument("runs", type=Path, nargs="+")
    arguments = parser.parse_args()

    if arguments.command == "chart":
        chart.draw(merged(arguments.runs), arguments.picture)
    elif arguments.command == "docs":
        if not (runs := merged(arguments.runs or sorted(ROOT.glob("benches/results/*.json")))):
            raise SystemExit("benches/results has no runs; save one there with --json")
        report.rewrite(arguments.page, runs)
        chart.draw(runs, arguments.page.with_suffix(".svg"))
    else:
        with tempfile.TemporaryDirectory() as folder:
            run = compare(arguments, Path(folder))
        if not run.fits and not run.outcomes:
            raise SystemExit(f"no case matches {arguments.only!r}")
        print(run.device, *filter(None, (table(run) for table in report.TABLES.values())), sep="\n\n")
        if wrong := sum(bool(each.fault) for cases in (run.fits, run.outcomes) for each in cases):
            raise SystemExit(f"wrong results: {wrong}")


if __name__ == "__main__":
    main()
