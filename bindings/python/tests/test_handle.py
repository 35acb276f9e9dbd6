"""Queues, allocators, seeds, threads and processes."""

import gc
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clflow


@pytest.fixture
def queue():
    return cl.CommandQueue(cl.Context.from_int_ptr(clflow.default_handle().context_ptr))


def test_a_handle_owns_a_generator_that_its_seed_resets():
    def draw(handle):
        return np.asarray(clflow.random.uniform(0, 2**24, (2, 2), dtype=np.float32, handle=handle))

    handle = clflow.Handle(seed=5)
    first = draw(handle)
    assert not np.array_equal(draw(handle), first)
    handle.reseed(5)
    assert_array_equal(draw(handle), first)
    # Philox's first published words.
    assert_array_equal(draw(clflow.Handle()), [[0x6627E8, 0xE169C5], [0xBC57AC, 0x9B00DB]])
    assert np.std(np.asarray(clflow.random.normal(1, 3, 50_000))) == pytest.approx(3, abs=0.05)


def test_work_follows_the_callers_queue_and_waits_without_the_gil(queue, problem):
    handle, signal = clflow.Handle(queue=queue), cl.UserEvent(queue.context)
    x, y = (clflow.to_device(a, handle) for a in problem[:2])
    expected = clflow.LinearRegression().fit(x, y).coef_
    cl.enqueue_barrier(queue, [signal])
    with ThreadPoolExecutor(1) as pool:
        fitting = pool.submit(clflow.LinearRegression().fit, x, y)
        # If the fit held the GIL, this thread would never wake to open the way.
        threading.Event().wait(0.3)
        was_held = not fitting.done()
        signal.set_status(cl.command_execution_status.COMPLETE)
    assert was_held
    assert_array_equal(fitting.result().coef_, expected)


def test_the_allocator_serves_a_fit_once_and_gets_everything_back(queue, problem):
    class Owner:
        def __init__(self, nbytes):
            self.buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, nbytes)
            self.int_ptr = self.buffer.int_ptr
            live.add(self)

    live = weakref.WeakSet()
    handle = clflow.Handle(queue=queue, allocator=Owner)
    clflow.LinearRegression(handle=handle).fit(*problem[:2])
    count = len(live)
    clflow.LinearRegression(handle=handle).fit(*problem[:2])
    assert 0 < count == len(live) == handle.memory_usage()["allocations"]
    assert handle.memory_usage()["live_bytes"] == 0
    del handle
    gc.collect()
    assert len(live) == 0


def test_a_failing_allocator_is_a_memory_error():
    with pytest.raises(MemoryError, match="ZeroDivisionError"):
        clflow.to_device([1.0], clflow.Handle(allocator=lambda nbytes: nbytes / 0))


def test_threads_have_their_own_default_handles_and_share_arrays(problem):
    x, y, together = clflow.to_device(problem[0]), problem[1], threading.Barrier(4)

    def work(_):
        together.wait()
        return clflow.default_handle(), clflow.Ridge(handle=clflow.default_handle()).fit(x, y).coef_

    with ThreadPoolExecutor(4) as pool:
        handles, coefficients = zip(*pool.map(work, range(4)), strict=True)
    assert len(set(handles)) == 4 and {handle.context_ptr for handle in handles} == {x.handle.context_ptr}
    assert_allclose(coefficients, [clflow.Ridge().fit(x, y).coef_] * 4)


def test_float64_passes_over_a_default_device_that_lacks_it(problem, monkeypatch):
    class WithoutF64:
        supports_f64 = False

        def __getattr__(self, name):
            raise LookupError("the default device was used")

    x, y = (a.astype("float64") for a in problem[:2])
    expected = clflow.Ridge().fit(x, y).predict(x)
    monkeypatch.setattr(clflow.default_handle(), "_opened", WithoutF64())
    assert_allclose(clflow.Ridge().fit(x.tolist(), y).predict(x), expected)
    assert_allclose(clflow.linalg.matmul(x.T, x), x.T @ x, atol=1e-9)
    assert clflow.to_device(x).handle is not clflow.default_handle()
    with pytest.raises(LookupError, match="default device"):
        clflow.random.normal(size=3, dtype="float32")


def test_check_passes_and_prints_as_a_bug_report():
    report = clflow.check()
    assert report["passed"] and len(report["outcomes"]) > 40, report
    assert clflow.default_handle().device in str(report) and "checks passed" in str(report)


FORKS = """
import os, sys, clflow

def in_child(work):
    if os.fork() == 0:
        try:
            print(work())
        except RuntimeError as error:
            print("refused" if "fork" in str(error) else error)
        sys.exit()
    assert os.wait()[1] == 0

fit = lambda: clflow.LinearRegression().fit([[1], [2]], [2, 4])
in_child(lambda: round(fit().coef_[0]))
model, x = fit(), clflow.to_device([[1.0]])
for work in (fit, clflow.Handle, lambda: model.predict([[3]]), lambda: x[0], x.handle.synchronize):
    in_child(work)
print(round(model.predict([[3]])[0]))
"""


def test_a_child_forked_after_first_use_gets_an_error_and_exits_and_one_forked_before_works():
    finished = subprocess.run([sys.executable, "-c", FORKS], capture_output=True, text=True, timeout=300)
    assert finished.stdout.split() == ["2", *["refused"] * 5, "6"], finished.stderr
