"""Least squares, and its inference."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import choose_handle
from ._checks import checked_count
from ._estimator import UnchangedOnFailure
from ._handle import Handle
from ._inference import JointTests, WaldTest
from ._labels import DeviceLabels, coded, recoded
from ._linear_model import _Regression

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._native import _Labels, _Options


class Influence(NamedTuple):
    """For each row. The last two have as many dimensions as y had."""

    leverage: NDArray[np.float64]
    studentized: NDArray[np.float64]
    """Each residual over its standard deviation as the other rows give it."""
    cooks_distance: NDArray[np.float64]


class Effects(NamedTuple):
    """One absorbed factor's. They have a weighted mean of zero, and a level with no row left in the fit has NaN."""

    levels: NDArray[Any]
    values: NDArray[np.float64]


class LinearRegression(JointTests, _Regression):
    """Least squares. Collinear features get the solution of least norm, and a `RankWarning`.

    Parameters
    ----------
    fit_intercept : bool
        A fit that absorbs effects always has one.
    positive : bool
        Whether to keep every coefficient at zero or above. If that changes the fit, it has no standard errors.
    copy_X, tol, n_jobs
        Have no effect.
    cov_type : "classical", or "HC0" to "HC3"
        What the standard errors assume, unless `fit` is given clusters. Only `fit` can give the robust ones.
    absorb_max_iter : int
        The most steps that solving for absorbed effects may take before the fit fails.
    digits : int, optional
        The correct digits wanted of `coef_`, from 1 to 17. By default, 6 for float32 data and 12 for float64. Fewer can
        save passes over the data, and more can add them.
    handle : Handle, optional
        By default, that of a device array among the data, or else the thread's own.

    Attributes
    ----------
    coef_, intercept_ : shaped as scikit-learn's are
    std_errors_, intercept_std_error_ : their standard errors
    t_values_, p_values_, estimable_ : shaped as `coef_` is
    covariance_ : of `coef_`
    r_squared_, residual_df_ : on the rows that were fitted
    effects_, within_r_squared_, n_singletons_ : after a fit that absorbs effects
    singular_ : the singular values of the centred, weighted features
    rank_, rank_in_doubt_ : the number of independent features, and whether it may be higher
    solver_ : "cholesky" or "spectral"
    condition_ : an estimate of the condition number of the centred, scaled features
    digits_ : how many digits of `coef_` are expected to be right
    n_samples_seen_ : the rows fitted, not counting singletons or those of weight zero
    """

    # The defaults here serve pickles that lack them.
    copy_X: bool = True
    tol: float = 1e-6
    n_jobs: int | None = None
    cov_type: str = "classical"
    absorb_max_iter: int = 10_000
    _levels: tuple[NDArray[Any], ...] = ()

    def __init__(
        self,
        fit_intercept: bool = True,
        *,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
        cov_type: str = "classical",
        absorb_max_iter: int = 10_000,
        digits: int | None = None,
        handle: Handle | None = None,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive
        self.cov_type = cov_type
        self.absorb_max_iter = absorb_max_iter
        self.digits = digits
        self.handle = handle

    def _options(self) -> _Options:
        if not isinstance(self.cov_type, str):
            raise TypeError(f"cov_type is {self.cov_type!r}, but must be a name")
        options = super()._options()
        options["covariance"] = None if self.cov_type == "classical" else self.cov_type
        options["max_iterations"] = checked_count("absorb_max_iter", self.absorb_max_iter)
        return options

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        clusters: ArrayLike | DeviceLabels | None = None,
        absorb: ArrayLike | DeviceLabels | None = None,
    ) -> Self:
        """Fits y on X, with further passes over them if accuracy calls for it.

        `clusters` has a label of any type for each row, or two for two-way clusters. `absorb` has up to three, and each
        of their levels gets an intercept of its own.
        """

        def take_labels(count: int) -> _Labels:
            of_clusters, factors = coded(clusters, "clusters", count), coded(absorb, "absorb", count)
            self._has_labels, self._levels = bool(of_clusters or factors), tuple(it.levels for it in factors)
            self._factor_names = tuple(it.name or f"factor {index}" for index, it in enumerate(factors))
            return [it.codes for it in of_clusters], [it.codes for it in factors]

        with UnchangedOnFailure(self, afresh=True):
            self._has_labels, self._levels, self._factor_names = False, (), ()
            self._fit(
                X, y, sample_weight, self._options(), None if clusters is None and absorb is None else take_labels
            )
            self._warn()
            if clusters is not None:
                self._warn_of_repair()
        return self

    def predict(self, X: ArrayLike, absorb: ArrayLike | DeviceLabels | None = None) -> NDArray[Any]:
        """The predictions of `coef_` and `intercept_` as they stand, with as many dimensions as y had.

        A model with absorbed effects needs each row's labels, and gives NaN for a level that it has no effect for.
        """
        if absorb is None and not self._levels:
            return super().predict(X)
        handle, rows = self._rows_to_apply(X)
        labels: Any = [], recoded(absorb, self._levels, rows[0].shape[0])
        predictions: NDArray[Any] = self._as_edited().predict_batch(handle._queue, rows, labels, self._is_wide(rows))
        return predictions[:, 0] if self._has_vector_target() else predictions

    def _with_covariance(self) -> tuple[_native.LinearModel, Handle]:
        model, handle = self._fitted(), choose_handle(self.handle, dtypes=[self._summary.dtype])
        if model.has_covariance:
            return model, handle
        # Wide models and early pickles lack it, but their moments give it.
        options = self._options() | {"intercept": model.tests()["has_intercept"], "covariance": "classical"}
        return _native.LinearModel.finalize(handle._queue, options, self._summary.on(handle)), handle

    def predict_interval(
        self, X: ArrayLike, level: float = 0.95, kind: str = "prediction", *, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.float64]:
        """Intervals for new values of y, or for their means if `kind` is "confidence". The two ends are the last axis.

        A new value is taken to have its `sample_weight`, or else a weight of 1.
        """
        if kind not in ("prediction", "confidence"):
            raise ValueError(f'kind is {kind!r}, but must be "prediction" or "confidence"')
        (handle, rows), (model, _) = self._rows_to_apply(X, None, sample_weight), self._with_covariance()
        ends = model.predict_interval(handle._queue, rows, kind == "prediction", level, self._is_wide(rows))
        return ends[:, 0] if self._has_vector_target() else ends

    def influence(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Influence:
        """Of rows that the model was fitted to, with the weights that they had."""
        (handle, rows), (model, _) = self._rows_to_apply(X, y, sample_weight), self._with_covariance()
        leverage, *rest = model.influence(handle._queue, rows, self._is_wide(rows))
        return Influence(leverage[:, 0], *(it[:, 0] if self._has_vector_target() else it for it in rest))

    def variance_inflation(self) -> NDArray[np.float64]:
        """For each feature, 1 / (1 - R²) of it on the others. Infinite if it is not estimable."""
        return self._with_covariance()[0].variance_inflation()

    def f_test(self) -> WaldTest:
        """Tests that every feature's coefficient is zero."""
        return self._as_test(self._fitted().tests()["f_tests"])

    @property
    def singular_(self) -> NDArray[Any]:
        """From the moments, when it is asked for."""
        is_centred, summary = self._fitted().tests()["has_intercept"], self._summary
        handle, count = (
            choose_handle(self.handle, dtypes=[summary.dtype]),
            min(self.n_samples_seen_, self.n_features_in_),
        )
        if is_centred and self.n_samples_seen_ == 1:
            return np.zeros(1, summary.dtype)
        model = _native.PcaModel.of_moments(handle._queue, (count, is_centred, False, False), summary.on(handle), None)
        return np.asarray(model.figures()["singular_values"], summary.dtype)

    @property
    def r_squared_(self) -> Any:
        return self._as_coef(self._fitted().tests()["r_squared"])

    def _effects(self) -> dict[str, Any]:
        if (effects := self._fitted().effects()) is None:
            raise AttributeError("the model has absorbed no effects")
        return dict(effects)

    @property
    def effects_(self) -> list[Effects]:
        def of_factor(levels: NDArray[Any], table: NDArray[np.float64]) -> Effects:
            # The last levels have no row there if all of theirs lack weight.
            whole = np.pad(table, ((0, len(levels) - len(table)), (0, 0)), constant_values=np.nan)
            return Effects(levels, whole[:, 0] if self._has_vector_target() else whole)

        return list(map(of_factor, self._levels, self._effects()["tables"]))

    @property
    def within_r_squared_(self) -> Any:
        return self._as_coef(self._effects()["within_r_squared"])

    @property
    def n_singletons_(self) -> int:
        """The rows that were dropped for being alone in a level."""
        return int(self._effects()["singletons"])
