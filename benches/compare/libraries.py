"""The libraries whose factorisations are compared, each behind the same few names."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from arrays import Arrays
from case import Array

import clflow


@dataclass(frozen=True)
class Library:
    name: str
    works: Mapping[str, Callable[..., Any]]
    take: Callable[[Array], Any]
    """From one of the judge's arrays to its own."""
    give: Callable[[Any], Array]
    """And back."""
    wait: Callable[[Any], object]
    """For the results of a call."""


def numpy_like(linalg: Any, **others: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    names = ("cholesky", "solve", "eigh", "qr")
    works = {name: getattr(linalg, name) for name in names} | {"svd": partial(linalg.svd, full_matrices=False)}
    return works | {"lstsq": lambda a, b: linalg.lstsq(a, b)[0]} | others


def ours(name: str, handle: clflow.Handle, arrays: Arrays) -> Library:
    lu = partial(clflow.linalg.lu_factor, check_finite=False)
    return Library(
        name,
        numpy_like(clflow.linalg, lu=lu, matmul=clflow.linalg.matmul),
        lambda a: clflow.to_device(arrays.to_host(a), handle),
        lambda a: arrays.adopt(np.asarray(a)),
        lambda _: handle.synchronize(),
    )


def pytorch(torch: Any) -> Library:
    def lu(a: Array) -> Sequence[Array]:
        factors, pivots = torch.linalg.lu_factor(a)
        return factors, pivots - 1

    works = numpy_like(torch.linalg, lu=lu, matmul=torch.matmul)
    return Library("PyTorch", works, lambda a: a, lambda a: a, lambda _: torch.cuda.synchronize())


def cupy(torch: Any) -> Library:
    cp, scipy = importlib.import_module("cupy"), importlib.import_module("cupyx.scipy.linalg")
    works = numpy_like(cp.linalg, lu=partial(scipy.lu_factor, check_finite=False), matmul=cp.matmul)
    return Library("CuPy", works, cp.from_dlpack, torch.from_dlpack, lambda _: cp.cuda.Device().synchronize())


def jax(torch: Any) -> Library:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    module, jnp = importlib.import_module("jax"), importlib.import_module("jax.numpy")
    module.config.update("jax_enable_x64", True)
    module.config.update("jax_default_matmul_precision", "highest")
    lax = module.lax.linalg

    def svd(a: Array) -> Any:
        """cuSOLVER's gesvdp is its fastest for one matrix."""
        return lax.svd(a, full_matrices=False, algorithm=lax.SvdAlgorithm.POLAR if a.ndim == 2 else None)

    works = numpy_like(jnp.linalg, lu=lambda a: lax.lu(a)[:2], matmul=jnp.matmul, svd=svd)
    compiled = {name: module.jit(work) for name, work in works.items()}
    return Library("JAX", compiled, jnp.from_dlpack, torch.from_dlpack, module.block_until_ready)


def on_cpu() -> list[Library]:
    """NumPy has the stacks. SciPy has LU, and does not widen float32."""
    scipy = importlib.import_module("scipy.linalg")
    unchecked = {"check_finite": False}
    works: dict[str, Callable[..., Any]] = {
        "lu": partial(scipy.lu_factor, **unchecked),
        "qr": partial(scipy.qr, mode="economic", **unchecked),
        "svd": partial(scipy.svd, full_matrices=False, **unchecked),
        "lstsq": lambda a, b: scipy.lstsq(a, b, **unchecked)[0],
    }
    return [
        Library(name, own, lambda a: a, lambda a: a, lambda _: None)
        for name, own in (("NumPy", numpy_like(np.linalg, matmul=np.matmul)), ("SciPy", works))
    ]


def peers(arrays: Arrays) -> list[Library]:
    return [make(arrays.module) for make in (pytorch, cupy, jax)] if arrays.is_gpu else on_cpu()
