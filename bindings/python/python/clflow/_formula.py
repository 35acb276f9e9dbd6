"""Models of a data frame's columns, from a formula. `formulaic` reads it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._glm import GLM
from ._least_squares import Influence, LinearRegression

INTERCEPT = "Intercept"


def _names_columns(value: object, frame: Any) -> list[str] | None:
    """The names, if `value` is a column's or a short list of them."""
    names = [value] if isinstance(value, str) else value
    if (
        not isinstance(names, list | tuple)
        or len(names) == len(frame) > 3
        or not all(isinstance(it, str) for it in names)
    ):
        return None
    if missing := [name for name in names if name not in frame.columns]:
        raise ValueError(f"the frame has no column {missing[0]!r}")
    return list(names)


class FromFormula:
    """Takes frames wherever its estimator takes X."""

    _spec: Any
    _columns: dict[str, list[str]]
    """For each argument of `fit` that was given by name."""

    def _fit_frame(self, formula: str, frame: Any, arguments: dict[str, Any]) -> None:
        """Rows that miss any value are dropped."""
        try:
            import formulaic
            import pandas
        except ImportError as error:
            raise ImportError("formulas need formulaic: pip install 'clflow[formulaic]'") from error

        frame = pandas.DataFrame(frame).reset_index(drop=True)
        given = {key: value for key, value in arguments.items() if value is not None}
        self._columns = {key: names for key, value in given.items() if (names := _names_columns(value, frame))}
        tables = {
            key: frame[self._columns[key]] if key in self._columns else pandas.DataFrame(value)
            for key, value in given.items()
        }
        for key, table in tables.items():
            if len(table) != len(frame):
                raise ValueError(f"{key} has {len(table)} rows, but the frame has {len(frame)}")
            frame = frame[table.notna().all(axis=1).to_numpy()[frame.index]] if table.isna().any(axis=None) else frame
        matrices = formulaic.model_matrix(formula, frame, context={"np": np})
        if not hasattr(matrices, "lhs"):
            raise ValueError(f"the formula {formula!r} has no target; write it as 'y ~ x'")
        self._spec, (y, x) = matrices.model_spec, map(pandas.DataFrame, (matrices.lhs, matrices.rhs))
        self.fit_intercept = INTERCEPT in x.columns
        if len(x.columns) == self.fit_intercept:
            raise ValueError(f"the formula {formula!r} has no feature; a fit needs at least one")
        kept = {key: table.iloc[x.index].squeeze(axis=1) for key, table in tables.items()}
        self.fit(x.drop(columns=INTERCEPT, errors="ignore"), y.squeeze(axis=1), **kept)  # type: ignore[attr-defined]

    def _features(self, frame: Any) -> Any:
        import pandas

        matrix = self._spec.rhs.get_model_matrix(pandas.DataFrame(frame), context={"np": np}, na_action="raise")
        return pandas.DataFrame(matrix).drop(columns=INTERCEPT, errors="ignore")

    def _argument(self, key: str, given: Any, frame: Any) -> Any:
        return frame[self._columns[key]].squeeze(axis=1) if given is None and key in self._columns else given


class FormulaRegression(FromFormula, LinearRegression):
    """What `ols` returns."""

    def predict(self, X: Any, absorb: Any = None) -> NDArray[Any]:
        return super().predict(self._features(X), self._argument("absorb", absorb, X))

    def predict_interval(
        self, X: Any, level: float = 0.95, kind: str = "prediction", *, sample_weight: Any = None
    ) -> NDArray[np.float64]:
        return super().predict_interval(self._features(X), level, kind, sample_weight=sample_weight)

    def influence(self, X: Any, y: Any = None, sample_weight: Any = None) -> Influence:
        if y is None:
            y = np.asarray(self._spec.lhs.get_model_matrix(X, context={"np": np}, na_action="raise"))
        return super().influence(self._features(X), y, self._argument("sample_weight", sample_weight, X))


def ols(
    formula: str,
    frame: Any,
    *,
    sample_weight: str | Any = None,
    clusters: str | Sequence[str] | Any = None,
    absorb: str | Sequence[str] | Any = None,
    **options: Any,
) -> FormulaRegression:
    """Fits a formula such as "y ~ x * C(g)" by least squares. The `LinearRegression` predicts from frames.

    `sample_weight`, `clusters` and `absorb` name columns of the frame, or are arrays. The `options` are those of
    `LinearRegression`. Rows that miss a value are dropped.
    """
    model = FormulaRegression(**options)
    model._fit_frame(formula, frame, {"sample_weight": sample_weight, "clusters": clusters, "absorb": absorb})
    return model


class FormulaGLM(FromFormula, GLM):
    """What `glm` returns."""

    def predict(self, X: Any, offset: Any = None) -> NDArray[Any]:
        return super().predict(self._features(X), self._argument("offset", offset, X))


def glm(
    formula: str,
    frame: Any,
    family: str = "poisson",
    *,
    sample_weight: str | Any = None,
    offset: str | Any = None,
    clusters: str | Sequence[str] | Any = None,
    **options: Any,
) -> FormulaGLM:
    """As `ols`, for a `GLM`. An offset that is given by name is read from the frames to predict too."""
    model = FormulaGLM(family, **options)
    model._fit_frame(formula, frame, {"sample_weight": sample_weight, "offset": offset, "clusters": clusters})
    return model
