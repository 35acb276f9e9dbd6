"""What the models with a linear predictor share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._arrays import choose_handle, lossless_type, operand
from ._checks import checked, checked_weights
from ._estimator import OnDevice
from ._handle import Handle

if TYPE_CHECKING:
    from ._native import _Operand, _Rows


def holds_f64(a: _Operand | None) -> bool:
    return a is not None and (a.is_wide if isinstance(a, _native.Matrix) else a.itemsize == 8)


class NeedingWeight:
    """Blames the weights, if there are any, when the block finds no rows. A generator here would slow small fits."""

    def __init__(self, sample_weight: object) -> None:
        self.is_weighted = sample_weight is not None

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, failure: BaseException | None, __: object) -> None:
        if self.is_weighted and isinstance(failure, _native.NoRowsError):
            raise ValueError("every sample weight is zero; at least one row must have some") from None


class Linear(OnDevice):
    coef_: NDArray[Any]
    intercept_: Any

    def _has_vector_target(self) -> bool:
        return self._summary.has_vector_target

    def _as_edited(self) -> Any:
        """The model, with `coef_` and `intercept_` as they stand."""
        coefficients, intercepts = np.array(self.coef_, float, ndmin=2), np.array(self.intercept_, float).ravel()
        if len(intercepts) == 1:
            intercepts = intercepts.repeat(len(coefficients))
        return self._model.with_coefficients(coefficients, intercepts)

    def _require_targets(self, y: object) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")

    def _rows_to_apply(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> tuple[Handle, _Rows]:
        check_is_fitted(self)
        of_x, of_y, of_weights = map(dict, self._units)
        x = checked(X, "X", of_x)
        self._check_features(X, x, reset=False)
        handle = choose_handle(self.handle, X, y, dtypes=[x.dtype, self._summary.dtype])
        targets = None if y is None else checked(y, "y", of_y, ensure_2d=False)
        weights = None if sample_weight is None else checked_weights(sample_weight, x.shape[0], of_weights)
        of_rows = [
            a if a is None else operand(a, lossless_type(a, self._summary.is_wide), handle) for a in (targets, weights)
        ]
        return handle, (operand(x, lossless_type(x, self._summary.is_wide), handle), of_rows[0], of_rows[1])

    def _is_wide(self, rows: _Rows) -> bool:
        return self._summary.is_wide or holds_f64(rows[0])
