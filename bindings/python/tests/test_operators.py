import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clflow
from clflow import DeviceArray, to_device


def values(shape, dtype=np.float64):
    return np.random.default_rng(len(shape)).uniform(0.5, 2, shape).astype(dtype)


def check(found, expected):
    assert isinstance(found, DeviceArray) and (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert_allclose(
        np.asarray(found), expected, rtol=0, atol=200 * np.finfo(found.dtype).eps * np.max(abs(expected), initial=0)
    )


@pytest.mark.parametrize("work", [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow])
def test_arithmetic_broadcasts_as_numpys_does(work, dtype):
    pairs = [
        ((5,), (5,)),
        ((5,), (1,)),
        ((4, 5), (5,)),
        ((4, 1), (1, 5)),
        ((1, 5), (5,)),
        ((0, 5), (5,)),
        ((4, 1), (5,)),
    ]
    for left, right in [*pairs, ((2, 4, 5), (4, 1)), ((2, 1, 5), (3, 1)), ((1, 1, 1), (5,))]:
        a, b = values(left, dtype), values(right, dtype)
        check(work(to_device(a), to_device(b)), work(a, b))
        check(work(to_device(b), to_device(a)), work(b, a))
    a = values((4, 5), dtype)
    for number in (2, 0.3):
        check(work(to_device(a).T, number), work(a.T, number))
        check(work(number, to_device(a)), work(number, a))
    check(work(to_device(a), to_device(values((5,)))), work(a, values((5,))))
    check(abs(-to_device(a - 1)), abs(a - 1))
    with pytest.raises(ValueError, match="broadcast"):
        work(to_device(a), to_device(a.T))


@pytest.mark.parametrize("name", ["sum", "mean", "min", "max", "var", "std"])
def test_reductions_are_numpys(name, dtype):
    for shape, axes in [
        ((7,), [None, -1]),
        ((7, 5), [None, 0, 1]),
        ((1, 5), [0, 1]),
        ((3, 4, 5), [None, 0, 1, 2, (0, 2)]),
    ]:
        for a in (values(shape, dtype), np.asfortranarray(values(shape, dtype))):
            for axis, keepdims in ((axis, keepdims) for axis in axes for keepdims in (False, True)):
                check(getattr(to_device(a), name)(axis, keepdims=keepdims), getattr(a, name)(axis, keepdims=keepdims))
    with pytest.raises(ValueError, match="axis is 2"):
        getattr(to_device(values((2, 2))), name)(2)


def test_views_are_numpys_and_slices_take_no_memory():
    s = np.s_
    keys = {
        (9,): [s[2:7:2], 3, -1, s[::-2], [4, 0], s[:, None], s[5:2], np.arange(9) > 3],
        (6, 5): [
            1,
            s[:, -2],
            s[1:5:2, ::3],
            s[2, 3],
            s[::-1, 1:],
            s[[3, 3, 0]],
            s[:, [4, 1]],
            s[..., 1],
            s[[1, 2], 0],
            s[:, 3:3],
        ],
        (3, 4, 5): [1, s[1:], s[:, 2], s[..., 1:4], s[::2, 1:3, -1], s[[2, 0]], s[1, 2, 3]],
    }
    for shape, each in keys.items():
        for a in (values(shape), np.asfortranarray(values(shape))):
            for key in each:
                check(part := to_device(a).view[key], a[key])
                check(part.reshape(-1) + 1, a[key].reshape(-1) + 1)

    handle, a = clflow.Handle(), values((600, 40))
    whole = to_device(a, handle)
    before = handle.memory_usage()["live_bytes"]
    x, y = whole.view[::2, 1:30], whole.view[::2, 35]
    assert handle.memory_usage()["live_bytes"] == before
    assert_allclose(
        clflow.LinearRegression().fit(x, y).coef_, clflow.LinearRegression().fit(a[::2, 1:30], a[::2, 35]).coef_
    )
    check(x.T @ y, a[::2, 1:30].T @ a[::2, 35])
    with pytest.raises(IndexError):
        whole.view[600]
    with pytest.raises(IndexError, match="one list"):
        whole.view[[0], [0]]


def test_a_chain_stays_on_the_device(monkeypatch):
    a = values((50, 4))
    x = to_device(a)
    with monkeypatch.context() as patched:
        patched.delattr(DeviceArray, "__array__")
        patched.delattr(DeviceArray, "__iter__")
        z = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
        correlations = z.T @ z / (len(x) - 1)
    check(correlations, np.corrcoef(a.T))
    assert float(correlations.view[1, 1]) == pytest.approx(1)
    assert 0.99 < abs(correlations).max() <= 1.01 and not (x - x).sum()


def test_numpy_still_gives_its_own_values():
    a = values((4, 4), np.float32)
    d = to_device(a)
    uses = [
        lambda x: x[1],
        lambda x: a + x,
        lambda x: x + a,
        lambda x: x * np.float64(2),
        lambda x: x @ a,
        lambda x: a @ x,
    ]
    uses += [np.sum, np.mean, np.min, np.max, np.std, np.sqrt, lambda x: np.var(x, 0, ddof=1, keepdims=True)]
    for use in [*uses, lambda x: np.reshape(x, (2, 8)), lambda x: np.sum(x, 1, np.float64)]:
        assert type(use(d)) is type(use(a))
        assert_array_equal(use(d), use(a))
