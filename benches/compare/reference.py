"""The least-squares coefficients in float64, and how far they can be trusted."""

from __future__ import annotations

import numpy as np
from arrays import Arrays
from case import Array, epsilon
from datasets import Dataset

SAMPLE_ROWS_PER_COLUMN = 16
"""The R of so many rows whitens the rest to a condition number near 2."""
STEPS = 3
"""The first solves. Each other one gains 16 digits less those of the condition number."""
MARGIN = 8
"""Over the typical effect of rounding."""


def norm(a: Array) -> float:
    return float((a * a).sum() ** 0.5)


def centred(arrays: Arrays, a: Array, weights: Array | None) -> Array:
    """In float64, with each row scaled by the root of its weight."""
    a = arrays.widen(a)
    if weights is None:
        return a - a.mean(0)
    weights = arrays.widen(weights)
    return (a - weights @ a / weights.sum()) * weights[:, None] ** 0.5


def solve(arrays: Arrays, data: Dataset, is_singular: bool) -> tuple[Array, float]:
    """The solution of least norm, by refinement on whitened features, and a bound on its relative error."""
    linalg, null = arrays.module.linalg, data.null_vector if is_singular else None
    x, y = centred(arrays, data.x, data.weights), centred(arrays, data.y[:, None], data.weights)[:, 0]
    if null is not None:
        x = x[:, 1:]
    whitener = linalg.inv(linalg.qr(x[: SAMPLE_ROWS_PER_COLUMN * x.shape[1]])[1])
    white = x @ whitener
    back = whitener @ linalg.inv(white.T @ white)
    solution, residuals = 0 * x[0], y
    for _ in range(STEPS):
        solution = solution + back @ (residuals @ white)
        residuals = y - x @ solution

    # Each entry of x is in effect rounded at random. With G = XᵀX, that moves the solution by G⁻¹(δXᵀr − XᵀδX b).
    inverse, sizes = back @ whitener.T, (x[:10_000] ** 2).mean(0) ** 0.5
    moved = norm(inverse * sizes) * norm(residuals) + float(inverse.diagonal().sum()) ** 0.5 * norm(sizes * solution)
    if null is not None:
        solution = arrays.module.concatenate([0 * solution[:1], solution])
        solution = solution - null * (null @ solution) / (null @ null)
    return solution, MARGIN * epsilon(np.float64) * (1 + moved / norm(solution))
