"""Estimators given device arrays behave as they do with host arrays, and leave the data where it is."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import clflow

each_place = pytest.mark.parametrize("place", [np.asarray, clflow.to_device])
each_method = pytest.mark.parametrize("method", ["fit", "partial_fit"])


@each_method
@pytest.mark.parametrize("estimator", [clflow.LinearRegression, clflow.Ridge, clflow.RidgeCV])
def test_device_weights_are_never_downloaded(problem, dtype, estimator, method, monkeypatch):
    x, y, weights = problem[0].astype(dtype), *problem[1:]
    expected = getattr(estimator(), method)(x, y, weights)
    monkeypatch.delattr(clflow.DeviceArray, "__array__")
    for place in (np.asarray, clflow.to_device):
        found = getattr(estimator(), method)(place(x), place(y), clflow.to_device(weights))
        assert_allclose(found.coef_, expected.coef_, rtol=1e-5)


@each_place
@each_method
def test_weights_that_are_all_zero_or_misshapen_are_refused(problem, place, method):
    x, y, weights = problem
    fit = clflow.RidgeCV()
    with pytest.raises(ValueError, match="every sample weight is zero"):
        getattr(fit, method)(x, y, place(0 * weights))
    with pytest.raises(ValueError, match=r"has the shape \(300, 1\)"):
        getattr(fit, method)(x, y, place(weights[:, None]))
    assert vars(fit) == vars(clflow.RidgeCV())
    assert fit.fit(x, y).partial_fit(x, y, place(0 * weights)).n_samples_seen_ == 300


@each_place
@pytest.mark.parametrize("estimator", [clflow.LinearRegression, clflow.PCA])
def test_the_number_and_names_of_the_features_are_kept_in_step(problem, place, estimator):
    x, y, _ = problem
    fit = estimator().fit(pd.DataFrame(x, columns=list("abcdef")), y)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        fit.partial_fit(place(x), y)
    fit.fit(place(x[:, :4]), y)
    assert fit.n_features_in_ == 4 and not hasattr(fit, "feature_names_in_")
    with pytest.raises(ValueError, match="X has 6 features, but .* is expecting 4"):
        fit.partial_fit(place(x), y)
