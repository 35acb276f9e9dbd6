"""From what callers pass to real arrays: frames, dates, missing values and weights."""

from __future__ import annotations

from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_array, column_or_1d

from ._arrays import FLOATS, Array, DeviceArray, check_dimensions, from_dlpack, with_nan_for_na

Units: TypeAlias = dict[int, str]
"""For each column of dates or durations, the type whose ticks its numbers count, such as `datetime64[s]`."""


def _ticks(times: NDArray[Any], unit: str) -> NDArray[np.float64]:
    """Dates or durations as counts of that type's ticks, with NaN for NaT."""
    wanted = np.dtype(unit)
    if times.dtype.kind != wanted.kind:
        raise TypeError(f"a column that was fitted as {wanted} is now {times.dtype}")
    # Months and years have no one length, so only a calendar can convert them.
    if any(np.datetime_data(dtype)[0] in ("Y", "M") for dtype in (times.dtype, wanted)):
        times = times.astype(wanted)
    own, other = (np.ones((), str(dtype).replace("datetime", "timedelta")) for dtype in (times.dtype, wanted))
    counts = np.where(np.isnat(times), np.nan, times.astype(np.int64))
    return np.asarray(counts * (own / other) if own >= other else counts / (other / own))


def _frame_of_numbers(a: Any, units: Units) -> Any:
    """A pandas frame or series, with its dates counted and its objects cleared of pandas' missing values."""
    frame = a.to_frame() if a.ndim == 1 else a
    if not any(dtype.kind in "mM" or dtype == np.dtype(object) for dtype in frame.dtypes):
        return a

    def numbers(index: int) -> NDArray[Any]:
        column = frame.iloc[:, index]
        if column.dtype.kind not in "mM":
            return with_nan_for_na(column.to_numpy())
        # This takes a time zone's dates to UTC.
        times = column.to_numpy(f"{column.dtype.kind}8[{column.dt.unit}]")
        return _ticks(times, units.setdefault(index, str(times.dtype)))

    return numbers(0) if a.ndim == 1 else type(frame)({index: numbers(index) for index in range(frame.shape[1])})


def checked(a: ArrayLike, name: str, units: Units, ensure_2d: bool = True, min_rows: int = 1) -> Array:
    """A real array, not copied if it already is one. The device looks for NaN and infinity, as it reads the data.

    A sparse X becomes a CSR matrix. Dates and durations are counted in `units`, which gains those of any column
    that it lacks.
    """
    dimensions = (2,) if ensure_2d else (1, 2)
    if isinstance(a, DeviceArray):
        return check_dimensions(a, dimensions)
    # scikit-learn's check would pass these as they are, but takes as long as a small fit.
    if type(a) is np.ndarray and a.dtype in FLOATS and a.ndim in dimensions and a.size > 0 and len(a) >= min_rows:
        return a
    if np.ma.is_masked(a):
        raise ValueError(f"{name} has masked values; drop or fill them")
    if hasattr(a, "iloc"):
        a = _frame_of_numbers(a, units)
    elif isinstance(a := from_dlpack(a), np.ndarray):
        a = with_nan_for_na(a)
    sparse = "csr" if name == "X" else False
    array: NDArray[Any] = check_array(
        a, sparse, ensure_2d=ensure_2d, ensure_min_samples=min_rows, ensure_all_finite=False, input_name=name
    )
    if check_dimensions(array, (1, 2)).dtype.kind in "mM":
        columns = enumerate(np.atleast_2d(array.T))
        ticks = [_ticks(column, units.setdefault(index, str(array.dtype))) for index, column in columns]
        return np.transpose(ticks).reshape(array.shape)
    return array


def checked_weights(sample_weight: ArrayLike, rows: int, units: Units) -> Array:
    """One for each row. The device looks at their values."""
    if not isinstance(sample_weight, DeviceArray) and np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights = checked(sample_weight, "sample_weight", units, ensure_2d=False)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but must have {(rows,)}")
    return weights


def checked_flag(name: str, value: object) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError(f"{name} is {value!r}, but must be True or False")
    return bool(value)


def checked_number(name: str, value: Any, least: float = -np.inf, most: float = np.inf) -> float:
    if np.ndim(value) != 0 or np.asarray(value).dtype.kind not in "iuf":
        raise TypeError(f"{name} is {value!r}, but must be one number")
    if not least <= value <= most:
        raise ValueError(f"{name} is {value}, but must be from {least} to {most}")
    return float(value)


def checked_count(name: str, value: object, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, np.integer)):
        raise TypeError(f"{name} is {value!r}, but must be a whole number")
    if value < least:
        raise ValueError(f"{name} is {value}, but must be at least {least}")
    return int(value)


def as_vector(y: ArrayLike) -> ArrayLike:
    """For a model of one target. A column is taken with scikit-learn's warning."""
    if isinstance(y, DeviceArray) or getattr(y, "ndim", 0) == 1:
        return y
    return cast("ArrayLike", column_or_1d(from_dlpack(y), warn=True))
