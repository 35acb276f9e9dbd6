"""The estimators as scikit-learn sees them, and beside its own."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition, linear_model
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import clflow

ESTIMATORS = [
    clflow.LinearRegression(),
    clflow.Ridge(),
    clflow.RidgeCV(),
    clflow.GLM(),
    clflow.LogisticRegression(),
    clflow.PoissonRegressor(),
    clflow.GammaRegressor(),
    clflow.TweedieRegressor(),
    clflow.Lasso(),
    clflow.ElasticNet(),
    clflow.LassoCV(),
    clflow.ElasticNetCV(),
    clflow.PCA(),
    clflow.PCA(2, whiten=True),
    clflow.TruncatedSVD(),
]


def assert_close(found, expected, dtype):
    tolerance = 1e-5 if dtype == np.float32 else 1e-10
    assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())
    assert np.shape(found) == np.shape(expected)


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_every_check_passes(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names_are_kept_and_checked(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("targets", [0, slice(None)])
@pytest.mark.parametrize("name, options", [("LinearRegression", {}), ("Ridge", {"alpha": 30.0})])
def test_regressions_equal_scikit_learns(problem, dtype, name, options, targets, fit_intercept):
    x, y, weights = (a.astype(dtype) for a in problem)
    ours = getattr(clflow, name)(**options, fit_intercept=fit_intercept).fit(x, y[:, targets], weights)
    theirs = getattr(linear_model, name)(**options, fit_intercept=fit_intercept)
    theirs.fit(x.astype(float), y[:, targets].astype(float), weights.astype(float))
    assert_close(ours.coef_, theirs.coef_, dtype)
    assert_close(ours.intercept_, theirs.intercept_ + np.zeros_like(y[0, targets]), dtype)
    assert_close(ours.predict(x), theirs.predict(x), dtype)
    assert ours.coef_.dtype == ours.predict(x).dtype == dtype


def test_standard_errors_rank_and_solver_are_reported(problem):
    x, y, _ = problem
    fit, design = clflow.LinearRegression().fit(x, y[:, 0]), np.column_stack([x, np.ones(len(x))])
    variance = np.linalg.lstsq(design, y[:, 0], rcond=None)[1] / (300 - 7)
    assert_allclose(
        [*fit.std_errors_, fit.intercept_std_error_], np.sqrt(variance * np.diag(np.linalg.inv(design.T @ design)))
    )
    assert (fit.rank_, fit.solver_) == (6, "cholesky")
    fit.fit(np.column_stack([x, x[:, 0]]), y)
    assert (fit.rank_, fit.solver_) == (6, "spectral")


@pytest.fixture
def noisy():
    rng = np.random.default_rng(1)
    x = rng.standard_normal((200, 50))
    return x, x @ rng.standard_normal(50) + 10 * rng.standard_normal(200), rng.integers(20, 40, 200)


def test_ridge_cv_chooses_as_leave_one_out_does_and_counts_weights_only_when_told(noisy):
    (x, y, repeats), alphas = noisy, [0.1, 3, 100, 3000]
    assert clflow.RidgeCV(alphas).fit(x, y).alpha_ == linear_model.RidgeCV(alphas).fit(x, y).alpha_ == 100
    alphas = np.geomspace(1, 1e5, 30)
    repeated = clflow.RidgeCV(alphas).fit(x.repeat(repeats, 0), y.repeat(repeats)).alpha_
    counted, uncounted = (
        {clflow.RidgeCV(alphas, weights_are_counts=flag).fit(x, y, repeats + part).alpha_ for part in (0, 1e-9)}
        for flag in (True, False)
    )
    assert counted == {repeated} and len(uncounted) == 1 and repeated < min(uncounted)


def test_ridge_cv_with_folds_equals_scikit_learns(noisy):
    alphas = np.geomspace(1, 1e5, 8)
    ours, theirs = (kind(alphas, cv=3).fit(*noisy) for kind in (clflow.RidgeCV, linear_model.RidgeCV))
    assert ours.alpha_ == theirs.alpha_
    assert_close(ours.coef_, theirs.coef_, np.float64)
    with pytest.raises(ValueError, match="use fit"):
        ours.partial_fit(*noisy)


@pytest.mark.parametrize("rows, n_components", [(300, None), (300, 3), (300, 0.9), (5, 3)])
@pytest.mark.parametrize("whiten", [False, True])
def test_pca_equals_scikit_learns_with_its_signs(problem, dtype, rows, n_components, whiten):
    x = problem[0][:rows].astype(dtype)
    ours = clflow.PCA(n_components, whiten=whiten).fit(x)
    theirs = decomposition.PCA(n_components, whiten=whiten, svd_solver="full").fit(x.astype(float))
    for name in [
        "components",
        "mean",
        "singular_values",
        "explained_variance",
        "explained_variance_ratio",
        "noise_variance",
        "n_components",
        "n_samples",
    ]:
        assert_close(getattr(ours, f"{name}_"), getattr(theirs, f"{name}_"), dtype)
    assert_close(z := ours.transform(x), theirs.transform(x.astype(float)), dtype)
    assert_close(ours.inverse_transform(z), theirs.inverse_transform(z.astype(float)), dtype)


def test_truncated_svd_equals_scikit_learns_with_its_signs(problem, dtype):
    x = problem[0].astype(dtype)
    ours, theirs = (
        clflow.TruncatedSVD(4).fit(x),
        decomposition.TruncatedSVD(4, algorithm="arpack", random_state=0).fit(x.astype(float)),
    )
    for name in ("components_", "singular_values_", "explained_variance_", "explained_variance_ratio_"):
        assert_close(getattr(ours, name), getattr(theirs, name), dtype)
    assert_close(z := ours.transform(x), theirs.transform(x), dtype)
    assert_close(ours.inverse_transform(z), theirs.inverse_transform(z), dtype)


@pytest.mark.parametrize("n_jobs, place", [(None, np.asarray), (None, clflow.to_device), (2, np.asarray)])
def test_a_grid_search_over_a_pipeline_scores_as_scikit_learns_does(problem, n_jobs, place):
    x, y, _ = problem
    grid = {"pca__n_components": [2, 6], "ridge__alpha": [0.1, 1e4]}
    ours = make_pipeline(clflow.PCA(), clflow.Ridge(handle=clflow.default_handle()))
    ours = GridSearchCV(ours, grid, cv=3, n_jobs=n_jobs, error_score="raise").fit(place(x), y)
    theirs = GridSearchCV(make_pipeline(decomposition.PCA(), linear_model.Ridge()), grid, cv=3).fit(x, y)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert clone(ours.best_estimator_)[1].handle is clflow.default_handle()


def test_a_transform_can_give_a_named_frame(problem):
    frame = pd.DataFrame(problem[0], columns=list("abcdef"), index=np.arange(300) + 7)
    out = clflow.PCA(2).set_output(transform="pandas").fit_transform(frame)
    assert list(out.columns) == ["pca0", "pca1"] and out.index.equals(frame.index)


def test_pca_scales_reports_digits_and_makes_a_second_pass_where_partial_fit_cannot():
    z = np.random.default_rng(0).standard_normal((500, 3))
    x = np.column_stack([1e9 * z[:, 0], z[:, 1], z[:, 1] + 1e-9 * z[:, 2]])
    whole, streamed = clflow.PCA(whiten=True).fit(x), clflow.PCA(whiten=True).partial_fit(x)
    np.testing.assert_allclose(whole.transform(x).std(axis=0, ddof=1), 1, rtol=1e-5)
    assert (whole.digits_ > 4).all() and streamed.digits_[1] > 11 and streamed.digits_[2] == 0
    scaled = clflow.PCA(2, scale=True).fit(x)
    np.testing.assert_allclose(scaled.scale_, x.std(axis=0, ddof=1))
    np.testing.assert_allclose(scaled.explained_variance_, np.linalg.eigvalsh(np.corrcoef(x.T))[:0:-1])


@pytest.mark.parametrize("features, solver", [(300, "randomized"), (300_000, "auto")])
def test_randomized_pca_finds_the_leading_components_of_wide_data(features, solver):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((40, 30)) * 0.5 ** np.arange(30) @ rng.standard_normal((30, features))
    model = pickle.loads(pickle.dumps(clflow.PCA(3, svd_solver=solver, random_state=1).fit(x)))
    centred = x - x.mean(0)
    np.testing.assert_allclose(model.singular_values_**2, np.linalg.eigvalsh(centred @ centred.T)[:-4:-1])
    np.testing.assert_allclose(model.transform(x).var(axis=0, ddof=1), model.explained_variance_)
    with pytest.raises(ValueError, match="keeps no moments"):
        model.partial_fit(x)
