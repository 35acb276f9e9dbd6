"""Generalised linear models, beside statsmodels and scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn import linear_model, metrics
from sklearn.exceptions import ConvergenceWarning

import clflow

F, L = sm.families, sm.families.links
MODELS = {
    ("binomial", "logit"): F.Binomial(),
    ("binomial", "probit"): F.Binomial(L.Probit()),
    ("binomial", "cloglog"): F.Binomial(L.CLogLog()),
    ("poisson", "log"): F.Poisson(),
    ("gamma", "log"): F.Gamma(L.Log()),
    ("gamma", "inverse"): F.Gamma(),
    ("tweedie:1.5", "log"): F.Tweedie(var_power=1.5),
    ("gaussian", "identity"): F.Gaussian(),
    ("gaussian", "log"): F.Gaussian(L.Log()),
}


def sample(family, rows=700):
    """Correlated features in unlike units, targets, weights and an offset."""
    rng = np.random.default_rng(2)
    z = rng.standard_normal((rows, 5)) @ (np.eye(5) + 0.4)
    eta, offset = z @ [0.2, -0.15, 0.1, 0, 0], rng.uniform(0, 0.1, rows)
    trials = rng.integers(1, 6, rows).astype(float)
    y = {
        "binomial": rng.binomial(trials.astype(int), expit(3 * eta)) / trials,
        "poisson": rng.poisson(np.exp(1 + eta)),
        "gamma": rng.gamma(3, np.exp(eta) / 3),
        "tweedie:1.5": rng.gamma(rng.poisson(np.exp(eta)) + 1e-300, 1),
        "gaussian": np.exp(2 + eta) + rng.standard_normal(rows),
        "multinomial": (rng.random((rows, 1)) > softmax(z[:, :3], axis=1).cumsum(axis=1)).sum(axis=1),
    }[family]
    return z * [1, 3, 0.5, 2, 1] + [0, 9, -2, 0, 4], y.astype(float), trials, offset


@pytest.mark.filterwarnings("ignore:.*link function does not respect")
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("family, link", MODELS)
def test_a_fit_is_that_of_statsmodels(family, link, fit_intercept, dtype):
    x, y, w, offset = (a.astype(dtype) for a in sample(family))
    if link == "inverse" and not fit_intercept:
        offset += 1
    model = clflow.GLM(family, link, fit_intercept=fit_intercept).fit(x, y, w, offset)
    design = sm.add_constant(x.astype(float)) if fit_intercept else x.astype(float)
    peer = sm.GLM(y.astype(float), design, MODELS[family, link], offset.astype(float), var_weights=w.astype(float))
    if family == "binomial":
        counts = np.column_stack([y * w, w - y * w]).round().astype(float)
        peer = sm.GLM(counts, design, MODELS[family, link], offset.astype(float))
    peer, rtol = peer.fit(tol=1e-14, tol_criterion="params", maxiter=300), 1e-9 if dtype == np.float64 else 2e-5
    assert model.converged_
    assert model.coef_.dtype == dtype
    assert_allclose(model.coef_, peer.params[-5:], atol=rtol * abs(peer.params).max())
    assert_allclose(model.std_errors_, peer.bse[-5:], rtol=10 * rtol)
    assert_allclose([model.deviance_, model.dispersion_], [peer.deviance, peer.scale], rtol=10 * rtol)
    assert_allclose(model.predict(x, offset), peer.mu, rtol=10 * rtol)
    assert_allclose(model.conf_int(0.9), peer.conf_int(0.1)[-5:], atol=10 * rtol)
    if fit_intercept:
        assert_allclose(model.null_deviance_, peer.null_deviance, rtol=max(1e-7, rtol))
    if family in ("binomial", "poisson", "gamma"):
        assert_allclose(model.aic_, peer.aic, rtol=10 * rtol)


def test_a_multinomial_fit_is_that_of_statsmodels():
    x, y, *_ = sample("multinomial")
    model, peer = clflow.GLM("multinomial").fit(x, y), sm.MNLogit(y, sm.add_constant(x)).fit(tol=1e-14, disp=False)
    assert_allclose(model.coef_[1:], peer.params[1:].T, rtol=1e-9)
    assert_allclose(model.std_errors_[1:], peer.bse[1:].T, rtol=1e-8)
    assert_allclose([model.aic_, model.null_deviance_], [peer.aic, -2 * peer.llnull], rtol=1e-8)
    assert_allclose(model.predict(x), peer.predict(), rtol=1e-9)
    robust = sm.MNLogit(y, sm.add_constant(x)).fit(tol=1e-14, disp=False, cov_type="HC0")
    assert_allclose(clflow.GLM("multinomial", cov_type="HC0").fit(x, y).std_errors_[1:], robust.bse[1:].T, rtol=1e-8)


def test_a_formula_takes_its_offset_and_clusters_by_name():
    x, y, w, offset = sample("poisson")
    frame = pd.DataFrame({"a": x[:, 0], "g": np.array(list("pqrst"))[w.astype(int) - 1], "y": y, "t": offset})
    frame["firm"] = np.arange(len(frame)) % 23
    model = clflow.glm("y ~ a + C(g)", frame, family="poisson", offset="t", clusters="firm")
    clusters = {"groups": frame.firm, "use_correction": False}
    peer = smf.glm("y ~ a + C(g)", frame, family=F.Poisson(), offset=frame.t)
    peer = peer.fit(tol=1e-14, cov_type="cluster", cov_kwds=clusters)
    assert_allclose(model.std_errors_, peer.bse[model.feature_names_in_] * np.sqrt(23 / 22), rtol=1e-8)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(frame), peer.mu, rtol=1e-9)
    assert "C(g)[T.q]" in model.summary()
    assert_allclose(model.wald_test(np.eye(5)[:1]).p_value, model.p_values_[0], rtol=1e-8)


def test_what_has_no_answer_warns():
    x, y, *_ = sample("poisson")
    frame = pd.DataFrame({"a": x[:, 0], "never": (y == 0) & (x[:, 1] > 9)})
    with pytest.warns(clflow.SeparationWarning, match="the columns 'never' separate"):
        model = clflow.GLM().fit(frame, y)
    assert not model.converged_
    assert_array_equal(model.estimable_, [True, False])
    assert_allclose(model.coef_[0], clflow.GLM().fit(frame[["a"]][~frame.never], y[~frame.never]).coef_, rtol=1e-7)
    with pytest.warns(clflow.SeparationWarning):
        assert clflow.LogisticRegression(C=np.inf).fit(x, x[:, 0] > 0).score(x, x[:, 0] > 0) == 1
    with pytest.warns(ConvergenceWarning, match="after 1 iterations"):
        clflow.PoissonRegressor(max_iter=1).fit(x, y)
    with pytest.warns(clflow.RankWarning, match="rank 5 of 6"):
        twice = clflow.GLM().fit(x[:, [0, 1, 2, 3, 4, 0]], y)
    assert_allclose(twice.coef_[[0, 5]], clflow.GLM().fit(x, y).coef_[0] / 2, rtol=1e-9)
    with pytest.raises(ValueError, match="row 3"):
        clflow.GLM().fit(x, np.where(np.arange(len(y)) == 3, -1, y))


def penalty(model, alpha, l1_ratio):
    coef = model.coef_.astype(float)
    return alpha * (l1_ratio * abs(coef).sum() + (1 - l1_ratio) * (coef**2).sum() / 2)


def assert_no_higher(found, least, dtype):
    assert found <= least * (1 + (1e-8 if dtype == np.float64 else 1e-5))


@pytest.mark.parametrize("l1_ratio", [0.0, 0.4, 1.0])
@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_logistic_regression_reaches_scikit_learns_objective(family, l1_ratio, dtype):
    x, y, w, _ = sample(family, 300)
    x, labels = x - x.mean(axis=0) + 0.5, np.array(list("cab"))[y.round().astype(int)]
    options = {"C": 0.03, "l1_ratio": l1_ratio, "class_weight": "balanced", "solver": "saga", "random_state": 0}
    model = clflow.LogisticRegression(**options).fit(x.astype(dtype), labels, w)
    peer = linear_model.LogisticRegression(**options, tol=1e-11, max_iter=20_000).fit(x, labels, w)
    w = w * w.sum() / len(peer.classes_) / pd.Series(w).groupby(labels).transform("sum").to_numpy()

    def objective(it):
        loss = metrics.log_loss(labels, it.predict_proba(x), sample_weight=w, normalize=False)
        return loss + penalty(it, 1 / 0.03, l1_ratio)

    assert_no_higher(objective(model), objective(peer), dtype)
    assert_array_equal(model.coef_ == 0, peer.coef_ == 0)
    assert_allclose(model.predict_proba(x), peer.predict_proba(x), atol=1e-5)


@pytest.mark.parametrize(
    "name, family, options",
    [("Poisson", "poisson", {}), ("Gamma", "gamma", {}), ("Tweedie", "tweedie:1.5", {"power": 1.5})]
    + [("Tweedie", "gaussian", {}), ("Tweedie", "gamma", {"power": 3, "fit_intercept": False})],
)
def test_the_regressors_are_scikit_learns(name, family, options, dtype):
    x, y, w, _ = sample(family)
    options = options | {"alpha": 0.2, "solver": "newton-cholesky", "tol": 1e-12}
    model = getattr(clflow, f"{name}Regressor")(**options).fit(x.astype(dtype), y, w)
    peer = getattr(linear_model, f"{name}Regressor")(**options).fit(x, y, w)

    def objective(it):
        return metrics.mean_tweedie_deviance(y, it.predict(x), sample_weight=w, power=model.power) / 2 + penalty(
            it, 0.2, 0
        )

    assert_no_higher(objective(model), objective(peer), dtype)
    assert_allclose(model.score(x, y, w), peer.score(x, y, w), atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1.0}, {"positive": True}, {"fit_intercept": False}], ids=str)
@pytest.mark.parametrize("shape", [(300, 12), (40, 150)])
def test_the_elastic_net_reaches_scikit_learns_objective(shape, options, dtype):
    rng = np.random.default_rng(3)
    x, w = rng.standard_normal(shape) + rng.standard_normal((shape[0], 1)) + 1, rng.uniform(0.2, 2, shape[0])
    y = x[:, :6] @ rng.standard_normal((6, 2)) + rng.standard_normal((shape[0], 2))
    model = clflow.ElasticNet(0.07, **options).fit(x.astype(dtype), y.astype(dtype), w)
    peer = linear_model.ElasticNet(0.07, **options, tol=1e-13, max_iter=10**6).fit(x, y, w)

    def objective(it):
        return np.average(((y - it.predict(x)) ** 2).sum(axis=1), weights=w) / 2 + penalty(it, 0.07, it.l1_ratio)

    assert_no_higher(objective(model), objective(peer), dtype)
    assert_array_equal(model.coef_ == 0, peer.coef_ == 0)
    assert (abs(model.dual_gap_) < (1e-10 if dtype == np.float64 else 1e-4)).all()
    parts = clflow.ElasticNet(0.07, **options).partial_fit(x[:9], y[:9], w[:9]).partial_fit(x[9:], y[9:], w[9:])
    assert_allclose(parts.coef_, peer.coef_, atol=1e-8)


@pytest.mark.parametrize("place", [np.asarray, clflow.to_device])
@pytest.mark.parametrize(
    "cv", [None, [(np.arange(100), np.arange(100, 150)), (np.arange(0, 300, 2), np.arange(1, 99, 2))]]
)
def test_cross_validation_is_scikit_learns(problem, cv, place):
    x, y, w = problem
    options = {"l1_ratio": [0.5, 1.0], "alphas": 12, "cv": cv}
    model = clflow.ElasticNetCV(**options).fit(place(x), place(y[:, 0]), w)
    peer = linear_model.ElasticNetCV(**options, tol=1e-14, max_iter=10**6).fit(x, y[:, 0], w)
    for name in ["alphas_", "mse_path_", "alpha_", "l1_ratio_", "coef_", "intercept_"]:
        assert_allclose(getattr(model, name), getattr(peer, name), rtol=1e-7, atol=1e-9, err_msg=name)
