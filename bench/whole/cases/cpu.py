"""NumPy's forms of cpu.lua."""

CASES = {
    "cpu a + b": lambda xp, a, b: a + b,
    "cpu a * 2, int32": lambda xp, a: a * 2,
    "cpu a*b + c": lambda xp, a, b, c: a * b + c,
    "cpu exp(a)": lambda xp, a: xp.exp(a),
    "cpu a + row": lambda xp, a, row: a + row,
    "cpu uint8 to float32": lambda xp, a: a.astype("float32"),
    "cpu transposed copy": lambda xp, a: a.T.copy(),
    "cpu sum": lambda xp, a: a.sum().item(),
    "cpu max": lambda xp, a: a.max().item(),
    "cpu argmax": lambda xp, a: a.argmax().item(),
    "cpu sum of each column": lambda xp, a: a.sum(0),
    "cpu mean of each row": lambda xp, a: a.mean(1),
    "cpu cumsum": lambda xp, a: a.cumsum(),
    "cpu sorted": lambda xp, a: xp.sort(a),
    "cpu sorted rows, int32": lambda xp, a: xp.sort(a),
    "cpu argsort": lambda xp, a: a.argsort(),
    "cpu filter": lambda xp, a: a[a > 0.5],
    "cpu take": lambda xp, a, places: a.take(places),
    "cpu matmul": lambda xp, a, b: a @ b,
    "cpu matrix times vector": lambda xp, a, v: a @ v,
}
