"""Robust errors, absorbed effects, intervals, groups and formulas, beside statsmodels."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from statsmodels.stats.outliers_influence import variance_inflation_factor

import clflow


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    firm, year = rng.integers(0, 30, 500), rng.integers(2001, 2013, 500)
    a, b = rng.standard_normal((2, 500)) + np.sin(firm)
    y = a - b / 8 + np.cos(firm) + year % 3 + rng.standard_normal(500) * (1 + abs(a))
    columns = {"a": a, "b": 50 + 9 * b, "y": y, "w": rng.uniform(0.2, 3, 500), "year": year}
    return pd.DataFrame(columns | {"firm": [f"firm {code}" for code in firm], "side": rng.choice(list("nsw"), 500)})


@pytest.mark.parametrize("kind", ["classical", "HC0", "HC1", "HC2", "HC3", "firm", "firm,year"])
def test_inference_is_that_of_statsmodels(frame, kind):
    x, is_clustered = frame[["a", "b"]], "firm" in kind
    codes = frame[kind.split(",")].apply(lambda it: pd.factorize(it)[0]).squeeze() if is_clustered else None
    theirs = {"cov_type": "cluster", "cov_kwds": {"groups": np.asarray(codes)}} if is_clustered else {"cov_type": kind}
    expected = sm.WLS(frame.y, sm.add_constant(x), frame.w).fit(use_t=True, **({} if kind == "classical" else theirs))
    fit = clflow.LinearRegression(cov_type="classical" if is_clustered else kind)
    fit = pickle.loads(pickle.dumps(fit.fit(x, frame.y, frame.w, frame[kind.split(",")] if is_clustered else None)))

    assert_allclose(fit.covariance_, expected.cov_params().iloc[1:, 1:], rtol=1e-9)
    assert_allclose([fit.intercept_p_value_, *fit.p_values_], expected.pvalues, rtol=1e-9)
    assert_allclose(fit.conf_int(0.9, with_intercept=True), expected.conf_int(0.1), rtol=1e-9)
    assert_allclose(fit.f_test()[:2], [expected.fvalue, expected.f_pvalue], rtol=1e-9)
    rows, values = [[1, 0, 50], [0, 1, 8]], [1, 0.5]
    wald = expected.f_test((rows, values))
    assert_allclose(fit.wald_test(rows, values), [wald.fvalue, wald.pvalue, wald.df_num, wald.df_denom], rtol=1e-9)
    predicted = expected.get_prediction(sm.add_constant(x), weights=frame.w)
    predicted.df = wald.df_denom
    predicted.dist_args = [wald.df_denom]
    for name in ("confidence", "prediction"):
        found = fit.predict_interval(x, 0.9, name, sample_weight=frame.w)
        assert_allclose(found, predicted.conf_int(name == "prediction", 0.1), rtol=1e-9, atol=1e-10)


def test_influence_and_inflation(problem, dtype):
    x, y = problem[0].astype(dtype), problem[1].astype(dtype)
    fit, design = clflow.LinearRegression().fit(x, y), sm.add_constant(x.astype(float))
    found, expected = fit.influence(clflow.to_device(x), y), sm.OLS(y[:, 1].astype(float), design).fit().get_influence()
    assert_allclose(found.leverage, expected.hat_matrix_diag, rtol=1e-9)
    assert_allclose(found.studentized[:, 1], expected.resid_studentized_external, atol=1e-9)
    assert_allclose(found.cooks_distance[:, 1], expected.cooks_distance[0], atol=1e-9)
    assert_allclose(fit.variance_inflation(), [variance_inflation_factor(design, j) for j in range(1, 7)], rtol=1e-9)
    assert fit.predict_interval(x).shape == (300, 2, 2) and fit.covariance_.shape == (2, 6, 6)


def test_p_values_hold_at_many_rows():
    x, y = np.random.default_rng(2).standard_normal((2, 3_000_000))
    fit = clflow.LinearRegression().fit(x[:, None], y + x / 1000)
    assert_allclose(fit.p_values_, 2 * stats.t.sf(abs(fit.t_values_), len(y) - 2), rtol=1e-9)
    assert_allclose(fit.f_test().p_value, fit.p_values_, rtol=1e-9)
    assert_allclose(np.ptp(fit.conf_int()) / 2 / fit.std_errors_, stats.t.ppf(0.975, len(y) - 2), rtol=1e-9)


def test_wide_models_and_early_pickles_get_a_covariance_from_their_moments():
    x = np.random.default_rng(3).standard_normal((400, 131))
    early = pickle.loads((Path(__file__).parent / "pickles-v1.pkl").read_bytes())
    early = early.values() if isinstance(early, dict) else early
    fits = [it for it in early if type(it) is clflow.LinearRegression]
    assert fits
    for fit in [clflow.LinearRegression().fit(x[:, 1:], x[:, 0]), *fits]:
        assert_allclose(np.diagonal(fit.covariance_, 0, -2, -1) ** 0.5, fit.std_errors_, rtol=1e-5)


def test_labels_of_any_type_give_one_result(frame):
    x, codes = frame[["a"]], pd.factorize(frame.firm)[0]
    expected = clflow.LinearRegression().fit(x, frame.y, clusters=codes).std_errors_
    mixed = [code if code % 2 else f"{code}" for code in codes.tolist()]
    dates = np.datetime64("2020-01-01") + codes
    small = (8 * codes - 120).astype(np.int8)
    for labels in (frame.firm, frame.firm.astype("category"), mixed, dates, codes / 7, codes * 10**12, small):
        for given in (labels, clflow.DeviceLabels(labels)):
            assert_allclose(clflow.LinearRegression().fit(x, frame.y, clusters=given).std_errors_, expected, rtol=1e-12)
    for labels, message in [(frame.firm.mask(frame.index == 7), "no label at row 7"), (codes[1:], "each of X's 500")]:
        with pytest.raises(ValueError, match=message):
            clflow.LinearRegression().fit(x, frame.y, clusters=labels)
    with pytest.raises(ValueError, match="cannot take more rows"):
        clflow.LinearRegression().fit(x, frame.y, clusters=codes).partial_fit(x, frame.y)
    with pytest.raises(ValueError, match="second pass"):
        clflow.LinearRegression(cov_type="HC1").partial_fit(x, frame.y)
    with pytest.warns(clflow.CovarianceWarning):
        clflow.LinearRegression().fit(frame[["a", "b"]], frame.y, clusters=np.c_[codes % 2, frame.year % 2])


def test_absorbing_is_fitting_dummies(frame):
    expected = smf.wls("y ~ a + b + C(firm) + C(year)", frame, weights=frame.w).fit(cov_type="HC1")
    fit = clflow.ols("y ~ a + b", frame, sample_weight="w", absorb=["firm", "year"], cov_type="HC1")
    fit = pickle.loads(pickle.dumps(fit))
    assert_allclose([fit.coef_, fit.std_errors_], [expected.params[-2:], expected.bse[-2:]], rtol=1e-9)
    assert_allclose(fit.predict(frame[:9]), expected.fittedvalues[:9], rtol=1e-9)
    years = fit.effects_[1]
    assert_array_equal(years.levels, range(2001, 2013))
    assert_allclose(years.values[1:] - years.values[0], expected.params.filter(like="year"), atol=1e-9)
    assert np.isnan(fit.predict(frame[:1].assign(firm="new"))).all() and fit.n_singletons_ == 0
    assert "firm (30 levels)" in fit.summary() and "<caption>Coefficients for y:" in fit.summary()._repr_html_()
    with pytest.warns(clflow.RankWarning, match="effects are absorbed.*'year'"):
        clflow.LinearRegression().fit(frame[["a", "year"]], frame.y, absorb=frame.year)


def test_a_formula_codes_its_terms_and_drops_incomplete_rows(frame):
    frame = frame.set_axis([0, 1] * 250)
    frame.iloc[3, 0], frame.iloc[8, 5] = np.nan, None
    formula, whole = "y ~ a * C(side) + np.log(w)", frame.dropna().reset_index(drop=True)
    expected = smf.ols(formula, whole).fit(cov_type="cluster", cov_kwds={"groups": pd.factorize(whole.firm)[0]})
    fit = clflow.ols(formula, frame, clusters="firm")
    assert_allclose(fit.std_errors_, expected.bse[fit.feature_names_in_], rtol=1e-9)
    assert_allclose(fit.predict(whole[:2]), expected.fittedvalues[:2], rtol=1e-9)
    assert fit.influence(whole).leverage.shape == (498,)


def test_each_group_is_its_own_fit(frame, dtype):
    x, y, w = (frame[columns].to_numpy(dtype) for columns in (["a", "b"], "y", "w"))
    fits = clflow.fit_groups(x, y, frame.side, w)
    assert list(fits.groups) == list("nsw") and fits.coef_.dtype == dtype and (fits.rank_ == 2).all()
    for g, side in enumerate(fits.groups):
        own = (frame.side == side).to_numpy()
        expected = sm.WLS(y[own].astype(float), sm.add_constant(x[own].astype(float)), w[own].astype(float)).fit()
        found = [[fits.intercept_[g], *fits.coef_[g]], [fits.intercept_std_error_[g], *fits.std_errors_[g]]]
        assert_allclose(found, [expected.params, expected.bse], rtol=1e-9 if dtype == np.float64 else 1e-6)
