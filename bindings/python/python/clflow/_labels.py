"""Labels of any type, and the integer codes that stand for them."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import choose_handle, from_dlpack
from ._handle import Handle

UNKNOWN = np.iinfo(np.uint32).max


class Coded(NamedTuple):
    """One column."""

    name: str | None
    levels: NDArray[Any]
    """The distinct labels, sorted if they can be."""
    codes: NDArray[np.uint32] | _native.Codes


def _first_missing(labels: NDArray[Any]) -> int | None:
    if labels.dtype.kind not in "fmMO":
        return None
    if pandas := sys.modules.get("pandas"):
        are_missing = pandas.isna(labels)
    else:
        are_missing = (labels != labels) | (np.equal(labels, np.array(None)) if labels.dtype == object else False)
    return int(np.argmax(are_missing)) if are_missing.any() else None


def factorised(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    if labels.dtype.kind in "iu" and len(labels) and int(labels.max()) - int(least := labels.min()) < 4 * len(labels):
        places = np.subtract(labels, least, dtype=np.uint64 if labels.dtype.kind == "u" else np.int64)
        are_present = np.zeros(int(places.max()) + 1, bool)
        are_present[places] = True
        levels = np.flatnonzero(are_present).astype(labels.dtype) + least
        return levels, places if are_present.all() else (np.cumsum(are_present, dtype=np.uint32) - 1)[places]
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)
    seen: dict[object, int] = {}
    codes = np.fromiter((seen.setdefault(label, len(seen)) for label in labels), np.uint32, len(labels))
    levels = np.fromiter(seen, object, len(seen))
    try:
        order = np.argsort(levels)
    except TypeError:
        return levels, codes
    return levels[order], np.argsort(order)[codes]


def _host_columns(labels: Any, argument: str) -> list[tuple[str | None, NDArray[Any]]]:
    if hasattr(labels, "columns"):
        names = list(labels.columns)
        picked = (labels.iloc[:, j] if hasattr(labels, "iloc") else labels[name] for j, name in enumerate(names))
        return [(str(name), np.asarray(column)) for name, column in zip(names, picked, strict=True)]
    if np.ma.is_masked(labels):
        raise ValueError(f"{argument} has masked labels; drop those rows, or give them a label")
    array = np.asarray(from_dlpack(labels))
    # NumPy would make strings of the numbers, and of NaN, in a list that has some.
    if array.dtype.kind in "US" and not isinstance(labels, np.ndarray):
        array = np.asarray(labels, object)
    if array.ndim not in (1, 2):
        raise ValueError(f"{argument} has {array.ndim} dimensions, but must have a label, or several, for each row")
    name = getattr(labels, "name", None)
    return [(None if name is None else str(name), array)] if array.ndim == 1 else [(None, it) for it in array.T]


def _coded_on_host(labels: ArrayLike, argument: str) -> list[Coded]:
    columns = []
    for name, column in _host_columns(labels, argument):
        if (row := _first_missing(column)) is not None:
            raise ValueError(f"{argument} has no label at row {row}, counted from 0; drop that row, or give it one")
        levels, codes = factorised(column)
        columns.append(Coded(name, levels, codes.astype(np.uint32, copy=False)))
    return columns


class DeviceLabels:
    """Labels that are coded once and kept on a device, for use as `clusters`, `absorb` or `groups` in many fits.

    Parameters
    ----------
    labels : n labels of any type, or n × k of them
    handle : Handle, optional
    """

    def __init__(self, labels: ArrayLike, handle: Handle | None = None) -> None:
        self._handle, columns = choose_handle(handle), _coded_on_host(labels, "labels")
        self._columns = [it._replace(codes=_native.Codes(self._handle._queue, np.asarray(it.codes))) for it in columns]

    @property
    def levels(self) -> list[NDArray[Any]]:
        """Each column's distinct labels."""
        return [column.levels for column in self._columns]

    def __repr__(self) -> str:
        return f"DeviceLabels(levels={[len(levels) for levels in self.levels]}, device={self._handle.device!r})"

    def __deepcopy__(self, memo: object) -> DeviceLabels:
        return self


def coded(labels: ArrayLike | DeviceLabels | None, argument: str, rows: int) -> list[Coded]:
    if labels is None:
        return []
    if isinstance(labels, DeviceLabels):
        return labels._columns
    columns = _coded_on_host(labels, argument)
    if not columns or (count := np.size(columns[0].codes)) != rows:  # type: ignore[arg-type]
        shape = (count, len(columns)) if columns else "no columns"
        raise ValueError(f"{argument} has the shape {shape}, but must have a row for each of X's {rows}")
    return columns


def recoded(labels: ArrayLike | DeviceLabels | None, levels: Sequence[NDArray[Any]], rows: int) -> list[Any]:
    """The codes of new `labels` among a fit's `levels`."""
    columns = coded(labels, "absorb", rows)
    if labels is None:
        raise ValueError("the model has absorbed effects, so it needs each row's labels; use predict(X, absorb=...)")
    if len(columns) != len(levels):
        raise ValueError(f"the model has absorbed {len(levels)} factors, but absorb gives the levels of {len(columns)}")

    def codes_of(column: Coded, known: NDArray[Any]) -> Any:
        if np.array_equal(column.levels, known):
            return column.codes
        if isinstance(column.codes, _native.Codes):
            raise ValueError("labels on the device must have the fit's own levels; give others from the host")
        own = (
            column.levels.astype(known.dtype) if column.levels.dtype.kind == known.dtype.kind in "mM" else column.levels
        )
        places = {label: code for code, label in enumerate(known.tolist())}
        return np.array([places.get(label, UNKNOWN) for label in own.tolist()], np.uint32)[column.codes]

    return [codes_of(column, known) for column, known in zip(columns, levels, strict=True)]
