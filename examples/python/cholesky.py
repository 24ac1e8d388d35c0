"""A tiled Cholesky factorisation, with NumPy on the cores and CuPy on the GPUs."""

import argparse
import importlib.util
import os
import sys
import time

# Yoke gives each core a task, so the BLAS should start no threads of its own.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from numpy.typing import NDArray

import yoke

if importlib.util.find_spec("cupy"):
    from cupy import cublas
    from cupyx import empty_pinned
    from cupyx.scipy.linalg import solve_triangular

Array = NDArray[np.float64]
Place = tuple[int, int]


# NumPy passes a call with CuPy's arrays on to CuPy, so this function serves both devices.
@yoke.codelet(on="any", pure=True)
def potrf(a: yoke.InOut) -> None:
    a[...] = np.linalg.cholesky(a)


@yoke.codelet(pure=True)
def trsm(diagonal: yoke.In, b: yoke.InOut) -> None:
    b[...] = np.linalg.solve(diagonal, b.T).T


@trsm.cuda
def _(diagonal: yoke.In, b: yoke.InOut) -> None:
    b[...] = solve_triangular(diagonal, b.T, lower=True, overwrite_b=True).T


@yoke.codelet(pure=True)
def syrk(a: yoke.In, c: yoke.InOut) -> None:
    c -= np.tril(a @ a.T)


@syrk.cuda
def _(a: yoke.In, c: yoke.InOut) -> None:
    cublas.syrk("N", a, out=c, alpha=-1, beta=1, lower=True)


@yoke.codelet(pure=True, flops=lambda a, b, c: 2 * a.size * b.shape[0])
def gemm(a: yoke.In, b: yoke.In, c: yoke.InOut) -> None:
    c -= a @ b.T


# The CPU's body would do here too, but this one needs no temporary.
@gemm.cuda
def _(a: yoke.In, b: yoke.In, c: yoke.InOut) -> None:
    cublas.gemm("N", "T", a, b, out=c, alpha=-1, beta=1)


def factor(rt: yoke.Runtime, tiles: dict[Place, yoke.Data], count: int) -> None:
    for k in range(count):
        rt.submit(potrf, tiles[k, k])
        for i in range(k + 1, count):
            rt.submit(trsm, tiles[k, k], tiles[i, k])
        for i in range(k + 1, count):
            rt.submit(syrk, tiles[i, k], tiles[i, i])
            for j in range(k + 1, i):
                rt.submit(gemm, tiles[i, k], tiles[j, k], tiles[i, j])


def fill(matrix: dict[Place, Array], u: list[Array]) -> None:
    """Makes it I + u uᵀ, which is positive definite."""
    for (i, j), tile in matrix.items():
        np.multiply.outer(u[i], u[j], out=tile)
        if i == j:
            np.fill_diagonal(tile, tile.diagonal() + 1)


def is_factor(matrix: dict[Place, Array], u: list[Array]) -> bool:
    """Compares L Lᵀ x with (I + u uᵀ) x, for a random x."""
    random, count = np.random.default_rng(1), len(u)
    x = [random.random(len(piece)) for piece in u]
    y = [sum(x[i] @ matrix[i, j] for i in range(j, count)) for j in range(count)]
    product = [sum(matrix[i, j] @ y[j] for j in range(i + 1)) for i in range(count)]
    all_x, all_u = np.hstack(x), np.hstack(u)
    return np.allclose(np.hstack(product), all_x + all_u * (all_u @ all_x), rtol=1e-9, atol=0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("n", type=int, nargs="?", default=2048, help="the matrix's order")
    parser.add_argument("tile", type=int, nargs="?", default=256, help="a tile's order")
    parser.add_argument("repeats", type=int, nargs="?", default=1, help="the last is timed")
    options = parser.parse_args()
    if min(options.n, options.tile, options.repeats) < 1:
        parser.error("each number must be at least 1")
    cuts = range(options.tile, options.n, options.tile)
    u = np.split(np.random.default_rng(0).random(options.n), cuts)

    with yoke.Runtime() as rt:
        # Each tile on or below the diagonal is an array of its own, as cuBLAS wants it. A GPU
        # copies pinned memory fastest.
        has_card = any(gpu.device.startswith("cuda") for gpu in rt.stats().gpus)
        empty = empty_pinned if has_card and "cupy" in sys.modules else np.empty
        matrix = {
            (i, j): empty((len(u[i]), len(u[j]))) for i in range(len(u)) for j in range(i + 1)
        }
        tiles = {place: rt.manage(tile) for place, tile in matrix.items()}
        for _ in range(options.repeats):
            fill(matrix, u)
            start = time.perf_counter()
            factor(rt, tiles, len(u))
            rt.wait()
            seconds = time.perf_counter() - start

    print(rt.stats())
    print(f"tflops: {options.n**3 / 3 / seconds / 1e12:.4g}")
    is_right = is_factor(matrix, u)
    print("result:", "correct" if is_right else "wrong")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
