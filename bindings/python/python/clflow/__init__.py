"""Linear algebra, regression and PCA on any OpenCL device, with scikit-learn's interface."""

from . import linalg, random
from ._arrays import DeviceArray, to_device
from ._binning import BinnedMatrix
from ._check import check, precompile
from ._decomposition import PCA, TruncatedSVD
from ._formula import FormulaGLM, FormulaRegression, glm, ols
from ._glm import GLM, SeparationWarning
from ._groups import fit_groups
from ._handle import Handle, default_handle
from ._inference import CovarianceWarning
from ._labels import DeviceLabels
from ._lasso import ElasticNet, ElasticNetCV, Lasso, LassoCV
from ._least_squares import LinearRegression
from ._logistic import LogisticRegression
from ._native import VERSION as _VERSION
from ._rank import RankWarning
from ._ridge import Ridge, RidgeCV
from ._tweedie import GammaRegressor, PoissonRegressor, TweedieRegressor

__version__: str = _VERSION

__all__ = [
    "PCA",
    "GLM",
    "FormulaGLM",
    "glm",
    "SeparationWarning",
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LogisticRegression",
    "GammaRegressor",
    "PoissonRegressor",
    "TweedieRegressor",
    "BinnedMatrix",
    "CovarianceWarning",
    "DeviceArray",
    "DeviceLabels",
    "FormulaRegression",
    "Handle",
    "LinearRegression",
    "RankWarning",
    "Ridge",
    "RidgeCV",
    "TruncatedSVD",
    "check",
    "default_handle",
    "fit_groups",
    "linalg",
    "ols",
    "precompile",
    "random",
    "to_device",
]

# Pickles name a class by its module, so that must be the public one.
for _class in (it for it in map(globals().get, __all__) if isinstance(it, type)):
    _class.__module__ = __name__
