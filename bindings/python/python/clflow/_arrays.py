"""Arrays on the device, and getting any array into a form that the native half takes."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native, _pickles
from ._arithmetic import Arithmetic
from ._handle import Handle, default_f64_handle, default_handle
from ._indexing import Indexer, matrix_shape
from ._sparse import Sparse

FLOATS: tuple[np.dtype[Any], ...] = (np.dtype(np.float32), np.dtype(np.float64))


class DeviceArray(Arithmetic):
    """A read-only array of float32 or float64 on a device, from `to_device`. `numpy.asarray` reads it."""

    _matrix: _native.Matrix
    """A vector is one column, and the matrices of a stack lie one below the other."""
    _shape: tuple[int, ...]
    _handle: Handle

    def __init__(self) -> None:
        raise TypeError("a DeviceArray comes from clflow.to_device")

    @classmethod
    def _of(cls, matrix: _native.Matrix, ndim: int, handle: Handle) -> DeviceArray:
        array = cls.__new__(cls)
        array._matrix, array._shape, array._handle = matrix, matrix.shape[:ndim], handle
        return array

    @classmethod
    def _shaped(cls, matrix: _native.Matrix, shape: tuple[int, ...], handle: Handle) -> DeviceArray:
        """The leading elements of `matrix`, row by row."""
        sides = matrix_shape(shape)
        array = cls._of(matrix if matrix.shape == sides else matrix.reshaped(handle._queue, *sides), 2, handle)
        array._shape = shape
        return array

    def _beside(self, other: DeviceArray | float, dtype: np.dtype[Any]) -> DeviceArray:
        """`other` on this array's handle."""
        array = other if isinstance(other, DeviceArray) else np.array(other, dtype)
        return self._shaped(upload(array, dtype, self._handle), array.shape, self._handle)

    def _pairs_with(self, other: DeviceArray) -> bool:
        """Whether both are matrices of one type and one handle."""
        are_matrices = len(self._shape) == 2 == len(other._shape)
        return are_matrices and self._handle is other._handle and self._matrix.is_wide == other._matrix.is_wide

    @property
    def handle(self) -> Handle:
        """The handle that made it, which serves calls that name no other."""
        return self._handle

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return FLOATS[self._matrix.is_wide]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> DeviceArray:
        """The transpose, without a copy."""
        if self.ndim > 2:
            raise ValueError("a stack has no `T`; `mT` transposes each of its matrices")
        return self._of(self._matrix.transposed(), 2, self._handle) if self.ndim == 2 else self

    @property
    def mT(self) -> DeviceArray:
        """The transpose of each matrix. That of a stack is a copy."""
        if self.ndim < 2:
            raise ValueError("only a matrix or a stack has `mT`")
        if self.ndim == 2:
            return self.T
        *batch, rows, cols = self._shape
        (turned,) = _native.Stack(self._handle._queue, self._matrix, math.prod(batch), False).transposed()
        return self._shaped(turned, (*batch, cols, rows), self._handle)

    @property
    def view(self) -> Indexer:
        """`a.view[key]` is `a[key]` on the device. Rising slices of a vector or a matrix share its memory."""
        return Indexer(self)

    def reshape(self, *shape: Any) -> DeviceArray:
        """The same elements, row by row, in another shape. They are copied only if their layout demands it."""
        return self._shaped(self._matrix, np.broadcast_to(False, self.shape).reshape(*shape).shape, self._handle)

    def astype(self, dtype: DTypeLike) -> DeviceArray:
        """The array as float32 or float64, converted on the device."""
        if np.dtype(dtype) == self.dtype:
            return self
        return self._shaped(self._matrix.cast(self._handle._queue, is_wide(dtype)), self._shape, self._handle)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a single number has no length")
        return self.shape[0]

    def __float__(self) -> float:
        """Reads an array of one element."""
        if self.size != 1:
            raise TypeError(f"only an array of one element is a number, and this has the shape {self.shape}")
        return float(np.asarray(self).item())

    def __bool__(self) -> bool:
        return bool(len(self) if self.ndim else float(self))

    def __lt__(self, other: Any) -> Any:
        return np.asarray(self) < other

    def __le__(self, other: Any) -> Any:
        return np.asarray(self) <= other

    def __gt__(self, other: Any) -> Any:
        return np.asarray(self) > other

    def __ge__(self, other: Any) -> Any:
        return np.asarray(self) >= other

    def __getitem__(self, key: Any) -> Any:
        """Reads the array and indexes that, which lets scikit-learn split it into folds."""
        return np.asarray(self)[key]

    def __iter__(self) -> Any:
        return iter(np.asarray(self))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a device array cannot be read without a copy")
        return np.asarray(self._matrix.download(self._handle._queue).reshape(self.shape), dtype)

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self._handle.device!r})"

    def __deepcopy__(self, memo: object) -> DeviceArray:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return _pickles.stamped(values=np.asarray(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        values = _pickles.opened(state)["values"]
        handle = choose_handle(None, dtypes=[values.dtype])
        self._matrix, self._shape, self._handle = upload(values, values.dtype, handle), values.shape, handle


Array: TypeAlias = NDArray[Any] | DeviceArray


def is_wide(dtype: DTypeLike) -> bool:
    if np.dtype(dtype) not in FLOATS:
        raise TypeError(f"a device array holds float32 or float64, not {np.dtype(dtype)}")
    return np.dtype(dtype).itemsize == 8


def choose_handle(handle: Handle | None, *arrays: object, dtypes: Iterable[DTypeLike] = ()) -> Handle:
    """The one given, or else that of the first device array, or else the thread's own for work in `dtypes`."""
    if isinstance(handle, Handle):
        return handle
    if handle is not None:
        raise TypeError(f"the handle is {handle!r}, but must be a clflow.Handle or None")
    for a in arrays:
        if isinstance(a, DeviceArray):
            return a._handle
    return default_f64_handle() if any(np.dtype(dtype) == FLOATS[1] for dtype in dtypes) else default_handle()


def with_nan_for_na(a: NDArray[Any]) -> NDArray[Any]:
    """An array of objects may hold pandas' own missing values, which NumPy cannot convert."""
    pandas = sys.modules.get("pandas")
    return np.where(pandas.isna(a), np.nan, a) if pandas and a.dtype == object else a


def from_dlpack(a: Any) -> Any:
    """As a NumPy array, if DLPack is the only way to read it."""
    if not hasattr(a, "__dlpack__") or hasattr(a, "__array__"):
        return a
    try:
        return np.from_dlpack(a)
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"the {type(a).__name__} cannot be read through DLPack; it must be on the host") from error


def real_array(a: ArrayLike | DeviceArray) -> Array:
    if isinstance(a, DeviceArray):
        return a
    if hasattr(a, "tocsr"):
        raise TypeError("only the estimators take a sparse matrix; use its toarray()")
    if np.ma.is_masked(a):
        raise ValueError("the array has masked values; drop or fill them")
    array = with_nan_for_na(np.asarray(from_dlpack(a)))
    if array.dtype.kind not in "biufO":
        raise TypeError(f"the array must hold real numbers, not {array.dtype}")
    return array


def working_type(handle: Handle, *arrays: Array) -> np.dtype[Any]:
    """float32 and float64 are kept, and float16 widened. Other data gets the widest that the device has."""
    dtype = arrays[0].dtype if len(arrays) == 1 else np.result_type(*(a.dtype for a in arrays))
    return FLOATS[dtype.itemsize > 4 if dtype.kind == "f" else handle._queue.supports_f64]


def lossless_type(a: Array, is_wide: bool) -> np.dtype[Any]:
    """The type to hand `a` over in, for work that `is_wide` or not. The library then knows what it converts."""
    dtype = a.dtype
    return FLOATS[dtype.itemsize > 4 if dtype.kind == "f" else is_wide or dtype.itemsize > 2]


def host_matrix(a: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Copies only if the type or the alignment demands it."""
    a = np.asarray(a, dtype)
    if not a.flags.aligned:
        a = a.copy("K")
    return a if a.ndim == 2 else a.reshape(matrix_shape(a.shape))


def upload(a: Array, dtype: np.dtype[Any], handle: Handle) -> _native.Matrix:
    """`a` on the handle's device. One that is in another context goes through the host."""
    if isinstance(a, DeviceArray) and (a._handle is handle or a._handle.context_ptr == handle.context_ptr):
        return a._matrix if a.dtype is dtype else a.astype(dtype)._matrix
    return _native.Matrix.upload(handle._queue, host_matrix(np.asarray(a), dtype), is_wide(dtype))


def operand(a: Array, dtype: np.dtype[Any], handle: Handle) -> NDArray[Any] | _native.Matrix | Sparse:
    """`a` wherever it lies, for work that streams host data. It may also be a CSR matrix."""
    if isinstance(a, DeviceArray):
        return upload(a, dtype, handle)
    return host_matrix(a, dtype) if isinstance(a, np.ndarray) else Sparse(a, dtype)


def check_dimensions(a: Array, allowed: tuple[int, ...]) -> Array:
    if a.ndim not in allowed:
        raise ValueError(f"the array has {a.ndim} dimensions, but must have {' or '.join(map(str, allowed))}")
    return a


def to_device(a: ArrayLike | DeviceArray, handle: Handle | None = None) -> DeviceArray:
    """Uploads a vector, a matrix or a stack of them. float32 and float64 are kept, and other real types converted."""
    array = real_array(a)
    if array.ndim == 0:
        raise ValueError("the array has 0 dimensions, but must have 1 or more")
    handle = choose_handle(handle, a, dtypes=[array.dtype])
    return DeviceArray._shaped(upload(array, working_type(handle, array), handle), array.shape, handle)
