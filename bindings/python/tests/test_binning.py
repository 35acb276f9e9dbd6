import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clflow


def searched(matrix, x):
    indptr, values = matrix.cuts()
    bins = [np.searchsorted(values[indptr[j] : indptr[j + 1]], x[:, j], side="right") for j in range(x.shape[1])]
    return np.where(np.isnan(x), -1, np.transpose(bins))


FORMS = {
    "array": lambda x: x,
    "frame": pd.DataFrame,
    "device": clflow.to_device,
    "list": lambda x: [x[:100], x[:0], clflow.to_device(x[100:250]), np.asfortranarray(x[250:])],
    "function": lambda x: lambda: (x[first : first + 7] for first in range(0, len(x), 7)),
}


@pytest.mark.parametrize("form", FORMS)
def test_data_of_any_form_is_cut_at_its_weighted_quantiles(problem, dtype, form):
    x, y, weights = (a.astype(dtype) for a in problem)
    x[::9, 1] = np.nan
    matrix = clflow.BinnedMatrix(FORMS[form](x), 8, weights, labels=y)
    indptr, values = matrix.cuts()
    assert (matrix.shape, values.dtype, matrix.nbytes) == ((300, 6), dtype, 300 * 6 * 4 // 8 + 4)
    assert_array_equal(indptr, 8 * np.arange(7))
    assert_allclose(
        [weights[x[:, 0] < cut].sum() / weights.sum() for cut in values[:8]], np.arange(1, 9) / 8, atol=1 / 32
    )
    assert_array_equal(matrix.bins(), searched(matrix, x))
    assert_array_equal(matrix.labels(), y)
    assert_array_equal(matrix.weights(), weights)


def test_new_data_takes_the_cuts_and_the_options_of_its_reference():
    first = clflow.BinnedMatrix([[1, 2], [-9, 0], [5, 1]], missing=-9, categorical=[1])
    assert (first.labels(), first.weights()) == (None, None)
    second = clflow.BinnedMatrix([np.float32([[7, 3]]), np.float32([[-9, 2]])], weights=[[1], [2]], ref=first)
    assert_array_equal(second.bins(), [[1, -1], [-1, 2]])
    assert_array_equal(second.weights(), [1, 2])


def test_a_histogram_equals_bincount(problem):
    x, y, _ = problem
    matrix, rows = clflow.BinnedMatrix(x, 16), np.arange(0, 300, 2)
    bins = (matrix.bins() + matrix.cuts()[0][:-1])[rows].ravel()
    expected = [np.bincount(bins, np.repeat(y[rows, k], 6), 96) for k in range(2)]
    assert_allclose(matrix.histogram(y[:, 0], y[:, 1], rows).T, expected, atol=1e-11)
    with pytest.raises(IndexError):
        matrix.histogram(y[:, 0], y[:, 1], [300])


def test_bad_batches_raise_and_so_does_the_source_itself():
    good, passes = np.eye(2), iter([2, 2, 1])

    def broken():
        yield good
        raise KeyError("mine")

    cases = [
        ([good, np.eye(3)], {}, ValueError, "batch 1 has 3 features"),
        ([good, good + np.inf], {}, ValueError, "inf at batch 1"),
        ([good, good[0]], {}, ValueError, "batch 1 has 1 dimensions"),
        (lambda: [good] * next(passes), {}, ValueError, "batch 1 is missing"),
        (lambda: [np.float32(good), good], {}, TypeError, "batch 1 is float64"),
        (iter([good]), {}, ValueError, "read twice"),
        (broken, {}, KeyError, "mine"),
        ([], {}, ValueError, "no batches"),
        ([good, good], {"weights": np.ones(5)}, ValueError, "more weights"),
        ([good, good], {"weights": np.ones(3)}, ValueError, "batch 1"),
        (good, {"max_bin": 1}, ValueError, "max_bin"),
    ]
    for x, options, kind, words in cases:
        with pytest.raises(kind, match=words):
            clflow.BinnedMatrix(x, **options)
