"""Eigenvalues and singular values, and what follows from them.

`hermitian` only chooses a method in NumPy, and has no effect here.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from .._arrays import DeviceArray
from .._handle import Handle
from ._call import Call, numpys_errors

NO_SVD = "SVD did not converge"
UNSET: Any = object()


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


def _is_lower(uplo: str) -> bool:
    if not isinstance(uplo, str):
        raise TypeError(f"UPLO is {uplo!r}, but must be 'L' or 'U'")
    if uplo.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    return uplo.upper() == "L"


def eigh(
    a: ArrayLike, UPLO: str | Handle | None = "L", *, b: ArrayLike | None = None, handle: Handle | None = None
) -> EighResult:
    """The ascending eigenvalues and, in columns, the eigenvectors of the symmetric matrix in the triangle `UPLO`.

    With a positive definite `b`, they solve `a @ x = w * b @ x`. The second argument may be the handle.
    """
    if UPLO is None or isinstance(UPLO, Handle):
        handle = handle if UPLO is None else UPLO
        UPLO = "L"
    is_lower, call = _is_lower(UPLO), Call(handle, *([a] if b is None else [a, b]), promotes=True)
    shape = call.matrices(is_square=True)
    if b is not None and call.matrices(1) != shape:
        raise ValueError(f"a has the shape {shape}, and b must have the same")
    stack = call.stack()
    with numpys_errors("Eigenvalues did not converge"):
        w, v = stack.eigenpairs(is_lower, True) if b is None else stack.generalised_eigenpairs(call.stack(1), is_lower)
    return EighResult(call.result(w, shape[:-1], wraps=False), call.result(v, shape))


def eigvalsh(a: ArrayLike, UPLO: str = "L", *, handle: Handle | None = None) -> Any:
    """As `eigh`, without the eigenvectors."""
    is_lower, call = _is_lower(UPLO), Call(handle, a)
    shape, stack = call.matrices(is_square=True), call.stack()
    with numpys_errors("Eigenvalues did not converge"):
        return call.result(stack.eigenpairs(is_lower, False)[0], shape[:-1], wraps=False)


def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    handle: Handle | None = None,
) -> Any:
    """U, the descending singular values and Vh, or the values alone. Raises `LinAlgError` on NaN or infinity."""
    call = Call(handle, a)
    (*batch, rows, cols), stack = call.matrices(), call.stack()
    count = min(rows, cols)
    u_cols, vh_rows = (rows, cols) if full_matrices else (count, count)
    with numpys_errors(NO_SVD):
        if not compute_uv:
            return call.result(stack.singular_values()[0], (*batch, count), wraps=False)
        u, values, vh = stack.svd(u_cols, vh_rows)
    left, right = call.result(u, (*batch, rows, u_cols)), call.result(vh, (*batch, vh_rows, cols))
    return SVDResult(left, call.result(values, (*batch, count), wraps=False), right)


def svdvals(x: ArrayLike, /, *, handle: Handle | None = None) -> Any:
    """The descending singular values."""
    return svd(x, compute_uv=False, handle=handle)


def pinv(
    a: ArrayLike,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = UNSET,
    handle: Handle | None = None,
) -> Any:
    """The pseudoinverse. Singular values up to `rcond`, or `rtol`, times the largest count as zero.

    The default is NumPy's 10⁻¹⁵ in float64. In float32, and with `rtol=None`, it is `max(m, n)` times epsilon.
    """
    if rcond is not None and rtol is not UNSET:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    call = Call(handle, a)
    (*batch, rows, cols), stack = call.matrices(), call.stack()
    if rtol is UNSET:
        rtol = 1e-15 if rcond is None and call.dtype == np.float64 else rcond
    cutoffs = call.each_member(max(rows, cols) * np.finfo(call.dtype).eps if rtol is None else rtol, tuple(batch))
    with numpys_errors(NO_SVD):
        return call.result(stack.pseudoinverse(cutoffs)[0], (*batch, cols, rows))


def matrix_rank(
    A: ArrayLike,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
    handle: Handle | None = None,
) -> Any:
    """The number of singular values above `tol`, or above `rtol` times the largest, as NumPy integers."""
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    call = Call(handle, A if isinstance(A, DeviceArray) else np.atleast_1d(A))
    shape, stack = call.arrays[0].shape, call.stack()
    if len(shape) < 2:
        tol, rtol = 0, None
    if rtol is None:
        rtol = max(shape[-2:]) * np.finfo(call.dtype).eps if tol is None else 0
    cutoffs = call.each_member(0 if tol is None else tol, shape[:-2]), call.each_member(rtol, shape[:-2])
    with numpys_errors(NO_SVD):
        return stack.ranks(*cutoffs).astype(np.intp).reshape(shape[:-2])[()]


def cond(x: ArrayLike, p: float | str | None = None, *, handle: Handle | None = None) -> Any:
    """The condition number in the norm `p`: ±1, ±2, ±inf or "fro". It is infinite for a singular matrix."""
    call = Call(handle, x)
    if p not in (None, 1, -1, 2, -2, math.inf, -math.inf, "fro"):
        raise ValueError(f"the order is {p!r}, but must be ±1, ±2, ±inf or 'fro'")
    order = 2.0 if p is None else 0.0 if isinstance(p, str) else float(p)
    shape, stack = call.matrices(is_square=abs(order) != 2), call.stack()
    if 0 in shape[-2:]:
        raise LinAlgError("cond is not defined on empty arrays")
    if abs(order) == 2 and not stack.is_finite():
        raise LinAlgError(f"{NO_SVD}: the matrix holds NaN or infinity")
    return call.result(stack.conditions(order)[0], shape[:-2], wraps=False)
