"""Quantile binning beside XGBoost's `QuantileDMatrix`, which runs on the host's cores."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from arrays import Arrays
from case import Array, Call, Case, Judge, Operand, Peer, Remote
from numpy.typing import NDArray

MAX_BIN = 256
ROWS, FEATURES = 10**7, 32


def xgboost_cuts(x: Array) -> Call:
    import xgboost

    on_host = x if isinstance(x, np.ndarray) else x.cpu().numpy()

    def sketch() -> Sequence[Array]:
        _, values = xgboost.QuantileDMatrix(on_host, max_bin=MAX_BIN).get_quantile_cut()
        # Each feature's start with a lower bound.
        return [values.reshape(FEATURES, MAX_BIN + 1)[:, 1:].copy()]

    return sketch


def rank_errors(period: NDArray[Any], cuts: NDArray[Any]) -> NDArray[Any]:
    """How far each cut is from its ideal rank, in bins, for the data repeated to `ROWS` rows."""
    repeats = ROWS // len(period) + (np.arange(len(period)) < ROWS % len(period))
    errors, ideal = [], np.arange(1, MAX_BIN + 1)
    for column, own in zip(period.T, cuts, strict=True):
        order = np.argsort(column)
        ranks = np.concatenate([[0], np.cumsum(repeats[order])]) * (MAX_BIN / ROWS)
        low, high = ranks[np.searchsorted(column[order], own)], ranks[np.searchsorted(column[order], own, "right")]
        errors.append(np.maximum(np.maximum(low - ideal, ideal - high), 0))
    return np.array(errors)


def binnings(arrays: Arrays, dtype: type[Any]) -> Iterator[Case]:
    if dtype is not np.float32:
        return
    # Longer than a sorted run, so that none has ties.
    period = np.random.default_rng(0).standard_normal((2_000_003, FEATURES), np.float32)

    def judge(results: Sequence[Array]) -> float:
        errors = rank_errors(period, np.array(results[0].tolist(), np.float32))
        print(f"rank error in bins: worst {errors.max():.4f}, mean {errors.mean():.4f}", file=sys.stderr)
        return float(errors.max())

    def make_judge(_: Array) -> Judge:
        return judge

    peer = Peer("XGBoost", xgboost_cuts, tolerance=2)
    operands = [Operand(period.ravel(), ROWS, FEATURES)]
    yield Case("Binning 10⁷×32", "by rows", Remote("clflow", "bin"), operands, [peer], make_judge, 0.25, calls=1)
