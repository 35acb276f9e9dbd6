"""A separate regression for each group of rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import choose_handle, lossless_type, operand, working_type
from ._checks import checked, checked_flag, checked_weights
from ._handle import Handle
from ._labels import DeviceLabels, coded


class GroupFits(NamedTuple):
    """A row or an element for each group. One that holds NaN, infinity or a negative weight has a rank of -1."""

    groups: NDArray[Any]
    coef_: NDArray[Any]
    intercept_: NDArray[Any]
    std_errors_: NDArray[Any]
    """The classical ones, and NaN for a coefficient that is not estimable."""
    intercept_std_error_: NDArray[Any]
    rank_: NDArray[np.int32]
    residual_df_: NDArray[np.int64]


def fit_groups(
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike | DeviceLabels,
    sample_weight: ArrayLike | None = None,
    *,
    fit_intercept: bool = True,
    handle: Handle | None = None,
) -> GroupFits:
    """Fits one target by least squares for each distinct label in `groups`, in sorted order.

    Each group gets one pass, and the solution of least norm if its features are collinear. All of the data must fit on
    the device twice.
    """
    x, targets = checked(X, "X", {}), checked(y, "y", {}, ensure_2d=False)
    weights = None if sample_weight is None else checked_weights(sample_weight, x.shape[0], {})
    if len(columns := coded(groups, "groups", x.shape[0])) != 1:
        raise ValueError(f"groups has {len(columns)} columns, but must have one label for each row")
    handle = choose_handle(handle, X, y, dtypes=[x.dtype])
    is_wide = working_type(handle, x, targets).itemsize == 8 and handle._queue.supports_f64 or x.dtype == np.float64
    of_x, of_y = (operand(a, lossless_type(a, is_wide), handle) for a in (x, targets))
    rows = of_x, of_y, None if weights is None else operand(weights, lossless_type(weights, is_wide), handle)
    has_intercept = checked_flag("fit_intercept", fit_intercept)
    return GroupFits(
        columns[0].levels, *_native.fit_groups(handle._queue, rows, columns[0].codes, has_intercept, is_wide)
    )
