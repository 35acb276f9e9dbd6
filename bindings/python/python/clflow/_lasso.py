"""The lasso and the elastic net for least squares, from the moments of the rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin

from . import _native
from ._checks import as_vector, checked_count, checked_flag, checked_number
from ._estimator import Estimator, UnchangedOnFailure
from ._glm import Generalised
from ._handle import Handle
from ._linear import NeedingWeight

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._native import _Operand, _Options, _Rows


class _LeastSquares(RegressorMixin, Generalised):  # type: ignore[misc]
    positive: bool
    l1_ratio: Any

    def _penalised(self, alphas: list[float] | tuple[int, float], l1_ratio: object) -> _Options:
        ratio, is_bound = checked_number("l1_ratio", l1_ratio, 0, 1), checked_flag("positive", self.positive)
        return self._options("gaussian", alphas=alphas, l1_ratio=ratio, is_non_negative=is_bound)

    def _publish(self, model: _native.GlmModel) -> dict[str, Any]:
        figures = super()._publish(model)
        self.dual_gap_ = figures["gaps"][0] if len(figures["gaps"]) == 1 else np.array(figures["gaps"])
        return figures

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The predictions of `coef_` and `intercept_` as they stand, with as many dimensions as y had."""
        return self._predict(X)


class ElasticNet(MultiOutputMixin, _LeastSquares, Estimator):  # type: ignore[misc]
    """Minimises half the mean squared error plus `alpha * (l1_ratio * ||coef_||₁ + (1 - l1_ratio) * ||coef_||² / 2)`.

    An active-set method solves it to working precision, from one pass over the rows. So of scikit-learn's parameters
    only `alpha`, `l1_ratio`, `fit_intercept` and `positive` have an effect. `dual_gap_` bounds the objective's error.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        handle: Handle | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.handle = handle

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        with UnchangedOnFailure(self, afresh=True):
            self._learn(X, y, sample_weight)
            self._warn()
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Adds rows, and fits all so far. A batch that is refused changes nothing."""
        with UnchangedOnFailure(self):
            self._learn(X, y, sample_weight)
            self._warn()
        return self

    def _learn(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> None:
        self._require_targets(y)
        handle, rows, summary = self._take(X, y, sample_weight)
        with NeedingWeight(sample_weight):
            self._add(handle, rows, summary)
            self._finalize(handle)

    def _finalize(self, handle: Handle) -> None:
        options = self._penalised([checked_number("alpha", self.alpha, 0)], self.l1_ratio)
        self._publish(_native.GlmModel.of_moments(handle._queue, options, self._summary.on(handle), []))


class Lasso(ElasticNet):
    """`ElasticNet` with an `l1_ratio` of 1."""

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        handle: Handle | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.handle = handle


def _moments(handle: Handle, rows: _Rows, places: NDArray[Any] | None, is_wide: bool) -> _native.Moments:
    """Of the rows at those `places`, or of all."""

    def part(a: _Operand | None) -> Any:
        if a is None or places is None:
            return a
        if isinstance(a, _native.Matrix):
            return a.gathered(handle._queue, places.astype(np.int64, copy=False))
        return a[places[0] : places[-1] + 1] if len(places) and (np.diff(places) == 1).all() else a[places]

    empty = _native.Moments.empty(handle._queue, rows[0].shape[1], 1, is_wide)
    return empty.with_rows(handle._queue, (part(rows[0]), part(rows[1]), part(rows[2])), None)


def _splits(cv: Any, X: ArrayLike, y: ArrayLike, count: int) -> tuple[list[Any], bool]:
    """Each is the rows to fit and those to score. Also whether each row is scored once, and otherwise fitted."""
    # It takes long to import, and few need it.
    from sklearn.model_selection import KFold, check_cv

    splitter, every = check_cv(cv), np.arange(count)
    splits = [(every[fitted], every[scored]) for fitted, scored in splitter.split(X, y)]

    def is_all(parts: Any) -> bool:
        return bool(np.array_equal(np.bincount(np.concatenate(parts), minlength=count), np.ones(count)))

    return splits, type(splitter) is KFold or (is_all([it[1] for it in splits]) and all(map(is_all, splits)))


class ElasticNetCV(_LeastSquares):
    """`ElasticNet` at the `alpha_` and `l1_ratio_` of least mean squared error in cross-validation.

    Folds cost one pass over the rows in all. Other splits cost one each.

    Parameters
    ----------
    l1_ratio : float, or a list to choose from
    alphas : int, or a list
        A number of them goes from the least that leaves no feature down to `eps` times that.
    cv : int, splitter or iterable of splits, optional
        By default, 5 folds of consecutive rows.

    Attributes
    ----------
    alphas_, mse_path_ : shaped as scikit-learn's are
    coef_path_ : a column of coefficients for each α of `l1_ratio_`, fitted to all of the rows
    """

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        handle: Handle | None = None,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.copy_X = copy_X
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.handle = handle

    def _alphas(self) -> list[float] | tuple[int, float]:
        if np.ndim(self.alphas) == 0:
            return checked_count("alphas", self.alphas, 1), checked_number("eps", self.eps, 0)
        return [checked_number("an alpha", alpha, 0) for alpha in self.alphas]

    def _fitter(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None) -> Callable[[_Options], _native.GlmModel]:
        handle, rows, self._summary = self._take(X, y, weights)
        count, is_wide = rows[0].shape[0], self._summary.is_wide
        if lengths := [a.shape[0] for a in rows if a is not None and a.shape[0] != count]:
            raise ValueError(f"y has {lengths[0]} rows, but X has {count}")
        splits, are_folds = _splits(self.cv, X, y, count)
        if are_folds:
            folds = [_moments(handle, rows, scored, is_wide) for _, scored in splits]
            return lambda options: _native.GlmModel.of_folds(handle._queue, options, folds, is_wide)
        pairs = [(_moments(handle, rows, a, is_wide), _moments(handle, rows, b, is_wide)) for a, b in splits]
        whole = _moments(handle, rows, None, is_wide)
        return lambda options: _native.GlmModel.of_moments(handle._queue, options, whole, pairs)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self._require_targets(y)
        choices = [self._penalised(self._alphas(), ratio) for ratio in np.atleast_1d(self.l1_ratio)]
        with UnchangedOnFailure(self, afresh=True), NeedingWeight(sample_weight):
            models = list(map(self._fitter(X, as_vector(y), sample_weight), choices))
            paths: list[Any] = [model.path() for model in models]
            best = int(np.argmin([path["scores"].mean(axis=1).min() for path in paths]))
            self._publish(models[best])
            self.alpha_, self.l1_ratio_ = paths[best]["alpha"], choices[best]["l1_ratio"]
            self.coef_path_ = paths[best]["coefficients"][:, :, 0].T
            self.mse_path_ = np.squeeze([path["scores"] for path in paths])
            is_shared = len(paths) == 1 or np.ndim(self.alphas) > 0
            self.alphas_ = paths[0]["alphas"] if is_shared else np.array([path["alphas"] for path in paths])
            self._warn()
        return self


class LassoCV(ElasticNetCV):
    """`ElasticNetCV` with an `l1_ratio` of 1."""

    l1_ratio = 1.0

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        handle: Handle | None = None,
    ) -> None:
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.copy_X = copy_X
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.handle = handle
