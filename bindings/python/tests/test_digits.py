"""Asking a regression for more digits, or fewer."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import clflow

each_regression = pytest.mark.parametrize("estimator", [clflow.LinearRegression, clflow.Ridge, clflow.RidgeCV])


@pytest.fixture(scope="module")
def correlated():
    """Too large to be refined unasked."""
    rng = np.random.default_rng(0)
    x = 0.2 * rng.standard_normal((20_000, 16)) + rng.standard_normal((20_000, 1))
    return x, x @ rng.standard_normal(16) + rng.standard_normal(20_000)


@each_regression
def test_more_digits_are_given_when_asked_for(correlated, estimator):
    few, many = (estimator(digits=digits).fit(*correlated) for digits in (3, np.int64(15)))
    assert 3 <= few.digits_ < many.digits_
    assert np.linalg.norm(few.coef_ - many.coef_) <= 10**-few.digits_ * np.linalg.norm(many.coef_)


@each_regression
def test_a_stream_may_change_its_digits_between_batches(correlated, dtype, estimator):
    x, y = (a.astype(dtype) for a in correlated)
    fit = estimator(digits=3).partial_fit(x[:9000], y[:9000]).set_params(digits=None).partial_fit(x[9000:], y[9000:])
    expected = estimator().fit(x, y).coef_
    assert np.linalg.norm(fit.coef_ - expected) <= 1e-3 * np.linalg.norm(expected)


@each_regression
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    "digits, error", [(0, ValueError), (-1, ValueError), (18, ValueError), (2.5, TypeError), (True, TypeError)]
)
def test_digits_are_a_whole_number_from_1_to_17(problem, estimator, method, digits, error):
    with pytest.raises(error, match=f"digits is {digits}, but must be"):
        getattr(estimator(digits=digits), method)(*problem)


def test_pickles_keep_their_digits_and_those_without_any_get_the_default(problem):
    assert pickle.loads(pickle.dumps(clflow.Ridge(digits=4).fit(*problem))).digits == 4
    for fit in pickle.loads((Path(__file__).parent / "pickles-v1.pkl").read_bytes())[:3]:
        assert fit.get_params()["digits"] is None and "digits" not in repr(fit)
        assert_allclose(clone(fit).fit(*problem).coef_, fit.fit(*problem).coef_)
