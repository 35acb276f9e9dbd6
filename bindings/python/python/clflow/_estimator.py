"""What all of the estimators share: checking input, streaming, merging and pickling."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native, _pickles
from ._arrays import Array, DeviceArray, choose_handle, lossless_type, operand, working_type
from ._checks import Units, checked, checked_weights
from ._handle import Handle
from ._summary import Summary

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._native import _Operand, _Rows

CONVERTED_BYTES = 32 << 20
"""How much host data is widened at a time."""
ARRAYS = ("X", "y", "sample_weight")


class UnchangedOnFailure:
    """Puts an estimator's attributes back if the block raises. With `afresh`, the block sees no earlier rows."""

    def __init__(self, estimator: OnDevice, afresh: bool = False) -> None:
        self.attributes, self.afresh = estimator.__dict__, afresh

    def __enter__(self) -> None:
        self.before = self.attributes.copy()
        if self.afresh:
            self.attributes.pop("_summary", None)
            self.attributes.pop("_units", None)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is not None:
            self.attributes.clear()
            self.attributes.update(self.before)


class OnDevice(BaseEstimator):  # type: ignore[misc]
    """An estimator whose model is the library's."""

    _MODEL: ClassVar[type[_native.LinearModel | _native.GlmModel | _native.PcaModel]]
    handle: Handle | None
    n_features_in_: int
    _model: Any
    _summary: Summary
    _units: tuple[Units, ...] = ({}, {}, {})
    """For each of `ARRAYS`. They are replaced, and never changed."""

    def _warn(self) -> None:
        """Tells the caller of anything doubtful about the model."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _check_features(self, X: ArrayLike, x: Array, reset: bool) -> None:
        """Records or checks the number and names of the features. scikit-learn is only needed for names and errors."""
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
        elif reset:
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = x.shape[1]
        elif hasattr(self, "feature_names_in_") or x.shape[1] != self.n_features_in_:
            validate_data(self, x, reset=False, skip_check_array=True)

    def _take(
        self, X: ArrayLike, y: ArrayLike | None, sample_weight: ArrayLike | None, min_rows: int = 1
    ) -> tuple[Handle, _Rows, Summary]:
        """Checks a batch against the earlier ones. The summary describes them all, but does not hold this one yet."""
        earlier = getattr(self, "_summary", None)
        of_x, of_y, of_weights = self._units
        self._units = of_x, of_y, of_weights = of_x.copy(), of_y.copy(), of_weights.copy()
        targets = None if y is None else checked(y, "y", of_y, ensure_2d=False)
        x = checked(X, "X", of_x, min_rows=min_rows)
        self._check_features(X, x, reset=earlier is None)
        weights = None if sample_weight is None else checked_weights(sample_weight, x.shape[0], of_weights)

        handle = choose_handle(self.handle, X, y, dtypes=[x.dtype, earlier.dtype] if earlier else [x.dtype])
        is_wide = working_type(handle, x).itemsize == 8
        summary = earlier or Summary(b"", is_wide, targets is not None and targets.ndim == 1)
        if is_wide and not summary.is_wide:
            summary = summary.widened(handle)

        def given(a: Array) -> _Operand:
            return operand(a, lossless_type(a, summary.is_wide), handle)

        rows = given(x), None if targets is None else given(targets), None if weights is None else given(weights)
        return handle, rows, summary

    def _apply(
        self, X: ArrayLike, work: Callable[[_native.Queue, _Operand], NDArray[Any]], has_features: bool = True
    ) -> NDArray[Any]:
        """Runs `work` on X, in the wider of its type and the model's."""
        check_is_fitted(self)
        x = checked(X, "X", self._units[0].copy() if has_features else {})
        handle = choose_handle(self.handle, X, dtypes=[x.dtype, self._summary.dtype])
        if has_features:
            self._check_features(X, x, reset=False)
        dtype = np.promote_types(working_type(handle, x), self._summary.dtype)
        if not isinstance(x, np.ndarray) or x.dtype == dtype:
            result = work(handle._queue, operand(x, dtype, handle))
        else:
            step = max(1, CONVERTED_BYTES // (x.shape[1] * dtype.itemsize))
            parts = (x[first : first + step] for first in range(0, len(x), step))
            result = np.concatenate([work(handle._queue, operand(part, dtype, handle)) for part in parts])
        self._refuse_non_finite(result, x)
        return result

    def _refuse_non_finite(self, result: NDArray[Any], X: ArrayLike) -> None:
        # A bad value spoils all of its row's results, and those are fewer to look through.
        if not np.isfinite(result if result.ndim == 1 else result[:, 0]).all():
            x = checked(X, "X", {})
            assert_all_finite(np.asarray(x) if isinstance(x, DeviceArray) else x, input_name="X")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Plain values only, so that neither scikit-learn's version nor a device matters to opening it."""
        state = _pickles.stamped(**self.__dict__)
        if "_summary" in state:
            state["_summary"] = self._summary._asdict() | {"held": self._summary.to_bytes()}
        if "_model" in state:
            state["_model"] = self._model.to_bytes()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state := _pickles.opened(state))
        if "_summary" in state:
            self._summary = Summary(*(state["_summary"][field] for field in Summary._fields))
        if "_model" in state:
            self._model = self._MODEL.from_bytes(state["_model"], self._summary.is_wide)


class Estimator(OnDevice):
    """A model that follows from the moments of its rows."""

    _has_labels = False
    """Whether the fit had clusters or absorbed effects, which the moments know nothing of."""

    def _finalize(self, handle: Handle) -> None:
        """Sets the model and the fitted attributes from the summary."""
        raise NotImplementedError

    def _refuse_labels(self) -> None:
        if self._has_labels:
            raise ValueError("a fit with clusters or absorbed effects cannot take more rows; fit all of them again")

    def _add(self, handle: Handle, rows: _Rows, summary: Summary, digits: int | None = None) -> None:
        if summary.held:
            moments = summary.on(handle)
        else:
            targets = 0 if rows[1] is None else rows[1].shape[1]
            moments = _native.Moments.empty(handle._queue, rows[0].shape[1], targets, summary.is_wide)
        self._summary = summary.holding(moments.with_rows(handle._queue, rows, digits), handle)

    def merge(self, other: Self) -> Self:
        """Adds the rows that `other` has seen, on any device, and fits them all with this estimator's parameters."""
        if type(other) is not type(self):
            raise TypeError(f"a {type(self).__name__} cannot merge a {type(other).__name__}")
        if not hasattr(other, "_summary"):
            return self
        self._refuse_labels()
        other._refuse_labels()
        theirs, names = other._summary, getattr(other, "feature_names_in_", None)
        with UnchangedOnFailure(self):
            handle = choose_handle(self.handle, dtypes=[theirs.dtype, getattr(self, "_summary", theirs).dtype])
            for name, mine, others in zip(ARRAYS, self._units, other._units, strict=True):
                if mine | others != others | mine:
                    raise ValueError(f"the other estimator counts the times in {name} as {others}, not {mine}")
            self._units = tuple(map(operator.or_, self._units, other._units))
            if hasattr(self, "_summary"):
                own, own_names = self._summary, getattr(self, "feature_names_in_", None)
                if names is not None and own_names is not None and not np.array_equal(names, own_names):
                    raise ValueError(f"the other estimator has the features {list(names)}, not {list(own_names)}")
                if own.is_wide != theirs.is_wide:
                    own, theirs = own.widened(handle), theirs.widened(handle)
                self._summary = own.holding(own.on(handle).merged(handle._queue, theirs.on(handle)), handle)
            else:
                self._summary, self.n_features_in_ = theirs, other.n_features_in_
                if names is not None:
                    self.feature_names_in_ = names
            self._finalize(handle)
            self._warn()
        return self
