"""Ridge regression, and choosing its penalty."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_scalar

from . import _native
from ._arrays import DeviceArray, choose_handle
from ._checks import checked, checked_flag, checked_number, checked_weights
from ._estimator import UnchangedOnFailure
from ._handle import Handle
from ._linear import NeedingWeight
from ._linear_model import _Regression

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._native import _Options


def _numbers(name: str, given: Any) -> list[float]:
    if np.ndim(given) > 1:
        raise TypeError(f"{name} is {given!r}, but must be a list of numbers")
    listed = enumerate(np.atleast_1d(np.asarray(given, object)))
    return [float(check_scalar(number, f"{name}[{place}]", Real)) for place, number in listed]


class Ridge(_Regression):
    """Least squares with the penalty `alpha * ||coef_||**2`.

    It is otherwise as `LinearRegression`, but a penalised fit's standard errors are NaN. The solve is direct, so
    `copy_X`, `max_iter`, `tol`, `solver` and `random_state` have no effect.

    Parameters
    ----------
    alpha : float, or one for each target
    positive : bool
        Whether to keep every coefficient at zero or above.
    """

    # The defaults here serve pickles that lack them.
    copy_X: bool = True
    max_iter: int | None = None
    tol: float = 1e-4
    solver: str = "auto"
    random_state: Any = None

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        digits: int | None = None,
        handle: Handle | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state
        self.digits = digits
        self.handle = handle

    def _alphas(self) -> list[float]:
        return _numbers("alpha", self.alpha) if np.ndim(self.alpha) else [checked_number("alpha", self.alpha)]

    def _options(self) -> _Options:
        options = super()._options()
        return options | {"is_per_target": len(options["alphas"]) > 1}

    def _publish(self, model: _native.LinearModel) -> None:
        super()._publish(model)
        self.n_iter_ = np.ones(np.size(self.intercept_), np.int32)


class _Echo(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer take predictions that have already been made."""

    def predict(self, predictions: NDArray[Any]) -> NDArray[Any]:
        return predictions


class RidgeCV(_Regression):
    """`Ridge` with whichever of `alphas` has the best cross-validation score, which becomes `alpha_`.

    By default that is generalised cross-validation, which needs no second look at the rows, and so streams. It is the
    rotation-invariant form of the leave-one-out score, and the two can choose differently when there are few rows.

    Parameters
    ----------
    leave_one_out : bool
        Chooses by exact leave-one-out cross-validation, as scikit-learn does. Only `fit` can. `scoring`,
        `store_cv_results` and `alpha_per_target` imply it.
    cv : int, splitter or iterable of splits, optional
        Chooses by the mean score over these folds instead. Only `fit` can.
    scoring : str or callable, optional
        As scikit-learn's. By default, minus the mean squared error, or R² with `cv`.
    store_cv_results : bool
        Keeps each row's weighted squared error in `cv_results_`, or with `scoring` its prediction.
    alpha_per_target : bool
        Whether each target chooses its own.
    gcv_mode
        Has no effect.
    weights_are_counts : bool
        Whether the generalised score takes a row of weight w for w rows. By default it is one row, known more or less
        precisely.
    """

    # The defaults here serve pickles that lack them.
    scoring: Any = None
    cv: Any = None
    gcv_mode: str | None = None
    store_cv_results: bool = False
    alpha_per_target: bool = False
    leave_one_out: bool = False
    weights_are_counts: bool = False

    alpha_: Any
    best_score_: Any
    cv_results_: NDArray[Any]

    def __init__(
        self,
        alphas: ArrayLike = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        leave_one_out: bool = False,
        weights_are_counts: bool = False,
        digits: int | None = None,
        handle: Handle | None = None,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target
        self.leave_one_out = leave_one_out
        self.weights_are_counts = weights_are_counts
        self.digits = digits
        self.handle = handle

    def _alphas(self) -> list[float]:
        return _numbers("alphas", self.alphas)

    def _leaves_one_out(self) -> bool:
        names = "leave_one_out", "store_cv_results", "alpha_per_target"
        asked = [name for name in names if checked_flag(name, getattr(self, name))]
        if asked and self.cv is not None:
            raise ValueError(f"cv!=None and {asked[0]}=True are incompatible")
        return self.cv is None and (bool(asked) or self.scoring is not None)

    def _options(self) -> _Options:
        if self._leaves_one_out():
            raise ValueError("leaving one out needs all of the rows at once; use fit, or the default score")
        if self.cv is not None:
            raise ValueError("folds need all of the rows at once; use fit, or leave cv as None")
        options = super()._options()
        # One penalty alone would not be scored.
        alphas = options["alphas"] * (2 if len(options["alphas"]) == 1 else 1)
        are_counts = checked_flag("weights_are_counts", self.weights_are_counts)
        return options | {"alphas": alphas, "weights_are_counts": are_counts}

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Chooses the penalty, and fits y on X with it."""
        self._require_targets(y)
        with UnchangedOnFailure(self, afresh=True):
            self.__dict__.pop("cv_results_", None)
            if not self._leaves_one_out() and self.cv is None:
                self._fit(X, y, sample_weight, self._options())
            else:
                alpha, score = (self._by_rows if self.cv is None else self._by_folds)(X, y, sample_weight)
                self._fit(X, y, sample_weight, self._ridge(alpha, self.handle)._options())
                self.alpha_, self.best_score_ = alpha, score
            self._warn()
        return self

    def _ridge(self, alpha: ArrayLike, handle: Handle | None) -> Ridge:
        return Ridge(alpha, fit_intercept=self.fit_intercept, digits=self.digits, handle=handle)

    def _by_folds(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> tuple[Any, Any]:
        # It takes long to import, and few need it.
        from sklearn.model_selection import GridSearchCV

        # Folds of device arrays reach it on the host, where their handle is no longer known.
        handle = choose_handle(self.handle, X, y) if isinstance(X, DeviceArray) or isinstance(y, DeviceArray) else None
        ridge, grid = self._ridge(1.0, handle or self.handle), {"alpha": self._alphas()}
        search = GridSearchCV(ridge, grid, scoring=self.scoring, cv=self.cv, refit=False, error_score="raise")
        with config_context(enable_metadata_routing=False):
            search.fit(X, y, **({} if sample_weight is None else {"sample_weight": sample_weight}))
        return search.best_params_["alpha"], search.best_score_

    def _by_rows(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> tuple[Any, Any]:
        handle, rows, summary = self._take(X, y, sample_weight, min_rows=2)
        keeps_rows = self.store_cv_results or self.scoring is not None
        with NeedingWeight(sample_weight):
            options, is_wide = super()._options(), handle._queue.supports_f64
            found = _native.LinearModel.leave_one_out(handle._queue, options, rows, keeps_rows, is_wide)

        results, scores = found, -found
        if keeps_rows:
            given = sample_weight
            weights = None if given is None else np.asarray(checked_weights(given, len(found), dict(self._units[2])))
            if self.scoring is None:
                results = found**2 * (1 if weights is None else weights[:, None, None])
                scores = -results.mean(axis=0)
            else:
                targets = np.asarray(checked(y, "y", dict(self._units[1]), ensure_2d=False))
                results = targets.reshape(len(targets), 1, -1) - found
                scores = self._scores(results, targets, weights)
        if self.store_cv_results:
            self.cv_results_ = results[:, :, 0] if summary.has_vector_target else results.transpose(0, 2, 1)

        alphas = np.array(self._alphas())
        scores = np.where(np.isnan(scores), -np.inf, scores)
        if self.alpha_per_target and scores.shape[1] > 1:
            return alphas[scores.argmax(axis=0)], scores.max(axis=0)
        return float(alphas[scores.mean(axis=1).argmax()]), float(scores.mean(axis=1).max())

    def _scores(self, predictions: NDArray[Any], y: NDArray[Any], weights: NDArray[Any] | None) -> NDArray[Any]:
        """A row for each α, of each target's score or of the one for all."""
        from sklearn.metrics import check_scoring

        scorer, extra = check_scoring(self, self.scoring), {} if weights is None else {"sample_weight": weights}

        def scores(of_alpha: NDArray[Any]) -> list[float]:
            pairs = zip(of_alpha.T, y.T, strict=True) if self.alpha_per_target and y.ndim > 1 else [(of_alpha, y)]
            return [scorer(_Echo(), own.reshape(wanted.shape), wanted, **extra) for own, wanted in pairs]

        with config_context(enable_metadata_routing=False):
            return np.array(list(map(scores, predictions.transpose(1, 0, 2))), float)

    def _publish(self, model: _native.LinearModel) -> None:
        super()._publish(model)
        self.alpha_ = model.figures()["alpha"]
        if scores := model.path_scores():
            self.best_score_ = -min(scores) / np.size(self.intercept_)
