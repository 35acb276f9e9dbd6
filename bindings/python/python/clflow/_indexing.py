"""Where the elements of a device array lie, and its parts."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from . import _native
    from ._arrays import DeviceArray


def matrix_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """Of the matrix that holds an array of this shape."""
    return (math.prod(shape), 1) if len(shape) < 2 else (math.prod(shape[:-1]), shape[-1])


class Indexer:
    """What `DeviceArray.view` gives."""

    def __init__(self, array: DeviceArray) -> None:
        self._array = array

    def __getitem__(self, key: Any) -> DeviceArray:
        array, queue = self._array, self._array._handle._queue
        keys = [it if it is None or it is ... or isinstance(it, slice) else np.asarray(it) for it in _as_tuple(key)]
        lists = [it for it in keys if isinstance(it, np.ndarray) and (it.ndim > 0 or it.dtype == bool)]
        has_numbers = sum(isinstance(it, np.ndarray) for it in keys) > len(lists)
        if lists and (len(lists) > 1 or lists[0].ndim != 1 or (has_numbers and array.ndim > 2)):
            raise IndexError("a view takes numbers and slices, or slices and one list of indices")
        # An array that takes no memory gives NumPy's shape, and its errors.
        shape = np.broadcast_to(False, array.shape)[key].shape

        keys = [it for it in keys if it is not None]
        gap = next((place for place, it in enumerate(keys) if it is ...), len(keys))
        before, after = keys[:gap], keys[gap + 1 :]
        keys = [*before, *[slice(None)] * (array.ndim - len(before) - len(after)), *after]
        picks, matrix = list(map(_picked, keys, array.shape)), array._matrix
        if array.ndim > 1:
            matrix = _rows(queue, matrix.transposed(), picks.pop()).transposed()
        if picks:
            matrix = _rows(queue, matrix, _flattened(picks, array.shape[: len(picks)]))
        return array._shaped(matrix, shape, array._handle)


def _as_tuple(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _picked(key: Any, length: int) -> range | NDArray[Any]:
    if isinstance(key, slice):
        return range(length)[key]
    if key.ndim == 0:
        return range(first := range(length)[operator.index(key)], first + 1)
    return np.asarray(np.arange(length)[key if len(key) else []])


def _flattened(picks: list[range | NDArray[Any]], lengths: tuple[int, ...]) -> range | NDArray[Any]:
    """The rows of a stack's one matrix."""
    first, *rest = picks
    if not rest:
        return first
    is_whole = all(isinstance(it, range) and it == range(n) for it, n in zip(rest, lengths[1:], strict=True))
    if is_whole and isinstance(first, range) and first.step == 1:
        return range(first.start * (size := math.prod(lengths[1:])), first.stop * size)
    return np.ravel(np.ravel_multi_index(np.ix_(*(np.asarray(it, np.int64) for it in picks)), lengths))


def _rows(queue: _native.Queue, matrix: _native.Matrix, rows: range | NDArray[Any]) -> _native.Matrix:
    if len(rows) == 0:
        return matrix.sliced(0, 0, 1)
    if isinstance(rows, range) and (rows.step > 0 or len(rows) == 1):
        return matrix.sliced(rows.start, len(rows), rows.step if len(rows) > 1 else 1)
    return matrix.gathered(queue, np.asarray(rows, np.int64))
