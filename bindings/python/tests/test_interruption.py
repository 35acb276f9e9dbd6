"""Ctrl-C."""

import signal
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clflow


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    """A shell starts a background job with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_stops_a_fit_within_a_second_and_the_handle_still_works():
    rng = np.random.default_rng(0)
    # Singular values over ten decades take the longest way.
    x = rng.standard_normal((30_000, 400)) * np.geomspace(1, 1e-10, 400) @ np.linalg.qr(rng.random((400, 400)))[0]
    y, fit, sent = rng.standard_normal(30_000), clflow.LinearRegression(), []
    start = fit.fit(x, y) and time.monotonic()
    expected, whole = fit.fit(x, y).coef_, time.monotonic() - start

    def interrupt():
        sent.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)

    for round_, share in enumerate([0.05, 0.4]):
        threading.Timer(share * whole, interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            while len(sent) <= round_ or time.monotonic() - sent[-1] < 1:
                fit.fit(x, y)
        assert time.monotonic() - sent[-1] < 1
    assert_array_equal(fit.coef_, expected)
    assert_array_equal(fit.fit(x, y).coef_, expected)
