"""Regression data as people have it, made wherever the peers' arrays lie."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from arrays import Arrays
from case import Array

ORDINARY = ("independent", "weighted", "column-major", "correlated", "factors", "powers", "dummies", "noise-free")
ILL_CONDITIONED = ("near-collinear", "ten-decades")
"""The normal equations cannot solve these, so they have no peer."""


@dataclass(frozen=True)
class Dataset:
    x: Array
    y: Array
    weights: Array | None
    null_vector: Array | None
    """The direction in which the centred features do not vary, if there is one. Its first entry is not zero."""
    is_rank_open: bool
    """Whether they do vary along it by a few roundings, so that a fit may either keep it or drop it."""


def features(arrays: Arrays, kind: str, rows: int, cols: int) -> Array:
    x = arrays.normal(rows, cols)
    if kind == "correlated":  # every pair at 0.99
        return 0.1 * x + 0.99**0.5 * arrays.normal(rows, 1)
    if kind == "factors":  # five hidden factors, with offsets and mixed units
        return (arrays.normal(rows, 5) @ arrays.normal(5, cols) + 0.05 * x + 3) * 10 ** arrays.normal(cols)
    if kind == "ten-decades":  # the singular values, spread geometrically
        rotation = arrays.module.linalg.qr(arrays.normal(cols, cols))[0]
        return x @ (arrays.adopt(np.geomspace(1, 1e-10, cols))[:, None] * rotation)
    if kind == "powers":  # ages, their squares and their cubes
        count = cols // 4
        ages = 20 + 40 * arrays.uniform(rows, count)
        for power in range(3):
            x[:, power * count : (power + 1) * count] = ages ** (power + 1)
    elif kind == "dummies":  # half of the columns code every level of one category
        levels = arrays.adopt(np.arange(cols // 2, dtype=np.float64))
        x[:, : cols // 2] = arrays.widen(arrays.module.floor(len(levels) * arrays.uniform(rows, 1)) == levels)
    elif kind == "near-collinear":  # a total, saved to six decimals
        x[:, 1] = arrays.module.round((x[:, 0] + x[:, 2]) * 1e6) / 1e6
    return x


def make(arrays: Arrays, kind: str, rows: int, cols: int, dtype: type[Any]) -> Dataset:
    arrays.reseed(1)
    x = features(arrays, kind, rows, cols)
    y = x @ (arrays.normal(cols) / x[:10_000].std(0))
    if kind != "noise-free":
        y += arrays.normal(rows)
    weights = arrays.cast(0.5 + arrays.uniform(rows), dtype) if kind == "weighted" else None
    x = arrays.cast(x, dtype)

    null_vector, is_rank_open = np.zeros(cols), kind == "near-collinear" and dtype is np.float32
    if kind == "dummies":
        null_vector[: cols // 2] = 1
    elif is_rank_open:
        null_vector[:3] = 1, -1, 1
    return Dataset(
        arrays.by_columns(x) if kind == "column-major" else x,
        arrays.cast(y, dtype),
        weights,
        arrays.adopt(null_vector) if null_vector.any() else None,
        is_rank_open,
    )
