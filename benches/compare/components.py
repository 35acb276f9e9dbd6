"""PCA of row-major data on the GPU, beside PyTorch's centred covariance and `eigh`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from arrays import Arrays
from case import Array, Call, Case, Judge, Operand, Peer, Remote, relative_error
from fits import PEER_TOLERANCE


def torch_pca(x: Array) -> Call:
    import torch

    def decompose() -> Sequence[Array]:
        centred = x - x.mean(0)
        variances, vectors = torch.linalg.eigh(centred.T @ centred / (len(x) - 1))
        torch.cuda.synchronize()
        return [variances[:, None], vectors.T]

    return decompose


def decompositions(arrays: Arrays, dtype: type[Any]) -> Iterator[Case]:
    if not arrays.is_gpu:
        return
    rng, rows, features = np.random.default_rng(0), 2 * 10**6, 256
    mixed = rng.standard_normal((50_021, features)) @ rng.standard_normal((features, features)) / 16
    period = (mixed + rng.uniform(-1, 1, features)).astype(dtype)

    def make_judge(_: Array) -> Judge:
        repeats = rows // len(period) + (np.arange(len(period)) < rows % len(period))
        covariance = arrays.adopt(np.cov(period.astype(np.float64), rowvar=False, fweights=repeats))
        # All of the variances and components together give the covariance back, whatever their order and signs.
        return lambda results: relative_error(results[1].T @ (results[0] * results[1]), covariance)

    peer = Peer("PyTorch centred, eigh", torch_pca, PEER_TOLERANCE)
    operands, tolerance = [Operand(period.ravel(), rows, features)], 1e-12 if period.itemsize == 8 else 1e-6
    yield Case("PCA 2·10⁶×256", "by rows", Remote("clflow", "pca"), operands, [peer], make_judge, tolerance, calls=1)
