"""partial_fit, merge and pickle."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import clflow

ESTIMATORS = [
    clflow.LinearRegression(),
    clflow.Ridge(5.0),
    clflow.RidgeCV([0.01, 1e3]),
    clflow.PCA(3, whiten=True),
    clflow.TruncatedSVD(3),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


def applied(estimator, x):
    return estimator.predict(x) if hasattr(estimator, "predict") else estimator.transform(x)


def repickled(value):
    return pickle.loads(pickle.dumps(value))


@each_estimator
def test_any_mix_of_fits_batches_pickles_and_merges_gives_the_whole_fit(estimator, problem):
    x, y, _ = problem
    first = repickled(clone(estimator).fit(x[:100], y[:100])).partial_fit(x[100:101], y[100:101])
    second = clone(estimator).set_params(handle=clflow.Handle()).partial_fit(x[101:102], y[101:102])
    third = repickled(clone(estimator).partial_fit(x[102:], y[102:]))
    merged = clone(estimator).merge(first).merge(second).merge(clone(estimator)).merge(third)
    assert (merged.n_samples_seen_, first.n_samples_seen_) == (300, 101)
    assert_allclose(applied(merged, x), applied(clone(estimator).fit(x, y), x), atol=1e-9)
    assert merged.fit(x[:50], y[:50]).n_samples_seen_ == 50


@each_estimator
def test_a_refused_batch_or_fit_changes_nothing(estimator, problem):
    x, y, _ = problem
    fit = clone(estimator).partial_fit(x, y)
    before = pickle.dumps(fit)
    for refused in (fit.partial_fit, fit.fit):
        with pytest.raises(ValueError, match="NaN"):
            refused(x * np.nan, y)
    with pytest.raises(ValueError, match="features"):
        fit.merge(clone(estimator).fit(x[:, 1:], y))
    assert pickle.dumps(fit) == before


def test_a_merge_needs_the_same_kind_of_estimator_and_the_same_columns(problem):
    frame = pd.DataFrame(problem[0], columns=list("abcdef"))
    with pytest.raises(ValueError, match="has the features"):
        clflow.PCA().fit(frame).merge(clflow.PCA().fit(frame.iloc[:, ::-1]))
    with pytest.raises(TypeError, match="cannot merge"):
        clflow.PCA().merge(clflow.TruncatedSVD())


def test_a_decomposition_is_unfitted_until_it_has_the_rows(problem):
    with pytest.raises(NotFittedError):
        clflow.PCA(3).partial_fit(problem[0][:2]).transform(problem[0])


def test_a_pickle_opens_without_its_device_and_a_newer_one_is_refused(problem):
    x, y, _ = problem
    fit = clflow.Ridge(handle=clflow.Handle(seed=3)).fit(x, y)
    state = fit.__getstate__()
    state["handle"] = clflow.Handle.__new__(clflow.Handle)
    state["handle"].__setstate__(fit.handle.__getstate__() | {"device": "absent"})
    moved = clflow.Ridge()
    moved.__setstate__(state)
    with pytest.raises(ValueError, match="absent"):
        repickled(moved).predict(x)
    assert_array_equal(moved.set_params(handle=None).predict(x), fit.predict(x))
    with pytest.raises(ValueError, match="upgrade clflow"):
        moved.__setstate__(state | {"clflow_format": 2})


def test_pickles_of_format_1_still_open():
    """The fixture holds ESTIMATORS fitted to x and y below, the first in float32; a handle; and a device array."""
    x = np.vander([1.0, 2, 3, 5, 8, 13], 4)[:, :3]
    y = x @ [0.5, -1, 2] + [1, -1, 1, -1, 1, -1]
    *fits, handle, array = pickle.loads((Path(__file__).parent / "pickles-v1.pkl").read_bytes())
    for fit, estimator in zip(fits, ESTIMATORS, strict=True):
        assert fit.get_params() == estimator.get_params()
        assert_allclose(applied(fit, x), applied(clone(estimator).fit(x, y), x), rtol=1e-5)
        twice = clone(estimator).fit(np.vstack([x, x]), np.tile(y, 2))
        assert_allclose(applied(fit.partial_fit(x, y), x), applied(twice, x), rtol=1e-5)
    assert_array_equal(clflow.random.uniform(handle=handle), clflow.random.uniform(handle=clflow.Handle(seed=9)))
    assert_array_equal(array, x)


def test_pickles_with_dates_folds_and_estimability_still_open():
    """The fixture holds a LinearRegression and a RidgeCV, fitted to the frame below with its dates in microseconds."""
    y = np.array([0, 1, 2, 3, 4, 5]) + np.array([0, 2, 0, 2, 4, 0])
    frame = pd.DataFrame({"when": np.arange(6).astype("M8[D]").astype("M8[s]"), "a": [0, 1, 0, 1, 2, 0]})
    frame["b"] = frame.a
    plain, ridge = pickle.loads((Path(__file__).parent / "pickles-v1-dates.pkl").read_bytes())
    assert_array_equal(plain.estimable_, [True, False, False])
    assert_allclose(plain.predict(frame), y, atol=1e-9)
    assert (ridge.cv, ridge.weights_are_counts, ridge.alpha_) == (2, True, 1e-6)
    assert_allclose(ridge.predict(frame), y, atol=1e-5)
