"""What all of the estimators share: checking input, streaming, merging and pickling."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from . import _native, _pickles
from ._arrays import Array, DeviceArray, check_dimensions, choose_handle, operand, working_type
from ._handle import Handle
from ._summary import Summary

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._native import _Operand, _Rows

CONVERTED_BYTES = 32 << 20
"""How much host data is widened at a time."""


def checked(a: ArrayLike, name: str, ensure_2d: bool = True, min_rows: int = 1) -> Array:
    """A real array, not copied if it already is one. The device looks for NaN and infinity, as it reads the data."""
    if isinstance(a, DeviceArray):
        return check_dimensions(a, (2,) if ensure_2d else (1, 2))
    if np.ma.is_masked(a):
        raise ValueError(f"{name} has masked values; drop or fill them")
    array = check_array(a, ensure_2d=ensure_2d, ensure_min_samples=min_rows, ensure_all_finite=False, input_name=name)
    return check_dimensions(array, (1, 2))


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A model that follows from the moments of its rows."""

    _MODEL: ClassVar[type[_native.LinearModel] | type[_native.PcaModel]]
    handle: Handle | None
    n_features_in_: int
    _model: Any
    _summary: Summary

    def _finalize(self, handle: Handle) -> None:
        """Sets the model and the fitted attributes from the summary."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    @contextmanager
    def _unchanged_on_failure(self, afresh: bool = False) -> Iterator[None]:
        before = self.__dict__.copy()
        if afresh:
            self.__dict__.pop("_summary", None)
        try:
            yield
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    def _take(
        self, X: ArrayLike, y: Array | None, sample_weight: ArrayLike | None, min_rows: int = 1
    ) -> tuple[Handle, _Rows, Summary]:
        """Checks a batch against the earlier ones. The summary describes them all, but does not hold this one yet."""
        handle, earlier = choose_handle(self.handle, X, y), getattr(self, "_summary", None)
        x = checked(X, "X", min_rows=min_rows)
        validate_data(self, X if hasattr(X, "columns") else x, reset=earlier is None, skip_check_array=True)
        is_vector = y is not None and y.ndim == 1
        summary = earlier or Summary(b"", working_type(handle, x).itemsize == 8, has_vector_target=is_vector)

        weights = None
        if sample_weight is not None:
            spread = np.full(len(x), sample_weight) if np.isscalar(sample_weight) else sample_weight
            weights = np.asarray(checked(spread, "sample_weight", ensure_2d=False))
            if weights.shape != (len(x),):
                raise ValueError(f"sample_weight has the shape {weights.shape}, but must have {(len(x),)}")
            if earlier is None and not weights.any():
                raise ValueError("every sample weight is zero; at least one row must have some")
            summary = replace(
                summary, has_whole_weights=summary.has_whole_weights and bool((np.rint(weights) == weights).all())
            )
        targets, weighted = (None if a is None else operand(a, summary.dtype, handle) for a in (y, weights))
        return handle, (operand(x, summary.dtype, handle), targets, weighted), summary

    def _add(self, handle: Handle, rows: _Rows, summary: Summary) -> None:
        if summary.held:
            moments = summary.on(handle)
        else:
            targets = 0 if rows[1] is None else rows[1].shape[1]
            moments = _native.Moments.empty(handle._queue, rows[0].shape[1], targets, summary.is_wide)
        self._summary = replace(summary, held=(moments.with_rows(handle._queue, rows), handle))

    def merge(self, other: Self) -> Self:
        """Adds the rows that `other` has seen, on any device, and fits them all with this estimator's parameters."""
        if type(other) is not type(self):
            raise TypeError(f"a {type(self).__name__} cannot merge a {type(other).__name__}")
        if not hasattr(other, "_summary"):
            return self
        theirs, names = other._summary, getattr(other, "feature_names_in_", None)
        with self._unchanged_on_failure():
            handle = choose_handle(self.handle)
            if hasattr(self, "_summary"):
                own, own_names = self._summary, getattr(self, "feature_names_in_", None)
                if names is not None and own_names is not None and not np.array_equal(names, own_names):
                    raise ValueError(f"the other estimator has the features {list(names)}, not {list(own_names)}")
                merged = own.on(handle).merged(handle._queue, theirs.on(handle))
                are_whole = own.has_whole_weights and theirs.has_whole_weights
                self._summary = replace(own, held=(merged, handle), has_whole_weights=are_whole)
            else:
                self._summary, self.n_features_in_ = theirs, other.n_features_in_
                if names is not None:
                    self.feature_names_in_ = names
            self._finalize(handle)
        return self

    def _apply(
        self, X: ArrayLike, work: Callable[[_native.Queue, _Operand], NDArray[Any]], has_features: bool = True
    ) -> NDArray[Any]:
        """Runs `work` on X, in the wider of its type and the model's."""
        check_is_fitted(self)
        handle, x = choose_handle(self.handle, X), checked(X, "X")
        if has_features:
            validate_data(self, X if hasattr(X, "columns") else x, reset=False, skip_check_array=True)
        dtype = np.promote_types(working_type(handle, x), self._summary.dtype)
        if isinstance(x, DeviceArray) or x.dtype == dtype:
            result = work(handle._queue, operand(x, dtype, handle))
        else:
            step = max(1, CONVERTED_BYTES // (x.shape[1] * dtype.itemsize))
            parts = (x[first : first + step] for first in range(0, len(x), step))
            result = np.concatenate([work(handle._queue, operand(part, dtype, handle)) for part in parts])
        # A bad value spoils all of its row's results, and those are fewer to look through.
        if not np.isfinite(result[:, 0]).all():
            assert_all_finite(np.asarray(x), input_name="X")
        return result

    def __getstate__(self) -> dict[str, Any]:
        """Plain values only, so that neither scikit-learn's version nor a device matters to opening it."""
        state = _pickles.stamped(**self.__dict__)
        if "_summary" in state:
            state["_summary"] = vars(self._summary) | {"held": self._summary.to_bytes()}
        if "_model" in state:
            state["_model"] = self._model.to_bytes()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state := _pickles.opened(state))
        if "_summary" in state:
            self._summary = Summary(**state["_summary"])
        if "_model" in state:
            self._model = self._MODEL.from_bytes(state["_model"], self._summary.is_wide)
