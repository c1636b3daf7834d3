"""Times cudalua's peers. Usage: peers.py GROUP. Prints a name, a tab and seconds for each peer that is installed."""

import statistics
import sys
import time
from collections.abc import Callable

SAXPY = """extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}"""


def report(name: str, run: Callable[[], object], wait: Callable[[], object], repeats: int) -> None:
    """Prints the median time of one call, over rounds of `repeats` calls and a wait."""
    times = []
    for _ in range(8):
        wait()
        start = time.perf_counter()
        for _ in range(repeats):
            run()
        wait()
        times.append((time.perf_counter() - start) / repeats)
    print(f"{name}\t{statistics.median(times[1:])}")


def launch_cupy() -> None:
    import cupy
    import numpy

    kernel = cupy.RawKernel(SAXPY, "saxpy")
    x, y = cupy.ones(32, "float32"), cupy.zeros(32, "float32")
    a, n = numpy.float32(1), numpy.int32(32)
    report("CuPy", lambda: kernel((1,), (32,), (a, x, y, n)), cupy.cuda.Device().synchronize, 20000)
    assert y[31] == 8 * 20000


GROUPS = {"launch": [launch_cupy]}

for measure in GROUPS[sys.argv[1]]:
    try:
        measure()
    except ImportError as missing:
        print(f"{measure.__name__} is left out: {missing}", file=sys.stderr)
