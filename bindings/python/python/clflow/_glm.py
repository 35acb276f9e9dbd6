"""Generalised linear models, and their inference."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from . import _native
from ._arrays import choose_handle, lossless_type, operand
from ._checks import as_vector, checked, checked_count, checked_flag, checked_number
from ._estimator import UnchangedOnFailure
from ._handle import Handle
from ._inference import JointTests, names_of
from ._labels import DeviceLabels, coded
from ._linear import Linear, NeedingWeight
from ._rank import list_of, warn_of_rank

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._native import _Operand, _Options


class SeparationWarning(UserWarning):
    """Some features fit some rows perfectly, so the likelihood has no maximum and their coefficients are infinite."""


class Generalised(Linear):
    """An estimator of the library's `GlmModel`."""

    _MODEL = _native.GlmModel
    _model: _native.GlmModel
    fit_intercept: bool
    max_iter: int
    n_iter_: Any

    def _options(self, family: str, **others: object) -> _Options:
        if not isinstance(family, str):
            raise TypeError(f"family is {family!r}, but must be a name")
        return {
            "family": family,
            "link": None,
            "intercept": checked_flag("fit_intercept", self.fit_intercept),
            "alphas": None,
            "l1_ratio": 0.0,
            "is_non_negative": False,
            "covariance": "classical",
            "max_iterations": checked_count("max_iter", self.max_iter),
        } | others

    def _offset(self, offset: ArrayLike | None, handle: Handle, is_wide: bool) -> _Operand | None:
        given = None if offset is None else checked(offset, "offset", {}, ensure_2d=False)
        return None if given is None else operand(given, lossless_type(given, is_wide), handle)

    def _maximise(
        self,
        options: _Options,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        offset: ArrayLike | None = None,
        clusters: ArrayLike | DeviceLabels | None = None,
    ) -> None:
        self._require_targets(y)
        handle, rows, summary = self._take(X, as_vector(y), sample_weight)
        labels: Any = [it.codes for it in coded(clusters, "clusters", rows[0].shape[0])], []
        self._summary = summary._replace(has_vector_target=options["family"] != "multinomial")
        offsets = self._offset(offset, handle, summary.is_wide)
        with NeedingWeight(sample_weight):
            self._publish(_native.GlmModel.fit(handle._queue, options, rows, offsets, labels, summary.is_wide))

    def _publish(self, model: _native.GlmModel) -> dict[str, Any]:
        self._model, figures = model, model.figures()
        columns = 0 if self._has_vector_target() else slice(None)
        self.coef_, self.intercept_ = figures["coefficients"][columns], figures["intercepts"][columns]
        self.n_iter_ = figures["iterations"]
        return figures

    def _warn(self) -> None:
        figures, names = self._model.figures(), getattr(self, "feature_names_in_", range(self.n_features_in_))
        if figures["dependencies"]:
            warn_of_rank(figures["rank"], figures["dependencies"], figures["rank_in_doubt"], names)
        if (separating := figures["separating"]) is not None:
            cause = f"the columns {list_of(separating, names)} separate" if separating else "the intercept separates"
            message = f"{cause} the rows, so their coefficients grow for ever; drop them, or add a penalty"
            warnings.warn(message, SeparationWarning, stacklevel=3)
        elif not figures["converged"]:
            message = f"the fit had not converged after {figures['iterations']} iterations"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _predict(self, X: ArrayLike, offset: ArrayLike | None = None, is_linear: bool = False) -> NDArray[Any]:
        handle, rows = self._rows_to_apply(X)
        is_wide = self._is_wide(rows)
        offsets = self._offset(offset, handle, is_wide)
        found: NDArray[Any] = self._as_edited().predict(handle._queue, rows, offsets, is_linear, is_wide)
        self._refuse_non_finite(found, X)
        return found[:, 0] if self._has_vector_target() else found


class GLM(RegressorMixin, Generalised, JointTests):  # type: ignore[misc]
    """A generalised linear model, with the inference of a `LinearRegression`. Its tests are by the normal distribution.

    Parameters
    ----------
    family : "gaussian", "binomial", "poisson", "gamma", "tweedie:POWER" or "multinomial"
        A binomial y is a proportion, whose weight is its number of trials. A multinomial one numbers its classes from
        0.
    link : "identity", "log", "inverse", "logit", "probit" or "cloglog", optional
        By default the identity for the Gaussian family, the logit for classes, and the logarithm for the rest.
    alpha, l1_ratio : float
        The penalty, as `ElasticNet` has it, on half the mean deviance. A penalised fit has no standard errors.
    cov_type : "classical", or "HC0" to "HC3"
        What the standard errors assume, unless `fit` is given clusters.
    max_iter : int
        The most Newton steps.

    Attributes
    ----------
    coef_, intercept_, std_errors_, intercept_std_error_ : with an axis for the classes, if there are any
    deviance_, null_deviance_, dispersion_, log_likelihood_, aic_ : the last three are NaN with a penalty
    n_iter_, converged_ : a fit that has not converged also warns
    rank_ : the number of independent features
    """

    def __init__(
        self,
        family: str = "poisson",
        link: str | None = None,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        cov_type: str = "classical",
        *,
        fit_intercept: bool = True,
        max_iter: int = 100,
        handle: Handle | None = None,
    ) -> None:
        self.family = family
        self.link = link
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.cov_type = cov_type
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.handle = handle

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        clusters: ArrayLike | DeviceLabels | None = None,
    ) -> Self:
        """`offset` is added to each row's linear predictor. `clusters` are as `LinearRegression.fit` takes them."""
        alpha, ratio = checked_number("alpha", self.alpha, 0), checked_number("l1_ratio", self.l1_ratio, 0, 1)
        penalty = {"alphas": [alpha] if alpha else None, "l1_ratio": ratio}
        options = self._options(self.family, link=self.link, covariance=self.cov_type, **penalty)
        with UnchangedOnFailure(self, afresh=True):
            self._maximise(options, X, y, sample_weight, offset, clusters)
            self._target_names = names_of(y) if self._has_vector_target() else list(map(str, range(len(self.coef_))))
            self._warn()
            self._warn_of_repair()
        return self

    def predict(self, X: ArrayLike, offset: ArrayLike | None = None) -> NDArray[Any]:
        """The means, or each class's probability. The offset is zero unless it is given."""
        return self._predict(X, offset)

    def _publish(self, model: _native.GlmModel) -> dict[str, Any]:
        figures = super()._publish(model)
        self.std_errors_ = self._as_coef(figures["std_errors"])
        self.intercept_std_error_ = self._as_coef(figures["intercept_std_errors"])
        self.deviance_, self.null_deviance_ = figures["deviance"], figures["null_deviance"]
        self.dispersion_, self.log_likelihood_ = figures["dispersion"], figures["log_likelihood"]
        self.aic_, self.converged_, self.rank_ = figures["aic"], figures["converged"], figures["rank"]
        return figures

    def _with_covariance(self) -> tuple[_native.GlmModel, Handle]:
        return self._fitted(), choose_handle(self.handle, dtypes=[self._summary.dtype])
