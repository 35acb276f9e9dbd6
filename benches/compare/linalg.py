"""LU, QR, the SVD and stacks through Python, beside the fastest library that gives the right result."""

from __future__ import annotations

import math
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import libraries
from arrays import Arrays
from case import PRECISIONS, Array, epsilon, relative_error
from libraries import Library
from measure import CPU_PAUSE_SECONDS, TIMING_SECONDS
from results import LINALG, Outcome, count_title

import clflow

ROUNDS = 3
OUTCLASSED = 2.0
"""A peer that takes this many times the best peer's time is not timed again."""
TRIAL_MEMBERS = 200
TRIAL_SECONDS = 0.003
"""A library that takes longer for that many members, and is outclassed there, calls its solver once for each."""


@dataclass(frozen=True)
class Problem:
    work: str
    shape: tuple[int, ...]

    @property
    def label(self) -> str:
        *batch, rows, cols = self.shape
        size = f"{rows}" if rows == cols else f"{count_title(rows)}×{cols}"
        return f"{LINALG}{self.work} {size}" + "".join(f", {count_title(count)} of them" for count in batch)


def problems(is_gpu: bool) -> Iterator[Problem]:
    squares = {"lu": (1024, 3001, 4096, 8192), "qr": (1024, 3001, 4096), "svd": (1024, 4096)}
    squares |= {"cholesky": (512,), "eigh": (16,), "matmul": (300, 1000)}
    tall = [("qr", 10**6, 64), ("qr", 10**6, 256), ("qr", 10**5, 1024), ("lstsq", 10**6, 64), ("svd", 10**6, 64)]
    if not is_gpu:
        squares = {"lu": (1001, 2048), "qr": (1001, 2048), "svd": (1024,)}
        tall = [(work, 2 * 10**5, 64) for work in ("qr", "lstsq", "svd")]
    yield from (Problem(work, (n, n)) for work, sides in squares.items() for n in sides)
    yield from (Problem(work, (rows, cols)) for work, rows, cols in tall)
    for work in ("matmul", "cholesky", "solve", "eigh", "qr", "svd"):
        for count, n in ((10**6, 3), (10**5, 8), (10**5, 16), (20_000, 32), (2000, 64)):
            # cuSOLVER's batched eigensolver takes no more.
            count = min(count, 10**5 if n == 3 else 20_000) if work == "eigh" else count
            yield Problem(work, (count if is_gpu else count // 10, n, n))


def operands(problem: Problem, arrays: Arrays, dtype: type[Any]) -> list[Array]:
    arrays.reseed(0)
    a, (*batch, rows, _) = arrays.normal(*problem.shape), problem.shape
    if problem.work in ("cholesky", "eigh"):
        a = a + a.mT
    if problem.work == "cholesky":
        a = a + arrays.module.diag(arrays.uniform(rows) + 10 * rows**0.5)
    sides: dict[str, list[tuple[int, ...]]] = {
        "matmul": [problem.shape],
        "solve": [(*batch, rows, 1)],
        "lstsq": [(rows, 1)],
    }
    return [arrays.cast(each, dtype) for each in (a, *(arrays.normal(*shape) for shape in sides.get(problem.work, [])))]


def error_of(work: str, arrays: Arrays, given: Sequence[Array], results: Sequence[Array]) -> float:
    """The backward error along a probe, with any loss of orthogonality."""
    xp, (a, *rest), (first, *others) = arrays.module, map(arrays.widen, given), map(arrays.widen, results)
    probe = arrays.probe(a.shape[-1]) + 0 * a[..., :1, :1]

    def skew(q: Array) -> float:
        return relative_error(q.mT @ (q @ probe), probe)

    def norm(x: Array) -> float:
        return math.sqrt((x**2).sum())

    match work:
        case "matmul":
            return relative_error(first @ probe, a @ (rest[0] @ probe))
        case "cholesky":
            return relative_error(first @ (first.mT @ probe), a @ probe)
        case "solve":
            return norm(a @ first - rest[0]) / norm(abs(a) @ abs(first))
        case "lstsq":
            return norm(a.mT @ (a @ first - rest[0])) / norm(a.mT @ rest[0])
        case "eigh":
            vectors = others[0]
            return relative_error(vectors @ (first[..., None] * (vectors.mT @ probe)), a @ probe) + skew(vectors)
        case "qr":
            return relative_error(first @ (others[0] @ probe), a @ probe) + skew(first)
        case "svd":
            product = first @ (others[0][..., None] * (others[1] @ probe))
            return relative_error(product, a @ probe) + skew(first) + skew(others[1].mT)
    order, upper = list(range(len(a))), xp.triu(first) @ probe
    for row, partner in enumerate(map(int, others[0].tolist())):
        order[row], order[partner] = order[partner], order[row]
    return relative_error(upper + xp.tril(first, -1) @ upper, (a @ probe)[order])


@dataclass
class Entry:
    library: Library
    call: Callable[[], Any]
    best: float = math.inf
    fault: str | None = None

    def time(self) -> float:
        calls, start = max(1, round(TIMING_SECONDS / self.best)), time.perf_counter()
        for _ in range(calls):
            results = self.call()
        self.library.wait(results)
        self.best = min(self.best, (time.perf_counter() - start) / calls)
        return self.best


def entry_of(library: Library, work: str, given: Sequence[Array]) -> Entry:
    own = [library.take(each) for each in given]
    return Entry(library, lambda: library.works[work](*own))


def checked(library: Library, problem: Problem, given: Sequence[Array], arrays: Arrays, tolerance: float) -> Entry:
    entry = entry_of(library, problem.work, given)
    results = entry.call()
    library.wait(results)
    results = [library.give(each) for each in (results if isinstance(results, tuple | list) else [results])]
    if not (error := error_of(problem.work, arrays, given, results)) <= tolerance:
        entry.fault = f"{library.name} is wrong by {error:.1e}, not {tolerance:.1e}"
    entry.time()
    return entry


def rivals(peers: Sequence[Library], problem: Problem, given: Sequence[Array], arrays: Arrays) -> list[Entry]:
    """Those that can do it, get it roughly right, and are near the fastest."""

    def each_able(libraries: Sequence[Library], attempt: Callable[[Library], Entry]) -> Iterator[Entry]:
        for peer in libraries:
            try:
                yield attempt(peer)
            except Exception as error:
                print(f"{problem.label}: {peer.name} failed: {error!s:.100}", file=sys.stderr)

    def tried(peer: Library) -> Entry:
        entry = entry_of(peer, problem.work, [each[:TRIAL_MEMBERS] for each in given])
        entry.time(), entry.time()
        return entry

    is_stack = len(problem.shape) > 2
    peers = [peer for peer in peers if problem.work in peer.works and not (is_stack and peer.name == "SciPy")]
    if is_stack:
        trials = list(each_able(peers, tried))
        most = max(TRIAL_SECONDS, OUTCLASSED * min(trial.best for trial in trials))
        peers = [trial.library for trial in trials if trial.best <= most]
    entries = list(each_able(peers, lambda peer: checked(peer, problem, given, arrays, 1e-2)))
    for fault in filter(None, (entry.fault for entry in entries)):
        print(f"{problem.label}: {fault}", file=sys.stderr)
    least = min(entry.best for entry in entries if not entry.fault)
    return [entry for entry in entries if not entry.fault and entry.best < OUTCLASSED * least]


def outcomes(arrays: Arrays, handles: dict[str, clflow.Handle], only: str) -> Iterator[Outcome]:
    cases = [(problem, precision) for problem in problems(arrays.is_gpu) for precision in PRECISIONS]
    cases = [(problem, precision) for problem, precision in cases if re.search(only, f"{problem.label} {precision}")]
    peers = libraries.peers(arrays) if cases else []
    for problem, precision in cases:
        given = operands(problem, arrays, PRECISIONS[precision])
        tolerance = epsilon(PRECISIONS[precision]) * (32 + min(problem.shape[-2:]))
        variants = [libraries.ours(name, handle, arrays) for name, handle in handles.items()]
        own, others = (
            [checked(it, problem, given, arrays, tolerance) for it in variants],
            rivals(peers, problem, given, arrays),
        )
        for entry in ROUNDS * (own + others):
            time.sleep(0 if arrays.is_gpu else CPU_PAUSE_SECONDS)
            entry.time()
        fastest = min(others, key=lambda entry: entry.best)
        for entry in own:
            times = entry.best, fastest.best
            yield Outcome(problem.label, entry.library.name, precision, fastest.library.name, *times, entry.fault)
        del given, own, others, fastest, entry
        arrays.release()
