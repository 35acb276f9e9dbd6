"""Cholesky, LU and QR."""

from __future__ import annotations

import sys
import warnings
from typing import Any, NamedTuple, overload

from numpy.typing import ArrayLike, NDArray

from .._arrays import Array, DeviceArray
from .._handle import Handle
from ._call import Call, check_finite_in, is_transposed


class QRResult(NamedTuple):
    Q: Any
    R: Any


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


class LUQuality(NamedTuple):
    rcond: Any
    growth: Any


@overload
def cholesky(a: DeviceArray, handle: Handle | None = None, *, upper: bool = False) -> DeviceArray: ...
@overload
def cholesky(a: ArrayLike, handle: Handle | None = None, *, upper: bool = False) -> NDArray[Any]: ...
def cholesky(a: ArrayLike, handle: Handle | None = None, *, upper: bool = False) -> Array:
    """The factor, from the same triangle. Raises `LinAlgError` if that is not positive definite."""
    call = Call(handle, a, promotes=True)
    shape = call.matrices(is_square=True)
    factor: Array = call.result(call.stack().cholesky(not upper)[0], shape)
    return factor


def lu_factor(
    a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True, *, handle: Handle | None = None
) -> tuple[Any, NDArray[Any]]:
    """The packed factors, and the pivots as a NumPy array. Warns if a pivot is zero. `a` is never overwritten."""
    call = Call(handle, a)
    shape, stack = call.matrices(), call.stack()
    check_finite_in([stack] if check_finite else [])
    lu, pivots, zero = stack.lu()
    if zero is not None:
        category = getattr(sys.modules.get("scipy.linalg"), "LinAlgWarning", RuntimeWarning)
        warnings.warn(f"Diagonal number {zero + 1} is exactly zero. Singular matrix.", category, stacklevel=2)
    return call.result(lu, shape, wraps=False), pivots.reshape(*shape[:-2], min(shape[-2:]))


def lu_quality(a: ArrayLike, lu: ArrayLike, *, handle: Handle | None = None) -> LUQuality:
    """An estimate of `1 / cond(a, 1)`, and the growth `max|U| / max|a|`, from the factors that `lu_factor` gave."""
    call = Call(handle, a, lu)
    if call.matrix(0, is_square=True) != call.matrix(1):
        raise ValueError("a and its factors must have the same shape")
    return LUQuality(*(call.result(each, (), wraps=False) for each in call.stack(0).lu_quality(call.stack(1))))


def _determinants(a: ArrayLike, handle: Handle | None, wanted: slice) -> list[Any]:
    call = Call(handle, a)
    batch = call.matrices(is_square=True)[:-2]
    return [call.result(each, batch, wraps=False) for each in call.stack().determinants()[wanted]]


def det(a: ArrayLike, *, handle: Handle | None = None) -> Any:
    """The determinant."""
    return _determinants(a, handle, slice(1))[0]


def slogdet(a: ArrayLike, *, handle: Handle | None = None) -> SlogdetResult:
    """The sign of the determinant, and the logarithm of its magnitude."""
    return SlogdetResult(*_determinants(a, handle, slice(1, None)))


def qr(a: ArrayLike, mode: str = "reduced", *, handle: Handle | None = None) -> Any:
    """Q and R if `mode` is "reduced" or "complete", R alone if it is "r", and LAPACK's `(h, tau)` if it is "raw"."""
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"Unrecognized mode {mode!r}")
    call = Call(handle, a)
    *batch, rows, cols = call.matrices()
    if mode == "raw":
        h, tau = call.stack().compact_qr()
        return call.result(h, (*batch, cols, rows), False), call.result(tau, (*batch, min(rows, cols)), False)
    inner = rows if mode == "complete" else min(rows, cols)
    q, r = call.stack().qr(0 if mode == "r" else inner, inner)
    upper = call.result(r, (*batch, inner, cols))
    return upper if mode == "r" else QRResult(call.result(q, (*batch, rows, inner)), upper)


def ormqr(
    h_and_tau: tuple[ArrayLike, ArrayLike], c: ArrayLike, trans: int | str = 0, *, handle: Handle | None = None
) -> Any:
    """`Q @ c`, or `Q.T @ c` with `trans`, for the complete Q of `qr(a, "raw")`, without forming it."""
    call = Call(handle, *h_and_tau, c)
    call.matrix(0)
    if call.arrays[1].ndim != 1 or call.arrays[2].ndim not in (1, 2):
        raise ValueError("tau must be a vector, and c a vector or a matrix")
    (product,) = call.stack(0).ormqr(call.stack(1), call.stack(2), is_transposed(trans))
    return call.result(product, call.arrays[2].shape)
