import pickle

import numpy as np
import pytest
import scipy.linalg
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


def draw(dtype, *shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def assert_near(found, expected, place=np.asarray):
    assert isinstance(found, clflow.DeviceArray) == (place is clflow.to_device)
    found, size = np.asarray(found), np.abs(expected).max(initial=0)
    assert (found.shape, found.dtype) == (np.shape(expected), expected.dtype)
    assert_allclose(found, expected, rtol=0, atol=2000 * np.finfo(found.dtype).eps * size)


@pytest.mark.parametrize("shape", [(4, 4), (70, 70), (5, 3, 3), (2, 3, 9, 9), (2, 70, 70), (0, 3, 3), (2, 0, 0)])
def test_square_stacks_give_numpys_results(dtype, place, shape):
    a = (draw(dtype, *shape) / 9 + np.eye(shape[-1])).astype(dtype)
    definite, b = a @ a.swapaxes(-1, -2), draw(dtype, *shape[:-1], 2)
    for name, arguments in dict(solve=(a, b), inv=(a,), det=(a,), cholesky=(definite,), eigvalsh=(definite,)).items():
        assert_near(getattr(linalg, name)(*map(place, arguments)), getattr(np.linalg, name)(*arguments), place)
    assert_near(linalg.cholesky(place(definite), upper=True), np.linalg.cholesky(definite).swapaxes(-1, -2), place)
    for found, expected in zip(linalg.slogdet(place(-3 * a)), np.linalg.slogdet(-3 * a), strict=True):
        assert_near(found, expected, place)
    for order in (None, -2, 1, -1, np.inf, -np.inf, "fro") * (a.size > 0):
        assert_near(linalg.cond(place(a), order), np.linalg.cond(a, order), place)


@pytest.mark.parametrize("shape", [(7, 3), (3, 7), (150, 40), (4, 7, 3), (2, 2, 3, 7), (2, 90, 70), (3, 0), (0, 3, 2)])
def test_oblong_stacks_give_numpys_results(dtype, place, shape):
    a = draw(dtype, *shape)
    for mode in ("reduced", "complete", "raw"):
        for found, expected in zip(linalg.qr(place(a), mode), np.linalg.qr(a, mode), strict=True):
            assert_near(found, expected, place)
    assert_near(linalg.qr(place(a), "r"), np.linalg.qr(a, "r"), place)
    assert_near(linalg.svdvals(place(a)), np.linalg.svd(a, compute_uv=False), place)
    assert_near(linalg.pinv(place(a)), np.linalg.pinv(a), place)
    u, s, vh = map(np.asarray, linalg.svd(place(a), full_matrices=False))
    assert_near(u * s[..., None, :] @ vh, a)
    assert [each.shape for each in linalg.svd(place(a))] == [each.shape for each in np.linalg.svd(a)]
    assert_array_equal(linalg.matrix_rank(place(a)), np.full(shape[:-2], min(shape[-2:])))


@pytest.mark.parametrize(
    "left, right", [((5, 3, 3), (3, 2)), ((3, 3), (5, 3, 2)), ((4, 1, 3, 3), (5, 3, 2)), ((5, 3, 3), (3,))]
)
def test_leading_dimensions_broadcast(dtype, place, left, right):
    a, b = draw(dtype, *left) + 4 * np.eye(3, dtype=dtype), draw(dtype, *right, seed=1)
    assert_near(linalg.matmul(place(a), place(b)), a @ b, place)
    assert_near(linalg.matmul(place(b.ravel()[:3]), place(a)), b.ravel()[:3] @ a, place)
    assert_near(linalg.solve(place(a), place(b)), np.linalg.solve(a, b), place)


@pytest.mark.parametrize("shape, sides", [((90, 40), ()), ((90, 40), (2,)), ((3, 7), (2,))])
def test_lstsq_gives_numpys_four_results(dtype, place, shape, sides):
    a, b = draw(dtype, *shape), draw(dtype, shape[0], *sides, seed=1)
    for _ in ("full rank", "with a twin"):
        (x, sums, rank, values), expected = linalg.lstsq(place(a), place(b)), np.linalg.lstsq(a, b, 1e-5)
        assert rank == expected[2]
        for found, wanted in zip((x, sums, values), (*expected[:2], expected[3]), strict=True):
            assert_near(found, wanted, place)
        a[:, 1] = a[:, 0]


@pytest.mark.parametrize("n", [5, 70])
def test_scipys_functions_give_its_results(dtype, place, n):
    a, b = draw(dtype, n, n), draw(dtype, n, 2, seed=1)
    (lu, pivots), expected = linalg.lu_factor(place(a)), scipy.linalg.lu_factor(a)
    assert_near(lu, expected[0], place)
    assert_array_equal(pivots, expected[1], strict=True)
    rcond, growth = map(np.asarray, linalg.lu_quality(place(a), lu))
    assert 0.99 < rcond * np.linalg.cond(a, 1) < 3
    assert_near(growth, np.abs(np.triu(expected[0])).max() / np.abs(a).max())
    heavy = (a / n + 2 * np.eye(n)).astype(dtype)
    for trans, lower in ((0, False), (1, True)):
        assert_near(linalg.lu_solve((lu, pivots), b, trans), scipy.linalg.lu_solve(expected, b, trans), place)
        assert_near(linalg.cho_solve((place(heavy), lower), b), scipy.linalg.cho_solve((heavy, lower), b), place)
        found = linalg.solve_triangular(place(heavy), b[:, 0], trans, lower, unit_diagonal=lower)
        assert_near(found, scipy.linalg.solve_triangular(heavy, b[:, 0], trans, lower, unit_diagonal=lower), place)
    w, v = map(np.asarray, linalg.eigh(place(a + a.T), b=heavy @ heavy.T))
    assert_near(w, scipy.linalg.eigvalsh(a + a.T, heavy @ heavy.T))
    assert_near(v.T @ (a + a.T) @ v, np.diag(w))

    upper = np.triu(heavy)
    assert_near(linalg.trmm(place(heavy), b), upper @ b, place)
    assert_near(linalg.symm(place(heavy), b), (upper + np.triu(heavy, 1).T) @ b, place)
    assert_near(linalg.trtri(place(heavy)), np.linalg.inv(upper), place)
    assert_near(linalg.ormqr(linalg.qr(place(b), "raw"), a, "T"), np.linalg.qr(b, "complete")[0].T @ a, place)


def test_nan_passes_through_where_numpy_lets_it(place):
    a = np.stack([np.full((2, 2), np.nan), np.eye(2)])
    for found in (
        linalg.inv(place(a)),
        linalg.det(place(a)),
        linalg.solve(place(a), np.ones(2)),
        linalg.qr(place(a))[0],
    ):
        assert np.isnan(np.asarray(found)[0]).all() and np.isfinite(np.asarray(found)[1]).all()
    for function in (linalg.svd, linalg.pinv, linalg.matrix_rank, lambda a: linalg.lstsq(np.asarray(a)[0], np.ones(2))):
        with pytest.raises(np.linalg.LinAlgError, match="SVD did not converge.*NaN"):
            function(place(a))
    with pytest.raises(ValueError, match="infs or NaNs"):
        linalg.lu_factor(place(a[0]))


def test_a_singular_member_is_an_error_even_after_one_with_nan(place):
    a = np.stack([np.full((2, 2), np.nan), np.ones((2, 2))])
    with pytest.raises(np.linalg.LinAlgError, match="Singular matrix.*pivot 1"):
        linalg.inv(place(a))
    with pytest.warns(scipy.linalg.LinAlgWarning, match="number 2 is exactly zero"):
        linalg.lu_factor(place(a[1]))
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        linalg.solve_triangular(place(np.diag([1.0, 0.0])), np.ones(2))


def test_the_released_functions_still_take_a_handle_by_position():
    handle, a = clflow.Handle(), clflow.to_device(np.eye(2))
    results = [linalg.matmul(a, a, handle), linalg.cholesky(a, handle), *linalg.eigh(a, handle)]
    assert all(result.handle is handle for result in results) and linalg.eigh(a, None)[0].handle is a.handle


def test_a_stack_on_the_device_keeps_its_shape_and_is_no_data_for_a_fit(dtype):
    a = draw(dtype, 2, 3, 4, 5)
    stack = clflow.to_device(a)
    assert_array_equal(stack.mT.astype(np.float32), a.swapaxes(-1, -2).astype(np.float32), strict=True)
    assert_array_equal(pickle.loads(pickle.dumps(stack)), a, strict=True)
    for use in (lambda: stack.T, lambda: clflow.PCA().fit(stack), lambda: clflow.BinnedMatrix(stack)):
        with pytest.raises(ValueError):
            use()
