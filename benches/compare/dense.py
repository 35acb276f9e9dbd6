"""gemm, potrf and syevd, beside cuBLAS and cuSOLVER, or OpenBLAS and LAPACK, and CLBlast."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from arrays import Arrays
from case import Array, Call, Case, Judge, Operand, Peer, Remote, epsilon, noise, relative_error

LAYOUTS = list(itertools.product((False, True), repeat=2))
"""Whether A and B lie by rows."""


def products(arrays: Arrays, dtype: type[Any]) -> Iterator[Case]:
    def multiply(a: Array, b: Array) -> Call:
        c = arrays.empty(a, a.shape[0], b.shape[1])
        return lambda: [arrays.module.matmul(a, b, out=c)]

    def make_judge(a: Array, b: Array) -> Judge:
        probe = arrays.probe(b.shape[1])
        expected = arrays.wide_product(a, arrays.wide_product(b, probe))
        return lambda results: relative_error(arrays.wide_product(results[0], probe), expected)

    def layouts(label: str, m: int, n: int, k: int, peers: Sequence[Peer], engine: str = "clflow") -> Iterator[Case]:
        for a_by_rows, b_by_rows in LAYOUTS:
            operands = [Operand(noise(dtype), m, k, a_by_rows), Operand(noise(dtype, 1), k, n, b_by_rows)]
            detail, tolerance = "NT"[a_by_rows] + "NT"[b_by_rows], epsilon(dtype) * (8 + k**0.5)
            yield Case(label, detail, Remote(engine, "gemm"), operands, peers, make_judge, tolerance)

    clblast = Remote("clblast", "gemm")
    if arrays.is_gpu:
        for n in (4096, 8192):
            yield from layouts(f"gemm {n}", n, n, n, [Peer("cuBLAS", multiply)])
        yield from layouts("gemm 4096, portable", 4096, 4096, 4096, [Peer("CLBlast", clblast)], "portable")
    else:
        peers = [Peer("OpenBLAS", multiply), Peer("CLBlast", clblast)]
        yield from layouts("gemm 2048", 2048, 2048, 2048, peers)

    awkward = [Peer("cuBLAS" if arrays.is_gpu else "OpenBLAS", multiply)]
    yield from layouts("gemm 4097", 4097, 4097, 4097, awkward)
    yield from layouts("gemm 64×64, k = 10⁷", 64, 64, 10**7, awkward)
    yield from layouts("gemm 10⁶×8, k = 64", 10**6, 8, 64, awkward)
    yield from layouts("gemm 256", 256, 256, 256, awkward)


def factorisations(arrays: Arrays, dtype: type[Any]) -> Iterator[Case]:
    """Only the lower triangle counts. On the CPU the peer is SciPy's LAPACK, since NumPy's would widen f32."""
    xp = arrays.module

    def lapack(name: str, a: Array, **options: int) -> Call:
        from scipy.linalg import get_lapack_funcs

        (routine,) = get_lapack_funcs([name], [a])
        return lambda: routine(a, lower=1, **options)[:-1]

    def potrf(a: Array) -> Call:
        return (lambda: xp.linalg.cholesky_ex(a)[:1]) if arrays.is_gpu else lapack("potrf", a, clean=0)

    def syevd(a: Array) -> Call:
        return (lambda: xp.linalg.eigh(a)) if arrays.is_gpu else lapack("syevd", a)

    def probed(a: Array) -> tuple[Array, Array]:
        probe = arrays.probe(len(a))
        return probe, arrays.wide_product(xp.tril(a) + xp.tril(a, -1).T, probe)

    def judge_factor(a: Array) -> Judge:
        probe, expected = probed(a)

        def judge(results: Sequence[Array]) -> float:
            factor = arrays.widen(xp.tril(results[0]))
            return relative_error(factor @ (factor.T @ probe), expected)

        return judge

    def judge_eigenpairs(a: Array) -> Judge:
        probe, expected = probed(a)

        def judge(results: Sequence[Array]) -> float:
            values, vectors = map(arrays.widen, results)
            along = vectors.T @ probe
            return relative_error(vectors @ (values.reshape(-1, 1) * along), expected) + relative_error(
                vectors @ along, probe
            )

        return judge

    peer = "cuSOLVER" if arrays.is_gpu else "LAPACK"
    for n in (1024, 4096, 8192) if arrays.is_gpu else (2048,):
        # The eigenvalues of symmetric noise lie within about 2√n.
        matrix = Operand(noise(dtype), n, n, by_rows=False, diagonal=4 * n**0.5)
        peers, tolerance = [Peer(peer, potrf)], epsilon(dtype) * n**0.5
        yield Case(f"potrf {n}", "lower", Remote("clflow", "potrf"), [matrix], peers, judge_factor, tolerance)
    for n in (256, 1024, 4096) if arrays.is_gpu else (1024,):
        matrix, peers = Operand(noise(dtype), n, n, by_rows=False), [Peer(peer, syevd, 1e-2)]
        yield Case(
            f"syevd {n}", "lower", Remote("clflow", "syevd"), [matrix], peers, judge_eigenpairs, epsilon(dtype) * n
        )
