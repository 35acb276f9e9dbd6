"""What a comparison consists of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = Any
"""A NumPy array, or a PyTorch tensor on the GPU."""
Call = Callable[[], Sequence[Array]]
"""Does the work once, and returns its results."""
Judge = Callable[[Sequence[Array]], float]
"""Gives the relative error of the results of a first call."""
PRECISIONS: dict[str, type[Any]] = {"f32": np.float32, "f64": np.float64}


@dataclass(frozen=True)
class Operand:
    """A matrix whose memory repeats `period`, so that it is quick to make and to hand over."""

    period: NDArray[Any]
    rows: int
    cols: int
    by_rows: bool = True
    diagonal: float | None = None


@dataclass(frozen=True)
class Remote:
    """A contender that the worker runs."""

    engine: str
    work: str
    judge: Judge | None = None
    """For work that is not the case's own."""


@dataclass(frozen=True)
class Peer:
    name: str
    contender: Remote | Callable[..., Call]
    """A function takes the operands as arrays."""
    tolerance: float | None = None
    """If it is not the case's."""


@dataclass(frozen=True)
class Case:
    label: str
    """Cases with one label share a line of the table, which shows the worst of them."""
    detail: str
    ours: Remote | Callable[..., Call]
    """As a peer's contender."""
    operands: Sequence[Operand]
    peers: Sequence[Peer]
    make_judge: Callable[..., Judge]
    """Takes the operands as arrays, before any contender has changed them."""
    tolerance: float
    calls: int | None = None
    """The calls in one timing. By default, enough to fill a few milliseconds."""
    on_host: bool = False


def noise(dtype: type[Any], which: int = 0) -> NDArray[Any]:
    """Standard normal values. Their number is prime, so that the repeats fall differently in every row."""
    length = (1_000_003, 999_983)[which]
    return np.random.default_rng(which).standard_normal(length).astype(dtype)


def epsilon(dtype: type[Any]) -> float:
    return float(np.finfo(dtype).eps)


def relative_error(found: Array, expected: Array) -> float:
    difference = found.reshape(expected.shape) - expected
    return float(((difference**2).sum() / (expected**2).sum()) ** 0.5)
