"""Where work runs, how it allocates and how it draws random numbers."""

from __future__ import annotations

import functools
import operator
import os
import threading
from collections.abc import Callable
from typing import Any, Protocol

from . import _native, _pickles


class OpenCLObject(Protocol):
    """A wrapper that shows its OpenCL handle, as PyOpenCL's do."""

    @property
    def int_ptr(self) -> int: ...


class Handle:
    """A device, a queue on it, an allocator and a random generator. Any thread may use it.

    Parameters
    ----------
    device : str or int, optional
        "cpu", "gpu", an index or part of a name. By default CLFLOW_DEVICE, or else the best device.
    seed : int
        Of `clflow.random`, from 0 up to 2**64.
    queue : pyopencl.CommandQueue, or the address of a cl_command_queue, optional
        An in-order queue of your own for all of the work, in place of `device`.
    allocator : callable, optional
        Takes a number of bytes and returns a buffer of the handle's context with an `int_ptr`, as PyOpenCL's allocators
        and pools do. The buffer is dropped once the device has finished with it.

    A copy of a handle is the same handle. A pickle keeps only its device and its seed, and opens that on first use.
    """

    def __init__(
        self,
        device: str | int | None = None,
        seed: int = 0,
        *,
        queue: OpenCLObject | int | None = None,
        allocator: Callable[[int], OpenCLObject] | None = None,
    ) -> None:
        if queue is not None and device is not None:
            raise ValueError("a queue has its own device; give one or the other")
        if not isinstance(device, str | int | None):
            raise TypeError(f"the device is {device!r}, but must be a name or an index")
        if allocator is not None and not callable(allocator):
            raise TypeError(f"the allocator is {allocator!r}, but must be callable")
        address = None if queue is None else operator.index(getattr(queue, "int_ptr", queue))  # type: ignore[arg-type]
        self._selector = None if device is None else str(device)
        self._opened: _native.Queue | None = _native.Queue(self._selector, address, allocator)
        if queue is not None:
            self._selector = self.device
        self.reseed(seed)

    @property
    def _queue(self) -> _native.Queue:
        if self._opened is None:
            queue = _native.Queue(self._selector, None, None)
            queue.reseed(self._seed)
            # Of two threads that race here, both must end with the same one.
            self._opened = self.__dict__.setdefault("_first_opened", queue)
        return self._opened

    @property
    def device(self) -> str:
        """The device's name."""
        return self._queue.device_name

    @property
    def context_ptr(self) -> int:
        """The address of the cl_context, as `pyopencl.Context.from_int_ptr` takes it."""
        return self._queue.context_address

    def reseed(self, seed: int) -> None:
        """Starts the random numbers again from `seed`."""
        if not 0 <= (seed := operator.index(seed)) < 2**64:
            raise ValueError(f"the seed is {seed}, but must be from 0 up to 2**64")
        self._queue.reseed(seed)
        self._seed: int = seed

    def synchronize(self) -> None:
        """Waits for all of the work so far."""
        self._queue.synchronize()

    def memory_usage(self) -> dict[str, int]:
        """The device memory's `live_bytes`, `pending_bytes`, `peak_bytes` and `cached_bytes`, and its `allocations`."""
        return self._queue.memory_usage()

    def free_cached_memory(self) -> None:
        """Gives back the memory that is kept for reuse."""
        self._queue.free_cached_memory()

    def __repr__(self) -> str:
        return f"Handle(device={self._selector!r}, seed={self._seed})"

    def __copy__(self) -> Handle:
        return self

    def __deepcopy__(self, memo: object) -> Handle:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return _pickles.stamped(device=self._selector, seed=self._seed)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = _pickles.opened(state)
        self._selector, self._seed, self._opened = state["device"], state["seed"], None


_threads = threading.local()
_first_use = threading.Lock()


@functools.cache
def _shared_queue(for_f64: bool) -> _native.Queue:
    return _native.Queue.for_f64() if for_f64 else _native.Queue(None, None, None)


def _own_handle(for_f64: bool) -> Handle:
    handles: dict[bool, Handle] = vars(_threads).setdefault("handles", {})
    if for_f64 not in handles:
        with _first_use:
            queue = _shared_queue(for_f64).sibling()
        handle = handles[for_f64] = Handle.__new__(Handle)
        handle._selector, handle._seed, handle._opened = queue.device_name if for_f64 else None, 0, queue
    return handles[for_f64]


def default_handle() -> Handle:
    """The calling thread's own handle, with a seed of 0. Those of all threads share their kernels and their arrays."""
    return _own_handle(False)


def default_f64_handle() -> Handle:
    """The default handle, or if its device lacks float64, the thread's handle on the best device that has it."""
    return _own_handle(not default_handle()._queue.supports_f64)


def _unlock_in_child() -> None:
    """The thread that held the lock is not there to release it."""
    global _first_use
    _first_use = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_in_child)
