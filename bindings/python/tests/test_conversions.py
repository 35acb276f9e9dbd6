"""Inputs whose type could change their meaning: mixed precisions, dates and missing values."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clflow

EPOCH = 1.7e9


@pytest.fixture
def line():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((2000, 3)).astype(np.float32)
    y = x @ [1.0, 2, 3] + rng.standard_normal(2000)
    return x, y, np.linalg.lstsq(np.c_[x, np.ones(2000)], y)[0][:3]


def assert_true_digits(fit, exact, least):
    assert fit.digits_ >= least
    assert np.linalg.norm(fit.coef_ - exact) <= max(10**-fit.digits_, 1e-8) * np.linalg.norm(exact)


@pytest.mark.parametrize("place", [np.asarray, clflow.to_device])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_float64_targets_beside_float32_features_keep_their_digits(line, place, method):
    x, y, exact = line
    for offset, dtype in [(0, np.float32), (EPOCH, np.float64)]:
        fit = getattr(clflow.LinearRegression(), method)(place(x), place(y + offset))
        assert_true_digits(fit, exact, 5)
        assert fit.coef_.dtype == dtype
        assert fit.intercept_ - offset == pytest.approx(0, abs=0.1)


def test_integers_and_weights_beyond_float32_are_not_narrowed(line):
    x, y, exact = line
    assert_true_digits(clflow.LinearRegression().fit(x, y, np.full(2000, 1e-60)), exact, 5)
    assert_true_digits(clflow.LinearRegression().fit(x, y * 1e60), exact * 1e60, 5)
    seconds = np.rint(100 * y).astype(int)
    expected = clflow.LinearRegression().fit(x.astype(float), seconds).coef_
    assert_true_digits(clflow.LinearRegression().fit(x, seconds + 10**12), expected, 5)


@pytest.mark.parametrize("estimator, figure", [(clflow.LinearRegression, "coef_"), (clflow.PCA, "mean_")])
def test_float64_batches_and_merges_widen_a_float32_stream(line, estimator, figure):
    x, y, _ = line
    first, second = (x[:1000], y[:1000].astype(np.float32)), (x[1000:] + np.array([EPOCH, 0, 0]), y[1000:] + EPOCH)
    whole = estimator().fit(*map(np.concatenate, zip(first, second, strict=True)))
    for one, other in [(first, second), (second, first)]:
        streamed = estimator().partial_fit(*one).partial_fit(*other)
        for fit in streamed, estimator().fit(*one).merge(estimator().fit(*other)):
            assert_allclose(getattr(fit, figure), getattr(whole, figure), rtol=1e-6)


def beside_numbers(times):
    return pd.DataFrame({"when": times[:, 0], "z": np.arange(len(times)) % 2})


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray, beside_numbers])
@pytest.mark.parametrize("start", [np.datetime64("2020-01-01"), np.timedelta64(0, "D")])
def test_times_are_counted_in_the_unit_of_the_fit(form, start):
    days = np.arange(9)
    times = (start + days.astype("m8[D]"))[:, None]

    def in_unit(unit, times=times):
        return form(times.astype(f"{times.dtype.kind}8[{unit}]"))

    fit = pickle.loads(pickle.dumps(clflow.LinearRegression().fit(in_unit("us"), days)))
    for unit in ("s", "ns"):
        assert_allclose(fit.partial_fit(in_unit(unit), days).predict(in_unit(unit)), days, atol=1e-9)
    pca = clflow.PCA(1).fit(in_unit("us"))
    assert_allclose(pca.transform(in_unit("s")), pca.transform(in_unit("us")))
    with pytest.raises(ValueError, match="counts the times in X"):
        fit.merge(clflow.LinearRegression().fit(in_unit("s"), days))

    gap = times.copy()
    gap[4] = "NaT"
    with pytest.raises(ValueError, match="NaN or infinity at row 4"):
        fit.fit(in_unit("us", gap), days)
    with pytest.raises(ValueError, match="NaN"):
        fit.predict(in_unit("us", gap))


def test_a_time_zone_does_not_move_a_date():
    dates = pd.DataFrame({"when": pd.date_range("2020-01-01", periods=5, tz="UTC")})
    fit = clflow.LinearRegression().fit(dates, np.arange(5))
    assert_allclose(fit.predict(dates.assign(when=dates.when.dt.tz_convert("+09:00"))), np.arange(5), atol=1e-9)


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "boolean", object])
def test_pandas_missing_values_are_nan(dtype):
    frame = pd.DataFrame({"a": pd.array([0, pd.NA, 1, 1], dtype), "b": [1.0, 2, 3, 4]})
    assert_array_equal(np.asarray(clflow.BinnedMatrix(frame).bins())[:, 0], [0, -1, 1, 1])
    assert np.isnan(np.asarray(clflow.to_device(frame))[1, 0])
    with pytest.raises(ValueError, match="NaN or infinity at row 1"):
        clflow.LinearRegression().fit(frame, frame.b)
