"""Times cudalua's peers. Usage: peers.py GROUP. Prints the work, the peer and its seconds, with tabs between."""

import math
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

SIDE = 16384
SAXPY = """extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}"""

Report = Callable[..., None]


def reporter(peer: str, wait: Callable[[], object]) -> Report:
    def report(work: str, run: Callable[[], Any], repeats: int, want: float, find: Callable[[Any], Any] = float) -> None:
        """Checks the result, and prints the median time of one call, over rounds of `repeats` calls and a wait."""
        got = float(find(run()))
        assert math.isclose(got, want, rel_tol=0.03), (work, peer, got, want)
        times = []
        for _ in range(6):
            wait()
            start = time.perf_counter()
            for _ in range(repeats):
                run()
            wait()
            times.append((time.perf_counter() - start) / repeats)
        print(f"{work}\t{peer}\t{statistics.median(times[1:])}", flush=True)

    return report


def mean(array: Any) -> Any:
    return array.mean()


def import_numba() -> Any:
    import numpy

    numpy.row_stack = numpy.vstack  # Numba still asks for this name, which NumPy has dropped.
    warnings.simplefilter("ignore")
    from numba import cuda

    return cuda


def launch_cupy() -> None:
    import cupy
    import numpy

    report, kernel = reporter("CuPy", cupy.cuda.Device().synchronize), cupy.RawKernel(SAXPY, "saxpy")
    arguments = numpy.float32(1), cupy.ones(32, "float32"), cupy.zeros(32, "float32"), numpy.int32(32)
    report("launch", lambda: kernel((1,), (32,), arguments), 20000, 1, lambda _: arguments[2][31])


def launch_numba() -> None:
    import numpy

    cuda = import_numba()

    @cuda.jit
    def saxpy(a, x, y, n):
        i = cuda.grid(1)
        if i < n:
            y[i] = a * x[i] + y[i]

    x, y = (cuda.to_device(numpy.full(32, value, "float32")) for value in (1, 0))
    reporter("Numba", cuda.synchronize)("launch", lambda: saxpy[1, 32](1.0, x, y, 32), 2000, 1, lambda _: y[31])


def large_arrays(report: Report, uniform: Callable[[], Any], library: Any, copy: Callable[[Any], Any], bins: Any) -> None:
    a, b, size = uniform(), uniform(), SIDE * SIDE
    report("a + b", lambda: a + b, 10, 1, mean)
    report("sum", lambda: a.sum().item(), 10, size / 2)
    report("sum along rows", lambda: a.sum(1), 10, SIDE / 2, mean)
    report("sum along columns", lambda: a.sum(0), 10, SIDE / 2, mean)
    report("transposed copy", lambda: copy(a.T), 10, 0.5, mean)
    report("bincount", lambda: library.bincount(bins), 10, size, lambda counts: counts.sum())
    report("uniform draws", uniform, 10, 0.5, mean)


def arrays_torch() -> None:
    import torch

    report, bins = reporter("PyTorch", torch.cuda.synchronize), torch.randint(256, (SIDE * SIDE,), device="cuda").int()
    large_arrays(report, lambda: torch.rand(SIDE, SIDE, device="cuda"), torch, torch.Tensor.contiguous, bins)
    # bincount must also find the range, which cudalua's is given. histc is given it too.
    report("bincount", lambda: torch.histc(bins, 256, 0, 256), 10, SIDE * SIDE, lambda counts: counts.sum())
    flat = torch.rand(SIDE * SIDE, device="cuda")
    report("cumsum", lambda: flat.cumsum(0), 10, SIDE * SIDE / 2, lambda sums: sums[-1])
    part = flat[: 1 << 26]
    report("sorted", lambda: part.sort()[0], 10, 0.25, lambda values: values[1 << 24])


def arrays_cupy() -> None:
    import cupy

    report, bins = reporter("CuPy", cupy.cuda.Device().synchronize), cupy.random.randint(0, 256, SIDE * SIDE, "int32")

    def uniform() -> Any:
        return cupy.random.rand(SIDE, SIDE, dtype="float32")

    generator = cupy.random.default_rng()
    report("uniform draws", lambda: generator.random((SIDE, SIDE), dtype="float32"), 10, 0.5, mean)

    def formula(x: Any, y: Any, z: Any) -> Any:
        return cupy.sqrt(x * x + y * y) * 2 + z

    large_arrays(report, uniform, cupy, cupy.ascontiguousarray, bins)
    x, y, z, fused = uniform(), uniform(), uniform(), cupy.fuse(formula)
    report("bincount", lambda: cupy.histogram(bins, 256, (0, 256))[0], 10, SIDE * SIDE, lambda counts: counts.sum())
    # With an axis, even on a flat array, cumsum takes a path that is three times slower.
    report("cumsum", lambda: x.cumsum(), 10, SIDE * SIDE / 2, lambda sums: sums[-1])
    report("fused formula", lambda: fused(x, y, z), 10, 2.03, mean)
    report("sorted", lambda: cupy.sort(x.reshape(-1)[: 1 << 26]), 10, 0.25, lambda values: values[1 << 24])


def arrays_numba() -> None:
    cuda = import_numba()
    import cupy
    import numba

    @numba.vectorize(["float32(float32, float32, float32)"], target="cuda")
    def fused(x, y, z):
        return math.sqrt(x * x + y * y) * numba.float32(2) + z

    report, add_up = reporter("Numba", cuda.synchronize), cuda.reduce(lambda x, y: x + y)
    x, y, z, out = (cuda.as_cuda_array(cupy.random.rand(SIDE * SIDE, dtype="float32")) for _ in range(4))
    report("fused formula", lambda: fused(x, y, z, out=out), 10, 2.03, lambda _: cupy.asarray(out).mean())
    report("reduce", lambda: add_up(x), 10, SIDE * SIDE / 2)


def kernels_numba() -> None:
    cuda = import_numba()
    import cupy
    from numba import float32

    @cuda.jit
    def saxpy(y, x, a, n):
        i = cuda.grid(1)
        if i < n:
            y[i] = a * x[i] + float32(1)

    @cuda.jit
    def stencil(out, u, n):
        x, y = cuda.grid(2)
        if 0 < x < n - 1 and 0 < y < n - 1:
            out[y, x] = float32(0.2) * (u[y, x] + u[y, x - 1] + u[y, x + 1] + u[y - 1, x] + u[y + 1, x])

    @cuda.jit
    def product(out, a, n):
        left, right = cuda.shared.array((16, 16), float32), cuda.shared.array((16, 16), float32)
        tx, ty, total, (x, y) = cuda.threadIdx.x, cuda.threadIdx.y, float32(0), cuda.grid(2)
        for base in range(0, n, 16):
            left[ty, tx], right[ty, tx] = a[y, base + tx], a[base + ty, x]
            cuda.syncthreads()
            for k in range(16):
                total += left[ty, k] * right[k, tx]
            cuda.syncthreads()
        out[y, x] = total

    @cuda.jit
    def mandelbrot(out, pixel, _):
        x, y = cuda.grid(2)
        re, im, cx, cy, i = 0.0, 0.0, x * pixel - 2, y * pixel - 1.5, 0
        while i < 256 and re * re + im * im < 4:
            re, im, i = re * re - im * im + cx, 2 * re * im + cy, i + 1
        out[y, x] = i

    report = reporter("Numba", cuda.synchronize)
    large, small = (cupy.random.rand(side, side, dtype="float32") for side in (SIDE, 4096))
    for kernel, grid, block, like, arguments, want in [
        (saxpy, 1 << 20, 256, large.ravel(), (large.ravel(), cupy.float32(2), 1 << 28), 2),
        (stencil, (512, 2048), (32, 8), large, (large, SIDE), 0.5),
        (product, (256, 256), (16, 16), small, (small, 4096), 1024),
        (mandelbrot, (128, 512), (32, 8), small, (3 / 4096, 4096), 47.5),
    ]:
        out = cupy.zeros_like(like)
        given = [cuda.as_cuda_array(x, sync=False) if isinstance(x, cupy.ndarray) else x for x in (out, *arguments)]
        report(kernel.__name__, lambda: kernel[grid, block](*given), 5, want, lambda _: out.mean())


def first_cupy() -> None:
    import cupy

    out = cupy.zeros(32, "float32")
    cupy.RawKernel('extern "C" __global__ void k(float *a) { a[threadIdx.x] = 42; }', "k")((1,), (32,), (out,))
    print(out[31], flush=True)


def first_numba() -> None:
    cuda = import_numba()

    @cuda.jit(cache=True)
    def fill(values):
        values[cuda.grid(1)] = 42

    out = cuda.device_array(32, "float32")
    fill[1, 32](out)
    print(out[31], flush=True)


def twenty_operations(xp: Any) -> None:
    """The operations of twenty_operations.lua."""
    a = xp.arange(1, 1025, dtype="float32")
    grid, whole = a.reshape(32, 32), a.astype("int32")

    def check(got: Any, want: float) -> None:
        assert math.isclose(got.item(), want, rel_tol=1e-5), (got, want)

    check(whole[8], 9)
    check((a + a)[8], 18)
    check((a * 3)[8], 27)
    check((a / a)[8], 1)
    check((whole % 7)[8], 2)
    check(xp.sqrt(a)[8], 3)
    check(xp.log(a)[8], math.log(9))
    check(xp.where(a > 5, a, 0)[8], 9)
    check((grid - grid[0])[1, 8], 32)
    check(grid.T.copy()[0, 1], 33)
    check(a.sum(), 524800)
    check(a.max(), 1024)
    check(a.argmax(), 1023)
    check(grid.sum(0)[0], 15904)
    check(grid.mean(1)[0], 16.5)
    check(a.cumsum()[8], 45)
    check(xp.sort(a[::-1])[8], 9)
    check(a.take(whole[:16])[8], 10)
    check(a[a > 5][0], 6)
    check(xp.bincount(whole)[8], 1)
    print(42, flush=True)


def twenty_cupy() -> None:
    import cupy

    twenty_operations(cupy)


GROUPS = {
    "launch": [launch_cupy, launch_numba],
    "arrays": [arrays_torch, arrays_cupy, arrays_numba],
    "kernels": [kernels_numba],
    "first-CuPy": [first_cupy],
    "first-Numba": [first_numba],
    "twenty-CuPy": [twenty_cupy],
}

for measure in GROUPS[sys.argv[1]]:
    try:
        measure()
    except Exception as problem:  # A peer that is missing or broken only loses its own column.
        print(f"{measure.__name__} is left out: {problem!r}", file=sys.stderr)
