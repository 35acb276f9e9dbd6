"""The operators and the reductions of device arrays."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from . import _native
from ._indexing import matrix_shape

if TYPE_CHECKING:
    from ._arrays import DeviceArray

Axes: TypeAlias = int | tuple[int, ...] | None


def _spread(a: DeviceArray, shape: tuple[int, ...]) -> _native.Matrix:
    """A matrix that gives `a` broadcast to `shape`, once a single row or column is repeated."""
    if len(shape) < 2:
        return a._matrix
    matrix = a._matrix.transposed() if a.ndim < 2 else a._matrix
    if matrix.shape[0] in (1, math.prod(shape[:-1])):
        return matrix
    rows = np.broadcast_to(np.arange(matrix.shape[0]).reshape(a.shape[:-1]), shape[:-1])
    return matrix.gathered(a._handle._queue, rows.ravel())


def _along(a: DeviceArray, name: str, axis: int) -> DeviceArray:
    before, length, after = math.prod(a.shape[:axis]), a.shape[axis], math.prod(a.shape[axis + 1 :])
    if before == 1:
        columns = a.reshape(length, after)._matrix
    else:
        rows = a if after == 1 else a.reshape(before, length, after).mT
        columns = rows.reshape(before * after, length)._matrix.transposed()
    return a._shaped(columns.reduced(a._handle._queue, name), (*a.shape[:axis], 1, *a.shape[axis + 1 :]), a._handle)


class Arithmetic:
    """With another device array or a Python number, the result is on the device, and nothing waits for it.

    With a NumPy value on either side, NumPy reads the array and does the work. So it does in its own functions, which
    call the reductions here with an `out`.
    """

    def _combine(self, sign: str, other: object, is_reversed: bool = False) -> Any:
        this = cast("DeviceArray", self)
        if not isinstance(other, (type(this), int, float)) or isinstance(other, np.generic):
            return NotImplemented
        dtype = np.promote_types(this.dtype, getattr(other, "dtype", this.dtype))
        a, b = (this._beside(it, dtype) for it in ((other, this) if is_reversed else (this, other)))
        shape = np.broadcast_shapes(a.shape, b.shape)
        matrix = _spread(a, shape).combined(this._handle._queue, sign, _spread(b, shape), matrix_shape(shape))
        return this._shaped(matrix, shape, this._handle)

    def __add__(self, other: object) -> Any:
        return self._combine("+", other)

    def __radd__(self, other: object) -> Any:
        return self._combine("+", other, True)

    def __sub__(self, other: object) -> Any:
        return self._combine("-", other)

    def __rsub__(self, other: object) -> Any:
        return self._combine("-", other, True)

    def __mul__(self, other: object) -> Any:
        return self._combine("*", other)

    def __rmul__(self, other: object) -> Any:
        return self._combine("*", other, True)

    def __truediv__(self, other: object) -> Any:
        return self._combine("/", other)

    def __rtruediv__(self, other: object) -> Any:
        return self._combine("/", other, True)

    def __pow__(self, other: object) -> Any:
        is_square = type(other) in (int, float) and other == 2
        return self._combine("*", self) if is_square else self._combine("**", other)

    def __rpow__(self, other: object) -> Any:
        return self._combine("**", other, True)

    def __neg__(self) -> Any:
        return self._combine("*", -1)

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return self._combine("copysign", 1)

    def __matmul__(self, other: object) -> Any:
        from .linalg import matmul

        return matmul(self, other) if isinstance(other, type(self)) else NotImplemented  # type: ignore[call-overload]

    def _axes(self, axis: Axes) -> list[int]:
        ndim = cast("DeviceArray", self).ndim
        given = range(ndim) if axis is None else [*map(operator.index, axis if isinstance(axis, tuple) else [axis])]
        if not all(-ndim <= it < ndim for it in given) or len(axes := {it % ndim for it in given}) < len(given):
            raise ValueError(f"axis is {axis}, but the array has {ndim} dimensions, and each may be named once")
        return sorted(axes, reverse=True)

    def _reduce(self, name: str, axis: Axes, keepdims: bool, of_numpy: dict[str, Any], **options: Any) -> Any:
        this = cast("DeviceArray", self)
        if of_numpy:
            return getattr(np.asarray(this), name)(axis=axis, keepdims=keepdims, **options, **of_numpy)
        axes = self._axes(axis)
        count = math.prod(this.shape[it] for it in axes)
        if name in ("min", "max") and count == 0:
            raise ValueError(f"there is no {name} of no elements")
        if name in ("var", "std"):
            squares = ((this - this.mean(axis, keepdims=True)) ** 2).sum(axis, keepdims=keepdims)
            variance = squares / max(count - float(options["ddof"]), 0)
            return variance if name == "var" else variance**0.5
        reduced = this
        for each in axes:
            reduced = _along(reduced, name, each)
        return reduced if keepdims else reduced.reshape([n for at, n in enumerate(this.shape) if at not in axes])

    def sum(self, axis: Axes = None, *, keepdims: bool = False, **of_numpy: Any) -> Any:
        return self._reduce("sum", axis, keepdims, of_numpy)

    def mean(self, axis: Axes = None, *, keepdims: bool = False, **of_numpy: Any) -> Any:
        return self._reduce("mean", axis, keepdims, of_numpy)

    def min(self, axis: Axes = None, *, keepdims: bool = False, **of_numpy: Any) -> Any:
        return self._reduce("min", axis, keepdims, of_numpy)

    def max(self, axis: Axes = None, *, keepdims: bool = False, **of_numpy: Any) -> Any:
        return self._reduce("max", axis, keepdims, of_numpy)

    def var(self, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False, **of_numpy: Any) -> Any:
        return self._reduce("var", axis, keepdims, of_numpy, ddof=ddof)

    def std(self, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False, **of_numpy: Any) -> Any:
        return self._reduce("std", axis, keepdims, of_numpy, ddof=ddof)
