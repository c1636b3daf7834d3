"""Makes the arrays that inputs.lua describes, with the same elements."""

import math
from typing import Any

import numpy

PERIOD, NOISE_BITS = 131071, 23


def scramble(x: Any, bits: int) -> Any:
    for multiplier in (1664525, 22695477, 1103515245):
        x = (x * multiplier + 12345) & ((1 << bits) - 1)
        x = x ^ (x >> (bits + 1) // 2)
    return x


def make(xp: Any, device: str, model: dict[str, Any]) -> Any:
    """A new array of the library `xp`."""
    size, dtype = math.prod(model["shape"]), getattr(xp, model["dtype"])
    # PyTorch's default device would do, but setting one slows every later call.
    place = {"device": device} if xp.__name__ == "torch" else {}
    if model["kind"] == "noise":
        share = (scramble(numpy.arange(PERIOD) + model["seed"] * PERIOD, NOISE_BITS) + 0.5) / (1 << NOISE_BITS)
        values = model["low"] + (model["high"] - model["low"]) * share ** model["power"]
        if "int" in model["dtype"]:
            values = numpy.floor(values).astype("int64")
        period = xp.asarray(xp.asarray(values, **place), dtype=dtype, **place)
        flat = xp.tile(period, (size // PERIOD + 1,))[:size]
    else:
        ranks = scramble(xp.arange(size, dtype=xp.int64, **place), model["bits"])
        low = 0 if model["kind"] == "indices" else model["low"]
        flat = xp.asarray(ranks, dtype=dtype, **place) * model["step"] + low
    return flat.reshape(model["shape"])
