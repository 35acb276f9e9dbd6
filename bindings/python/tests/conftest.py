import numpy as np
import pytest


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    return request.param


@pytest.fixture
def problem():
    """Features of unlike scales away from the origin, two targets, and weights."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((300, 6)) @ rng.standard_normal((6, 6)) * [1, 2, 3, 5, 8, 13] + 20
    return x, x @ rng.standard_normal((6, 2)) + rng.standard_normal((300, 2)), rng.uniform(0.1, 2, 300)
