"""Least squares and ridge regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin

from . import _native
from ._arrays import Array
from ._estimator import Estimator, UnchangedOnFailure, checked
from ._handle import Handle
from ._summary import Summary

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._native import _Options

MOST_DIGITS = 17


def _no_rows(error: _native.NoRowsError, sample_weight: ArrayLike | None) -> ValueError:
    if sample_weight is None:
        return error
    return ValueError("every sample weight is zero; at least one row must have some")


class _Regression(MultiOutputMixin, RegressorMixin, Estimator):  # type: ignore[misc]
    _MODEL = _native.LinearModel
    _model: _native.LinearModel
    fit_intercept: bool
    digits: int | None = None
    """The default here serves pickles that lack it."""

    coef_: NDArray[Any]
    intercept_: Any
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

    def _options(self, summary: Summary) -> _Options:
        if not isinstance(self.fit_intercept, (bool, np.bool_)):
            raise TypeError(f"fit_intercept is {self.fit_intercept!r}, but must be True or False")
        return bool(self.fit_intercept), self._alphas(), summary.has_whole_weights, self._digits()

    def _targets(self, y: ArrayLike | None) -> Array:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        return checked(y, "y", ensure_2d=False)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits y on X, with further passes over them if accuracy calls for it."""
        with UnchangedOnFailure(self, afresh=True):
            handle, rows, summary = self._take(X, self._targets(y), sample_weight)
            try:
                model, moments = _native.LinearModel.fit(handle._queue, self._options(summary), rows)
            except _native.NoRowsError as error:
                raise _no_rows(error, sample_weight) from None
            self._summary = summary.holding(moments, handle)
            self._publish(model)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Adds rows, and fits all so far in one pass. A batch that is refused changes nothing."""
        with UnchangedOnFailure(self):
            handle, rows, summary = self._take(X, self._targets(y), sample_weight)
            try:
                self._add(handle, rows, summary, self._digits())
                self._finalize(handle)
            except _native.NoRowsError as error:
                raise _no_rows(error, sample_weight) from None
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The predictions, with as many dimensions as y had."""
        predictions = self._apply(X, lambda queue, x: self._model.predict(queue, x))
        return predictions[:, 0] if self._summary.has_vector_target else predictions

    def _finalize(self, handle: Handle) -> None:
        self._publish(
            _native.LinearModel.finalize(handle._queue, self._options(self._summary), self._summary.on(handle))
        )

    def _publish(self, model: _native.LinearModel) -> None:
        self._model, figures = model, model.figures()
        targets = 0 if self._summary.has_vector_target else slice(None)
        self.coef_, self.intercept_ = figures["coefficients"][targets], figures["intercepts"][targets]
        self.std_errors_ = figures["std_errors"][targets]
        self.intercept_std_error_ = figures["intercept_std_errors"][targets]
        self.rank_, self.solver_, self.n_samples_seen_ = figures["rank"], figures["solver"], figures["rows"]
        self.condition_, self.digits_ = figures["condition"], figures["digits"]


class LinearRegression(_Regression):
    """Least squares. Collinear features get the solution of least norm.

    Parameters
    ----------
    fit_intercept : bool
    digits : int, optional
        The correct digits wanted of `coef_`, from 1 to 17. By default, 6 for float32 data and 12 for float64. Fewer can
        save passes over the data, and more can add them.
    handle : Handle, optional
        By default, that of a device array among the data, or else the thread's own.

    Attributes
    ----------
    coef_, intercept_ : shaped as scikit-learn's are
    std_errors_, intercept_std_error_ : their standard errors
    rank_ : the number of independent features
    solver_ : "cholesky" or "spectral"
    condition_ : an estimate of the condition number of the centred, scaled features
    digits_ : how many digits of `coef_` are expected to be right
    n_samples_seen_ : the rows fitted, not counting those of weight zero
    """

    def __init__(self, fit_intercept: bool = True, *, digits: int | None = None, handle: Handle | None = None) -> None:
        self.fit_intercept = fit_intercept
        self.digits = digits
        self.handle = handle


class Ridge(_Regression):
    """Least squares with the penalty `alpha * ||coef_||**2`.

    It is otherwise as `LinearRegression`, but a penalised fit's standard errors are NaN.
    """

    def __init__(
        self, alpha: float = 1.0, *, fit_intercept: bool = True, digits: int | None = None, handle: Handle | None = None
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.digits = digits
        self.handle = handle

    def _alphas(self) -> list[float]:
        if np.ndim(self.alpha) != 0 or np.asarray(self.alpha).dtype.kind not in "iuf":
            raise TypeError(f"alpha is {self.alpha!r}, but must be one number")
        return [float(self.alpha)]


class RidgeCV(_Regression):
    """`Ridge` with whichever of `alphas` has the best generalised cross-validation score, which becomes `alpha_`.

    That score needs no second look at the rows, so it streams. It is the rotation-invariant form of the leave-one-out
    score that scikit-learn uses, and the two can choose differently when there are few rows. If all sample weights are
    whole numbers, they count as repeated rows.
    """

    _COUNTS_WHOLE_WEIGHTS = True
    alpha_: float

    def __init__(
        self,
        alphas: ArrayLike = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        digits: int | None = None,
        handle: Handle | None = None,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.digits = digits
        self.handle = handle

    def _alphas(self) -> list[float]:
        if np.ndim(self.alphas) > 1 or np.asarray(self.alphas).dtype.kind not in "iuf":
            raise TypeError(f"alphas is {self.alphas!r}, but must be a list of numbers")
        return [float(alpha) for alpha in np.atleast_1d(self.alphas)]

    def _publish(self, model: _native.LinearModel) -> None:
        super()._publish(model)
        self.alpha_ = model.figures()["alpha"]
