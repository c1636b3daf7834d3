"""The peers' forms of statistics.lua."""

SUMS = {}


def top(k):
    def by_partition(xp, a):
        places = xp.argpartition(a, -k, axis=-1)[..., -k:]
        ranks = xp.argsort(-xp.take_along_axis(a, places, -1), axis=-1)
        return xp.take_along_axis(a, xp.take_along_axis(places, ranks, -1), -1)

    return {"PyTorch": lambda xp, a: a.topk(k).values, "CuPy": by_partition}


def odd(a):
    return a[:, : (a.shape[1] - 1) | 1]


def search(xp, a, sought):
    key = (len(a), str(a.dtype))
    if key not in SUMS:
        SUMS[key] = xp.asarray(xp.cumsum(a, 0, dtype=xp.float64) * (2000 / len(a)), dtype=a.dtype)
    return xp.searchsorted(SUMS[key], sought)


CASES = {
    "var": {"PyTorch": lambda xp, a: a.var(correction=0).item(), "CuPy": lambda xp, a: a.var().item()},
    "std of each row": {"PyTorch": lambda xp, a: a.std(1, correction=0), "CuPy": lambda xp, a: a.std(1)},
    "mean of each column, skipping NaN": lambda xp, a: xp.nanmean(a, 0),
    "median": lambda xp, a: xp.median(a).item(),
    "median of each row": {
        "PyTorch": lambda xp, a: odd(a).median(1).values,
        "CuPy": lambda xp, a: xp.median(odd(a), 1),
    },
    "cumprod of each row": lambda xp, a: xp.cumprod(a, 1),
    "allclose": lambda xp, a, b: int(bool(xp.allclose(a, b, atol=1))),
    "bincount with weights": lambda xp, a, w: xp.bincount(a, weights=w, minlength=1000),
    "top 100": top(100),
    "top 10 of each row": top(10),
    "unique with counts": lambda xp, a: xp.unique(a, return_counts=True)[1],
    "searchsorted": search,
}
