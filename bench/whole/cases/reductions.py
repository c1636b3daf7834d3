"""The peers' forms of reductions.lua."""

CASES = {
    "sum": lambda xp, a: a.sum().item(),
    "max": lambda xp, a: a.max().item(),
    "argmax": lambda xp, a: a.argmax().item(),
    "sum of each column": lambda xp, a: a.sum(0),
    "sum of each row": lambda xp, a: a.sum(1),
    "max of each column, int32": lambda xp, a: xp.amax(a, 0),
    "max of each row": lambda xp, a: xp.amax(a, 1),
    "argmax of each column": lambda xp, a: a.argmax(0),
    "argmax of each row": lambda xp, a: a.argmax(1),
    "mean of each column, float64": lambda xp, a: a.mean(0),
    "mean of each row, float16": lambda xp, a: a.mean(1),
    "sum of 4 long columns": lambda xp, a: a.sum(0),
    "max of rows of 4": lambda xp, a: xp.amax(a, 1),
    "mean of columns of 4": lambda xp, a: a.mean(0),
    "sum of 4 long rows": lambda xp, a: a.sum(1),
    "sum, transposed": lambda xp, a: a.T.sum().item(),
    "sum of each row, transposed": lambda xp, a: a.T.sum(1),
    "sum, cropped": lambda xp, a: a[5:-5, 5:-5].sum().item(),
    "sum of each row, cropped": lambda xp, a: a[5:-5, 5:-5].sum(1),
    "sum of rows of 100": lambda xp, a: a.sum(1),
    "sum of rows of 16": lambda xp, a: a.sum(1),
    # With an axis, even on a flat array, CuPy takes a path that is three times slower.
    "cumsum": {"PyTorch": lambda xp, a: a.cumsum(0), "CuPy": lambda xp, a: a.cumsum()},
    "cumsum of each row, int64": lambda xp, a: a.cumsum(1),
}
