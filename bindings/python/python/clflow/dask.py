"""Fitting Dask's arrays and frames. Each block is summed where it lies, and only the moments travel."""

from __future__ import annotations

from typing import Any, TypeVar

from dask.base import is_dask_collection
from dask.delayed import delayed
from sklearn.base import clone

from ._estimator import Estimator
from ._rank import fitting_a_part

__all__ = ["fit"]

_E = TypeVar("_E", bound=Estimator)
_MERGED_AT_ONCE = 8


def _blocks(data: Any, like: Any) -> list[Any]:
    """Delayed blocks of whole rows, which are those of `like` if both are arrays."""
    if not is_dask_collection(data):
        raise TypeError(f"the data must be Dask arrays or frames, not {type(data).__name__}")
    if not hasattr(data, "chunks"):
        return list(data.to_delayed())
    chunks = dict.fromkeys(range(1, data.ndim), -1)
    if hasattr(like, "chunks") and len(like.chunks[0]) > 0 and like.shape[0] == data.shape[0]:
        chunks[0] = like.chunks[0]
    return list(data.rechunk(chunks).to_delayed().ravel())


def _add(estimator: _E, x: Any, *others: Any) -> _E:
    fitted: _E = clone(estimator)
    is_void = len(x) == 0 or (len(others) == 2 and len(others[1]) == len(x) and not others[1].any())
    with fitting_a_part():
        return fitted if is_void else fitted.partial_fit(x, *others)


def _merge(estimator: _E, parts: list[_E]) -> _E:
    merged: _E = clone(estimator)
    with fitting_a_part():
        for part in parts:
            merged.merge(part)
    return merged


def fit(estimator: _E, X: Any, y: Any = None, sample_weight: Any = None, **compute: Any) -> _E:
    """A copy of `estimator` with the one-pass fit of all of the rows. Other arguments go to Dask's `compute`.

    Frames must be partitioned alike. Workers must not be forked from a process that has used clflow; Dask's are not.
    """
    given = [X, y] if sample_weight is None else [X, y, sample_weight]
    blocks = [None if data is None else _blocks(data, X) for data in given]
    if len(counts := {len(each) for each in blocks if each is not None}) > 1:
        raise ValueError(f"the data have {sorted(counts)} partitions; they must be partitioned alike")
    rows = ([None if each is None else each[index] for each in blocks] for index in range(counts.pop()))
    blank = clone(estimator)
    parts = [delayed(_add)(blank, *block) for block in rows]
    while len(parts) > 1:
        groups = (parts[first : first + _MERGED_AT_ONCE] for first in range(0, len(parts), _MERGED_AT_ONCE))
        parts = [delayed(_merge)(blank, group) for group in groups]
    fitted: _E = parts[0].compute(**compute)
    if not fitted.__sklearn_is_fitted__():
        raise ValueError("the data has too few rows to fit")
    fitted._warn()
    return fitted
