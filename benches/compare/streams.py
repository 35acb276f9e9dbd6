"""Work that memory or the driver bounds: passes over 1 GiB, and a chain of tiny calls."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from arrays import Arrays
from case import Array, Call, Case, Judge, Operand, Peer, Remote, epsilon, noise, relative_error

BYTES = 2**30
WIDTHS = (64, 1024)
CHECKED_ROWS = 100
CHECKED_LEN = 2**20
"""These two are as in benches/worker."""


def passes(arrays: Arrays, dtype: type[Any]) -> Iterator[Case]:
    # With a mean of 1, no sum cancels.
    values = noise(dtype) + 1
    length = BYTES // values.itemsize
    total = float(
        values.sum(dtype=np.float64) * (length // len(values)) + values[: length % len(values)].sum(dtype=np.float64)
    )
    end = arrays.adopt(values[np.arange(length - CHECKED_LEN, length) % len(values)])
    read = Remote("raw", "read_all", lambda results: abs(float(arrays.widen(results[0]).sum()) / total - 1))
    copy = Remote("raw", "copy_all", lambda results: relative_error(results[0], end))

    def against(expected: Callable[..., Array]) -> Callable[..., Judge]:
        def make_judge(*operands: Array) -> Judge:
            wanted = expected(*operands)
            return lambda results: relative_error(results[0], wanted)

        return make_judge

    def sums(a: Array) -> Array:
        return arrays.wide_product(a, arrays.adopt(np.ones((a.shape[1], 1))))

    def judge_subtraction(a: Array, x: Array) -> Judge:
        whole = arrays.module.broadcast_to(x if len(x) == len(a) else x.T, a.shape)
        ends = [a[rows] - whole[rows] for rows in (slice(CHECKED_ROWS), slice(-CHECKED_ROWS, None))]
        return lambda results: sum(map(relative_error, results, ends))

    def subtract(a: Array, x: Array) -> Call:
        def call() -> Sequence[Array]:
            np.subtract(a, x if len(x) == len(a) else x.T, out=a)
            return a[:CHECKED_ROWS], a[-CHECKED_ROWS:]

        return call

    def judge_predictions(a: Array, _: Array) -> Judge:
        return lambda results: relative_error(results[0], arrays.wide_product(a, results[1][:-1]) + results[1][-1])

    def predict(a: Array, y: Array) -> Call:
        weights = y[: a.shape[1] + 1]
        return lambda: (a @ weights[:-1, 0] + weights[-1], weights)

    for cols, by_rows in itertools.product(WIDTHS, (True, False)):
        rows = length // cols
        matrix, detail = Operand(values, rows, cols, by_rows), f"{cols} columns, by {'rows' if by_rows else 'columns'}"
        works: list[tuple[str, str, int, Callable[..., Call], Callable[..., Judge]]] = [
            ("Reductions", "sum", 0, lambda a: lambda: [a.sum()], against(lambda a: sums(a).sum())),
            ("Reductions", "sum rows", 0, lambda a: lambda: [a.sum(1)], against(sums)),
            ("Reductions", "sum columns", 0, lambda a: lambda: [a.sum(0)], against(lambda a: sums(a.T))),
            ("Broadcasts", "subtract rows", rows, subtract, judge_subtraction),
            ("Broadcasts", "subtract columns", cols, subtract, judge_subtraction),
            ("gemv", "gemv", cols, lambda a, x: lambda: [a @ x[:, 0]], against(arrays.wide_product)),
            ("predict", "predict", 4 * cols, predict, judge_predictions),
        ]
        for label, work, vector_length, numpy_call, make_judge in works:
            operands = [matrix] + [Operand(noise(dtype, 1), vector_length, 1)] * (vector_length > 0)
            ceiling = ("Copy ceiling", copy) if label == "Broadcasts" else ("Read ceiling", read)
            # NumPy adds a strided line in one long run, so its f32 sums are rough.
            peer = Peer(ceiling[0], ceiling[1]) if arrays.is_gpu else Peer("NumPy", numpy_call, 0.05)
            ours, tolerance = Remote("clflow", work), 16 * epsilon(dtype)
            yield Case(f"{label}, 1 GiB", f"{work}, {detail}", ours, operands, [peer], make_judge, tolerance)


def chains(arrays: Arrays, dtype: type[Any]) -> Iterator[Case]:
    def make_judge(x: Array) -> Judge:
        return lambda results: relative_error(results[0], x)

    peers = [Peer("Raw OpenCL", Remote("raw", "axpy"))]
    operands = [Operand(noise(dtype), 16, 1)]
    works = {
        "Chain of 10⁴ tiny calls": "axpy",
        "Chain of 10⁴ tiny calls, replayed": "axpy replayed",
        "Chain of 10⁴ tiny maps, replayed": "map replayed",
    }
    for label, work in works.items():
        yield Case(label, "axpy", Remote("clflow", work), operands, peers, make_judge, 0, 10**4)
