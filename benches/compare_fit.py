"""Times clflow's fit beside its peers on one machine, and prints the ratios.

    python benches/compare_fit.py gpu    # beside PyTorch; needs torch with CUDA
    python benches/compare_fit.py cpu    # beside oneDAL and scikit-learn; needs scikit-learn-intelex

Every contender fits the same row-major data, with an intercept and default options. Its coefficients are checked
against a float64 least-squares solution first. Then the contenders take turns, and each one's best time counts.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Fit = Callable[[], tuple[float, Array]]
"""Fits once, and returns the seconds taken and the coefficients."""

BASE_ROWS = 50_021
"""The data is this many random rows, repeated, so that it is quick to make and to hand over."""
GROUP_ROWS = 100
CHECKED_GROUPS = 500
ROUNDS = 4
CALLS_PER_TURN = 3
TOLERANCE = {"f32": 1e-6, "f64": 1e-12}
PEER_TOLERANCE = 1e-2
"""Peers only have to show that they solved the same problem."""


@dataclass(frozen=True)
class Case:
    rows: int
    features: int
    place: str
    targets: dict[str, tuple[float, float]]
    """The ratio wanted over each peer, in f32 and f64."""


CASES = {
    "gpu": [
        Case(10_000_000, 16, "device", {"PyTorch centred": (3, 3), "PyTorch raw": (1.5, 1.5)}),
        Case(10_000_000, 64, "device", {"PyTorch centred": (3, 3), "PyTorch raw": (1.5, 1.5)}),
        Case(2_000_000, 256, "device", {"PyTorch centred": (2, 2)}),
        Case(10_000_000, 64, "host", {"PyTorch centred": (3, 3)}),
        Case(10_000_000, 8, "groups", {"PyTorch batched": (4, 4)}),
    ],
    "cpu": [
        Case(1_000_000, 64, "host", {"oneDAL": (1, 1.5), "scikit-learn": (10, 10)}),
        Case(200_000, 256, "host", {"oneDAL": (1, 1.5), "scikit-learn": (10, 10)}),
    ],
}


class Worker:
    """clflow, in a process of its own."""

    def __init__(self, program: str, device: str, case: Case, precision: str, base: Array) -> None:
        command = [program, precision, case.place, str(case.rows), str(case.features), str(len(base))]
        environment = {"CLFLOW_DEVICE": device, **os.environ}
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self.answer: dict[str, Any] = {}
        self.send(base.astype("<f8").tobytes())

    def send(self, data: bytes) -> None:
        assert self.process.stdin
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def fit(self) -> tuple[float, Array]:
        assert self.process.stdout
        self.send(b"\n")
        self.answer = json.loads(self.process.stdout.readline())
        return self.answer["seconds"], np.array(self.answer["coefficients"])


def timed(fit: Callable[[], Array]) -> Fit:
    def run() -> tuple[float, Array]:
        start = time.perf_counter()
        coefficients = fit()
        return time.perf_counter() - start, coefficients

    return run


def torch_peers(x: Array, y: Array, place: str) -> dict[str, Fit]:
    """Normal equations by Cholesky. "Raw" skips the centring, and so the intercept."""
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    torch.cuda.empty_cache()
    data = [torch.from_numpy(array).to("cpu" if place == "host" else "cuda") for array in (x, y[:, None])]

    def fit(centred: bool) -> Array:
        a, b = (tensor.cuda() for tensor in data)
        if centred:
            a, b = a - a.mean(0), b - b.mean(0)
        return np.asarray(torch.cholesky_solve(a.T @ b, torch.linalg.cholesky(a.T @ a)).cpu())[:, 0]

    def fit_groups() -> tuple[float, Array]:
        start = time.perf_counter()
        a, b = (tensor.view(-1, GROUP_ROWS, tensor.shape[1]) for tensor in data)
        a, b = a - a.mean(1, keepdim=True), b - b.mean(1, keepdim=True)
        coefficients = torch.cholesky_solve(a.mT @ b, torch.linalg.cholesky(a.mT @ a))
        torch.cuda.synchronize()
        return time.perf_counter() - start, np.asarray(coefficients[:CHECKED_GROUPS].cpu()).ravel()

    return {
        "PyTorch centred": timed(lambda: fit(True)),
        "PyTorch raw": timed(lambda: fit(False)),
        "PyTorch batched": fit_groups,
    }


def cpu_peers(x: Array, y: Array) -> dict[str, Fit]:
    from sklearn.linear_model import LinearRegression
    from sklearnex.linear_model import LinearRegression as OneDalRegression

    return {
        "oneDAL": timed(lambda: OneDalRegression().fit(x, y).coef_),
        "scikit-learn": timed(lambda: LinearRegression().fit(x, y).coef_),
    }


def make_base(features: int, precision: str) -> Array:
    """Rows of [X | y]. The true intercept is zero, so that the raw peer solves the same problem."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((BASE_ROWS, features))
    y = x @ rng.standard_normal(features) + rng.standard_normal(BASE_ROWS)
    return np.column_stack([x, y]).astype(np.float32 if precision == "f32" else np.float64)


def solve_reference(base: Array, rows: int) -> Array:
    """The least-squares coefficients of `base` repeated to `rows` rows."""
    repeats = rows // len(base) + (np.arange(len(base)) < rows % len(base))
    weighted = np.column_stack([np.ones(len(base)), base.astype(np.float64)]) * np.sqrt(repeats)[:, None]
    return np.asarray(np.linalg.lstsq(weighted[:, :-1], weighted[:, -1], rcond=None)[0][1:])


def measure(program: str, device: str, case: Case, precision: str) -> list[str]:
    """Runs one case, and returns its lines of the table."""
    base = make_base(case.features, precision)
    worker = Worker(program, device, case, precision, base)
    x, y = np.resize(base[:, :-1], (case.rows, case.features)), np.resize(base[:, -1], case.rows)
    peers = torch_peers(x, y, case.place) if device == "gpu" else cpu_peers(x, y)
    fits = {"clflow": worker.fit} | {name: peers[name] for name in case.targets}

    if case.place == "groups":
        groups = np.split(base[: CHECKED_GROUPS * GROUP_ROWS], CHECKED_GROUPS)
        reference = np.concatenate([solve_reference(group, GROUP_ROWS) for group in groups])
    else:
        reference = solve_reference(base, case.rows)
    errors = {name: np.linalg.norm(fit()[1] - reference) / np.linalg.norm(reference) for name, fit in fits.items()}
    for name, error in errors.items():
        if not error <= (TOLERANCE[precision] if name == "clflow" else PEER_TOLERANCE):
            raise SystemExit(f"{name} is wrong by {error:.1e} on {case} in {precision}")

    best = dict.fromkeys(fits, float("inf"))
    for _ in range(ROUNDS):
        for name, fit in fits.items():
            calls = CALLS_PER_TURN if best[name] < 0.25 else 1
            best[name] = min(best[name], *(fit()[0] for _ in range(calls)))
    worker.process.communicate()

    ours = f"{best['clflow'] * 1e3:.2f} | {errors['clflow']:.0e} | {worker.answer['workspace_bytes'] / 2**20:.0f}"
    lines = []
    for name, wanted in case.targets.items():
        ratio, target = best[name] / best["clflow"], wanted[precision == "f64"]
        lines.append(
            f"| {case.rows}×{case.features} {precision}, {case.place} | {ours} | {name} | {best[name] * 1e3:.2f} "
            f"| {errors[name]:.0e} | {ratio:.2f}× | {target}×{'' if ratio >= target else ' MISSED'} |"
        )
    return lines


def build_worker() -> str:
    command = ["cargo", "build", "--release", "--bench", "fit_worker", "--message-format=json-render-diagnostics"]
    output = subprocess.run(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, text=True, check=True).stdout
    artifacts = [message for message in map(json.loads, output.splitlines()) if message.get("executable")]
    return str(next(message["executable"] for message in artifacts if message["target"]["name"] == "fit_worker"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("device", choices=list(CASES))
    parser.add_argument("--worker", help="a built fit_worker, for a machine without cargo")
    arguments = parser.parse_args()
    program = arguments.worker or build_worker()

    print("| Fit | clflow, ms | Error | Workspace, MiB | Peer | Peer, ms | Error | Ratio | Target |")
    print("|---|--:|--:|--:|---|--:|--:|--:|--:|")
    for case in CASES[arguments.device]:
        for precision in ("f32", "f64"):
            print(*measure(program, arguments.device, case, precision), sep="\n", flush=True)


if __name__ == "__main__":
    main()
