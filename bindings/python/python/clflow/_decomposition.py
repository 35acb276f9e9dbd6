"""Principal components and the truncated SVD."""

from __future__ import annotations

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._arrays import choose_handle
from ._estimator import Estimator, UnchangedOnFailure
from ._handle import Handle
from ._sparse import Sparse
from ._summary import Summary

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._native import _Decomposing, _Rows

EXACT_SOLVERS = ("auto", "full", "covariance_eigh", "arpack")
MOST_ALWAYS_EXACT = 128
"""With no more features, the exact solver's one pass is also the faster."""
MOST_EXACT_SPARSE = 2000
"""Sparse data with more features gets the randomised solver, if few components are wanted."""


class _Decomposition(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    _MODEL: ClassVar[type[_native.PcaModel]] = _native.PcaModel
    _FEWEST_ROWS: ClassVar[int]
    _model: _native.PcaModel
    n_components: Any
    # An estimator from an older pickle has none of these.
    svd_solver: str = "auto"
    random_state: Any = None
    tol: float = 0.0
    n_oversamples: int = 10
    power_iteration_normalizer: str = "auto"

    components_: NDArray[Any]
    singular_values_: NDArray[Any]
    explained_variance_: NDArray[Any]
    explained_variance_ratio_: NDArray[Any]
    digits_: NDArray[Any]
    n_components_: int
    n_samples_seen_: int

    def _options(self) -> _Decomposing:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Decomposes X, with a second pass only if nearly collinear features need one. y is ignored."""
        if self.svd_solver not in (*EXACT_SOLVERS, "randomized"):
            raise ValueError(f"svd_solver is {self.svd_solver!r}, but must be 'randomized' or one of {EXACT_SOLVERS}")
        with UnchangedOnFailure(self, afresh=True):
            handle, rows, summary = self._take(X, None, None, self._FEWEST_ROWS)
            if not self._has_summed(handle, rows, summary):
                seed = 0 if self.random_state is None else int(check_random_state(self.random_state).randint(2**31))
                self._summary = summary
                self._publish(self._MODEL.randomised(handle._queue, self._options(), rows, summary.is_wide, seed))
            else:
                self._publish(self._MODEL.of_moments(handle._queue, self._options(), self._summary.on(handle), rows))
        return self

    def _has_summed(self, handle: Handle, rows: _Rows, summary: Summary) -> bool:
        """Gathers the moments, unless the randomised solver is to do without them."""
        is_counted, features = isinstance(self.n_components, Integral), self.n_features_in_
        if is_counted and self.svd_solver == "randomized" and features > MOST_ALWAYS_EXACT:
            return False
        may_skip = is_counted and self.svd_solver == "auto"
        if may_skip and isinstance(rows[0], Sparse) and features > max(MOST_EXACT_SPARSE, 8 * self._count()):
            return False
        try:
            self._add(handle, rows, summary)
        except MemoryError:
            if may_skip:
                return False
            raise
        return True

    def _check_has_moments(self) -> None:
        if hasattr(self, "_model") and not self._summary.held:
            raise ValueError("a randomized fit keeps no moments, so it can neither take more rows nor be merged")

    def merge(self, other: Self) -> Self:
        """Adds the rows that `other` has seen, on any device, and fits them all with this estimator's parameters."""
        for each in (self, other) if type(other) is type(self) else ():
            each._check_has_moments()
        return super().merge(other)

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Adds rows, and decomposes all so far, exactly. It stays unfitted until there are enough of them."""
        self._check_has_moments()
        with UnchangedOnFailure(self):
            handle, rows, summary = self._take(X, None, None)
            self._add(handle, rows, summary)
            self._finalize(handle)
        return self

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """The coordinates of the rows along the components."""
        return self._apply(X, lambda queue, x: self._as_edited().transform(queue, x, False))

    def inverse_transform(self, X: ArrayLike) -> NDArray[Any]:
        """The rows that have these coordinates."""
        return self._apply(X, lambda queue, x: self._as_edited().transform(queue, x, True), has_features=False)

    def _as_edited(self) -> _native.PcaModel:
        """The model, with any change that the caller has made to `components_` or `mean_`."""
        components = np.array(self.components_, float, ndmin=2)
        mean = np.array(getattr(self, "mean_", np.zeros(self.n_features_in_)), float).ravel()
        return self._model.with_components(components, mean)

    def _count(self) -> int:
        if not isinstance(self.n_components, Integral) or int(self.n_components) < 1:
            raise ValueError(f"n_components is {self.n_components!r}, but must be a whole number, and at least 1")
        return int(self.n_components)

    def _finalize(self, handle: Handle) -> None:
        moments = self._summary.on(handle)
        wanted = min(self._count(), self.n_features_in_) if isinstance(self.n_components, Integral) else 0
        wanted = self.n_features_in_ if self.n_components == "mle" else wanted
        if hasattr(self, "_model") or moments.rows(handle._queue) >= max(wanted, self._FEWEST_ROWS):
            self._publish(self._MODEL.of_moments(handle._queue, self._options(), moments, None))

    def _publish(self, model: _native.PcaModel) -> None:
        self._model, figures = model, model.figures()
        for name in ("components", "singular_values", "explained_variance", "explained_variance_ratio"):
            setattr(self, f"{name}_", figures[name].astype(self._summary.dtype, copy=False))
        self.n_components_, self.n_samples_seen_ = len(self.components_), figures["rows"]
        self.digits_ = figures["digits"]

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class PCA(_Decomposition):
    """Principal component analysis, with scikit-learn's results, signs included.

    Parameters
    ----------
    n_components : int, float, "mle" or None
        How many to keep; or, between 0 and 1, the share of the variance to explain; or Minka's estimate. By default,
        all.
    whiten : bool
        Whether `transform` scales each component to a variance of 1. One that is only rounding gives 0.
    scale : bool
        Whether each feature is divided by its standard deviation first.
    svd_solver : str
        "randomized" finds a number of components of over 128 features by subspace iteration. "auto" turns to it only
        if a square matrix of the features does not fit in memory, or for sparse data of over 2,000 features.
        scikit-learn's other names all mean the exact solver.
    random_state : int, RandomState or None
        Seeds the randomised solver. None is a fixed seed.
    copy, tol, iterated_power, n_oversamples, power_iteration_normalizer
        Have no effect.
    handle : Handle, optional
        By default, that of X if it is a device array, or else the thread's own.

    Attributes
    ----------
    components_, mean_, singular_values_, explained_variance_, explained_variance_ratio_, noise_variance_,
    n_components_, n_samples_ : as scikit-learn's
    scale_ : what each feature is divided by
    digits_ : the correct digits of each variance, or 0 for a component that is only rounding
    """

    _FEWEST_ROWS = 2
    scale: bool = False
    copy: bool = True
    iterated_power: int | str = "auto"
    mean_: NDArray[Any]
    scale_: NDArray[Any]
    noise_variance_: float
    n_samples_: int

    def __init__(
        self,
        n_components: float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        scale: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        handle: Handle | None = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.scale = scale
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.handle = handle

    def _options(self) -> _Decomposing:
        keep = self.n_components
        if keep is None and self.svd_solver == "arpack":
            # scikit-learn then keeps all but one.
            handle = choose_handle(self.handle, dtypes=[self._summary.dtype])
            keep = min(self._summary.on(handle).rows(handle._queue), self.n_features_in_) - 1
        elif keep is not None and keep != "mle":
            keep = float(keep) if isinstance(keep, Real) and not isinstance(keep, Integral) else self._count()
        return keep, True, self.whiten, self.scale

    def _distribution(self) -> _native.PcaModel:
        check_is_fitted(self)
        variances, noise = np.array(self.explained_variance_, float)[: len(self.components_)], self.noise_variance_
        if self.whiten:
            # scikit-learn scales a whitened component by its variance once more.
            variances = noise + variances * np.maximum(variances - noise, 0)
        return self._as_edited().with_variances(variances, noise)

    def _covariance(self, inverse: bool) -> NDArray[Any]:
        model, dtype = self._distribution(), self._summary.dtype
        return model.covariance(choose_handle(self.handle, dtypes=[dtype])._queue, inverse).astype(dtype, copy=False)

    def get_covariance(self) -> NDArray[Any]:
        """The features' covariance as probabilistic PCA has it."""
        return self._covariance(inverse=False)

    def get_precision(self) -> NDArray[Any]:
        """The inverse of `get_covariance()`."""
        return self._covariance(inverse=True)

    def score_samples(self, X: ArrayLike) -> NDArray[Any]:
        """Each row's log-likelihood under probabilistic PCA. It is -inf if the covariance is singular."""
        return self._apply(X, self._distribution().log_likelihoods)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean of `score_samples`. y is ignored."""
        return float(self.score_samples(X).mean())

    def _publish(self, model: _native.PcaModel) -> None:
        super()._publish(model)
        figures = model.figures()
        self.mean_, self.noise_variance_, self.n_samples_ = figures["mean"], figures["noise_variance"], figures["rows"]
        self.scale_ = figures["scale"]


class TruncatedSVD(_Decomposition):
    """The leading singular values and vectors of data that is not centred, with scikit-learn's attributes.

    `svd_solver` and `random_state` are as `PCA`'s. `algorithm`, `n_iter`, `n_oversamples`, `power_iteration_normalizer`
    and `tol` have no effect.
    """

    _FEWEST_ROWS = 1
    algorithm: str = "randomized"
    n_iter: int = 5

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "randomized",
        n_iter: int = 5,
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        svd_solver: str = "auto",
        random_state: Any = None,
        tol: float = 0.0,
        handle: Handle | None = None,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.svd_solver = svd_solver
        self.random_state = random_state
        self.tol = tol
        self.handle = handle

    def _options(self) -> _Decomposing:
        return self._count(), False, False, False
