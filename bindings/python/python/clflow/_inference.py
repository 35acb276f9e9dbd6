"""Tests, intervals and summaries, for any model that has standard errors."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from ._handle import Handle


class CovarianceWarning(UserWarning):
    """A two-way clustered covariance was indefinite, and its negative eigenvalues were set to zero."""


class SummaryTable(str):
    """The text of a model's table, which a notebook shows as HTML."""

    _html: str

    def __repr__(self) -> str:
        return str.__str__(self)

    def _repr_html_(self) -> str:
        return self._html


class WaldTest(NamedTuple):
    """With several targets, the first two have an element for each."""

    statistic: Any
    """F, which is χ² over `df_num`."""
    p_value: Any
    df_num: int
    df_denom: float
    """Infinite where the test is by χ²."""


def names_of(y: object) -> list[str] | None:
    """Those of a series or a frame."""
    if hasattr(y, "columns"):
        return None if None in list(y.columns) else list(map(str, y.columns))
    return None if (name := getattr(y, "name", None)) is None else [str(name)]


class Tests:
    """Of each coefficient by itself."""

    _model: Any
    _target_names: list[str] | None = None
    _factor_names: tuple[str, ...] = ()

    def _has_vector_target(self) -> bool:
        raise NotImplementedError

    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self._model

    def _as_coef(self, figures: NDArray[Any]) -> Any:
        """Without the axis of the targets, if y had none."""
        return figures[0] if self._has_vector_target() else figures

    @property
    def t_values_(self) -> NDArray[np.float64]:
        """NaN for a coefficient that is not estimable, in an exact fit, and with a penalty."""
        return np.asarray(self._as_coef(self._fitted().tests()["t_values"]))

    @property
    def p_values_(self) -> NDArray[np.float64]:
        """Two-sided, and NaN where `t_values_` is."""
        return np.asarray(self._as_coef(self._fitted().tests()["p_values"]))

    @property
    def intercept_t_value_(self) -> Any:
        return self._as_coef(self._fitted().tests()["intercept_t_values"])

    @property
    def intercept_p_value_(self) -> Any:
        return self._as_coef(self._fitted().tests()["intercept_p_values"])

    @property
    def estimable_(self) -> NDArray[np.bool_]:
        """Whether the data determines each coefficient, as it does not if the feature is among collinear ones."""
        return np.asarray(self._as_coef(self._fitted().tests()["estimable"]))

    @property
    def intercept_estimable_(self) -> bool:
        """The same, for the intercept."""
        return bool(self._fitted().tests()["intercept_estimable"])

    @property
    def residual_df_(self) -> float:
        """The rows less the rank, the intercept and any absorbed effects. A ridge fit counts effective parameters."""
        return float(self._fitted().tests()["residual_df"])

    @property
    def rank_in_doubt_(self) -> bool:
        """Whether a direction was dropped that may be real."""
        return bool(self._fitted().figures()["rank_in_doubt"])

    def conf_int(self, level: float = 0.95, *, with_intercept: bool = False) -> NDArray[np.float64]:
        """The coefficients' confidence intervals, with their two ends on the last axis. NaN where `t_values_` is.

        `with_intercept` puts the intercept's first.
        """
        return np.asarray(self._as_coef(self._fitted().intervals(level)[:, 0 if with_intercept else 1 :]))

    def summary(self) -> SummaryTable:
        """The table that the command line prints."""
        features = getattr(self, "feature_names_in_", None)
        names = None if features is None else list(features)
        text, html = self._fitted().summary(names, self._target_names, list(self._factor_names))
        table = SummaryTable(text)
        table._html = html
        return table


class JointTests(Tests):
    """What needs the whole covariance."""

    def _with_covariance(self) -> tuple[Any, Handle]:
        """The model, and a handle that can work on it."""
        raise NotImplementedError

    def _warn_of_repair(self) -> None:
        if self._model.tests()["is_repaired"]:
            message = "the two-way clustered covariance is indefinite, so its negative eigenvalues were set to zero"
            warnings.warn(message, CovarianceWarning, stacklevel=3)

    def _as_test(self, tests: list[tuple[float, float, int, float]]) -> WaldTest:
        statistics, p_values = np.transpose(tests)[:2]
        return WaldTest(self._as_coef(statistics), self._as_coef(p_values), *tests[0][2:])

    @property
    def covariance_(self) -> NDArray[np.float64]:
        """Of the features' coefficients."""
        model, handle = self._with_covariance()
        return np.asarray(self._as_coef(np.array(model.covariances(handle._queue))[:, 1:, 1:]))

    @property
    def n_clusters_(self) -> tuple[int, ...]:
        """For each column of clusters."""
        return tuple(self._fitted().tests()["clusters"])

    def wald_test(self, restrictions: ArrayLike, values: ArrayLike = 0.0) -> WaldTest:
        """Tests that `restrictions @ coef_ == values`. An extra first column is the intercept's."""
        (model, handle), rows = self._with_covariance(), np.array(restrictions, float, ndmin=2)
        if rows.ndim > 2 or np.ndim(values) > 1:
            raise ValueError("the restrictions must be a matrix, and the values a list or one number")
        sides = np.full(len(rows), values, float) if np.ndim(values) == 0 else np.array(values, float)
        return self._as_test(model.wald_test(handle._queue, rows, sides))
