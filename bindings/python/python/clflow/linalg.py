"""Dense linear algebra. Results are device arrays if any argument is, and NumPy arrays otherwise."""

from __future__ import annotations

from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Array, DeviceArray, check_dimensions, choose_handle, real_array, upload, working_type
from ._handle import Handle

__all__ = ["cholesky", "eigh", "matmul"]


def _result(matrix: _native.Matrix, ndim: int, handle: Handle, *inputs: object) -> Array:
    result = DeviceArray._of(matrix, ndim, handle)
    return result if any(isinstance(a, DeviceArray) for a in inputs) else np.asarray(result)[()]


def _square(a: ArrayLike, handle: Handle | None) -> tuple[Handle, _native.Matrix]:
    array = real_array(a)
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise np.linalg.LinAlgError(f"the array has the shape {array.shape}, but must be a square matrix")
    handle = choose_handle(handle, a, dtypes=[array.dtype])
    return handle, upload(array, working_type(handle, array), handle)


@overload
def matmul(a: DeviceArray, b: ArrayLike, handle: Handle | None = None) -> DeviceArray: ...
@overload
def matmul(a: ArrayLike, b: DeviceArray, handle: Handle | None = None) -> DeviceArray: ...
@overload
def matmul(a: ArrayLike, b: ArrayLike, handle: Handle | None = None) -> NDArray[Any]: ...
def matmul(a: ArrayLike, b: ArrayLike, handle: Handle | None = None) -> Array:
    """`a @ b`, for vectors and matrices. With device arrays it does not wait."""
    left, right = (check_dimensions(real_array(each), (1, 2)) for each in (a, b))
    handle = choose_handle(handle, a, b, dtypes=[left.dtype, right.dtype])
    dtype = working_type(handle, left, right)
    first, second = upload(left, dtype, handle), upload(right, dtype, handle)
    if left.ndim == 2:
        return _result(_native.matmul(handle._queue, first, second), right.ndim, handle, a, b)
    return _result(_native.matmul(handle._queue, first.transposed(), second).transposed(), right.ndim - 1, handle, a, b)


@overload
def cholesky(a: DeviceArray, handle: Handle | None = None) -> DeviceArray: ...
@overload
def cholesky(a: ArrayLike, handle: Handle | None = None) -> NDArray[Any]: ...
def cholesky(a: ArrayLike, handle: Handle | None = None) -> Array:
    """The lower factor, from the lower triangle. Raises `numpy.linalg.LinAlgError` if that is not positive definite."""
    handle, square = _square(a, handle)
    return _result(_native.cholesky(handle._queue, square), 2, handle, a)


@overload
def eigh(a: DeviceArray, handle: Handle | None = None) -> tuple[DeviceArray, DeviceArray]: ...
@overload
def eigh(a: ArrayLike, handle: Handle | None = None) -> tuple[NDArray[Any], NDArray[Any]]: ...
def eigh(a: ArrayLike, handle: Handle | None = None) -> tuple[Array, Array]:
    """The ascending eigenvalues and, in columns, the eigenvectors of the symmetric matrix in the lower triangle."""
    handle, square = _square(a, handle)
    values, vectors = _native.eigh(handle._queue, square)
    return _result(values, 1, handle, a), _result(vectors, 2, handle, a)
