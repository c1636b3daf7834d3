"""The peers' forms of layouts.lua."""


def add(xp, a, b):
    return a + b


def differences(xp, a):
    return a[1:] - a[:-1]


def permuted(*axes):
    return {"PyTorch": lambda xp, a: a.permute(axes).contiguous(), "CuPy": lambda xp, a: a.transpose(axes).copy()}


def cast(dtype):
    return {"PyTorch": lambda xp, a: a.to(getattr(xp, dtype)), "CuPy": lambda xp, a: a.astype(dtype)}


def fill(xp, a):
    a.fill(3)
    return a


CASES = {
    "a + b": add,
    "a + b, bfloat16": {"PyTorch": add},
    "a * 2, float16": lambda xp, a: a * 2,
    "a / b, float64": lambda xp, a, b: a / b,
    "a % 7, int32": lambda xp, a: a % 7,
    "exp(a)": lambda xp, a: xp.exp(a),
    "a > b": lambda xp, a, b: a > b,
    "where(a > b, a, b)": lambda xp, a, b: xp.where(a > b, a, b),
    "a + row": add,
    "column + row": add,
    "a + bias, 4 axes, float16": add,
    "a + row of 3": add,
    "crop * 2": lambda xp, a: a[5:-5, 5:-5] * 2,
    "crop of an image, uint8": {
        "PyTorch": lambda xp, a: a[5:-5, 5:-5].contiguous(),
        "CuPy": lambda xp, a: a[5:-5, 5:-5].copy(),
    },
    "transposed copy": permuted(1, 0),
    "channels first": permuted(2, 0, 1),
    "middle axes swapped, float16": permuted(0, 2, 1, 3),
    "float32 to float16": cast("float16"),
    "uint8 to float32": cast("float32"),
    "fill": {"PyTorch": lambda xp, a: a.fill_(3), "CuPy": fill},
    "fill a crop, int16": {
        "PyTorch": lambda xp, a: a[5:-5, 5:-5].fill_(3),
        "CuPy": lambda xp, a: fill(xp, a[5:-5, 5:-5]),
    },
    "take rows": {
        "all": lambda xp, a, rows: a[rows],
        "PyTorch index_select": lambda xp, a, rows: a.index_select(0, rows),
        "CuPy take": lambda xp, a, rows: a.take(rows, axis=0),
    },
    "differences": differences,
    "differences, float64": differences,
    "differences, uint8": differences,
    "every other element * 2": lambda xp, a: a[1::2] * 2,
}
