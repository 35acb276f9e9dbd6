"""Robust errors, absorbed effects, generalised linear models and the lasso through Python, beside the fastest peer."""

from __future__ import annotations

import math
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from arrays import Arrays
from case import PRECISIONS, relative_error
from measure import CPU_PAUSE_SECONDS
from model_peers import Call, Sample, Timed, peers, stricter
from results import MODELS, Outcome, count_title

import clflow

ROUNDS = 4
ENOUGH_SECONDS = 2.0
"""A contender that has been timed for this long takes no more turns."""
TOLERANCES = {"f32": 1e-5, "f64": 1e-7}
REFERENCE_TOLERANCES = {"LassoCV": 1e-2, "Absorbed": 1e-5}
"""Where the reference stops short of convergence."""
PEER_TOLERANCE = 1e-2


@dataclass(frozen=True)
class Problem:
    work: str
    rows: int
    cols: int
    kind: str = ""

    @property
    def label(self) -> str:
        return f"{MODELS}{self.work} {count_title(self.rows)}×{self.cols}" + f", {self.kind}" * bool(self.kind)


def problems(is_gpu: bool) -> Iterator[Problem]:
    rows, wide = (10**7, 2 * 10**6) if is_gpu else (10**6, 2 * 10**5)
    for work in ("HC1", "Clustered"):
        yield from (Problem(work, rows, 64), Problem(work, 3 * rows // 10, 23))
    yield from (Problem("Absorbed", rows, 10), Problem("Absorbed", rows // 10, 10, "thin"))
    yield from (Problem("Logistic", rows, 64), Problem("Poisson", rows, 64), Problem("Logistic", wide, 256))
    yield from (Problem("Logistic", 3 * rows // 10, 71, "weighted, correlated"), Problem("Poisson", rows // 100, 23))
    yield from (
        Problem("LassoCV", 10**6 if is_gpu else wide, 256, "correlated"),
        Problem("LassoCV", 10**5, 71, "correlated"),
    )


def sample_of(problem: Problem, arrays: Arrays) -> Sample:
    """In float64, with values that float32 holds."""
    arrays.reseed(0)
    xp, rows, cols, work = arrays.module, problem.rows, problem.cols, problem.work

    def codes(levels: float) -> Any:
        return arrays.cast(arrays.uniform(rows) * levels, np.int64)

    x, labels = arrays.normal(rows, cols), []
    if "correlated" in problem.kind:
        x = 0.3 * x + arrays.normal(rows, 1)
    if work == "Clustered":
        labels = [codes(min(10**5, rows // 10))]
    elif work == "Absorbed":
        labels = [codes(rows // 10), codes(10**4), codes(10)]
        if problem.kind == "thin":
            # The firms stand in a ring, and one row in ten is at a neighbour of its worker's own.
            labels[1] = (labels[0] + (codes(10) == 0) * (1 + codes(5))) % 1000
        x += sum(xp.sin(arrays.widen(each))[:, None] for each in labels)
    slopes = arrays.normal(cols) / math.sqrt(cols) * ((arrays.uniform(cols) < 0.2) if work == "LassoCV" else 1)
    predictor = x @ slopes + sum(xp.cos(arrays.widen(each)) for each in labels)
    if work == "Logistic":
        y = arrays.uniform(rows) < 1 / (1 + xp.exp(-predictor))
    elif work == "Poisson":
        means = xp.exp(predictor / 2)
        y = xp.poisson(means, arrays.generator) if arrays.is_gpu else arrays.generator.poisson(means)
    else:
        y = predictor + arrays.normal(rows) * (1 + abs(x[:, 0]))
    weights = 0.5 + arrays.uniform(rows) if "weighted" in problem.kind else None
    return cast(cast(Sample(work, x, y, weights, labels), arrays, np.float32), arrays, np.float64)


def cast(sample: Sample, arrays: Arrays, dtype: type[Any]) -> Sample:
    x, y, weights = (a if a is None else arrays.cast(a, dtype) for a in (sample.x, sample.y, sample.weights))
    return replace(sample, x=x, y=y, weights=weights)


def ours(sample: Sample, handle: clflow.Handle, arrays: Arrays) -> tuple[Call, Call]:
    """The call, and a plain fit of the same rows. On a GPU they start there, and so do the labels' codes."""

    def moved(a: Any) -> Any:
        return clflow.to_device(arrays.to_host(a), handle) if arrays.is_gpu and a is not None else a

    x, y, weights = map(moved, (sample.x, sample.y, sample.weights))

    def placed(labels: list[Any]) -> Any:
        table = np.column_stack([arrays.to_host(each) for each in labels]) if labels else None
        return clflow.DeviceLabels(table, handle) if arrays.is_gpu and table is not None else table

    clusters, factors, linear = placed(sample.labels[:1]), placed(sample.labels), clflow.LinearRegression
    calls: dict[str, Call] = {
        "HC1": lambda: linear(cov_type="HC1").fit(x, y).std_errors_,
        "Clustered": lambda: linear().fit(x, y, clusters=clusters).std_errors_,
        "Absorbed": lambda: linear().fit(x, y, clusters=clusters, absorb=factors).coef_,
        "Logistic": lambda: clflow.GLM("binomial").fit(x, y, weights).coef_,
        "Poisson": lambda: clflow.GLM("poisson").fit(x, y, weights).coef_,
        "LassoCV": lambda: clflow.LassoCV().fit(x, y).mse_path_.mean(axis=1),
    }
    return calls[sample.work], lambda: linear().fit(x, y).coef_


class Entry:
    def __init__(self, name: str, call: Call) -> None:
        self.name, self.call, self.best, self.spent = name, call, math.inf, 0.0
        self.time()

    def time(self) -> None:
        start, found = time.perf_counter(), self.call()
        self.spent += (seconds := time.perf_counter() - start)
        timed = found if isinstance(found, Timed) else Timed(found, seconds)
        self.figures, self.best = np.asarray(timed.figures, float), min(self.best, timed.seconds)

    def fault(self, reference: Any, tolerance: float) -> str | None:
        error = relative_error(self.figures, reference)
        return None if error <= tolerance else f"{self.name} is wrong by {error:.1e}, not {tolerance:.1e}"


def able_peers(problem: Problem, sample: Sample, arrays: Arrays) -> Iterator[Entry]:
    for name, peer in peers(problem.work, arrays.is_gpu).items():
        try:
            yield Entry(name, peer(sample))
        except ValueError as error:
            print(f"{problem.label}: {name} failed: {error!s:.100}", file=sys.stderr)


def compared(problem: Problem, arrays: Arrays, handles: dict[str, clflow.Handle]) -> Iterator[Outcome]:
    reference = stricter(wide := sample_of(problem, arrays), arrays.is_gpu)
    for precision in ("f64", "f32"):
        sample = cast(wide, arrays, PRECISIONS[precision])
        others = list(able_peers(problem, sample, arrays))
        reference = others[0].figures if reference is None else reference
        for miss in filter(None, (entry.fault(reference, PEER_TOLERANCE) for entry in others)):
            print(f"{problem.label}: {miss}", file=sys.stderr)
        others = [entry for entry in others if not entry.fault(reference, PEER_TOLERANCE)] or others
        own = [[Entry(name, call) for call in ours(sample, handle, arrays)] for name, handle in handles.items()]
        entries = [entry for pair in own for entry in pair]
        for entry in entries:
            # Its first call compiled the kernels.
            entry.spent = 0
        for entry in ROUNDS * (entries + others):
            if entry.spent < ENOUGH_SECONDS:
                time.sleep(0 if arrays.is_gpu else CPU_PAUSE_SECONDS)
                entry.time()
        fastest = min(others, key=lambda entry: entry.best)
        for entry, plain in own:
            fault = entry.fault(reference, max(TOLERANCES[precision], REFERENCE_TOLERANCES.get(problem.work, 0)))
            yield Outcome(problem.label, entry.name, precision, fastest.name, entry.best, fastest.best, fault)
            if problem.work in ("HC1", "Clustered") and problem.cols == 64:
                label = f"{problem.label}, beside no such errors"
                yield Outcome(label, entry.name, precision, "clflow's plain fit", entry.best, plain.best, fault)


def outcomes(arrays: Arrays, handles: dict[str, clflow.Handle], only: str) -> Iterator[Outcome]:
    for problem in problems(arrays.is_gpu):
        if re.search(only, problem.label):
            yield from compared(problem, arrays, handles)
            arrays.release()
