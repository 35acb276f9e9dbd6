"""Linear algebra, regression and PCA on any OpenCL device, with scikit-learn's interface."""

from . import linalg, random
from ._arrays import DeviceArray, to_device
from ._binning import BinnedMatrix
from ._check import check
from ._decomposition import PCA, TruncatedSVD
from ._handle import Handle, default_handle
from ._linear_model import LinearRegression, Ridge, RidgeCV
from ._native import VERSION as _VERSION
from ._rank import RankWarning

__version__: str = _VERSION

__all__ = [
    "PCA",
    "BinnedMatrix",
    "DeviceArray",
    "Handle",
    "LinearRegression",
    "RankWarning",
    "Ridge",
    "RidgeCV",
    "TruncatedSVD",
    "check",
    "default_handle",
    "linalg",
    "random",
    "to_device",
]

# Pickles name a class by its module, so that must be the public one.
for _class in (PCA, BinnedMatrix, DeviceArray, Handle, LinearRegression, RankWarning, Ridge, RidgeCV, TruncatedSVD):
    _class.__module__ = __name__
