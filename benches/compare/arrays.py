"""The peers' arrays: NumPy's on the CPU, and PyTorch's on the GPU."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np
from case import Array, Operand
from numpy.random import default_rng
from numpy.typing import NDArray


class Arrays:
    def __init__(self, device: str) -> None:
        self.device, self.is_gpu = device, device == "gpu"
        self.module: Any = importlib.import_module("torch" if self.is_gpu else "numpy")
        if self.is_gpu:
            self.module.backends.cuda.matmul.allow_tf32 = False
        self.reseed(0)

    def reseed(self, seed: int) -> None:
        self.generator: Any = self.module.Generator("cuda").manual_seed(seed) if self.is_gpu else default_rng(seed)

    def normal(self, *shape: int) -> Array:
        """Standard normal, in float64."""
        if self.is_gpu:
            return self.module.randn(shape, generator=self.generator, dtype=self.module.float64, device="cuda")
        return self.generator.standard_normal(shape)

    def uniform(self, *shape: int) -> Array:
        """From 0 up to 1, in float64."""
        if self.is_gpu:
            return self.module.rand(shape, generator=self.generator, dtype=self.module.float64, device="cuda")
        return self.generator.random(shape)

    def cast(self, array: Array, dtype: type[Any]) -> Array:
        return array.to(getattr(self.module, dtype.__name__)) if self.is_gpu else np.asarray(array, dtype)

    def by_columns(self, matrix: Array) -> Array:
        return matrix.T.contiguous().T if self.is_gpu else np.asfortranarray(matrix)

    def to_host(self, array: Array) -> Array:
        """A NumPy array with the same layout."""
        if not self.is_gpu:
            return array
        # A copy that does not block goes to pinned memory, which is faster and is reused.
        on_host = array.to("cpu", non_blocking=True)
        self.wait()
        return on_host.numpy()

    def adopt(self, array: NDArray[Any]) -> Array:
        return self.module.from_numpy(array).cuda() if self.is_gpu else array

    def make(self, operand: Operand, on_host: bool) -> Array:
        length = operand.rows * operand.cols
        if self.is_gpu and not on_host:
            values = self.adopt(operand.period).repeat(-(-length // len(operand.period)))[:length]
        else:
            values = np.resize(operand.period, length)
        if operand.diagonal is not None:
            values[:: operand.rows + 1] = operand.diagonal
        return values.reshape(operand.rows, -1) if operand.by_rows else values.reshape(operand.cols, -1).T

    def widen(self, array: Array) -> Array:
        return array.double() if self.is_gpu else np.asarray(array, dtype=np.float64)

    def wide_product(self, matrix: Array, column: Array) -> Array:
        """In float64, a part at a time so that no wide copy is large."""
        rows, cols = matrix.shape
        step, column = max(1, 2**24 // min(rows, cols)), self.widen(column)
        if rows >= cols:
            return self.module.concatenate([self.widen(matrix[i : i + step]) @ column for i in range(0, rows, step)])
        return sum(self.widen(matrix[:, j : j + step]) @ column[j : j + step] for j in range(0, cols, step))

    def probe(self, length: int) -> Array:
        """A column to multiply by, so that one product checks every entry of a matrix."""
        return self.adopt(np.random.default_rng(7).uniform(1, 2, (length, 1)) * (-1.0) ** np.arange(length)[:, None])

    def empty(self, like: Array, *shape: int) -> Array:
        return like.new_empty(shape) if self.is_gpu else np.empty(shape, like.dtype)

    def wait(self) -> None:
        if self.is_gpu:
            self.module.cuda.synchronize()

    def release(self) -> None:
        if self.is_gpu:
            self.module.cuda.empty_cache()
