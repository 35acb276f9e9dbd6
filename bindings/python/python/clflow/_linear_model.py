"""What least squares and ridge regression share."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin

from . import _native
from ._checks import checked_flag
from ._estimator import Estimator, UnchangedOnFailure
from ._handle import Handle
from ._inference import Tests, names_of
from ._linear import Linear, NeedingWeight, holds_f64
from ._rank import warn_of_rank
from ._summary import Summary

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._native import _Labels, _Options, _Rows

MOST_DIGITS = 17
NARROW_DIGITS = 5
"""The fewest digits that a float32 fit may be left with by rounding float64 targets or weights."""


class _Regression(Linear, Tests, MultiOutputMixin, RegressorMixin, Estimator):  # type: ignore[misc]
    _MODEL = _native.LinearModel
    _model: _native.LinearModel
    fit_intercept: bool
    # The defaults here serve pickles that lack them.
    digits: int | None = None
    positive: bool = False

    std_errors_: NDArray[np.float64]
    intercept_std_error_: Any
    rank_: int
    solver_: str
    condition_: float
    digits_: float
    n_samples_seen_: int

    def _alphas(self) -> list[float] | None:
        return None

    def _digits(self) -> int | None:
        if self.digits is None:
            return None
        if isinstance(self.digits, bool) or not isinstance(self.digits, (int, np.integer)):
            raise TypeError(f"digits is {self.digits!r}, but must be a whole number or None")
        if not 1 <= self.digits <= MOST_DIGITS:
            raise ValueError(f"digits is {self.digits}, but must be from 1 to {MOST_DIGITS}")
        return int(self.digits)

    def _options(self) -> _Options:
        return {
            "intercept": checked_flag("fit_intercept", self.fit_intercept),
            "alphas": self._alphas(),
            "is_per_target": False,
            "is_non_negative": checked_flag("positive", self.positive),
            "weights_are_counts": False,
            "digits": self._digits(),
            "covariance": None,
            "max_iterations": None,
        }

    def _learn(
        self,
        X: ArrayLike,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None,
        attempt: Callable[[Handle, _Rows, Summary], None],
    ) -> None:
        """Has `attempt` fit the rows in X's type, or in float64 if y or the weights lose too much by that."""
        self._require_targets(y)
        handle, rows, summary = self._take(X, y, sample_weight)
        if not summary.is_wide and any(map(holds_f64, rows)) and handle._queue.supports_f64:
            # A fault that the rounding did not cause comes up again.
            with suppress(ValueError):
                attempt(handle, rows, summary)
                if self.digits_ >= (self._digits() or NARROW_DIGITS):
                    return
            summary = summary.widened(handle)
        with NeedingWeight(sample_weight):
            attempt(handle, rows, summary)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits y on X, with further passes over them if accuracy calls for it."""
        with UnchangedOnFailure(self, afresh=True):
            self._fit(X, y, sample_weight, self._options())
            self._warn()
        return self

    def _fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        options: _Options,
        take_labels: Callable[[int], _Labels] | None = None,
    ) -> None:
        """`take_labels` gives the codes of the clusters and the absorbed factors of that many rows."""

        def attempt(handle: Handle, rows: _Rows, summary: Summary) -> None:
            labels = take_labels(rows[0].shape[0]) if take_labels else ([], [])
            model, moments = _native.LinearModel.fit(handle._queue, options, rows, labels, summary.is_wide)
            self._summary, self._target_names = summary.holding(moments, handle), names_of(y)
            self._publish(model)

        self._learn(X, y, sample_weight, attempt)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Adds rows, and fits all so far in one pass. A batch that is refused changes nothing."""

        def attempt(handle: Handle, rows: _Rows, summary: Summary) -> None:
            self._add(handle, rows, summary, self._digits())
            self._finalize(handle)

        self._refuse_labels()
        with UnchangedOnFailure(self):
            self._learn(X, y, sample_weight, attempt)
            self._warn()
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The predictions of `coef_` and `intercept_` as they stand, with as many dimensions as y had."""
        predictions: NDArray[Any] = self._apply(X, lambda queue, x: self._as_edited().predict(queue, x))
        return predictions[:, 0] if self._summary.has_vector_target else predictions

    def _finalize(self, handle: Handle) -> None:
        self._publish(_native.LinearModel.finalize(handle._queue, self._options(), self._summary.on(handle)))

    def _warn(self) -> None:
        if self.rank_ < self.n_features_in_:
            figures = self._model.figures()
            # A penalty makes the solution unique.
            if figures["rank_in_doubt"] or not figures["alpha"]:
                names = getattr(self, "feature_names_in_", range(self.n_features_in_))
                absorbs = bool(self._factor_names)
                warn_of_rank(self.rank_, figures["dependencies"], figures["rank_in_doubt"], names, absorbs)

    def _publish(self, model: _native.LinearModel) -> None:
        self._model, figures = model, model.figures()
        targets = 0 if self._summary.has_vector_target else slice(None)
        self.coef_, self.intercept_ = figures["coefficients"][targets], figures["intercepts"][targets]
        self.std_errors_ = figures["std_errors"][targets]
        self.intercept_std_error_ = figures["intercept_std_errors"][targets]
        self.rank_, self.solver_, self.n_samples_seen_ = figures["rank"], figures["solver"], figures["rows"]
        self.condition_, self.digits_ = figures["condition"], figures["digits"]
