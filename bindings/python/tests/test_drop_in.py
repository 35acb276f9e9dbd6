import inspect
import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition, linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import clflow

NAMES = [name for name in clflow.__all__ if hasattr(linear_model, name) or hasattr(decomposition, name)]


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_of_scikit_learns_is_accepted(name):
    theirs = inspect.signature(getattr(linear_model, name, None) or getattr(decomposition, name)).parameters
    assert set(theirs) <= set(getattr(clflow, name)().get_params())


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_positive_fits_are_scikit_learns_and_stream(problem, fit_intercept):
    x, y, weights = problem
    for name, options in [("LinearRegression", {}), ("Ridge", {"alpha": np.array([5e3, 2.0]), "tol": 1e-15})]:
        options = options | {"positive": True, "fit_intercept": fit_intercept}
        theirs = getattr(linear_model, name)(**options).fit(x, y, weights)
        ours, streamed = getattr(clflow, name)(**options).fit(x, y, weights), getattr(clflow, name)(**options)
        for part in (slice(100), slice(100, None)):
            streamed.partial_fit(x[part], y[part], weights[part])
        for fit in (ours, streamed, pickle.loads(pickle.dumps(ours))):
            assert_allclose(fit.predict(x), theirs.predict(x), rtol=1e-5, atol=1e-4)
            assert_array_equal(fit.coef_ == 0, theirs.coef_ == 0)
        assert (ours.coef_ == 0).any() and np.isnan(ours.std_errors_).all() and ours.digits_ > 3


def test_each_target_can_have_its_own_penalty(problem):
    (x, y, weights), alphas = problem, np.array([300.0, 0.0])
    ours, theirs = (it.Ridge(alphas).fit(x, y, weights) for it in (clflow, linear_model))
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-8)
    assert_allclose(ours.predict(x), theirs.predict(x), rtol=1e-9)
    with pytest.raises(ValueError, match="3 penalties for 2 targets"):
        clflow.Ridge([1, 2, 3]).fit(x, y)


@pytest.mark.parametrize("options", [{}, {"scoring": "r2"}, {"alpha_per_target": True}, {"fit_intercept": False}])
@pytest.mark.parametrize("rows", [5, 300])
def test_leaving_one_out_is_scikit_learns(problem, options, rows):
    (x, y, weights), alphas = (a[:rows] for a in problem), np.logspace(-3, 4, 8)
    theirs = linear_model.RidgeCV(alphas, store_cv_results=True, **options).fit(x, y, weights)
    for asked in ({"store_cv_results": True}, {"leave_one_out": True}):
        ours = clflow.RidgeCV(alphas, **asked, **options).fit(clflow.to_device(x), y, weights)
        for name in ["alpha_", "best_score_", "coef_"] + ["cv_results_"] * ours.store_cv_results:
            assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-5, atol=1e-9)
    with pytest.raises(ValueError, match="all of the rows at once"):
        ours.partial_fit(x, y)


@pytest.mark.parametrize(
    "options", [{"n_components": 2}, {"n_components": 3, "whiten": True}, {"n_components": "mle"}, {}]
)
def test_pca_is_the_same_distribution_as_scikit_learns(problem, options):
    ours, theirs = (it.PCA(svd_solver="full", **options).fit(problem[0][:200]) for it in (clflow, decomposition))
    assert ours.n_components_ == theirs.n_components_
    assert_allclose(ours.score_samples(problem[0]), theirs.score_samples(problem[0]), rtol=1e-8)
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), rtol=1e-8)
    assert_allclose(ours.get_precision(), theirs.get_precision(), rtol=1e-7)


def test_a_row_that_no_other_can_predict_rules_out_a_penalty_of_zero(problem):
    x = np.column_stack([problem[0], np.arange(300) == 0])
    fit = clflow.RidgeCV([0, 1], store_cv_results=True).fit(x, problem[1][:, 0])
    assert fit.alpha_ == 1 and np.argwhere(~np.isfinite(fit.cv_results_)).tolist() == [[0, 0]]


def test_the_likeliest_count_waits_for_as_many_rows_as_features(problem):
    streamed = clflow.PCA("mle").partial_fit(problem[0][:3]).partial_fit(problem[0][3:])
    assert streamed.n_components_ == clflow.PCA("mle").fit(problem[0]).n_components_


def test_the_singular_values_are_scikit_learns(problem):
    ours, theirs = (it.LinearRegression().fit(*problem) for it in (clflow, linear_model))
    assert_allclose(ours.singular_, theirs.singular_, rtol=1e-8)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_rows_give_what_dense_ones_do(problem, kind, dtype):
    x, y, weights = problem
    x, y = np.where(x > 22, x - 22, 0).astype(dtype), (y[:, 0] / 100).astype(dtype)
    fits = [
        lambda x: clflow.LinearRegression(cov_type="HC1").fit(x, y, weights).std_errors_,
        lambda x: clflow.Ridge().partial_fit(x, y).predict(x),
        lambda x: clflow.RidgeCV(store_cv_results=True).fit(x, y).cv_results_,
        lambda x: clflow.PCA(2).fit(x).score_samples(x),
        lambda x: clflow.TruncatedSVD().fit_transform(x),
        lambda x: clflow.LassoCV(alphas=3).fit(x, y).mse_path_,
        lambda x: clflow.LogisticRegression().fit(x, weights > 1).predict_proba(x),
    ]
    for fit in fits:
        assert_allclose(fit(kind(x)), expected := fit(x), atol=100 * np.finfo(dtype).eps * abs(expected).max())


def test_a_pipeline_takes_a_default_one_hot_encoder():
    labels, y = np.array([["a"], ["b"], ["c"], ["a"], ["b"]]), [1.0, 2, 3, 1.5, 2.5]
    ours, theirs = (make_pipeline(OneHotEncoder(), it.Ridge(tol=1e-12)).fit(labels, y) for it in (clflow, linear_model))
    assert_allclose(ours.predict(labels), theirs.predict(labels), rtol=1e-8)


def test_wide_sparse_rows_are_never_dense_all_at_once():
    rng, handle, (rows, cols) = np.random.default_rng(0), clflow.Handle(), (8000, 10_000)
    values = np.where(np.arange(rows) % 100 == 0, 50, 1) * rng.uniform(1, 2, rows)
    x = sparse.csr_array(
        (values, np.where(values > 2, 7, rng.integers(8, cols, rows)), np.arange(rows + 1)), (rows, cols)
    )
    tracemalloc.start()
    fit = clflow.TruncatedSVD(1, handle=handle).fit(x)
    peak = tracemalloc.get_traced_memory()[1] + handle.memory_usage()["peak_bytes"]
    tracemalloc.stop()
    assert fit.singular_values_[0] == pytest.approx(np.linalg.norm(values[::100])) and peak < 4 * rows * cols


def test_bad_sparse_rows_are_refused_by_their_cause():
    x, y = sparse.csr_array(np.eye(3)), np.arange(3.0)
    with pytest.raises(TypeError, match="only the estimators"):
        clflow.to_device(x)
    x.data[1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        clflow.Ridge().fit(x, y)
    with pytest.raises(ValueError, match="NaN"):
        clflow.Ridge().fit(np.eye(3), y).predict(x)
    x.indices[2] = 3
    with pytest.raises(ValueError, match="not in the 3 columns"):
        clflow.Ridge().fit(x, y)


class Exported:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_an_array_may_offer_only_dlpack(problem):
    x, y, weights = problem
    codes = np.arange(len(x)) % 9
    fit = clflow.LinearRegression().fit(*map(Exported, (x, y, weights, codes)))
    assert_array_equal(fit.std_errors_, clflow.LinearRegression().fit(x, y, weights, codes).std_errors_)
    assert_array_equal(fit.predict(Exported(x)), fit.predict(x))
    assert_array_equal(clflow.to_device(Exported(x)), x)
    assert_allclose(clflow.linalg.matmul(Exported(x.T), Exported(y)), x.T @ y)
