"""Principal components and the truncated SVD."""

from __future__ import annotations

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from . import _native
from ._estimator import Estimator, UnchangedOnFailure
from ._handle import Handle

if TYPE_CHECKING:
    from typing_extensions import Self


class _Decomposition(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    _MODEL = _native.PcaModel
    _FEWEST_ROWS: ClassVar[int]
    _model: _native.PcaModel
    n_components: Any

    components_: NDArray[Any]
    singular_values_: NDArray[Any]
    explained_variance_: NDArray[Any]
    explained_variance_ratio_: NDArray[Any]
    n_components_: int
    n_samples_seen_: int

    def _decompose(self, queue: _native.Queue, moments: _native.Moments) -> _native.PcaModel:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Decomposes X in one pass. y is ignored."""
        with UnchangedOnFailure(self, afresh=True):
            handle, rows, summary = self._take(X, None, None, self._FEWEST_ROWS)
            self._add(handle, rows, summary)
            self._publish(self._decompose(handle._queue, self._summary.on(handle)))
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Adds rows, and decomposes all so far, exactly. It stays unfitted until there are enough of them."""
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
        if hasattr(self, "_model") or moments.rows(handle._queue) >= max(wanted, self._FEWEST_ROWS):
            self._publish(self._decompose(handle._queue, moments))

    def _publish(self, model: _native.PcaModel) -> None:
        self._model, figures = model, model.figures()
        for name in ("components", "singular_values", "explained_variance", "explained_variance_ratio"):
            setattr(self, f"{name}_", figures[name].astype(self._summary.dtype, copy=False))
        self.n_components_, self.n_samples_seen_ = len(self.components_), figures["rows"]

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
    n_components : int, float or None
        How many to keep; or, between 0 and 1, the share of the variance to explain. By default, all.
    whiten : bool
        Whether `transform` scales each component to a variance of 1.
    handle : Handle, optional
        By default, that of X if it is a device array, or else the thread's own.

    Attributes
    ----------
    components_, mean_, singular_values_, explained_variance_, explained_variance_ratio_, noise_variance_,
    n_components_, n_samples_ : as scikit-learn's
    """

    _FEWEST_ROWS = 2
    mean_: NDArray[Any]
    noise_variance_: float
    n_samples_: int

    def __init__(
        self, n_components: float | None = None, *, whiten: bool = False, handle: Handle | None = None
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.handle = handle

    def _decompose(self, queue: _native.Queue, moments: _native.Moments) -> _native.PcaModel:
        keep = self.n_components
        if keep is not None:
            keep = float(keep) if isinstance(keep, Real) and not isinstance(keep, Integral) else self._count()
        return _native.PcaModel.principal(queue, keep, self.whiten, moments)

    def _publish(self, model: _native.PcaModel) -> None:
        super()._publish(model)
        figures = model.figures()
        self.mean_, self.noise_variance_, self.n_samples_ = figures["mean"], figures["noise_variance"], figures["rows"]


class TruncatedSVD(_Decomposition):
    """The leading singular values and vectors of dense data that is not centred, with scikit-learn's attributes."""

    _FEWEST_ROWS = 1

    def __init__(self, n_components: int = 2, *, handle: Handle | None = None) -> None:
        self.n_components = n_components
        self.handle = handle

    def _decompose(self, queue: _native.Queue, moments: _native.Moments) -> _native.PcaModel:
        return _native.PcaModel.truncated(queue, self._count(), moments)
