"""Device arrays of random numbers, from a handle's generator. Uniform values are the same on every device."""

from __future__ import annotations

import operator
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from ._arrays import DeviceArray, choose_handle, is_wide
from ._handle import Handle

__all__ = ["normal", "uniform"]


def _draw(
    is_normal: bool, parameters: tuple[float, float], size: int | Sequence[int], dtype: DTypeLike, handle: Handle | None
) -> DeviceArray:
    handle, shape = choose_handle(handle, dtypes=[dtype]), [operator.index(side) for side in np.atleast_1d(size)]
    if len(shape) not in (1, 2) or min(shape) < 0:
        raise ValueError(f"the size is {size}, but must be one or two lengths, neither negative")
    rows, cols = [*shape, 1][:2]
    return DeviceArray._of(
        handle._queue.random(is_normal, parameters, (rows, cols), is_wide(dtype)), len(shape), handle
    )


def uniform(
    low: float = 0.0,
    high: float = 1.0,
    size: int | Sequence[int] = 1,
    *,
    dtype: DTypeLike = np.float64,
    handle: Handle | None = None,
) -> DeviceArray:
    """Values spread evenly from `low` up to, but not including, `high`."""
    return _draw(False, (low, high), size, dtype, handle)


def normal(
    loc: float = 0.0,
    scale: float = 1.0,
    size: int | Sequence[int] = 1,
    *,
    dtype: DTypeLike = np.float64,
    handle: Handle | None = None,
) -> DeviceArray:
    """Normal values with the mean `loc` and the standard deviation `scale`."""
    return _draw(True, (loc, scale), size, dtype, handle)
