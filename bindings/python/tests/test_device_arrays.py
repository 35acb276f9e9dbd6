"""Estimators given device arrays behave as they do with host arrays, and leave the data where it is."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import clflow
from clflow._arrays import is_whole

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


def test_the_device_tells_whole_weights_at_every_size(dtype):
    kind = np.finfo(dtype)
    powers = 2.0 ** np.arange(-60, 120)
    nearby = np.outer(powers, 1 + kind.eps * np.array([-0.5, 0, 1, 2, 3])).astype(dtype).ravel()
    values = np.concatenate([nearby, np.array([0, kind.tiny, kind.max], dtype)])
    whole = values[np.rint(values) == values]
    assert is_whole(clflow.to_device(whole))
    for fraction in [*values[np.rint(values) != values][::-7], kind.tiny]:
        assert not is_whole(clflow.to_device(np.append(whole, fraction))), fraction


def test_ridge_cv_counts_whole_device_weights():
    rng = np.random.default_rng(1)
    x, fit = rng.standard_normal((200, 50)), clflow.RidgeCV(np.geomspace(1, 1e5, 30)).fit
    y, repeats = x @ rng.standard_normal(50) + 10 * rng.standard_normal(200), rng.integers(20, 40, 200)
    on_host, on_device = (
        [fit(x, y, place(repeats + part)).alpha_ for part in (0, 0.5)] for place in (np.asarray, clflow.to_device)
    )
    assert on_device == on_host and on_host[0] < on_host[1]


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
