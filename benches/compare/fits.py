"""Regression on row-major data, with an intercept and default options, beside PyTorch, or oneDAL and scikit-learn."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from arrays import Arrays
from case import Array, Call, Case, Judge, Operand, Peer, Remote, relative_error
from numpy.typing import NDArray

GROUP_ROWS = 100
CHECKED_GROUPS = 500
"""These two are as in benches/worker."""
PEER_TOLERANCE = 1e-2
"""Peers only have to show that they solved the same problem."""


def torch_fit(x: Array, y: Array, centred: bool = True, spectral: bool = False) -> Call:
    """The normal equations. Without centring there is no intercept."""
    import torch

    def fit() -> Sequence[Array]:
        a, b = torch.as_tensor(x).cuda(), torch.as_tensor(y).cuda()
        if centred:
            a, b = a - a.mean(0), b - b.mean(0)
        if not spectral:
            solution = torch.cholesky_solve(a.T @ b, torch.linalg.cholesky(a.T @ a))
        else:
            values, vectors = torch.linalg.eigh(a.T @ a)
            kept = values > values[-1] * len(values) * torch.finfo(a.dtype).eps
            solution = vectors @ (torch.where(kept, 1 / values, 0)[:, None] * (vectors.T @ (a.T @ b)))
        torch.cuda.synchronize()
        return [solution]

    return fit


def torch_fit_groups(x: Array, y: Array) -> Call:
    import torch

    def fit() -> Sequence[Array]:
        a, b = (tensor.view(-1, GROUP_ROWS, tensor.shape[1]) for tensor in (x, y))
        a, b = a - a.mean(1, keepdim=True), b - b.mean(1, keepdim=True)
        return [torch.cholesky_solve(a.mT @ b, torch.linalg.cholesky(a.mT @ a))[:CHECKED_GROUPS]]

    return fit


def onedal_fit(x: Array, y: Array) -> Call:
    from sklearnex.linear_model import LinearRegression

    return lambda: [LinearRegression().fit(x, y[:, 0]).coef_]


def sklearn_fit(x: Array, y: Array) -> Call:
    from sklearn.linear_model import LinearRegression

    return lambda: [LinearRegression().fit(x, y[:, 0]).coef_]


def python_fit(x: Array, y: Array) -> Call:
    import clflow

    return lambda: [clflow.LinearRegression().fit(x, y[:, 0]).coef_]


def solve_reference(x: NDArray[Any], y: NDArray[Any], rows: int) -> NDArray[Any]:
    """The coefficients for the data repeated to `rows` rows. It is well conditioned, so float64 leaves 14 digits."""
    repeats = rows // len(x) + (np.arange(len(x)) < rows % len(x))
    both = np.column_stack([x, y]).astype(np.float64)
    both = (both - np.average(both, axis=0, weights=repeats)) * np.sqrt(repeats)[:, None]
    gram = both.T @ both
    return np.linalg.solve(gram[:-1, :-1], gram[:-1, -1])


def fit_case(arrays: Arrays, dtype: type[Any], label: str, rows: int, features: int, peers: Sequence[Peer]) -> Case:
    """The label says where the data is, and whether it is in groups or has a duplicated column."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((50_021 if features <= 256 else 8191, features)).astype(dtype)
    # The columns' means are not zero. The true intercept is, so that the uncentred peer solves the same problem.
    x += rng.uniform(-1, 1, features).astype(dtype)
    if "duplicate" in label:
        x[:, -1] = x[:, 0]
    y = (x @ rng.standard_normal(features) + rng.standard_normal(len(x))).astype(dtype)

    def make_judge(*_: Array) -> Judge:
        if "groups" in label:
            groups = [slice(i * GROUP_ROWS, (i + 1) * GROUP_ROWS) for i in range(CHECKED_GROUPS)]
            expected = np.concatenate([solve_reference(x[group], y[group], GROUP_ROWS) for group in groups])
        elif "duplicate" in label:
            # The shortest solution shares the coefficient equally.
            first, *others = solve_reference(x[:, :-1], y, rows)
            expected = np.array([first / 2, *others, first / 2])
        else:
            expected = solve_reference(x, y, rows)
        return lambda results: relative_error(results[0], arrays.adopt(expected))

    on_host = "host" in label or not arrays.is_gpu
    ours = Remote("clflow", "fit from host" if on_host else "fit groups" if "groups" in label else "fit")
    operands = [Operand(x.ravel(), rows, features), Operand(y, rows, 1)]
    tolerance = 1e-12 if x.itemsize == 8 else 1e-6
    return Case(label, "by rows", ours, operands, peers, make_judge, tolerance, calls=1, on_host=on_host)


def fits(arrays: Arrays, dtype: type[Any]) -> Iterator[Case]:
    peer = partial(Peer, tolerance=PEER_TOLERANCE)
    case, centred = partial(fit_case, arrays, dtype), peer("PyTorch centred", torch_fit)
    from_rust = Peer("clflow from Rust", Remote("clflow", "fit from host"))
    yield replace(case("Fit 10⁶×64 from Python on the host", 10**6, 64, [from_rust]), ours=python_fit)
    if not arrays.is_gpu:
        peers = [peer("oneDAL", onedal_fit), peer("scikit-learn", sklearn_fit)]
        yield case("Fit 10⁶×64", 10**6, 64, peers)
        yield case("Fit 2·10⁵×256", 2 * 10**5, 256, peers)
        return
    uncentred = peer("PyTorch uncentred", partial(torch_fit, centred=False))
    yield case("Fit 10⁷×16", 10**7, 16, [centred, uncentred])
    yield case("Fit 10⁷×64", 10**7, 64, [centred, uncentred])
    yield case("Fit 2·10⁶×256", 2 * 10**6, 256, [centred])
    yield case("Fit 5·10⁵×2048", 5 * 10**5, 2048, [centred])
    spectral = peer("PyTorch centred, eigh", partial(torch_fit, spectral=True))
    yield case("Fit 2·10⁶×256, a duplicate column", 2 * 10**6, 256, [spectral])
    yield case("Fit 10⁷×64 from the host", 10**7, 64, [centred])
    yield case("Fit 10⁵ groups of 100×8", 10**7, 8, [peer("PyTorch batched", torch_fit_groups)])
