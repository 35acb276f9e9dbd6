"""Quantile binning, for histogram tree learners."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Array, DeviceArray, check_dimensions, choose_handle, operand, real_array, upload, working_type
from ._handle import Handle

Source: TypeAlias = ArrayLike | Iterable[ArrayLike] | Callable[[], Iterable[ArrayLike]]


def _is_array(a: object, item_ndim: int) -> bool:
    """Whether `a` is one array, and not batches that have at least `item_ndim` dimensions."""
    if isinstance(a, list | tuple):
        return len(a) > 0 and np.ndim(a[0]) < item_ndim
    return hasattr(a, "shape") or hasattr(a, "__array__") or not (callable(a) or isinstance(a, Iterable))


def _start(batches: Any) -> Iterator[Any]:
    if isinstance(batches, Iterator):
        raise ValueError("the batches are read twice, which an iterator cannot be; pass a list or a function")
    started: Iterator[Any] = iter(batches() if callable(batches) else batches)
    return started


class _Column:
    """A pass over labels or weights, which are one array for all of the rows or else a batch for each of X's."""

    def __init__(self, name: str, source: Source | None, dimensions: tuple[int, ...]) -> None:
        self.name, self.dimensions, self.taken = name, dimensions, 0
        self.whole = np.asarray(real_array(source)) if source is not None and _is_array(source, 1) else None  # type: ignore[arg-type]
        self.batches = None if source is None or self.whole is not None else _start(source)

    def take(self, index: int, rows: int) -> Array | None:
        if self.whole is not None:
            self.taken += rows
            return check_dimensions(self.whole, self.dimensions)[self.taken - rows : self.taken]
        if self.batches is None:
            return None
        if (batch := next(self.batches, None)) is None:
            raise ValueError(f"there are no {self.name} for batch {index}")
        return check_dimensions(real_array(batch), self.dimensions)

    def finish(self) -> None:
        has_more_batches = self.batches is not None and next(self.batches, None) is not None
        if has_more_batches or (self.whole is not None and self.taken < len(self.whole)):
            raise ValueError(f"there are more {self.name} than rows")


class BinnedMatrix:
    """Each value's quantile bin, bit-packed on the device. Batches are read twice, and never held together.

    Parameters
    ----------
    x : a matrix, or batches of rows
        Batches are a list of matrices, anything else that can be iterated twice, or a function that starts an iterator.
    max_bin : int
        A feature with no more distinct values gets a bin for each. Any other is cut at its weighted quantiles, each
        within 1 / (4 * max_bin) of its rank.
    weights, labels : optional
        One array for all of the rows, or batches like those of `x`.
    missing : float
        A value that counts as missing, as NaN always does.
    categorical : indices of features
        These hold whole numbers from 0 up to 2**24, and category c gets bin c.
    ref : BinnedMatrix, optional
        Bins `x` with that matrix's cuts, missing value and categories, in place of those options.
    handle : Handle, optional
    """

    _matrix: _native.BinnedMatrix

    def __init__(
        self,
        x: Source,
        max_bin: int = 256,
        weights: Source | None = None,
        missing: float = math.nan,
        *,
        labels: Source | None = None,
        categorical: Sequence[int] = (),
        ref: BinnedMatrix | None = None,
        handle: Handle | None = None,
    ) -> None:
        if any(isinstance(index, bool | np.bool_) for index in categorical):
            raise TypeError("categorical takes the indices of features, not a mask")
        max_bin, indices = operator.index(max_bin), [operator.index(index) for index in categorical]
        if min([max_bin, *indices]) < 0:
            raise ValueError("max_bin and the indices in categorical cannot be negative")
        plan = (max_bin, float(missing), indices) if ref is None else ref._matrix

        is_whole = _is_array(x, 2)
        batches: Any = [x] if is_whole else x
        # Those in memory all have a say in the type. Of others, the first decides.
        known = batches if isinstance(batches, list | tuple) else list(islice(_start(batches), 1))
        arrays = [real_array(batch) for batch in known]
        if not arrays:
            raise ValueError("there are no batches; at least one row is needed")
        self._handle = handle = choose_handle(handle, *arrays, dtypes=[a.dtype for a in arrays])
        dtype = working_type(handle, *arrays) if ref is None else ref.dtype

        def read(place: Callable[[Array, np.dtype[Any], Handle], Any]) -> Iterator[Any]:
            columns = _Column("labels", labels, (1, 2)), _Column("weights", weights, (1,))
            for index, batch in enumerate(_start(arrays if known is batches else batches)):
                if (rows := real_array(batch)).ndim != 2:
                    raise ValueError(f"batch {index} has {rows.ndim} dimensions, but must have 2")
                if ref is None and rows.dtype.kind == "f" and rows.dtype.itemsize > dtype.itemsize == 4:
                    raise TypeError(f"batch {index} is {rows.dtype}, but the first was {dtype}; give them one type")
                parts = rows, *(column.take(index, len(rows)) for column in columns)
                yield tuple(None if part is None else place(part, dtype, handle) for part in parts)
            for column in columns:
                column.finish()

        if is_whole:
            (whole,) = read(operand)
            self._matrix = _native.BinnedMatrix.of_rows(handle._queue, plan, whole)
        else:
            is_wide = dtype.itemsize == 8
            self._matrix = _native.BinnedMatrix.of_batches(handle._queue, plan, lambda: read(upload), is_wide)
        self._figures = self._matrix.figures()

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and the features."""
        rows, features = self._figures["shape"]
        return rows, features

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the cuts, the labels and the weights."""
        values: NDArray[Any] = self._figures["values"]
        return values.dtype

    @property
    def nbytes(self) -> int:
        """The size of the packed bins."""
        return int(self._figures["page_bytes"])

    def cuts(self) -> tuple[NDArray[np.int64], NDArray[Any]]:
        """`(indptr, values)`. Feature j's ascending upper bounds are `values[indptr[j]:indptr[j + 1]]`.

        A value's bin is the first whose bound is greater than it. A numeric feature's last bound is infinity.
        """
        return self._figures["offsets"].astype(np.int64), self._figures["values"].copy()

    def bins(self) -> NDArray[np.int32]:
        """Each value's bin within its feature, or -1 where it is missing."""
        return self._matrix.bins(self._handle._queue)

    def labels(self) -> NDArray[Any] | None:
        """The labels, as a vector if each row has one."""
        labels = self._matrix.labels(self._handle._queue)
        return None if labels.shape[1] == 0 else labels[:, 0] if labels.shape[1] == 1 else labels

    def weights(self) -> NDArray[Any] | None:
        """The rows' weights."""
        return self._matrix.weights(self._handle._queue)

    def histogram(self, gradients: ArrayLike, hessians: ArrayLike, rows: ArrayLike | None = None) -> NDArray[Any]:
        """The sums of the gradients and the hessians of the rows with these indices, or of all: a pair for each cut."""
        terms = [check_dimensions(real_array(each), (1,)) for each in (gradients, hessians)]
        if rows is not None:
            rows = np.asarray(rows)
            if rows.ndim != 1 or (rows.size > 0 and rows.dtype.kind not in "iu"):
                raise TypeError("rows must be a list of indices")
            if rows.size > 0 and not 0 <= rows.min() <= rows.max() < min(self.shape[0], 2**32):
                raise IndexError(f"a row is not from 0 up to {self.shape[0]}")
            rows = rows.astype(np.uint32)
        first, second = (upload(each, working_type(self._handle, *terms), self._handle) for each in terms)
        sums = self._matrix.histogram(self._handle._queue, first, second, rows)
        return np.asarray(DeviceArray._of(sums, 2, self._handle))

    def __repr__(self) -> str:
        return f"BinnedMatrix(shape={self.shape}, nbytes={self.nbytes}, device={self._handle.device!r})"
