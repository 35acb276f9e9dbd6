import json
import os
import subprocess
import sys
from pathlib import Path

MODULES = [
    "linear_model.tests.test_base",
    "linear_model.tests.test_ridge",
    "decomposition.tests.test_pca",
    "decomposition.tests.test_truncated_svd",
]
# Each reason has the tests that may fail for it, and how their failure starts.
EXCEPTIONS = {
    "it expects one of scikit-learn's methods to refuse, or to warn of, something that ours does": {
        "test_raises_value_error_if_positive_and_sparse": "Failed: DID NOT RAISE",
        "test_regularization_limits_ridge_gcv": "Failed: DID NOT WARN",
        "test_ridgecv_alphas_zero": "Failed: DID NOT RAISE",
        "test_ridge_fit_intercept_sparse_error": "Failed: DID NOT RAISE",
        "test_ridge_fit_intercept_sparse_sag": "Failed: DID NOT WARN",
        "test_ridge_positive_error_test": "Failed: DID NOT RAISE",
        "test_lbfgs_solver_error": "Failed: DID NOT WARN",
        "test_sparse_pca_solver_error": "Failed: DID NOT RAISE",
        "test_n_components_mle_error": "Failed: DID NOT RAISE",
        "test_too_many_components": "Failed: DID NOT RAISE",
    },
    "it looks at which method ran, or at its steps": {
        "test_ridge_regression": "AssertionError: assert 'cholesky' ==",
        "test_n_iter": "AssertionError",
        "test_pca_svd_solver_auto": "AttributeError",
    },
    "it expects scikit-learn's words in an error": {
        "test_raises_value_error_if_sample_weights_greater_than_1d": "AssertionError: Regex",
        "test_ridge_individual_penalties": "AssertionError: Regex",
        "test_ridgecv_alphas_validation": "AssertionError: Regex",
        "test_pca_validation": ("AssertionError: Regex", "Failed: DID NOT RAISE"),
        "test_fit_mle_too_few_samples": "AssertionError: Regex",
    },
    "it expects copy_X=False to overwrite X": {"test_inplace_data_preprocessing": "AssertionError"},
    "a y of one column keeps its axis in coef_, as released": {"test_ridge_shapes_type": "AssertionError"},
    "RidgeCV's default score is the generalised one, as released": {"test_ridge_gcv_vs_ridge_loo_cv": "AssertionError"},
    "a PCA has at least one component": {"test_pca_score3": "ValueError: n_components is 0"},
}


def test_scikit_learns_own_tests_pass_with_our_estimators_put_in(tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider", "-p", "in_sklearns_place"]
    paths = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    # With SCIPY_ARRAY_API it would add its tests of other array libraries.
    environment = {name: value for name, value in os.environ.items() if name != "SCIPY_ARRAY_API"}
    done = subprocess.run(
        [*command, "--pyargs", *(f"sklearn.{module}" for module in MODULES)],
        env=environment | {"PYTHONPATH": paths, "CLFLOW_TEST_OUTCOMES": str(tmp_path / "outcomes.json")},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1), done.stdout[-6000:] + done.stderr[-2000:]

    outcomes = json.loads((tmp_path / "outcomes.json").read_text())
    failures = {name: failure for name, failure in outcomes.items() if failure}
    allowed = {name: start for tests in EXCEPTIONS.values() for name, start in tests.items()}
    assert not {name: why for name, why in failures.items() if not why.startswith(allowed.get(name.split("[")[0], ()))}
    assert len(outcomes) > 1000 and len(failures) <= 0.1 * len(outcomes), (len(failures), len(outcomes))
