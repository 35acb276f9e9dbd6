"""What a fitted regression says of itself, and what it makes of edits."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import clflow

pytestmark = pytest.mark.filterwarnings("error::clflow.RankWarning")


def test_tests_and_intervals_are_the_textbooks(problem):
    x, y = problem[0][:, 0], problem[1][:, 0]
    fit, expected = clflow.LinearRegression().fit(x[:, None], y), stats.linregress(x, y)
    assert_allclose([fit.t_values_, fit.p_values_], [[expected.slope / expected.stderr], [expected.pvalue]], rtol=1e-9)
    assert_allclose(fit.conf_int(0.9), [stats.t.interval(0.9, 298, expected.slope, expected.stderr)], rtol=1e-9)
    assert fit.residual_df_ == 298 and fit.estimable_.all() and fit.intercept_estimable_ and not fit.rank_in_doubt_
    assert fit.fit(*problem).conf_int().shape == (2, 6, 2)
    assert np.isnan(fit.fit(problem[0], problem[0][:, 0] + problem[0][:, 1]).t_values_).all()


def test_collinear_columns_are_named_and_have_no_tests(problem, dtype):
    x, y, _ = problem
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "twice a": 2 * x[:, 0]}).astype(dtype)
    with pytest.warns(clflow.RankWarning, match="rank 2 of 3.*'a', 'twice a' are not estimable") as caught:
        fit = pickle.loads(pickle.dumps(clflow.LinearRegression().fit(frame, y[:, 0])))
    assert [warning.filename for warning in caught] == [__file__]
    for flags in fit.estimable_, np.isfinite(fit.p_values_), np.isfinite(fit.conf_int()).all(axis=1):
        assert_array_equal(flags, [False, True, False])
    assert np.isfinite(fit.std_errors_).all()
    with pytest.warns(clflow.RankWarning, match="columns 0, 2 "):
        clflow.LinearRegression().partial_fit(frame.to_numpy(), y)
    clflow.Ridge().fit(frame, y)


def test_a_stream_owns_up_to_a_feature_that_it_cannot_resolve():
    years = np.linspace(2000, 2024, 2000)
    x, y = years[:, None] ** [1, 2, 3, 4], np.sin(years / 4)
    with pytest.warns(clflow.RankWarning, match="in doubt"):
        stream = clflow.LinearRegression().partial_fit(x, y)
    assert stream.rank_ == 3 and stream.rank_in_doubt_ and stream.digits_ <= 1
    assert clflow.LinearRegression().fit(x, y).rank_ == 4


def test_dask_warns_of_the_whole_and_not_of_its_parts(problem):
    import dask.array

    import clflow.dask

    x, y = (dask.array.from_array(a[:20], chunks=(4, -1)) for a in problem[:2])
    assert clflow.dask.fit(clflow.LinearRegression(), x, y).rank_ == 6
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        clflow.dask.fit(clflow.LinearRegression(), x[:, [0, 0]], y)
    assert [warning.category for warning in caught] == [clflow.RankWarning]


def test_predictions_follow_edits(problem, dtype):
    x, y = problem[0].astype(dtype), problem[1]
    for targets, coef in [(y[:, 0], np.arange(6)), (y, np.arange(12.0).reshape(2, 6))]:
        fit = clflow.Ridge().fit(x, targets)
        fit.coef_, fit.intercept_ = coef.copy(), 7
        assert_allclose(fit.predict(x), x @ coef.T + 7, rtol=1e-5)
        fit.coef_[...] = 0
        assert_allclose(pickle.loads(pickle.dumps(fit)).predict(x), 7)
    fit.coef_ = np.ones(5)
    with pytest.raises(ValueError, match="coefficients"):
        fit.predict(x)

    pca = clflow.PCA(3).fit(x)
    pca.components_, pca.mean_ = -pca.components_[:2], np.zeros(6)
    assert_allclose(pca.transform(x), x @ pca.components_.T, atol=1e-3)
