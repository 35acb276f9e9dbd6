"""scikit-learn's logistic regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from . import linalg
from ._arrays import DeviceArray, to_device
from ._checks import as_vector, checked_number, checked_weights
from ._estimator import UnchangedOnFailure
from ._glm import Generalised
from ._handle import Handle
from ._labels import factorised

if TYPE_CHECKING:
    from typing_extensions import Self

_L1_RATIOS = {"l1": 1.0, "l2": 0.0, None: 0.0}


def _total(weights: Any) -> float:
    if not isinstance(weights, DeviceArray):
        return float(np.sum(weights, dtype=float))
    ones = to_device(np.ones(weights.shape, weights.dtype), weights._handle)
    return float(np.asarray(linalg.matmul(ones, weights)))


class LogisticRegression(ClassifierMixin, Generalised):  # type: ignore[misc]
    """Minimises `C` times the summed log-loss plus the elastic-net penalty. More than two classes are multinomial.

    It uses Newton's method, to working precision. So `solver`, `dual`, `tol`, `intercept_scaling`, `random_state`,
    `verbose`, `warm_start` and `n_jobs` have no effect. A y that is on the device must be 0 and 1.
    """

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        handle: Handle | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.handle = handle

    def _penalty(self, total_weight: float) -> dict[str, object]:
        if self.penalty not in (*_L1_RATIOS, "elasticnet", "deprecated"):
            raise ValueError(f'penalty is {self.penalty!r}, but must be "l1", "l2", "elasticnet" or None')
        if checked_number("C", self.C, 0) == 0:
            raise ValueError("C is 0, but must be positive")
        ratio = _L1_RATIOS.get(self.penalty, checked_number("l1_ratio", self.l1_ratio or 0.0, 0, 1))
        # The fit itself names what is wrong with weights that have no positive sum.
        is_penalised = self.penalty is not None and np.inf > self.C and 0 < total_weight < np.inf
        return {"alphas": [1 / (self.C * total_weight)] if is_penalised else None, "l1_ratio": ratio}

    def _coded(self, y: ArrayLike) -> tuple[NDArray[Any], Any]:
        """The classes, and each row's."""
        if isinstance(y, DeviceArray):
            return np.arange(2), y
        labels = np.asarray(as_vector(y))
        assert_all_finite(labels, input_name="y")
        if labels.dtype.kind not in "biu":
            check_classification_targets(labels)
        classes, codes = factorised(labels)
        if len(classes) == 1:
            raise ValueError(f"y has only one class, {classes[0]!r}, but must have at least 2 classes")
        return classes, codes

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self._require_targets(y)
        classes, codes = self._coded(y)
        weights: Any = None if sample_weight is None else checked_weights(sample_weight, len(codes), {})
        if self.class_weight is not None:
            if isinstance(codes, DeviceArray) or isinstance(weights, DeviceArray):
                raise TypeError("class_weight needs y and sample_weight on the host; or fold it into sample_weight")
            shares = compute_class_weight(self.class_weight, classes=classes, y=classes[codes], sample_weight=weights)
            weights = shares[codes] if weights is None else shares[codes] * weights
        penalty = self._penalty(len(codes) if weights is None else _total(weights))
        options = self._options("multinomial" if len(classes) > 2 else "binomial", **penalty)
        with UnchangedOnFailure(self, afresh=True):
            self._maximise(options, X, codes if isinstance(codes, DeviceArray) else codes.astype(np.float32), weights)
            self.classes_, self.n_iter_ = classes, np.array([self.n_iter_], np.int32)
            self.coef_, self.intercept_ = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
            if len(classes) > 2 and penalty["alphas"] is None:
                # The library takes the first class as the reference.
                self.coef_, self.intercept_ = (it - it.mean(axis=0) for it in (self.coef_, self.intercept_))
            self._warn()
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[Any]:
        """The log-odds of the second class, or a column for each of more than two."""
        return self._predict(X, is_linear=True)

    def predict_proba(self, X: ArrayLike) -> NDArray[Any]:
        """A column for each of `classes_`."""
        chances = self._predict(X)
        return np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances

    def predict_log_proba(self, X: ArrayLike) -> NDArray[Any]:
        return np.asarray(np.log(self.predict_proba(X)))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest classes."""
        odds = self.decision_function(X)
        return np.asarray(self.classes_[(odds > 0).astype(int) if odds.ndim == 1 else odds.argmax(axis=1)])
