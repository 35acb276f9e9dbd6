"""Dense linear algebra, with the signatures of `numpy.linalg` and `scipy.linalg`, for real types.

Most functions take stacks of matrices, `(..., m, n)`. Results are device arrays if any argument is, and NumPy arrays
otherwise. Each also takes `handle=`.
"""

from numpy.linalg import LinAlgError

from ._factors import cholesky, det, lu_factor, lu_quality, ormqr, qr, slogdet
from ._products import matmul, symm, trmm
from ._solves import cho_solve, inv, lstsq, lu_solve, solve, solve_triangular, trtri
from ._spectra import cond, eigh, eigvalsh, matrix_rank, pinv, svd, svdvals

__all__ = [
    "LinAlgError",
    "cho_solve",
    "cholesky",
    "cond",
    "det",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "lu_factor",
    "lu_quality",
    "lu_solve",
    "matmul",
    "matrix_rank",
    "ormqr",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "symm",
    "trmm",
    "trtri",
]
