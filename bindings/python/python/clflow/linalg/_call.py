"""What every function does around its own work: types, stacks, broadcasting and the place of its results."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.linalg import LinAlgError

from .. import _native
from .._arrays import FLOATS, Array, DeviceArray, choose_handle, real_array, upload, working_type
from .._handle import Handle

Shape: TypeAlias = tuple[int, ...]
WIDENED_ELEMENTS = 1024
"""NumPy computes float32 in float64. So do we for host arrays this small, whose time is all in the launches."""


class Call:
    """Converts a function's arguments, and gives its results in the form that they had."""

    def __init__(self, handle: Handle | None, *given: Any, promotes: bool = False) -> None:
        """With `promotes`, types mix as in a product. Otherwise it is float32 only if all are, as in `numpy.linalg`."""
        self.arrays = [real_array(each) for each in given]
        dtypes = [a.dtype for a in self.arrays]
        self.handle = choose_handle(handle, *given, dtypes=dtypes)
        self.is_on_device = any(isinstance(each, DeviceArray) for each in given)
        self.like = given[-1]
        is_small = not (promotes or self.is_on_device) and all(a.size <= WIDENED_ELEMENTS for a in self.arrays)
        if promotes:
            self.dtype = working_type(self.handle, *self.arrays)
        elif odd := [dtype for dtype in dtypes if dtype.kind == "f" and dtype.itemsize not in (4, 8)]:
            raise TypeError(f"array type {odd[0].name} is unsupported in linalg")
        else:
            self.dtype = max(working_type(self.handle, a) for a in self.arrays)
        self.working = FLOATS[1] if is_small and self.handle._queue.supports_f64 else self.dtype

    def matrices(self, index: int = 0, is_square: bool = False) -> Shape:
        """The shape of an argument that must be a stack of matrices."""
        shape = self.arrays[index].shape
        if len(shape) < 2:
            raise LinAlgError(f"{len(shape)}-dimensional array given. Array must be at least two-dimensional")
        if is_square and shape[-1] != shape[-2]:
            raise LinAlgError(f"the array has the shape {shape}, but its last 2 dimensions must be square")
        return shape

    def matrix(self, index: int = 0, is_square: bool = False) -> Shape:
        """The shape of an argument that must be one matrix."""
        if (ndim := self.arrays[index].ndim) != 2:
            raise LinAlgError(f"{ndim}-dimensional array given. Array must be two-dimensional")
        return self.matrices(index, is_square)

    def stack(self, index: int = 0, batch: Shape | None = None) -> _native.Stack:
        """An argument, broadcast to the leading dimensions `batch`. A vector is one column."""
        a, queue = self.arrays[index], self.handle._queue
        matrix, own = upload(a, self.working, self.handle), a.shape[:-2]
        members, count = math.prod(own), math.prod(own if batch is None else batch)
        if batch is not None and members not in (1, count):
            rows, cols = a.shape[-2:]
            chosen = np.broadcast_to(np.arange(members, dtype=np.int64).reshape(own), batch).ravel()
            matrix = matrix.reshaped(queue, members, rows * cols).gathered(queue, chosen)
            matrix, members = matrix.reshaped(queue, count * rows, cols), count
        return _native.Stack(queue, matrix, count, members != count)

    def system(self, takes_stacks: bool = True) -> tuple[_native.Stack, _native.Stack, Shape]:
        """The arguments as A and B of `A @ X = B`, and the shape of X. B is a vector only if it has one dimension."""
        a, b = self.matrices(0, is_square=True), self.arrays[1].shape
        if max(len(a), len(b)) > 2 and not takes_stacks:
            raise LinAlgError(f"the shapes are {a} and {b}, but this function takes no stacks")
        if not b or b[-2:][0] != a[-1]:
            raise ValueError(f"the shapes {a} and {b} do not agree; b must have {a[-1]} rows")
        batch = np.broadcast_shapes(a[:-2], b[:-2])
        return self.stack(0, batch), self.stack(1, batch), batch + b[-2:]

    def result(self, matrix: _native.Matrix, shape: Shape, wraps: bool = True) -> Any:
        """With `wraps`, a result on the host has the class of the last argument, such as `numpy.matrix`."""
        array: Array = DeviceArray._shaped(matrix, shape, self.handle)
        if self.is_on_device:
            return array
        array = np.asarray(array, self.dtype)
        return self.like.__array_wrap__(array, None, False) if wraps and is_subclass(self.like) else array[()]

    def each_member(self, values: Any, batch: Shape) -> Any:
        """A number, or one for each member, as a vector."""
        values = np.asarray(values, FLOATS[1])
        return (values if values.size == 1 else np.broadcast_to(values, batch)).ravel()


def is_subclass(a: object) -> bool:
    return isinstance(a, np.ndarray) and type(a) is not np.ndarray and not np.ma.isMaskedArray(a)


@contextmanager
def numpys_errors(words: str) -> Iterator[None]:
    """Gives a numerical failure NumPy's class and `words`, before the cause."""
    try:
        yield
    except ValueError as error:
        if isinstance(error, LinAlgError) or "NaN" in str(error):
            raise LinAlgError(f"{words}: {str(error).partition(': ')[2]}") from None
        raise


def check_finite_in(stacks: Sequence[_native.Stack]) -> None:
    if not all(stack.is_finite() for stack in stacks):
        raise ValueError("array must not contain infs or NaNs")


def is_transposed(trans: int | str) -> bool:
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f"trans is {trans!r}, but must be 0, 1, 2, 'N', 'T' or 'C'")
    return trans not in (0, "N")
