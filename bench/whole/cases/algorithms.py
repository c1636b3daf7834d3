"""The peers' forms of algorithms.lua."""

import functools


@functools.cache
def generator(xp):
    return xp.random.default_rng()


def single(xp):
    """What asks the older functions for float32, which NumPy's cannot give."""
    return {"dtype": "float32"} if xp.__name__ == "cupy" else {}


def bincount(bins):
    # bincount must also find the range, which cudalua's is given. The histograms are given it too.
    return {
        "all": lambda xp, a: xp.bincount(a, minlength=bins),
        "PyTorch histc": lambda xp, a: xp.histc(a if a.is_cuda else a.float(), bins, 0, bins),
        "CuPy histogram": lambda xp, a: xp.histogram(a, bins, (0, bins))[0],
    }


def integers(high, dtype):
    return {
        "PyTorch": lambda xp, a: xp.randint(1, high + 1, a.shape, dtype=getattr(xp, dtype), device=a.device),
        "CuPy": lambda xp, a: xp.random.randint(1, high + 1, a.shape, dtype),
        "CuPy Generator": lambda xp, a: generator(xp).integers(1, high + 1, a.shape, dtype=getattr(xp, dtype)),
    }


def product(xp, a, b):
    return a @ b


SORTED = {"PyTorch": lambda xp, a: a.sort()[0], "CuPy": lambda xp, a: xp.sort(a)}

CASES = {
    "filter, half kept": lambda xp, a: a[a > 0.5],
    "filter, 1% kept, int64": lambda xp, a: a[a > 9899],
    "take elements": {
        "all": lambda xp, a, places: a.take(places),
        "PyTorch a[places]": lambda xp, a, places: a[places],
    },
    "histogram of 10^6": {
        "PyTorch": lambda xp, a: xp.histc(a, 256, 0, 1),
        "CuPy": lambda xp, a: xp.histogram(a, 256, (0, 1))[0],
    },
    "bincount, 256 bins": bincount(256),
    "bincount, skewed, 10,000 bins": bincount(10000),
    "uniform draws": {
        "PyTorch": lambda xp, a: xp.rand_like(a),
        "CuPy": lambda xp, a: generator(xp).random(a.shape, dtype=xp.float32),
        "CuPy rand": lambda xp, a: xp.random.rand(len(a), **single(xp)),
    },
    "normal draws": {
        "PyTorch": lambda xp, a: xp.randn_like(a),
        "CuPy": lambda xp, a: generator(xp).standard_normal(a.shape, dtype=xp.float32),
        "CuPy randn": lambda xp, a: xp.random.randn(len(a), **single(xp)),
    },
    "integer draws": integers(1000, "int64"),
    "integer draws, int32": integers(6, "int32"),
    "sorted": SORTED,
    "sorted, int64": SORTED,
    "sorted, float64": SORTED,
    "argsort": lambda xp, a: a.argsort(),
    "sorted rows of 256": SORTED,
    "sorted rows of 1,000, int32": SORTED,
    "matmul": product,
    "a stack times one matrix": product,
    "two stacks, float16": product,
    # PyTorch has no such product on a GPU.
    "matmul, int32": {"CuPy": product},
}
