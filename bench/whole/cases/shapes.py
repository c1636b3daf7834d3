"""The peers' forms of shapes.lua."""


def roll(xp, a):
    return xp.roll(a, 1, 1)


def assign_through_mask(xp, a):
    a[a < 0.5] = 0
    return a


def assign_to_rows(xp, a, b, rows):
    a[rows] = b
    return a


CASES = {
    "concatenate columns": lambda xp, a, b: xp.concatenate((a, b), 1),
    "stack channels": lambda xp, *channels: xp.stack(channels, -1),
    "roll": roll,
    "roll, small": roll,
    "repeated": {"PyTorch": lambda xp, a: a.repeat_interleave(3), "CuPy": lambda xp, a: a.repeat(3)},
    "tril": lambda xp, a: xp.tril(a),
    "pad, reflect": {
        "PyTorch": lambda xp, a: xp.nn.functional.pad(a[None], (3, 3, 3, 3), "reflect")[0],
        "CuPy": lambda xp, a: xp.pad(a, 3, "reflect"),
    },
    "take columns": {
        "all": lambda xp, a, columns: a[:, columns],
        "PyTorch index_select": lambda xp, a, columns: a.index_select(1, columns),
        "CuPy take": lambda xp, a, columns: a.take(columns, 1),
    },
    "take_along": {
        "PyTorch": lambda xp, a, places: a.gather(1, places.expand(a.shape).contiguous()),
        "CuPy": lambda xp, a, places: xp.take_along_axis(a, xp.broadcast_to(places, a.shape).copy(), 1),
    },
    "nonzero of a matrix": lambda xp, a: xp.argwhere(a >= 0),
    "assign through a mask": assign_through_mask,
    "assign to rows": assign_to_rows,
}
