"""Fits of many kinds of data, timed through Python with default options, on each kernel variant."""

from __future__ import annotations

import math
import os
import re
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import datasets
import numpy as np
import reference
from arrays import Arrays
from case import PRECISIONS, Array, relative_error
from datasets import ILL_CONDITIONED, ORDINARY, Dataset
from measure import CPU_PAUSE_SECONDS
from results import Fit, fit_name

import clflow

EVERY_KIND, PLAIN_KINDS = ORDINARY + ILL_CONDITIONED, ORDINARY[:3]
GPU_SIZES = {
    (4_000_000, 64): EVERY_KIND,
    (1_000_000, 256): EVERY_KIND,
    (5_000, 16): ORDINARY,
    (100_000, 32): ORDINARY,
    (4_000_000, 7): PLAIN_KINDS,
    (4_000_000, 16): PLAIN_KINDS,
    (4_000_000, 71): PLAIN_KINDS,
    (100_000, 1024): PLAIN_KINDS,
    (1_000_000, 300): PLAIN_KINDS,
    (9_000_000, 60): PLAIN_KINDS[:1],
    (30_000, 24): PLAIN_KINDS,
    (1_000_000, 40): PLAIN_KINDS,
    (1_000_000, 128): PLAIN_KINDS,
    (200_000, 512): PLAIN_KINDS,
}
CPU_SIZES = {
    (1_000_000, 64): EVERY_KIND,
    (200_000, 256): EVERY_KIND,
    (5_000, 16): ORDINARY,
    (1_000_000, 7): PLAIN_KINDS,
    (300_000, 100): PLAIN_KINDS,
}
TOLERANCES = {"f32": 1e-6, "f64": 1e-12}
ROUNDS = 3
TURN_SECONDS = 0.012
"""A contender repeats its call for this long in each round."""
ENOUGH_SECONDS = {"gpu": 0.15, "cpu": 2.0}
"""One that has been timed for this long takes no more turns."""

Work = Callable[[], Any]


def open_variants(device: str) -> dict[str, clflow.Handle]:
    """A handle for each variant. A context reads CLFLOW_VARIANT when it is built."""
    os.environ.setdefault("CLFLOW_DEVICE", device)
    os.environ.pop("CLFLOW_VARIANT", None)
    handles = {"default": clflow.default_handle()}
    if device == "gpu":
        os.environ["CLFLOW_VARIANT"] = "portable-gpu"
        handles["portable"] = clflow.Handle()
        del os.environ["CLFLOW_VARIANT"]
    return handles


def our_fits(arrays: Arrays, data: Dataset, handles: dict[str, clflow.Handle]) -> dict[str, Work]:
    """Each variant has its own context, so on the GPU each needs its own copy of the data."""

    def fit(x: Array, y: Array, weights: Array) -> clflow.LinearRegression:
        return clflow.LinearRegression().fit(x, y, sample_weight=weights)

    def placed(a: Array, handle: clflow.Handle) -> Array:
        return clflow.to_device(a, handle) if arrays.is_gpu and a is not None else a

    on_host = [None if a is None else arrays.to_host(a) for a in (data.x, data.y, data.weights)]
    return {variant: partial(fit, *[placed(a, handle) for a in on_host]) for variant, handle in handles.items()}


def peer_fit(arrays: Arrays, data: Dataset) -> Array:
    """The centred normal equations in the data's type: by Cholesky, or by `eigh` if they are singular."""
    xp, x, y, weights = arrays.module, data.x, data.y, data.weights
    if weights is None:
        x, y = x - x.mean(0), y - y.mean(0)
    else:
        x, y = x - weights @ x / weights.sum(), y - weights @ y / weights.sum()
    left = x if weights is None else x * weights[:, None]
    gram, right = left.T @ x, left.T @ y
    if data.null_vector is not None:
        values, vectors = xp.linalg.eigh(gram)
        is_kept = values > values[-1] * xp.finfo(x.dtype).eps ** 0.5
        solution = vectors @ xp.where(is_kept, vectors.T @ right / values, 0)
    elif arrays.is_gpu:
        solution = xp.cholesky_solve(right[:, None], xp.linalg.cholesky_ex(gram)[0])[:, 0]
    else:
        from scipy.linalg import get_lapack_funcs

        solution = get_lapack_funcs("posv", [gram])(gram, right)[1]
    arrays.wait()
    return solution


def best_times(arrays: Arrays, works: dict[str, Work]) -> dict[str, float]:
    """Of single calls, each of which waits for its result. All are warm already."""
    times: dict[str, list[float]] = {name: [] for name in works}
    arrays.wait()
    for _ in range(ROUNDS):
        for name, work in works.items():
            if sum(times[name]) > ENOUGH_SECONDS[arrays.device]:
                continue
            time.sleep(0 if arrays.is_gpu else CPU_PAUSE_SECONDS)
            end = time.perf_counter() + TURN_SECONDS
            while (start := time.perf_counter()) < end:
                work()
                times[name].append(time.perf_counter() - start)
    return {name: min(each) for name, each in times.items()}


def error_of(arrays: Arrays, found: Array, expected: Array) -> float:
    """At most 1, which is also what NaN gives."""
    error = relative_error(arrays.widen(found), expected)
    return error if error < 1 else 1.0


def check(arrays: Arrays, data: Dataset, fit: Fit, work: Work, solve: Callable[[bool], tuple[Array, float]]) -> None:
    """Records the accuracy of a first call, and its fault if it has one."""
    try:
        model = work()
    except (MemoryError, RuntimeError, ValueError) as failure:
        fit.fault = f"{type(failure).__name__}: {failure}"
        return
    expected, doubt = solve(model.rank_ < fit.cols if data.is_rank_open else data.null_vector is not None)
    fit.digits, fit.error, fit.doubt = model.digits_, error_of(arrays, arrays.adopt(model.coef_), expected), doubt
    allowed = min(TOLERANCES[fit.precision], 10**-model.digits_) + doubt
    if math.isnan(model.digits_) or not fit.error <= allowed:
        fit.fault = f"wrong by {fit.error:.1e}, not {allowed:.1e}, with rank {model.rank_}"


def measure(arrays: Arrays, data: Dataset, fits: list[Fit], ours: dict[str, Work], plain: dict[str, Work]) -> None:
    """Fills in `fits`, which differ only in their variant. `plain` has the fits of independent data, if wanted."""
    solve = cache(partial(reference.solve, arrays, data))
    works: dict[str, Work] = {}
    for fit in fits:
        check(arrays, data, fit, ours[fit.variant], solve)
        if fit.error is not None:
            works[fit.variant] = ours[fit.variant]
            if plain:
                works[f"plain {fit.variant}"] = plain[fit.variant]
                plain[fit.variant]()
    peer_error = None
    if fits[0].kind in ORDINARY:
        works["peer"] = partial(peer_fit, arrays, data)
        peer_error = error_of(arrays, works["peer"](), solve(data.null_vector is not None)[0])

    best = best_times(arrays, works)
    for fit in fits:
        fit.seconds, fit.plain_seconds = best.get(fit.variant), best.get(f"plain {fit.variant}")
        if peer_error is not None:
            fit.peer = "PyTorch centred" if arrays.is_gpu else "NumPy centred"
            fit.peer_seconds, fit.peer_error = best["peer"], peer_error


def fits_of_size(
    arrays: Arrays, handles: dict[str, clflow.Handle], only: str, size: tuple[int, int], kinds: tuple[str, ...]
) -> Iterator[Fit]:
    @cache
    def plain(precision: str) -> dict[str, Work]:
        return our_fits(arrays, datasets.make(arrays, "independent", *size, PRECISIONS[precision]), handles)

    for kind in kinds:
        for precision, dtype in PRECISIONS.items():
            if kind == "ten-decades" and dtype is np.float32:
                continue
            fits = [Fit(kind, *size, precision, variant) for variant in handles]
            if not (fits := [fit for fit in fits if re.search(only, fit_name(fit))]):
                continue
            data = datasets.make(arrays, kind, *size, dtype)
            ours = our_fits(arrays, data, {fit.variant: handles[fit.variant] for fit in fits})
            is_relative = kind in ILL_CONDITIONED or (kind != "independent" and not arrays.is_gpu)
            measure(arrays, data, fits, ours, plain(precision) if is_relative else {})
            del data, ours
            yield from fits
    plain.cache_clear()


def fits(arrays: Arrays, handles: dict[str, clflow.Handle], only: str) -> Iterator[Fit]:
    """Those whose names match `only`, each as soon as it has been measured."""
    for size, kinds in (GPU_SIZES if arrays.is_gpu else CPU_SIZES).items():
        yield from fits_of_size(arrays, handles, only, size, kinds)
        arrays.release()
        for handle in handles.values():
            handle.free_cached_memory()
