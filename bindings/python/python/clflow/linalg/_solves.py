"""Linear systems. No argument is ever overwritten."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from .._handle import Handle
from ._call import Call, check_finite_in, is_transposed, numpys_errors


def solve(a: ArrayLike, b: ArrayLike, *, handle: Handle | None = None) -> Any:
    """The x of `a @ x = b`, by LU. Raises `LinAlgError` if `a` is exactly singular."""
    call = Call(handle, a, b)
    matrices, sides, shape = call.system()
    with numpys_errors("Singular matrix"):
        return call.result(matrices.solve(sides)[0], shape)


def inv(a: ArrayLike, *, handle: Handle | None = None) -> Any:
    """The inverse. Raises `LinAlgError` if `a` is exactly singular."""
    call = Call(handle, a)
    shape = call.matrices(is_square=True)
    with numpys_errors("Singular matrix"):
        return call.result(call.stack().inverse()[0], shape)


def trtri(a: ArrayLike, lower: bool = False, unit_diagonal: bool = False, *, handle: Handle | None = None) -> Any:
    """The inverse of the matrix in one triangle of `a`. Raises `LinAlgError` if its diagonal has a zero."""
    call = Call(handle, a)
    shape = call.matrix(is_square=True)
    return call.result(call.stack().trtri(bool(lower), bool(unit_diagonal))[0], shape)


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None, *, handle: Handle | None = None
) -> tuple[Any, Any, np.int32, Any]:
    """The shortest x that minimises `‖a @ x - b‖`, the sums of squared residuals, the rank and the singular values.

    Those up to `rcond` times the largest count as zero. The sums are empty unless `a` is tall and of full rank.
    """
    call = Call(handle, a, b)
    (rows, cols), sides = call.matrix(0), call.arrays[1].shape
    if (sides if len(sides) == 1 else call.matrix(1))[0] != rows:
        raise LinAlgError(f"Incompatible dimensions: a has {rows} rows, and b has {sides[0]}")
    epsilon = float(np.finfo(call.dtype).eps)
    cutoff = epsilon * max(rows, cols) if rcond is None else epsilon / 2 if rcond < 0 else float(rcond)
    matrix, right = call.stack(0), call.stack(1)
    with numpys_errors("SVD did not converge in Linear Least Squares"):
        (x, sums, values), rank = matrix.least_squares(right, cutoff)
    count = math.prod(sides[1:]) if rank == cols < rows else 0
    solution, residuals = call.result(x, (cols, *sides[1:])), call.result(sums, (count,))
    return solution, residuals, np.int32(rank), call.result(values, (min(rows, cols),), wraps=False)


def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    handle: Handle | None = None,
) -> Any:
    """The x of `a @ x = b`, or of `a.T @ x = b` with `trans`, from what `lu_factor` gave."""
    call, pivots = Call(handle, lu_and_piv[0], b), np.asarray(lu_and_piv[1])
    factors, sides, shape = call.system()
    check_finite_in([sides] if check_finite else [])
    batch, n = shape[: -min(call.arrays[1].ndim, 2)], call.arrays[0].shape[-1]
    if pivots.shape != call.arrays[0].shape[:-1] or not np.all((pivots >= 0) & (pivots < n)):
        raise ValueError(f"the pivots must have the shape {call.arrays[0].shape[:-1]}, and count rows from 0")
    table = np.broadcast_to(pivots, (*batch, n)).astype(np.int32).reshape(math.prod(batch), n)
    return call.result(factors.lu_solve(table, sides, is_transposed(trans))[0], shape, wraps=False)


def cho_solve(
    c_and_lower: tuple[ArrayLike, bool],
    b: ArrayLike,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    handle: Handle | None = None,
) -> Any:
    """The x of `a @ x = b`, from the Cholesky factor of `a` and whether that is the lower one."""
    call = Call(handle, c_and_lower[0], b)
    factors, sides, shape = call.system()
    check_finite_in([factors, sides] if check_finite else [])
    return call.result(factors.cholesky_solve(sides, bool(c_and_lower[1]))[0], shape, wraps=False)


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    handle: Handle | None = None,
) -> Any:
    """The x of `a @ x = b`, or of `a.T @ x = b` with `trans`. Raises `LinAlgError` if the diagonal has a zero."""
    call = Call(handle, a, b)
    triangles, sides, shape = call.system()
    check_finite_in([triangles, sides] if check_finite else [])
    if not unit_diagonal and triangles.has_zero_pivot():
        raise LinAlgError("singular matrix: its diagonal has a zero")
    (x,) = triangles.triangular_solve(sides, bool(lower), bool(unit_diagonal), is_transposed(trans))
    return call.result(x, shape, wraps=False)
