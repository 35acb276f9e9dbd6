import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clflow
from clflow import linalg


@pytest.fixture(params=[np.asarray, clflow.to_device])
def place(request):
    return request.param


@pytest.mark.parametrize(
    "left, right",
    [((70, 33), (33, 5)), ((33,), (33, 5)), ((70, 33), (33,)), ((33,), (33,)), ((0, 3), (3, 2)), ((2, 0), (0, 3))],
)
def test_matmul_has_numpys_shapes_and_keeps_the_type(dtype, place, left, right):
    a, b = (np.random.default_rng(0).integers(-9, 9, shape).astype(dtype) for shape in (left, right))
    product = linalg.matmul(place(a), b)
    assert isinstance(product, clflow.DeviceArray) == (place is clflow.to_device)
    assert_array_equal(np.asarray(product), a @ b, strict=True)


def test_mixed_types_take_the_wider_and_shapes_must_agree(place):
    assert linalg.matmul(place(np.ones((2, 2), np.float32)), np.ones(2)).dtype == np.float64
    with pytest.raises(ValueError, match="2×3"):
        linalg.matmul(place(np.ones((2, 3))), np.ones((2, 3)))


def test_factorisations_read_the_lower_triangle_and_leave_their_input(dtype, place):
    root = np.random.default_rng(0).standard_normal((90, 200))
    a, tolerance = (root @ root.T / 200).astype(dtype), 200 * np.finfo(dtype).eps
    given = place(np.tril(a))
    lower, (w, v) = np.asarray(linalg.cholesky(given)), map(np.asarray, linalg.eigh(given))
    assert lower.dtype == w.dtype == v.dtype == dtype
    assert_array_equal(given, np.tril(a))
    assert_allclose(lower, np.linalg.cholesky(a), atol=tolerance)
    assert_allclose(w, np.linalg.eigvalsh(a), atol=tolerance)
    assert_allclose(v * w @ v.T, a, atol=tolerance)


@pytest.mark.parametrize(
    "a, words", [(np.ones((2, 2)), "pivot 1"), (np.full((2, 2), np.nan), "pivot 0"), (np.ones((2, 3)), "square")]
)
def test_cholesky_raises_numpys_error(place, a, words):
    with pytest.raises(np.linalg.LinAlgError, match=words):
        linalg.cholesky(place(a))


def test_eigh_refuses_nan():
    with pytest.raises(ValueError, match="NaN"):
        linalg.eigh(np.full((2, 2), np.nan))
