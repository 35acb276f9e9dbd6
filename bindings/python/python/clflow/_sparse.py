"""SciPy's sparse matrices, in the form that the native half takes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Sparse:
    """A CSR matrix's arrays. They are copied only if their types or their layout demand it."""

    def __init__(self, matrix: Any, dtype: np.dtype[Any]) -> None:
        kind = np.int32 if matrix.indptr.dtype == matrix.indices.dtype == np.int32 else np.int64
        self.indices = tuple(np.require(a, kind, ["C", "A"]) for a in (matrix.indptr, matrix.indices))
        self.values: NDArray[Any] = np.require(matrix.data, dtype, ["C", "A"])
        self.shape: tuple[int, int] = matrix.shape
        self.itemsize = dtype.itemsize
        self._matrix = matrix

    def __getitem__(self, rows: slice | NDArray[Any]) -> Sparse:
        return Sparse(self._matrix[rows], self.values.dtype)
