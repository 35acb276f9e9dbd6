"""Products. With device arrays they do not wait."""

from __future__ import annotations

from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._arrays import Array, DeviceArray, upload
from .._handle import Handle
from ._call import Call


@overload
def matmul(a: DeviceArray, b: ArrayLike, handle: Handle | None = None) -> DeviceArray: ...
@overload
def matmul(a: ArrayLike, b: DeviceArray, handle: Handle | None = None) -> DeviceArray: ...
@overload
def matmul(a: ArrayLike, b: ArrayLike, handle: Handle | None = None) -> NDArray[Any]: ...
def matmul(a: ArrayLike, b: ArrayLike, handle: Handle | None = None) -> Array:
    """`a @ b`, for vectors, matrices and stacks."""
    if type(a) is DeviceArray is type(b) and handle is None and a._pairs_with(b):
        # A small product takes less time than the general checks would.
        queue = a._handle._queue
        (product,) = _native.Stack(queue, a._matrix, 1, False).matmul(_native.Stack(queue, b._matrix, 1, False))
        return DeviceArray._of(product, 2, a._handle)
    call = Call(handle, a, b, promotes=True)
    left, right = (each.shape for each in call.arrays)
    if not left or not right:
        raise ValueError("an array has 0 dimensions, but must have 1 or more")
    if left[-1] != right[-2:][0]:
        shapes = " and ".join("×".join(map(str, shape)) for shape in (left, right))
        raise ValueError(f"matmul: the arrays are {shapes}; the first's columns must equal the second's rows")
    if len(left) == 1:
        call.arrays[0] = DeviceArray._of(upload(call.arrays[0], call.dtype, call.handle).transposed(), 2, call.handle)
    batch = np.broadcast_shapes(left[:-2], right[:-2])
    (product,) = call.stack(0, batch).matmul(call.stack(1, batch))
    result: Array = call.result(product, batch + left[-2:-1] + right[-2:][1:], wraps=False)
    return result


def trmm(
    a: ArrayLike, b: ArrayLike, lower: bool = False, unit_diagonal: bool = False, *, handle: Handle | None = None
) -> Any:
    """`a @ b`, for the matrix in one triangle of `a`."""
    call = Call(handle, a, b)
    triangle, sides, shape = call.system(takes_stacks=False)
    return call.result(triangle.trmm(sides, bool(lower), bool(unit_diagonal))[0], shape)


def symm(a: ArrayLike, b: ArrayLike, lower: bool = False, *, handle: Handle | None = None) -> Any:
    """`a @ b`, for the symmetric matrix in one triangle of `a`."""
    call = Call(handle, a, b)
    half, sides, shape = call.system(takes_stacks=False)
    return call.result(half.symm(sides, bool(lower))[0], shape)
