"""Arrays of every kind, good and bad."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clflow


def unaligned(a):
    return np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1).reshape(a.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda a: a.repeat(2, 0).repeat(3, 1)[::2, ::3],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "big-endian": lambda a: a.astype(">f8"),
    "unaligned": unaligned,
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "mixed frame": lambda a: pd.DataFrame(a).astype({0: "Int64", 1: "float32"}),
    "device": clflow.to_device,
    "device, transposed": lambda a: clflow.to_device(a.T.copy()).T,
    "another context": lambda a: clflow.to_device(a, clflow.Handle()),
    **{
        name: lambda a, name=name: a.astype(name)
        for name in ("int8", "uint64", "float16", "float32", "longdouble", "object")
    },
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_real_array_gives_the_same_results(form):
    x = np.random.default_rng(0).integers(0, 9, (40, 3)).astype(float)
    y, handle = x @ [[1, 0], [2, 1], [3, 0]] + 1, clflow.default_handle()
    fit = clflow.LinearRegression(handle=handle).fit(form(x), form(y))
    assert_allclose(fit.coef_, [[1, 2, 3], [0, 1, 0]], atol=1e-6)
    assert_allclose(fit.predict(form(x)), y, atol=1e-5)
    assert fit.score(form(x), form(y)) == pytest.approx(1)
    assert_allclose(clflow.PCA(handle=handle).fit_transform(form(x)), clflow.PCA().fit_transform(x), atol=1e-5)
    assert_array_equal(clflow.linalg.matmul(x.T, form(x), handle), x.T @ x)


@pytest.mark.parametrize("form", [np.ascontiguousarray, np.asfortranarray, pd.DataFrame])
def test_contiguous_floats_are_not_copied_on_the_host(dtype, form):
    x = np.random.default_rng(0).standard_normal((200_000, 32)).astype(dtype)
    data, y = form(x), x[:, 0] + x[:, 1] ** 2
    tracemalloc.start()
    clflow.LinearRegression().fit(data, y).partial_fit(data, y).predict(data)
    clflow.PCA(1).fit_transform(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 16


def test_a_model_of_one_type_predicts_data_of_the_other_in_the_wider(problem):
    x, y, _ = problem
    for fitted, given in [(np.float32, np.float64), (np.float64, np.float32)]:
        fit = clflow.LinearRegression().fit(x.astype(fitted), y)
        predictions = fit.predict(x.astype(given))
        assert predictions.dtype == np.float64
        assert_allclose(predictions, x @ fit.coef_.T + fit.intercept_, atol=1e-4)


@pytest.mark.parametrize(
    "call, error, words",
    [
        (
            lambda x, y: clflow.LinearRegression().fit(np.where(x > 60, np.nan, x), y),
            ValueError,
            "NaN or infinity at row",
        ),
        (lambda x, y: clflow.LinearRegression().fit(np.ma.masked_greater(x, 60), y), ValueError, "masked"),
        (lambda x, y: clflow.LinearRegression().fit(x, y[1:]), ValueError, "300 rows but y has 299"),
        (lambda x, y: clflow.LinearRegression().fit(x, y, -np.ones(300)), ValueError, "weight at row 0"),
        (lambda x, y: clflow.LinearRegression(handle="gpu").fit(x, y), TypeError, "must be a clflow.Handle"),
        (lambda x, y: clflow.Ridge(-1).fit(x, y), ValueError, "not negative"),
        (lambda x, y: clflow.Ridge("big").fit(x, y), TypeError, "one number"),
        (lambda x, y: clflow.RidgeCV([]).fit(x, y), ValueError, "no alphas"),
        (lambda x, y: clflow.PCA(7).fit(x), ValueError, "1 to 6"),
        (lambda x, y: clflow.PCA("most").fit(x), ValueError, "n_components"),
        (lambda x, y: clflow.PCA(1.5).fit(x), ValueError, "between 0 and 1"),
        (lambda x, y: clflow.PCA(2).inverse_transform(x), ValueError, "not fitted"),
        (lambda x, y: clflow.PCA(2).fit(x).inverse_transform(x), ValueError, "2 components"),
        (lambda x, y: clflow.to_device(x * 1j), TypeError, "real numbers"),
        (lambda x, y: clflow.to_device(x[0, 0]), ValueError, "0 dimensions"),
        (lambda x, y: clflow.Handle("no such device"), ValueError, "no OpenCL device matches"),
        (lambda x, y: clflow.Handle(seed=-1), ValueError, "seed"),
        (lambda x, y: clflow.random.uniform(size=(2**31, 2**31)), MemoryError, "larger than any memory"),
    ],
)
def test_bad_input_is_an_ordinary_exception_that_names_its_cause(problem, call, error, words):
    with pytest.raises(error, match=words) as raised:
        call(*problem[:2])
    assert ".rs" not in str(raised.value)
