"""scikit-learn's regressors for counts and for positive targets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import d2_tweedie_score

from ._checks import checked_number
from ._estimator import UnchangedOnFailure
from ._glm import Generalised
from ._handle import Handle

if TYPE_CHECKING:
    from typing_extensions import Self


class _Tweedie(RegressorMixin, Generalised):  # type: ignore[misc]
    """Minimises half the mean deviance plus `alpha * ||coef_||**2 / 2`, by Newton's method and to working precision.

    So `solver`, `tol`, `warm_start` and `verbose` have no effect.
    """

    alpha: float
    power: float
    link = "auto"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.power != 0
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        power, alpha = checked_number("power", self.power), checked_number("alpha", self.alpha, 0)
        link = self.link if self.link != "auto" else "identity" if power <= 0 else "log"
        family = {0.0: "gaussian", 1.0: "poisson", 2.0: "gamma"}.get(power, f"tweedie:{power}")
        with UnchangedOnFailure(self, afresh=True):
            self._maximise(self._options(family, link=link, alphas=[alpha] if alpha else None), X, y, sample_weight)
            self._warn()
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The means."""
        return self._predict(X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """D², the share of the deviance that is explained."""
        return float(d2_tweedie_score(y, self.predict(X), sample_weight=sample_weight, power=self.power))


class _FixedPower(_Tweedie):
    """One whose class sets the power, and so the link."""

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "lbfgs",
        max_iter: int = 100,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
        handle: Handle | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose
        self.handle = handle


class PoissonRegressor(_FixedPower):
    """scikit-learn's: the Poisson family and the log link, with a ridge penalty. `GLM` has inference and offsets."""

    power = 1.0


class GammaRegressor(_FixedPower):
    """The same, for the gamma family."""

    power = 2.0


class TweedieRegressor(_Tweedie):
    """The same, for a variance that is any `power` of the mean. Up to 0, the automatic link is the identity."""

    def __init__(
        self,
        *,
        power: float = 0.0,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        link: str = "auto",
        solver: str = "lbfgs",
        max_iter: int = 100,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
        handle: Handle | None = None,
    ) -> None:
        self.power = power
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.link = link
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose
        self.handle = handle
