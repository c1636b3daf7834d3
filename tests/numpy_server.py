"""Usage: python3 numpy_server.py FOLDER. Evaluates expressions for numpy.lua, one request to a line."""

import json
import sys
import warnings

import numpy as np

folder = sys.argv[1]
warnings.simplefilter("ignore")

for line in sys.stdin:
    names, expression = line.rstrip("\n").split(";", 1)
    try:
        arrays = {name: np.load(f"{folder}/{name}.npy") for name in names.split()}
        results = eval(expression, {"np": np, **arrays})
        results = results if isinstance(results, tuple) else (results,)
        for i, result in enumerate(results):
            np.save(f"{folder}/{i + 1}.npy", np.ascontiguousarray(result))
        print("ok", len(results), flush=True)
    except Exception as error:
        print("error", json.dumps(repr(error)), flush=True)
